/* Polling in loops. Work is counted down from a budget, in units of about one instruction. A
 * counted innermost loop is cut into strips instead, so that its own test is the only one. */
#include <stdlib.h>

#include "src/codegen/arithmetic.h"
#include "src/codegen/vectorise.h"

enum { BUDGET = 1 << 18, CALL_WEIGHT = 64, MAX_STEP = 1 << 20 };

void pj_start_budget(pj_fragment_state *f)
{
    f->budget = pj_emit_alloca(&f->e, pj_int_type(&f->e, 64));
    LLVMBuildStore(f->e.builder, pj_i64(&f->e, BUDGET), f->budget);
}

static LLVMValueRef spend(pj_fragment_state *f, LLVMValueRef work)
{
    LLVMBuilderRef builder = f->e.builder;
    LLVMValueRef left = LLVMBuildLoad2(builder, LLVMTypeOf(work), f->budget, "");
    left = LLVMBuildSub(builder, left, work, "");
    LLVMBuildStore(builder, left, f->budget);
    return left;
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
    pj_emitter *e = &f->e;
    if (f->strips[f->block->id].start)
        return;
    LLVMValueRef left = spend(f, pj_i64(e, weight_of(f, f->block->loop)));
    LLVMBasicBlockRef join = pj_emit_rarely(e, pj_emit_test(e, left, LLVMIntSLT, 0));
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
    if (!loop->counter || loop->step > MAX_STEP || loop->step < -MAX_STEP || !poll_of(loop->header))
        return false;
    pj_each (block, f->graph->blocks) {
        if (!pj_loop_holds(loop, *block))
            continue;
        if ((*block)->loop != loop)
            return false;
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

/* The most that the counter can have to travel, as far as the bounds of its ends tell. */
static uint64_t longest_distance(const pj_fragment_state *f, const pj_loop *loop)
{
    const pj_block *before = f->schedule.dominators[loop->header->id];
    const pj_node *start = before->arguments.items[pj_param_position(loop->counter)];
    const pj_node *low = loop->step > 0 ? start : loop->limit,
                  *high = loop->step > 0 ? loop->limit : start;
    return high->high < low->low ? 0 : (uint64_t)high->high - (uint64_t)low->low;
}

void pj_enter_loop(pj_fragment_state *f, const pj_loop *loop)
{
    if (!suits_strips(f, loop))
        return;
    pj_emitter *e = &f->e;
    pj_strip *strip = &f->strips[loop->header->id];
    int64_t weight = weight_of(f, loop), pace = llabs(loop->step);
    int64_t length = (BUDGET / weight / PJ_STRIP_MULTIPLE + 1) * PJ_STRIP_MULTIPLE * pace;
    strip->start = pj_emit_block(e, "strip");
    pj_emit_rejoin(e, strip->start);

    LLVMValueRef counter = pj_read_param(f, loop->counter).parts[PJ_REAL];
    LLVMValueRef stop = pj_fragment_scalar(f, loop->limit).real;
    if (longest_distance(f, loop) > (uint64_t)length) {
        LLVMValueRef reach[] = {counter, pj_i64(e, loop->step > 0 ? length : -length)};
        LLVMValueRef ends[] = {pj_emit_intrinsic(e, "llvm.sadd.sat", 2, reach), stop};
        strip->stop = stop =
            pj_emit_intrinsic(e, loop->step > 0 ? "llvm.smin" : "llvm.smax", 2, ends);
    }
    if (loop->parent) {
        LLVMValueRef distance[] = {loop->step > 0 ? LLVMBuildSub(e->builder, stop, counter, "")
                                                  : LLVMBuildSub(e->builder, counter, stop, ""),
                                   pj_i64(e, length)};
        spend(f, LLVMBuildMul(e->builder, pj_emit_intrinsic(e, "llvm.umin", 2, distance),
                              pj_i64(e, (weight + pace - 1) / pace), ""));
    }
    strip->vectorised = !f->graph->careful && pj_vectorise(f, loop, stop);
}

void pj_emit_strip_test(pj_fragment_state *f, const pj_block *header)
{
    pj_emitter *e = &f->e;
    const pj_loop *loop = header->loop;
    const pj_strip *strip = &f->strips[header->id];
    LLVMBasicBlockRef pause = pj_emit_block(e, "pause"), poll = pj_emit_block(e, "poll");
    LLVMBasicBlockRef after = f->blocks[header->targets[1]->id];
    LLVMValueRef goes_on =
        LLVMBuildICmp(e->builder, loop->step > 0 ? LLVMIntSLT : LLVMIntSGT,
                      pj_fragment_scalar(f, loop->counter).real, strip->stop, "");
    LLVMBuildCondBr(e->builder, goes_on, f->blocks[header->targets[0]->id], pause);
    LLVMPositionBuilderAtEnd(e->builder, pause);
    pj_emit_biased_branch(e, pj_fragment_scalar(f, header->condition).real, poll, after, after);
    LLVMPositionBuilderAtEnd(e->builder, poll);
    poll_now(f, poll_of(header));
    LLVMBuildBr(e->builder, strip->start);
}
