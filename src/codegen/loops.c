/* Polling in loops. Work is counted down from a budget, in units of about one instruction. A
 * counted innermost loop is cut into strips instead, so that its own test is the only one, and
 * checks on its counter are made once for each strip. */
#include <stdlib.h>

#include "src/codegen/arithmetic.h"
#include "src/codegen/carry.h"
#include "src/codegen/vectorise.h"

enum { BUDGET = 1 << 18, CALL_WEIGHT = 64, MAX_STEP = 1 << 20, FEW_ROUNDS = 8, TINY_ROUNDS = 4 };
enum { STRIP_MULTIPLE = 64 }; /* of rounds, so that only a loop's last strip has a remainder */

void pj_start_budget(pj_fragment_state *f)
{
    f->budget = pj_emit_alloca(&f->e, pj_int_type(&f->e, 64));
    LLVMBuildStore(f->e.builder, pj_i64(&f->e, BUDGET), f->budget);
}

static void spend(pj_fragment_state *f, LLVMValueRef work)
{
    LLVMBuilderRef builder = f->e.builder;
    LLVMValueRef left = LLVMBuildLoad2(builder, LLVMTypeOf(work), f->budget, "");
    left = pj_emit_intrinsic(&f->e, "llvm.usub.sat", 2, (LLVMValueRef[]){left, work});
    LLVMBuildStore(builder, left, f->budget);
}

void pj_fragment_spend(pj_fragment_state *f, LLVMValueRef elements)
{
    if (f->block->loop)
        spend(f, elements);
}

/* The work of one round, without that of inner loops and kernels. */
static int64_t weight_of(const pj_fragment_state *f, const pj_loop *loop)
{
    int64_t weight = 1;
    pj_each (block, f->graph->blocks) {
        if ((*block)->loop != loop)
            continue;
        pj_each (each, (*block)->nodes) {
            const pj_node *node = *each;
            if (node->op == PJ_OP_MAP)
                weight += pj_map_cost(node);
            else if (node->op == PJ_OP_CALL) /* It may take any time. */
                weight += BUDGET;
            else
                weight += node->op == PJ_OP_MATCH || node->op == PJ_OP_KERNEL ? CALL_WEIGHT : 1;
        }
    }
    return weight;
}

static void poll_now(pj_fragment_state *f, const pj_node *poll)
{
    pj_emitter *e = &f->e;
    if (!f->poller) {
        LLVMTypeRef pointer = pj_pointer_type(e), word = pj_int_type(e, 64);
        pj_function function =
            pj_emit_cold_function(f, "poll", LLVMFunctionType(word, &pointer, 1, false));
        LLVMBuildRet(e->builder,
                     pj_emit_runtime(&function.emitter, poll, word, function.emitter.run));
        pj_emit_function_end(&function);
        f->poller = function.emitter.function;
    }
    LLVMValueRef stays = pj_emit_call(e, f->poller, 1, &e->run);
    pj_fragment_exit_if(f, LLVMBuildIsNull(e->builder, stays, ""), poll->exit);
    LLVMBuildStore(e->builder, pj_i64(e, BUDGET), f->budget);
}

void pj_emit_poll(pj_fragment_state *f, const pj_node *poll)
{
    if (!f->strips[f->block->id].start)
        pj_emit_weighted_poll(f, poll, weight_of(f, f->block->loop));
}

void pj_emit_weighted_poll(pj_fragment_state *f, const pj_node *poll, int64_t weight)
{
    pj_emitter *e = &f->e;
    LLVMValueRef amounts[] = {LLVMBuildLoad2(e->builder, pj_int_type(e, 64), f->budget, ""),
                              pj_i64(e, weight)};
    LLVMValueRef left = pj_emit_intrinsic(e, "llvm.usub.with.overflow", 2, amounts);
    LLVMBuildStore(e->builder, LLVMBuildExtractValue(e->builder, left, 0, ""), f->budget);
    LLVMBasicBlockRef join = pj_emit_rarely(e, LLVMBuildExtractValue(e->builder, left, 1, ""));
    poll_now(f, poll);
    pj_emit_rejoin(e, join);
}

static const pj_node *poll_of(const pj_block *header)
{
    pj_each (node, header->nodes)
        if ((*node)->op == PJ_OP_POLL)
            return *node;
    return NULL;
}

/* Every round must take about as long, and the header must be harmless to run twice. */
static bool suits_strips(const pj_fragment_state *f, const pj_loop *loop)
{
    if (!loop->counter || loop->step > MAX_STEP || loop->step < -MAX_STEP ||
        !poll_of(loop->header) || !pj_is_innermost(f->graph, loop))
        return false;
    pj_each (block, f->graph->blocks) {
        if ((*block)->loop != loop)
            continue;
        pj_each (each, (*block)->nodes) {
            const pj_node *node = *each;
            bool allocates = node->op == PJ_OP_EMPTY && !f->lifetimes.on_stack[node->id];
            if (node->op == PJ_OP_KERNEL || node->op == PJ_OP_CALL || allocates ||
                (*block == loop->header && node->op != PJ_OP_POLL && !pj_floats(node)))
                return false;
        }
    }
    return true;
}

/* A strip costs more to set up than a loop over a few coordinates takes. */
static bool looks_tiny(const pj_loop *loop)
{
    return loop->parent && loop->step == 1 && loop->limit->op != PJ_OP_CONST &&
           loop->limit->has_example && loop->limit->example <= TINY_ROUNDS;
}

/* The most that the counter can have to travel, as far as the bounds of its ends tell. */
static uint64_t longest_distance(const pj_fragment_state *f, const pj_loop *loop)
{
    const pj_block *before = f->schedule.dominators[loop->header->id];
    const pj_node *start = before->arguments.items[pj_param_position(loop->counter)];
    const pj_node *low = loop->step > 0 ? start : loop->limit,
                  *high = loop->step > 0 ? loop->limit : start;
    return high->high < low->low ? 0 : (uint64_t)high->high - (uint64_t)low->low;
}

static LLVMValueRef comes_before(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef counter,
                                 LLVMValueRef stop)
{
    return LLVMBuildICmp(f->e.builder, loop->step > 0 ? LLVMIntSLT : LLVMIntSGT, counter, stop, "");
}

/* Checks a whole strip at once, and branches to the block of `exit_id`, a phi, if that fails. */
static void hoist_check(pj_affine *a, const pj_node *check, LLVMValueRef exit_id)
{
    pj_fragment_state *f = a->f;
    LLVMValueRef holds = pj_holds_throughout(a, check->args[0], true);
    if (!holds)
        return;
    pj_exit early = *check->exit;
    early.snapshot = poll_of(a->loop->header)->exit->snapshot;
    LLVMValueRef id = pj_i64(&f->e, pj_exit_new(f->graph, early)->id);
    LLVMAddIncoming(exit_id, &id, &a->prologue, 1);
    a->prologue = pj_emit_block(&f->e, "hoisted");
    pj_emit_biased_branch(&f->e, holds, a->prologue, LLVMGetInstructionParent(exit_id),
                          a->prologue);
    LLVMPositionBuilderAtEnd(f->e.builder, a->prologue);
    f->hoisted[check->id] = true;
}

/* Hoists the checks that every round reaches, so that failing early is failing for certain. */
static void hoist_checks(pj_affine *a, LLVMValueRef exit_id)
{
    pj_each (each, a->f->graph->blocks) {
        const pj_block *block = *each;
        if (block->loop != a->loop || block == a->loop->header)
            continue;
        for (int i = 0; i < block->nodes.count && pj_runs_every_round(a, block); i++) {
            const pj_node *node = block->nodes.items[i];
            if (node->op == PJ_OP_CHECK && node->exit->kind == PJ_EXIT_REPLAY)
                hoist_check(a, node, exit_id);
        }
        if (pj_breaks_out(block))
            return;
    }
}

/* A strip in which a check fails is halved, until the round that fails is the next. */
static void emit_retreat(pj_affine *a, LLVMValueRef exit_id, LLVMBasicBlockRef retry)
{
    pj_fragment_state *f = a->f;
    pj_emitter *e = &f->e;
    const pj_block *header = a->loop->header;
    LLVMBasicBlockRef leave = pj_emit_block(e, "exit");
    LLVMValueRef half = LLVMBuildLShr(e->builder, a->rounds, pj_i64(e, 1), "");
    LLVMValueRef distance = LLVMBuildMul(e->builder, half, pj_i64(e, a->loop->step), "");
    LLVMValueRef counter = pj_read_param(f, a->loop->counter).parts[PJ_REAL];
    LLVMBuildStore(e->builder, LLVMBuildAdd(e->builder, counter, distance, ""),
                   f->strips[header->id].stop);
    LLVMBuildCondBr(e->builder, LLVMBuildIsNull(e->builder, half, ""), leave, retry);
    LLVMPositionBuilderAtEnd(e->builder, leave);
    pj_each (param, header->params)
        pj_define(f, *param, pj_read_param(f, *param));
    pj_leave_here(f, poll_of(header)->exit->snapshot, exit_id);
}

/* What runs once for a strip that has any rounds: hoisted checks, and the vector loop. */
static void emit_prologue(pj_fragment_state *f, const pj_loop *loop)
{
    pj_emitter *e = &f->e;
    pj_strip *strip = &f->strips[loop->header->id];
    LLVMBasicBlockRef start = LLVMGetInsertBlock(e->builder), retreat = pj_emit_block(e, "retreat");
    LLVMValueRef stop = LLVMBuildLoad2(e->builder, pj_int_type(e, 64), strip->stop, "");
    pj_affine affine = pj_affine_start(f, loop, stop);
    LLVMPositionBuilderAtEnd(e->builder, retreat);
    LLVMValueRef exit_id = LLVMBuildPhi(e->builder, pj_int_type(e, 64), "");
    LLVMPositionBuilderAtEnd(e->builder, start);
    hoist_checks(&affine, exit_id);
    if (LLVMCountIncoming(exit_id)) {
        LLVMPositionBuilderAtEnd(e->builder, retreat);
        emit_retreat(&affine, exit_id, start);
    } else {
        LLVMDeleteBasicBlock(retreat);
    }
    LLVMPositionBuilderAtEnd(e->builder, affine.prologue);
    strip->vectorised = !pj_carry_stores(&affine) && !f->graph->careful &&
                        pj_vectorise(f, loop, stop, weight_of(f, loop));
}

void pj_enter_loop(pj_fragment_state *f, const pj_loop *loop)
{
    if (!suits_strips(f, loop) || looks_tiny(loop))
        return;
    pj_emitter *e = &f->e;
    LLVMBuilderRef builder = e->builder;
    pj_strip *strip = &f->strips[loop->header->id];
    int64_t weight = weight_of(f, loop), pace = llabs(loop->step);
    strip->start = pj_emit_block(e, "strip");
    pj_emit_rejoin(e, strip->start);
    if (longest_distance(f, loop) <= (uint64_t)(FEW_ROUNDS * pace)) {
        spend(f, pj_i64(e, FEW_ROUNDS * weight));
        return;
    }
    LLVMValueRef counter = pj_read_param(f, loop->counter).parts[PJ_REAL];
    LLVMValueRef limit = pj_fragment_scalar(f, loop->limit).real;
    LLVMBasicBlockRef runs = pj_emit_block(e, "runs");
    strip->stop = pj_emit_alloca(e, pj_int_type(e, 64));
    LLVMBuildStore(builder, limit, strip->stop);
    LLVMBuildCondBr(builder, comes_before(f, loop, counter, limit), runs,
                    f->blocks[loop->header->id]);

    LLVMPositionBuilderAtEnd(builder, runs);
    LLVMOpcode advance = loop->step > 0 ? LLVMAdd : LLVMSub;
    LLVMValueRef distances[] = {
        loop->step > 0 ? LLVMBuildSub(builder, limit, counter, "")
                       : LLVMBuildSub(builder, counter, limit, ""),
        pj_i64(e, (BUDGET / weight / STRIP_MULTIPLE + 1) * STRIP_MULTIPLE * pace)};
    LLVMValueRef distance = pj_emit_intrinsic(e, "llvm.umin", 2, distances);
    LLVMBuildStore(builder, LLVMBuildBinOp(builder, advance, counter, distance, ""), strip->stop);
    spend(f, LLVMBuildMul(builder, distance, pj_i64(e, (weight + pace - 1) / pace), ""));
    pj_emit_rejoin(e, pj_emit_block(e, "prologue"));
    emit_prologue(f, loop);
}

void pj_emit_strip_test(pj_fragment_state *f, const pj_block *header)
{
    pj_emitter *e = &f->e;
    const pj_loop *loop = header->loop;
    const pj_strip *strip = &f->strips[header->id];
    LLVMBasicBlockRef pause = pj_emit_block(e, "pause"), poll = pj_emit_block(e, "poll");
    LLVMBasicBlockRef after = f->blocks[header->targets[1]->id];
    LLVMValueRef stop = LLVMBuildLoad2(e->builder, pj_int_type(e, 64), strip->stop, "");
    LLVMValueRef goes_on = comes_before(f, loop, pj_fragment_scalar(f, loop->counter).real, stop);
    LLVMBuildCondBr(e->builder, goes_on, f->blocks[header->targets[0]->id], pause);
    LLVMPositionBuilderAtEnd(e->builder, pause);
    pj_emit_biased_branch(e, pj_fragment_scalar(f, header->condition).real, poll, after, after);
    LLVMPositionBuilderAtEnd(e->builder, poll);
    poll_now(f, poll_of(header));
    LLVMBuildBr(e->builder, strip->start);
}
