#include "client/native/named.h"

#include <string.h>

/* Every object named so far, by name. It stays known when its module is patched later. */
static PyObject *known;
static PyTypeObject *dispatcher_type;

int pj_named_init(void)
{
    known = PyDict_New();
    dispatcher_type = (PyTypeObject *)pj_import(PJ_NUMPY_CORE, "_ArrayFunctionDispatcher");
    return known && dispatcher_type ? 0 : -1;
}

static bool is_in_numpy(const char *module)
{
    /* Guards ask this about every function, and the first letter nearly always settles it. */
    return module[0] == 'n' && strncmp(module, "numpy", 5) == 0 &&
           (module[5] == '\0' || module[5] == '.');
}

/* A borrowed global of a module that is already loaded, or NULL. */
static PyObject *loaded_global(const char *module_name, const char *name)
{
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), module_name);
    if (!module || !PyModule_Check(module))
        return NULL;
    return PyDict_GetItemString(PyModule_GetDict(module), name);
}

/* The name `module`.`member`, if `object` is known by it or is that member of `home`. */
static PyObject *claim(PyObject *object, const char *module, const char *member, const char *home)
{
    PyObject *name = PyUnicode_FromFormat("%s.%s", module, member);
    if (!name)
        return NULL;
    if (PyDict_GetItem(known, name) == object)
        return name;
    if (loaded_global(home, member) == object && PyDict_SetItem(known, name, object) == 0)
        return name;
    Py_DECREF(name);
    return NULL;
}

/* `module` defines the object, which is named after the public module that exports it. */
static PyObject *name_export(PyObject *object, const char *module, const char *member)
{
    static const char *const standard[] = {"builtins", "math", "operator", "functools"};
    if (strcmp(module, "_multiarray_umath") == 0)
        module = "numpy";
    if (is_in_numpy(module)) {
        char public[64];
        const char *private = strstr(module, "._");
        int length = (int)(private ? (size_t)(private - module) : strlen(module));
        snprintf(public, sizeof public, "%.*s", length, module);
        return claim(object, public, member, public);
    }
    module += module[0] == '_';
    for (size_t i = 0; i < Py_ARRAY_LENGTH(standard); i++)
        if (strcmp(module, standard[i]) == 0)
            return claim(object, module, member, module);
    return NULL;
}

static const char *text_of(PyObject *object)
{
    bool is_ascii = object && PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object);
    return is_ascii ? PyUnicode_DATA(object) : "";
}

static PyObject *name_ufunc(PyObject *object)
{
    const char *member = ((PyUFuncObject *)object)->name;
    /* The private ufunc `clip` is not numpy.clip. */
    if (!member || strcmp(member, "clip") == 0)
        return NULL;
    PyObject *name = claim(object, "numpy", member, PJ_NUMPY_CORE);
    return name ? name : claim(object, "scipy.special", member, "scipy.special._ufuncs");
}

static PyObject *name_class(PyTypeObject *type)
{
    const char *dot = strrchr(type->tp_name, '.');
    bool is_heap = PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE);
    if (dot) {
        char module[64];
        snprintf(module, sizeof module, "%.*s", (int)(dot - type->tp_name), type->tp_name);
        return name_export((PyObject *)type, module, dot + 1);
    }
    if (!is_heap)
        return name_export((PyObject *)type, "builtins", type->tp_name);
    const char *module = text_of(PyDict_GetItemString(type->tp_dict, "__module__"));
    return is_in_numpy(module) ? name_export((PyObject *)type, module, type->tp_name) : NULL;
}

static PyObject *name_function(PyFunctionObject *function)
{
    const char *module = text_of(function->func_module);
    /* functools.wraps copies the module's name to a wrapper, but not its globals. */
    if (!is_in_numpy(module) ||
        !is_in_numpy(text_of(PyDict_GetItemString(function->func_globals, "__name__"))))
        return NULL;
    return name_export((PyObject *)function, module, text_of(function->func_name));
}

static PyObject *name_dispatcher(PyObject *object)
{
    PyObject *dict = PyObject_GenericGetDict(object, NULL);
    if (!dict)
        return NULL;
    PyObject *name = name_export(object, text_of(PyDict_GetItemString(dict, "__module__")),
                                 text_of(PyDict_GetItemString(dict, "__name__")));
    Py_DECREF(dict);
    return name;
}

static PyObject *name_attribute(PyObject *owner, const char *attribute)
{
    PyObject *prefix = pj_name_of(owner);
    PyObject *name = prefix ? PyUnicode_FromFormat("%U.%s", prefix, attribute) : NULL;
    Py_XDECREF(prefix);
    return name;
}

static PyObject *name_builtin(PyCFunctionObject *builtin)
{
    PyObject *self = builtin->m_self;
    const char *member = builtin->m_ml->ml_name;
    if (!self)
        return NULL;
    if (PyType_Check(self) || Py_IS_TYPE(self, &PyUFunc_Type))
        return name_attribute(self, member);
    PyModuleDef *module = PyModule_Check(self) ? PyModule_GetDef(self) : NULL;
    return module ? name_export((PyObject *)builtin, module->m_name, member) : NULL;
}

static PyObject *derive_name(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyFunction_Type)
        return name_function((PyFunctionObject *)object);
    if (type == &PyUFunc_Type)
        return name_ufunc(object);
    if (type == dispatcher_type)
        return name_dispatcher(object);
    if (type == &PyCFunction_Type)
        return name_builtin((PyCFunctionObject *)object);
    if (type == &PyWrapperDescr_Type || type == &PyMethodDescr_Type)
        return name_attribute((PyObject *)PyDescr_TYPE(object), text_of(PyDescr_NAME(object)));
    return PyType_Check(object) ? name_class((PyTypeObject *)object) : NULL;
}

PyObject *pj_name_of(PyObject *object)
{
    PyObject *name = pj_or_absent(derive_name(object));
    if (name)
        PyUnicode_InternInPlace(&name);
    return name;
}

/* Whatever a dotted path leads to now, which may be a patch. */
static PyObject *follow(PyObject *path)
{
    PyObject *found = Py_XNewRef(PyDict_GetItem(known, path));
    if (!found)
        found = PyImport_GetModule(path);
    if (found)
        return found;
    Py_ssize_t length = PyUnicode_GET_LENGTH(path);
    Py_ssize_t dot = PyUnicode_FindChar(path, '.', 0, length, -1);
    if (dot < 0)
        return NULL;
    PyObject *head = PyUnicode_Substring(path, 0, dot);
    PyObject *tail = PyUnicode_Substring(path, dot + 1, length);
    PyObject *owner = head && tail ? follow(head) : NULL;
    found = owner ? PyObject_GetAttr(owner, tail) : NULL;
    Py_XDECREF(owner);
    Py_XDECREF(head);
    Py_XDECREF(tail);
    return found;
}

static bool is_called(PyObject *object, PyObject *name)
{
    PyObject *actual = object ? pj_name_of(object) : NULL;
    bool same = actual && PyUnicode_Compare(actual, name) == 0;
    Py_XDECREF(actual);
    return same;
}

PyObject *pj_named_object(PyObject *name)
{
    PyObject *object = pj_or_absent(follow(name));
    if (is_called(object, name))
        return object;
    Py_XDECREF(object);
    const char *dot = strrchr(text_of(name), '.');
    object = dot ? loaded_global(PJ_NUMPY_CORE, dot + 1) : NULL;
    if (is_called(object, name))
        return Py_NewRef(object);
    return PyErr_Format(PyExc_ValueError, "%U is not loaded, or has been replaced", name);
}
