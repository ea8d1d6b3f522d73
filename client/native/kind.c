#include "client/native/kind.h"

#include <string.h>

#include "client/native/cursor.h"
#include "client/native/jitted.h"
#include "client/native/named.h"

enum { LONGEST_STR = 256, CLASS_CACHE_SIZE = 256 };

/* NumPy's private NPY_ARRAY_WARN_ON_WRITE, which np.broadcast_arrays sets. */
static const unsigned warn_on_write = 1U << 31;

typedef struct {
    unsigned version;
    pj_kind own, of_instances;
} class_kinds;

PyArray_Descr *pj_descriptors[PJ_DTYPE_COUNT];
const PyTypeObject *pj_exact_types[PJ_KIND_COUNT] = {
    [PJ_KIND_FLOAT] = &PyFloat_Type,
    [PJ_KIND_MODULE] = &PyModule_Type,
    [PJ_KIND_DICT] = &PyDict_Type,
    [PJ_KIND_TUPLE] = &PyTuple_Type,
    [PJ_KIND_LIST] = &PyList_Type,
    [PJ_KIND_BOOL] = &PyBool_Type,
    [PJ_KIND_CELL] = &PyCell_Type,
    [PJ_KIND_METHOD] = &PyMethod_Type,
    [PJ_KIND_JITTED] = &pj_jitted_type,
    [PJ_KIND_CODE] = &PyCode_Type,
    [PJ_KIND_COMPLEX] = &PyComplex_Type,
    [PJ_KIND_SLICE] = &PySlice_Type,
    [PJ_KIND_RANGE] = &PyRange_Type,
    [PJ_KIND_PROPERTY] = &PyProperty_Type,
    [PJ_KIND_STATICMETHOD] = &PyStaticMethod_Type,
    [PJ_KIND_CLASSMETHOD] = &PyClassMethod_Type,
    [PJ_KIND_ELLIPSIS] = &PyEllipsis_Type,
};
static PyTypeObject *tuple_getter_type, *abc_meta;
static class_kinds class_cache[CLASS_CACHE_SIZE];

int pj_kind_init(void)
{
    for (int dtype = 0; dtype < PJ_DTYPE_COUNT; dtype++)
        if (!(pj_descriptors[dtype] = PyArray_DescrFromType(pj_dtypes[dtype].code)))
            return -1;
    if (!(pj_exact_types[PJ_KIND_PARTIAL] = (PyTypeObject *)pj_import("functools", "partial")) ||
        !(tuple_getter_type = (PyTypeObject *)pj_import("_collections", "_tuplegetter")) ||
        !(abc_meta = (PyTypeObject *)pj_import("abc", "ABCMeta")))
        return -1;
    return 0;
}

int pj_dtype_of_descriptor(PyObject *object)
{
    for (int dtype = PJ_DTYPE_COUNT - 1; dtype >= 0; dtype--) {
        if (!Py_IS_TYPE(object, Py_TYPE(pj_descriptors[dtype])))
            continue;
        PyArray_Descr *descriptor = (PyArray_Descr *)object;
        bool is_plain = PyArray_ISNBO(descriptor->byteorder) && !PyDataType_METADATA(descriptor) &&
                        !PyDataType_HASFIELDS(descriptor);
        return is_plain ? dtype : -1;
    }
    return -1;
}

int pj_dtype_of_scalar(PyObject *object)
{
    int dtype = PJ_DTYPE_COUNT - 1;
    while (dtype >= 0 && !Py_IS_TYPE(object, pj_descriptors[dtype]->typeobj))
        dtype--;
    return dtype;
}

int pj_dtype_of_array(PyObject *object)
{
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_CheckExact(object) || PyArray_NDIM(array) > PJ_MAX_RANK ||
        !PyArray_ISALIGNED(array))
        return -1;
    return pj_dtype_of_descriptor((PyObject *)PyArray_DESCR(array));
}

pj_layout pj_layout_of_array(PyArrayObject *array)
{
    return pj_layout_of(PyArray_NDIM(array), PyArray_DIMS(array), PyArray_STRIDES(array),
                        (int)PyArray_ITEMSIZE(array));
}

bool pj_is_writeable(PyArrayObject *array)
{
    if (!PyArray_ISWRITEABLE(array) || ((unsigned)PyArray_FLAGS(array) & warn_on_write))
        return false;
    return PyArray_ISONESEGMENT(array) ||
           pj_elements_are_distinct(PyArray_NDIM(array), PyArray_DIMS(array),
                                    PyArray_STRIDES(array), (int)PyArray_ITEMSIZE(array));
}

bool pj_is_getter_type(const PyTypeObject *type)
{
    return type == &PyMemberDescr_Type || type == tuple_getter_type;
}

static bool has_name(PyObject *object)
{
    PyObject *name = pj_name_of(object);
    Py_XDECREF(name);
    return name != NULL;
}

static bool is_written_in_python(PyTypeObject *type)
{
    /* ABCMeta comes from a class statement, and all such classes share one destructor. */
    return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
           !((PyHeapTypeObject *)type)->_ht_tpname && type->tp_dealloc == abc_meta->tp_dealloc;
}

static pj_kind kind_of_instances(PyTypeObject *type)
{
    pj_kind kind = PJ_KIND_INSTANCE;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(type->tp_mro); i++) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, i);
        if (base == &PyTuple_Type)
            kind = PJ_KIND_RECORD;
        else if (base != &PyBaseObject_Type && !is_written_in_python(base))
            return PJ_KIND_OTHER;
    }
    return kind;
}

/* A version tag is never reused, and any change to a class or its bases resets it to 0. */
static class_kinds classify_class(PyTypeObject *type)
{
    class_kinds *cached = &class_cache[type->tp_version_tag % CLASS_CACHE_SIZE];
    if (type->tp_version_tag && cached->version == type->tp_version_tag)
        return *cached;
    class_kinds kinds = {type->tp_version_tag, PJ_KIND_OTHER, PJ_KIND_OTHER};
    if (has_name((PyObject *)type)) {
        kinds.own = PJ_KIND_NAMED;
    } else if ((Py_IS_TYPE(type, &PyType_Type) || Py_IS_TYPE(type, abc_meta)) && type->tp_mro &&
               is_written_in_python(type)) {
        kinds.own = PJ_KIND_CLASS;
        kinds.of_instances = kind_of_instances(type);
    }
    return *cached = kinds;
}

static pj_kind kind_of_int(PyObject *object)
{
    int overflow;
    PyLong_AsLongAndOverflow(object, &overflow);
    return overflow ? PJ_KIND_BIGINT : PJ_KIND_INT;
}

static pj_kind kind_of_str(PyObject *object)
{
    if (PyUnicode_GET_LENGTH(object) > LONGEST_STR)
        return PJ_KIND_OTHER;
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    if (!text)
        PyErr_Clear();
    return text && strlen(text) == (size_t)size ? PJ_KIND_STR : PJ_KIND_OTHER;
}

/* The kinds that the type alone decides, or OTHER. */
static pj_kind kind_by_type(const PyTypeObject *type)
{
    for (int kind = 0; kind < PJ_KIND_COUNT; kind++)
        if (pj_exact_types[kind] == type)
            return kind;
    if (pj_is_getter_type(type))
        return PJ_KIND_GETTER;
    return pj_is_iterator_type(type) ? PJ_KIND_ITERATOR : PJ_KIND_OTHER;
}

static pj_kind kind_of_rest(PyObject *object)
{
    if (pj_dtype_of_scalar(object) >= 0)
        return PJ_KIND_SCALAR;
    if (pj_dtype_of_descriptor(object) >= 0)
        return PJ_KIND_DTYPE;
    if (has_name(object))
        return PJ_KIND_NAMED;
    PyObject *self = PyCFunction_Check(object) ? PyCFunction_GET_SELF(object) : NULL;
    return self && !PyModule_Check(self) ? PJ_KIND_BUILTIN : PJ_KIND_OTHER;
}

pj_kind pj_kind_of(PyObject *object)
{
    if (!object)
        return PJ_KIND_ABSENT;
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyLong_Type)
        return kind_of_int(object);
    if (object == Py_None)
        return PJ_KIND_NONE;
    if (type == &PyFunction_Type)
        return has_name(object) ? PJ_KIND_NAMED : PJ_KIND_FUNCTION;
    if (type == &PyArray_Type)
        return pj_dtype_of_array(object) >= 0 ? PJ_KIND_ARRAY : PJ_KIND_OTHER;
    if (type == &PyUnicode_Type)
        return kind_of_str(object);
    if (PyType_Check(object))
        return classify_class((PyTypeObject *)object).own;
    if (is_written_in_python(type))
        return classify_class(type).of_instances;
    pj_kind kind = kind_by_type(type);
    return kind == PJ_KIND_OTHER ? kind_of_rest(object) : kind;
}
