/* Loops, branches, variables and index arithmetic, for the code of kernels. */
#pragma once

#include "src/codegen/emit.h"

typedef struct {
    LLVMValueRef index, end;
    int64_t step;
    LLVMBasicBlockRef body, done; /* NULL if the loop is known to run once */
} pj_counter;

/* What is emitted between these two runs for index = begin, begin + step and so on, below end. */
pj_counter pj_for(pj_emitter *e, LLVMValueRef begin, LLVMValueRef end, int64_t step);
void pj_end_for(pj_emitter *e, const pj_counter *counter);

/* pj_if returns the block that pj_else or pj_end_if takes, and so does pj_else. */
LLVMBasicBlockRef pj_if(pj_emitter *e, LLVMValueRef condition);
LLVMBasicBlockRef pj_else(pj_emitter *e, LLVMBasicBlockRef otherwise);
void pj_end_if(pj_emitter *e, LLVMBasicBlockRef join);

/* A variable that holds lanes. */
typedef struct {
    pj_lanes slots;
} pj_cell;

pj_cell pj_cell_new(pj_emitter *e, pj_dtype dtype, int width);
pj_lanes pj_cell_get(pj_emitter *e, const pj_cell *cell);
void pj_cell_set(pj_emitter *e, const pj_cell *cell, pj_lanes value);

pj_lanes pj_choose(pj_emitter *e, LLVMValueRef condition, pj_lanes yes, pj_lanes no);
pj_lanes pj_lanes_slice(pj_emitter *e, pj_lanes value, int first, int count);

LLVMValueRef pj_plus(pj_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef pj_minus(pj_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef pj_times(pj_emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef pj_scaled(pj_emitter *e, LLVMValueRef a, int64_t factor);
LLVMValueRef pj_least(pj_emitter *e, LLVMValueRef a, LLVMValueRef b);
bool pj_is_known(LLVMValueRef value, int64_t constant);

/* A loop over flat positions in several axes, which sets their `indices`. No size is 0. */
pj_counter pj_for_rows(pj_emitter *e, LLVMValueRef begin, LLVMValueRef end, int rank,
                       const LLVMValueRef *sizes, LLVMValueRef *indices);
