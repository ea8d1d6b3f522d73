/* What the parts of the code generator share. */
#pragma once

#include <llvm-c/Core.h>

#include "src/graph/graph.h"

typedef struct {
    int vector_bytes;   /* of the widest vector register worth using */
    bool masked_memory; /* masked loads and stores of every width are as cheap as plain ones */
    bool fma;
} pj_target;

/* One LLVM function under construction: the fragment, or a kernel. */
typedef struct {
    pj_graph *graph;
    const pj_target *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    LLVMValueRef run; /* the pj_run pointer */
} pj_emitter;

/* Lanes of one dtype. With width 1 they are LLVM scalars. Bools are i1, float16 is its bits as
 * i16, and only a complex number has `imag`. */
typedef struct {
    pj_dtype dtype;
    int width;
    LLVMValueRef real, imag;
} pj_lanes;
