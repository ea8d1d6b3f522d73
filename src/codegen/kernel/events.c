#include "src/codegen/kernel/events.h"

#include "protocol/launch.h"
#include "src/codegen/prim.h"

/* Library functions and integer arithmetic report to the sink, and leave the flags alone. */
static unsigned flags_of_map(const pj_node *node)
{
    pj_dtype operand = node->args[0]->dtype;
    if (!pj_map_is_inline(node) || !(pj_is_inexact(operand) || pj_is_inexact(node->dtype)))
        return 0;
    unsigned events = pj_prim_events(node->prim, operand, node->dtype);
    if (!pj_prim_reports_itself(node->prim))
        return events;
    return node->dtype == PJ_F16 ? events & (PJ_FP_OVERFLOW | PJ_FP_UNDERFLOW) : 0;
}

static unsigned flags_of(const pj_term *term)
{
    if (term->kind == PJ_TERM_FOLD)
        return pj_prim_events(term->node->prim, term->dtype, term->dtype);
    return term->kind == PJ_TERM_MAP ? flags_of_map(term->node) : 0;
}

static unsigned reported_flags_of(const pj_term *term)
{
    return pj_term_site(term) ? pj_term_site(term)->events & flags_of(term) : 0;
}

static bool is_usual_suspect(const pj_term *term)
{
    return term->node->prim == PJ_PRIM_DIVIDE || term->node->prim == PJ_PRIM_SQRT;
}

/* The operation to blame for a flag, if any cares. Adds the kind to `unsure` if it is a guess. */
static const pj_term *culprit(const pj_kernel *kernel, unsigned kind, unsigned *unsure)
{
    const pj_term *found = NULL;
    int candidates = 0;
    pj_each (term, kernel->terms) {
        candidates += (flags_of(*term) & kind) != 0;
        if ((reported_flags_of(*term) & kind) &&
            (!found || (kind == PJ_FP_INVALID && is_usual_suspect(*term))))
            found = *term;
    }
    *unsure |= found && candidates > 1 ? kind : 0;
    return found;
}

static pj_tracking choose_tracking(const pj_graph *graph, const pj_node *node, bool launched,
                                   bool can_screen)
{
    if (graph->careful)
        return PJ_BY_FLAGS;
    if (graph->track_fp)
        return PJ_BY_VALUE;
    if (!launched)
        return can_screen ? PJ_BY_SCREEN : PJ_BY_VALUE;
    /* A kernel that commits cannot be replayed. It may guess which operation warns, but never warn
     * for one whose scope ignores the event. */
    unsigned reported = 0;
    unsigned ignored = 0;
    pj_each (term, node->kernel->terms) {
        reported |= reported_flags_of(*term);
        ignored |= flags_of(*term) & ~reported_flags_of(*term);
    }
    return node->commits && (reported & ignored & ~PJ_FP_UNDERFLOW) ? PJ_BY_VALUE : PJ_BY_FLAGS;
}

static bool needs_sink(const pj_term *term, pj_tracking tracking)
{
    bool reports_itself = term->kind == PJ_TERM_MAP && (!pj_map_is_inline(term->node) ||
                                                        pj_prim_reports_itself(term->node->prim));
    return pj_term_site(term) && pj_term_site(term)->events &&
           (reports_itself || tracking == PJ_BY_VALUE ||
            (tracking == PJ_BY_SCREEN && !pj_is_inexact(term->dtype)));
}

static pj_event_sink open_sink(pj_emitter *e, const pj_kernel *kernel, pj_tracking tracking)
{
    pj_arena *arena = e->graph->arena;
    PJ_VEC(const pj_site *) sites = {0};
    if (kernel->product && kernel->product->site && tracking != PJ_BY_SCREEN)
        pj_push(arena, &sites, kernel->product->site);
    pj_each (term, kernel->terms)
        if (needs_sink(*term, tracking))
            pj_push(arena, &sites, pj_term_site(*term));
    pj_event_sink sink = {sites.items, sites.count, LLVMConstNull(pj_pointer_type(e))};
    if (sites.count) {
        LLVMTypeRef type = LLVMArrayType2(pj_int_type(e, 64), (uint64_t)sites.count);
        sink.words = pj_emit_alloca(e, type);
        LLVMBuildMemSet(e->builder, sink.words, LLVMConstNull(pj_int_type(e, 8)),
                        pj_i64(e, 8 * (int64_t)sites.count), 8);
    }
    return sink;
}

static bool passes_on_nonfinite(const pj_term *term, int operand)
{
    if (term->kind == PJ_TERM_FOLD)
        return term->node->prim == PJ_PRIM_ADD;
    return term->kind == PJ_TERM_MAP && pj_passes_on_nonfinite(term->node, operand);
}

static void choose_screens(pj_arena *arena, const pj_terms *terms, bool *screened)
{
    bool *covered = pj_new_array(arena, bool, terms->count);
    for (int i = terms->count - 1; i >= 0; i--) {
        const pj_term *term = terms->items[i];
        screened[i] = !covered[i] && reported_flags_of(term) && !needs_sink(term, PJ_BY_SCREEN);
        for (int k = 0; k < term->args.count && (screened[i] || covered[i]); k++)
            covered[term->args.items[k]->id] |= passes_on_nonfinite(term, k);
    }
}

pj_events pj_events_open(pj_fragment_state *f, const pj_node *node, bool launched, bool can_screen)
{
    pj_emitter *e = pj_fragment_emitter(f);
    const pj_terms *terms = &node->kernel->terms;
    pj_events events = {f, node, choose_tracking(e->graph, node, launched, can_screen),
                        .screened = pj_new_array(e->graph->arena, bool, terms->count)};
    events.sink = open_sink(e, node->kernel, events.tracking);
    pj_each (term, *terms)
        events.reads_flags |= events.tracking == PJ_BY_FLAGS && reported_flags_of(*term);
    if (events.tracking == PJ_BY_SCREEN)
        choose_screens(e->graph->arena, terms, events.screened);
    return events;
}

void pj_leave_to_track(const pj_events *events, LLVMValueRef suspect)
{
    pj_exit exit = *events->node->exit;
    exit.reason = "a floating-point warning in fused operations";
    exit.hint = PJ_HINT_TRACK_FP;
    exit.patience = 1;
    pj_graph *graph = pj_fragment_emitter(events->fragment)->graph;
    pj_fragment_exit_if(events->fragment, suspect, pj_exit_new(graph, exit));
}

static LLVMValueRef masked(pj_emitter *e, LLVMValueRef word, unsigned mask)
{
    return LLVMBuildAnd(e->builder, word, pj_i64(e, mask), "");
}

static LLVMValueRef has_any(pj_emitter *e, LLVMValueRef word, unsigned mask)
{
    return LLVMBuildIsNotNull(e->builder, masked(e, word, mask), "");
}

static void raise_flags(const pj_events *events, LLVMValueRef status)
{
    pj_emitter *e = pj_fragment_emitter(events->fragment);
    const pj_node *node = events->node;
    const unsigned kinds[] = {PJ_FP_DIVIDE, PJ_FP_OVERFLOW, PJ_FP_INVALID, PJ_FP_UNDERFLOW};
    const pj_term *culprits[pj_countof(kinds)] = {0};
    unsigned unsure = 0;
    for (int i = 0; i < pj_countof(kinds); i++)
        if (kinds[i] != PJ_FP_UNDERFLOW || e->graph->careful)
            culprits[i] = culprit(node->kernel, kinds[i], &unsure);
    if (node->commits || e->graph->careful)
        unsure = 0;
    if (unsure)
        pj_leave_to_track(events, has_any(e, status, unsure));
    for (int i = 0; i < pj_countof(kinds); i++)
        if (culprits[i] && !(unsure & kinds[i]))
            pj_fragment_raise(events->fragment, culprits[i]->node->site,
                              masked(e, status, kinds[i]), node->exit);
}

void pj_events_close(const pj_events *events, LLVMValueRef status)
{
    pj_fragment_state *f = events->fragment;
    pj_emitter *e = pj_fragment_emitter(f);
    const pj_event_sink *sink = &events->sink;
    LLVMValueRef *kinds = pj_new_array(e->graph->arena, LLVMValueRef, sink->count);
    LLVMValueRef any = status;
    for (int i = 0; i < sink->count; i++) {
        kinds[i] =
            LLVMBuildLoad2(e->builder, pj_int_type(e, 64), pj_emit_word(e, sink->words, i), "");
        any = LLVMBuildOr(e->builder, any, kinds[i], "");
    }
    if (LLVMIsConstant(any))
        return;
    LLVMBasicBlockRef join = pj_emit_rarely(e, LLVMBuildIsNotNull(e->builder, any, ""));
    pj_fragment_exit_if(f, has_any(e, status, PJ_LAUNCH_ABANDONED), events->node->exit);
    if (events->reads_flags)
        raise_flags(events, status);
    for (int i = 0; i < sink->count; i++)
        pj_fragment_raise(f, sink->sites[i], kinds[i], events->node->exit);
    pj_emit_rejoin(e, join);
}

LLVMValueRef pj_any_not_finite(pj_emitter *e, pj_lanes value)
{
    return pj_emit_any(e, pj_emit_not_finite(e, value));
}

void pj_watch(pj_emitter *e, const pj_site *site, pj_prim prim, int count, const pj_lanes *args,
              pj_lanes result)
{
    bool in_sink = false;
    for (int i = 0; i < e->sink.count; i++)
        in_sink |= e->sink.sites[i] == site;
    if (e->watches_flags || !in_sink)
        return;
    LLVMBasicBlockRef join =
        pj_is_inexact(result.dtype) ? pj_emit_rarely(e, pj_any_not_finite(e, result)) : NULL;
    pj_emit_report(e, site, pj_emit_value_events(e, prim, count, args, result));
    if (join)
        pj_emit_rejoin(e, join);
}

pj_lanes pj_emit_watched_map(pj_emitter *e, const pj_node *node, const pj_lanes *args)
{
    pj_lanes result = pj_emit_map(e, node, args);
    if (flags_of_map(node))
        pj_watch(e, node->site, node->prim, node->arg_count, args, result);
    return result;
}
