#include "client/native/bind.h"

#include "client/native/machine.h"

static int named_count(const PyCodeObject *code)
{
    return code->co_argcount + code->co_kwonlyargcount;
}

static int find_parameter(const PyCodeObject *code, PyObject *name)
{
    PyObject **parameters = PySequence_Fast_ITEMS(code->co_localsplusnames);
    for (int i = code->co_posonlyargcount; i < named_count(code); i++)
        if (parameters[i] == name)
            return i;
    for (int i = code->co_posonlyargcount; i < named_count(code); i++)
        if (PyUnicode_Compare(parameters[i], name) == 0)
            return i;
    return -1;
}

static bool bind_surplus(pj_frame *frame, PyObject *const *surplus, Py_ssize_t count)
{
    if (!(frame->code->co_flags & CO_VARARGS))
        return count == 0;
    PyObject *tuple = frame->slots[named_count(frame->code)] = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(surplus[i]));
    return tuple != NULL;
}

static bool bind_keywords(pj_frame *frame, PyObject *const *values, PyObject *names)
{
    const PyCodeObject *code = frame->code;
    PyObject *others = NULL;
    if (code->co_flags & CO_VARKEYWORDS) {
        int index = named_count(code) + ((code->co_flags & CO_VARARGS) != 0);
        if (!(others = frame->slots[index] = PyDict_New()))
            return false;
    }
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        if (!PyUnicode_CheckExact(name))
            return false;
        int index = find_parameter(code, name);
        if (index >= 0 && !frame->slots[index])
            frame->slots[index] = Py_NewRef(values[i]);
        else if (index >= 0 || !others || PyDict_SetItem(others, name, values[i]) < 0)
            return false;
    }
    return true;
}

static PyObject *default_for(const pj_frame *frame, int index)
{
    PyObject *defaults = frame->function->func_defaults;
    PyObject *keyword_defaults = frame->function->func_kwdefaults;
    if (index >= frame->code->co_argcount) {
        PyObject *name = PyTuple_GET_ITEM(frame->code->co_localsplusnames, index);
        return keyword_defaults ? PyDict_GetItemWithError(keyword_defaults, name) : NULL;
    }
    Py_ssize_t at = defaults ? index - frame->code->co_argcount + PyTuple_GET_SIZE(defaults) : -1;
    return at >= 0 ? PyTuple_GET_ITEM(defaults, at) : NULL;
}

static bool bind_defaults(pj_frame *frame, int first)
{
    for (int i = first; i < named_count(frame->code); i++)
        if (!frame->slots[i] && !(frame->slots[i] = Py_XNewRef(default_for(frame, i))))
            return false;
    return true;
}

bool pj_bind(pj_frame *frame, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)
{
    int direct = (int)Py_MIN(positional, frame->code->co_argcount);
    frame->count = frame->code->co_nlocalsplus;
    for (int i = 0; i < frame->count; i++)
        frame->slots[i] = i < direct ? Py_NewRef(arguments[i]) : NULL;
    if (bind_surplus(frame, arguments + direct, positional - direct) &&
        bind_keywords(frame, arguments + positional, names) && bind_defaults(frame, direct))
        return true;
    PyErr_Clear();
    pj_clear_objects(frame->slots, frame->count);
    frame->count = 0;
    return false;
}
