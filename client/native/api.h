/* The C APIs of Python and NumPy, and the few helpers that all of the extension shares. */
#pragma once

#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define PY_ARRAY_UNIQUE_SYMBOL pj_array_api
#define PY_UFUNC_UNIQUE_SYMBOL pj_ufunc_api
#ifndef PJ_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#define PJ_NUMPY_CORE "numpy._core._multiarray_umath"

/* Bytes in a unit of bytecode. Py_SIZE of a code object counts units. */
enum { PJ_CODE_UNIT = 2 };

/* A new reference to an attribute of a module, which is imported if need be. */
static inline PyObject *pj_import(const char *module_name, const char *name)
{
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *attribute = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return attribute;
}

/* Clears the exception that is set, and returns it. */
static inline PyObject *pj_take_exception(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
}

/* Steals the reference. */
static inline void pj_restore_exception(PyObject *exception)
{
    PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception, PyException_GetTraceback(exception));
}

/* For look-ups where any failure only means "absent". */
static inline PyObject *pj_or_absent(PyObject *found)
{
    if (!found)
        PyErr_Clear();
    return found;
}

/* dict[key], borrowed, or NULL. While the very key stays at `*position` among the entries, which
 * is usual for globals and attributes, that takes no hashing. The position starts as 0. */
static inline PyObject *pj_find_key(PyObject *dict, PyObject *key, Py_ssize_t *position)
{
    PyObject *found, *value;
    Py_ssize_t next = *position;
    if (next >= 0 && PyDict_Next(dict, &next, &found, &value) && found == key)
        return value;
    if (*position == 0) {
        *position = -1;
        for (next = 0; *position < 0 && PyDict_Next(dict, &next, &found, NULL);)
            if (found == key)
                *position = next - 1;
    }
    return pj_or_absent(PyDict_GetItemWithError(dict, key));
}

/* Good to a few milliseconds, and costs a few nanoseconds. */
static inline int64_t pj_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
