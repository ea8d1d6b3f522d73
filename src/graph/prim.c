#include "src/graph/prim.h"

#define AS_INFO(id, ...) [PJ_PRIM_##id] = {__VA_ARGS__},
const pj_prim_info pj_prims[PJ_PRIM_COUNT] = {PJ_PRIMS(AS_INFO)};

static unsigned cast_events(pj_dtype from, pj_dtype to)
{
    if (pj_is_integer(to))
        return pj_is_inexact(from) ? PJ_FP_INVALID : 0;
    if (to == PJ_BOOL)
        return 0;
    int from_size = pj_dtypes[pj_real_dtype(from)].size;
    if (!pj_is_inexact(from))
        return to == PJ_F16 && from_size > 1 ? PJ_FP_OVERFLOW : 0;
    return pj_dtypes[pj_real_dtype(to)].size < from_size ? PJ_FP_OVERFLOW | PJ_FP_UNDERFLOW : 0;
}

static unsigned integer_events(pj_prim prim, pj_dtype dtype)
{
    switch (prim) {
    case PJ_PRIM_FLOOR_DIVIDE:
        return PJ_FP_DIVIDE | (pj_is_signed(dtype) ? PJ_FP_OVERFLOW : 0);
    case PJ_PRIM_REMAINDER:
    case PJ_PRIM_FMOD:
        return PJ_FP_DIVIDE;
    case PJ_PRIM_RECIPROCAL:
    case PJ_PRIM_UFUNC:
        return PJ_FP_ALL;
    default:
        return 0;
    }
}

unsigned pj_prim_events(pj_prim prim, pj_dtype operand, pj_dtype result)
{
    if (prim == PJ_PRIM_CAST)
        return cast_events(operand, result);
    if (!pj_is_inexact(operand))
        return integer_events(prim, operand);
    unsigned events = pj_prims[prim].traits & PJ_FP_ALL;
    if (!pj_is_complex(operand) || prim == PJ_PRIM_ADD || prim == PJ_PRIM_SUBTRACT)
        return events;
    if (prim == PJ_PRIM_MULTIPLY || prim == PJ_PRIM_SQUARE)
        return PJ_FP_ARITHMETIC;
    bool orders = prim == PJ_PRIM_LESS || prim == PJ_PRIM_LESS_EQUAL || prim == PJ_PRIM_GREATER ||
                  prim == PJ_PRIM_GREATER_EQUAL;
    return events || orders || prim == PJ_PRIM_SIGN ? PJ_FP_ALL : 0;
}
