#include "src/codegen/affine.h"

#include "src/codegen/arithmetic.h"
#include "src/graph/scalar.h"

enum { MAX_SLOPE = 1 << 24, MAX_DEPTH = 10, MAX_TERMS = 16 };

LLVMValueRef pj_rounds_until(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop)
{
    pj_emitter *e = &f->e;
    LLVMValueRef distance =
        LLVMBuildSub(e->builder, stop, pj_read_param(f, loop->counter).parts[PJ_REAL], "");
    distance =
        LLVMBuildAdd(e->builder, distance, pj_i64(e, loop->step + (loop->step > 0 ? -1 : 1)), "");
    return LLVMBuildSDiv(e->builder, distance, pj_i64(e, loop->step), "");
}

pj_affine pj_affine_start(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop)
{
    pj_emitter *e = &f->e;
    pj_affine a = {.f = f, .loop = loop, .prologue = LLVMGetInsertBlock(e->builder)};
    for (int round = 0; round < PJ_ROUND_COUNT; round++)
        a.values[round] = pj_new_array(f->graph->arena, LLVMValueRef, f->graph->nodes.count);
    pj_each (block, f->graph->blocks)
        if ((*block)->loop == loop && (*block)->ending == PJ_JUMP &&
            (*block)->targets[0] == loop->header)
            pj_push(f->graph->arena, &a.latches, *block);
    a.rounds = pj_rounds_until(f, loop, stop);
    return a;
}

bool pj_is_invariant(const pj_affine *a, const pj_node *node)
{
    return !pj_loop_holds(a->loop, node->block);
}

bool pj_runs_every_round(const pj_affine *a, const pj_block *block)
{
    pj_each (latch, a->latches)
        if (pj_common_dominator(&a->f->schedule, block, *latch) != block)
            return false;
    return true;
}

static bool param_slope(const pj_affine *a, const pj_node *param, int64_t *slope)
{
    if (param->block != a->loop->header || !a->latches.count)
        return false;
    const pj_node *next = a->latches.items[0]->arguments.items[pj_param_position(param)];
    pj_each (latch, a->latches)
        if ((*latch)->arguments.items[pj_param_position(param)] != next)
            return false;
    if (next->op != PJ_OP_MAP || next->prim != PJ_PRIM_ADD || next->args[0] != param ||
        !pj_is_const(next->args[1]))
        return false;
    *slope = next->args[1]->bits[0];
    return true;
}

static bool find_slope(const pj_affine *a, const pj_node *node, int depth, int64_t *slope);

static bool map_slope(const pj_affine *a, const pj_node *node, int depth, int64_t *slope)
{
    int64_t slopes[2] = {0};
    if (node->arg_count != 2 || !find_slope(a, node->args[0], depth, &slopes[0]) ||
        !find_slope(a, node->args[1], depth, &slopes[1]))
        return false;
    if (node->prim == PJ_PRIM_ADD || node->prim == PJ_PRIM_SUBTRACT) {
        *slope = node->prim == PJ_PRIM_ADD ? slopes[0] + slopes[1] : slopes[0] - slopes[1];
        return true;
    }
    return node->prim == PJ_PRIM_MULTIPLY && pj_is_const(node->args[0]) &&
           !__builtin_mul_overflow(node->args[0]->bits[0], slopes[1], slope);
}

static bool find_slope(const pj_affine *a, const pj_node *node, int depth, int64_t *slope)
{
    *slope = 0;
    if (node->sort != PJ_SCALAR || node->dtype != PJ_I64 || depth > MAX_DEPTH)
        return false;
    if (pj_is_invariant(a, node))
        return true;
    bool affine = node->op == PJ_OP_PARAM ? param_slope(a, node, slope)
                                          : pj_floats(node) && map_slope(a, node, depth + 1, slope);
    return affine && *slope > -MAX_SLOPE && *slope < MAX_SLOPE;
}

bool pj_slope_of(const pj_affine *a, const pj_node *node, int64_t *slope)
{
    return find_slope(a, node, 0, slope);
}

/* A sum of multiples of nodes, and a constant. It wraps as they do. */
typedef struct {
    const pj_node *nodes[MAX_TERMS];
    uint64_t multiples[MAX_TERMS], constant;
    int count;
} linear_form;

static bool add_multiple(linear_form *form, const pj_node *node, uint64_t multiple, int depth)
{
    if (pj_is_const(node)) {
        form->constant += multiple * (uint64_t)node->bits[0];
        return true;
    }
    bool expands = node->op == PJ_OP_MAP && depth < MAX_DEPTH;
    if (expands && (node->prim == PJ_PRIM_ADD || node->prim == PJ_PRIM_SUBTRACT))
        return add_multiple(form, node->args[0], multiple, depth + 1) &&
               add_multiple(form, node->args[1], node->prim == PJ_PRIM_ADD ? multiple : -multiple,
                            depth + 1);
    if (expands && node->prim == PJ_PRIM_MULTIPLY && pj_is_const(node->args[0]))
        return add_multiple(form, node->args[1], multiple * (uint64_t)node->args[0]->bits[0],
                            depth + 1);
    int term = 0;
    while (term < form->count && form->nodes[term] != node)
        term++;
    if (term == MAX_TERMS)
        return false;
    form->count += term == form->count;
    form->nodes[term] = node;
    form->multiples[term] += multiple;
    return true;
}

bool pj_difference_of(const pj_node *a, const pj_node *b, int64_t *difference)
{
    linear_form form = {0};
    if (!add_multiple(&form, a, 1, 0) || !add_multiple(&form, b, UINT64_MAX, 0))
        return false;
    for (int term = 0; term < form.count; term++)
        if (form.multiples[term])
            return false;
    *difference = (int64_t)form.constant;
    return true;
}

static LLVMValueRef compute(pj_affine *a, const pj_node *node, pj_round round)
{
    pj_emitter *e = &a->f->e;
    if (node->op == PJ_OP_PARAM) {
        LLVMValueRef value = pj_read_param(a->f, node).parts[PJ_REAL];
        int64_t slope = 0;
        if (round != PJ_LAST_ROUND || !pj_slope_of(a, node, &slope))
            return value;
        LLVMValueRef steps = LLVMBuildSub(e->builder, a->rounds, pj_i64(e, 1), "");
        return LLVMBuildAdd(e->builder, value,
                            LLVMBuildMul(e->builder, steps, pj_i64(e, slope), ""), "");
    }
    pj_lanes args[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < node->arg_count; i++)
        args[i] = (pj_lanes){node->args[i]->dtype, 1, pj_value_in(a, node->args[i], round), NULL};
    return pj_emit_prim(e, node->prim, node->dtype, args).real;
}

LLVMValueRef pj_value_in(pj_affine *a, const pj_node *node, pj_round round)
{
    if (pj_is_invariant(a, node))
        return pj_fragment_scalar(a->f, node).real;
    LLVMValueRef *value = &a->values[round][node->id];
    if (!*value) {
        LLVMBasicBlockRef current = LLVMGetInsertBlock(a->f->e.builder);
        if (round != PJ_THIS_ROUND)
            LLVMPositionBuilderAtEnd(a->f->e.builder, a->prologue);
        *value = compute(a, node, round);
        LLVMPositionBuilderAtEnd(a->f->e.builder, current);
    }
    return *value;
}

/* Whether the rounds in which a comparison has this value are consecutive. */
static bool is_convex(const pj_node *comparison, bool value, const int64_t *slopes)
{
    switch (comparison->prim) {
    case PJ_PRIM_LESS:
    case PJ_PRIM_LESS_EQUAL:
    case PJ_PRIM_GREATER:
    case PJ_PRIM_GREATER_EQUAL:
        return true;
    case PJ_PRIM_BELOW:
        return value && comparison->args[1]->low >= 0;
    case PJ_PRIM_ADD_WRAPS:
    case PJ_PRIM_SUBTRACT_WRAPS:
        return !value;
    case PJ_PRIM_MULTIPLY_WRAPS:
        return !value && (slopes[0] == 0 || slopes[1] == 0);
    default:
        return false;
    }
}

static LLVMValueRef holds_in(pj_affine *a, const pj_node *condition, pj_round round, bool value)
{
    LLVMValueRef holds = pj_value_in(a, condition, round);
    return value ? holds : LLVMBuildNot(a->f->e.builder, holds, "");
}

static LLVMValueRef compares_throughout(pj_affine *a, const pj_node *comparison, bool value)
{
    LLVMBuilderRef builder = a->f->e.builder;
    int64_t slopes[2] = {0};
    if (comparison->arg_count != 2 || !pj_slope_of(a, comparison->args[0], &slopes[0]) ||
        !pj_slope_of(a, comparison->args[1], &slopes[1]) || !is_convex(comparison, value, slopes))
        return NULL;
    LLVMValueRef holds = holds_in(a, comparison, PJ_FIRST_ROUND, value);
    holds = LLVMBuildAnd(builder, holds, holds_in(a, comparison, PJ_LAST_ROUND, value), "");
    for (int i = 0; i < 2 && comparison->prim != PJ_PRIM_BELOW; i++) {
        const pj_node *operand = comparison->args[i];
        if (!slopes[i] || operand->low > INT64_MIN + MAX_SLOPE ||
            operand->high < INT64_MAX - MAX_SLOPE)
            continue;
        LLVMValueRef unwrapped = LLVMBuildICmp(builder, slopes[i] > 0 ? LLVMIntSLE : LLVMIntSGE,
                                               pj_value_in(a, operand, PJ_FIRST_ROUND),
                                               pj_value_in(a, operand, PJ_LAST_ROUND), "");
        holds = LLVMBuildAnd(builder, holds, unwrapped, "");
    }
    return holds;
}

static LLVMValueRef holds_throughout(pj_affine *a, const pj_node *condition, bool value)
{
    if (pj_is_invariant(a, condition))
        return holds_in(a, condition, PJ_FIRST_ROUND, value);
    if (!pj_floats(condition))
        return NULL;
    if (condition->prim == PJ_PRIM_INVERT)
        return holds_throughout(a, condition->args[0], !value);
    if (condition->prim != (value ? PJ_PRIM_AND : PJ_PRIM_OR))
        return compares_throughout(a, condition, value);
    LLVMValueRef first = holds_throughout(a, condition->args[0], value);
    LLVMValueRef second = holds_throughout(a, condition->args[1], value);
    return first && second ? LLVMBuildAnd(a->f->e.builder, first, second, "") : NULL;
}

LLVMValueRef pj_holds_throughout(pj_affine *a, const pj_node *condition, bool value)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(a->f->e.builder);
    LLVMPositionBuilderAtEnd(a->f->e.builder, a->prologue);
    LLVMValueRef holds = holds_throughout(a, condition, value);
    LLVMPositionBuilderAtEnd(a->f->e.builder, current);
    return holds;
}
