/* sin and cos. */
#include "src/codegen/math/functions.h"

/* Beyond this, the parts of pi below no longer suffice next to one of its multiples. */
static const double largest_argument = 0x1p24;

/* pi / 2. The middle part is short, so that its multiples are exact. */
static const double half_pi[] = {0x1.921fb54442d18p+0, 0x1.1a62634p-54, -0x1.d747f23e32ed7p-83};

/* sin(r) / r in r**2, for |r| <= pi / 2, to the accuracy of float32. */
static const pj_polynomial sin_single = {5,
                                         {1, -0x1.55554bc64be8ap-3, 0x1.110ed32ac25eep-7,
                                          -0x1.9f6fee1faa615p-13, 0x1.5dbcf4f53a8a9p-19}};

/* (sin(r) - r) / r**3 and (cos(r) - 1 + r**2 / 2) / r**4 in r**2, for |r| <= pi / 4. */
static const pj_polynomial sin_double = {6,
                                         {-0x1.5555555555548p-3, 0x1.111111110f73p-7,
                                          -0x1.a01a019be9237p-13, 0x1.71de35552fe6dp-19,
                                          -0x1.ae5e4b8a52539p-26, 0x1.5d8b586d1b46ap-33}};
static const pj_polynomial cos_double = {6,
                                         {0x1.555555555554bp-5, -0x1.6c16c16c15014p-10,
                                          0x1.a01a019c8ef79p-16, -0x1.27e4f7f163c72p-22,
                                          0x1.1ee9dba8d0d6cp-29, -0x1.8fa66d83f469fp-37}};

/* Plain float64 arithmetic takes no more instructions than carrying rounding errors in float32. */
static LLVMValueRef wave_single(const pj_math *narrow, LLVMValueRef magnitude, bool cosine)
{
    pj_math wide = pj_math_for(narrow->emitter, PJ_F64, pj_width_of(magnitude));
    const pj_math *m = &wide;
    LLVMValueRef a = LLVMBuildFPExt(m->builder, magnitude, m->real, "");
    LLVMValueRef phase = cosine ? add(m, a, number(m, M_PI_2)) : a;
    pj_rounded n = pj_math_round(m, phase, number(m, M_1_PI), 0);
    LLVMValueRef half_turns = cosine ? sub(m, n.real, number(m, 0.5)) : n.real;
    LLVMValueRef r = mul_add(m, half_turns, number(m, -2 * half_pi[0]), a);
    r = mul_add(m, half_turns, number(m, -2 * (half_pi[1] + half_pi[2])), r);
    LLVMValueRef ratio = pj_math_polynomial(m, &sin_single, mul(m, r, r));
    LLVMValueRef value = mul(m, flip_sign(m, r, sign_if_odd(m, n.low_bits)), ratio);
    return LLVMBuildFPTrunc(m->builder, value, narrow->real, "");
}

/* The sine and cosine of one argument differ only in the last few instructions, and share the rest
 * when a kernel has both. */
static LLVMValueRef wave_double(const pj_math *m, LLVMValueRef a, bool cosine)
{
    pj_rounded n = pj_math_round(m, a, number(m, M_2_PI), 0);
    LLVMValueRef coarse = mul_add(m, n.real, number(m, -half_pi[0]), a);
    pj_pair reduced = mul_add_pair(m, n.real, number(m, -half_pi[1]), coarse);
    LLVMValueRef r = reduced.high, z = mul(m, r, r);
    LLVMValueRef r_low = mul_add(m, n.real, number(m, -half_pi[2]), reduced.low);

    pj_pair parabola = mul_add_pair(m, mul(m, r, number(m, -0.5)), r, number(m, 1));
    LLVMValueRef cos_low = mul_add(m, negate(m, r), r_low, parabola.low);
    cos_low = mul_add(m, mul(m, z, z), pj_math_polynomial(m, &cos_double, z), cos_low);
    LLVMValueRef sin_low = mul(m, r_low, parabola.high);
    sin_low = mul_add(m, mul(m, r, z), pj_math_polynomial(m, &sin_double, z), sin_low);
    LLVMValueRef cos_r = add(m, parabola.high, cos_low), sin_r = add(m, r, sin_low);

    LLVMValueRef odd = compare(m, sign_if_odd(m, n.low_bits), LLVMIntSLT, integer(m, 0));
    LLVMValueRef value = cosine ? choose(m, odd, sin_r, cos_r) : choose(m, odd, cos_r, sin_r);
    LLVMValueRef quadrant = cosine ? int_add(m, n.low_bits, integer(m, 1)) : n.low_bits;
    return flip_sign(m, value, sign_bit(m, shift_left(m, quadrant, 62)));
}

/* The sine or cosine of |x|. */
static pj_math_result wave(const pj_math *m, LLVMValueRef x, bool cosine)
{
    LLVMValueRef a = clamped_magnitude(m, x, largest_argument);
    return (pj_math_result){m->single ? wave_single(m, a, cosine) : wave_double(m, a, cosine),
                            exceeds(m, x, largest_argument)};
}

pj_math_result pj_math_sin(const pj_math *m, LLVMValueRef x)
{
    pj_math_result result = wave(m, x, false);
    result.value = flip_sign(m, result.value, sign_bit(m, bits_of(m, x)));
    return result;
}

pj_math_result pj_math_cos(const pj_math *m, LLVMValueRef x)
{
    return wave(m, x, true);
}
