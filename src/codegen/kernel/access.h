/* Vectors to and from memory, at any stride and up to the end of a run. */
#pragma once

#include "src/codegen/kernel/flow.h"

/* The lanes of one step of a loop. */
typedef struct {
    int width;
    LLVMValueRef count; /* in a tail, how many lanes are real; otherwise NULL */
    LLVMValueRef mask;  /* and which */
} pj_window;

pj_window pj_tail(pj_emitter *e, int width, LLVMValueRef count);

/* Spare lanes repeat the first, so that they raise no event of their own. */
pj_lanes pj_read(pj_emitter *e, const pj_window *window, pj_dtype dtype, LLVMValueRef address,
                 LLVMValueRef stride);
pj_lanes pj_positions(pj_emitter *e, const pj_window *window, LLVMValueRef first,
                      LLVMValueRef stride);
void pj_write(pj_emitter *e, const pj_window *window, pj_lanes value, LLVMValueRef address,
              LLVMValueRef stride);
