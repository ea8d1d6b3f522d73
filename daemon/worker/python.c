#include <Python.h>

#include "daemon/worker/python.h"

bool pj_python_failed(pj_error *error, const char *context)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = PyObject_Repr(value);
    pj_fail(error, "%s: %s", context, text ? PyUnicode_AsUTF8(text) : "unknown error");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

static bool initialise(const char *executable, const char *context, pj_error *error)
{
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = 0;
    config.parse_argv = 0;
    PyStatus status = PyConfig_SetBytesString(&config, &config.executable, executable);
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    return !PyStatus_Exception(status) || pj_fail(error, "%s: %s", context, status.err_msg);
}

/* Our own package may be outside the environment, or the environment may hold another build. */
static const char prepare[] =
    "import gc, os, sys\n"
    "gc.disable()\n"
    "import numpy\n"
    "if int(numpy.__version__.partition('.')[0]) < 2:\n"
    "    raise ImportError(f'NumPy {numpy.__version__} is older than 2.0')\n"
    "sys.path.insert(0, os.path.dirname(os.path.dirname(program)))\n"
    "gc.freeze()\n"
    "gc.enable()\n";

bool pj_python_start(const char *executable, const char *program, pj_error *error)
{
    char context[sizeof error->message];
    snprintf(context, sizeof context, "cannot use %s as Python %d.%d with NumPy 2", executable,
             PY_MAJOR_VERSION, PY_MINOR_VERSION);
    if (!initialise(executable, context, error))
        return false;
    PyObject *names = Py_BuildValue("{sN}", "program", PyUnicode_DecodeFSDefault(program));
    PyObject *result = names ? PyRun_String(prepare, Py_file_input, names, names) : NULL;
    bool started = result || pj_python_failed(error, context);
    Py_XDECREF(result);
    Py_XDECREF(names);
    return started;
}
