/* Conversions between dtypes. Float16 is done with bits, so that it needs no library. */
#include <float.h>
#include <math.h>

#include "protocol/target.h"
#include "src/codegen/arithmetic.h"

enum { HALF_FRACTION = 10, HALF_BIAS = 15, HALF_INFINITY = 0x7c00, HALF_SIGN = 0x8000 };

static LLVMValueRef with(pj_emitter *e, LLVMValueRef value, LLVMOpcode opcode, int64_t constant)
{
    return LLVMBuildBinOp(e->builder, opcode, value, pj_int_constant(LLVMTypeOf(value), constant),
                          "");
}

static pj_lanes from_half(pj_emitter *e, pj_lanes half)
{
    LLVMBuilderRef builder = e->builder;
    LLVMTypeRef type = pj_lanes_type(e, PJ_F32, half.width);
    LLVMValueRef bits = LLVMBuildZExt(builder, half.real, pj_lanes_type(e, PJ_I32, half.width), "");
    LLVMValueRef size = with(e, bits, LLVMAnd, HALF_SIGN - 1);
    LLVMValueRef moved = with(e, size, LLVMShl, FLT_MANT_DIG - 1 - HALF_FRACTION);
    LLVMValueRef normal =
        with(e, moved, LLVMAdd, (FLT_MAX_EXP - 1 - HALF_BIAS) << (FLT_MANT_DIG - 1));
    LLVMValueRef tiny = LLVMBuildFMul(builder, LLVMBuildSIToFP(builder, size, type, ""),
                                      pj_float_constant(type, 0x1p-24), "");
    LLVMValueRef result = pj_emit_select(e, pj_emit_test(e, size, LLVMIntULT, 1 << HALF_FRACTION),
                                         pj_emit_bits(e, tiny), normal);
    result = pj_emit_select(e, pj_emit_test(e, size, LLVMIntUGE, HALF_INFINITY),
                            with(e, moved, LLVMOr, 0x7f800000), result);
    result =
        LLVMBuildOr(builder, result, with(e, with(e, bits, LLVMAnd, HALF_SIGN), LLVMShl, 16), "");
    return (pj_lanes){PJ_F32, half.width, LLVMBuildBitCast(builder, result, type, ""), NULL};
}

/* Raises the flags that squaring a float32 raises, if any lane of the mask is set. */
static void raise_by_squaring(pj_emitter *e, LLVMValueRef mask, double value)
{
    pj_lanes square = {PJ_F32, pj_width_of(mask), NULL, NULL};
    LLVMTypeRef type = pj_lanes_type(e, PJ_F32, square.width);
    LLVMValueRef factor = pj_emit_opaque(
        e, pj_emit_select(e, mask, pj_float_constant(type, value), LLVMConstNull(type)));
    square.real = LLVMBuildFMul(e->builder, factor, factor, "");
    pj_emit_keep(e, square);
}

static LLVMValueRef to_half(pj_emitter *e, pj_lanes value)
{
    LLVMBuilderRef builder = e->builder;
    bool single = value.dtype == PJ_F32;
    int fraction = (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1, dropped = fraction - HALF_FRACTION;
    int64_t rebias = (int64_t)((single ? FLT_MAX_EXP : DBL_MAX_EXP) - 1 - HALF_BIAS) << fraction;
    LLVMValueRef size = pj_emit_fabs(e, value.real), bits = pj_emit_bits(e, size);
    LLVMTypeRef words = LLVMTypeOf(bits);

    LLVMValueRef odd = with(e, with(e, bits, LLVMLShr, dropped), LLVMAnd, 1);
    LLVMValueRef result = with(e, LLVMBuildAdd(builder, bits, odd, ""), LLVMAdd,
                               ((int64_t)1 << (dropped - 1)) - 1 - rebias);
    result = with(e, result, LLVMLShr, dropped);

    /* Adding a number whose last place is the smallest half rounds a subnormal one into it. */
    LLVMValueRef shifter = pj_float_constant(LLVMTypeOf(size), ldexp(1, fraction - 24));
    LLVMValueRef shifted = LLVMBuildFAdd(builder, size, shifter, "");
    LLVMValueRef tiny = pj_emit_ftest(e, size, LLVMRealOLT, 0x1p-14);
    LLVMValueRef huge = pj_emit_ftest(e, size, LLVMRealOGE, 65520);
    result =
        pj_emit_select(e, tiny, with(e, pj_emit_bits(e, shifted), LLVMAnd, HALF_SIGN - 1), result);
    result = pj_emit_select(e, huge, pj_int_constant(words, HALF_INFINITY), result);
    result =
        pj_emit_select(e, pj_emit_ftest(e, size, LLVMRealUNO, 0),
                       pj_int_constant(words, HALF_INFINITY | 1 << (HALF_FRACTION - 1)), result);
    if (e->watches_flags)
        raise_by_squaring(
            e, LLVMBuildAnd(builder, huge, pj_emit_ftest(e, size, LLVMRealUNE, INFINITY), ""),
            0x1p100);
    if (e->watches_flags && e->graph->careful) {
        LLVMValueRef inexact =
            pj_emit_fcmp(e, LLVMRealUNE, LLVMBuildFSub(builder, shifted, shifter, ""), size);
        raise_by_squaring(e, LLVMBuildAnd(builder, tiny, inexact, ""), 0x1p-100);
    }
    LLVMValueRef sign = with(e, pj_emit_bits(e, value.real), LLVMLShr, single ? 16 : 48);
    result = LLVMBuildOr(builder, result, with(e, sign, LLVMAnd, HALF_SIGN), "");
    return LLVMBuildTrunc(builder, result, pj_lanes_type(e, PJ_F16, value.width), "");
}

/* C converts a float to a narrow type through the signed one that the processor has. */
static pj_dtype conversion_dtype(pj_dtype dtype)
{
    return dtype == PJ_U32 || pj_dtypes[dtype].size == 8 ? PJ_I64 : PJ_I32;
}

static LLVMValueRef fits(pj_emitter *e, LLVMValueRef value, pj_dtype through)
{
    double limit = through == PJ_I64 ? 0x1p63 : 0x1p31;
    LLVMValueRef whole = pj_emit_intrinsic(e, "llvm.trunc", 1, &value);
    return LLVMBuildAnd(e->builder, pj_emit_ftest(e, whole, LLVMRealOGE, -limit),
                        pj_emit_ftest(e, value, LLVMRealOLT, limit), "");
}

/* The upper half of uint64 is converted from 2^63 less. */
static LLVMValueRef lower_half(pj_emitter *e, LLVMValueRef value, LLVMValueRef *is_upper)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    *is_upper = pj_emit_ftest(e, value, LLVMRealOGE, 0x1p63);
    LLVMValueRef excess =
        pj_emit_select(e, *is_upper, pj_float_constant(type, 0x1p63), LLVMConstNull(type));
    return LLVMBuildFSub(e->builder, value, excess, "");
}

LLVMValueRef pj_emit_cast_is_invalid(pj_emitter *e, pj_lanes value, pj_dtype dtype)
{
    LLVMValueRef real = value.dtype == PJ_F16 ? from_half(e, value).real : value.real, upper = NULL;
    if (dtype == PJ_U64)
        real = lower_half(e, real, &upper);
    return LLVMBuildNot(e->builder, fits(e, real, conversion_dtype(dtype)), "");
}

static LLVMValueRef to_integer(pj_emitter *e, pj_lanes value, pj_dtype dtype)
{
    LLVMBuilderRef builder = e->builder;
    pj_dtype through = conversion_dtype(dtype);
    LLVMTypeRef wide = pj_lanes_type(e, through, value.width),
                type = pj_lanes_type(e, dtype, value.width);
    LLVMValueRef real = value.real, upper = NULL;
    if (PJ_CASTS_SATURATE) {
        bool exact = pj_dtypes[dtype].size >= 4;
        LLVMTypeRef types[] = {exact ? type : wide, LLVMTypeOf(real)};
        const char *name = pj_is_signed(dtype) ? "llvm.fptosi.sat" : "llvm.fptoui.sat";
        return LLVMBuildTruncOrBitCast(builder, pj_emit_overloaded(e, name, 2, types, 1, &real),
                                       type, "");
    }
    if (dtype == PJ_U64)
        real = lower_half(e, real, &upper);
    LLVMValueRef result = LLVMBuildFPToSI(builder, real, wide, "");
    if (e->watches_flags) /* The select below must not mask the conversion's flag. */
        pj_emit_keep(e, (pj_lanes){through, value.width, result, NULL});
    /* The most negative number is what the lanes that fail this test become anyway. */
    LLVMValueRef inside =
        pj_emit_ftest(e, pj_emit_fabs(e, real), LLVMRealOLT, through == PJ_I64 ? 0x1p63 : 0x1p31);
    result = pj_emit_select(e, inside, result,
                            pj_int_constant(wide, through == PJ_I64 ? INT64_MIN : INT32_MIN));
    if (upper)
        result = pj_emit_select(e, upper, with(e, result, LLVMXor, INT64_MIN), result);
    return LLVMBuildTruncOrBitCast(builder, result, type, "");
}

static LLVMValueRef cast_real(pj_emitter *e, pj_lanes value, pj_dtype dtype)
{
    LLVMBuilderRef builder = e->builder;
    LLVMTypeRef type = pj_lanes_type(e, dtype, value.width);
    if (value.dtype == dtype)
        return value.real;
    if (value.dtype == PJ_F16)
        value = from_half(e, value);
    if (!pj_is_float(value.dtype)) {
        bool is_signed = pj_is_signed(value.dtype);
        if (dtype == PJ_BOOL)
            return LLVMBuildIsNotNull(builder, value.real, "");
        if (pj_is_integer(dtype))
            return LLVMBuildIntCast2(builder, value.real, type, is_signed, "");
        value.dtype = dtype == PJ_F16 ? PJ_F32 : dtype;
        value.real = LLVMBuildCast(builder, is_signed ? LLVMSIToFP : LLVMUIToFP, value.real,
                                   pj_lanes_type(e, value.dtype, value.width), "");
    }
    if (dtype == PJ_BOOL)
        return pj_emit_ftest(e, value.real, LLVMRealUNE, 0);
    if (pj_is_integer(dtype))
        return to_integer(e, value, dtype);
    return dtype == PJ_F16 ? to_half(e, value) : LLVMBuildFPCast(builder, value.real, type, "");
}

pj_lanes pj_emit_cast(pj_emitter *e, pj_lanes value, pj_dtype dtype)
{
    pj_dtype part = pj_real_dtype(dtype);
    pj_lanes real = {pj_real_dtype(value.dtype), value.width, value.real, NULL};
    pj_lanes imag = {real.dtype, value.width, value.imag, NULL};
    pj_lanes result = {dtype, value.width, cast_real(e, real, part), NULL};
    if (pj_is_complex(dtype))
        result.imag =
            value.imag ? cast_real(e, imag, part) : LLVMConstNull(LLVMTypeOf(result.real));
    else if (dtype == PJ_BOOL && value.imag)
        result.real = LLVMBuildOr(e->builder, result.real, cast_real(e, imag, PJ_BOOL), "");
    return result;
}
