/* Python's iterators as plain data (pj_cursor in protocol/trace.h), and back. */
#pragma once

#include <Python.h>
#include <stdbool.h>

/* Once, when the extension is imported. Returns -1 with an exception set on failure. */
int pj_cursor_init(void);

/* Whether objects of this type are of PJ_KIND_ITERATOR. */
bool pj_is_iterator_type(const PyTypeObject *type);

/* The cursor step: a new tuple, or NULL for absent. Never sets an exception or runs user code.
 * `holders` is the number of references to `iterator` that the caller accounts for (the frame's
 * slot, a guard's register); any more mean that it is shared. */
PyObject *pj_cursor_read(PyObject *iterator, Py_ssize_t holders);

/* The inverse: a new iterator, or NULL with an exception set. */
PyObject *pj_cursor_new_iterator(PyObject *cursor);
