/* Binds the arguments of a call to a function's parameters, as CPython does. */
#pragma once

#include "client/native/api.h"
#include "client/native/resume.h"

/* Fills the frame's variables with new references or NULLs. Returns false, with no slots and no
 * exception, for a call that CPython should bind, and most likely refuse, itself. */
bool pj_bind(pj_frame *frame, PyObject *const *arguments, Py_ssize_t positional, PyObject *names);
