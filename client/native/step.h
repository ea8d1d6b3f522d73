/* The steps of protocol/trace.h, for facts and guards alike. */
#pragma once

#include "client/native/api.h"
#include "client/native/resume.h"
#include "protocol/trace.h"

/* A new reference, or NULL for absent. Sets no exception and runs no user code. `of` and `key` may
 * be absent. The cursor step needs a frame, and is pj_step_cursor. */
PyObject *pj_step_take(pj_step step, PyObject *of, PyObject *key);

/* `extra_holders` counts the caller's references to the iterator, besides the frame's own. */
PyObject *pj_step_cursor(const pj_frame *frame, PyObject *of, Py_ssize_t extra_holders);
