/* Primitives that are calls: to NumPy's inner loops, or for scalars to libm. */
#include <string.h>

#include "src/codegen/arithmetic.h"

static const char *ufunc_of(pj_arena *arena, const pj_node *node)
{
    return node->ufunc ? node->ufunc : pj_format(arena, "numpy.%s", pj_prims[node->prim].name);
}

const char *pj_libm_name(const pj_node *node)
{
    static const char *const of_prims[PJ_PRIM_COUNT] = {
        [PJ_PRIM_EXP] = "exp", [PJ_PRIM_LOG] = "log",   [PJ_PRIM_SIN] = "sin",
        [PJ_PRIM_COS] = "cos", [PJ_PRIM_TANH] = "tanh", [PJ_PRIM_POWER] = "pow"};
    static const char *const of_ufuncs[][2] = {
        {"numpy.tan", "tan"},       {"numpy.arcsin", "asin"},   {"numpy.arccos", "acos"},
        {"numpy.arctan", "atan"},   {"numpy.arctan2", "atan2"}, {"numpy.hypot", "hypot"},
        {"numpy.sinh", "sinh"},     {"numpy.cosh", "cosh"},     {"numpy.arcsinh", "asinh"},
        {"numpy.arccosh", "acosh"}, {"numpy.arctanh", "atanh"}, {"numpy.exp2", "exp2"},
        {"numpy.expm1", "expm1"},   {"numpy.log2", "log2"},     {"numpy.log10", "log10"},
        {"numpy.log1p", "log1p"},   {"numpy.cbrt", "cbrt"}};
    if (node->sort != PJ_SCALAR || (node->dtype != PJ_F32 && node->dtype != PJ_F64))
        return NULL;
    if (node->prim == PJ_PRIM_ABSOLUTE && pj_is_complex(node->args[0]->dtype))
        return "hypot";
    for (int i = 0; node->prim == PJ_PRIM_UFUNC && i < pj_countof(of_ufuncs); i++)
        if (strcmp(node->ufunc, of_ufuncs[i][0]) == 0)
            return of_ufuncs[i][1];
    return of_prims[node->prim];
}

static LLVMValueRef spill_words(pj_emitter *e, const LLVMValueRef *values, int count)
{
    LLVMValueRef words = pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 64), (uint64_t)count));
    for (int i = 0; i < count; i++)
        LLVMBuildStore(e->builder, values[i], pj_emit_word(e, words, i));
    return words;
}

LLVMValueRef pj_emit_apply(pj_emitter *e, const pj_node *node, const LLVMValueRef *pointers,
                           const LLVMValueRef *strides, LLVMValueRef count)
{
    int operands = node->arg_count + 1;
    pj_dtype dtypes[operands];
    for (int i = 0; i < operands; i++)
        dtypes[i] = i < node->arg_count ? node->args[i]->dtype : node->dtype;
    int64_t index = pj_import_loop(e->graph, ufunc_of(e->graph->arena, node), operands, dtypes);
    LLVMValueRef loop = pj_emit_offset(e, pj_emit_run_member(e, offsetof(pj_run, loops)),
                                       pj_i64(e, index * (int64_t)sizeof(pj_ufunc_loop)));
    LLVMValueRef args = spill_words(e, pointers, operands), sizes = spill_words(e, &count, 1);
    LLVMValueRef steps = spill_words(e, strides, operands);
    return pj_emit_runtime(e, apply, pj_int_type(e, 64), loop, args, sizes, steps);
}

pj_lanes pj_emit_apply_lanes(pj_emitter *e, const pj_node *node, const pj_lanes *args,
                             LLVMValueRef *events)
{
    int count = node->arg_count, width = args[0].width;
    LLVMValueRef pointers[count + 1], strides[count + 1];
    for (int i = 0; i <= count; i++) {
        int64_t size = pj_dtypes[i < count ? args[i].dtype : node->dtype].size;
        /* The padding keeps NumPy from taking adjacent buffers for overlapping ones. */
        pointers[i] =
            pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 64), (uint64_t)(size * width / 8 + 2)));
        /* As NumPy passes a scalar, which some of its loops treat specially. */
        strides[i] =
            pj_i64(e, i < count && node->args[i]->sort == PJ_SCALAR && width == 1 ? 0 : size);
        if (i < count)
            pj_emit_store(e, args[i], pointers[i], NULL);
    }
    *events = pj_emit_apply(e, node, pointers, strides, pj_i64(e, width));
    return pj_emit_load(e, node->dtype, width, pointers[count], NULL);
}
