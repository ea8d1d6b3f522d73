/* The counted buffers that native code allocates, and the ndarrays that they become. */
#pragma once

#include "client/native/api.h"
#include "protocol/dtype.h"

/* An array as native code writes it to `out`. */
typedef struct {
    PyObject *owner;
    void *data;
    int64_t whole;      /* 1 if the array is its owner; otherwise it tells one view from another */
    npy_intp extents[]; /* rank sizes, then rank strides */
} pj_native_array;

int pj_buffer_init(void);

/* pj_runtime's `allocate`. Sets no exception. */
void *pj_buffer_allocate(PyObject **slot, int64_t bytes, bool zeroed);

/* The ndarray that NumPy would have made: a new reference, or NULL with an exception set. */
PyObject *pj_box_array(const pj_native_array *array, pj_dtype dtype, int rank, bool read_only);
