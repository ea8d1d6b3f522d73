/* Sorts Python objects into the kinds of protocol/trace.h, for facts and guards alike. Nothing
 * here runs user code or sets an exception. */
#pragma once

#include "client/native/api.h"
#include "protocol/dtype.h"
#include "protocol/layout.h"
#include "protocol/trace.h"

extern PyArray_Descr *pj_descriptors[PJ_DTYPE_COUNT];

/* The type of each kind that its type alone decides, else NULL. */
extern const PyTypeObject *pj_exact_types[PJ_KIND_COUNT];

int pj_kind_init(void);

/* NULL is absent. */
pj_kind pj_kind_of(PyObject *object);

static inline bool pj_is_kind(PyObject *object, pj_kind kind)
{
    return (object && Py_TYPE(object) == pj_exact_types[kind]) || pj_kind_of(object) == kind;
}

/* Each gives a pj_dtype, or -1 if the object is not of kind DTYPE, SCALAR or ARRAY respectively. */
int pj_dtype_of_descriptor(PyObject *object);
int pj_dtype_of_scalar(PyObject *object);
int pj_dtype_of_array(PyObject *object);

pj_layout pj_layout_of_array(PyArrayObject *array);

/* Whether writing is allowed, silent, and to distinct elements. */
bool pj_is_writeable(PyArrayObject *array);

/* Whether the type is that of a PJ_KIND_GETTER. */
bool pj_is_getter_type(const PyTypeObject *type);

/* A NumPy scalar keeps its value right after the object's header. */
static inline void *pj_scalar_value(PyObject *scalar)
{
    return scalar + 1;
}
