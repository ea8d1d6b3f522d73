/* Runs the continuations of pijit/_resume.py. This is the one file that knows CPython's frames. */
#define Py_BUILD_CORE_MODULE
#include "client/native/resume.h"

#include <stdbool.h>

#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe.h>
#else
#include <internal/pycore_frame.h>
#endif

#if PY_VERSION_HEX < 0x030c0000
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

enum { MODE_CALLER = PJ_RESUME_THROW + 1 };

/* ---- CPython's frames ---- */

static _PyInterpreterFrame *current_frame(void)
{
#if PY_VERSION_HEX >= 0x030d0000
    return PyThreadState_Get()->current_frame;
#else
    return PyThreadState_Get()->cframe->current_frame;
#endif
}

static PyFunctionObject *function_of(_PyInterpreterFrame *frame)
{
#if PY_VERSION_HEX >= 0x030e0000
    return _PyFrame_GetFunction(frame);
#elif PY_VERSION_HEX >= 0x030c0000
    return (PyFunctionObject *)frame->f_funcobj;
#else
    return frame->f_func;
#endif
}

static PyObject *peek_slot(_PyInterpreterFrame *frame, int index)
{
#if PY_VERSION_HEX >= 0x030e0000
    return PyStackRef_AsPyObjectBorrow(frame->localsplus[index]);
#else
    return frame->localsplus[index];
#endif
}

/* Swaps one owned reference or NULL for another. */
static PyObject *exchange_slot(_PyInterpreterFrame *frame, int index, PyObject *value)
{
#if PY_VERSION_HEX >= 0x030e0000
    _PyStackRef old = frame->localsplus[index];
    frame->localsplus[index] = value ? PyStackRef_FromPyObjectSteal(value) : PyStackRef_NULL;
    return PyStackRef_IsNull(old) ? NULL : PyStackRef_AsPyObjectSteal(old);
#else
    PyObject *old = frame->localsplus[index];
    frame->localsplus[index] = value;
    return old;
#endif
}

/* ---- Hooks ---- */

/* One run of a continuation. Its hooks find it in a capsule, the __doc__ of the running function:
 * unlike a thread-local, that stays right when greenlets switch. */
typedef struct {
    pj_frame *paused;
    PyObject *(*call_back)(void *context);
    void *context;
    bool started, stopped;
} resumption;

typedef struct hook hook;
struct hook {
    PyObject base;
    PyObject *(*act)(hook *self, resumption *run, _PyInterpreterFrame *frame);
};

static PyObject *load_frame(hook *Py_UNUSED(self), resumption *run, _PyInterpreterFrame *frame)
{
    pj_frame *paused = run->paused;
    int first_free = paused->code->co_nlocalsplus - paused->code->co_nfreevars;
    for (int i = 0; i < paused->code->co_nfreevars; i++)
        if (!paused->slots[first_free + i])
            paused->slots[first_free + i] =
                Py_NewRef(PyTuple_GET_ITEM(paused->function->func_closure, i));
    for (int i = 0; i < paused->count; i++)
        Py_XDECREF(exchange_slot(frame, i, paused->slots[i]));
    paused->count = 0;
    run->started = true;
    Py_RETURN_NONE;
}

/* The variables stay in the frame too, for a traceback that outlives it. The hook itself is on top
 * of the stack. */
static PyObject *save_frame(hook *self, resumption *run, _PyInterpreterFrame *frame)
{
    pj_frame *paused = run->paused;
    int count = 0;
    for (; count < paused->code->co_nlocalsplus; count++)
        paused->slots[count] = Py_XNewRef(peek_slot(frame, count));
    for (; peek_slot(frame, count) != &self->base; count++)
        paused->slots[count] = exchange_slot(frame, count, NULL);
    paused->count = count;
    run->stopped = true;
    Py_RETURN_NONE;
}

static PyObject *call_back(hook *Py_UNUSED(self), resumption *run,
                           _PyInterpreterFrame *Py_UNUSED(frame))
{
    return run->call_back(run->context);
}

static PyObject *run_hook(PyObject *self)
{
    _PyInterpreterFrame *frame = current_frame();
    resumption *run = PyCapsule_GetContext(function_of(frame)->func_doc);
    return run ? ((hook *)self)->act((hook *)self, run, frame) : NULL;
}

static PyNumberMethods hook_methods = {.nb_negative = run_hook};

static PyTypeObject hook_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "pijit.Hook",
    .tp_basicsize = sizeof(hook),
    .tp_as_number = &hook_methods,
};

static hook hooks[] = {
    {.base = {.ob_refcnt = 1, .ob_type = &hook_type}, .act = load_frame},
    {.base = {.ob_refcnt = 1, .ob_type = &hook_type}, .act = save_frame},
    {.base = {.ob_refcnt = 1, .ob_type = &hook_type}, .act = call_back},
};

/* ---- The cache, which hangs on the original code object ---- */

typedef struct continuation {
    struct continuation *next; /* at the same offset */
    int mode, count;
    PyObject *code;
    /* Idle, and without globals: the collector cannot see a cycle through a code object. */
    PyFunctionObject *spare;
} continuation;

typedef struct {
    Py_ssize_t size;
    continuation *at[]; /* by code unit */
} continuation_table;

static Py_ssize_t table_index;

static void free_table(void *extra)
{
    continuation_table *table = extra;
    for (Py_ssize_t i = 0; table && i < table->size; i++)
        while (table->at[i]) {
            continuation *entry = table->at[i];
            table->at[i] = entry->next;
            Py_DECREF(entry->code);
            Py_XDECREF(entry->spare);
            PyMem_Free(entry);
        }
    PyMem_Free(table);
}

static continuation_table *table_of(PyCodeObject *code)
{
    void *extra = NULL;
    if (PyUnstable_Code_GetExtra((PyObject *)code, table_index, &extra) < 0 || extra)
        return extra;
    continuation_table *table =
        PyMem_Calloc(1, sizeof *table + (size_t)Py_SIZE(code) * sizeof(continuation *));
    if (!table)
        return (void *)PyErr_NoMemory();
    table->size = Py_SIZE(code);
    if (PyUnstable_Code_SetExtra((PyObject *)code, table_index, table) == 0)
        return table;
    PyMem_Free(table);
    return NULL;
}

/* The builder has a few frames of its own, which must not count against the user's limit. */
static PyObject *build_code(const pj_frame *paused, int mode)
{
    enum { HEADROOM = 100 };
    PyThreadState *thread = PyThreadState_Get();
#if PY_VERSION_HEX >= 0x030c0000
    int *remaining = &thread->py_recursion_remaining;
#else
    int *remaining = &thread->recursion_remaining;
#endif
    *remaining += HEADROOM;
    PyObject *module = PyImport_ImportModule("pijit._resume");
    PyObject *code = NULL;
    if (module)
        code = PyObject_CallMethod(
            module, "continuation", "Oiii(OOO)", paused->code, paused->offset, mode,
            paused->count - paused->code->co_nlocalsplus, &hooks[0], &hooks[1], &hooks[2]);
    Py_XDECREF(module);
    *remaining -= HEADROOM;
    return code;
}

static continuation *find_continuation(const pj_frame *paused, int mode)
{
    PyCodeObject *code = paused->code;
    if (paused->offset < 0 || paused->offset / 2 >= Py_SIZE(code) ||
        paused->count < code->co_nlocalsplus || paused->count > pj_frame_capacity(code))
        return (void *)PyErr_Format(PyExc_SystemError,
                                    "%U cannot resume at offset %d with %d slots",
                                    code->co_qualname, paused->offset, paused->count);
    continuation_table *table = table_of(code);
    if (!table)
        return NULL;
    continuation **first = &table->at[paused->offset / 2];
    for (continuation *entry = *first; entry; entry = entry->next)
        if (entry->mode == mode && entry->count == paused->count)
            return entry;

    PyObject *built = build_code(paused, mode);
    if (!built)
        return NULL;
    continuation *entry = PyMem_Malloc(sizeof *entry);
    if (!entry) {
        Py_DECREF(built);
        return (void *)PyErr_NoMemory();
    }
    *entry = (continuation){.next = *first, .mode = mode, .count = paused->count, .code = built};
    return *first = entry;
}

/* ---- Running ---- */

static PyFunctionObject *take_function(continuation *entry, const PyFunctionObject *original)
{
    PyFunctionObject *function = entry->spare;
    entry->spare = NULL;
    if (!function) {
        PyObject *capsule = PyCapsule_New(hooks, NULL, NULL);
        function = capsule ? (PyFunctionObject *)PyFunction_New(entry->code, original->func_globals)
                           : NULL;
        if (!function) {
            Py_XDECREF(capsule);
            return NULL;
        }
        Py_XSETREF(function->func_doc, capsule);
    }
    Py_XSETREF(function->func_globals, Py_NewRef(original->func_globals));
    Py_XSETREF(function->func_builtins, Py_NewRef(original->func_builtins));
    return function;
}

/* A frame that lives on borrows its globals from the function, so that one is not reused. */
static void release_function(continuation *entry, PyFunctionObject *function)
{
    if (entry->spare || Py_REFCNT(function) > 1) {
        Py_DECREF(function);
        return;
    }
    Py_CLEAR(function->func_globals);
    Py_CLEAR(function->func_builtins);
    entry->spare = function;
}

static PyObject *call_continuation(resumption *run, int mode)
{
    continuation *entry = find_continuation(run->paused, mode);
    PyFunctionObject *function = entry ? take_function(entry, run->paused->function) : NULL;
    if (!function)
        return NULL;
    PyCapsule_SetContext(function->func_doc, run);
    PyObject *placeholder = Py_None;
    size_t argument_count = (size_t)((PyCodeObject *)entry->code)->co_argcount;
    PyObject *value =
        function->vectorcall((PyObject *)function, &placeholder, argument_count, NULL);
    release_function(entry, function);
    return value;
}

static pj_resume_outcome resume(resumption *run, int mode, PyObject **result)
{
    pj_frame *paused = run->paused;
    PyObject *value = call_continuation(run, mode);
    /* A signal handler may raise inside the builder. The function's handlers must see that. */
    if (!value && !run->started && mode != PJ_RESUME_THROW)
        return pj_resume(paused, PJ_RESUME_THROW, result);
    if (!value) {
        while (paused->count > 0)
            Py_XDECREF(paused->slots[--paused->count]);
        return PJ_RESUME_RAISED;
    }
    if (!run->stopped) {
        *result = value;
        return PJ_RESUME_RETURNED;
    }
    paused->offset = (int)PyLong_AsLong(value);
    Py_DECREF(value);
    return PJ_RESUME_STOPPED;
}

typedef struct {
    PyObject *type, *value, *traceback;
} pending_exception;

static PyObject *raise_pending(void *context)
{
    pending_exception *pending = context;
    PyErr_Restore(pending->type, pending->value, pending->traceback);
    *pending = (pending_exception){0};
    return NULL;
}

pj_resume_outcome pj_resume(pj_frame *frame, pj_resume_mode mode, PyObject **result)
{
    pending_exception pending = {0};
    if (mode == PJ_RESUME_THROW)
        PyErr_Fetch(&pending.type, &pending.value, &pending.traceback);
    resumption run = {.paused = frame, .call_back = raise_pending, .context = &pending};
    pj_resume_outcome outcome = resume(&run, (int)mode, result);
    if (pending.type) /* the frame could not start */
        raise_pending(&pending);
    return outcome;
}

pj_resume_outcome pj_resume_caller(pj_frame *frame, PyObject *(*finish)(void *context),
                                   void *context, PyObject **result)
{
    resumption run = {.paused = frame, .call_back = finish, .context = context};
    return resume(&run, MODE_CALLER, result);
}

int pj_resume_init(void)
{
    table_index = PyUnstable_Eval_RequestCodeExtraIndex(free_table);
    if (table_index < 0) {
        PyErr_SetString(PyExc_ImportError,
                        "other extensions hold every extra slot of code objects");
        return -1;
    }
    return PyType_Ready(&hook_type);
}
