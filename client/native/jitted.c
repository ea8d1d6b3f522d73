#include "client/native/jitted.h"

#include <pthread.h>
#include <structmember.h>

#include "client/native/bind.h"
#include "client/native/driver.h"

enum {
    FEW_SLOTS = 48,
    SHALLOW_NESTING = 8,
    C_ENTRIES_PER_CALL = 3,
    STACK_RESERVE = 256 << 10,
    SUSPENDING_FLAGS = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR,
};

PyObject *pj_error, *pj_graph_break_error;

/* Calls in progress, in all threads together. */
static int nesting;

#if PY_VERSION_HEX >= 0x030c0000
static PyObject *get_tool, *tool_ids[2];

static int find_monitoring(void)
{
    PyObject *monitoring = PySys_GetObject("monitoring");
    bool ok = (get_tool = PyObject_GetAttrString(monitoring, "get_tool")) &&
              (tool_ids[0] = PyObject_GetAttrString(monitoring, "DEBUGGER_ID")) &&
              (tool_ids[1] = PyObject_GetAttrString(monitoring, "COVERAGE_ID"));
    if (ok && !(PyCFunction_Check(get_tool) && PyCFunction_GET_FLAGS(get_tool) == METH_O))
        PyErr_SetString(PyExc_ImportError, "sys.monitoring.get_tool is not CPython's own");
    return PyErr_Occurred() ? -1 : 0;
}

/* Every call pays for this, so it goes straight to the C function. */
static bool is_monitored(void)
{
    PyCFunction ask = PyCFunction_GET_FUNCTION(get_tool);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(tool_ids); i++) {
        PyObject *tool = pj_or_absent(ask(PyCFunction_GET_SELF(get_tool), tool_ids[i]));
        Py_XDECREF(tool);
        if (tool != Py_None)
            return true;
    }
    return false;
}
#else
static int find_monitoring(void)
{
    return 0;
}

static bool is_monitored(void)
{
    return false;
}
#endif

/* Python-to-Python calls take no C stack, so the recursion limit may be far above what fits. */
static bool is_stack_low(void)
{
    static _Thread_local char *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!lowest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, (void **)&lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    return (size_t)((char *)__builtin_frame_address(0) - lowest) < Py_MIN(STACK_RESERVE, size / 4);
}

/* False if the plain function should be called instead. */
static bool try_compiled(pj_jitted *self, PyObject *const *arguments, size_t flagged_count,
                         PyObject *names, PyObject **result)
{
    PyFunctionObject *function = (PyFunctionObject *)self->function;
    PyCodeObject *code = (PyCodeObject *)Py_NewRef(function->func_code);
    int capacity = pj_frame_capacity(code);
    PyObject *few[FEW_SLOTS];
    pj_frame frame = {function, code, 0, 0,
                      capacity <= FEW_SLOTS ? few : PyMem_New(PyObject *, capacity)};
    bool done = false;
    if (frame.slots && pj_bind(&frame, arguments, PyVectorcall_NARGS(flagged_count), names))
        done = pj_drive(self, &frame, result);
    else
        pj_count(&self->stats, PJ_PYTHON_CALLS);
    if (frame.slots != few)
        PyMem_Free((void *)frame.slots);
    Py_DECREF(code);
    return done;
}

static bool may_compile(pj_jitted *self)
{
    return Py_IS_TYPE(self, &pj_jitted_type) &&
           !(((PyCodeObject *)PyFunction_GET_CODE(self->function))->co_flags & SUSPENDING_FLAGS) &&
           !PyThreadState_Get()->c_tracefunc && !is_monitored();
}

static PyObject *call(pj_jitted *self, PyObject *const *arguments, size_t flagged_count,
                      PyObject *names)
{
    PyObject *result = NULL;
    if (!may_compile(self))
        pj_count(&self->stats, PJ_PYTHON_CALLS);
    else if (try_compiled(self, arguments, flagged_count, names, &result))
        return result;
    return PyObject_Vectorcall(self->function, arguments, flagged_count, names);
}

/* Python 3.12 and 3.13 count entries from C against a fixed limit, which a recursive function would
 * reach before the recursion limit. The stack itself is checked here instead. */
static void allow_c_recursion(int entries)
{
#if PY_VERSION_HEX >= 0x030c0000 && PY_VERSION_HEX < 0x030e0000
    PyThreadState_Get()->c_recursion_remaining += entries;
#else
    (void)entries;
#endif
}

static PyObject *jitted_call(PyObject *self, PyObject *const *arguments, size_t flagged_count,
                             PyObject *names)
{
    bool is_deep = nesting > SHALLOW_NESTING;
    if (is_deep && is_stack_low())
        return PyErr_Format(PyExc_RecursionError, "maximum recursion depth exceeded");
    if (is_deep)
        allow_c_recursion(C_ENTRIES_PER_CALL);
    nesting++;
    PyObject *result = call((pj_jitted *)self, arguments, flagged_count, names);
    nesting--;
    if (is_deep)
        allow_c_recursion(-C_ENTRIES_PER_CALL);
    return result;
}

static PyObject *jitted_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    PyObject *function;
    int strict, background;
    if (!PyArg_ParseTuple(arguments, "Opp", &function, &strict, &background))
        return NULL;
    if (type == &pj_jitted_type && !PyFunction_Check(function))
        return PyErr_Format(PyExc_TypeError, "expected a function, not %R", function);
    pj_jitted *self = (pj_jitted *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->vectorcall = jitted_call;
    self->function = Py_NewRef(function);
    self->strict = strict;
    self->background = background;
    return (PyObject *)self;
}

/* There is no tp_clear, so `function` is never NULL: a function and a dict break any cycle. */
static int jitted_traverse(PyObject *object, visitproc visit, void *arg)
{
    Py_VISIT(((pj_jitted *)object)->function);
    Py_VISIT(((pj_jitted *)object)->dict);
    return 0;
}

static void jitted_dealloc(PyObject *object)
{
    pj_jitted *self = (pj_jitted *)object;
    PyObject_GC_UnTrack(object);
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    Py_XDECREF(self->function);
    Py_XDECREF(self->dict);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *jitted_repr(PyObject *self)
{
    return PyUnicode_FromFormat("<pijit.jit of %R>", ((pj_jitted *)self)->function);
}

static PyObject *jitted_get(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(owner))
{
    return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

/* A builtin or a callable instance does not become a method. */
static PyObject *plain_get(PyObject *self, PyObject *instance, PyObject *owner)
{
    PyTypeObject *type = Py_TYPE(((pj_jitted *)self)->function);
    return jitted_get(self, type->tp_descr_get ? instance : NULL, owner);
}

static PyObject *itself(PyObject *self, PyObject *Py_UNUSED(memo))
{
    return Py_NewRef(self);
}

static PyObject *get_forwarded(PyObject *self, void *name)
{
    return PyObject_GetAttrString(((pj_jitted *)self)->function, name);
}

static int set_forwarded(PyObject *self, PyObject *value, void *name)
{
    return PyObject_SetAttrString(((pj_jitted *)self)->function, name, value);
}

#define FORWARDED(name) {name, get_forwarded, set_forwarded, NULL, name}

static PyGetSetDef jitted_attributes[] = {
    FORWARDED("__code__"),
    FORWARDED("__defaults__"),
    FORWARDED("__kwdefaults__"),
    FORWARDED("__globals__"),
    FORWARDED("__closure__"),
    FORWARDED("__annotations__"),
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

static PyMemberDef jitted_members[] = {
    {"_function", T_OBJECT_EX, offsetof(pj_jitted, function), READONLY, NULL},
    {"_strict", T_BOOL, offsetof(pj_jitted, strict), READONLY, NULL},
    {"_background", T_BOOL, offsetof(pj_jitted, background), READONLY, NULL},
    {0},
};

static PyMethodDef jitted_methods[] = {
    {"__copy__", itself, METH_NOARGS, NULL},
    {"__deepcopy__", itself, METH_O, NULL},
    {0},
};

PyTypeObject pj_jitted_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "pijit._native.Jitted",
    .tp_basicsize = sizeof(pj_jitted),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_new = jitted_new,
    .tp_dealloc = jitted_dealloc,
    .tp_traverse = jitted_traverse,
    .tp_repr = jitted_repr,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(pj_jitted, vectorcall),
    .tp_descr_get = jitted_get,
    .tp_dictoffset = offsetof(pj_jitted, dict),
    .tp_weaklistoffset = offsetof(pj_jitted, weak_references),
    .tp_getset = jitted_attributes,
    .tp_members = jitted_members,
    .tp_methods = jitted_methods,
};

PyTypeObject pj_plain_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "pijit._native.Plain",
    .tp_base = &pj_jitted_type,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_descr_get = plain_get,
};

int pj_jitted_init(void)
{
    pj_error = PyErr_NewExceptionWithDoc(
        "pijit.Error", "The daemon is lost, or compiling has failed.", PyExc_RuntimeError, NULL);
    if (!pj_error)
        return -1;
    pj_graph_break_error = PyErr_NewExceptionWithDoc(
        "pijit.GraphBreakError", "Part of a strict function needs CPython.", pj_error, NULL);
    return pj_graph_break_error ? find_monitoring() : -1;
}
