/* exp and tanh, which both split their argument into k ln 2 and a small remainder r. */
#include "src/codegen/math/functions.h"

/* (exp(r) - 1 - r) / r**2 for |r| <= ln(2) / 2. */
static const pj_polynomial exp_single = {
    5, {0x1.fffffcp-2, 0x1.55549p-3, 0x1.5558f4p-5, 0x1.123a6ap-7, 0x1.6a2356p-10}};
static const pj_polynomial exp_double = {
    10,
    {0x1.000000000000ap-1, 0x1.55555555554f9p-3, 0x1.55555555507edp-5, 0x1.1111111127e7fp-7,
     0x1.6c16c1844b7d6p-10, 0x1.a01a0129aff8ep-13, 0x1.a01999ad26abp-16, 0x1.71df26402c37dp-19,
     0x1.28adce9eaee01p-22, 0x1.ad7ed6c73a234p-26}};

/* (tanh(r) - r) / r**3 in r**2, for |r| <= ln(2) / 4. */
static const pj_polynomial tanh_single = {3, {-0x1.55554ep-2, 0x1.110592p-3, -0x1.afd662p-5}};
static const pj_polynomial tanh_double = {6,
                                          {-0x1.55555555554bbp-2, 0x1.11111110e04ep-3,
                                           -0x1.ba1ba115e6d47p-5, 0x1.664ec94dc5bb8p-6,
                                           -0x1.223c4e4375dc4p-7, 0x1.c37c4a0711971p-9}};

static const double half_ln2_error = 0x1.abc9e3b39803fp-57; /* what M_LN2 / 2 lacks */

/* exp overflows just above this. */
static LLVMValueRef highest_bits(const pj_math *m)
{
    return number_bits(m, m->single ? 88.72 : 709.78);
}

/* Into the range from where exp rounds to zero up to where it overflows. */
static LLVMValueRef clamp(const pj_math *m, LLVMValueRef x)
{
    LLVMValueRef lower[] = {bits_of(m, x), number_bits(m, m->single ? -105 : -746)};
    LLVMValueRef upper[] = {pj_emit_intrinsic(m->emitter, "llvm.umin", 2, lower), highest_bits(m)};
    return from_bits(m, pj_emit_intrinsic(m->emitter, "llvm.smin", 2, upper));
}

/* exp(x) from exp(r) and k. Many processors stall on arithmetic that gives a subnormal, so one is
 * made by adding a power of two that pushes the right number of bits out of the fraction. */
static pj_math_result scale(const pj_math *m, LLVMValueRef x, LLVMValueRef exp_r, pj_rounded k)
{
    LLVMValueRef exponent = shift_left(m, k.low_bits, m->fraction_bits);
    LLVMValueRef normal = int_add(m, bits_of(m, exp_r), exponent);
    LLVMValueRef pusher = int_sub(m, smallest_normal_bits(m), exponent);
    LLVMValueRef subnormal = int_sub(m, bits_of(m, add(m, exp_r, from_bits(m, pusher))), pusher);
    LLVMValueRef underflows = compare(m, normal, LLVMIntSLT, smallest_normal_bits(m));

    LLVMValueRef rare = compare(m, bits_of(m, x), LLVMIntSGT, highest_bits(m));
    if (m->emitter->graph->careful) {
        LLVMValueRef inexact = compare(m, bits_of(m, x), LLVMIntNE, number_bits(m, -INFINITY));
        rare = bit_or(m, rare, bit_and(m, underflows, inexact));
    }
    return (pj_math_result){from_bits(m, choose(m, underflows, subnormal, normal)), rare};
}

static LLVMValueRef exp_polynomial(const pj_math *m, LLVMValueRef r)
{
    return pj_math_polynomial(m, m->single ? &exp_single : &exp_double, r);
}

pj_math_result pj_math_exp(const pj_math *m, LLVMValueRef x)
{
    LLVMValueRef one = number(m, 1), clamped = clamp(m, x);
    pj_rounded k = pj_math_round(m, clamped, number(m, M_LOG2E), 0);
    pj_pair step = signed_ln2(m, -1);
    LLVMValueRef r = mul_add(m, k.real, step.low, mul_add(m, k.real, step.high, clamped));
    LLVMValueRef exp_r = mul_add(m, mul_add(m, exp_polynomial(m, r), r, one), r, one);
    return scale(m, x, exp_r, k);
}

pj_math_result pj_math_exp_pair(const pj_math *m, pj_pair x)
{
    LLVMValueRef one = number(m, 1), clamped = clamp(m, x.high);
    LLVMValueRef in_range = compare(m, bits_of(m, clamped), LLVMIntEQ, bits_of(m, x.high));
    pj_rounded k = pj_math_round(m, clamped, number(m, M_LOG2E), 0);
    pj_pair step = signed_ln2(m, -1);
    LLVMValueRef r_high = mul_add(m, k.real, step.high, clamped);
    LLVMValueRef r_low = mul_add(m, k.real, step.low, choose(m, in_range, x.low, number(m, 0)));
    LLVMValueRef r = add(m, r_high, r_low);

    LLVMValueRef head = add(m, one, r_high);
    LLVMValueRef tail = add(m, add(m, sub(m, one, head), r_high), r_low);
    tail = mul_add(m, mul(m, r, r), exp_polynomial(m, r), tail);
    return scale(m, x.high, add(m, head, tail), k);
}

/* With |x| = k ln(2) / 2 + r, s = 2**-k and t = tanh(r), the addition theorem gives
 *
 *     tanh |x| = ((1 - s) + t (1 + s)) / ((1 + s) + t (1 - s)).
 *
 * A first quotient q is cut to half its bits, which makes its residual all but exact, and the
 * residual then corrects it. So one formula serves every x. */
pj_math_result pj_math_tanh(const pj_math *m, LLVMValueRef x)
{
    LLVMValueRef one = number(m, 1), a = clamped_magnitude(m, x, m->single ? 10 : 20);
    pj_rounded minus_k = pj_math_round(m, a, number(m, -2 * M_LOG2E), 0);
    LLVMValueRef r = mul_add(m, minus_k.real, number(m, M_LN2 / 2), a), z = mul(m, r, r);
    LLVMValueRef p = pj_math_polynomial(m, m->single ? &tanh_single : &tanh_double, z);
    /* t = r + t_low. In float32, ln 2 happens to round so well that its error can be left out. */
    LLVMValueRef r_low =
        m->single ? number(m, -0.0) : mul(m, minus_k.real, number(m, half_ln2_error));
    LLVMValueRef t_low = mul_add(m, mul(m, r, z), p, r_low);
    LLVMValueRef t = add(m, r, t_low);

    LLVMValueRef exponent = shift_left(m, minus_k.low_bits, m->fraction_bits);
    LLVMValueRef s = from_bits(m, int_add(m, bits_of(m, one), exponent));
    LLVMValueRef below = sub(m, one, s), above = add(m, one, s);
    LLVMValueRef inverse = divide(m, one, mul_add(m, t, below, above));
    LLVMValueRef numerator = mul_add(m, t, above, below);
    LLVMValueRef q = pj_math_round(m, numerator, inverse, m->fraction_bits / 2).real;

    LLVMValueRef q_below = sub(m, one, q), q_above = add(m, one, q);
    LLVMValueRef slope = mul_add(m, s, q_above, q_below);
    LLVMValueRef residual = mul_add(m, negate(m, s), q_above, q_below);
    residual = mul_add(m, t_low, slope, mul_add(m, r, slope, residual));
    LLVMValueRef magnitude = mul_add(m, residual, inverse, q);
    return (pj_math_result){flip_sign(m, magnitude, sign_bit(m, bits_of(m, x))), NULL};
}
