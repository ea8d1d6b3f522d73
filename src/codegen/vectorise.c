#include "src/codegen/vectorise.h"

#include "src/codegen/affine.h"
#include "src/codegen/arithmetic.h"

/* Terms and totals this small cannot make a sum overflow within one strip. */
enum { TERM_BITS = 40, TOTAL_BITS = 61, MAX_WIDTH = 32, MAX_ACCESSES = 48 };
enum { FEWEST_ROUNDS = 4, SHORT_BODY = 24, LONG_BODY = 96 };

typedef struct {
    pj_lanes lanes;
    /* Set if the value is this parameter of the header plus something, as in a running sum. The
     * lanes then hold only what is added: so far for integers, and in this round for floats. */
    const pj_node *total;
} vector;

typedef struct {
    const pj_node *node;
    int64_t stride;
    LLVMValueRef address, mask;
    pj_lanes value;
} access;

typedef struct {
    pj_fragment_state *f;
    pj_emitter *e;
    pj_affine *affine;
    LLVMValueRef assumptions; /* an i1 in the prologue: whether the vector loop may run */
    int width;
    bool failed;
    bool partial;                /* the last group of rounds may lack some lanes */
    LLVMValueRef count, present; /* of the rounds in a group, and their mask if it is partial */
    LLVMBasicBlockRef done;      /* where the scalar loop takes over */
    vector *vectors;             /* by node */
    vector *next;                /* by position: what the back edges give the header's parameters */
    LLVMValueRef *sums;          /* by position: the address of an integer sum's lanes */
    LLVMValueRef *masks;         /* by block: the lanes that reach it */
    LLVMValueRef mask;           /* of the block being emitted; NULL for all lanes */
    PJ_VEC(access) accesses;
    pj_nodes untested;
} vectoriser;

static vector refuse(vectoriser *v, const pj_node *node)
{
    v->failed = true;
    LLVMValueRef nothing = LLVMGetPoison(pj_lanes_type(v->e, node->dtype, v->width));
    return (vector){{node->dtype, v->width, nothing, pj_is_complex(node->dtype) ? nothing : NULL},
                    NULL};
}

static LLVMValueRef masked(vectoriser *v, LLVMValueRef lanes)
{
    return v->mask ? LLVMBuildAnd(v->e->builder, lanes, v->mask, "") : lanes;
}

static void give_up_if(vectoriser *v, LLVMValueRef lanes)
{
    LLVMBasicBlockRef next = pj_emit_block(v->e, "vector");
    pj_emit_biased_branch(v->e, pj_emit_any(v->e, lanes), v->done, next, next);
    LLVMPositionBuilderAtEnd(v->e->builder, next);
}

/* The condition is computed in the prologue. */
static void assume(vectoriser *v, LLVMValueRef condition)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(v->e->builder);
    LLVMPositionBuilderAtEnd(v->e->builder, v->affine->prologue);
    v->assumptions = LLVMBuildAnd(v->e->builder, condition, v->assumptions, "");
    LLVMPositionBuilderAtEnd(v->e->builder, current);
}

static LLVMValueRef exceeds(pj_emitter *e, LLVMValueRef value, int bits)
{
    LLVMValueRef half = pj_int_constant(LLVMTypeOf(value), (int64_t)1 << bits);
    return pj_emit_test(e, LLVMBuildAdd(e->builder, value, half, ""), LLVMIntUGE,
                        (int64_t)2 << bits);
}

static vector vector_of(vectoriser *v, const pj_node *node);

static pj_lanes lanes_of(vectoriser *v, const pj_node *node)
{
    vector value = vector_of(v, node);
    v->failed |= value.total != NULL;
    return value.lanes;
}

static const char *const folds[PJ_PRIM_COUNT] = {[PJ_PRIM_ADD] = "llvm.vector.reduce.add",
                                                 [PJ_PRIM_XOR] = "llvm.vector.reduce.xor",
                                                 [PJ_PRIM_MAXIMUM] = "llvm.vector.reduce.smax",
                                                 [PJ_PRIM_MINIMUM] = "llvm.vector.reduce.smin"};

/* How each round goes into a total. */
static pj_prim fold_of(const vectoriser *v, const pj_node *param)
{
    const pj_node *next = v->affine->latches.items[0]->arguments.items[pj_param_position(param)];
    return next->op == PJ_OP_MAP && folds[next->prim] ? next->prim : PJ_PRIM_ADD;
}

static vector start_total(vectoriser *v, const pj_node *param)
{
    pj_emitter *e = v->e;
    LLVMTypeRef type = pj_lanes_type(e, param->dtype, v->width);
    if (param->dtype == PJ_F32 || param->dtype == PJ_F64)
        return (vector){{param->dtype, v->width, pj_float_constant(type, -0.0), NULL}, param};
    if (param->dtype != PJ_I64)
        return refuse(v, param);
    LLVMValueRef sum = v->sums[pj_param_position(param)] = pj_emit_alloca(e, type);
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, v->affine->prologue);
    LLVMValueRef large = exceeds(e, pj_read_param(v->f, param).parts[PJ_REAL], TOTAL_BITS);
    pj_prim fold = fold_of(v, param);
    if (fold == PJ_PRIM_ADD)
        assume(v, LLVMBuildNot(e->builder, large, ""));
    int64_t neutral = fold == PJ_PRIM_MAXIMUM ? INT64_MIN : 0;
    LLVMBuildStore(e->builder, pj_int_constant(type, fold == PJ_PRIM_MINIMUM ? INT64_MAX : neutral),
                   sum);
    LLVMPositionBuilderAtEnd(e->builder, current);
    return (vector){{PJ_I64, v->width, LLVMBuildLoad2(e->builder, type, sum, ""), NULL}, param};
}

static vector choose(vectoriser *v, LLVMValueRef mask, vector yes, vector no)
{
    v->failed |= yes.total != no.total;
    pj_lanes args[] = {{PJ_BOOL, v->width, mask, NULL}, yes.lanes, no.lanes};
    return (vector){pj_emit_prim(v->e, PJ_PRIM_SELECT, no.lanes.dtype, args), no.total};
}

/* A bool that is false in every lane, or else the scalar loop is to find out. */
static vector never(vectoriser *v, LLVMValueRef doubtful)
{
    give_up_if(v, doubtful);
    return (vector){{PJ_BOOL, v->width, LLVMConstNull(LLVMTypeOf(doubtful)), NULL}, NULL};
}

static vector map_total(vectoriser *v, const pj_node *node, const vector *args)
{
    if (node->prim == PJ_PRIM_SELECT && !args[0].total)
        return choose(v, args[0].lanes.real, args[1], args[2]);
    bool adds = node->prim == PJ_PRIM_ADD || node->prim == PJ_PRIM_ADD_WRAPS;
    bool subtracts = node->prim == PJ_PRIM_SUBTRACT || node->prim == PJ_PRIM_SUBTRACT_WRAPS;
    int side = args[0].total ? 0 : 1;
    const pj_node *total = args[side].total;
    if (!total)
        return refuse(v, node);
    pj_prim fold = fold_of(v, total);
    bool goes_in = fold == PJ_PRIM_ADD ? adds || (subtracts && side == 0)
                                       : node->prim == fold && total->dtype == PJ_I64;
    if (!goes_in || args[1 - side].total ||
        (pj_is_float(total->dtype) && node->args[side] != total))
        return refuse(v, node);
    pj_lanes pair[] = {args[0].lanes, args[1].lanes};
    if (node->dtype != PJ_BOOL)
        return (vector){pj_emit_prim(v->e, node->prim, node->dtype, pair), total};
    return never(v, exceeds(v->e, pair[1 - side].real, TERM_BITS));
}

static vector map(vectoriser *v, const pj_node *node)
{
    vector args[PJ_MAX_OPERANDS] = {0};
    pj_lanes lanes[PJ_MAX_OPERANDS] = {0};
    bool has_total = false;
    for (int i = 0; i < node->arg_count; i++) {
        args[i] = vector_of(v, node->args[i]);
        lanes[i] = args[i].lanes;
        has_total |= args[i].total != NULL;
    }
    if (v->failed || !pj_map_suits_vectors(node))
        return refuse(v, node);
    if (has_total)
        return map_total(v, node, args);
    if (node->prim != PJ_PRIM_MULTIPLY_WRAPS || lanes[0].dtype != PJ_I64)
        return (vector){pj_emit_map(v->e, node, lanes), NULL};
    /* Vector units do not tell whether a product wraps, but an estimate rules it out. */
    pj_lanes estimates[] = {pj_emit_cast(v->e, lanes[0], PJ_F64),
                            pj_emit_cast(v->e, lanes[1], PJ_F64)};
    LLVMValueRef size = pj_emit_fabs(v->e, pj_emit_float(v->e, PJ_PRIM_MULTIPLY, estimates));
    return never(v, pj_emit_ftest(v->e, size, LLVMRealOGE, 0x1p62));
}

static vector compute(vectoriser *v, const pj_node *node)
{
    pj_emitter *e = v->e;
    int64_t slope = 0;
    if (node->sort != PJ_SCALAR)
        return refuse(v, node);
    if (pj_is_invariant(v->affine, node))
        return (vector){pj_emit_broadcast(e, pj_fragment_scalar(v->f, node), v->width), NULL};
    if (node->op != PJ_OP_PARAM)
        return map(v, node);
    if (!pj_slope_of(v->affine, node, &slope))
        return start_total(v, node);
    LLVMValueRef first = pj_emit_splat(e, pj_value_in(v->affine, node, PJ_THIS_ROUND), v->width);
    LLVMValueRef steps = pj_lane_numbers(e, 64, 0, slope, v->width);
    return (vector){{PJ_I64, v->width, LLVMBuildAdd(e->builder, first, steps, ""), NULL}, NULL};
}

static vector vector_of(vectoriser *v, const pj_node *node)
{
    if (!v->vectors[node->id].lanes.real)
        v->vectors[node->id] = compute(v, node);
    return v->vectors[node->id];
}

static int64_t item_size(const access *a)
{
    return pj_dtypes[a->node->op == PJ_OP_STORE ? a->node->args[2]->dtype : a->node->dtype].size;
}

static LLVMValueRef address_in(vectoriser *v, const pj_node *node, pj_round round)
{
    return pj_emit_offset(v->e, pj_fragment_data(v->f, node->args[0]),
                          pj_value_in(v->affine, node->args[1], round));
}

static void emit_access(vectoriser *v, const pj_node *node)
{
    pj_emitter *e = v->e;
    access a = {.node = node, .mask = v->mask};
    bool stores = node->op == PJ_OP_STORE;
    if (!pj_is_invariant(v->affine, node->args[0]) ||
        !pj_slope_of(v->affine, node->args[1], &a.stride) ||
        (a.stride != item_size(&a) && (stores || a.stride != 0)) ||
        v->accesses.count == MAX_ACCESSES) {
        v->failed = true;
        return;
    }
    a.address = address_in(v, node, PJ_THIS_ROUND);
    if (stores) {
        a.value = lanes_of(v, node->args[2]);
    } else if (a.stride) {
        a.value = pj_emit_load(e, node->dtype, v->width, a.address, a.mask);
    } else {
        LLVMValueRef wanted = a.mask != v->present ? pj_emit_any(e, a.mask) : NULL;
        a.value =
            pj_emit_broadcast(e, pj_emit_load(e, node->dtype, 1, a.address, wanted), v->width);
    }
    v->vectors[node->id].lanes = a.value;
    pj_push(v->f->graph->arena, &v->accesses, a);
}

/* Requires that doing a group's loads before its stores changes nothing. `store` comes after
 * `other` in a round, unless `other` is a load that `follows` it. */
static void require_independent(vectoriser *v, const access *store, const access *other,
                                bool follows)
{
    pj_emitter *e = v->e;
    LLVMBuilderRef builder = e->builder;
    LLVMTypeRef word = pj_int_type(e, 64);
    LLVMValueRef gap = LLVMBuildSub(
        builder, LLVMBuildPtrToInt(builder, address_in(v, store->node, PJ_FIRST_ROUND), word, ""),
        LLVMBuildPtrToInt(builder, address_in(v, other->node, PJ_FIRST_ROUND), word, ""), "");
    /* The gaps that are not allowed lie strictly between -below and above. */
    LLVMValueRef below = pj_i64(e, follows ? store->stride : 0),
                 above = pj_i64(e, store->stride * v->width);
    if (store->stride != other->stride) {
        below = LLVMBuildMul(builder, v->affine->rounds, pj_i64(e, store->stride), "");
        above = other->stride
                    ? LLVMBuildMul(builder, v->affine->rounds, pj_i64(e, other->stride), "")
                    : pj_i64(e, item_size(other));
    }
    LLVMValueRef low =
        LLVMBuildICmp(builder, LLVMIntSLE, gap, LLVMBuildNeg(builder, below, ""), "");
    assume(v, LLVMBuildOr(builder, low, LLVMBuildICmp(builder, LLVMIntSGE, gap, above, ""), ""));
}

static void require_independence(vectoriser *v)
{
    pj_each (store, v->accesses) {
        pj_each (other, v->accesses) {
            bool ordered = other < store || (other > store && other->node->op == PJ_OP_LOAD);
            if (store->node->op == PJ_OP_STORE && ordered &&
                pj_may_alias(store->node->args[0], other->node->args[0]))
                require_independent(v, store, other, other > store);
        }
    }
}

/* Returns whether the prologue tells, for the whole strip. */
static bool give_up_unless(vectoriser *v, const pj_node *condition, bool value)
{
    LLVMValueRef holds =
        v->mask != v->present ? NULL : pj_holds_throughout(v->affine, condition, value);
    if (holds) {
        assume(v, holds);
        return true;
    }
    LLVMValueRef lanes = lanes_of(v, condition).real;
    give_up_if(v, masked(v, value ? LLVMBuildNot(v->e->builder, lanes, "") : lanes));
    return false;
}

static void emit_with_site(vectoriser *v, const pj_node *node)
{
    vector result = vector_of(v, node);
    if (v->failed || result.total) /* A float total is tested once it has been added up. */
        return;
    if (pj_is_inexact(node->dtype)) {
        for (int i = 0; i < node->arg_count; i++)
            pj_each (untested, v->untested)
                if (*untested == node->args[i] && pj_passes_on_nonfinite(node, i))
                    *untested = NULL;
        pj_push(v->f->graph->arena, &v->untested, (pj_node *)node);
        return;
    }
    pj_lanes args[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < node->arg_count; i++)
        args[i] = lanes_of(v, node->args[i]);
    LLVMValueRef kinds =
        pj_emit_value_events(v->e, node->prim, node->arg_count, args, result.lanes);
    give_up_if(v, LLVMBuildIsNotNull(v->e->builder, kinds, ""));
}

static void emit_node(vectoriser *v, const pj_node *node)
{
    if (pj_floats(node) || node->op == PJ_OP_POLL || v->f->hoisted[node->id])
        return;
    if (node->op == PJ_OP_LOAD || node->op == PJ_OP_STORE)
        emit_access(v, node);
    else if (node->op == PJ_OP_CHECK || node->op == PJ_OP_RAISE)
        give_up_unless(v, node->args[0], node->op == PJ_OP_CHECK);
    else if (node->op == PJ_OP_MAP)
        emit_with_site(v, node);
    else
        v->failed = true;
}

static void reach(vectoriser *v, const pj_block *target, LLVMValueRef lanes)
{
    LLVMValueRef *mask = &v->masks[target->id];
    *mask = *mask ? LLVMBuildOr(v->e->builder, *mask, lanes, "") : lanes;
}

static void emit_jump(vectoriser *v, const pj_block *block)
{
    const pj_block *target = block->targets[0];
    LLVMValueRef lanes = masked(v, pj_int_constant(pj_lanes_type(v->e, PJ_BOOL, v->width), 1));
    for (int i = 0; i < block->arguments.count && !v->failed; i++) {
        const pj_node *param = target->params.items[i];
        vector *value = target == block->loop->header ? &v->next[i] : &v->vectors[param->id];
        vector argument = vector_of(v, block->arguments.items[i]);
        *value = value->lanes.real ? choose(v, lanes, argument, *value) : argument;
    }
    reach(v, target, lanes);
}

static void emit_branch(vectoriser *v, const pj_block *block)
{
    for (int side = 0; side < 2; side++) {
        const pj_block *target = block->targets[side];
        if (target->loop != block->loop) {
            /* A break that depends on data may come so early that a group is wasted. */
            v->failed |= !give_up_unless(v, block->condition, side) && !pj_is_unexpected(target);
            continue;
        }
        LLVMValueRef lanes = lanes_of(v, block->condition).real;
        reach(v, target, masked(v, side ? LLVMBuildNot(v->e->builder, lanes, "") : lanes));
    }
}

static void emit_block(vectoriser *v, const pj_block *block)
{
    v->mask = pj_runs_every_round(v->affine, block) ? v->present : v->masks[block->id];
    v->untested.count = 0;
    for (int i = 0; i < block->nodes.count && !v->failed; i++)
        emit_node(v, block->nodes.items[i]);
    if (v->failed)
        return;
    pj_each (node, v->untested)
        if (*node)
            give_up_if(v, masked(v, pj_emit_not_finite(v->e, lanes_of(v, *node))));
    if (block->ending == PJ_JUMP)
        emit_jump(v, block);
    else if (block != block->loop->header)
        emit_branch(v, block);
}

/* The parameter's value after this group of rounds. An integer sum's stays in its lanes. */
static pj_value next_value(vectoriser *v, const pj_node *param, vector next)
{
    pj_emitter *e = v->e;
    pj_value value = pj_read_param(v->f, param);
    int64_t slope = 0;
    if (pj_slope_of(v->affine, param, &slope)) {
        value.parts[PJ_REAL] =
            LLVMBuildAdd(e->builder, value.parts[PJ_REAL],
                         LLVMBuildMul(e->builder, v->count, pj_i64(e, slope), ""), "");
    } else if (next.total != (v->vectors[param->id].lanes.real ? param : NULL)) {
        v->failed = true;
    } else if (!next.total) {
        LLVMValueRef last = LLVMBuildSub(e->builder, v->count, pj_i64(e, 1), "");
        value.parts[PJ_REAL] = LLVMBuildExtractElement(e->builder, next.lanes.real, last, "");
        if (next.lanes.imag)
            value.parts[PJ_IMAG] = LLVMBuildExtractElement(e->builder, next.lanes.imag, last, "");
    } else if (pj_is_float(param->dtype)) {
        LLVMTypeRef type = LLVMTypeOf(next.lanes.real);
        LLVMValueRef args[] = {value.parts[PJ_REAL], next.lanes.real};
        value.parts[PJ_REAL] = pj_emit_overloaded(e, "llvm.vector.reduce.fadd", 1, &type, 2, args);
        give_up_if(v, pj_emit_not_finite(e, pj_lanes_of(param, value)));
    }
    return value;
}

static void commit(vectoriser *v)
{
    const pj_nodes *params = &v->affine->loop->header->params;
    pj_value *values = pj_new_array(v->f->graph->arena, pj_value, params->count);
    for (int i = 0; i < params->count; i++) {
        if (v->present && v->next[i].total == params->items[i])
            v->next[i] = choose(v, v->present, v->next[i], v->vectors[params->items[i]->id]);
        values[i] = next_value(v, params->items[i], v->next[i]);
    }
    for (int i = 0; i < params->count; i++) {
        pj_write_param(v->f, params->items[i], values[i]);
        if (v->sums[i])
            LLVMBuildStore(v->e->builder, v->next[i].lanes.real, v->sums[i]);
    }
    pj_each (a, v->accesses)
        if (a->node->op == PJ_OP_STORE)
            pj_emit_store(v->e, a->value, a->address, a->mask);
}

static void finish_sums(vectoriser *v)
{
    pj_emitter *e = v->e;
    const pj_nodes *params = &v->affine->loop->header->params;
    for (int i = 0; i < params->count; i++) {
        if (!v->sums[i])
            continue;
        LLVMValueRef lanes =
            LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(v->sums[i]), v->sums[i], "");
        const pj_node *param = params->items[i];
        pj_lanes pair[] = {
            pj_lanes_of(param, pj_read_param(v->f, param)),
            {PJ_I64, 1, pj_emit_intrinsic(e, folds[fold_of(v, param)], 1, &lanes), NULL}};
        pj_write_param(v->f, param,
                       (pj_value){.parts = {pj_emit_integer(e, fold_of(v, param), pair)}});
    }
}

/* As many lanes as fill a register with the widest element that is loaded or stored. */
static int choose_width(const pj_fragment_state *f, const pj_loop *loop)
{
    int widest = 0;
    pj_each (block, f->graph->blocks) {
        for (int i = 0; (*block)->loop == loop && i < (*block)->nodes.count; i++) {
            const pj_node *node = (*block)->nodes.items[i];
            const pj_node *value = node->op == PJ_OP_STORE ? node->args[2] : node;
            int size = pj_dtypes[pj_real_dtype(value->dtype)].size;
            if ((node->op == PJ_OP_LOAD || node->op == PJ_OP_STORE || node->site) && size > widest)
                widest = size;
        }
    }
    int width = f->e.target->vector_bytes / (widest ? widest : 8);
    return width < MAX_WIDTH ? width : MAX_WIDTH;
}

static void emit_body(vectoriser *v, LLVMValueRef stop)
{
    pj_emitter *e = v->e;
    const pj_loop *loop = v->affine->loop;
    v->count = pj_i64(e, v->width);
    if (v->partial) {
        v->count = pj_emit_intrinsic(e, "llvm.umin", 2,
                                     (LLVMValueRef[]){pj_rounds_until(v->f, loop, stop), v->count});
        LLVMValueRef count = LLVMBuildTrunc(e->builder, v->count, pj_int_type(e, 16), "");
        v->present = LLVMBuildICmp(e->builder, LLVMIntULT, pj_lane_numbers(e, 16, 0, 1, v->width),
                                   pj_emit_splat(e, count, v->width), "");
    }
    pj_each (block, v->f->graph->blocks)
        if (!v->failed && (*block)->loop == loop)
            emit_block(v, *block);
    if (!v->failed)
        commit(v);
}

/* Whether enough rounds are left for a group. The counter has not passed `stop`. */
static LLVMValueRef has_group(vectoriser *v, const pj_loop *loop, LLVMValueRef stop)
{
    LLVMValueRef counter = pj_read_param(v->f, loop->counter).parts[PJ_REAL];
    LLVMValueRef left = LLVMBuildSub(v->e->builder, stop, counter, "");
    return pj_emit_test(v->e, left, loop->step > 0 ? LLVMIntSGE : LLVMIntSLE,
                        loop->step * (v->partial ? FEWEST_ROUNDS : v->width));
}

static bool emit_loop(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop, int width,
                      bool partial)
{
    pj_emitter *e = &f->e;
    pj_arena *arena = f->graph->arena;
    int param_count = loop->header->params.count;
    vectoriser v = {.f = f,
                    .e = e,
                    .partial = partial,
                    .assumptions = pj_int_constant(pj_int_type(e, 1), 1),
                    .width = width,
                    .done = pj_emit_block(e, "vectors_done"),
                    .vectors = pj_new_array(arena, vector, f->graph->nodes.count),
                    .next = pj_new_array(arena, vector, param_count),
                    .sums = pj_new_array(arena, LLVMValueRef, param_count),
                    .masks = pj_new_array(arena, LLVMValueRef, f->graph->blocks.count)};
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder), after = pj_emit_block(e, "scalars");
    LLVMBasicBlockRef prologue = pj_emit_block(e, "prologue"), body = pj_emit_block(e, "vector");
    LLVMPositionBuilderAtEnd(e->builder, prologue);
    pj_affine affine = pj_affine_start(f, loop, stop);
    v.affine = &affine;

    e->inline_math = true;
    LLVMPositionBuilderAtEnd(e->builder, body);
    emit_body(&v, stop);
    e->inline_math = false;
    LLVMValueRef back_edge = LLVMBuildCondBr(e->builder, has_group(&v, loop, stop), body, v.done);
    if (!partial)
        pj_align_loop(e, back_edge);
    LLVMPositionBuilderAtEnd(e->builder, v.done);
    finish_sums(&v);
    LLVMBuildBr(e->builder, after);
    LLVMPositionBuilderAtEnd(e->builder, prologue);
    require_independence(&v);
    LLVMBuildCondBr(e->builder, v.assumptions, body, after);

    /* What was emitted before a refusal is left for LLVM to remove. */
    LLVMPositionBuilderAtEnd(e->builder, before);
    if (v.failed)
        LLVMBuildBr(e->builder, after);
    else
        LLVMBuildCondBr(e->builder, has_group(&v, loop, stop), prologue, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
    return !v.failed;
}

/* A short body is unrolled, by giving it more lanes, and a second loop takes what that leaves. */
bool pj_vectorise(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop, int64_t weight)
{
    int width = choose_width(f, loop);
    bool masks = f->e.target->masked_memory;
    if (pj_is_unexpected(loop->header->targets[1])) /* The last round ends in a break. */
        stop = LLVMBuildSub(f->e.builder, stop, pj_i64(&f->e, loop->step), "");
    if (weight <= LONG_BODY &&
        !emit_loop(f, loop, stop, width * (weight <= SHORT_BODY ? 4 : 2), false))
        return false;
    return emit_loop(f, loop, stop, width, masks);
}
