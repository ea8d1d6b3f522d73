#include "client/native/runtime.h"

#include <string.h>

#include "client/native/buffer.h"
#include "client/native/launch.h"
#include "client/native/recipe.h"

/* A thread asks for the GIL only after it has waited 5 ms without being woken. Polling more often
 * than that would wake it each time, take the GIL straight back, and starve it. */
enum { POLL_MILLISECONDS = 12 };

enum { STACK_WORDS = 384 };

static void *allocate(pj_run *Py_UNUSED(run), void **slot, int64_t bytes, int64_t zeroed)
{
    return pj_buffer_allocate((PyObject **)slot, bytes, zeroed);
}

static void hold(void **slot, void *object)
{
    PyObject *old = *slot;
    *slot = Py_XNewRef((PyObject *)object);
    Py_XDECREF(old);
}

static void postpone_exception(pj_machine *machine)
{
    PyObject *exception = pj_take_exception();
    if (machine->interrupt)
        Py_DECREF(exception);
    else
        machine->interrupt = exception;
}

/* CPython will repeat the work and raise an ordinary error itself. An interrupt comes only once. */
static int64_t run_for_native(pj_machine *machine, int64_t program)
{
    if (pj_run_program(machine, program))
        return 1;
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        postpone_exception(machine);
    PyErr_Clear();
    return 0;
}

static int64_t call(pj_run *run, int64_t program, void **slot)
{
    pj_machine *machine = (pj_machine *)run;
    int64_t ok = run_for_native(machine, program);
    if (ok && machine->result)
        hold(slot, machine->result);
    Py_CLEAR(machine->result);
    return ok;
}

static int64_t match(pj_run *run, int64_t program, void *object)
{
    pj_machine *machine = (pj_machine *)run;
    machine->subject = object;
    return run_for_native(machine, program);
}

static void note_events(pj_run *run, int64_t site, int64_t kinds)
{
    pj_machine *machine = (pj_machine *)run;
    int i = 0;
    while (i < machine->noted_count && machine->noted[i].recipe != site)
        i++;
    if (i == machine->noted_count)
        machine->noted[machine->noted_count++] = (pj_noted_events){site, 0};
    machine->noted[i].kinds |= kinds;
}

/* Some steps make their text afresh. */
static bool is_same_reading(PyObject *a, PyObject *b)
{
    return a == b || (a && b && PyUnicode_CheckExact(a) && PyUnicode_CheckExact(b) &&
                      PyUnicode_Compare(a, b) == 0);
}

static bool guard_reads_the_same(const pj_machine *machine)
{
    const pj_blob_header *header = &machine->variant->header;
    size_t in_bytes = (size_t)header->in_words * sizeof(int64_t);
    int64_t *words = PyMem_Calloc(header->in_words + header->register_count, sizeof *words);
    if (!words)
        return false;
    pj_machine again = {.run.in = memcpy(words, machine->run.in, in_bytes),
                        .variant = machine->variant,
                        .frame = machine->frame,
                        .registers = (PyObject **)(words + header->in_words),
                        .first_registers = machine->registers};
    bool same = pj_run_guard(&again) && memcmp(words, machine->run.in, in_bytes) == 0;
    for (int64_t i = 0; same && i < header->entry_registers; i++)
        same = is_same_reading(again.registers[i], machine->registers[i]);
    PyErr_Clear();
    pj_clear_objects(again.registers, header->entry_registers);
    PyMem_Free(words);
    return same;
}

static int64_t poll(pj_run *run)
{
    pj_machine *machine = (pj_machine *)run;
    if (machine->interrupt)
        return 0;
    int64_t now = pj_milliseconds();
    if (!machine->next_poll)
        machine->next_poll = now + POLL_MILLISECONDS;
    if (now < machine->next_poll)
        return 1;
    PyEval_RestoreThread(PyEval_SaveThread());
    if (PyErr_CheckSignals() < 0) {
        postpone_exception(machine);
        return 0;
    }
    machine->next_poll = pj_milliseconds() + POLL_MILLISECONDS;
    return guard_reads_the_same(machine);
}

static const pj_runtime runtime = {
    .allocate = allocate,
    .hold = hold,
    .call = call,
    .match = match,
    .raise = note_events,
    .poll = poll,
    .launch = pj_launch_kernel,
    .apply = pj_apply_loop,
};

static void report_events(pj_machine *machine)
{
    for (int i = 0; i < machine->noted_count && !machine->interrupt; i++) {
        machine->kinds = machine->noted[i].kinds;
        if (!pj_run_program(machine, machine->noted[i].recipe) && PyErr_Occurred())
            postpone_exception(machine);
    }
}

static bool rebuild_state(pj_machine *machine, const pj_blob_exit *exit)
{
    bool is_return = exit->kind == PJ_EXIT_RETURN;
    if (pj_run_program(machine, exit->program) && is_return == (machine->result != NULL) &&
        is_return == (machine->frames == NULL))
        return true;
    if (!PyErr_Occurred())
        PyErr_SetString(PyExc_SystemError, "pijit: the recipe of an exit gave no state");
    postpone_exception(machine);
    Py_CLEAR(machine->result);
    pj_paused_free(machine->frames);
    machine->frames = NULL;
    return false;
}

static void run_to_exit(pj_machine *machine, pj_landing *landing)
{
    pj_variant *variant = machine->variant;
    static const pj_blob_exit abandoned = {.kind = PJ_EXIT_REPLAY, .program = -1};
    int64_t index = variant->fragment ? variant->fragment(&machine->run) : 0;
    const pj_blob_exit *exit = index == PJ_OUT_OF_MEMORY ? &abandoned : &variant->exits[index];
    landing->exit = exit;
    if (exit == &abandoned) {
        PyErr_NoMemory();
        postpone_exception(machine);
        landing->is_lost = true;
    } else if (exit->program >= 0 && exit->kind != PJ_EXIT_MISS) {
        /* From the entry state, CPython repeats the work and its warnings. Otherwise they come
         * first, because the recipe may enter an np.errstate that they lie outside of. */
        report_events(machine);
        landing->is_lost = !rebuild_state(machine, exit);
    }
    landing->result = machine->result;
    landing->frames = machine->frames;
    landing->exception = machine->interrupt;
}

static bool enter(pj_variant *variant, const pj_frame *frame, pj_landing *landing, bool guard_only)
{
    const pj_blob_header *header = &variant->header;
    int64_t objects = header->register_count + header->slot_count;
    int64_t count = objects + header->in_words + header->out_words + 2 * header->program_count;
    int64_t on_stack[STACK_WORDS];
    int64_t *words = count <= STACK_WORDS ? on_stack : PyMem_New(int64_t, count);
    *landing = (pj_landing){0};
    if (!words)
        return false;
    PyObject **registers = (PyObject **)memset(words, 0, (size_t)objects * sizeof *words);
    int64_t *in = words + objects, *out = in + header->in_words;
    pj_machine machine = {
        .run = {&runtime, variant->loops, in, out, (void **)registers + header->register_count},
        .variant = variant,
        .frame = frame,
        .registers = registers,
        .noted = (pj_noted_events *)(out + header->out_words),
    };
    bool passed = pj_run_guard(&machine);
    if (!passed) {
        landing->failed = machine.failed;
        PyErr_Clear();
    } else if (!guard_only) {
        run_to_exit(&machine, landing);
        pj_clear_objects((PyObject **)machine.run.slots, header->slot_count);
    }
    pj_clear_objects(registers, header->entry_registers);
    if (words != on_stack)
        PyMem_Free(words);
    return passed;
}

void pj_variant_run(pj_variant *variant, const pj_frame *frame, pj_landing *landing)
{
    enter(variant, frame, landing, false);
}

bool pj_variant_accepts(pj_variant *variant, const pj_frame *frame)
{
    pj_landing unused;
    return enter(variant, frame, &unused, true);
}
