#include "src/codegen/kernel/events.h"

#include "protocol/launch.h"
#include "src/codegen/prim.h"

static bool has_rare_lanes(pj_prim prim)
{
    switch (prim) {
    case PJ_PRIM_EXP:
    case PJ_PRIM_LOG:
    case PJ_PRIM_SIN:
    case PJ_PRIM_COS:
    case PJ_PRIM_TANH:
    case PJ_PRIM_POWER:
    case PJ_PRIM_FLOOR_DIVIDE:
    case PJ_PRIM_REMAINDER:
    case PJ_PRIM_FMOD:
        return true;
    default:
        return false;
    }
}

/* Library functions and integer arithmetic report to the sink, and leave the flags alone. */
static unsigned flags_of_map(const pj_node *node)
{
    pj_dtype operand = node->args[0]->dtype;
    if (!pj_map_is_inline(node) || !(pj_is_inexact(operand) || pj_is_inexact(node->dtype)))
        return 0;
    unsigned events = pj_prim_events(node->prim, operand, node->dtype);
    if (!has_rare_lanes(node->prim))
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

bool pj_kernel_raises_flags(const pj_kernel *kernel)
{
    pj_each (term, kernel->terms)
        if (reported_flags_of(*term))
            return true;
    return false;
}

pj_event_sink pj_open_sink(pj_emitter *e, const pj_kernel *kernel)
{
    pj_arena *arena = e->graph->arena;
    PJ_VEC(const pj_site *) sites = {0};
    if (kernel->product && kernel->product->site)
        pj_push(arena, &sites, kernel->product->site);
    pj_each (term, kernel->terms)
        if (pj_term_site(*term))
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

static LLVMValueRef masked(pj_emitter *e, LLVMValueRef word, unsigned mask)
{
    return LLVMBuildAnd(e->builder, word, pj_i64(e, mask), "");
}

static void exit_on(pj_fragment_state *f, LLVMValueRef status, unsigned mask, const pj_exit *exit)
{
    pj_emitter *e = pj_fragment_emitter(f);
    if (mask && !LLVMIsConstant(status))
        pj_fragment_exit_if(f, LLVMBuildIsNotNull(e->builder, masked(e, status, mask), ""), exit);
}

/* CPython replays the work, and the next compilation tells the operations apart. */
static const pj_exit *exit_to_track(pj_graph *graph, const pj_exit *exit)
{
    pj_exit copy = *exit;
    copy.reason = "a floating-point warning in fused operations";
    copy.hint = PJ_HINT_TRACK_FP;
    copy.patience = 1;
    return pj_exit_new(graph, copy);
}

void pj_close_sink(pj_fragment_state *f, const pj_node *node, const pj_event_sink *sink,
                   LLVMValueRef status)
{
    pj_emitter *e = pj_fragment_emitter(f);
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
    exit_on(f, status, PJ_LAUNCH_ABANDONED, node->exit);

    unsigned unsure = 0;
    for (unsigned kind = 1; kind & PJ_FP_ALL && !LLVMIsConstant(status); kind <<= 1) {
        bool possible = e->graph->careful || (kind != PJ_FP_UNDERFLOW && !e->graph->track_fp);
        const pj_term *term = possible ? culprit(node->kernel, kind, &unsure) : NULL;
        for (int i = 0; term && i < sink->count; i++)
            if (sink->sites[i] == term->node->site)
                kinds[i] = LLVMBuildOr(e->builder, kinds[i], masked(e, status, kind), "");
    }
    if (unsure && !node->commits && !e->graph->careful)
        exit_on(f, status, unsure, exit_to_track(e->graph, node->exit));
    for (int i = 0; i < sink->count; i++)
        pj_fragment_raise(f, sink->sites[i], kinds[i], node->exit);
    pj_emit_rejoin(e, join);
}

LLVMValueRef pj_any_not_finite(pj_emitter *e, pj_lanes value)
{
    LLVMValueRef finite = pj_emit_prim(e, PJ_PRIM_ISFINITE, PJ_BOOL, &value).real;
    return pj_emit_any(e, LLVMBuildNot(e->builder, finite, ""));
}

void pj_watch(pj_emitter *e, const pj_site *site, pj_prim prim, int count, const pj_lanes *args,
              pj_lanes result)
{
    if (e->watches_flags || !site)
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
