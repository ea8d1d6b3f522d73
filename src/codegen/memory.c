/* The memory operations of emit.h. */
#include "src/codegen/emit.h"

enum { BUFFER_ALIGNMENT = 64 };

LLVMValueRef pj_emit_alloca(pj_emitter *e, LLVMTypeRef type)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->builder);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->function);
    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef address = LLVMBuildAlloca(e->builder, type, "");
    LLVMPositionBuilderAtEnd(e->builder, current);
    return address;
}

LLVMValueRef pj_emit_stack_buffer(pj_emitter *e, int64_t bytes)
{
    LLVMValueRef buffer = pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 8), (uint64_t)bytes));
    LLVMSetAlignment(buffer, BUFFER_ALIGNMENT);
    return buffer;
}

LLVMValueRef pj_emit_offset(pj_emitter *e, LLVMValueRef pointer, LLVMValueRef bytes)
{
    if (LLVMIsAConstantInt(bytes) && LLVMIsNull(bytes))
        return pointer;
    return LLVMBuildGEP2(e->builder, pj_int_type(e, 8), pointer, &bytes, 1, "");
}

LLVMValueRef pj_emit_word(pj_emitter *e, LLVMValueRef words, int64_t index)
{
    return pj_emit_offset(e, words, pj_i64(e, index * (int64_t)sizeof(int64_t)));
}

static LLVMValueRef load(pj_emitter *e, pj_dtype part, int width, LLVMValueRef address,
                         LLVMValueRef mask)
{
    LLVMTypeRef type = pj_lanes_type(e, part, width);
    int alignment = pj_dtypes[part].size;
    if (!mask) {
        LLVMValueRef value = LLVMBuildLoad2(e->builder, type, address, "");
        LLVMSetAlignment(value, (unsigned)alignment);
        return value;
    }
    LLVMTypeRef types[] = {LLVMVectorType(pj_element_type(type), (unsigned)width),
                           pj_pointer_type(e)};
    LLVMTypeRef mask_type = LLVMVectorType(pj_int_type(e, 1), (unsigned)width);
    LLVMValueRef args[] = {address, pj_int_constant(pj_int_type(e, 32), alignment),
                           LLVMBuildBitCast(e->builder, mask, mask_type, ""),
                           LLVMConstNull(types[0])};
    LLVMValueRef value = pj_emit_overloaded(e, "llvm.masked.load", 2, types, 4, args);
    return LLVMBuildBitCast(e->builder, value, type, "");
}

static void store(pj_emitter *e, pj_dtype part, LLVMValueRef value, LLVMValueRef address,
                  LLVMValueRef mask)
{
    int alignment = pj_dtypes[part].size;
    if (!mask) {
        LLVMSetAlignment(LLVMBuildStore(e->builder, value, address), (unsigned)alignment);
        return;
    }
    unsigned width = (unsigned)pj_width_of(value);
    LLVMTypeRef types[] = {LLVMVectorType(pj_lanes_type(e, part, 1), width), pj_pointer_type(e)};
    LLVMValueRef args[] = {
        LLVMBuildBitCast(e->builder, value, types[0], ""), address,
        pj_int_constant(pj_int_type(e, 32), alignment),
        LLVMBuildBitCast(e->builder, mask, LLVMVectorType(pj_int_type(e, 1), width), "")};
    pj_emit_overloaded(e, "llvm.masked.store", 2, types, 4, args);
}

static LLVMValueRef interleave(pj_emitter *e, LLVMValueRef even, LLVMValueRef odd)
{
    int width = pj_width_of(even);
    LLVMValueRef order[2 * width];
    for (int i = 0; i < 2 * width; i++)
        order[i] = pj_int_constant(pj_int_type(e, 32), i / 2 + i % 2 * width);
    return LLVMBuildShuffleVector(e->builder, even, odd,
                                  LLVMConstVector(order, 2 * (unsigned)width), "");
}

static LLVMValueRef every_other(pj_emitter *e, LLVMValueRef pairs, int first)
{
    return LLVMBuildShuffleVector(e->builder, pairs, pairs,
                                  pj_lane_numbers(e, 32, first, 2, pj_width_of(pairs) / 2), "");
}

pj_lanes pj_emit_load(pj_emitter *e, pj_dtype dtype, int width, LLVMValueRef address,
                      LLVMValueRef mask)
{
    pj_dtype part = pj_real_dtype(dtype);
    pj_lanes value = {dtype, width, NULL, NULL};
    if (dtype == PJ_BOOL) {
        value.real = LLVMBuildIsNotNull(e->builder, load(e, PJ_U8, width, address, mask), "");
    } else if (!pj_is_complex(dtype)) {
        value.real = load(e, dtype, width, address, mask);
    } else if (width == 1) {
        value.real = load(e, part, 1, address, mask);
        value.imag =
            load(e, part, 1, pj_emit_offset(e, address, pj_i64(e, pj_dtypes[part].size)), mask);
    } else {
        LLVMValueRef pairs =
            load(e, part, 2 * width, address, mask ? interleave(e, mask, mask) : NULL);
        value.real = every_other(e, pairs, 0);
        value.imag = every_other(e, pairs, 1);
    }
    return value;
}

void pj_emit_store(pj_emitter *e, pj_lanes value, LLVMValueRef address, LLVMValueRef mask)
{
    pj_dtype part = pj_real_dtype(value.dtype);
    if (value.dtype == PJ_BOOL) {
        LLVMTypeRef bytes = pj_lanes_type(e, PJ_U8, value.width);
        store(e, PJ_U8, LLVMBuildZExt(e->builder, value.real, bytes, ""), address, mask);
    } else if (!value.imag) {
        store(e, part, value.real, address, mask);
    } else if (value.width == 1) {
        store(e, part, value.real, address, mask);
        store(e, part, value.imag, pj_emit_offset(e, address, pj_i64(e, pj_dtypes[part].size)),
              mask);
    } else {
        store(e, part, interleave(e, value.real, value.imag), address,
              mask ? interleave(e, mask, mask) : NULL);
    }
}
