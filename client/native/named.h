/* Names for the functions, ufuncs and classes of Python, NumPy and SciPy. A name comes from what
 * the object is, never from where it was found, so patching a module cannot fool a guard. */
#pragma once

#include "client/native/api.h"

int pj_named_init(void);

/* A new reference to an interned str, or NULL if the object has no name. Sets no exception. */
PyObject *pj_name_of(PyObject *object);

/* The inverse: a new reference, or NULL with an exception set. */
PyObject *pj_named_object(PyObject *name);
