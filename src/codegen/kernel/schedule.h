/* How a kernel's terms are laid out in vectors, tiles and passes. No code is emitted here.
 *
 * A pass is one loop along the innermost axis. Each phase has one for each of its steps, and
 * between two steps run the NumPy inner loops of terms that have no inline code. A value that a
 * later pass needs waits in a line: a stretch of scratch memory. */
#pragma once

#include "src/codegen/emit.h"
#include "src/fuse/plan.h"

typedef struct {
    int step;
    bool applied;          /* by NumPy's inner loop, just before its step's pass */
    const pj_term *direct; /* its only user, a write, which the inner loop does itself */
    bool bypassed;         /* WRITE: it is such a write */
    bool kept;             /* nothing else makes sure that it is computed */
    int line;              /* the item sizes of the lines before its own, or -1 if it has none */
    int partial;           /* FOLD: the same, among the accumulators that a row spills */
} pj_slot;

typedef struct {
    const pj_kernel *kernel;
    pj_slot *slots;         /* by term id */
    int inner;              /* the innermost axis */
    int row_rank;           /* the leading axes that are kept, not counting the innermost */
    bool across;            /* the innermost axis is reduced, so folds run across lanes */
    bool is_small;          /* emitted in place, without the launcher */
    bool divisible;         /* tasks may share the reduced axes between them */
    const pj_term *decider; /* an `any` or `all` that is all that a row is read for */
    /* Within a tile, an arg-reduction notes only which vector won, in lanes as narrow as its keys.
     */
    bool numbers_vectors;
    bool crossed; /* see PJ_LAUNCH_CROSSED */
    int width;
    int tile; /* elements that go through all steps together, or 0 for a whole run */
    int phases, steps;
    int line_bytes, partial_bytes; /* for each element */
    int cost;                      /* of a point, in picoseconds */
} pj_schedule;

pj_schedule pj_schedule_kernel(const pj_emitter *e, const pj_kernel *kernel);
