#include "src/codegen/prim.h"

#include <string.h>

#include "src/codegen/arithmetic.h"
#include "src/codegen/target.h"
#include "src/graph/scalar.h"

static bool is_elementary(pj_prim prim)
{
    return prim == PJ_PRIM_EXP || prim == PJ_PRIM_LOG || prim == PJ_PRIM_SIN ||
           prim == PJ_PRIM_COS || prim == PJ_PRIM_TANH || prim == PJ_PRIM_POWER;
}

static bool is_modular(pj_prim prim)
{
    return prim == PJ_PRIM_FLOOR_DIVIDE || prim == PJ_PRIM_REMAINDER || prim == PJ_PRIM_FMOD;
}

bool pj_prim_reports_itself(pj_prim prim)
{
    return is_elementary(prim) || is_modular(prim);
}

/* NumPy computes float16 in float32. */
static pj_dtype working_dtype(pj_dtype dtype)
{
    return dtype == PJ_F16 ? PJ_F32 : dtype;
}

static bool has_short_power(const pj_node *node, double *exponent)
{
    if (node->prim != PJ_PRIM_POWER || !pj_is_const(node->args[1]) ||
        (node->dtype != PJ_F32 && node->dtype != PJ_F64))
        return false;
    float single = 0;
    memcpy(&single, node->args[1]->bits, sizeof single);
    *exponent = node->dtype == PJ_F32 ? single : pj_double_of(node->args[1]->bits[0]);
    return pj_math_constant_power_available(pj_host_target(), node->dtype, *exponent);
}

static bool needs_no_call(const pj_node *node)
{
    pj_prim prim = node->prim;
    pj_dtype dtype = node->args[0]->dtype;
    double exponent = 0;
    if (has_short_power(node, &exponent))
        return true;
    if (is_elementary(prim) && !pj_is_integer(dtype))
        return pj_is_float(dtype) &&
               pj_math_available(pj_host_target(), prim, working_dtype(dtype));
    if (is_modular(prim))
        return !pj_is_float(dtype) || pj_host_target()->fma;
    switch (prim) {
    case PJ_PRIM_UFUNC:
        return false;
    case PJ_PRIM_RECIPROCAL:
        return pj_is_float(dtype);
    case PJ_PRIM_DIVIDE:
    case PJ_PRIM_ABSOLUTE:
    case PJ_PRIM_SIGN:
    case PJ_PRIM_SQRT:
    case PJ_PRIM_CLIP:
    case PJ_PRIM_LESS:
    case PJ_PRIM_LESS_EQUAL:
    case PJ_PRIM_GREATER:
    case PJ_PRIM_GREATER_EQUAL:
        return !pj_is_complex(dtype);
    default:
        return true;
    }
}

bool pj_map_is_inline(const pj_node *node)
{
    return needs_no_call(node) || pj_libm_name(node);
}

static bool is_shift_or_mask(const pj_node *node)
{
    return is_modular(node->prim) && pj_is_integer(node->dtype) && pj_is_const(node->args[1]) &&
           __builtin_popcountll(node->args[1]->bits[0]) == 1;
}

bool pj_map_suits_vectors(const pj_node *node)
{
    bool divides_words = is_modular(node->prim) && (node->dtype == PJ_I64 || node->dtype == PJ_U64);
    return needs_no_call(node) && (!divides_words || is_shift_or_mask(node));
}

int pj_map_cost(const pj_node *node)
{
    pj_prim prim = node->prim;
    int halves = node->dtype == PJ_F16 || node->args[0]->dtype == PJ_F16 ? 16 : 0;
    if (!pj_map_is_inline(node))
        return 80;
    if (is_shift_or_mask(node))
        return 1;
    if (pj_prim_reports_itself(prim) || pj_libm_name(node))
        return 24 + halves;
    if (prim == PJ_PRIM_DIVIDE || prim == PJ_PRIM_RECIPROCAL || prim == PJ_PRIM_SQRT)
        return 8 + halves;
    return (pj_is_complex(node->dtype) ? 4 : 1) + halves;
}

static void widen_halves(pj_emitter *e, pj_prim prim, const pj_lanes *args, pj_lanes *wide)
{
    for (int i = 0; i < pj_prims[prim].arity; i++)
        wide[i] = pj_emit_cast(e, args[i], working_dtype(args[i].dtype));
}

static pj_lanes emit_arithmetic(pj_emitter *e, pj_prim prim, pj_dtype result, const pj_lanes *args)
{
    pj_dtype dtype = args[0].dtype;
    if (pj_is_complex(dtype))
        return pj_emit_complex(e, prim, args, e->target->fma);
    if (!pj_is_float(dtype))
        return (pj_lanes){result, args[0].width, pj_emit_integer(e, prim, args), NULL};
    pj_lanes wide[PJ_MAX_OPERANDS] = {0};
    widen_halves(e, prim, args, wide);
    bool is_extremum = prim == PJ_PRIM_MAXIMUM || prim == PJ_PRIM_MINIMUM || prim == PJ_PRIM_FMAX ||
                       prim == PJ_PRIM_FMIN;
    if (dtype == PJ_F16 && is_extremum) { /* Of two equal halves, NumPy gives the first. */
        pj_lanes first = wide[0];
        wide[0] = wide[1];
        wide[1] = first;
    }
    pj_lanes value = {working_dtype(result), args[0].width, pj_emit_float(e, prim, wide), NULL};
    return pj_emit_cast(e, value, result);
}

/* Where a zero equals a bound of the other sign, NumPy keeps it only in float16, or from
 * 2.1 on if the bounds are scalars. */
static pj_lanes emit_clip(pj_emitter *e, const pj_lanes *args, bool scalar_bounds)
{
    pj_lanes value = args[0];
    bool swaps = scalar_bounds && value.dtype != PJ_F16 && e->graph->numpy_minor > 0;
    for (int i = 1; i <= 2; i++) {
        pj_lanes pair[] = {swaps ? args[i] : value, swaps ? value : args[i]};
        value = emit_arithmetic(e, i == 1 ? PJ_PRIM_MAXIMUM : PJ_PRIM_MINIMUM, value.dtype, pair);
    }
    return value;
}

pj_lanes pj_emit_prim(pj_emitter *e, pj_prim prim, pj_dtype result, const pj_lanes *args)
{
    pj_lanes a = args[0];
    switch (prim) {
    case PJ_PRIM_COPY:
    case PJ_PRIM_CAST:
        return pj_emit_cast(e, a, result);
    case PJ_PRIM_SELECT:
        return (pj_lanes){result, a.width, pj_emit_select(e, a.real, args[1].real, args[2].real),
                          args[1].imag ? pj_emit_select(e, a.real, args[1].imag, args[2].imag)
                                       : NULL};
    case PJ_PRIM_REAL:
        return (pj_lanes){result, a.width, a.real, NULL};
    case PJ_PRIM_IMAG:
        return (pj_lanes){result, a.width, a.imag ? a.imag : LLVMConstNull(LLVMTypeOf(a.real)),
                          NULL};
    case PJ_PRIM_COMPLEX:
        return (pj_lanes){result, a.width, a.real, args[1].real};
    case PJ_PRIM_CLIP:
        return emit_clip(e, args, false);
    default:
        return emit_arithmetic(e, prim, result, args);
    }
}

static pj_lanes emit_loop_call(pj_emitter *e, const pj_node *node, const pj_lanes *args)
{
    LLVMValueRef events = NULL;
    pj_lanes result = pj_emit_apply_lanes(e, node, args, &events);
    pj_emit_report(e, node->site, events);
    return result;
}

static pj_math_result emit_usual_lanes(pj_emitter *e, const pj_node *node, const pj_lanes *args)
{
    double exponent = 0;
    if (is_modular(node->prim))
        return pj_emit_float_division(e, node->prim, args);
    if (has_short_power(node, &exponent))
        return pj_emit_constant_power(e, args[0], exponent);
    return pj_emit_math(e, node->prim, args);
}

/* Inline code for the usual lanes, and NumPy's loop for any others. */
static pj_lanes emit_with_rare_lanes(pj_emitter *e, const pj_node *node, const pj_lanes *args)
{
    pj_lanes wide[PJ_MAX_OPERANDS] = {0};
    widen_halves(e, node->prim, args, wide);
    pj_math_result usual = emit_usual_lanes(e, node, wide);
    pj_lanes value = {wide[0].dtype, wide[0].width, usual.value, NULL};
    if (usual.rare && node->dtype == PJ_F16) /* Meaningless lanes must not overflow. */
        value.real =
            pj_emit_select(e, usual.rare, LLVMConstNull(LLVMTypeOf(value.real)), value.real);
    value = pj_emit_cast(e, value, node->dtype);
    if (!usual.rare)
        return value;

    LLVMValueRef any = pj_emit_any(e, usual.rare);
    LLVMBasicBlockRef blocks[] = {LLVMGetInsertBlock(e->builder), NULL};
    LLVMBasicBlockRef join = pj_emit_rarely(e, any);
    LLVMValueRef mended =
        pj_emit_select(e, usual.rare, emit_loop_call(e, node, args).real, value.real);
    blocks[1] = LLVMGetInsertBlock(e->builder);
    pj_emit_rejoin(e, join);
    LLVMValueRef merged = LLVMBuildPhi(e->builder, LLVMTypeOf(mended), "");
    LLVMAddIncoming(merged, (LLVMValueRef[]){value.real, mended}, blocks, 2);
    value.real = merged;
    return value;
}

static pj_lanes emit_libm_call(pj_emitter *e, const pj_node *node, const pj_lanes *args)
{
    LLVMValueRef operands[] = {args[0].real, node->arg_count == 2 ? args[1].real : args[0].imag};
    return (pj_lanes){node->dtype, 1,
                      pj_emit_libm(e, pj_libm_name(node), operands[1] ? 2 : 1, operands), NULL};
}

/* LLVM would fold an operation on constants, or move it into both arms of a select, and either
 * changes which flags it raises. */
static void hide_operands(pj_emitter *e, int count, pj_lanes *args)
{
    bool constant = true;
    for (int i = 0; i < count; i++)
        constant = constant && LLVMIsConstant(args[i].real);
    for (int i = 0; i < count; i++) {
        LLVMValueRef real = args[i].real;
        if (!constant && !LLVMIsASelectInst(real) && !LLVMIsAUIToFPInst(real))
            continue;
        args[i].real = pj_emit_opaque(e, real);
        if (args[i].imag)
            args[i].imag = pj_emit_opaque(e, args[i].imag);
    }
}

pj_lanes pj_emit_map(pj_emitter *e, const pj_node *node, const pj_lanes *args)
{
    pj_prim prim = node->prim;
    pj_dtype dtype = args[0].dtype;
    if (pj_libm_name(node) && !(e->inline_math && needs_no_call(node)))
        return emit_libm_call(e, node, args);
    if (!needs_no_call(node))
        return emit_loop_call(e, node, args);
    if (pj_is_float(dtype) && pj_prim_reports_itself(prim))
        return emit_with_rare_lanes(e, node, args);
    if (prim == PJ_PRIM_CLIP)
        return emit_clip(e, args,
                         node->args[1]->sort == PJ_SCALAR && node->args[2]->sort == PJ_SCALAR);
    if (prim == PJ_PRIM_MULTIPLY && pj_is_complex(dtype) && node->sort == PJ_SCALAR)
        return pj_emit_complex(e, prim, args, false);

    pj_lanes operands[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < node->arg_count; i++)
        operands[i] = args[i];
    if (e->watches_flags && node->site && pj_is_inexact(dtype))
        hide_operands(e, node->arg_count, operands);
    pj_lanes result = pj_emit_prim(e, prim, node->dtype, operands);
    if (is_modular(prim) && node->site && e->sink.count)
        pj_emit_report(e, node->site, pj_emit_value_events(e, prim, 2, args, result));
    return result;
}
