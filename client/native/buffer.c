#include "client/native/buffer.h"

#include <assert.h>
#include <string.h>

#include "client/native/block.h"
#include "client/native/kind.h"

/* It lives in the header of its block. Boxing hands the block to an ndarray, which the buffer then
 * keeps alive, and which frees the block through `handler`. */
typedef struct {
    PyObject base;
    size_t capacity, bytes;
    PyObject *array;
    bool is_shapeless; /* `array` was made as the base of a view, with a flat shape */
} buffer;

static_assert(sizeof(buffer) <= PJ_BLOCK_HEADER, "a buffer must fit in its block's header");

static PyObject *handler_capsule;

static void *data_of(buffer *self)
{
    return (char *)self + PJ_BLOCK_HEADER;
}

static buffer *buffer_of(void *data)
{
    return (buffer *)((char *)data - PJ_BLOCK_HEADER);
}

static void *allocate_data(size_t bytes, bool zeroed)
{
    size_t capacity;
    buffer *self = pj_block_allocate(bytes, zeroed, &capacity);
    if (!self)
        return NULL;
    *self = (buffer){.capacity = capacity, .bytes = bytes};
    return data_of(self);
}

static void *handler_malloc(void *Py_UNUSED(context), size_t bytes)
{
    return allocate_data(bytes, false);
}

static void *handler_calloc(void *Py_UNUSED(context), size_t count, size_t size)
{
    return allocate_data(count * size, true);
}

static void handler_free(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(bytes))
{
    if (data)
        pj_block_release(buffer_of(data), buffer_of(data)->capacity);
}

static void *handler_realloc(void *context, void *data, size_t bytes)
{
    void *moved = allocate_data(bytes, false);
    if (moved && data) {
        memcpy(moved, data, Py_MIN(bytes, buffer_of(data)->bytes));
        handler_free(context, data, 0);
    }
    return moved;
}

static PyDataMem_Handler handler = {
    "pijit", 1, {NULL, handler_malloc, handler_calloc, handler_realloc, handler_free}};

static void buffer_dealloc(PyObject *object)
{
    buffer *self = (buffer *)object;
    if (self->array)
        Py_DECREF(self->array);
    else
        pj_block_release(self, self->capacity);
}

static PyTypeObject buffer_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "pijit.Buffer",
    .tp_basicsize = sizeof(buffer),
    .tp_dealloc = buffer_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
};

int pj_buffer_init(void)
{
    handler_capsule = PyCapsule_New(&handler, "mem_handler", NULL);
    return handler_capsule ? PyType_Ready(&buffer_type) : -1;
}

static bool can_reuse(PyObject *object, size_t bytes)
{
    const buffer *self = (buffer *)object;
    return object && Py_IS_TYPE(object, &buffer_type) && Py_REFCNT(object) == 1 && !self->array &&
           bytes <= self->capacity && self->capacity <= 2 * bytes + PJ_BLOCK_HEADER;
}

void *pj_buffer_allocate(PyObject **slot, int64_t bytes, bool zeroed)
{
    if (bytes < 0)
        return NULL;
    if (can_reuse(*slot, (size_t)bytes)) {
        buffer *self = (buffer *)*slot;
        self->bytes = (size_t)bytes;
        return zeroed ? memset(data_of(self), 0, self->bytes) : data_of(self);
    }
    Py_CLEAR(*slot);
    void *data = allocate_data((size_t)bytes, zeroed);
    if (data)
        *slot = PyObject_Init(&buffer_of(data)->base, &buffer_type);
    return data;
}

static PyObject *new_array(void *data, pj_dtype dtype, int rank, const npy_intp *extents,
                           bool writeable)
{
    Py_INCREF(pj_descriptors[dtype]);
    return PyArray_NewFromDescr(&PyArray_Type, pj_descriptors[dtype], rank, extents, extents + rank,
                                data, writeable ? NPY_ARRAY_WRITEABLE : 0, NULL);
}

static void hand_over(buffer *self, PyObject *array)
{
    PyArrayObject_fields *fields = (PyArrayObject_fields *)array;
    fields->flags |= NPY_ARRAY_OWNDATA;
    fields->mem_handler = Py_NewRef(handler_capsule);
    self->array = array;
}

/* Gives the base of earlier views its real shape, and `shaped` the flat one. */
static void swap_shapes(PyArrayObject_fields *base, PyArrayObject_fields *shaped)
{
    PyArrayObject_fields flat = *base;
    base->nd = shaped->nd;
    base->dimensions = shaped->dimensions;
    base->strides = shaped->strides;
    base->descr = shaped->descr;
    base->flags = shaped->flags | NPY_ARRAY_OWNDATA;
    shaped->nd = flat.nd;
    shaped->dimensions = flat.dimensions;
    shaped->strides = flat.strides;
    shaped->descr = flat.descr;
}

static PyObject *box_whole(buffer *self, const pj_native_array *array, pj_dtype dtype, int rank,
                           bool read_only)
{
    if (self->array && !self->is_shapeless)
        return Py_NewRef(self->array);
    PyObject *shaped = new_array(data_of(self), dtype, rank, array->extents, !read_only);
    if (!shaped)
        return NULL;
    if (self->array) {
        swap_shapes((PyArrayObject_fields *)self->array, (PyArrayObject_fields *)shaped);
        self->is_shapeless = false;
        Py_DECREF(shaped);
    } else {
        hand_over(self, shaped);
    }
    return Py_NewRef(self->array);
}

/* A borrowed ndarray that keeps the owner's memory alive. */
static PyObject *base_for(PyObject *owner, pj_dtype dtype)
{
    if (!Py_IS_TYPE(owner, &buffer_type))
        return owner;
    buffer *self = (buffer *)owner;
    if (!self->array) {
        npy_intp size = pj_dtypes[dtype].size;
        npy_intp extents[] = {(npy_intp)self->bytes / size, size};
        PyObject *flat = new_array(data_of(self), dtype, 1, extents, true);
        if (!flat)
            return NULL;
        hand_over(self, flat);
        self->is_shapeless = true;
    }
    return self->array;
}

PyObject *pj_box_array(const pj_native_array *array, pj_dtype dtype, int rank, bool read_only)
{
    PyObject *owner = array->owner;
    bool is_buffer = owner && Py_IS_TYPE(owner, &buffer_type);
    if (!is_buffer && !(owner && PyArray_Check(owner)))
        return PyErr_Format(PyExc_SystemError, "pijit: an array has no owner");
    if (array->whole > 0)
        return is_buffer ? box_whole((buffer *)owner, array, dtype, rank, read_only)
                         : Py_NewRef(owner);
    PyObject *base = base_for(owner, dtype);
    if (!base)
        return NULL;
    bool writeable = !read_only && PyArray_ISWRITEABLE((PyArrayObject *)base);
    PyObject *view = new_array(array->data, dtype, rank, array->extents, writeable);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(base)) < 0)
        Py_CLEAR(view);
    return view;
}
