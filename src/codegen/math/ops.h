/* The notation that the elementary functions are written in.
 *
 * A floating-point comparison could raise the invalid flag, so lanes are classified and clamped by
 * their bits, and only harmless values ever reach arithmetic. */
#pragma once

#include <math.h>

#include "src/codegen/math/math.h"

typedef struct {
    pj_emitter *emitter;
    LLVMBuilderRef builder;
    LLVMTypeRef real, integer; /* lanes of the float type, and of integers of its size */
    bool single;               /* float32, not float64 */
    int fraction_bits;
    int bias;
} pj_math;

/* A number held as the unevaluated sum of two, for about twice the precision. */
typedef struct {
    LLVMValueRef high, low;
} pj_pair;

/* Coefficients start at the constant term. All come from Remez exchanges in 50-digit arithmetic
 * that minimise the relative error of the finished function, and are then rounded to their type. */
typedef struct {
    int count;
    double coefficients[10];
} pj_polynomial;

/* The integer nearest to some value. */
typedef struct {
    LLVMValueRef real;
    LLVMValueRef low_bits; /* holds it in two's complement; the bits above it are arbitrary */
} pj_rounded;

pj_math pj_math_for(pj_emitter *emitter, pj_dtype dtype, int width);
LLVMValueRef pj_math_polynomial(const pj_math *m, const pj_polynomial *polynomial, LLVMValueRef x);
/* Rounds a * b, which is below 2**(fraction_bits - 1), to a multiple of 2**-places. */
pj_rounded pj_math_round(const pj_math *m, LLVMValueRef a, LLVMValueRef b, int places);
/* Gives NaN lanes of x back as they are, whatever the result said of them. */
pj_math_result pj_math_pass_nan(const pj_math *m, LLVMValueRef x, pj_math_result result);
/* Whether 0 < |x| < 2**exponent. */
LLVMValueRef pj_math_is_tiny(const pj_math *m, LLVMValueRef x, int exponent);

#define PJ_MATH_BINARY(name, Instruction)                                             \
    static inline LLVMValueRef name(const pj_math *m, LLVMValueRef a, LLVMValueRef b) \
    {                                                                                 \
        return LLVMBuild##Instruction(m->builder, a, b, "");                          \
    }

PJ_MATH_BINARY(add, FAdd)
PJ_MATH_BINARY(sub, FSub)
PJ_MATH_BINARY(mul, FMul)
PJ_MATH_BINARY(divide, FDiv)
PJ_MATH_BINARY(int_add, Add)
PJ_MATH_BINARY(int_sub, Sub)
PJ_MATH_BINARY(bit_and, And)
PJ_MATH_BINARY(bit_or, Or)
PJ_MATH_BINARY(bit_xor, Xor)

static inline LLVMValueRef number(const pj_math *m, double value)
{
    return pj_float_constant(m->real, value);
}

static inline LLVMValueRef integer(const pj_math *m, int64_t value)
{
    return pj_int_constant(m->integer, value);
}

static inline LLVMValueRef negate(const pj_math *m, LLVMValueRef x)
{
    return LLVMBuildFNeg(m->builder, x, "");
}

/* a * b + c, rounded once. */
static inline LLVMValueRef mul_add(const pj_math *m, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c)
{
    return pj_emit_intrinsic(m->emitter, "llvm.fma", 3, (LLVMValueRef[]){a, b, c});
}

/* a * b, exactly. */
static inline pj_pair exact_product(const pj_math *m, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef high = mul(m, a, b);
    return (pj_pair){high, mul_add(m, a, b, negate(m, high))};
}

/* a * b + c and its rounding error, if c is zero or dominates. */
static inline pj_pair mul_add_pair(const pj_math *m, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c)
{
    LLVMValueRef high = mul_add(m, a, b, c);
    return (pj_pair){high, mul_add(m, a, b, sub(m, c, high))};
}

static inline LLVMValueRef bits_of(const pj_math *m, LLVMValueRef x)
{
    return LLVMBuildBitCast(m->builder, x, m->integer, "");
}

static inline LLVMValueRef from_bits(const pj_math *m, LLVMValueRef bits)
{
    return LLVMBuildBitCast(m->builder, bits, m->real, "");
}

static inline LLVMValueRef number_bits(const pj_math *m, double value)
{
    return bits_of(m, number(m, value));
}

static inline LLVMValueRef magnitude_bits(const pj_math *m, LLVMValueRef x)
{
    return bit_and(m, bits_of(m, x), integer(m, m->single ? INT32_MAX : INT64_MAX));
}

static inline LLVMValueRef sign_bit(const pj_math *m, LLVMValueRef bits)
{
    return bit_and(m, bits, number_bits(m, -0.0));
}

static inline LLVMValueRef shift_left(const pj_math *m, LLVMValueRef bits, int count)
{
    return LLVMBuildShl(m->builder, bits, integer(m, count), "");
}

/* A sign bit where the integer is odd. */
static inline LLVMValueRef sign_if_odd(const pj_math *m, LLVMValueRef bits)
{
    return shift_left(m, bits, m->single ? 31 : 63);
}

static inline LLVMValueRef flip_sign(const pj_math *m, LLVMValueRef x, LLVMValueRef sign)
{
    return from_bits(m, bit_xor(m, bits_of(m, x), sign));
}

static inline LLVMValueRef compare(const pj_math *m, LLVMValueRef a, LLVMIntPredicate predicate,
                                   LLVMValueRef b)
{
    return LLVMBuildICmp(m->builder, predicate, a, b, "");
}

static inline LLVMValueRef choose(const pj_math *m, LLVMValueRef mask, LLVMValueRef yes,
                                  LLVMValueRef no)
{
    return LLVMBuildSelect(m->builder, mask, yes, no, "");
}

static inline LLVMValueRef is_zero(const pj_math *m, LLVMValueRef x)
{
    return compare(m, magnitude_bits(m, x), LLVMIntEQ, integer(m, 0));
}

/* Whether |x| > limit, or x is NaN. */
static inline LLVMValueRef exceeds(const pj_math *m, LLVMValueRef x, double limit)
{
    return compare(m, magnitude_bits(m, x), LLVMIntSGT, number_bits(m, limit));
}

/* |x|, or the limit where x exceeds it. */
static inline LLVMValueRef clamped_magnitude(const pj_math *m, LLVMValueRef x, double limit)
{
    LLVMValueRef args[] = {magnitude_bits(m, x), number_bits(m, limit)};
    return from_bits(m, pj_emit_intrinsic(m->emitter, "llvm.smin", 2, args));
}

static inline LLVMValueRef smallest_normal_bits(const pj_math *m)
{
    return integer(m, INT64_C(1) << m->fraction_bits);
}

/* Whether the bits are those of anything but a positive, finite, normal number. */
static inline LLVMValueRef is_abnormal(const pj_math *m, LLVMValueRef bits)
{
    LLVMValueRef smallest = smallest_normal_bits(m);
    LLVMValueRef count = int_sub(m, number_bits(m, INFINITY), smallest);
    return compare(m, int_sub(m, bits, smallest), LLVMIntUGE, count);
}
