#include "src/codegen/math/ops.h"

pj_math pj_math_for(pj_emitter *emitter, pj_dtype dtype, int width)
{
    bool single = dtype == PJ_F32;
    return (pj_math){
        .emitter = emitter,
        .builder = emitter->builder,
        .real = pj_lanes_type(emitter, dtype, width),
        .integer = pj_lanes_type(emitter, single ? PJ_I32 : PJ_I64, width),
        .single = single,
        .fraction_bits = single ? 23 : 52,
        .bias = single ? 127 : 1023,
    };
}

/* Over coefficients first, first + step, and so on. */
static LLVMValueRef horner(const pj_math *m, const pj_polynomial *polynomial, int first, int step,
                           LLVMValueRef x)
{
    LLVMValueRef coefficient = number(m, polynomial->coefficients[first]);
    if (first + step >= polynomial->count)
        return coefficient;
    return mul_add(m, horner(m, polynomial, first + step, step, x), x, coefficient);
}

LLVMValueRef pj_math_polynomial(const pj_math *m, const pj_polynomial *polynomial, LLVMValueRef x)
{
    if (polynomial->count < 7)
        return horner(m, polynomial, 0, 1, x);
    /* Two chains halve the latency. The constant term goes last, so that it is rounded once. */
    LLVMValueRef square = mul(m, x, x);
    LLVMValueRef odd = horner(m, polynomial, 1, 2, square);
    LLVMValueRef even = horner(m, polynomial, 2, 2, square);
    return mul_add(m, mul_add(m, even, x, odd), x, number(m, polynomial->coefficients[0]));
}

pj_rounded pj_math_round(const pj_math *m, LLVMValueRef a, LLVMValueRef b, int places)
{
    /* A sum of this size has no bits left for what is to be rounded away. */
    LLVMValueRef shifter = number(m, ldexp(1.5, m->fraction_bits - places));
    LLVMValueRef shifted = mul_add(m, a, b, shifter);
    return (pj_rounded){sub(m, shifted, shifter), bits_of(m, shifted)};
}

pj_math_result pj_math_pass_nan(const pj_math *m, LLVMValueRef x, pj_math_result result)
{
    LLVMValueRef not_nan = compare(m, magnitude_bits(m, x), LLVMIntSLE, number_bits(m, INFINITY));
    return (pj_math_result){choose(m, not_nan, result.value, x),
                            result.rare ? bit_and(m, result.rare, not_nan) : NULL};
}

LLVMValueRef pj_math_is_tiny(const pj_math *m, LLVMValueRef x, int exponent)
{
    LLVMValueRef one = integer(m, 1);
    LLVMValueRef limit = int_sub(m, number_bits(m, ldexp(1, exponent)), one);
    return compare(m, int_sub(m, magnitude_bits(m, x), one), LLVMIntULT, limit);
}
