/* The register machine that runs a blob's programs: entry guards, matchers and recipes. */
#pragma once

#include "client/native/resume.h"
#include "client/native/variant.h"

/* A frame that a recipe has rebuilt. It owns its function, its code and its slots. */
typedef struct pj_paused {
    pj_frame frame;
    struct pj_paused *callee;
    PyObject *storage[];
} pj_paused;

typedef struct {
    int64_t recipe, kinds;
} pj_noted_events;

/* One run of one variant. */
typedef struct {
    pj_run run; /* first, because the runtime's functions get their machine from it */
    pj_variant *variant;
    const pj_frame *frame;
    const pj_program *program; /* the one that is running */
    PyObject **registers;
    PyObject *const *first_registers; /* set while the entry guard is being run again */
    PyObject *subject;
    const pj_op *failed; /* the last check that did */
    PyObject *result;
    pj_paused *frames; /* outermost first */
    pj_noted_events *noted;
    int noted_count;
    int64_t kinds;       /* the events that WARN is to report */
    PyObject *interrupt; /* an exception that waits until the fragment has left */
    int64_t next_poll;
} pj_machine;

static inline PyObject *pj_value(const pj_machine *machine, int64_t operand)
{
    return operand >= 0 ? machine->registers[operand] : machine->variant->constants[~operand];
}

static inline void pj_clear_objects(PyObject **objects, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        Py_CLEAR(objects[i]);
}

/* Both return false if a check failed, or with an exception set if an action raised. The entry
 * guard leaves its registers for the caller to clear. */
bool pj_run_guard(pj_machine *machine);
bool pj_run_program(pj_machine *machine, int64_t index);
