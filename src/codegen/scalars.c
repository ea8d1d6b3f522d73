/* The events of scalar operations, which come from their values: any but underflow gives a result
 * that is not finite. Most operations pass that on, so one test serves a whole expression. */
#include "src/codegen/arithmetic.h"
#include "src/codegen/state.h"

enum { MAX_UNTESTED = 12 };

pj_function pj_emit_cold_function(pj_fragment_state *f, const char *name, LLVMTypeRef type)
{
    pj_function function = pj_emit_function(&f->e, name, type);
    pj_emitter *e = &function.emitter;
    e->run = LLVMGetParam(e->function, 0);
    /* Not preserve_all: LLVM clears the upper halves of vector registers after restoring them. */
    LLVMSetFunctionCallConv(e->function, LLVMPreserveMostCallConv);
    pj_add_attribute(e, e->function, LLVMAttributeFunctionIndex, "noinline");
    return function;
}

static void raise_if_any(pj_emitter *e, LLVMValueRef program, LLVMValueRef kinds)
{
    LLVMBasicBlockRef join = pj_emit_rarely(e, LLVMBuildIsNotNull(e->builder, kinds, ""));
    pj_emit_runtime(e, raise, NULL, e->run, program, kinds);
    pj_emit_rejoin(e, join);
}

void pj_fragment_raise(pj_fragment_state *f, const pj_site *site, LLVMValueRef kinds,
                       const pj_exit *exit)
{
    pj_emitter *e = &f->e;
    kinds = LLVMBuildAnd(e->builder, kinds, pj_i64(e, site->events), "");
    if (f->graph->careful)
        pj_fragment_exit_if(f, LLVMBuildIsNotNull(e->builder, kinds, ""), exit);
    else
        raise_if_any(e, pj_i64(e, site->program), kinds);
}

/* note(run, program, events, a, b, result). Every real operation has the events of a division of
 * some two of its operands, so one function serves them all. */
static LLVMValueRef noter(pj_fragment_state *f)
{
    if (f->noter)
        return f->noter;
    LLVMTypeRef word = pj_int_type(&f->e, 64), real = pj_lanes_type(&f->e, PJ_F64, 1);
    LLVMTypeRef parameters[] = {pj_pointer_type(&f->e), word, word, real, real, real};
    pj_function function = pj_emit_cold_function(
        f, "note", LLVMFunctionType(LLVMVoidTypeInContext(f->e.context), parameters, 6, false));
    pj_emitter *e = &function.emitter;
    pj_lanes values[3];
    for (unsigned i = 0; i < 3; i++)
        values[i] = (pj_lanes){PJ_F64, 1, LLVMGetParam(e->function, 3 + i), NULL};
    LLVMValueRef kinds = pj_emit_value_events(e, PJ_PRIM_DIVIDE, 2, values, values[2]);
    raise_if_any(e, LLVMGetParam(e->function, 1),
                 LLVMBuildAnd(e->builder, kinds, LLVMGetParam(e->function, 2), ""));
    LLVMBuildRetVoid(e->builder);
    pj_emit_function_end(&function);
    return f->noter = e->function;
}

static LLVMValueRef as_double(pj_fragment_state *f, const pj_node *node)
{
    return pj_emit_cast(&f->e, pj_fragment_scalar(f, node), PJ_F64).real;
}

static void note(pj_fragment_state *f, const pj_node *node)
{
    int divisor = node->prim == PJ_PRIM_POWER ? 0 : node->arg_count - 1;
    LLVMValueRef args[6] = {f->e.run, pj_i64(&f->e, node->site->program),
                            pj_i64(&f->e, node->site->events)};
    args[3] = as_double(f, node->args[node->arg_count - 1 - divisor]);
    args[4] = as_double(f, node->args[divisor]);
    args[5] = as_double(f, node);
    pj_emit_call(&f->e, noter(f), pj_countof(args), args);
}

void pj_settle_events(pj_fragment_state *f, const pj_exit *exit)
{
    pj_emitter *e = &f->e;
    bool replayed = true;
    pj_each (each, f->untested)
        replayed = replayed && exit && each->node->exit->snapshot == exit->snapshot;
    if (replayed)
        return;
    LLVMValueRef suspect = pj_int_constant(pj_int_type(e, 1), 0);
    pj_each (each, f->untested)
        if (!each->covered)
            suspect = LLVMBuildOr(
                e->builder, pj_emit_not_finite(e, pj_fragment_scalar(f, each->node)), suspect, "");
    LLVMBasicBlockRef join = pj_emit_rarely_taken(f, suspect);
    pj_each (each, f->untested)
        note(f, each->node);
    pj_emit_rejoin(e, join);
    f->untested.count = 0;
}

static void cover_operands(pj_fragment_state *f, const pj_node *node)
{
    for (int i = 0; i < node->arg_count; i++) {
        if (!pj_passes_on_nonfinite(node, i))
            continue;
        const pj_node *operand = node->args[i];
        pj_each (each, f->untested)
            each->covered |= each->node == operand;
        if (pj_floats(operand) && operand->arg_count == 1)
            cover_operands(f, operand);
    }
}

/* Whether it gives a float, and pj_emit_value_events gives exactly its events. */
static bool has_simple_events(const pj_node *node)
{
    bool composite = node->prim == PJ_PRIM_UFUNC || node->prim == PJ_PRIM_FLOOR_DIVIDE ||
                     node->prim == PJ_PRIM_REMAINDER || node->prim == PJ_PRIM_FMOD;
    return !composite && pj_is_float(node->dtype) && !pj_is_complex(node->args[0]->dtype);
}

static void test_now(pj_fragment_state *f, const pj_node *node, const pj_lanes *args,
                     pj_lanes result)
{
    pj_emitter *e = &f->e;
    LLVMValueRef suspect = pj_emit_not_finite(e, result), kinds = NULL;
    if (f->graph->careful && (node->site->events & PJ_FP_UNDERFLOW))
        suspect = LLVMBuildOr(e->builder, suspect, pj_emit_is_tiny(e, result), "");
    LLVMBasicBlockRef join = pj_emit_rarely_taken(f, suspect);
    if (node->prim == PJ_PRIM_CAST || has_simple_events(node))
        kinds = pj_emit_value_events(e, node->prim, node->arg_count, args, result);
    else
        pj_emit_apply_lanes(e, node, args, &kinds);
    pj_fragment_raise(f, node->site, kinds, node->exit);
    pj_emit_rejoin(e, join);
}

void pj_emit_scalar_with_site(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    pj_lanes args[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < node->arg_count; i++)
        args[i] = pj_fragment_scalar(f, node->args[i]);
    LLVMValueRef kinds = NULL;
    pj_lanes result = pj_map_is_inline(node) ? pj_emit_map(e, node, args)
                                             : pj_emit_apply_lanes(e, node, args, &kinds);
    if (!kinds && !pj_is_inexact(node->dtype))
        kinds = pj_emit_value_events(e, node->prim, node->arg_count, args, result);
    pj_define_scalar(f, node, result);
    if (kinds) {
        pj_fragment_raise(f, node->site, kinds, node->exit);
    } else if (f->graph->careful || !has_simple_events(node)) {
        test_now(f, node, args, result);
    } else {
        cover_operands(f, node);
        pj_push(f->graph->arena, &f->untested, (pj_untested){node, false});
        if (f->untested.count == MAX_UNTESTED)
            pj_settle_events(f, NULL);
    }
}
