#include "client/native/errstate.h"

#include <string.h>

#include "protocol/abi.h"

static const struct {
    int kind;
    const char *mode, *words;
} events[] = {
    {PJ_FP_DIVIDE, "divide", "divide by zero"},
    {PJ_FP_OVERFLOW, "over", "overflow"},
    {PJ_FP_UNDERFLOW, "under", "underflow"},
    {PJ_FP_INVALID, "invalid", "invalid value"},
};

static PyObject *errstate_variable, *read_modes;
static PyObject *warnings_globals, *filters_name;
static PyObject *read_context_filters; /* only where filters belong to the context */

/* Both remember the last state seen, and keep it alive so that its address stays its own. */
static struct {
    PyObject *state;
    int64_t reported;
    bool is_careful;
} modes;
static struct {
    PyObject *entries;
    bool can_raise;
} filters;

static int find_filters(void)
{
    PyObject *warnings = PyImport_ImportModule("warnings");
    if (!warnings)
        return -1;
    warnings_globals = Py_NewRef(PyModule_GetDict(warnings));
    Py_DECREF(warnings);
    PyObject *use_context = PyDict_GetItemString(warnings_globals, "_use_context");
    if (use_context && PyObject_IsTrue(use_context) == 1)
        read_context_filters = Py_XNewRef(PyDict_GetItemString(warnings_globals, "_get_filters"));
    return 0;
}

int pj_errstate_init(void)
{
    if (!(errstate_variable = pj_import(PJ_NUMPY_CORE, "_extobj_contextvar")) ||
        !(read_modes = pj_import(PJ_NUMPY_CORE, "_get_extobj_dict")) ||
        !(filters_name = PyUnicode_InternFromString("filters")))
        return -1;
    return find_filters();
}

static bool is_text(PyObject *object, const char *text)
{
    return object && PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

static void study_modes(void)
{
    PyObject *dict = pj_or_absent(PyObject_CallNoArgs(read_modes));
    modes.reported = 0;
    modes.is_careful = false;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(events); i++) {
        PyObject *mode = dict ? PyDict_GetItemString(dict, events[i].mode) : NULL;
        if (is_text(mode, "ignore"))
            continue;
        modes.reported |= events[i].kind;
        modes.is_careful |= events[i].kind == PJ_FP_UNDERFLOW || !is_text(mode, "warn");
    }
    Py_XDECREF(dict);
}

static void refresh_modes(void)
{
    PyObject *state = NULL;
    if (PyContextVar_Get(errstate_variable, Py_None, &state) < 0)
        PyErr_Clear();
    if (state != modes.state)
        study_modes();
    Py_XSETREF(modes.state, state);
}

/* A filter is (action, message, category, module, line), and the first that matches decides. */
static bool filters_can_raise(PyObject *entries)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(entries); i++) {
        PyObject *entry = PyTuple_GET_ITEM(entries, i);
        if (!PyTuple_Check(entry) || PyTuple_GET_SIZE(entry) != 5)
            return true;
        PyObject **parts = PySequence_Fast_ITEMS(entry);
        bool is_plain_class = PyType_CheckExact(parts[2]);
        if (is_plain_class &&
            !PyType_IsSubtype((PyTypeObject *)PyExc_RuntimeWarning, (PyTypeObject *)parts[2]))
            continue;
        if (is_text(parts[0], "error"))
            return true;
        if (is_plain_class && parts[1] == Py_None && parts[3] == Py_None &&
            PyLong_CheckExact(parts[4]) && PyObject_Not(parts[4]))
            return false;
    }
    return is_text(PyDict_GetItemString(warnings_globals, "defaultaction"), "error");
}

static bool are_known_filters(PyObject *list)
{
    Py_ssize_t count = PyList_GET_SIZE(list);
    if (!filters.entries || PyTuple_GET_SIZE(filters.entries) != count)
        return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (PyList_GET_ITEM(list, i) != PyTuple_GET_ITEM(filters.entries, i))
            return false;
    return true;
}

static bool warning_can_raise(void)
{
    static Py_ssize_t position;
    PyObject *list = read_context_filters
                         ? PyObject_CallNoArgs(read_context_filters)
                         : Py_XNewRef(pj_find_key(warnings_globals, filters_name, &position));
    bool is_list = list && PyList_Check(list);
    if (!is_list || !are_known_filters(list)) {
        PyObject *entries = pj_or_absent(is_list ? PyList_AsTuple(list) : NULL);
        filters.can_raise = !entries || filters_can_raise(entries);
        Py_XSETREF(filters.entries, entries);
    }
    Py_XDECREF(list);
    return filters.can_raise;
}

bool pj_is_careful(void)
{
    refresh_modes();
    return modes.is_careful || warning_can_raise();
}

/* A borrowed dict, in which Python notes the warnings that a module has already shown. */
static PyObject *registry_of(PyObject *globals)
{
    PyObject *key = PyUnicode_InternFromString("__warningregistry__");
    PyObject *empty = key ? PyDict_New() : NULL;
    PyObject *registry = empty ? PyDict_SetDefault(globals, key, empty) : NULL;
    Py_XDECREF(empty);
    Py_XDECREF(key);
    return registry;
}

static int warn(PyCodeObject *code, PyObject *globals, int offset, PyObject *message)
{
    PyObject *registry = Py_XNewRef(registry_of(globals));
    PyObject *name = PyDict_GetItemString(globals, "__name__");
    PyObject *module =
        name && PyUnicode_Check(name) ? Py_NewRef(name) : PyUnicode_FromString("<string>");
    int status = -1;
    if (registry && module)
        status = PyErr_WarnExplicitObject(PyExc_RuntimeWarning, message, code->co_filename,
                                          PyCode_Addr2Line(code, offset), module, registry);
    Py_XDECREF(registry);
    Py_XDECREF(module);
    return status;
}

int pj_warn_events(PyCodeObject *code, PyObject *globals, int offset, PyObject *operation,
                   int64_t kinds, int64_t forced)
{
    refresh_modes();
    kinds &= modes.reported | forced;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(events); i++) {
        if (!(kinds & events[i].kind))
            continue;
        PyObject *message =
            PyUnicode_FromFormat("%s encountered in %S", events[i].words, operation);
        int status = message ? warn(code, globals, offset, message) : -1;
        Py_XDECREF(message);
        if (status < 0)
            return -1;
    }
    return 0;
}
