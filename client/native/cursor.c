/* CPython keeps the fields of its iterators private, and __reduce__ is too slow for a graph break
 * in a loop, so their layouts are repeated here. */
#include "client/native/cursor.h"

#include "protocol/trace.h"

typedef struct {
    PyObject base;
#if PY_VERSION_HEX < 0x030c0000
    long index; /* later releases advance start and length instead */
#endif
    long start, step, length;
} range_iterator;

/* Over a list, a tuple or any sequence, in either direction. */
typedef struct {
    PyObject base;
    Py_ssize_t index;
    PyObject *sequence; /* NULL once exhausted */
} sequence_iterator;

typedef struct {
    PyObject base;
    Py_ssize_t count;
    PyObject *inner, *result, *big_count;
} enumerate_iterator;

typedef struct {
    PyObject base;
    Py_ssize_t size;
    PyObject *inners, *result;
    int strict;
} zip_iterator;

typedef struct {
    PyObject base;
    PyObject *dict;
    Py_ssize_t first_length;
} dict_iterator;

enum { MAX_NESTING = 8 };

static PyObject *empty_range;
static PyObject *array_type;

int pj_cursor_init(void)
{
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy)
        return -1;
    array_type = PyObject_GetAttrString(numpy, "ndarray");
    Py_DECREF(numpy);
    empty_range = array_type ? PyObject_CallFunction((PyObject *)&PyRange_Type, "i", 0) : NULL;
    return empty_range ? 0 : -1;
}

static int tag_of(const PyTypeObject *type)
{
    if (type == &PyRangeIter_Type)
        return PJ_CURSOR_RANGE;
    if (type == &PyListIter_Type || type == &PyTupleIter_Type || type == &PySeqIter_Type)
        return PJ_CURSOR_FORWARD;
    if (type == &PyListRevIter_Type || type == &PyReversed_Type)
        return PJ_CURSOR_BACKWARD;
    if (type == &PyEnum_Type)
        return PJ_CURSOR_ENUMERATE;
    return type == &PyZip_Type ? PJ_CURSOR_ZIP : -1;
}

bool pj_is_iterator_type(const PyTypeObject *type)
{
    return tag_of(type) >= 0;
}

static PyObject *read_cursor(PyObject *iterator, Py_ssize_t holders, int nesting);

static bool put(PyObject *cursor, Py_ssize_t index, PyObject *item)
{
    PyTuple_SET_ITEM(cursor, index, item);
    return item;
}

static bool read_range(PyObject *cursor, const range_iterator *range)
{
    __int128 next = range->start;
    __int128 stop = next + (__int128)range->length * range->step;
#if PY_VERSION_HEX < 0x030c0000
    next += (__int128)range->index * range->step;
#endif
    return next == (long)next && stop == (long)stop &&
           put(cursor, 1, PyLong_FromLong((long)next)) &&
           put(cursor, 2, PyLong_FromLong((long)stop)) &&
           put(cursor, 3, PyLong_FromLong(range->step));
}

static bool read_sequence(PyObject *cursor, const sequence_iterator *iterator, Py_ssize_t min_index)
{
    PyObject *sequence = iterator->sequence;
    return sequence && iterator->index >= min_index &&
           (PyList_CheckExact(sequence) || PyTuple_CheckExact(sequence) ||
            Py_IS_TYPE(sequence, (PyTypeObject *)array_type)) &&
           put(cursor, 1, Py_NewRef(sequence)) &&
           put(cursor, 2, PyLong_FromSsize_t(iterator->index));
}

static bool read_enumerate(PyObject *cursor, const enumerate_iterator *iterator, int nesting)
{
    return !iterator->big_count && put(cursor, 1, PyLong_FromSsize_t(iterator->count)) &&
           put(cursor, 2, read_cursor(iterator->inner, 1, nesting + 1));
}

static bool read_zip(PyObject *cursor, const zip_iterator *zip, int nesting)
{
    bool described = zip->size > 0 && !zip->strict;
    for (Py_ssize_t i = 0; described && i < zip->size; i++)
        described =
            put(cursor, i + 1, read_cursor(PyTuple_GET_ITEM(zip->inners, i), 1, nesting + 1));
    return described;
}

static bool read_fields(PyObject *cursor, pj_cursor tag, const void *iterator, int nesting)
{
    switch (tag) {
    case PJ_CURSOR_RANGE:
        return read_range(cursor, iterator);
    case PJ_CURSOR_FORWARD:
        return read_sequence(cursor, iterator, 0);
    case PJ_CURSOR_BACKWARD:
        return read_sequence(cursor, iterator, -1);
    case PJ_CURSOR_ENUMERATE:
        return read_enumerate(cursor, iterator, nesting);
    case PJ_CURSOR_ZIP:
        return read_zip(cursor, iterator, nesting);
    case PJ_CURSOR_DICT:
        break;
    }
    return false;
}

static PyObject *read_cursor(PyObject *iterator, Py_ssize_t holders, int nesting)
{
    int tag = tag_of(Py_TYPE(iterator));
    if (tag < 0 || Py_REFCNT(iterator) > holders || nesting > MAX_NESTING)
        return NULL;
    Py_ssize_t size = tag == PJ_CURSOR_RANGE ? 4 : 3;
    PyObject *cursor =
        PyTuple_New(tag == PJ_CURSOR_ZIP ? 1 + ((zip_iterator *)iterator)->size : size);
    if (cursor && put(cursor, 0, PyLong_FromLong(tag)) &&
        read_fields(cursor, (pj_cursor)tag, iterator, nesting))
        return cursor;
    Py_XDECREF(cursor);
    PyErr_Clear();
    return NULL;
}

PyObject *pj_cursor_read(PyObject *iterator, Py_ssize_t holders)
{
    return read_cursor(iterator, holders, 0);
}

static long number_at(PyObject *cursor, Py_ssize_t index)
{
    return PyLong_AsLong(PyTuple_GET_ITEM(cursor, index));
}

static PyObject *new_range(PyObject *cursor)
{
    long next = number_at(cursor, 1), stop = number_at(cursor, 2), step = number_at(cursor, 3);
    range_iterator *range = PyErr_Occurred() ? NULL : (void *)PyObject_GetIter(empty_range);
    if (range && (step > 0 ? next < stop : step < 0 && next > stop)) {
        unsigned long span = (unsigned long)stop - (unsigned long)next;
        unsigned long stride = (unsigned long)step;
        unsigned long length = 1 + (step > 0 ? (span - 1) / stride : (-span - 1) / -stride);
        range->start = next;
        range->step = step;
        range->length = (long)Py_MIN(length, LONG_MAX); /* no loop gets further than that */
    }
    return (PyObject *)range;
}

static PyObject *new_sequence(PyObject *cursor, bool forward)
{
    PyObject *sequence = PyTuple_GET_ITEM(cursor, 1);
    long index = number_at(cursor, 2);
    if (PyErr_Occurred())
        return NULL;
    PyObject *iterator = forward ? PyObject_GetIter(sequence)
                                 : PyObject_CallOneArg((PyObject *)&PyReversed_Type, sequence);
    if (!iterator)
        return NULL;
    if (tag_of(Py_TYPE(iterator)) != (forward ? PJ_CURSOR_FORWARD : PJ_CURSOR_BACKWARD) ||
        (forward && index < 0)) {
        Py_DECREF(iterator);
        return PyErr_Format(PyExc_SystemError, "no cursor is at %ld in a %s", index,
                            Py_TYPE(sequence)->tp_name);
    }
    ((sequence_iterator *)iterator)->index = Py_MAX(index, -1);
    return iterator;
}

static PyObject *new_enumerate(PyObject *cursor)
{
    PyObject *inner = pj_cursor_new_iterator(PyTuple_GET_ITEM(cursor, 2));
    if (!inner)
        return NULL;
    PyObject *arguments[] = {inner, PyTuple_GET_ITEM(cursor, 1)};
    PyObject *iterator = PyObject_Vectorcall((PyObject *)&PyEnum_Type, arguments, 2, NULL);
    Py_DECREF(inner);
    return iterator;
}

static PyObject *new_zip(PyObject *cursor)
{
    PyObject *inners = PyTuple_New(PyTuple_GET_SIZE(cursor) - 1);
    for (Py_ssize_t i = 0; inners && i < PyTuple_GET_SIZE(inners); i++)
        if (!put(inners, i, pj_cursor_new_iterator(PyTuple_GET_ITEM(cursor, i + 1))))
            Py_CLEAR(inners);
    PyObject *zip = inners ? PyZip_Type.tp_new(&PyZip_Type, inners, NULL) : NULL;
    Py_XDECREF(inners);
    return zip;
}

/* If the dict has grown since the loop began, the next step raises, as it would have. */
static PyObject *new_dict(PyObject *cursor)
{
    long index = number_at(cursor, 2), first_length = number_at(cursor, 3);
    PyObject *iterator = PyErr_Occurred() ? NULL : PyObject_GetIter(PyTuple_GET_ITEM(cursor, 1));
    if (!iterator)
        return NULL;
    for (long i = 0; i < Py_MIN(index, first_length); i++)
        Py_XDECREF(PyIter_Next(iterator));
    ((dict_iterator *)iterator)->first_length = first_length;
    return iterator;
}

static bool is_dict_view(PyObject *object)
{
    return Py_IS_TYPE(object, &PyDictKeys_Type) || Py_IS_TYPE(object, &PyDictValues_Type) ||
           Py_IS_TYPE(object, &PyDictItems_Type);
}

PyObject *pj_cursor_new_iterator(PyObject *cursor)
{
    Py_ssize_t size = PyTuple_Check(cursor) ? PyTuple_GET_SIZE(cursor) : 0;
    long tag = size > 1 ? number_at(cursor, 0) : -1;
    if (tag == PJ_CURSOR_RANGE && size == 4)
        return new_range(cursor);
    if ((tag == PJ_CURSOR_FORWARD || tag == PJ_CURSOR_BACKWARD) && size == 3)
        return new_sequence(cursor, tag == PJ_CURSOR_FORWARD);
    if (tag == PJ_CURSOR_ENUMERATE && size == 3)
        return new_enumerate(cursor);
    if (tag == PJ_CURSOR_ZIP)
        return new_zip(cursor);
    if (tag == PJ_CURSOR_DICT && size == 4 && is_dict_view(PyTuple_GET_ITEM(cursor, 1)))
        return new_dict(cursor);
    PyErr_SetString(PyExc_SystemError, "malformed cursor");
    return NULL;
}
