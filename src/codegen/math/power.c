/* x**y. Being within 1 ULP, it is exact whenever the true result is representable. */
#include "src/codegen/math/functions.h"

enum { LARGEST_SMALL_EXPONENT = 16 };

/* Larger exponents are rare, which keeps the test for integers short. */
static const double largest_exponent = 0x1p21;

static pj_math_result general_power(const pj_math *m, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef zero = integer(m, 0), x_bits = magnitude_bits(m, x);
    LLVMValueRef y_magnitude = clamped_magnitude(m, y, largest_exponent);
    LLVMValueRef safe_y = flip_sign(m, y_magnitude, sign_bit(m, bits_of(m, y)));

    pj_pair log_x = pj_math_log_pair(m, from_bits(m, x_bits));
    pj_pair product = exact_product(m, safe_y, log_x.high);
    product.low = mul_add(m, safe_y, log_x.low, product.low);
    pj_math_result result = pj_math_exp_pair(m, product);

    /* Unlike pj_math_round, this folds away when y is a constant. */
    LLVMValueRef shifter = number(m, ldexp(1, m->fraction_bits));
    LLVMValueRef shifted = add(m, y_magnitude, shifter);
    LLVMValueRef fractional =
        compare(m, bits_of(m, sub(m, shifted, shifter)), LLVMIntNE, bits_of(m, y_magnitude));
    LLVMValueRef sign = bit_and(m, bits_of(m, x), sign_if_odd(m, bits_of(m, shifted)));
    LLVMValueRef negative = compare(m, bits_of(m, x), LLVMIntSLT, zero);

    /* A positive power of zero is zero, and any power of NaN but the zeroth is NaN. */
    LLVMValueRef vanishes = bit_and(m, compare(m, x_bits, LLVMIntEQ, zero),
                                    compare(m, bits_of(m, y), LLVMIntSGT, zero));
    LLVMValueRef stays_nan = bit_and(m, exceeds(m, x, INFINITY), exceeds(m, y, 0));
    LLVMValueRef no = LLVMConstNull(LLVMTypeOf(vanishes));
    LLVMValueRef value = flip_sign(m, choose(m, vanishes, number(m, 0), result.value), sign);
    LLVMValueRef rare = choose(m, vanishes, no, bit_or(m, result.rare, is_abnormal(m, x_bits)));
    rare = bit_or(m, rare, bit_and(m, negative, fractional));
    rare = bit_or(m, rare, exceeds(m, y, largest_exponent));
    return (pj_math_result){choose(m, stays_nan, x, value), choose(m, stays_nan, no, rare)};
}

/* For n >= 1, by repeated squaring. */
static LLVMValueRef plain_power(const pj_math *m, LLVMValueRef x, int n)
{
    if (n == 1)
        return x;
    LLVMValueRef half = plain_power(m, x, n % 2 ? n - 1 : n / 2);
    return mul(m, half, n % 2 ? x : half);
}

/* The same for n >= 2, keeping the rounding errors. */
static pj_pair pair_power(const pj_math *m, LLVMValueRef x, int n)
{
    if (n == 2)
        return exact_product(m, x, x);
    pj_pair part = pair_power(m, x, n % 2 ? n - 1 : n / 2);
    pj_pair product = exact_product(m, part.high, n % 2 ? x : part.high);
    product.low = mul_add(m, part.low, n % 2 ? x : add(m, part.high, part.high), product.low);
    return product;
}

static LLVMValueRef small_power_single(const pj_math *m, LLVMValueRef a, int n)
{
    pj_math wide = pj_math_for(m->emitter, PJ_F64, pj_width_of(a));
    LLVMValueRef power = plain_power(&wide, LLVMBuildFPExt(m->builder, a, wide.real, ""), n);
    return LLVMBuildFPTrunc(m->builder, power, m->real, "");
}

static LLVMValueRef small_power_double(const pj_math *m, LLVMValueRef a, int n)
{
    pj_pair power = pair_power(m, a, n);
    return add(m, power.high, power.low);
}

static pj_math_result small_power(const pj_math *m, LLVMValueRef x, int n)
{
    double largest = ldexp(1, m->bias / n);
    LLVMValueRef a = clamped_magnitude(m, x, largest);
    LLVMValueRef value = m->single ? small_power_single(m, a, n) : small_power_double(m, a, n);
    if (n % 2)
        value = flip_sign(m, value, sign_bit(m, bits_of(m, x)));

    /* The low part of a pair underflows long before the result does. */
    LLVMValueRef rare = exceeds(m, x, largest);
    if (!m->single || m->emitter->graph->careful)
        rare = bit_or(m, rare, pj_math_is_tiny(m, x, -(m->bias - m->fraction_bits) / n));
    return pj_math_pass_nan(m, x, (pj_math_result){value, rare});
}

pj_math_result pj_math_power(const pj_math *m, LLVMValueRef x, LLVMValueRef y)
{
    /* LLVM keeps one copy of each constant. */
    for (int n = 2; n <= LARGEST_SMALL_EXPONENT; n++)
        if (y == number(m, n))
            return small_power(m, x, n);
    return general_power(m, x, y);
}
