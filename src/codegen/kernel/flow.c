#include "src/codegen/kernel/flow.h"

pj_counter pj_for(pj_emitter *e, LLVMValueRef begin, LLVMValueRef end, int64_t step)
{
    pj_counter counter = {.index = begin, .end = end, .step = step};
    if (LLVMIsAConstantInt(begin) && LLVMIsAConstantInt(end)) {
        int64_t length = LLVMConstIntGetSExtValue(end) - LLVMConstIntGetSExtValue(begin);
        if (length > 0 && length <= step)
            return counter;
    }
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
    counter.body = pj_emit_block(e, "loop");
    counter.done = pj_emit_block(e, "done");
    LLVMBuildCondBr(e->builder, LLVMBuildICmp(e->builder, LLVMIntSLT, begin, end, ""), counter.body,
                    counter.done);
    LLVMPositionBuilderAtEnd(e->builder, counter.body);
    counter.index = LLVMBuildPhi(e->builder, pj_int_type(e, 64), "index");
    LLVMAddIncoming(counter.index, &begin, &before, 1);
    return counter;
}

void pj_end_for(pj_emitter *e, const pj_counter *counter)
{
    if (!counter->body)
        return;
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(e->builder);
    LLVMValueRef next = LLVMBuildNSWAdd(e->builder, counter->index, pj_i64(e, counter->step), "");
    LLVMAddIncoming(counter->index, &next, &latch, 1);
    LLVMBuildCondBr(e->builder, LLVMBuildICmp(e->builder, LLVMIntSLT, next, counter->end, ""),
                    counter->body, counter->done);
    LLVMPositionBuilderAtEnd(e->builder, counter->done);
}

LLVMBasicBlockRef pj_if(pj_emitter *e, LLVMValueRef condition)
{
    LLVMBasicBlockRef then = pj_emit_block(e, "then");
    LLVMBasicBlockRef otherwise = pj_emit_block(e, "else");
    pj_emit_biased_branch(e, condition, then, otherwise, then);
    LLVMPositionBuilderAtEnd(e->builder, then);
    return otherwise;
}

LLVMBasicBlockRef pj_else(pj_emitter *e, LLVMBasicBlockRef otherwise)
{
    LLVMBasicBlockRef join = pj_emit_block(e, "join");
    LLVMBuildBr(e->builder, join);
    LLVMPositionBuilderAtEnd(e->builder, otherwise);
    return join;
}

void pj_end_if(pj_emitter *e, LLVMBasicBlockRef join)
{
    pj_emit_rejoin(e, join);
}

pj_cell pj_cell_new(pj_emitter *e, pj_dtype dtype, int width)
{
    LLVMTypeRef type = pj_lanes_type(e, dtype, width);
    return (pj_cell){{dtype, width, pj_emit_alloca(e, type),
                      pj_is_complex(dtype) ? pj_emit_alloca(e, type) : NULL}};
}

pj_lanes pj_cell_get(pj_emitter *e, const pj_cell *cell)
{
    pj_lanes value = cell->slots;
    LLVMTypeRef type = pj_lanes_type(e, value.dtype, value.width);
    value.real = LLVMBuildLoad2(e->builder, type, value.real, "");
    if (value.imag)
        value.imag = LLVMBuildLoad2(e->builder, type, value.imag, "");
    return value;
}

void pj_cell_set(pj_emitter *e, const pj_cell *cell, pj_lanes value)
{
    LLVMBuildStore(e->builder, value.real, cell->slots.real);
    if (cell->slots.imag)
        LLVMBuildStore(e->builder, value.imag, cell->slots.imag);
}

pj_lanes pj_choose(pj_emitter *e, LLVMValueRef condition, pj_lanes yes, pj_lanes no)
{
    yes.real = LLVMBuildSelect(e->builder, condition, yes.real, no.real, "");
    if (yes.imag)
        yes.imag = LLVMBuildSelect(e->builder, condition, yes.imag, no.imag, "");
    return yes;
}

static LLVMValueRef slice(pj_emitter *e, LLVMValueRef vector, int first, int count)
{
    if (count > 1)
        return pj_emit_slice(e, vector, first, count);
    return LLVMBuildExtractElement(e->builder, vector, pj_i64(e, first), "");
}

pj_lanes pj_lanes_slice(pj_emitter *e, pj_lanes value, int first, int count)
{
    if (count == value.width)
        return value;
    return (pj_lanes){value.dtype, count, slice(e, value.real, first, count),
                      value.imag ? slice(e, value.imag, first, count) : NULL};
}

bool pj_is_known(LLVMValueRef value, int64_t constant)
{
    return LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) == constant;
}

LLVMValueRef pj_plus(pj_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    if (pj_is_known(a, 0) || pj_is_known(b, 0))
        return pj_is_known(a, 0) ? b : a;
    return LLVMBuildAdd(e->builder, a, b, "");
}

LLVMValueRef pj_minus(pj_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    if (a == b)
        return pj_i64(e, 0);
    return pj_is_known(b, 0) ? a : LLVMBuildSub(e->builder, a, b, "");
}

LLVMValueRef pj_times(pj_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    if (pj_is_known(a, 0) || pj_is_known(b, 1))
        return a;
    if (pj_is_known(b, 0) || pj_is_known(a, 1))
        return b;
    return LLVMBuildMul(e->builder, a, b, "");
}

LLVMValueRef pj_scaled(pj_emitter *e, LLVMValueRef a, int64_t factor)
{
    return pj_times(e, a, pj_i64(e, factor));
}

LLVMValueRef pj_least(pj_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildSelect(e->builder, LLVMBuildICmp(e->builder, LLVMIntSLT, a, b, ""), a, b, "");
}

pj_counter pj_for_rows(pj_emitter *e, LLVMValueRef begin, LLVMValueRef end, int rank,
                       const LLVMValueRef *sizes, LLVMValueRef *indices)
{
    LLVMTypeRef word = pj_int_type(e, 64);
    LLVMValueRef next[PJ_MAX_RANK];
    LLVMValueRef rest = begin;
    for (int axis = rank - 1; axis >= 0 && rank > 1; axis--) {
        next[axis] = pj_emit_alloca(e, word);
        LLVMBuildStore(e->builder, LLVMBuildURem(e->builder, rest, sizes[axis], ""), next[axis]);
        rest = LLVMBuildUDiv(e->builder, rest, sizes[axis], "");
    }
    pj_counter rows = pj_for(e, begin, end, 1);
    if (rank == 1)
        indices[0] = rows.index;
    LLVMValueRef carry = pj_i64(e, 1);
    for (int axis = rank - 1; axis >= 0 && rank > 1; axis--) {
        indices[axis] = LLVMBuildLoad2(e->builder, word, next[axis], "");
        LLVMValueRef sum = pj_plus(e, indices[axis], carry);
        LLVMValueRef wraps = LLVMBuildICmp(e->builder, LLVMIntEQ, sum, sizes[axis], "");
        LLVMBuildStore(e->builder, LLVMBuildSelect(e->builder, wraps, pj_i64(e, 0), sum, ""),
                       next[axis]);
        carry = LLVMBuildZExt(e->builder, wraps, word, "");
    }
    return rows;
}
