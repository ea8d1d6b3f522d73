/* The extension module pijit._native. */
#define PJ_IMPORTS_NUMPY
#include "client/native/api.h"

#include "client/native/buffer.h"
#include "client/native/cursor.h"
#include "client/native/describe.h"
#include "client/native/errstate.h"
#include "client/native/kind.h"
#include "client/native/named.h"
#include "client/native/supply.h"
#include "client/native/wire.h"
#include "protocol/paths.h"

static PyObject *stats(PyObject *Py_UNUSED(module), PyObject *jitted)
{
    if (jitted == Py_None)
        return pj_stats_as_dict(&pj_process_stats);
    if (!PyObject_TypeCheck(jitted, &pj_jitted_type))
        return PyErr_Format(PyExc_TypeError, "%R did not come from pijit.jit", jitted);
    return pj_stats_as_dict(&((pj_jitted *)jitted)->stats);
}

static PyMethodDef functions[] = {{"stats", stats, METH_O, NULL}, {0}};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "pijit._native",
    .m_doc = "Dispatch, guards and the runtime of native code.",
    .m_size = -1,
    .m_methods = functions,
};

static bool start_parts(void)
{
    pj_report_init();
    return PyArray_ImportNumPyAPI() == 0 && PyUFunc_ImportUFuncAPI() == 0 && pj_named_init() == 0 &&
           pj_kind_init() == 0 && pj_buffer_init() == 0 && pj_errstate_init() == 0 &&
           pj_site_init() == 0 && pj_jitted_init() == 0 && pj_cursor_init() == 0 &&
           pj_resume_init() == 0 &&
           (pj_absent = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type));
}

static bool export_names(PyObject *module)
{
    return PyModule_AddFunctions(module, pj_describe_functions) == 0 &&
           PyModule_AddFunctions(module, pj_wire_functions) == 0 &&
           PyModule_AddType(module, &pj_jitted_type) == 0 &&
           PyModule_AddType(module, &pj_plain_type) == 0 &&
           PyModule_AddObjectRef(module, "Error", pj_error) == 0 &&
           PyModule_AddObjectRef(module, "GraphBreakError", pj_graph_break_error) == 0 &&
           PyModule_AddObjectRef(module, "ABSENT", pj_absent) == 0 &&
           PyModule_AddStringConstant(module, "BUILD", pj_build_id) == 0;
}

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = start_parts() ? PyModule_Create(&definition) : NULL;
    if (module && !export_names(module))
        Py_CLEAR(module);
    return module;
}
