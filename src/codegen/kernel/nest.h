/* The loops of one kernel, under construction. */
#pragma once

#include "src/codegen/kernel/events.h"
#include "src/codegen/kernel/fold.h"
#include "src/codegen/kernel/schedule.h"

typedef struct {
    LLVMValueRef begin, end;
} pj_range;

/* The values of a pj_task's fields. */
typedef struct {
    pj_range rows, columns, depth;
    LLVMValueRef scratch, detour, partials, partial_count, partial_stride, spill;
} pj_task_values;

typedef struct {
    LLVMValueRef data; /* READ, WRITE */
    LLVMValueRef strides[PJ_MAX_RANK];
    pj_lanes value; /* SCALAR; or, once computed, a `per_row` term of a kernel that folds across */

    pj_cell tally[2];     /* FOLD across lanes */
    pj_cell best[2];      /* and, if it numbers vectors, what the tiles before this one gave */
    LLVMValueRef cascade; /* and, for a sum, its tallies of 1, 2, 4 and more tiles */
} pj_operand;

typedef struct {
    pj_emitter *e;
    const pj_schedule *schedule;
    const pj_events *events;
    pj_task_values task;
    LLVMValueRef sizes[PJ_MAX_RANK];
    pj_operand *operands; /* by term id */

    LLVMValueRef row;
    LLVMValueRef indices[PJ_MAX_RANK]; /* of all axes but the innermost */
    LLVMValueRef line_start; /* the position along the innermost axis that lines start at */
} pj_nest;

/* Emits the whole of a task, given the members from `e` to `operands`. */
void pj_emit_nest(pj_nest *n);
