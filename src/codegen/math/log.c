/* Logarithms. With x = 2**k (1 + f) and s = f / (2 + f), log x = k ln 2 + 2 atanh(s). */
#include "src/codegen/math/functions.h"

/* (log(1 + f) - f + f**2 / 2) / f**3. In float32 this is cheaper than dividing to get s. */
static const pj_polynomial log_single = {8,
                                         {0x1.555554p-2, -0x1.000226p-2, 0x1.99a008p-3,
                                          -0x1.54724ep-3, 0x1.22da1ep-3, -0x1.0d84fap-3,
                                          0x1.055b28p-3, -0x1.38b5fcp-4}};
/* (2 atanh(s) - 2 s) / s**3 in s**2. */
static const pj_polynomial log_double = {
    7,
    {0x1.5555555555592p-1, 0x1.999999997ff06p-2, 0x1.24924941e3142p-2, 0x1.c71c5212773e6p-3,
     0x1.74663d61a4c2bp-3, 0x1.39a1db65ad7d9p-3, 0x1.2f0450326cc05p-3}};

/* (2 atanh(s) - 2 s - 2 s**3 / 3) / s**5 in s**2. */
static const pj_polynomial pair_single = {3, {0x1.999ap-2, 0x1.24527cp-2, 0x1.dfa256p-3}};
static const pj_polynomial pair_double = {
    7,
    {0x1.9999999999b3p-2, 0x1.2492492457d66p-2, 0x1.c71c722d65c5cp-3, 0x1.745ce9e37567ap-3,
     0x1.3b1eec0bd3c4bp-3, 0x1.0f7fe901ca942p-3, 0x1.0e42b6baf053ap-3}};

typedef struct {
    LLVMValueRef k, f;
} factors;

/* 1 + f lies between sqrt(1/2) and sqrt(2), whatever the bits of x. */
static factors factorise(const pj_math *m, LLVMValueRef x)
{
    LLVMValueRef lowest = number_bits(m, M_SQRT1_2);
    LLVMValueRef moved = int_add(m, bits_of(m, x), int_sub(m, number_bits(m, 1), lowest));
    LLVMValueRef fraction = bit_and(m, moved, int_sub(m, smallest_normal_bits(m), integer(m, 1)));
    LLVMValueRef exponent = LLVMBuildLShr(m->builder, moved, integer(m, m->fraction_bits), "");
    /* AVX2 cannot convert an int64, so the exponent becomes the low bits of a large float. */
    double large = ldexp(1, m->fraction_bits);
    LLVMValueRef k = from_bits(m, bit_or(m, exponent, number_bits(m, large)));
    return (factors){sub(m, k, number(m, large + m->bias)),
                     sub(m, from_bits(m, int_add(m, fraction, lowest)), number(m, 1))};
}

/* log(1 + f) - f + f**2 / 2, plus an addend. */
static LLVMValueRef higher_terms(const pj_math *m, LLVMValueRef f, LLVMValueRef addend)
{
    if (m->single)
        return mul_add(m, mul(m, mul(m, f, f), f), pj_math_polynomial(m, &log_single, f), addend);
    LLVMValueRef s = divide(m, f, add(m, f, number(m, 2))), z = mul(m, s, s);
    LLVMValueRef half_square = mul(m, mul(m, f, number(m, 0.5)), f);
    return mul_add(m, s, mul_add(m, z, pj_math_polynomial(m, &log_double, z), half_square), addend);
}

pj_math_result pj_math_log(const pj_math *m, LLVMValueRef x)
{
    factors parts = factorise(m, x);
    pj_pair ln2 = signed_ln2(m, 1);
    LLVMValueRef sum = higher_terms(m, parts.f, mul(m, parts.k, ln2.low));
    sum = mul_add(m, mul(m, parts.f, number(m, 0.5)), negate(m, parts.f), sum);
    sum = mul_add(m, parts.k, ln2.high, add(m, parts.f, sum));
    return (pj_math_result){sum, is_abnormal(m, bits_of(m, x))};
}

pj_pair pj_math_log_pair(const pj_math *m, LLVMValueRef x)
{
    factors parts = factorise(m, x);
    LLVMValueRef two = number(m, 2), f = parts.f;
    LLVMValueRef inverse = divide(m, number(m, 1), add(m, f, two)), s = mul(m, f, inverse);
    LLVMValueRef remainder = mul_add(m, negate(m, s), f, mul_add(m, s, number(m, -2), f));

    /* 2 atanh(s) = 2 s + cube * factor. */
    pj_pair square = exact_product(m, s, s), cube = exact_product(m, s, square.high);
    LLVMValueRef z = square.high;
    LLVMValueRef p = pj_math_polynomial(m, m->single ? &pair_single : &pair_double, z);
    pj_pair factor = mul_add_pair(m, z, p, number(m, 2.0 / 3));
    LLVMValueRef two_thirds_low = number(m, m->single ? -0x1p-24 / 3 : 0x1p-53 / 3);

    pj_pair ln2 = signed_ln2(m, 1);
    pj_pair linear = mul_add_pair(m, s, two, mul(m, parts.k, ln2.high));
    pj_pair total = mul_add_pair(m, cube.high, factor.high, linear.high);

    /* The rounding error of s counts with the derivative, 2 / (1 - z). */
    LLVMValueRef derivative = mul_add(m, mul_add(m, z, two, two), z, two);
    LLVMValueRef low = mul_add(m, parts.k, ln2.low, linear.low);
    low = mul_add(m, mul(m, remainder, inverse), derivative, low);
    low = mul_add(m, mul_add(m, s, square.low, cube.low), factor.high, low);
    low = mul_add(m, cube.high, add(m, factor.low, two_thirds_low), low);
    return (pj_pair){total.high, add(m, low, total.low)};
}
