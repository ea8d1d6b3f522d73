#include "client/native/step.h"

#include "client/native/cursor.h"
#include "client/native/jitted.h"
#include "client/native/kind.h"

static PyObject *item_of(PyObject *sequence, PyObject *key)
{
    if (!sequence || !PyLong_CheckExact(key))
        return NULL;
    int overflow;
    long index = PyLong_AsLongAndOverflow(key, &overflow);
    if (index < 0 || index >= PySequence_Fast_GET_SIZE(sequence))
        return NULL;
    return Py_XNewRef(PySequence_Fast_GET_ITEM(sequence, index));
}

static PyObject *entry_of(PyObject *dict, PyObject *key)
{
    if (!PyDict_CheckExact(dict) || !(PyUnicode_CheckExact(key) || PyLong_CheckExact(key)))
        return NULL;
    return Py_XNewRef(pj_or_absent(PyDict_GetItemWithError(dict, key)));
}

static PyObject *part_of_function(pj_step step, PyFunctionObject *function, PyObject *key)
{
    switch (step) {
    case PJ_STEP_CODE:
        return Py_NewRef(function->func_code);
    case PJ_STEP_GLOBALS:
        return Py_NewRef(function->func_globals);
    case PJ_STEP_BUILTINS:
        return Py_NewRef(function->func_builtins);
    case PJ_STEP_DEFAULTS:
        return Py_XNewRef(function->func_defaults);
    case PJ_STEP_KWDEFAULTS:
        return Py_XNewRef(function->func_kwdefaults);
    default:
        return item_of(function->func_closure, key);
    }
}

static PyObject *dict_of(PyObject *object)
{
    if (PyModule_CheckExact(object))
        return Py_NewRef(PyModule_GetDict(object));
    pj_kind kind = pj_kind_of(object);
    if ((kind != PJ_KIND_INSTANCE && kind != PJ_KIND_RECORD) || !Py_TYPE(object)->tp_dictoffset)
        return NULL;
    return pj_or_absent(PyObject_GenericGetDict(object, NULL));
}

static PyObject *own_entry(PyTypeObject *type, PyObject *key)
{
#if PY_VERSION_HEX >= 0x030c0000
    PyObject *dict = PyType_GetDict(type);
#else
    PyObject *dict = Py_NewRef(type->tp_dict);
#endif
    PyObject *entry = entry_of(dict, key);
    Py_DECREF(dict);
    return entry;
}

static bool is_text(PyObject *key, const char *text)
{
    return PyUnicode_CompareWithASCIIString(key, text) == 0;
}

/* Other computed attributes, such as __doc__ and __annotations__, can reach user code. */
static bool is_pure_getset(PyObject *descriptor, pj_kind kind, PyObject *key)
{
    return Py_IS_TYPE(descriptor, &PyGetSetDescr_Type) && kind >= PJ_KIND_NAMED &&
           kind <= PJ_KIND_BUILTIN && (is_text(key, "__self__") || is_text(key, "__name__"));
}

static PyObject *field_of(PyObject *object, PyObject *key)
{
    if (PyType_Check(object) && is_text(key, "__mro__"))
        return Py_XNewRef(((PyTypeObject *)object)->tp_mro);
    pj_kind kind = pj_kind_of(object);
    if (kind == PJ_KIND_JITTED && is_text(key, "__wrapped__"))
        return Py_NewRef(((pj_jitted *)object)->function);
    if (kind != PJ_KIND_INSTANCE && kind != PJ_KIND_RECORD &&
        (kind < PJ_KIND_SLICE || kind > PJ_KIND_CLASSMETHOD))
        return NULL;
    PyObject *getter = _PyType_Lookup(Py_TYPE(object), key);
    if (!getter || !(pj_is_getter_type(Py_TYPE(getter)) || is_pure_getset(getter, kind, key)))
        return NULL;
    return pj_or_absent(Py_TYPE(getter)->tp_descr_get(getter, object, (PyObject *)Py_TYPE(object)));
}

PyObject *pj_step_take(pj_step step, PyObject *of, PyObject *key)
{
    if (!of || !key)
        return NULL;
    switch (step) {
    case PJ_STEP_CODE:
    case PJ_STEP_GLOBALS:
    case PJ_STEP_BUILTINS:
    case PJ_STEP_DEFAULTS:
    case PJ_STEP_KWDEFAULTS:
    case PJ_STEP_CELL:
        return PyFunction_Check(of) ? part_of_function(step, (PyFunctionObject *)of, key) : NULL;
    case PJ_STEP_CONTENTS:
        return PyCell_Check(of) ? Py_XNewRef(PyCell_GET(of)) : NULL;
    case PJ_STEP_CONST:
        return PyCode_Check(of) ? item_of(((PyCodeObject *)of)->co_consts, key) : NULL;
    case PJ_STEP_DICT:
        return dict_of(of);
    case PJ_STEP_KEY:
        return entry_of(of, key);
    case PJ_STEP_ITEM:
        return PyTuple_Check(of) || PyList_CheckExact(of) ? item_of(of, key) : NULL;
    case PJ_STEP_TYPE:
        return Py_NewRef(Py_TYPE(of));
    case PJ_STEP_MEMBER:
        if (!PyType_Check(of) || !PyUnicode_CheckExact(key))
            return NULL;
        return Py_XNewRef(_PyType_Lookup((PyTypeObject *)of, key));
    case PJ_STEP_OWN:
        return PyType_Check(of) ? own_entry((PyTypeObject *)of, key) : NULL;
    case PJ_STEP_FIELD:
        return PyUnicode_CheckExact(key) ? field_of(of, key) : NULL;
    default:
        return NULL;
    }
}

PyObject *pj_step_cursor(const pj_frame *frame, PyObject *of, Py_ssize_t extra_holders)
{
    if (!of || !pj_is_iterator_type(Py_TYPE(of)))
        return NULL;
    /* An iterator that was found anywhere but in the frame is shared with that place. */
    for (int i = frame->count - 1; i >= 0; i--)
        if (frame->slots[i] == of)
            return pj_cursor_read(of, 1 + extra_holders);
    return NULL;
}
