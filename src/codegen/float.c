/* Primitives on float32 and float64. */
#include <float.h>
#include <math.h>

#include "src/codegen/arithmetic.h"

static LLVMValueRef number(LLVMValueRef like, double value)
{
    return pj_float_constant(LLVMTypeOf(like), value);
}

static LLVMValueRef is_nan(pj_emitter *e, LLVMValueRef value)
{
    return pj_emit_ftest(e, value, LLVMRealUNO, 0);
}

static LLVMValueRef copy_sign(pj_emitter *e, LLVMValueRef magnitude, LLVMValueRef sign)
{
    return pj_emit_intrinsic(e, "llvm.copysign", 2, (LLVMValueRef[]){magnitude, sign});
}

/* Of two equal numbers, which may be zeros of either sign, NumPy's loops give the second. */
static LLVMValueRef extremum(pj_emitter *e, pj_prim prim, LLVMValueRef a, LLVMValueRef b)
{
    bool largest = prim == PJ_PRIM_MAXIMUM || prim == PJ_PRIM_FMAX;
    bool propagates = prim == PJ_PRIM_MAXIMUM || prim == PJ_PRIM_MINIMUM;
    if (propagates && LLVMIsConstant(b) && LLVMIsNull(is_nan(e, b)))
        return pj_emit_select(e, pj_emit_fcmp(e, largest ? LLVMRealOLE : LLVMRealOGE, a, b), b, a);
    LLVMValueRef beats = pj_emit_fcmp(e, largest ? LLVMRealOGT : LLVMRealOLT, a, b);
    return pj_emit_select(e, is_nan(e, propagates ? a : b), a, pj_emit_select(e, beats, a, b));
}

static LLVMValueRef sign(pj_emitter *e, LLVMValueRef a)
{
    LLVMValueRef zero_or_nan = LLVMBuildFAdd(e->builder, a, number(a, 0), "");
    return pj_emit_select(e, pj_emit_ftest(e, a, LLVMRealUEQ, 0), zero_or_nan,
                          copy_sign(e, number(a, 1), a));
}

LLVMValueRef pj_emit_float(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    static const LLVMOpcode opcodes[PJ_PRIM_COUNT] = {[PJ_PRIM_ADD] = LLVMFAdd,
                                                      [PJ_PRIM_SUBTRACT] = LLVMFSub,
                                                      [PJ_PRIM_MULTIPLY] = LLVMFMul,
                                                      [PJ_PRIM_DIVIDE] = LLVMFDiv};
    static const LLVMRealPredicate predicates[PJ_PRIM_COUNT] = {
        [PJ_PRIM_LESS] = LLVMRealOLT,    [PJ_PRIM_LESS_EQUAL] = LLVMRealOLE,
        [PJ_PRIM_GREATER] = LLVMRealOGT, [PJ_PRIM_GREATER_EQUAL] = LLVMRealOGE,
        [PJ_PRIM_EQUAL] = LLVMRealOEQ,   [PJ_PRIM_NOT_EQUAL] = LLVMRealUNE};
    static const char *const intrinsics[PJ_PRIM_COUNT] = {
        [PJ_PRIM_ABSOLUTE] = "llvm.fabs", [PJ_PRIM_SQRT] = "llvm.sqrt",
        [PJ_PRIM_FLOOR] = "llvm.floor",   [PJ_PRIM_CEIL] = "llvm.ceil",
        [PJ_PRIM_TRUNC] = "llvm.trunc",   [PJ_PRIM_RINT] = "llvm.rint"};
    LLVMValueRef a = args[0].real;
    if (opcodes[prim])
        return LLVMBuildBinOp(e->builder, opcodes[prim], a, args[1].real, "");
    if (predicates[prim])
        return pj_emit_fcmp(e, predicates[prim], a, args[1].real);
    if (intrinsics[prim])
        return pj_emit_intrinsic(e, intrinsics[prim], 1, &a);
    switch (prim) {
    case PJ_PRIM_NEGATIVE:
        return LLVMBuildFNeg(e->builder, a, "");
    case PJ_PRIM_SIGN:
        return sign(e, a);
    case PJ_PRIM_COPYSIGN:
        return copy_sign(e, a, args[1].real);
    case PJ_PRIM_SQUARE:
        return LLVMBuildFMul(e->builder, a, a, "");
    case PJ_PRIM_RECIPROCAL:
        return LLVMBuildFDiv(e->builder, number(a, 1), a, "");
    case PJ_PRIM_MAXIMUM:
    case PJ_PRIM_MINIMUM:
    case PJ_PRIM_FMAX:
    case PJ_PRIM_FMIN:
        return extremum(e, prim, a, args[1].real);
    case PJ_PRIM_ISNAN:
        return is_nan(e, a);
    case PJ_PRIM_ISINF:
        return pj_emit_ftest(e, pj_emit_fabs(e, a), LLVMRealOEQ, INFINITY);
    case PJ_PRIM_ISFINITE:
        return pj_emit_ftest(e, pj_emit_fabs(e, a), LLVMRealOLT, INFINITY);
    case PJ_PRIM_SIGNBIT:
        return pj_emit_test(e, pj_emit_bits(e, a), LLVMIntSLT, 0);
    default: /* A real number is its own conjugate. */
        return a;
    }
}

/* Whether both are finite, the divisor is normal, and the quotient's integer part is exact. */
static LLVMValueRef divides_exactly(pj_emitter *e, const pj_lanes *args)
{
    bool single = args[0].dtype == PJ_F32;
    int64_t fraction = (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
    int64_t infinity = (int64_t)(single ? 0xff : 0x7ff) << fraction;
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef a = pj_emit_bits(e, pj_emit_fabs(e, args[0].real));
    LLVMValueRef b = pj_emit_bits(e, pj_emit_fabs(e, args[1].real));
    LLVMValueRef normal =
        LLVMBuildAnd(builder, pj_emit_test(e, b, LLVMIntSGE, (int64_t)1 << fraction),
                     pj_emit_test(e, b, LLVMIntSLT, infinity), "");
    LLVMValueRef near =
        pj_emit_test(e, LLVMBuildSub(builder, a, b, ""), LLVMIntSLT, fraction << fraction);
    return LLVMBuildAnd(builder, LLVMBuildAnd(builder, normal, near, ""),
                        pj_emit_test(e, a, LLVMIntSLT, infinity), "");
}

/* The rounded quotient is right or one too large, and either way the fused remainder is exact. */
static LLVMValueRef exact_fmod(pj_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef x = pj_emit_fabs(e, a), y = pj_emit_fabs(e, b);
    LLVMValueRef ratio = LLVMBuildFDiv(builder, x, y, "");
    LLVMValueRef whole = LLVMBuildFNeg(builder, pj_emit_intrinsic(e, "llvm.trunc", 1, &ratio), "");
    LLVMValueRef rest = pj_emit_intrinsic(e, "llvm.fma", 3, (LLVMValueRef[]){whole, y, x});
    LLVMValueRef owed = pj_emit_select(e, pj_emit_ftest(e, rest, LLVMRealOLT, 0), y, number(a, 0));
    return copy_sign(e, LLVMBuildFAdd(builder, rest, owed, ""), a);
}

/* Python's and NumPy's floor division: the multiple below, divided, then snapped to an integer. */
static LLVMValueRef floored_quotient(pj_emitter *e, LLVMValueRef a, LLVMValueRef b,
                                     LLVMValueRef rest, LLVMValueRef crosses)
{
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef zero = number(a, 0), one = number(a, 1);
    LLVMValueRef ratio = LLVMBuildFDiv(builder, LLVMBuildFSub(builder, a, rest, ""), b, "");
    ratio = LLVMBuildFSub(builder, ratio, pj_emit_select(e, crosses, one, zero), "");
    LLVMValueRef whole = pj_emit_intrinsic(e, "llvm.floor", 1, &ratio);
    LLVMValueRef up = pj_emit_ftest(e, LLVMBuildFSub(builder, ratio, whole, ""), LLVMRealOGT, 0.5);
    whole = LLVMBuildFAdd(builder, whole, pj_emit_select(e, up, one, zero), "");
    return copy_sign(e, whole, LLVMBuildFMul(builder, a, copy_sign(e, one, b), ""));
}

pj_math_result pj_emit_float_division(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef usual = divides_exactly(e, args), a = args[0].real, b = args[1].real;
    if (e->watches_flags) {
        a = pj_emit_opaque(e, pj_emit_select(e, usual, a, number(a, 1)));
        b = pj_emit_opaque(e, pj_emit_select(e, usual, b, number(b, 1)));
    }
    LLVMValueRef rest = exact_fmod(e, a, b);
    pj_math_result result = {rest, LLVMBuildNot(builder, usual, "")};
    if (prim == PJ_PRIM_FMOD)
        return result;
    LLVMValueRef signs = LLVMBuildXor(builder, pj_emit_bits(e, a), pj_emit_bits(e, b), "");
    LLVMValueRef crosses = LLVMBuildAnd(builder, pj_emit_test(e, signs, LLVMIntSLT, 0),
                                        pj_emit_ftest(e, rest, LLVMRealUNE, 0), "");
    if (prim == PJ_PRIM_FLOOR_DIVIDE) {
        result.value = floored_quotient(e, a, b, rest, crosses);
    } else {
        LLVMValueRef owed = pj_emit_opaque(e, pj_emit_select(e, crosses, b, number(b, 0)));
        result.value = copy_sign(e, LLVMBuildFAdd(builder, rest, owed, ""), b);
    }
    return result;
}
