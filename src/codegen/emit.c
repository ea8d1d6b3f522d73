#include "src/codegen/emit.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MAX_PARAMETERS = 8, LIKELY_WEIGHT = 1 << 16, CACHE_LINE = 64 };

LLVMTypeRef pj_int_type(const pj_emitter *e, int bits)
{
    return LLVMIntTypeInContext(e->context, (unsigned)bits);
}

LLVMTypeRef pj_pointer_type(const pj_emitter *e)
{
    return LLVMPointerTypeInContext(e->context, 0);
}

LLVMTypeRef pj_vector_type(LLVMTypeRef element, int width)
{
    return width == 1 ? element : LLVMVectorType(element, (unsigned)width);
}

LLVMTypeRef pj_lanes_type(const pj_emitter *e, pj_dtype dtype, int width)
{
    switch (pj_real_dtype(dtype)) {
    case PJ_BOOL:
        return pj_vector_type(pj_int_type(e, 1), width);
    case PJ_F32:
        return pj_vector_type(LLVMFloatTypeInContext(e->context), width);
    case PJ_F64:
        return pj_vector_type(LLVMDoubleTypeInContext(e->context), width);
    default:
        return pj_vector_type(pj_int_type(e, 8 * pj_dtypes[dtype].size), width);
    }
}

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static int width_of_type(LLVMTypeRef type)
{
    return is_vector(type) ? (int)LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef pj_element_type(LLVMTypeRef type)
{
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

int pj_width_of(LLVMValueRef value)
{
    return width_of_type(LLVMTypeOf(value));
}

static LLVMValueRef repeated(LLVMValueRef constant, int width)
{
    if (width == 1)
        return constant;
    LLVMValueRef lanes[width];
    for (int i = 0; i < width; i++)
        lanes[i] = constant;
    return LLVMConstVector(lanes, (unsigned)width);
}

LLVMValueRef pj_i64(const pj_emitter *e, int64_t value)
{
    return pj_int_constant(pj_int_type(e, 64), value);
}

LLVMValueRef pj_int_constant(LLVMTypeRef type, int64_t value)
{
    LLVMTypeRef element = pj_element_type(type);
    uint64_t mask = UINT64_MAX >> (64 - LLVMGetIntTypeWidth(element));
    return repeated(LLVMConstInt(element, (uint64_t)value & mask, false), width_of_type(type));
}

LLVMValueRef pj_float_constant(LLVMTypeRef type, double value)
{
    return repeated(LLVMConstReal(pj_element_type(type), value), width_of_type(type));
}

static LLVMValueRef constant_part(const pj_emitter *e, pj_dtype dtype, int64_t bits, int width)
{
    LLVMTypeRef type = pj_lanes_type(e, dtype, 1);
    LLVMTypeRef raw = dtype == PJ_BOOL ? type : pj_int_type(e, 8 * pj_dtypes[dtype].size);
    return repeated(LLVMConstBitCast(pj_int_constant(raw, bits), type), width);
}

pj_lanes pj_constant_lanes(const pj_emitter *e, const pj_node *constant, int width)
{
    pj_dtype dtype = constant->dtype, part = pj_real_dtype(dtype);
    pj_lanes lanes = {dtype, width, constant_part(e, part, constant->bits[0], width), NULL};
    if (pj_is_complex(dtype))
        lanes.imag = constant_part(
            e, part, dtype == PJ_C64 ? constant->bits[0] >> 32 : constant->bits[1], width);
    return lanes;
}

LLVMValueRef pj_emit_splat(pj_emitter *e, LLVMValueRef scalar, int width)
{
    if (width == 1)
        return scalar;
    LLVMValueRef nothing = LLVMGetPoison(pj_vector_type(LLVMTypeOf(scalar), width));
    LLVMValueRef first = LLVMBuildInsertElement(e->builder, nothing, scalar, pj_i64(e, 0), "");
    LLVMValueRef zeros = LLVMConstNull(pj_lanes_type(e, PJ_I32, width));
    return LLVMBuildShuffleVector(e->builder, first, nothing, zeros, "");
}

pj_lanes pj_emit_broadcast(pj_emitter *e, pj_lanes scalar, int width)
{
    return (pj_lanes){scalar.dtype, width, pj_emit_splat(e, scalar.real, width),
                      scalar.imag ? pj_emit_splat(e, scalar.imag, width) : NULL};
}

LLVMValueRef pj_lane_numbers(const pj_emitter *e, int bits, int64_t first, int64_t step, int count)
{
    LLVMValueRef numbers[count];
    for (int i = 0; i < count; i++)
        numbers[i] = pj_int_constant(pj_int_type(e, bits), first + i * step);
    return count == 1 ? pj_int_constant(pj_int_type(e, bits), first)
                      : LLVMConstVector(numbers, (unsigned)count);
}

LLVMValueRef pj_emit_slice(pj_emitter *e, LLVMValueRef vector, int first, int count)
{
    if (count == pj_width_of(vector))
        return vector;
    if (count == 1)
        return LLVMBuildExtractElement(e->builder, vector, pj_i64(e, first), "");
    return LLVMBuildShuffleVector(e->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  pj_lane_numbers(e, 32, first, 1, count), "");
}

LLVMValueRef pj_emit_any(pj_emitter *e, LLVMValueRef mask)
{
    int width = pj_width_of(mask);
    if (width == 1)
        return mask;
    LLVMValueRef bits = LLVMBuildBitCast(e->builder, mask, pj_int_type(e, width), "");
    return LLVMBuildIsNotNull(e->builder, bits, "");
}

static LLVMValueRef metadata_text(const pj_emitter *e, const char *text)
{
    return LLVMMetadataAsValue(e->context, LLVMMDStringInContext2(e->context, text, strlen(text)));
}

void pj_set_metadata(const pj_emitter *e, LLVMValueRef instruction, const char *kind, int count,
                     const LLVMValueRef *values)
{
    LLVMMetadataRef items[MAX_PARAMETERS];
    for (int i = 0; i < count; i++)
        items[i] = LLVMValueAsMetadata(values[i]);
    LLVMSetMetadata(
        instruction, LLVMGetMDKindIDInContext(e->context, kind, (unsigned)strlen(kind)),
        LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, items, (size_t)count)));
}

LLVMValueRef pj_emit_fcmp(pj_emitter *e, LLVMRealPredicate predicate, LLVMValueRef a,
                          LLVMValueRef b)
{
    /* LLVM lowers a plain ordering, or a select on one, to instructions that signal on any NaN. */
    static const char *const orderings[LLVMRealPredicateTrue + 1] = {
        [LLVMRealOGT] = "ogt", [LLVMRealOGE] = "oge", [LLVMRealOLT] = "olt", [LLVMRealOLE] = "ole",
        [LLVMRealUGT] = "ugt", [LLVMRealUGE] = "uge", [LLVMRealULT] = "ult", [LLVMRealULE] = "ule"};
    if (!e->watches_flags || !orderings[predicate] || (LLVMIsConstant(a) && LLVMIsConstant(b)))
        return LLVMBuildFCmp(e->builder, predicate, a, b, "");
    LLVMValueRef args[] = {a, b, metadata_text(e, orderings[predicate]),
                           metadata_text(e, "fpexcept.ignore")};
    return pj_emit_intrinsic(e, "llvm.experimental.constrained.fcmp", 4, args);
}

LLVMValueRef pj_emit_call(pj_emitter *e, LLVMValueRef function, int count, LLVMValueRef *args)
{
    LLVMValueRef call = LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, args,
                                       (unsigned)count, "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
    return call;
}

LLVMValueRef pj_emit_overloaded(pj_emitter *e, const char *name, int type_count, LLVMTypeRef *types,
                                int count, LLVMValueRef *args)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    return pj_emit_call(e, LLVMGetIntrinsicDeclaration(e->module, id, types, (size_t)type_count),
                        count, args);
}

LLVMValueRef pj_emit_intrinsic(pj_emitter *e, const char *name, int count, LLVMValueRef *args)
{
    LLVMTypeRef type = LLVMTypeOf(args[0]);
    return pj_emit_overloaded(e, name, 1, &type, count, args);
}

static LLVMTypeRef signature(LLVMTypeRef result, int count, LLVMValueRef *args)
{
    LLVMTypeRef parameters[MAX_PARAMETERS];
    for (int i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(args[i]);
    return LLVMFunctionType(result, parameters, (unsigned)count, false);
}

static LLVMAttributeRef attribute(const pj_emitter *e, const char *name, uint64_t value)
{
    return LLVMCreateEnumAttribute(e->context, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                                   value);
}

void pj_mark_call(const pj_emitter *e, LLVMValueRef call, bool has_effect)
{
    /* LLVM's encodings of memory(none) and memory(inaccessiblemem: readwrite). */
    enum { NO_MEMORY = 0, HIDDEN_MEMORY = 3 << 2 };
    LLVMAttributeRef traits[] = {attribute(e, "memory", has_effect ? HIDDEN_MEMORY : NO_MEMORY),
                                 attribute(e, "nounwind", 0), attribute(e, "willreturn", 0)};
    for (int i = 0; i < pj_countof(traits); i++)
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, traits[i]);
}

void pj_add_attribute(const pj_emitter *e, LLVMValueRef function, unsigned index, const char *name)
{
    LLVMAddAttributeAtIndex(function, index, attribute(e, name, 0));
}

LLVMValueRef pj_emit_libm(pj_emitter *e, const char *name, int count, LLVMValueRef *args)
{
    LLVMTypeRef type = LLVMTypeOf(args[0]);
    if (LLVMGetTypeKind(type) == LLVMFloatTypeKind)
        name = pj_format(e->graph->arena, "%sf", name);
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    if (!function) {
        function = LLVMAddFunction(e->module, name, signature(type, count, args));
        /* LLVM's rewrites of library calls, such as pow to sqrt, would change bits. */
        pj_add_attribute(e, function, LLVMAttributeFunctionIndex, "nobuiltin");
        pj_add_attribute(e, function, LLVMAttributeFunctionIndex, "nonlazybind");
    }
    LLVMValueRef call = pj_emit_call(e, function, count, args);
    pj_mark_call(e, call, e->watches_flags);
    return call;
}

static LLVMValueRef load_member(pj_emitter *e, LLVMValueRef record, size_t offset)
{
    LLVMValueRef address = pj_emit_offset(e, record, pj_i64(e, (int64_t)offset));
    return LLVMBuildLoad2(e->builder, pj_pointer_type(e), address, "");
}

LLVMValueRef pj_emit_run_member(pj_emitter *e, size_t offset)
{
    return load_member(e, e->run, offset);
}

LLVMValueRef pj_emit_runtime_at(pj_emitter *e, size_t offset, LLVMTypeRef result, int count,
                                LLVMValueRef *args)
{
    LLVMValueRef callee = load_member(e, pj_emit_run_member(e, offsetof(pj_run, runtime)), offset);
    LLVMTypeRef type = signature(result ? result : LLVMVoidTypeInContext(e->context), count, args);
    return LLVMBuildCall2(e->builder, type, callee, args, (unsigned)count, "");
}

LLVMBasicBlockRef pj_emit_block(pj_emitter *e, const char *name)
{
    return LLVMAppendBasicBlockInContext(e->context, e->function, name);
}

void pj_emit_biased_branch(pj_emitter *e, LLVMValueRef condition, LLVMBasicBlockRef yes,
                           LLVMBasicBlockRef no, LLVMBasicBlockRef likely)
{
    LLVMTypeRef weight = pj_int_type(e, 32);
    LLVMValueRef weights[] = {metadata_text(e, "branch_weights"),
                              pj_int_constant(weight, yes == likely ? LIKELY_WEIGHT : 1),
                              pj_int_constant(weight, no == likely ? LIKELY_WEIGHT : 1)};
    pj_set_metadata(e, LLVMBuildCondBr(e->builder, condition, yes, no), "prof", 3, weights);
}

void pj_align_loop(const pj_emitter *e, LLVMValueRef back_edge)
{
    LLVMMetadataRef alignment[] = {
        LLVMValueAsMetadata(metadata_text(e, "llvm.loop.align")),
        LLVMValueAsMetadata(pj_int_constant(pj_int_type(e, 32), CACHE_LINE))};
    /* A loop's metadata starts with itself. */
    LLVMMetadataRef items[] = {LLVMTemporaryMDNode(e->context, NULL, 0),
                               LLVMMDNodeInContext2(e->context, alignment, 2)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(e->context, items, 2);
    LLVMMetadataReplaceAllUsesWith(items[0], loop);
    LLVMSetMetadata(back_edge,
                    LLVMGetMDKindIDInContext(e->context, "llvm.loop", strlen("llvm.loop")),
                    LLVMMetadataAsValue(e->context, loop));
}

LLVMBasicBlockRef pj_emit_rarely(pj_emitter *e, LLVMValueRef condition)
{
    LLVMBasicBlockRef rare = pj_emit_block(e, "rare"), join = pj_emit_block(e, "join");
    pj_emit_biased_branch(e, condition, rare, join, join);
    LLVMPositionBuilderAtEnd(e->builder, rare);
    return join;
}

void pj_emit_rejoin(pj_emitter *e, LLVMBasicBlockRef join)
{
    LLVMBuildBr(e->builder, join);
    LLVMPositionBuilderAtEnd(e->builder, join);
}

pj_function pj_emit_function(const pj_emitter *parent, const char *name, LLVMTypeRef type)
{
    pj_function function = {{.graph = parent->graph,
                             .target = parent->target,
                             .context = parent->context,
                             .module = parent->module,
                             .builder = parent->builder,
                             .function = LLVMAddFunction(parent->module, name, type)},
                            LLVMGetInsertBlock(parent->builder)};
    pj_emitter *e = &function.emitter;
    LLVMSetLinkage(e->function, LLVMInternalLinkage);
    pj_add_attribute(e, e->function, LLVMAttributeFunctionIndex, "nounwind");
    LLVMPositionBuilderAtEnd(e->builder, pj_emit_block(e, "entry"));
    return function;
}

void pj_emit_function_end(const pj_function *function)
{
    LLVMPositionBuilderAtEnd(function->emitter.builder, function->resume);
}
