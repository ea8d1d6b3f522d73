/* Primitives on complex numbers. */
#include "src/codegen/arithmetic.h"

/* A float primitive on the real parts of the operands, or on their imaginary parts. */
static LLVMValueRef on_parts(pj_emitter *e, pj_prim prim, const pj_lanes *args, bool imag)
{
    pj_lanes parts[2] = {0};
    for (int i = 0; i < pj_prims[prim].arity; i++)
        parts[i] = (pj_lanes){pj_real_dtype(args[i].dtype), args[i].width,
                              imag ? args[i].imag : args[i].real, NULL};
    return pj_emit_float(e, prim, parts);
}

static LLVMValueRef combine(pj_emitter *e, LLVMOpcode opcode, pj_prim prim, const pj_lanes *args)
{
    LLVMValueRef real = on_parts(e, prim, args, false);
    return LLVMBuildBinOp(e->builder, opcode, real, on_parts(e, prim, args, true), "");
}

static LLVMValueRef multiply_add(pj_emitter *e, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c,
                                 bool fused)
{
    if (fused)
        return pj_emit_intrinsic(e, "llvm.fma", 3, (LLVMValueRef[]){a, b, c});
    return LLVMBuildFAdd(e->builder, LLVMBuildFMul(e->builder, a, b, ""), c, "");
}

static pj_lanes multiply(pj_emitter *e, pj_lanes a, pj_lanes b, bool fused)
{
    LLVMValueRef both =
        LLVMBuildFNeg(e->builder, LLVMBuildFMul(e->builder, a.imag, b.imag, ""), "");
    LLVMValueRef cross = LLVMBuildFMul(e->builder, a.imag, b.real, "");
    LLVMValueRef real = multiply_add(e, a.real, b.real, both, fused);
    return (pj_lanes){a.dtype, a.width, real, multiply_add(e, a.real, b.imag, cross, fused)};
}

/* By real parts, then by imaginary parts. A number with a NaN in either has no order. */
static LLVMValueRef order(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    LLVMBuilderRef builder = e->builder;
    bool less = prim == PJ_PRIM_LESS || prim == PJ_PRIM_LESS_EQUAL;
    LLVMValueRef by_real = on_parts(e, less ? PJ_PRIM_LESS : PJ_PRIM_GREATER, args, false);
    by_real = LLVMBuildAnd(builder, by_real,
                           pj_emit_fcmp(e, LLVMRealORD, args[0].imag, args[1].imag), "");
    LLVMValueRef tie = on_parts(e, PJ_PRIM_EQUAL, args, false);
    return LLVMBuildOr(builder, by_real,
                       LLVMBuildAnd(builder, tie, on_parts(e, prim, args, true), ""), "");
}

static pj_lanes extremum(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    bool largest = prim == PJ_PRIM_MAXIMUM || prim == PJ_PRIM_FMAX;
    bool propagates = prim == PJ_PRIM_MAXIMUM || prim == PJ_PRIM_MINIMUM;
    LLVMValueRef first = order(e, largest ? PJ_PRIM_GREATER_EQUAL : PJ_PRIM_LESS_EQUAL, args);
    first =
        LLVMBuildOr(e->builder, first, combine(e, LLVMOr, PJ_PRIM_ISNAN, &args[!propagates]), "");
    return pj_emit_prim(e, PJ_PRIM_SELECT, args[0].dtype,
                        (pj_lanes[]){{PJ_BOOL, args[0].width, first, NULL}, args[0], args[1]});
}

static LLVMValueRef predicate(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    switch (prim) {
    case PJ_PRIM_EQUAL:
    case PJ_PRIM_ISFINITE:
        return combine(e, LLVMAnd, prim, args);
    case PJ_PRIM_NOT_EQUAL:
    case PJ_PRIM_ISNAN:
    case PJ_PRIM_ISINF:
        return combine(e, LLVMOr, prim, args);
    default:
        return order(e, prim, args);
    }
}

pj_lanes pj_emit_complex(pj_emitter *e, pj_prim prim, const pj_lanes *args, bool fused)
{
    pj_lanes a = args[0];
    if (pj_prims[prim].traits & PJ_PREDICATE)
        return (pj_lanes){PJ_BOOL, a.width, predicate(e, prim, args), NULL};
    switch (prim) {
    case PJ_PRIM_MULTIPLY:
        return multiply(e, a, args[1], fused);
    case PJ_PRIM_SQUARE:
        return multiply(e, a, a, fused);
    case PJ_PRIM_CONJUGATE:
        a.imag = LLVMBuildFNeg(e->builder, a.imag, "");
        return a;
    case PJ_PRIM_MAXIMUM:
    case PJ_PRIM_MINIMUM:
    case PJ_PRIM_FMAX:
    case PJ_PRIM_FMIN:
        return extremum(e, prim, args);
    default:
        a.real = on_parts(e, prim, args, false);
        a.imag = on_parts(e, prim, args, true);
        return a;
    }
}
