#include "client/native/driver.h"

#include "client/native/recipe.h"
#include "client/native/supply.h"

typedef struct {
    pj_jitted *jitted;
    bool ran_native;
    PyObject *refusal; /* strict mode's error, which the function's own handlers must not hide */
} call_state;

/* What a frame does next. The first four are CPython's work. */
typedef enum {
    STEP = PJ_RESUME_STEP,
    REPLAY = PJ_RESUME_REPLAY,
    FINISH = PJ_RESUME_FINISH,
    THROW = PJ_RESUME_THROW,
    ENTER,
    END,
} action;

/* Where a fragment has left a call. The action is for the innermost of the frames or, if there are
 * none, for the frame that the fragment started in. */
typedef struct {
    action action;
    pj_paused *frames;
    PyObject *object; /* THROW: the exception. END: the result, or NULL with an exception set. */
} progress;

static progress throw_current_exception(void)
{
    return (progress){THROW, NULL, pj_take_exception()};
}

static const pj_frame *innermost(const pj_paused *frames, const pj_frame *entry)
{
    while (frames && frames->callee)
        frames = frames->callee;
    return frames ? &frames->frame : entry;
}

static void note_break(call_state *call, PyObject *reason, const pj_frame *at, pj_landing *landing)
{
    pj_count(&call->jitted->stats, PJ_GRAPH_BREAKS);
    if (pj_logging[PJ_LOG_BREAKS])
        pj_log(PJ_LOG_BREAKS, at, "graph break: %U", reason);
    if (!call->jitted->strict || call->refusal || landing->exception)
        return;
    PyErr_Format(pj_graph_break_error, "%U:%d: %U", at->code->co_filename, pj_frame_line(at),
                 reason);
    call->refusal = pj_take_exception();
    landing->exception = Py_NewRef(call->refusal);
}

static progress land(call_state *call, const pj_variant *variant, const pj_frame *frame,
                     pj_landing *landing)
{
    static const action actions[] = {[PJ_EXIT_RETURN] = END,
                                     [PJ_EXIT_BREAK] = STEP,
                                     [PJ_EXIT_TRANSFER] = ENTER,
                                     [PJ_EXIT_REPLAY] = REPLAY,
                                     [PJ_EXIT_PLAIN] = FINISH};
    const pj_blob_exit *exit = landing->exit;
    if (variant->fragment) {
        call->ran_native = true;
        pj_count(&call->jitted->stats, PJ_NATIVE_CALLS);
    }
    if (exit->kind == PJ_EXIT_BREAK || exit->kind == PJ_EXIT_PLAIN)
        note_break(call, variant->constants[exit->reason], innermost(landing->frames, frame),
                   landing);
    /* Fragments that only hand over to each other would never notice a signal. */
    if (exit->kind == PJ_EXIT_TRANSFER && !landing->exception && PyErr_CheckSignals() < 0)
        landing->exception = pj_take_exception();
    if (!landing->exception)
        return (progress){actions[exit->kind], landing->frames, landing->result};
    if (!landing->is_lost && exit->kind != PJ_EXIT_RETURN)
        return (progress){THROW, landing->frames, landing->exception};
    Py_XDECREF(landing->result);
    pj_restore_exception(landing->exception);
    return (progress){END, NULL, NULL};
}

static void log_miss(const pj_variant *variant, const pj_frame *frame, const pj_landing *landing)
{
    if (landing->failed)
        pj_log(PJ_LOG_GUARDS, frame, "variant %U missed at instruction %d, %s", variant->handle,
               (int)(landing->failed - variant->ops), pj_instruction_names[landing->failed->code]);
    else
        pj_log(PJ_LOG_GUARDS, frame, "variant %U missed on a size or a value", variant->handle);
}

/* False if the variant is not for this state. */
static inline bool try_variant(call_state *call, pj_site *site, pj_variant *variant,
                               const pj_frame *frame, progress *next)
{
    pj_landing landing;
    pj_variant_run(variant, frame, &landing);
    const pj_blob_exit *exit = landing.exit;
    if (exit && exit->patience && ++variant->exit_uses[exit - variant->exits] == exit->patience)
        pj_supply_hint(site, variant, exit, frame);
    if (!exit || (exit->kind == PJ_EXIT_MISS && !landing.exception)) {
        if (pj_logging[PJ_LOG_GUARDS])
            log_miss(variant, frame, &landing);
        return false;
    }
    if (site->count > 1 && site->variants[0] != variant)
        pj_site_promote(site, variant);
    *next = land(call, variant, frame, &landing);
    return true;
}

static inline bool try_variants(call_state *call, pj_site *site, const pj_frame *frame,
                                progress *next)
{
    for (int i = 0; i < site->count;) {
        pj_variant *variant = site->variants[i];
        variant->references++;
        bool ran = try_variant(call, site, variant, frame, next);
        int is_still_there = i < site->count && site->variants[i] == variant;
        pj_variant_release(variant);
        if (ran)
            return true;
        i += is_still_there;
    }
    return false;
}

static progress enter(call_state *call, const pj_frame *frame)
{
    /* Facts come from the function, which no longer has the code that this frame is running. */
    if (frame->function->func_code != (PyObject *)frame->code)
        return (progress){.action = FINISH};
    pj_site *site = pj_site_at(frame->code, frame->offset);
    if (!site)
        return throw_current_exception();
    progress next;
    for (int round = 0, compiled = 0; !try_variants(call, site, frame, &next); round++) {
        if (round == 0 && site->count)
            pj_count(&call->jitted->stats, PJ_GUARD_MISSES);
        pj_supply supply = pj_supply_variant(call->jitted, site, frame, compiled);
        if (supply == PJ_SUPPLY_RAISED)
            return throw_current_exception();
        if (supply == PJ_SUPPLY_NOTHING)
            return (progress){.action = FINISH};
        compiled += supply == PJ_SUPPLY_COMPILED;
    }
    return next;
}

static PyObject *carry_on(call_state *call, pj_frame *frame, progress next);

typedef struct {
    call_state *call;
    progress next;
} callee_work;

static PyObject *finish_callee(void *context)
{
    callee_work *work = context;
    progress next = work->next;
    work->next = (progress){0};
    return carry_on(work->call, NULL, next);
}

static pj_resume_outcome resume_caller(call_state *call, pj_paused *caller, progress next,
                                       PyObject **result)
{
    callee_work work = {call, {next.action, caller->callee, next.object}};
    caller->callee = NULL;
    pj_resume_outcome outcome = pj_resume_caller(&caller->frame, finish_callee, &work, result);
    pj_paused_free(work.next.frames);
    Py_XDECREF(work.next.object);
    return outcome;
}

static pj_resume_outcome resume(pj_frame *frame, progress next, PyObject **result)
{
    if (next.action == ENTER)
        return PJ_RESUME_STOPPED;
    if (next.action == THROW)
        pj_restore_exception(next.object);
    return pj_resume(frame, (pj_resume_mode)next.action, result);
}

static void clear_slots(pj_frame *frame)
{
    pj_clear_objects(frame->slots, frame->count);
    frame->count = 0;
}

/* Runs a frame to its end, and consumes its slots. It may be NULL if `next` has frames. */
static PyObject *carry_on(call_state *call, pj_frame *frame, progress next)
{
    pj_paused *rebuilt = NULL;
    while (next.action != END) {
        if (next.frames) {
            if (frame)
                clear_slots(frame);
            pj_paused_free(rebuilt);
            rebuilt = next.frames;
            frame = &rebuilt->frame;
        }
        PyObject *result = NULL;
        pj_resume_outcome outcome = rebuilt && rebuilt->callee
                                        ? resume_caller(call, rebuilt, next, &result)
                                        : resume(frame, next, &result);
        if (outcome == PJ_RESUME_STOPPED) {
            next = enter(call, frame);
        } else {
            frame->count = 0;
            next = (progress){END, NULL, outcome == PJ_RESUME_RETURNED ? result : NULL};
        }
    }
    clear_slots(frame);
    pj_paused_free(rebuilt);
    return next.object;
}

bool pj_drive(pj_jitted *jitted, pj_frame *frame, PyObject **result)
{
    call_state call = {.jitted = jitted};
    progress next = enter(&call, frame);
    bool is_plain = !next.frames && (next.action == REPLAY || next.action == FINISH);
    if (!next.frames && next.action == THROW) {
        pj_restore_exception(next.object);
        next = (progress){END, NULL, NULL};
    }
    if (is_plain || next.action == END) {
        clear_slots(frame);
        *result = next.object;
    } else {
        *result = carry_on(&call, frame, next);
    }
    if (!call.ran_native)
        pj_count(&jitted->stats, PJ_PYTHON_CALLS);
    if (call.refusal) {
        Py_CLEAR(*result);
        pj_restore_exception(call.refusal);
    }
    return !is_plain;
}
