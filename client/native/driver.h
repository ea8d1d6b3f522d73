/* Takes one call from fragment to fragment, with CPython running whatever lies between them. */
#pragma once

#include "client/native/jitted.h"
#include "client/native/resume.h"

/* `frame` holds the bound arguments, and its slots are consumed. Returns false, with nothing done,
 * if the plain function should be called instead. Otherwise *result is the call's result, or NULL
 * with an exception set. */
bool pj_drive(pj_jitted *jitted, pj_frame *frame, PyObject **result);
