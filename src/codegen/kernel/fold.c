#include "src/codegen/kernel/fold.h"

#include "src/codegen/kernel/events.h"
#include "src/codegen/prim.h"

bool pj_fold_finds_position(const pj_term *fold)
{
    return fold->node->op == PJ_OP_ARG_REDUCE;
}

static pj_dtype element_dtype(const pj_term *fold)
{
    return fold->args.items[0]->dtype;
}

static bool is_extremum(const pj_term *fold)
{
    return fold->node->prim == PJ_PRIM_MAXIMUM || fold->node->prim == PJ_PRIM_MINIMUM;
}

/* Floats are compared as keys: integers of which the greatest wins, a NaN above all. That takes
 * one short instruction for each step, and raises no flag. */
static pj_dtype tally_dtype(const pj_term *fold, bool across)
{
    static const pj_dtype keys[] = {[PJ_F16] = PJ_I16, [PJ_F32] = PJ_I32, [PJ_F64] = PJ_I64};
    pj_dtype dtype = element_dtype(fold);
    if (pj_is_float(dtype) && is_extremum(fold) && (across || pj_fold_finds_position(fold)))
        return keys[dtype];
    return dtype == PJ_F16 && across ? PJ_F32 : dtype;
}

static bool is_keyed(const pj_term *fold, pj_dtype held)
{
    return pj_is_float(element_dtype(fold)) && pj_is_integer(held);
}

static pj_prim prim_of(const pj_term *fold, pj_dtype held)
{
    return is_keyed(fold, held) ? PJ_PRIM_MAXIMUM : fold->node->prim;
}

int pj_fold_bytes(const pj_term *fold, bool across)
{
    return pj_dtypes[tally_dtype(fold, across)].size + (pj_fold_finds_position(fold) ? 8 : 0);
}

bool pj_fold_is_sequential(const pj_term *fold, bool across)
{
    if (fold->node->prim == PJ_PRIM_MULTIPLY)
        return pj_is_inexact(fold->dtype);
    return fold->node->prim == PJ_PRIM_ADD && tally_dtype(fold, across) == PJ_F16;
}

bool pj_fold_cascades(const pj_term *fold)
{
    return fold->node->prim == PJ_PRIM_ADD && pj_is_inexact(fold->dtype);
}

static int fraction_bits(pj_dtype dtype)
{
    static const int bits[] = {[PJ_F16] = 10, [PJ_F32] = 23, [PJ_F64] = 52};
    return bits[pj_real_dtype(dtype)];
}

static uint64_t sign_bit(pj_dtype dtype)
{
    return 1ULL << (8 * pj_dtypes[pj_real_dtype(dtype)].size - 1);
}

static uint64_t infinity_bits(pj_dtype dtype)
{
    return sign_bit(dtype) - (1ULL << fraction_bits(dtype));
}

static uint64_t identity_bits(pj_prim prim, pj_dtype dtype)
{
    uint64_t ones = dtype == PJ_BOOL ? 1 : sign_bit(dtype) * 2 - 1;
    uint64_t lowest = pj_is_signed(dtype) ? sign_bit(dtype) : 0;
    switch (prim) {
    case PJ_PRIM_MULTIPLY:
        return pj_is_inexact(dtype) ? infinity_bits(dtype) & infinity_bits(dtype) >> 1 : 1;
    case PJ_PRIM_AND:
        return ones;
    case PJ_PRIM_MAXIMUM:
        return pj_is_float(dtype) ? sign_bit(dtype) | infinity_bits(dtype) : lowest;
    case PJ_PRIM_MINIMUM:
        return pj_is_float(dtype) ? infinity_bits(dtype) : ones ^ lowest;
    default:
        return 0;
    }
}

pj_tally pj_fold_identity(pj_emitter *e, const pj_term *fold, bool across, int width)
{
    pj_node value = {.op = PJ_OP_CONST, .dtype = tally_dtype(fold, across)};
    pj_node position = {.op = PJ_OP_CONST, .dtype = PJ_I64};
    value.bits[0] = (int64_t)identity_bits(prim_of(fold, value.dtype), value.dtype);
    return (pj_tally){
        pj_fold_finds_position(fold) ? 2 : 1,
        {pj_constant_lanes(e, &value, width), pj_constant_lanes(e, &position, width)}};
}

/* Turns a float's bits into an integer of the same order, for a maximum, or back again. */
static LLVMValueRef reflect_negatives(pj_emitter *e, LLVMValueRef bits, pj_dtype dtype)
{
    LLVMTypeRef type = LLVMTypeOf(bits);
    LLVMValueRef top = pj_int_constant(type, 8 * pj_dtypes[dtype].size - 1);
    LLVMValueRef magnitude = pj_int_constant(type, (int64_t)(sign_bit(dtype) - 1));
    LLVMValueRef negative = LLVMBuildAShr(e->builder, bits, top, "");
    return LLVMBuildXor(e->builder, bits, LLVMBuildAnd(e->builder, negative, magnitude, ""), "");
}

/* Subtracting this takes the NaNs that lie below negative infinity round to the top. */
static LLVMValueRef nan_count(LLVMTypeRef type, pj_dtype dtype)
{
    return pj_int_constant(type, (int64_t)(1ULL << fraction_bits(dtype)) - 1);
}

static LLVMValueRef exact_key(pj_emitter *e, const pj_term *fold, LLVMValueRef bits)
{
    LLVMValueRef key = reflect_negatives(e, bits, fold->dtype);
    if (fold->node->prim == PJ_PRIM_MINIMUM)
        key = LLVMBuildNot(e->builder, key, "");
    return LLVMBuildSub(e->builder, key, nan_count(LLVMTypeOf(key), fold->dtype), "");
}

/* For finding the first of the best: both zeros tie, and so do all NaNs. */
static LLVMValueRef tying_key(pj_emitter *e, const pj_term *fold, LLVMValueRef bits)
{
    LLVMBuilderRef b = e->builder;
    LLVMTypeRef type = LLVMTypeOf(bits);
    pj_dtype dtype = element_dtype(fold);
    LLVMValueRef greatest = pj_int_constant(type, (int64_t)(sign_bit(dtype) - 1));
    LLVMValueRef size = LLVMBuildAnd(b, bits, greatest, "");
    LLVMIntPredicate is_worse = fold->node->prim == PJ_PRIM_MAXIMUM ? LLVMIntSLT : LLVMIntSGE;
    LLVMValueRef key = LLVMBuildSelect(b, LLVMBuildICmp(b, is_worse, bits, LLVMConstNull(type), ""),
                                       LLVMBuildNeg(b, size, ""), size, "");
    LLVMValueRef infinity = pj_int_constant(type, (int64_t)infinity_bits(dtype));
    return LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntSGT, size, infinity, ""), greatest, key, "");
}

pj_tally pj_fold_enter(pj_emitter *e, const pj_term *fold, bool across, const pj_lanes *args)
{
    pj_dtype held = tally_dtype(fold, across);
    pj_lanes value = args[0];
    if (is_keyed(fold, held)) {
        LLVMValueRef bits =
            LLVMBuildBitCast(e->builder, value.real, pj_lanes_type(e, held, value.width), "");
        value.real =
            pj_fold_finds_position(fold) ? tying_key(e, fold, bits) : exact_key(e, fold, bits);
        value.dtype = held;
    } else if (held != value.dtype) {
        value = pj_emit_prim(e, PJ_PRIM_CAST, held, &value);
    }
    return pj_fold_finds_position(fold) ? (pj_tally){2, {value, args[1]}} : (pj_tally){1, {value}};
}

static LLVMValueRef holds(pj_emitter *e, pj_prim prim, pj_lanes a, pj_lanes b)
{
    return pj_emit_prim(e, prim, PJ_BOOL, (pj_lanes[]){a, b}).real;
}

pj_tally pj_fold_combine(pj_emitter *e, const pj_term *fold, pj_tally a, pj_tally b, bool in_order)
{
    pj_lanes values[] = {a.parts[0], b.parts[0]};
    pj_prim prim = prim_of(fold, values[0].dtype);
    a.parts[0] = pj_emit_prim(e, prim, values[0].dtype, values);
    pj_watch(e, fold->node->site, prim, 2, values, a.parts[0]);
    if (!pj_fold_finds_position(fold))
        return a;
    pj_prim beats = prim == PJ_PRIM_MAXIMUM ? PJ_PRIM_GREATER : PJ_PRIM_LESS;
    LLVMValueRef wins = holds(e, beats, values[1], values[0]);
    if (!in_order) {
        LLVMValueRef ties = holds(e, PJ_PRIM_EQUAL, values[1], values[0]);
        LLVMValueRef earlier = holds(e, PJ_PRIM_LESS, b.parts[1], a.parts[1]);
        wins = LLVMBuildOr(e->builder, wins, LLVMBuildAnd(e->builder, ties, earlier, ""), "");
    }
    a.parts[1] = pj_choose(e, wins, b.parts[1], a.parts[1]);
    return a;
}

static pj_tally slice_of(pj_emitter *e, pj_tally tally, int first, int count)
{
    for (int i = 0; i < tally.count; i++)
        tally.parts[i] = pj_lanes_slice(e, tally.parts[i], first, count);
    return tally;
}

pj_tally pj_fold_lanes(pj_emitter *e, const pj_term *fold, pj_tally tally)
{
    int width = tally.parts[0].width;
    if (width == 1)
        return tally;
    if (width % 2)
        return pj_fold_combine(e, fold, pj_fold_lanes(e, fold, slice_of(e, tally, 0, width - 1)),
                               slice_of(e, tally, width - 1, 1), false);
    return pj_fold_lanes(e, fold,
                         pj_fold_combine(e, fold, slice_of(e, tally, 0, width / 2),
                                         slice_of(e, tally, width / 2, width / 2), false));
}

pj_lanes pj_fold_result(pj_emitter *e, const pj_term *fold, pj_tally tally)
{
    pj_lanes value = tally.parts[tally.count - 1];
    if (value.dtype == fold->dtype)
        return value;
    if (!is_keyed(fold, value.dtype)) {
        pj_lanes result = pj_emit_prim(e, PJ_PRIM_CAST, fold->dtype, &value);
        pj_watch(e, fold->node->site, PJ_PRIM_CAST, 1, &value, result);
        return result;
    }
    LLVMValueRef key =
        LLVMBuildAdd(e->builder, value.real, nan_count(LLVMTypeOf(value.real), fold->dtype), "");
    if (fold->node->prim == PJ_PRIM_MINIMUM)
        key = LLVMBuildNot(e->builder, key, "");
    LLVMValueRef bits = reflect_negatives(e, key, fold->dtype);
    LLVMTypeRef type = pj_lanes_type(e, fold->dtype, value.width);
    return (pj_lanes){fold->dtype, value.width, LLVMBuildBitCast(e->builder, bits, type, ""), NULL};
}
