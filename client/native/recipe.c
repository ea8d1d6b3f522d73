#include "client/native/recipe.h"

#include <string.h>

#include "client/native/buffer.h"
#include "client/native/cursor.h"
#include "client/native/errstate.h"
#include "client/native/kind.h"

enum { FEW_VALUES = 8 };

static PyObject *misuse(const pj_op *op)
{
    return PyErr_Format(PyExc_SystemError, "pijit: %s was given the wrong kind of value",
                        pj_instruction_names[op->code]);
}

static PyObject *box_number(const pj_op *op, const int64_t *out)
{
    double parts[2];
    switch (op->operands[1]) {
    case PJ_BOOL:
        return PyBool_FromLong(*out & 0xff);
    case PJ_I64:
        return PyLong_FromLong(*out);
    case PJ_U64:
        return PyLong_FromUnsignedLong((uint64_t)*out);
    case PJ_F64:
        memcpy(parts, out, sizeof *parts);
        return PyFloat_FromDouble(parts[0]);
    case PJ_C128:
        memcpy(parts, out, sizeof parts);
        return PyComplex_FromDoubles(parts[0], parts[1]);
    default:
        return misuse(op);
    }
}

/* The view that this recipe has already made of the same words, as two variables hold it. */
static PyObject *earlier_view(const pj_machine *machine, const pj_op *op)
{
    const int64_t *x = op->operands, *out = machine->run.out;
    const pj_native_array *array = (const pj_native_array *)(out + x[4]);
    size_t size = sizeof *array + 2 * (size_t)x[2] * sizeof *array->extents;
    for (const pj_op *other = machine->program->ops; array->whole <= 0 && other < op; other++) {
        const int64_t *y = other->operands;
        if (other->code == PJ_I_GET_ARRAY && y[1] == x[1] && y[2] == x[2] &&
            memcmp(out + y[4], array, size) == 0)
            return machine->registers[y[0]];
    }
    return NULL;
}

static PyObject *box(const pj_machine *machine, const pj_op *op)
{
    const int64_t *x = op->operands;
    int64_t *out = machine->run.out + x[op->count - 1];
    switch (op->code) {
    case PJ_I_GET_NUMBER:
        return box_number(op, out);
    case PJ_I_GET_SCALAR:
        return PyArray_Scalar(out, pj_descriptors[x[1]], NULL);
    case PJ_I_GET_ARRAY: {
        PyObject *view = earlier_view(machine, op);
        return view ? Py_NewRef(view)
                    : pj_box_array((const pj_native_array *)out, (pj_dtype)x[1], (int)x[2], x[3]);
    }
    default:
        return Py_XNewRef(*(PyObject **)out);
    }
}

static PyObject *fill(PyObject *sequence, PyObject *const *items, int count)
{
    for (int i = 0; sequence && i < count; i++)
        PySequence_Fast_ITEMS(sequence)[i] = Py_NewRef(items[i]);
    return sequence;
}

static PyObject *new_dict(PyObject *const *pairs, int count)
{
    PyObject *dict = PyDict_New();
    for (int i = 0; dict && i < count; i += 2)
        if (PyDict_SetItem(dict, pairs[i], pairs[i + 1]) < 0)
            Py_CLEAR(dict);
    return dict;
}

static PyObject *new_function(const pj_op *op, PyObject *const *v)
{
    if (!PyCode_Check(v[0]) || !PyDict_Check(v[1]))
        return misuse(op);
    PyObject *function = PyFunction_New(v[0], v[1]);
    if (function &&
        (PyFunction_SetDefaults(function, v[2]) < 0 ||
         PyFunction_SetKwDefaults(function, v[3]) < 0 || PyFunction_SetClosure(function, v[4]) < 0))
        Py_CLEAR(function);
    return function;
}

/* base.__new__(*arguments), which checks that the class among them suits the base. */
static PyObject *new_through(PyTypeObject *base, PyObject *const *arguments, int count)
{
    static PyObject *name;
    if (!name && !(name = PyUnicode_InternFromString("__new__")))
        return NULL;
    return PyObject_Vectorcall(_PyType_Lookup(base, name), arguments, (size_t)count, NULL);
}

static PyObject *call(const pj_op *op, PyObject *const *v, int count)
{
    PyObject *names = v[1] == Py_None ? NULL : v[1];
    if (names && (!PyTuple_CheckExact(names) || PyTuple_GET_SIZE(names) > count - 2))
        return misuse(op);
    Py_ssize_t positional = count - 2 - (names ? PyTuple_GET_SIZE(names) : 0);
    return PyObject_Vectorcall(v[0], v + 2, (size_t)positional, names);
}

static PyObject *make(const pj_op *op, PyObject *const *v, int count)
{
    switch (op->code) {
    case PJ_I_NEW_TUPLE:
        return fill(PyTuple_New(count), v, count);
    case PJ_I_NEW_LIST:
        return fill(PyList_New(count), v, count);
    case PJ_I_NEW_DICT:
        return new_dict(v, count);
    case PJ_I_NEW_SLICE:
        return PySlice_New(v[0], v[1], v[2]);
    case PJ_I_NEW_FUNCTION:
        return new_function(op, v);
    case PJ_I_NEW_METHOD:
        return PyMethod_New(v[0], v[1]);
    case PJ_I_NEW_INSTANCE:
        return new_through(&PyBaseObject_Type, v, count);
    case PJ_I_NEW_RECORD:
        return new_through(&PyTuple_Type, v, count);
    case PJ_I_NEW_ITERATOR:
        return pj_cursor_new_iterator(v[0]);
    case PJ_I_GET_ATTR:
        return PyObject_GetAttr(v[0], v[1]);
    case PJ_I_CALL:
        return call(op, v, count);
    default:
        return misuse(op);
    }
}

static PyObject *make_from_values(const pj_machine *machine, const pj_op *op)
{
    int count = op->count - 1;
    PyObject *few[FEW_VALUES] = {0};
    PyObject **values = count <= FEW_VALUES ? few : PyMem_New(PyObject *, count);
    if (!values)
        return PyErr_NoMemory();
    bool present = true;
    for (int i = 0; i < count; i++)
        present &= (values[i] = pj_value(machine, op->operands[1 + i])) != NULL;
    PyObject *made = present ? make(op, values, count) : misuse(op);
    if (values != few)
        PyMem_Free((void *)values);
    return made;
}

static bool store(const pj_machine *machine, const pj_op *op)
{
    PyObject *target = pj_value(machine, op->operands[0]);
    PyObject *second = pj_value(machine, op->operands[1]);
    PyObject *value = pj_value(machine, op->operands[op->count - 1]);
    if (target && op->code == PJ_I_SET_CELL)
        return PyCell_Set(target, value) == 0;
    if (!target || !second || !value)
        return misuse(op);
    if (op->code == PJ_I_SET_ATTR)
        return PyObject_GenericSetAttr(target, second, value) == 0;
    if (op->code == PJ_I_SET_ITEM)
        return PyObject_SetItem(target, second, value) == 0;
    return PyList_Append(target, value) == 0;
}

static bool is_offset_in(PyObject *code, int64_t offset)
{
    return offset >= 0 && offset / PJ_CODE_UNIT < Py_SIZE(code);
}

static bool warn(const pj_machine *machine, const pj_op *op)
{
    const int64_t *x = op->operands;
    PyObject *code = pj_value(machine, x[0]), *globals = pj_value(machine, x[1]);
    PyObject *operation = pj_value(machine, x[3]);
    if (!code || !PyCode_Check(code) || !globals || !PyDict_Check(globals) || !operation ||
        !is_offset_in(code, x[2]))
        return misuse(op);
    return pj_warn_events((PyCodeObject *)code, globals, (int)x[2], operation, machine->kinds,
                          x[4]) == 0;
}

static bool add_frame(pj_machine *machine, const pj_op *op)
{
    PyFunctionObject *function = (PyFunctionObject *)pj_value(machine, op->operands[0]);
    if (!function || !PyFunction_Check(function))
        return misuse(op);
    PyCodeObject *code =
        machine->frames ? (PyCodeObject *)function->func_code : machine->frame->code;
    int count = op->count - 2, capacity = pj_frame_capacity(code);
    int64_t offset = op->operands[1];
    if (count < code->co_nlocalsplus || count > capacity || !is_offset_in((PyObject *)code, offset))
        return misuse(op);
    pj_paused *paused = PyMem_Malloc(sizeof *paused + (size_t)capacity * sizeof(PyObject *));
    if (!paused)
        return PyErr_NoMemory();
    Py_INCREF(function);
    Py_INCREF(code);
    *paused = (pj_paused){.frame = {function, code, (int)offset, count, paused->storage}};
    for (int i = 0; i < count; i++)
        paused->storage[i] = Py_XNewRef(pj_value(machine, op->operands[2 + i]));
    pj_paused **last = &machine->frames;
    while (*last)
        last = &(*last)->callee;
    *last = paused;
    return true;
}

void pj_paused_free(pj_paused *paused)
{
    while (paused) {
        pj_paused *callee = paused->callee;
        pj_clear_objects(paused->frame.slots, paused->frame.count);
        Py_DECREF(paused->frame.function);
        Py_DECREF(paused->frame.code);
        PyMem_Free(paused);
        paused = callee;
    }
}

bool pj_perform(pj_machine *machine, const pj_op *op)
{
    PyObject *made;
    switch (op->code) {
    case PJ_I_GET_NUMBER:
    case PJ_I_GET_SCALAR:
    case PJ_I_GET_ARRAY:
    case PJ_I_GET_OBJECT:
        made = box(machine, op);
        break;
    case PJ_I_NEW_CELL:
        made = PyCell_New(pj_value(machine, op->operands[1]));
        break;
    case PJ_I_SET_ATTR:
    case PJ_I_SET_ITEM:
    case PJ_I_SET_CELL:
    case PJ_I_APPEND:
        return store(machine, op);
    case PJ_I_WARN:
        return warn(machine, op);
    case PJ_I_RESULT:
        Py_XSETREF(machine->result, Py_XNewRef(pj_value(machine, op->operands[0])));
        return true;
    case PJ_I_FRAME:
        return add_frame(machine, op);
    default:
        made = make_from_values(machine, op);
    }
    Py_XSETREF(machine->registers[op->operands[0]], made);
    /* A native variable may hold no object: it is then unbound. */
    return made || op->code == PJ_I_GET_OBJECT;
}
