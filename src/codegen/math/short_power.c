/* x**y for a small whole or half y: products, then perhaps a square root, then perhaps a
 * reciprocal. Only the last step rounds: float32 works in float64, and float64 in pairs. */
#include "src/codegen/math/functions.h"

enum { MOST_FACTORS = 16 };

typedef struct {
    int factors;
    bool root, reciprocal;
} recipe;

bool pj_math_is_short_exponent(double y)
{
    double factors = fabs(y == rint(y) ? y : 2 * y);
    return y != 0 && factors == rint(factors) && factors <= MOST_FACTORS;
}

static LLVMValueRef square_root(const pj_math *m, LLVMValueRef x)
{
    return pj_emit_intrinsic(m->emitter, "llvm.sqrt", 1, &x);
}

static LLVMValueRef plain_product(const pj_math *m, LLVMValueRef x, int factors)
{
    if (factors == 1)
        return x;
    LLVMValueRef part = plain_product(m, x, factors % 2 ? factors - 1 : factors / 2);
    return mul(m, part, factors % 2 ? x : part);
}

static LLVMValueRef power_single(const pj_math *narrow, LLVMValueRef a, recipe steps)
{
    pj_math wide = pj_math_for(narrow->emitter, PJ_F64, pj_width_of(a));
    const pj_math *m = &wide;
    LLVMValueRef power =
        plain_product(m, LLVMBuildFPExt(m->builder, a, m->real, ""), steps.factors);
    if (steps.root)
        power = square_root(m, power);
    if (steps.reciprocal)
        power = divide(m, number(m, 1), power);
    return LLVMBuildFPTrunc(m->builder, power, narrow->real, "");
}

static pj_pair pair_product(const pj_math *m, LLVMValueRef x, int factors)
{
    if (factors <= 2)
        return factors == 2 ? exact_product(m, x, x) : (pj_pair){x, number(m, -0.0)};
    bool odd = factors % 2;
    pj_pair part = pair_product(m, x, odd ? factors - 1 : factors / 2);
    pj_pair product = exact_product(m, part.high, odd ? x : part.high);
    product.low = mul_add(m, part.low, odd ? x : add(m, part.high, part.high), product.low);
    return product;
}

static pj_pair pair_root(const pj_math *m, pj_pair x)
{
    LLVMValueRef root = square_root(m, x.high), inverse = divide(m, number(m, 1), root);
    LLVMValueRef residual = add(m, mul_add(m, negate(m, root), root, x.high), x.low);
    return (pj_pair){root, mul(m, residual, mul(m, inverse, number(m, 0.5)))};
}

static pj_pair pair_reciprocal(const pj_math *m, pj_pair x)
{
    LLVMValueRef inverse = divide(m, number(m, 1), x.high), minus = negate(m, inverse);
    LLVMValueRef residual = mul_add(m, minus, x.low, mul_add(m, minus, x.high, number(m, 1)));
    return (pj_pair){inverse, mul(m, residual, inverse)};
}

static LLVMValueRef power_double(const pj_math *m, LLVMValueRef a, recipe steps)
{
    pj_pair power = pair_product(m, a, steps.factors);
    if (steps.root)
        power = pair_root(m, power);
    if (steps.reciprocal)
        power = pair_reciprocal(m, power);
    return add(m, power.high, power.low);
}

pj_math_result pj_math_short_power(const pj_math *m, LLVMValueRef x, double y)
{
    bool root = y != rint(y);
    recipe steps = {(int)fabs(root ? 2 * y : y), root, y < 0};
    /* The low part of a pair underflows long before the high part does. */
    int range = m->single ? (int)((m->bias - 1) / fmax(fabs(y), 1))
                          : (m->bias - m->fraction_bits) / steps.factors;

    LLVMValueRef a = clamped_magnitude(m, x, ldexp(1, range));
    bool divides = steps.reciprocal || (root && !m->single);
    if (divides) {
        LLVMValueRef args[] = {bits_of(m, a), number_bits(m, ldexp(1, -range))};
        a = from_bits(m, pj_emit_intrinsic(m->emitter, "llvm.smax", 2, args));
    }
    LLVMValueRef value = m->single ? power_single(m, a, steps) : power_double(m, a, steps);

    LLVMValueRef rare = exceeds(m, x, ldexp(1, range));
    if (divides || !m->single || m->emitter->graph->careful)
        rare = bit_or(m, rare, pj_math_is_tiny(m, x, -range));
    if (steps.reciprocal)
        rare = bit_or(m, rare, is_zero(m, x));
    else if (divides)
        value = choose(m, is_zero(m, x), number(m, 0), value);

    if (root)
        rare = bit_or(m, rare, compare(m, bits_of(m, x), LLVMIntSLT, integer(m, 0)));
    else if (steps.factors % 2)
        value = flip_sign(m, value, sign_bit(m, bits_of(m, x)));
    return (pj_math_result){value, rare};
}
