#include "client/native/machine.h"

#include <string.h>

#include "client/native/errstate.h"
#include "client/native/kind.h"
#include "client/native/named.h"
#include "client/native/recipe.h"
#include "client/native/site.h"
#include "client/native/step.h"

static PyObject *take_step(const pj_machine *machine, pj_op *op)
{
    const int64_t *x = op->operands;
    PyObject *of = pj_value(machine, x[2]), *key = pj_value(machine, x[3]);
    if (x[1] == PJ_STEP_KEY && of && key && PyDict_CheckExact(of) && PyUnicode_CheckExact(key))
        return Py_XNewRef(pj_find_key(of, key, &op->position));
    if (x[1] != PJ_STEP_CURSOR)
        return pj_step_take((pj_step)x[1], of, key);
    /* Nothing else could reach the iterator, so its cursor is still the same. */
    if (machine->first_registers)
        return Py_XNewRef(machine->first_registers[x[0]]);
    return pj_step_cursor(machine->frame, of, 1);
}

static bool is_named(pj_op *op, PyObject *object, PyObject *wanted)
{
    if (!object)
        return false;
    if (object == op->matched)
        return true;
    PyObject *name = pj_name_of(object);
    bool same = name && name == wanted;
    Py_XDECREF(name);
    if (same)
        Py_XSETREF(op->matched, Py_NewRef(object));
    return same;
}

static bool is_code(PyObject *object, PyObject *digest)
{
    return object && digest && PyCode_Check(object) &&
           pj_or_absent(pj_code_key((PyCodeObject *)object)) == digest;
}

static bool have_same_bits(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

static bool is_equal(PyObject *object, PyObject *constant)
{
    if (object == constant)
        return true;
    if (!object || !constant || !Py_IS_TYPE(object, Py_TYPE(constant)))
        return false;
    if (PyFloat_CheckExact(object))
        return have_same_bits(&((PyFloatObject *)object)->ob_fval,
                              &((PyFloatObject *)constant)->ob_fval, sizeof(double));
    if (PyComplex_CheckExact(object))
        return have_same_bits(&((PyComplexObject *)object)->cval,
                              &((PyComplexObject *)constant)->cval, sizeof(Py_complex));
    if (PyLong_CheckExact(object) || PyUnicode_CheckExact(object))
        return PyObject_RichCompareBool(object, constant, Py_EQ) == 1;
    return pj_dtype_of_descriptor(object) >= 0;
}

static bool is_array(PyObject *object, int64_t dtype, int64_t rank, pj_layout layout)
{
    PyArrayObject *array = (PyArrayObject *)object;
    if (!object || !PyArray_CheckExact(object) || PyArray_NDIM(array) != rank ||
        !PyArray_ISALIGNED(array))
        return false;
    if (PyArray_DESCR(array) != pj_descriptors[dtype] && pj_dtype_of_array(object) != dtype)
        return false;
    if (layout == PJ_LAYOUT_C)
        return PyArray_IS_C_CONTIGUOUS(array);
    if (layout == PJ_LAYOUT_F)
        return PyArray_IS_F_CONTIGUOUS(array);
    return layout < 0 || pj_layout_of_array(array) == layout;
}

/* -1 if it is no container. */
static int64_t length_of(PyObject *object)
{
    if (object && (PyTuple_Check(object) || PyList_CheckExact(object)))
        return Py_SIZE(object);
    return object && PyDict_CheckExact(object) ? PyDict_GET_SIZE(object) : -1;
}

static bool has_keys(const pj_machine *machine, const pj_op *op)
{
    PyObject *dict = pj_value(machine, op->operands[0]), *key;
    if (!dict || !PyDict_CheckExact(dict) || PyDict_GET_SIZE(dict) != op->count - 1)
        return false;
    Py_ssize_t position = 0;
    for (int i = 1; PyDict_Next(dict, &position, &key, NULL); i++)
        if (!is_equal(key, pj_value(machine, op->operands[i])))
            return false;
    return true;
}

/* `room` is the number of words at `in`, and at least 1. */
static bool put_number(PyObject *object, int64_t *in, int64_t room)
{
    if (!object)
        return false;
    if (PyFloat_CheckExact(object)) {
        memcpy(in, &((PyFloatObject *)object)->ob_fval, sizeof(double));
        return true;
    }
    if (PyLong_Check(object)) {
        int overflow;
        *in = PyLong_AsLongAndOverflow(object, &overflow);
        return !overflow;
    }
    bool is_complex = PyComplex_CheckExact(object);
    int dtype = is_complex ? PJ_C128 : pj_dtype_of_scalar(object);
    if (dtype < 0 || (dtype == PJ_C128 && room < 2))
        return false;
    *in = 0;
    memcpy(in, is_complex ? &((PyComplexObject *)object)->cval : pj_scalar_value(object),
           (size_t)pj_dtypes[dtype].size);
    return true;
}

static bool put_array(PyObject *object, int64_t *in, int64_t room)
{
    if (!object || !PyArray_CheckExact(object))
        return false;
    PyArrayObject *array = (PyArrayObject *)object;
    int rank = PyArray_NDIM(array);
    if (room < 2 + 2 * rank)
        return false;
    in[0] = (intptr_t)object;
    in[1] = (intptr_t)PyArray_DATA(array);
    for (int axis = 0; axis < rank; axis++) {
        in[2 + axis] = PyArray_DIM(array, axis);
        in[2 + rank + axis] = PyArray_STRIDE(array, axis);
    }
    return true;
}

static bool set_register(pj_machine *machine, int64_t index, PyObject *object)
{
    Py_XSETREF(machine->registers[index], object);
    return true;
}

static inline Py_ALWAYS_INLINE bool execute(pj_machine *machine, pj_op *op)
{
    const int64_t *x = op->operands;
    const pj_frame *frame = machine->frame;
    int64_t *in = machine->run.in, in_words = machine->variant->header.in_words;
#define VALUE(i) pj_value(machine, x[i])
    switch (op->code) {
    case PJ_I_FUNCTION:
        return set_register(machine, x[0], Py_NewRef(frame->function));
    case PJ_I_SLOT:
        return x[1] < frame->count && set_register(machine, x[0], Py_XNewRef(frame->slots[x[1]]));
    case PJ_I_SUBJECT:
        return set_register(machine, x[0], Py_XNewRef(machine->subject));
    case PJ_I_STEP:
        return set_register(machine, x[0], take_step(machine, op));
    case PJ_I_IS_KIND:
        return pj_is_kind(VALUE(0), (pj_kind)x[1]);
    case PJ_I_IS_PRESENT:
        return VALUE(0) != NULL;
    case PJ_I_IS_NAMED:
        return is_named(op, VALUE(0), VALUE(1));
    case PJ_I_IS_CODE:
        return is_code(VALUE(0), VALUE(1));
    case PJ_I_IS_EQUAL:
        return is_equal(VALUE(0), VALUE(1));
    case PJ_I_IS_SAME:
        return VALUE(0) == VALUE(1);
    case PJ_I_IS_DISTINCT:
        return VALUE(0) != VALUE(1);
    case PJ_I_IS_SCALAR:
        return VALUE(0) && pj_dtype_of_scalar(VALUE(0)) == x[1];
    case PJ_I_IS_ARRAY:
        return is_array(VALUE(0), x[1], x[2], x[3]);
    case PJ_I_IS_WRITEABLE:
        return VALUE(0) && PyArray_CheckExact(VALUE(0)) &&
               PyArray_NDIM((PyArrayObject *)VALUE(0)) <= PJ_MAX_RANK &&
               pj_is_writeable((PyArrayObject *)VALUE(0)) == x[1];
    case PJ_I_HAS_LENGTH:
        return length_of(VALUE(0)) == x[1];
    case PJ_I_HAS_KEYS:
        return has_keys(machine, op);
    case PJ_I_IS_CAREFUL:
        return pj_is_careful() == x[0];
    case PJ_I_PUT_NUMBER:
        return put_number(VALUE(0), in + x[1], in_words - x[1]);
    case PJ_I_PUT_ARRAY:
        return put_array(VALUE(0), in + x[1], in_words - x[1]);
    case PJ_I_PUT_OBJECT:
        in[x[1]] = (intptr_t)VALUE(0);
        return true;
    case PJ_I_PUT_LENGTH:
        return (in[x[1]] = length_of(VALUE(0))) >= 0;
    default:
        return pj_perform(machine, op);
    }
#undef VALUE
}

static Py_NO_INLINE bool run(pj_machine *machine, const pj_program *program)
{
    machine->program = program;
    for (pj_op *op = program->ops, *end = program->end; op < end; op++) {
        if (!execute(machine, op)) {
            machine->failed = op;
            return false;
        }
    }
    return true;
}

bool pj_run_guard(pj_machine *machine)
{
    return run(machine, machine->variant->programs);
}

bool pj_run_program(pj_machine *machine, int64_t index)
{
    const pj_program *program = &machine->variant->programs[index];
    int64_t first = machine->variant->header.entry_registers;
    bool passed = run(machine, program);
    pj_clear_objects(machine->registers + first, program->register_end - first);
    return passed;
}
