/* What the parts of the code generator share. */
#pragma once

#include <llvm-c/Core.h>
#include <stddef.h>

#include "src/graph/graph.h"

typedef struct {
    int vector_bytes;   /* of the widest vector register worth using */
    bool masked_memory; /* masked loads and stores of every width are as cheap as plain ones */
    bool fma;
} pj_target;

/* Where events that the processor does not flag are collected: one word for each site. */
typedef struct {
    const pj_site *const *sites;
    int count;
    LLVMValueRef words; /* points at `count` zeroed int64s, which threads may share */
} pj_event_sink;

/* One LLVM function under construction: the fragment, or a kernel. */
typedef struct {
    pj_graph *graph;
    const pj_target *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    LLVMValueRef run; /* the pj_run pointer */
    /* The processor's flags will be read, so code must raise exactly those that NumPy would. */
    bool watches_flags;
    bool inline_math;   /* for scalars too, so that a loop's rounds agree however they are run */
    pj_event_sink sink; /* empty if explicit events are to be dropped */
} pj_emitter;

/* Lanes of one dtype. With width 1 they are LLVM scalars. Bools are i1, float16 is its bits as
 * i16, and only a complex number has `imag`. */
typedef struct {
    pj_dtype dtype;
    int width;
    LLVMValueRef real, imag;
} pj_lanes;

/* Types. */
LLVMTypeRef pj_int_type(const pj_emitter *e, int bits);
LLVMTypeRef pj_pointer_type(const pj_emitter *e);
/* The type of `real` and of `imag`. */
LLVMTypeRef pj_lanes_type(const pj_emitter *e, pj_dtype dtype, int width);
/* `element` itself for width 1. */
LLVMTypeRef pj_vector_type(LLVMTypeRef element, int width);
LLVMTypeRef pj_element_type(LLVMTypeRef type);
int pj_width_of(LLVMValueRef value);

/* Constants. The last two fill every lane of a scalar or vector type. */
LLVMValueRef pj_i64(const pj_emitter *e, int64_t value);
LLVMValueRef pj_int_constant(LLVMTypeRef type, int64_t value);
LLVMValueRef pj_float_constant(LLVMTypeRef type, double value);
/* Integers of `bits` bits that count up from `first` across the lanes. */
LLVMValueRef pj_lane_numbers(const pj_emitter *e, int bits, int64_t first, int64_t step, int count);
/* A CONST node in every lane. */
pj_lanes pj_constant_lanes(const pj_emitter *e, const pj_node *constant, int width);

LLVMValueRef pj_emit_splat(pj_emitter *e, LLVMValueRef scalar, int width);
pj_lanes pj_emit_broadcast(pj_emitter *e, pj_lanes scalar, int width);
/* `count` lanes from lane `first` on. */
LLVMValueRef pj_emit_slice(pj_emitter *e, LLVMValueRef vector, int first, int count);
/* Whether any lane of an i1 value is true. */
LLVMValueRef pj_emit_any(pj_emitter *e, LLVMValueRef mask);
/* fcmp. If the emitter watches flags, it is one that a quiet NaN does not upset. */
LLVMValueRef pj_emit_fcmp(pj_emitter *e, LLVMRealPredicate predicate, LLVMValueRef a,
                          LLVMValueRef b);

/* Calls an intrinsic, named without its type suffixes, such as "llvm.masked.load". */
LLVMValueRef pj_emit_overloaded(pj_emitter *e, const char *name, int type_count, LLVMTypeRef *types,
                                int count, LLVMValueRef *args);
/* The same for one whose only overloaded type is that of its first argument, as "llvm.fma". */
LLVMValueRef pj_emit_intrinsic(pj_emitter *e, const char *name, int count, LLVMValueRef *args);
/* Calls a function of this module. */
LLVMValueRef pj_emit_call(pj_emitter *e, LLVMValueRef function, int count, LLVMValueRef *args);
/* Says that a call returns and touches no memory of ours. Without an effect, it may be dropped. */
void pj_mark_call(const pj_emitter *e, LLVMValueRef call, bool has_effect);
/* Calls a libm function, named as for double, whose arguments and result have one scalar type. It
 * counts as having no effects, unless the emitter watches flags. */
LLVMValueRef pj_emit_libm(pj_emitter *e, const char *name, int count, LLVMValueRef *args);

/* Calls a member of pj_runtime. `result` is NULL for void. */
#define pj_emit_runtime(e, member, result, ...)                 \
    pj_emit_runtime_at(e, offsetof(pj_runtime, member), result, \
                       pj_countof(((LLVMValueRef[]){__VA_ARGS__})), (LLVMValueRef[]){__VA_ARGS__})
LLVMValueRef pj_emit_runtime_at(pj_emitter *e, size_t offset, LLVMTypeRef result, int count,
                                LLVMValueRef *args);
/* Loads a pointer member of pj_run, given its offset. */
LLVMValueRef pj_emit_run_member(pj_emitter *e, size_t offset);

/* Memory. Offsets are in bytes. */
LLVMValueRef pj_emit_alloca(pj_emitter *e, LLVMTypeRef type);    /* in the entry block */
LLVMValueRef pj_emit_stack_buffer(pj_emitter *e, int64_t bytes); /* the same, aligned to 64 */
LLVMValueRef pj_emit_offset(pj_emitter *e, LLVMValueRef pointer, LLVMValueRef bytes);
LLVMValueRef pj_emit_word(pj_emitter *e, LLVMValueRef words, int64_t index); /* its address */
/* Adjacent elements, as an array stores them. Any non-zero byte is a true bool. A `mask` of i1
 * lanes, if not NULL, says which to touch; the others read as zero. */
pj_lanes pj_emit_load(pj_emitter *e, pj_dtype dtype, int width, LLVMValueRef address,
                      LLVMValueRef mask);
void pj_emit_store(pj_emitter *e, pj_lanes value, LLVMValueRef address, LLVMValueRef mask);

/* Control flow. */
LLVMBasicBlockRef pj_emit_block(pj_emitter *e, const char *name);
/* A branch that all but always goes to `likely`. */
void pj_emit_biased_branch(pj_emitter *e, LLVMValueRef condition, LLVMBasicBlockRef yes,
                           LLVMBasicBlockRef no, LLVMBasicBlockRef likely);
/* Starts the loop that this branch closes on a cache line. */
void pj_align_loop(const pj_emitter *e, LLVMValueRef back_edge);
/* What is emitted between these two runs only if the condition holds, which it rarely does. */
LLVMBasicBlockRef pj_emit_rarely(pj_emitter *e, LLVMValueRef condition);
void pj_emit_rejoin(pj_emitter *e, LLVMBasicBlockRef join);

/* Starts an internal function for the host in the parent's module, and returns an emitter that
 * stands in its entry block, with no `run`, flags or sink. It shares the parent's builder, which
 * pj_emit_function_end puts back where it was. */
typedef struct {
    pj_emitter emitter;
    LLVMBasicBlockRef resume;
} pj_function;

pj_function pj_emit_function(const pj_emitter *parent, const char *name, LLVMTypeRef type);
void pj_emit_function_end(const pj_function *function);
/* Adds an attribute such as "noinline" or "noalias", at an LLVMAttributeIndex. */
void pj_add_attribute(const pj_emitter *e, LLVMValueRef function, unsigned index, const char *name);
void pj_set_metadata(const pj_emitter *e, LLVMValueRef instruction, const char *kind, int count,
                     const LLVMValueRef *values);
