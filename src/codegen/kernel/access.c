#include "src/codegen/kernel/access.h"

pj_window pj_tail(pj_emitter *e, int width, LLVMValueRef count)
{
    LLVMValueRef bits = LLVMBuildShl(e->builder, pj_i64(e, 1), count, "");
    bits = LLVMBuildTrunc(e->builder, pj_minus(e, bits, pj_i64(e, 1)), pj_int_type(e, width), "");
    LLVMTypeRef type = pj_lanes_type(e, PJ_BOOL, width);
    return (pj_window){width, count, LLVMBuildBitCast(e->builder, bits, type, "")};
}

static bool is_dense(pj_dtype dtype, LLVMValueRef stride)
{
    return pj_is_known(stride, pj_dtypes[dtype].size);
}

static bool can_mask(const pj_emitter *e, pj_dtype dtype, LLVMValueRef stride)
{
    return is_dense(dtype, stride) && (e->target->masked_memory || (e->target->vector_bytes >= 32 &&
                                                                    pj_dtypes[dtype].size >= 4));
}

static LLVMValueRef element_at(pj_emitter *e, LLVMValueRef address, LLVMValueRef index,
                               LLVMValueRef stride)
{
    return pj_emit_offset(e, address, pj_times(e, index, stride));
}

/* Separate loads beat the processor's own gathers. */
static pj_lanes gather(pj_emitter *e, pj_dtype dtype, int width, LLVMValueRef address,
                       LLVMValueRef stride)
{
    LLVMValueRef nothing = LLVMGetPoison(pj_lanes_type(e, dtype, width));
    pj_lanes value = {dtype, width, nothing, pj_is_complex(dtype) ? nothing : NULL};
    for (int lane = 0; lane < width; lane++) {
        LLVMValueRef index = pj_i64(e, lane);
        pj_lanes one = pj_emit_load(e, dtype, 1, element_at(e, address, index, stride), NULL);
        value.real = LLVMBuildInsertElement(e->builder, value.real, one.real, index, "");
        if (value.imag)
            value.imag = LLVMBuildInsertElement(e->builder, value.imag, one.imag, index, "");
    }
    return value;
}

static void copy_elements(pj_emitter *e, pj_dtype dtype, LLVMValueRef count, LLVMValueRef to,
                          LLVMValueRef to_stride, LLVMValueRef from, LLVMValueRef from_stride)
{
    pj_counter lanes = pj_for(e, pj_i64(e, 0), count, 1);
    pj_lanes one = pj_emit_load(e, dtype, 1, element_at(e, from, lanes.index, from_stride), NULL);
    pj_emit_store(e, one, element_at(e, to, lanes.index, to_stride), NULL);
    pj_end_for(e, &lanes);
}

pj_lanes pj_read(pj_emitter *e, const pj_window *window, pj_dtype dtype, LLVMValueRef address,
                 LLVMValueRef stride)
{
    int width = window->width;
    if (!window->count && (width == 1 || is_dense(dtype, stride)))
        return pj_emit_load(e, dtype, width, address, NULL);
    if (!window->count)
        return gather(e, dtype, width, address, stride);

    pj_lanes first = pj_emit_broadcast(e, pj_emit_load(e, dtype, 1, address, NULL), width);
    if (can_mask(e, dtype, stride))
        return pj_choose(e, window->mask, pj_emit_load(e, dtype, width, address, window->mask),
                         first);
    int size = pj_dtypes[dtype].size;
    LLVMValueRef buffer = pj_emit_stack_buffer(e, (int64_t)width * size);
    pj_emit_store(e, first, buffer, NULL);
    copy_elements(e, dtype, window->count, buffer, pj_i64(e, size), address, stride);
    return pj_emit_load(e, dtype, width, buffer, NULL);
}

pj_lanes pj_positions(pj_emitter *e, const pj_window *window, LLVMValueRef first,
                      LLVMValueRef stride)
{
    int width = window->width;
    LLVMValueRef lanes = width == 1 ? pj_i64(e, 0) : pj_lane_numbers(e, 64, 0, 1, width);
    if (window->count)
        lanes =
            LLVMBuildSelect(e->builder, window->mask, lanes, LLVMConstNull(LLVMTypeOf(lanes)), "");
    lanes = pj_times(e, lanes, pj_emit_splat(e, stride, width));
    return (pj_lanes){PJ_I64, width, pj_plus(e, pj_emit_splat(e, first, width), lanes), NULL};
}

void pj_write(pj_emitter *e, const pj_window *window, pj_lanes value, LLVMValueRef address,
              LLVMValueRef stride)
{
    pj_dtype dtype = value.dtype;
    if (window->count ? can_mask(e, dtype, stride) : is_dense(dtype, stride)) {
        pj_emit_store(e, value, address, window->mask);
    } else if (window->count) {
        int size = pj_dtypes[dtype].size;
        LLVMValueRef buffer = pj_emit_stack_buffer(e, (int64_t)value.width * size);
        pj_emit_store(e, value, buffer, NULL);
        copy_elements(e, dtype, window->count, address, stride, buffer, pj_i64(e, size));
    } else {
        for (int lane = 0; lane < value.width; lane++)
            pj_emit_store(e, pj_lanes_slice(e, value, lane, 1),
                          element_at(e, address, pj_i64(e, lane), stride), NULL);
    }
}
