/* The inline primitives, by kind of operand. Only src/codegen/prim.c and its parts use this. */
#pragma once

#include "src/codegen/math/math.h"
#include "src/codegen/prim.h"

enum { PJ_MAX_OPERANDS = 4 };

/* Each gives the `real` of its result. Integers include bools; floats are float32 and float64. */
LLVMValueRef pj_emit_integer(pj_emitter *e, pj_prim prim, const pj_lanes *args);
LLVMValueRef pj_emit_float(pj_emitter *e, pj_prim prim, const pj_lanes *args);
/* Floor division, remainder and fmod of floats. Needs fused multiply-add. */
pj_math_result pj_emit_float_division(pj_emitter *e, pj_prim prim, const pj_lanes *args);
/* Products are `fused` as in NumPy's loops, or not, as for its scalars and Python's. */
pj_lanes pj_emit_complex(pj_emitter *e, pj_prim prim, const pj_lanes *args, bool fused);
pj_lanes pj_emit_cast(pj_emitter *e, pj_lanes value, pj_dtype dtype);
/* The lanes of a float whose cast to an integer type is an invalid operation. */
LLVMValueRef pj_emit_cast_is_invalid(pj_emitter *e, pj_lanes value, pj_dtype dtype);

/* The libm function that computes a scalar node, or NULL. */
const char *pj_libm_name(const pj_node *node);
/* The same value, hidden from the optimiser. */
LLVMValueRef pj_emit_opaque(pj_emitter *e, LLVMValueRef value);

static inline LLVMValueRef pj_emit_select(pj_emitter *e, LLVMValueRef condition, LLVMValueRef yes,
                                          LLVMValueRef no)
{
    return LLVMBuildSelect(e->builder, condition, yes, no, "");
}

/* Compares integers with a constant. */
static inline LLVMValueRef pj_emit_test(pj_emitter *e, LLVMValueRef value,
                                        LLVMIntPredicate predicate, int64_t constant)
{
    return LLVMBuildICmp(e->builder, predicate, value, pj_int_constant(LLVMTypeOf(value), constant),
                         "");
}

static inline LLVMValueRef pj_emit_ftest(pj_emitter *e, LLVMValueRef value,
                                         LLVMRealPredicate predicate, double constant)
{
    return pj_emit_fcmp(e, predicate, value, pj_float_constant(LLVMTypeOf(value), constant));
}

static inline LLVMValueRef pj_emit_fabs(pj_emitter *e, LLVMValueRef value)
{
    return pj_emit_intrinsic(e, "llvm.fabs", 1, &value);
}

/* A float's bits, as an integer. */
static inline LLVMValueRef pj_emit_bits(pj_emitter *e, LLVMValueRef value)
{
    bool single = LLVMGetTypeKind(pj_element_type(LLVMTypeOf(value))) == LLVMFloatTypeKind;
    LLVMTypeRef type = pj_lanes_type(e, single ? PJ_I32 : PJ_I64, pj_width_of(value));
    return LLVMBuildBitCast(e->builder, value, type, "");
}
