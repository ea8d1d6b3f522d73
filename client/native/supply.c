#include "client/native/supply.h"

#include "client/native/errstate.h"
#include "client/native/step.h"

enum { REST_MILLISECONDS = 60000 };

/* A fresh variant may miss because another thread changed something, but not again and again. */
enum { MOST_COMPILES_PER_STATE = 3 };

PyObject *pj_absent;

/* Calls a function of pijit._supply. */
static PyObject *ask(const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *function = arguments ? pj_import("pijit._supply", name) : NULL;
    PyObject *answer = function ? PyObject_Call(function, arguments, NULL) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(arguments);
    return answer;
}

/* pijit._supply.give_up decides what the exception that is set means: it warns or raises. */
static pj_supply give_up(pj_site *site, const pj_frame *frame)
{
    /* The function itself may well fit in what is left of the stack. */
    if (PyErr_ExceptionMatches(PyExc_RecursionError)) {
        PyErr_Clear();
        return PJ_SUPPLY_NOTHING;
    }
    PyObject *done = ask("give_up", "(NO)", pj_take_exception(), frame->code);
    if (!done)
        return PJ_SUPPLY_RAISED;
    Py_DECREF(done);
    site->resting_until = pj_milliseconds() + REST_MILLISECONDS;
    return PJ_SUPPLY_NOTHING;
}

/* Turns the loader's complaint into a pijit.Error. */
static bool blame_daemon(void)
{
    PyObject *cause = pj_take_exception();
    PyErr_Format(pj_error, "%S", cause);
    Py_DECREF(cause);
    return false;
}

/* Takes the reference to the variant. */
static bool install(pj_site *site, pj_variant *variant, PyObject *image, pj_stats *stats,
                    pj_counter origin)
{
    if (origin == PJ_COMPILES)
        pj_count(stats, origin);
    /* Another thread may have been waiting for the same one. */
    if (pj_site_has(site, variant->handle)) {
        pj_variant_release(variant);
        return true;
    }
    if (!pj_variant_load_image(variant, image)) {
        pj_variant_release(variant);
        return blame_daemon();
    }
    if (origin == PJ_CACHE_HITS)
        pj_count(stats, origin);
    return pj_site_add(site, variant);
}

/* Takes the first stored variant whose guard passes off the site's list. */
static pj_variant *take_stored(pj_site *site, const pj_frame *frame)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(site->stored); i++) {
        PyObject *entry = Py_NewRef(PyList_GET_ITEM(site->stored, i));
        pj_variant *variant =
            pj_variant_read(PyTuple_GET_ITEM(entry, 0), PyTuple_GET_ITEM(entry, 1));
        Py_DECREF(entry);
        if (!variant) {
            PyErr_Clear();
        } else if (pj_site_has(site, variant->handle) || !pj_variant_accepts(variant, frame)) {
            pj_variant_release(variant);
        } else {
            PyList_SetSlice(site->stored, i, i + 1, NULL);
            return variant;
        }
    }
    return NULL;
}

static pj_supply load_stored(pj_jitted *jitted, pj_site *site, const pj_frame *frame)
{
    if (!site->stored) {
        PyObject *stored = ask("stored", "(Oi)", pj_code_key(frame->code), frame->offset);
        if (!stored)
            return PJ_SUPPLY_RAISED;
        Py_XSETREF(site->stored, stored);
    }
    pj_variant *variant = take_stored(site, frame);
    if (!variant)
        return PJ_SUPPLY_NOTHING;
    PyObject *image = ask("image", "(O)", variant->handle);
    pj_supply supply = image ? PJ_SUPPLY_NOTHING : PJ_SUPPLY_RAISED;
    if (!image || image == Py_None) {
        pj_variant_release(variant);
    } else {
        bool ok = install(site, variant, image, &jitted->stats, PJ_CACHE_HITS);
        supply = ok ? PJ_SUPPLY_STORED : PJ_SUPPLY_RAISED;
        if (ok)
            pj_log(PJ_LOG_RECOMPILES, frame, "loaded variant %d from the store", site->loads);
    }
    Py_XDECREF(image);
    return supply;
}

PyObject *pj_slots_as_tuple(const pj_frame *frame)
{
    PyObject *slots = PyTuple_New(frame->count);
    for (int i = 0; slots && i < frame->count; i++)
        PyTuple_SET_ITEM(slots, i, Py_NewRef(frame->slots[i] ? frame->slots[i] : pj_absent));
    return slots;
}

/* A list of (slot index, cursor). Only here can the references to an iterator be counted. */
static PyObject *read_cursors(const pj_frame *frame)
{
    PyObject *cursors = PyList_New(0);
    for (int i = 0; cursors && i < frame->count; i++) {
        PyObject *cursor = pj_step_cursor(frame, frame->slots[i], 0);
        if (!cursor)
            continue;
        PyObject *pair = Py_BuildValue("(iN)", i, cursor);
        if (!pair || PyList_Append(cursors, pair) < 0)
            Py_CLEAR(cursors);
        Py_XDECREF(pair);
    }
    return cursors;
}

static PyObject *request(const char *how, const pj_site *site, const pj_frame *frame)
{
    PyObject *cursors = read_cursors(frame);
    if (!cursors)
        return NULL;
    return ask(how, "(ONiNNN)", frame->function, pj_slots_as_tuple(frame), frame->offset,
               PyBool_FromLong(pj_is_careful()),
               site->hints ? PyList_AsTuple(site->hints) : PyTuple_New(0), cursors);
}

static bool install_reply(pj_jitted *jitted, pj_site *site, const pj_frame *frame, PyObject *reply)
{
    PyObject *handle, *blob, *image;
    int cached;
    Py_ssize_t hint_count;
    if (!PyArg_ParseTuple(reply, "USSpn", &handle, &blob, &image, &cached, &hint_count))
        return blame_daemon();
    pj_variant *variant = pj_variant_read(handle, blob);
    if (!variant)
        return blame_daemon();
    variant->hint_count = hint_count;
    if (!install(site, variant, image, &jitted->stats, cached ? PJ_CACHE_HITS : PJ_COMPILES))
        return false;
    pj_log(PJ_LOG_RECOMPILES, frame, "%s variant %d (%U)%s", cached ? "loaded" : "compiled",
           site->loads, handle,
           site->loads == PJ_MOST_VARIANTS ? "; further misses run in CPython" : "");
    return true;
}

static pj_supply compile_now(pj_jitted *jitted, pj_site *site, const pj_frame *frame)
{
    /* What the store holds was compiled without the hints that this process has learnt. */
    pj_supply supply = site->hints ? PJ_SUPPLY_NOTHING : load_stored(jitted, site, frame);
    if (supply != PJ_SUPPLY_NOTHING)
        return supply;
    PyObject *reply = request("compile_now", site, frame);
    bool ok = reply && install_reply(jitted, site, frame, reply);
    Py_XDECREF(reply);
    return ok ? PJ_SUPPLY_COMPILED : PJ_SUPPLY_RAISED;
}

/* A job's outcome is a reply, an exception, or None if a fork has left its thread behind. */
static pj_supply compile_later(pj_jitted *jitted, pj_site *site, const pj_frame *frame)
{
    if (!site->job) {
        PyObject *job = request("compile_later", site, frame);
        Py_XSETREF(site->job, job);
        return job ? PJ_SUPPLY_NOTHING : PJ_SUPPLY_RAISED;
    }
    if (PyList_GET_SIZE(site->job) == 0)
        return PJ_SUPPLY_NOTHING;
    PyObject *outcome = Py_NewRef(PyList_GET_ITEM(site->job, 0));
    Py_CLEAR(site->job);
    pj_supply supply = PJ_SUPPLY_RAISED;
    if (outcome == Py_None)
        supply = PJ_SUPPLY_NOTHING;
    else if (PyExceptionInstance_Check(outcome))
        PyErr_SetObject((PyObject *)Py_TYPE(outcome), outcome);
    else if (install_reply(jitted, site, frame, outcome))
        supply = PJ_SUPPLY_COMPILED;
    Py_DECREF(outcome);
    return supply;
}

pj_supply pj_supply_variant(pj_jitted *jitted, pj_site *site, const pj_frame *frame, int compiled)
{
    /* Nothing can be imported while the interpreter shuts down. */
    if (site->loads >= PJ_MOST_VARIANTS || pj_milliseconds() < site->resting_until ||
        !Py_IsInitialized())
        return PJ_SUPPLY_NOTHING;
    pj_supply supply = PJ_SUPPLY_RAISED;
    if (compiled == MOST_COMPILES_PER_STATE)
        PyErr_SetString(pj_error, "fresh code does not accept the state that it was compiled for");
    else if (jitted->background)
        supply = compile_later(jitted, site, frame);
    else
        supply = compile_now(jitted, site, frame);
    return supply == PJ_SUPPLY_RAISED ? give_up(site, frame) : supply;
}

/* The hint's position among the site's, where it is added if it is new; or -1. */
static Py_ssize_t learn(pj_site *site, PyObject *hint)
{
    if (!site->hints && !(site->hints = PyList_New(0)))
        return -1;
    int known = PySequence_Contains(site->hints, hint);
    if (known < 0 || (!known && PyList_Append(site->hints, hint) < 0))
        return -1;
    return PySequence_Index(site->hints, hint);
}

void pj_supply_hint(pj_site *site, pj_variant *variant, const pj_blob_exit *exit,
                    const pj_frame *frame)
{
    if (site->loads >= PJ_MOST_VARIANTS)
        return;
    const char *kind = pj_hint_names[exit->hint];
    PyObject *hint = Py_BuildValue("(sOl)", kind, variant->constants[exit->code], exit->offset);
    Py_ssize_t position = hint ? learn(site, hint) : -1;
    Py_XDECREF(hint);
    PyErr_Clear();
    if (position < variant->hint_count)
        return;
    pj_log(PJ_LOG_RECOMPILES, frame, "dropped a variant for the hint %s at offset %ld", kind,
           exit->offset);
    pj_site_drop(site, variant);
}
