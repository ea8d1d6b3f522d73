#include "client/native/describe.h"

#include "client/native/bind.h"
#include "client/native/kind.h"
#include "client/native/named.h"
#include "client/native/step.h"
#include "client/native/supply.h"

enum { MOST_EXAMPLES = 4 };

/* What makes two items of a sequence alike. */
typedef struct {
    pj_kind kind;
    PyTypeObject *type;
    int dtype, rank;
    pj_layout layout;
} sort;

static PyObject *kind(PyObject *Py_UNUSED(module), PyObject *object)
{
    return PyUnicode_FromString(pj_kind_names[pj_kind_of(object == pj_absent ? NULL : object)]);
}

static PyObject *step(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *of, *key;
    if (!PyArg_ParseTuple(arguments, "OsO", &of, &name, &key))
        return NULL;
    int index = pj_name_index(pj_step_names, PJ_STEP_COUNT, name);
    if (index < 0)
        return PyErr_Format(PyExc_ValueError, "there is no step called %s", name);
    PyObject *found = pj_step_take((pj_step)index, of, key);
    return found ? found : Py_NewRef(pj_absent);
}

static PyObject *name_of(PyObject *Py_UNUSED(module), PyObject *object)
{
    PyObject *name = pj_name_of(object);
    return name ? name : Py_NewRef(Py_None);
}

static PyObject *digest(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyCodeObject *code;
    if (!PyArg_ParseTuple(arguments, "O!", &PyCode_Type, &code))
        return NULL;
    return Py_XNewRef(pj_code_key(code));
}

static PyObject *is_writeable(PyObject *Py_UNUSED(module), PyObject *array)
{
    return PyBool_FromLong(pj_dtype_of_array(array) >= 0 &&
                           pj_is_writeable((PyArrayObject *)array));
}

static PyObject *dtype_name(PyObject *Py_UNUSED(module), PyObject *descriptor)
{
    int dtype = pj_dtype_of_descriptor(descriptor);
    return dtype < 0 ? Py_NewRef(Py_None) : PyUnicode_FromString(pj_dtypes[dtype].name);
}

static sort sort_of(PyObject *item)
{
    sort found = {.kind = pj_kind_of(item), .type = Py_TYPE(item)};
    if (found.kind == PJ_KIND_ARRAY) {
        found.dtype = pj_dtype_of_array(item);
        found.rank = PyArray_NDIM((PyArrayObject *)item);
        found.layout = pj_layout_of_array((PyArrayObject *)item);
    }
    return found;
}

static bool is_among(sort wanted, const sort *sorts, Py_ssize_t count)
{
    for (const sort *s = sorts; s < sorts + count; s++)
        if (s->kind == wanted.kind && s->type == wanted.type && s->dtype == wanted.dtype &&
            s->rank == wanted.rank && s->layout == wanted.layout)
            return true;
    return false;
}

static PyObject *survey(PyObject *Py_UNUSED(module), PyObject *sequence)
{
    if (!PyTuple_Check(sequence) && !PyList_Check(sequence))
        return PyErr_Format(PyExc_TypeError, "expected a tuple or a list");
    sort sorts[MOST_EXAMPLES];
    Py_ssize_t firsts[MOST_EXAMPLES], count = 0;
    for (Py_ssize_t i = 0; i < Py_SIZE(sequence) && count < MOST_EXAMPLES; i++) {
        sorts[count] = sort_of(PySequence_Fast_GET_ITEM(sequence, i));
        firsts[count] = i;
        count += !is_among(sorts[count], sorts, count);
    }
    PyObject *examples = PyList_New(count);
    for (Py_ssize_t i = 0; examples && i < count; i++) {
        PyObject *index = PyLong_FromSsize_t(firsts[i]);
        if (!index || PyList_SetItem(examples, i, index) < 0)
            Py_CLEAR(examples);
    }
    return Py_BuildValue("(nN)", Py_SIZE(sequence), examples);
}

static PyObject *bind(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyFunctionObject *function;
    PyObject *values;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyFunction_Type, &function, &PyTuple_Type, &values))
        return NULL;
    PyCodeObject *code = (PyCodeObject *)function->func_code;
    pj_frame frame = {function, code, 0, 0, PyMem_New(PyObject *, pj_frame_capacity(code))};
    if (!frame.slots)
        return PyErr_NoMemory();
    PyObject *slots = NULL;
    if (pj_bind(&frame, PySequence_Fast_ITEMS(values), PyTuple_GET_SIZE(values), NULL))
        slots = pj_slots_as_tuple(&frame);
    else
        PyErr_Format(PyExc_TypeError, "%U cannot be called with %zd positional arguments",
                     function->func_qualname, PyTuple_GET_SIZE(values));
    pj_clear_objects(frame.slots, frame.count);
    PyMem_Free((void *)frame.slots);
    return slots;
}

PyMethodDef pj_describe_functions[] = {
    {"kind", kind, METH_O, NULL},
    {"step", step, METH_VARARGS, NULL},
    {"name_of", name_of, METH_O, NULL},
    {"digest", digest, METH_VARARGS, NULL},
    {"is_writeable", is_writeable, METH_O, NULL},
    {"dtype_name", dtype_name, METH_O, NULL},
    {"survey", survey, METH_O, NULL},
    {"bind", bind, METH_VARARGS, NULL},
    {0},
};
