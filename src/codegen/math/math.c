#include "src/codegen/math/functions.h"

static pj_math_result (*const unary[PJ_PRIM_COUNT])(const pj_math *, LLVMValueRef) = {
    [PJ_PRIM_EXP] = pj_math_exp, [PJ_PRIM_LOG] = pj_math_log,   [PJ_PRIM_SIN] = pj_math_sin,
    [PJ_PRIM_COS] = pj_math_cos, [PJ_PRIM_TANH] = pj_math_tanh,
};

static bool is_supported(const pj_target *target, pj_dtype dtype)
{
    return target->fma && (dtype == PJ_F32 || dtype == PJ_F64);
}

bool pj_math_available(const pj_target *target, pj_prim prim, pj_dtype dtype)
{
    /* With 64-byte vectors NumPy's power looks tables up in registers, and is the faster. */
    if (prim == PJ_PRIM_POWER)
        return is_supported(target, dtype) && target->vector_bytes < 64;
    return is_supported(target, dtype) && unary[prim];
}

pj_math_result pj_emit_math(pj_emitter *emitter, pj_prim prim, const pj_lanes *operands)
{
    pj_math m = pj_math_for(emitter, operands[0].dtype, operands[0].width);
    LLVMValueRef x = operands[0].real;
    if (prim == PJ_PRIM_POWER)
        return pj_math_power(&m, x, operands[1].real);

    pj_math_result result = unary[prim](&m, x);
    if (emitter->graph->careful && (pj_prims[prim].traits & PJ_FP_UNDERFLOW)) {
        /* Some of NumPy's loops report underflow in a low power of the argument. */
        LLVMValueRef tiny = pj_math_is_tiny(&m, x, -(m.bias + 1) / 4);
        result.rare = result.rare ? bit_or(&m, result.rare, tiny) : tiny;
    }
    return pj_math_pass_nan(&m, x, result);
}

bool pj_math_constant_power_available(const pj_target *target, pj_dtype dtype, double exponent)
{
    return pj_math_is_short_exponent(exponent) ? is_supported(target, dtype)
                                               : pj_math_available(target, PJ_PRIM_POWER, dtype);
}

pj_math_result pj_emit_constant_power(pj_emitter *emitter, pj_lanes base, double exponent)
{
    pj_math m = pj_math_for(emitter, base.dtype, base.width);
    if (!pj_math_is_short_exponent(exponent))
        return pj_math_power(&m, base.real, number(&m, exponent));
    return pj_math_pass_nan(&m, base.real, pj_math_short_power(&m, base.real, exponent));
}
