/* Values that change by a constant in each round of a counted loop, and conditions on them, which
 * hold throughout a strip of rounds if they hold at its ends. */
#pragma once

#include "src/codegen/state.h"

typedef enum { PJ_FIRST_ROUND, PJ_LAST_ROUND, PJ_THIS_ROUND, PJ_ROUND_COUNT } pj_round;

typedef struct {
    pj_fragment_state *f;
    const pj_loop *loop;
    PJ_VEC(const pj_block *) latches;     /* the blocks that jump back */
    LLVMBasicBlockRef prologue;           /* runs before the strip, and is still open */
    LLVMValueRef rounds;                  /* in the strip, of which there is at least one */
    LLVMValueRef *values[PJ_ROUND_COUNT]; /* by node */
} pj_affine;

/* From the counter as it is now, to the end of its strip. */
LLVMValueRef pj_rounds_until(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop);
/* The builder stands in the prologue. */
pj_affine pj_affine_start(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop);
bool pj_is_invariant(const pj_affine *a, const pj_node *node);
bool pj_runs_every_round(const pj_affine *a, const pj_block *block);
/* Whether an int64 node is affine, and by how much it changes. */
bool pj_slope_of(const pj_affine *a, const pj_node *node, int64_t *slope);
/* Whether two int64 nodes differ by a constant, and by which. */
bool pj_difference_of(const pj_node *a, const pj_node *b, int64_t *difference);
/* The value of an affine node. Those of the first and the last round are put in the prologue. */
LLVMValueRef pj_value_in(pj_affine *a, const pj_node *node, pj_round round);
/* An i1 in the prologue: whether a bool node has this value in every round. NULL if its form does
 * not allow that to be told. For a strip of one round it is exact. */
LLVMValueRef pj_holds_throughout(pj_affine *a, const pj_node *condition, bool value);
