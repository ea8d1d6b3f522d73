/* Floating-point events that the processor's flags do not give, or that LLVM would lose. */
#include <float.h>
#include <string.h>

#include "protocol/target.h"
#include "src/codegen/arithmetic.h"

void pj_emit_report(pj_emitter *e, const pj_site *site, LLVMValueRef kinds)
{
    for (int i = 0; site && i < e->sink.count; i++) {
        if (e->sink.sites[i] != site)
            continue;
        kinds = LLVMBuildAnd(e->builder, kinds, pj_i64(e, site->events), "");
        LLVMBasicBlockRef join = pj_emit_rarely(e, LLVMBuildIsNotNull(e->builder, kinds, ""));
        LLVMBuildAtomicRMW(e->builder, LLVMAtomicRMWBinOpOr, pj_emit_word(e, e->sink.words, i),
                           kinds, LLVMAtomicOrderingMonotonic, false);
        pj_emit_rejoin(e, join);
        return;
    }
}

static LLVMValueRef add_event(pj_emitter *e, LLVMValueRef kinds, LLVMValueRef mask, int64_t kind)
{
    return LLVMBuildOr(e->builder,
                       pj_emit_select(e, pj_emit_any(e, mask), pj_i64(e, kind), pj_i64(e, 0)),
                       kinds, "");
}

static LLVMValueRef integer_events(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    LLVMValueRef kinds = pj_i64(e, 0);
    if (prim != PJ_PRIM_FLOOR_DIVIDE && prim != PJ_PRIM_REMAINDER && prim != PJ_PRIM_FMOD)
        return kinds;
    kinds = add_event(e, kinds, pj_emit_test(e, args[1].real, LLVMIntEQ, 0), PJ_FP_DIVIDE);
    if (prim != PJ_PRIM_FLOOR_DIVIDE || !pj_is_signed(args[0].dtype))
        return kinds;
    int64_t least = INT64_MIN >> (64 - 8 * pj_dtypes[args[0].dtype].size);
    LLVMValueRef wraps = LLVMBuildAnd(e->builder, pj_emit_test(e, args[0].real, LLVMIntEQ, least),
                                      pj_emit_test(e, args[1].real, LLVMIntEQ, -1), "");
    return add_event(e, kinds, wraps, PJ_FP_OVERFLOW);
}

static LLVMValueRef holds(pj_emitter *e, pj_prim predicate, pj_lanes value)
{
    return pj_emit_prim(e, predicate, PJ_BOOL, &value).real;
}

static LLVMValueRef is_nonzero(pj_emitter *e, pj_lanes value)
{
    return pj_emit_cast(e, value, PJ_BOOL).real;
}

bool pj_passes_on_nonfinite(const pj_node *node, int operand)
{
    if (node->op != PJ_OP_MAP || !pj_is_float(node->dtype))
        return false;
    switch (node->prim) {
    case PJ_PRIM_ADD:
    case PJ_PRIM_SUBTRACT:
    case PJ_PRIM_MULTIPLY:
        return true;
    case PJ_PRIM_DIVIDE:
    case PJ_PRIM_SQUARE:
    case PJ_PRIM_SQRT:
    case PJ_PRIM_LOG:
    case PJ_PRIM_SIN:
    case PJ_PRIM_COS:
    case PJ_PRIM_NEGATIVE:
    case PJ_PRIM_ABSOLUTE:
    case PJ_PRIM_CAST:
        return operand == 0;
    default:
        return false;
    }
}

LLVMValueRef pj_emit_not_finite(pj_emitter *e, pj_lanes value)
{
    if (e->watches_flags || (value.dtype != PJ_F32 && value.dtype != PJ_F64))
        return LLVMBuildNot(e->builder, holds(e, PJ_PRIM_ISFINITE, value), "");
    /* LLVM would test the bits, which takes two integer registers from the loop. */
    return pj_emit_ftest(
        e, LLVMBuildFMul(e->builder, value.real, LLVMConstNull(LLVMTypeOf(value.real)), ""),
        LLVMRealUNO, 0);
}

LLVMValueRef pj_emit_is_tiny(pj_emitter *e, pj_lanes value)
{
    pj_dtype part = pj_real_dtype(value.dtype);
    double normal = part == PJ_F64 ? DBL_MIN : FLT_MIN;
    if (part == PJ_F16) {
        value = pj_emit_cast(e, value, PJ_F32);
        normal = 0x1p-14;
    }
    LLVMValueRef tiny = pj_emit_ftest(e, pj_emit_fabs(e, value.real), LLVMRealOLE, normal);
    if (!value.imag)
        return tiny;
    return LLVMBuildOr(e->builder, tiny,
                       pj_emit_ftest(e, pj_emit_fabs(e, value.imag), LLVMRealOLE, normal), "");
}

static LLVMValueRef complex_cast_events(pj_emitter *e, pj_lanes from, pj_lanes to)
{
    LLVMValueRef kinds[2];
    for (int i = 0; i < 2; i++) {
        pj_prim part = i ? PJ_PRIM_IMAG : PJ_PRIM_REAL;
        pj_lanes operand = pj_emit_prim(e, part, pj_real_dtype(from.dtype), &from);
        kinds[i] = pj_emit_value_events(e, PJ_PRIM_CAST, 1, &operand,
                                        pj_emit_prim(e, part, pj_real_dtype(to.dtype), &to));
    }
    return LLVMBuildOr(e->builder, kinds[0], kinds[1], "");
}

LLVMValueRef pj_emit_value_events(pj_emitter *e, pj_prim prim, int count, const pj_lanes *args,
                                  pj_lanes result)
{
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef kinds = pj_i64(e, 0);
    if (pj_is_integer(result.dtype) && pj_is_inexact(args[0].dtype))
        return add_event(e, kinds, pj_emit_cast_is_invalid(e, args[0], result.dtype),
                         PJ_FP_INVALID);
    if (!pj_is_inexact(result.dtype))
        return integer_events(e, prim, args);
    if (prim == PJ_PRIM_CAST && args[0].imag && result.imag)
        return complex_cast_events(e, args[0], result);

    LLVMValueRef invalid = holds(e, PJ_PRIM_ISNAN, result),
                 infinite = holds(e, PJ_PRIM_ISINF, result);
    LLVMValueRef tiny = e->graph->careful ? pj_emit_is_tiny(e, result) : NULL;
    for (int i = 0; i < count; i++) {
        LLVMValueRef finite = holds(e, PJ_PRIM_ISFINITE, args[i]);
        invalid = LLVMBuildAnd(builder, invalid,
                               LLVMBuildNot(builder, holds(e, PJ_PRIM_ISNAN, args[i]), ""), "");
        infinite = LLVMBuildAnd(builder, infinite, finite, "");
        if (tiny)
            tiny = LLVMBuildAnd(builder, tiny,
                                LLVMBuildAnd(builder, finite, is_nonzero(e, args[i]), ""), "");
    }
    /* An infinity from finite operands is a pole if the divisor, base or only operand is zero. */
    LLVMValueRef regular = is_nonzero(e, args[prim == PJ_PRIM_POWER ? 0 : count - 1]);
    kinds = add_event(e, kinds, invalid, PJ_FP_INVALID);
    kinds = add_event(e, kinds, LLVMBuildAnd(builder, infinite, regular, ""), PJ_FP_OVERFLOW);
    kinds =
        add_event(e, kinds, LLVMBuildAnd(builder, infinite, LLVMBuildNot(builder, regular, ""), ""),
                  PJ_FP_DIVIDE);
    return tiny ? add_event(e, kinds, tiny, PJ_FP_UNDERFLOW) : kinds;
}

/* Empty assembly that takes a value in a register, and either has an effect or gives it back. */
static LLVMValueRef pass_through_register(pj_emitter *e, LLVMValueRef value, bool has_effect)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    const char *bank = LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? "r" : PJ_VECTOR_CONSTRAINT;
    const char *constraints = has_effect ? bank : pj_format(e->graph->arena, "=%s,0", bank);
    LLVMTypeRef signature =
        LLVMFunctionType(has_effect ? LLVMVoidTypeInContext(e->context) : type, &type, 1, false);
    LLVMValueRef assembly = LLVMGetInlineAsm(signature, "", 0, constraints, strlen(constraints),
                                             has_effect, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(e->builder, signature, assembly, &value, 1, "");
    pj_mark_call(e, call, has_effect);
    return call;
}

/* `count` lanes from `first` on, with poison past the vector's end. */
static LLVMValueRef window(pj_emitter *e, LLVMValueRef vector, int first, int count)
{
    LLVMTypeRef index = pj_int_type(e, 32);
    LLVMValueRef order[count];
    for (int i = 0; i < count; i++)
        order[i] = first + i >= 0 && first + i < pj_width_of(vector)
                       ? pj_int_constant(index, first + i)
                       : LLVMGetPoison(index);
    return LLVMBuildShuffleVector(e->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  LLVMConstVector(order, (unsigned)count), "");
}

static int element_bytes(LLVMTypeRef type)
{
    LLVMTypeRef element = pj_element_type(type);
    if (LLVMGetTypeKind(element) == LLVMIntegerTypeKind)
        return (int)LLVMGetIntTypeWidth(element) / 8;
    return LLVMGetTypeKind(element) == LLVMFloatTypeKind ? 4 : 8;
}

/* The same for a vector of any width, one register at a time. */
static LLVMValueRef pass_through_registers(pj_emitter *e, LLVMValueRef value, bool has_effect)
{
    int width = pj_width_of(value), size = element_bytes(LLVMTypeOf(value)), lanes = 16 / size;
    while (lanes < width && lanes * size < e->target->vector_bytes)
        lanes *= 2;
    if (width == 1 || width == lanes)
        return pass_through_register(e, value, has_effect);
    LLVMValueRef result = value;
    for (int first = 0; first < width; first += lanes) {
        LLVMValueRef piece = pass_through_register(e, window(e, value, first, lanes), has_effect);
        if (has_effect)
            continue;
        LLVMValueRef later =
            pj_emit_test(e, pj_lane_numbers(e, 32, 0, 1, width), LLVMIntSGE, first);
        result = pj_emit_select(e, later, window(e, piece, -first, width), result);
    }
    return result;
}

LLVMValueRef pj_emit_opaque(pj_emitter *e, LLVMValueRef value)
{
    return pass_through_registers(e, value, false);
}

void pj_emit_keep(pj_emitter *e, pj_lanes value)
{
    if (value.dtype == PJ_BOOL)
        value = pj_emit_cast(e, value, PJ_I32);
    pass_through_registers(e, value.real, true);
    if (value.imag)
        pass_through_registers(e, value.imag, true);
}
