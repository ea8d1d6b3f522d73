#include <Python.h>

#include "daemon/worker/source.h"

#include "daemon/body.h"
#include "daemon/worker/python.h"

enum { MAX_ROUNDS = 200 };

static const char context[] = "cannot describe the source";

/* A pijit._source.Session, or NULL. */
static PyObject *open_session(pj_bytes body, pj_error *error)
{
    PyObject *module = PyImport_ImportModule("pijit._source");
    PyObject *session =
        module ? PyObject_CallMethod(module, "open_session", "N",
                                     PyBytes_FromStringAndSize(body.data, (Py_ssize_t)body.size))
               : NULL;
    Py_XDECREF(module);
    const char *field, *message;
    if (session && !PyTuple_Check(session))
        return session;
    if (session && PyArg_ParseTuple(session, "ss", &field, &message))
        pj_reject(error, field, "%s", message);
    else
        pj_python_failed(error, context);
    Py_XDECREF(session);
    return NULL;
}

/* Compiles with the facts so far and those that the last round needed. */
static bool run_round(pj_arena *arena, PyObject *session, pj_compiled *result, pj_error *error)
{
    char *need = result->need ? cJSON_PrintUnformatted(result->need) : NULL;
    cJSON_Delete(result->need);
    *result = (pj_compiled){0};
    PyObject *text = PyObject_CallMethod(session, "request", "s", need ? need : "[]");
    cJSON_free(need);
    if (!text)
        return pj_python_failed(error, context);
    cJSON *request = pj_body_parse(pj_text_bytes(PyUnicode_AsUTF8(text)), error);
    Py_DECREF(text);
    bool compiled = request && pj_compile(arena, request, result, error);
    cJSON_Delete(request);
    return compiled;
}

bool pj_compile_source(pj_arena *arena, pj_bytes body, pj_compiled *result, pj_error *error)
{
    PyObject *session = open_session(body, error);
    if (!session)
        return false;
    bool ok = run_round(arena, session, result, error);
    for (int round = 1; ok && result->need; round++) {
        pj_arena_release(arena);
        ok = round < MAX_ROUNDS
                 ? run_round(arena, session, result, error)
                 : pj_fail(error, "the compiler still needs facts after %d rounds", MAX_ROUNDS);
    }
    Py_DECREF(session);
    return ok;
}
