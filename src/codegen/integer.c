/* Primitives on integers and bools. */
#include "src/codegen/arithmetic.h"

static int bit_count(pj_lanes value)
{
    return (int)LLVMGetIntTypeWidth(pj_element_type(LLVMTypeOf(value.real)));
}

static LLVMValueRef number(pj_lanes like, int64_t value)
{
    return pj_int_constant(LLVMTypeOf(like.real), value);
}

/* Whether every lane is the same constant, and not a negative one. */
static bool is_natural_constant(pj_lanes value, int64_t *constant)
{
    LLVMValueRef first = value.real;
    if (value.width > 1 && LLVMIsConstant(first))
        first = LLVMGetAggregateElement(first, 0);
    if (!first || !LLVMIsAConstantInt(first))
        return false;
    *constant = LLVMConstIntGetSExtValue(first);
    return *constant >= 0 && number(value, *constant) == value.real;
}

static LLVMValueRef compare(pj_emitter *e, pj_prim prim, pj_lanes a, pj_lanes b)
{
    static const LLVMIntPredicate predicates[PJ_PRIM_COUNT][2] = {
        [PJ_PRIM_LESS] = {LLVMIntULT, LLVMIntSLT},
        [PJ_PRIM_LESS_EQUAL] = {LLVMIntULE, LLVMIntSLE},
        [PJ_PRIM_GREATER] = {LLVMIntUGT, LLVMIntSGT},
        [PJ_PRIM_GREATER_EQUAL] = {LLVMIntUGE, LLVMIntSGE},
        [PJ_PRIM_EQUAL] = {LLVMIntEQ, LLVMIntEQ},
        [PJ_PRIM_NOT_EQUAL] = {LLVMIntNE, LLVMIntNE}};
    bool a_signed = pj_is_signed(a.dtype), b_signed = pj_is_signed(b.dtype);
    LLVMIntPredicate predicate = predicates[prim][a_signed && b_signed];
    LLVMValueRef result = LLVMBuildICmp(e->builder, predicate, a.real, b.real, "");
    if (a_signed == b_signed)
        return result;
    /* A negative number is less than any unsigned one, as 0 is less than 1. */
    LLVMValueRef negative = pj_emit_test(e, a_signed ? a.real : b.real, LLVMIntSLT, 0);
    LLVMValueRef if_negative =
        LLVMBuildICmp(e->builder, predicate, number(a, b_signed), number(a, a_signed), "");
    return pj_emit_select(e, negative, if_negative, result);
}

static LLVMValueRef extremum(pj_emitter *e, bool largest, pj_lanes a, LLVMValueRef b)
{
    static const char *const names[2][2] = {{"llvm.umin", "llvm.umax"}, {"llvm.smin", "llvm.smax"}};
    return pj_emit_intrinsic(e, names[pj_is_signed(a.dtype)][largest], 2,
                             (LLVMValueRef[]){a.real, b});
}

/* Rounds towards zero. The divisor is neither 0 nor -1. */
static LLVMValueRef quotient(pj_emitter *e, pj_lanes a, LLVMValueRef divisor)
{
    bool is_signed = pj_is_signed(a.dtype);
    if (a.width == 1 || bit_count(a) == 64 || LLVMIsConstant(divisor))
        return LLVMBuildBinOp(e->builder, is_signed ? LLVMSDiv : LLVMUDiv, a.real, divisor, "");
    /* Vector units divide only floats, and one with twice the bits is exact. */
    LLVMTypeRef wide = pj_lanes_type(e, bit_count(a) == 32 ? PJ_F64 : PJ_F32, a.width);
    LLVMOpcode widen = is_signed ? LLVMSIToFP : LLVMUIToFP;
    LLVMValueRef ratio =
        LLVMBuildFDiv(e->builder, LLVMBuildCast(e->builder, widen, a.real, wide, ""),
                      LLVMBuildCast(e->builder, widen, divisor, wide, ""), "");
    return LLVMBuildCast(e->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, ratio, LLVMTypeOf(a.real),
                         "");
}

static LLVMValueRef divide(pj_emitter *e, pj_prim prim, pj_lanes a, pj_lanes b)
{
    LLVMBuilderRef builder = e->builder;
    bool is_signed = pj_is_signed(a.dtype), floors = is_signed && prim != PJ_PRIM_FMOD;
    int64_t constant = 0;
    if (floors && is_natural_constant(b, &constant) && __builtin_popcountll(constant) == 1)
        return prim == PJ_PRIM_REMAINDER
                   ? LLVMBuildAnd(builder, a.real, number(a, constant - 1), "")
                   : LLVMBuildAShr(builder, a.real, number(a, __builtin_ctzll(constant)), "");

    /* Dividing by 0 or -1 would trap. The quotient is then the product, and nothing remains. */
    LLVMValueRef traps = pj_emit_test(e, LLVMBuildAdd(builder, b.real, number(b, is_signed), ""),
                                      LLVMIntULE, is_signed);
    LLVMValueRef divisor = pj_emit_select(e, traps, number(b, 1), b.real);
    LLVMValueRef whole = quotient(e, a, divisor);
    LLVMValueRef rest =
        LLVMBuildSub(builder, a.real, LLVMBuildMul(builder, whole, divisor, ""), "");
    if (floors) {
        LLVMValueRef crosses = pj_emit_select(e, pj_emit_test(e, divisor, LLVMIntSLT, 0),
                                              pj_emit_test(e, rest, LLVMIntSGT, 0),
                                              pj_emit_test(e, rest, LLVMIntSLT, 0));
        whole = LLVMBuildSub(builder, whole, LLVMBuildZExt(builder, crosses, LLVMTypeOf(whole), ""),
                             "");
        rest = pj_emit_select(e, crosses, LLVMBuildAdd(builder, rest, divisor, ""), rest);
    }
    if (prim != PJ_PRIM_FLOOR_DIVIDE)
        return rest;
    return pj_emit_select(e, traps, LLVMBuildMul(builder, a.real, b.real, ""), whole);
}

static LLVMValueRef constant_power(pj_emitter *e, pj_lanes base, int64_t exponent)
{
    LLVMValueRef result = number(base, 1);
    for (LLVMValueRef factor = base.real; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = LLVMBuildMul(e->builder, result, factor, "");
        factor = LLVMBuildMul(e->builder, factor, factor, "");
    }
    return result;
}

static LLVMValueRef power(pj_emitter *e, pj_lanes base, pj_lanes exponent)
{
    int64_t constant = 0;
    if (is_natural_constant(exponent, &constant))
        return constant_power(e, base, constant);

    LLVMBuilderRef builder = e->builder;
    LLVMBasicBlockRef blocks[] = {LLVMGetInsertBlock(builder), pj_emit_block(e, "power")};
    LLVMBasicBlockRef done = pj_emit_block(e, "powered");
    pj_emit_rejoin(e, blocks[1]);
    LLVMTypeRef type = LLVMTypeOf(base.real);
    LLVMValueRef product = LLVMBuildPhi(builder, type, ""),
                 factor = LLVMBuildPhi(builder, type, "");
    LLVMValueRef bits = LLVMBuildPhi(builder, type, "");
    LLVMValueRef odd = LLVMBuildTrunc(builder, bits, pj_lanes_type(e, PJ_BOOL, base.width), "");
    LLVMValueRef result =
        pj_emit_select(e, odd, LLVMBuildMul(builder, product, factor, ""), product);
    LLVMValueRef square = LLVMBuildMul(builder, factor, factor, "");
    LLVMValueRef rest = LLVMBuildLShr(builder, bits, number(base, 1), "");
    LLVMAddIncoming(product, (LLVMValueRef[]){number(base, 1), result}, blocks, 2);
    LLVMAddIncoming(factor, (LLVMValueRef[]){base.real, square}, blocks, 2);
    LLVMAddIncoming(bits, (LLVMValueRef[]){exponent.real, rest}, blocks, 2);
    LLVMBuildCondBr(builder, pj_emit_any(e, LLVMBuildIsNotNull(builder, rest, "")), blocks[1],
                    done);
    LLVMPositionBuilderAtEnd(builder, done);
    return result;
}

static LLVMValueRef shift(pj_emitter *e, pj_prim prim, pj_lanes a, pj_lanes count)
{
    LLVMValueRef fits = pj_emit_test(e, count.real, LLVMIntULT, bit_count(a));
    if (prim == PJ_PRIM_RIGHT_SHIFT && pj_is_signed(a.dtype))
        return LLVMBuildAShr(e->builder, a.real,
                             pj_emit_select(e, fits, count.real, number(a, bit_count(a) - 1)), "");
    LLVMOpcode opcode = prim == PJ_PRIM_LEFT_SHIFT ? LLVMShl : LLVMLShr;
    return pj_emit_select(e, fits, LLVMBuildBinOp(e->builder, opcode, a.real, count.real, ""),
                          number(a, 0));
}

static LLVMValueRef wraps(pj_emitter *e, const char *operation, const pj_lanes *args)
{
    const char *name = pj_format(e->graph->arena, "llvm.%c%s.with.overflow",
                                 pj_is_signed(args[0].dtype) ? 's' : 'u', operation);
    LLVMValueRef pair = pj_emit_intrinsic(e, name, 2, (LLVMValueRef[]){args[0].real, args[1].real});
    return LLVMBuildExtractValue(e->builder, pair, 1, "");
}

LLVMValueRef pj_emit_integer(pj_emitter *e, pj_prim prim, const pj_lanes *args)
{
    LLVMBuilderRef builder = e->builder;
    pj_lanes a = args[0];
    switch (prim) {
    case PJ_PRIM_ADD:
        return LLVMBuildBinOp(builder, a.dtype == PJ_BOOL ? LLVMOr : LLVMAdd, a.real, args[1].real,
                              "");
    case PJ_PRIM_SUBTRACT:
        return LLVMBuildSub(builder, a.real, args[1].real, "");
    case PJ_PRIM_MULTIPLY:
        return LLVMBuildMul(builder, a.real, args[1].real, "");
    case PJ_PRIM_SQUARE:
        return LLVMBuildMul(builder, a.real, a.real, "");
    case PJ_PRIM_FLOOR_DIVIDE:
    case PJ_PRIM_REMAINDER:
    case PJ_PRIM_FMOD:
        return divide(e, prim, a, args[1]);
    case PJ_PRIM_POWER:
        return power(e, a, args[1]);
    case PJ_PRIM_NEGATIVE:
        return LLVMBuildNeg(builder, a.real, "");
    case PJ_PRIM_ABSOLUTE:
        return pj_is_signed(a.dtype) ? extremum(e, true, a, LLVMBuildNeg(builder, a.real, ""))
                                     : a.real;
    case PJ_PRIM_SIGN:
        a.real = extremum(e, false, a, number(a, 1));
        return pj_is_signed(a.dtype) ? extremum(e, true, a, number(a, -1)) : a.real;
    case PJ_PRIM_MAXIMUM:
    case PJ_PRIM_FMAX:
        return extremum(e, true, a, args[1].real);
    case PJ_PRIM_MINIMUM:
    case PJ_PRIM_FMIN:
        return extremum(e, false, a, args[1].real);
    case PJ_PRIM_AND:
        return LLVMBuildAnd(builder, a.real, args[1].real, "");
    case PJ_PRIM_OR:
        return LLVMBuildOr(builder, a.real, args[1].real, "");
    case PJ_PRIM_XOR:
        return LLVMBuildXor(builder, a.real, args[1].real, "");
    case PJ_PRIM_INVERT:
        return LLVMBuildNot(builder, a.real, "");
    case PJ_PRIM_LEFT_SHIFT:
    case PJ_PRIM_RIGHT_SHIFT:
        return shift(e, prim, a, args[1]);
    case PJ_PRIM_LESS:
    case PJ_PRIM_LESS_EQUAL:
    case PJ_PRIM_EQUAL:
    case PJ_PRIM_NOT_EQUAL:
    case PJ_PRIM_GREATER:
    case PJ_PRIM_GREATER_EQUAL:
        return compare(e, prim, a, args[1]);
    case PJ_PRIM_BELOW:
        return LLVMBuildICmp(builder, LLVMIntULT, a.real, args[1].real, "");
    case PJ_PRIM_ISNAN:
    case PJ_PRIM_ISINF:
    case PJ_PRIM_ISFINITE:
        return pj_int_constant(pj_lanes_type(e, PJ_BOOL, a.width), prim == PJ_PRIM_ISFINITE);
    case PJ_PRIM_ADD_WRAPS:
        return wraps(e, "add", args);
    case PJ_PRIM_SUBTRACT_WRAPS:
        return wraps(e, "sub", args);
    case PJ_PRIM_MULTIPLY_WRAPS:
        return wraps(e, "mul", args);
    default: /* Rounding and conjugating change no integer. */
        return a.real;
    }
}
