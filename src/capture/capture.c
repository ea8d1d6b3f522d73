#include "src/capture/capture.h"

#include <string.h>

#include "src/capture/context.h"

enum { MAX_PASSES = 48, MAX_TUNING_PASSES = 4 };

bool pj_same_place(pj_place a, pj_place b)
{
    return a.offset == b.offset && strcmp(a.code, b.code) == 0;
}

bool pj_is_hinted(const pj_capture *c, pj_hint_kind kind, pj_place place)
{
    pj_each (hint, c->request->hints)
        if (hint->kind == kind && pj_same_place((pj_place){hint->code, hint->offset}, place))
            return true;
    return false;
}

const char *pj_planned_break(const pj_capture *c, pj_place place)
{
    pj_each (forced, c->lessons->breaks)
        if (pj_same_place(forced->place, place))
            return forced->reason;
    return pj_is_hinted(c, PJ_HINT_BREAK, place) ? "a check here fails often" : NULL;
}

void pj_break_at(pj_capture *c, pj_place place, const char *reason)
{
    c->is_void = true;
    if (!pj_planned_break(c, place))
        pj_push(c->arena, &c->lessons->breaks, (pj_forced_break){place, reason});
}

pj_place pj_resumable_place(const pj_capture *c)
{
    const pj_frame *frame = c->state.frame;
    while (frame->atomic)
        frame = frame->caller;
    return pj_place_of(frame);
}

void pj_break_outside(pj_capture *c, const char *reason)
{
    pj_break_at(c, pj_resumable_place(c), reason);
}

typedef struct {
    pj_trace *function;
    pj_trace **slots;
} entry_traces;

static void start_graph(pj_capture *c)
{
    pj_graph *graph = pj_graph_new(c->arena);
    graph->careful = c->request->careful;
    graph->numpy_minor = c->request->numpy_minor;
    pj_each (hint, c->request->hints)
        graph->track_fp |= hint->kind == PJ_HINT_TRACK_FP;
    /* An odd offset, which no instruction has, stands for the fragment as a whole. */
    pj_place whole = {c->request->key, c->request->offset + 1};
    pj_exit miss = {.kind = PJ_EXIT_MISS,
                    .snapshot = pj_snapshot_new(graph, -1),
                    .reason = "a size or scalar differs"};
    pj_exit wrong_guess = {.kind = PJ_EXIT_MISS,
                           .snapshot = miss.snapshot,
                           .reason = "a small size differs",
                           .patience = 1,
                           .hint = PJ_HINT_WIDEN,
                           .code = whole.code,
                           .offset = whole.offset};
    c->build = (pj_builder){.graph = graph,
                            .replay = pj_replay_exit,
                            .site = pj_warning_site,
                            .miss = pj_exit_new(graph, miss),
                            .wrong_guess = pj_exit_new(graph, wrong_guess),
                            .may_guess = !pj_is_hinted(c, PJ_HINT_WIDEN, whole),
                            .equalities = &c->lessons->equalities};
    /* The first block only reads inputs and checks them, so a miss comes before any work. */
    pj_block *prologue = graph->block;
    prologue->ending = PJ_JUMP;
    prologue->targets[0] = graph->block = pj_block_new(graph, NULL);
}

static void enter(pj_capture *c, const entry_traces *roots)
{
    pj_value *function = pj_look(c, pj_unseen(c, roots->function));
    pj_value *code_object = pj_look(c, pj_fetch(c, function, PJ_STEP_CODE, pj_nth(0)));
    const pj_code *code = code_object->origin->fact->code;
    int depth;
    pj_frame frame = {.function = function,
                      .code_object = code_object,
                      .code = code,
                      .pc = pj_code_find(code, c->request->offset, &depth),
                      .top = c->request->slots.count,
                      .slots = pj_new_array(c->arena, pj_value *, c->request->slots.count)};
    int parameters = code->positional_count + code->keyword_only_count + code->has_varargs +
                     code->has_varkeywords;
    for (int i = 0; i < frame.top; i++)
        frame.slots[i] =
            c->request->offset == 0 && i >= parameters ? &c->absent : pj_unseen(c, roots->slots[i]);
    c->state = (pj_state){.frame = pj_frame_copy(c, &frame), .block = pj_graph_of(c)->block};
    pj_take_snapshot(c);
    c->state.resume->snapshot = c->build.miss->snapshot;
}

static int lessons_learnt(const pj_lessons *lessons, bool count_tuning)
{
    return lessons->breaks.count + lessons->real_lists.count + lessons->grown_lists.count +
           (count_tuning ? lessons->equalities.count : 0);
}

/* Traces last from pass to pass, as lessons refer to them and to their words. */
static entry_traces start_guards(pj_arena *arena, const pj_request *request, pj_guards *guards)
{
    guards->blob = (pj_blob){.arena = arena};
    pj_program *entry = pj_program_new(&guards->blob);
    entry_traces roots = {pj_trace_root(guards, entry, PJ_I_FUNCTION, 0, request->function),
                          pj_new_array(arena, pj_trace *, request->slots.count)};
    roots.function->guarded = PJ_GUARD_TYPE; /* only a function has a frame */
    for (int i = 0; i < request->slots.count; i++)
        roots.slots[i] = pj_trace_root(guards, entry, PJ_I_SLOT, i, request->slots.items[i]);
    return roots;
}

pj_graph *pj_capture_fragment(pj_arena *arena, const pj_request *request, pj_guards *guards)
{
    pj_lessons lessons = {0};
    pj_capture *c = pj_new(arena, pj_capture);
    entry_traces roots = start_guards(arena, request, guards);
    for (int pass = 0;; pass++) {
        *c = (pj_capture){.arena = arena,
                          .request = request,
                          .guards = guards,
                          .lessons = &lessons,
                          .pass = pass,
                          .parameters = roots.slots,
                          .absent = {.kind = PJ_KIND_ABSENT},
                          .none = {.kind = PJ_KIND_NONE}};
        start_graph(c);
        enter(c, &roots);
        int learnt = lessons_learnt(&lessons, pass < MAX_TUNING_PASSES);
        if (pass == MAX_PASSES || lessons.is_too_long) {
            pj_leave(c, PJ_EXIT_PLAIN,
                     lessons.is_too_long ? "the code is too long to compile"
                                         : "too much of it has to run in CPython");
            break;
        }
        pj_push(arena, &c->pending, (pj_edge){c->state, false});
        pj_follow_edges(c);
        if (guards->needs.count)
            return pj_graph_of(c);
        if (c->is_void || learnt != lessons_learnt(&lessons, pass < MAX_TUNING_PASSES))
            continue;
        pj_check_recursion(c);
        if (!c->is_void)
            pj_guard_aliasing(c);
        if (!c->is_void)
            break;
    }
    pj_graph_prune(pj_graph_of(c));
    return pj_graph_of(c);
}
