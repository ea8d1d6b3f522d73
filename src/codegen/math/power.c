/* x**y. Being within 1 ULP, it is exact whenever the true result is representable. */
#include "src/codegen/math/functions.h"

/* Larger exponents are rare, which keeps the test for integers short. */
static const double largest_exponent = 0x1p21;

pj_math_result pj_math_power(const pj_math *m, LLVMValueRef x, LLVMValueRef y)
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
    LLVMValueRef vanishes = bit_and(m, is_zero(m, x), compare(m, bits_of(m, y), LLVMIntSGT, zero));
    LLVMValueRef stays_nan = bit_and(m, exceeds(m, x, INFINITY), exceeds(m, y, 0));
    LLVMValueRef no = LLVMConstNull(LLVMTypeOf(vanishes));
    LLVMValueRef value = flip_sign(m, choose(m, vanishes, number(m, 0), result.value), sign);
    LLVMValueRef rare = choose(m, vanishes, no, bit_or(m, result.rare, is_abnormal(m, x_bits)));
    rare = bit_or(m, rare, bit_and(m, negative, fractional));
    rare = bit_or(m, rare, exceeds(m, y, largest_exponent));
    return (pj_math_result){choose(m, stays_nan, x, value), choose(m, stays_nan, no, rare)};
}
