/* The arithmetic of reductions: what an accumulator holds, and how two become one. */
#pragma once

#include "src/codegen/kernel/access.h"
#include "src/fuse/plan.h"

/* A running value and, for an arg-reduction, where it was found. */
typedef struct {
    int count;
    pj_lanes parts[2];
} pj_tally;

bool pj_fold_finds_position(const pj_term *fold);
/* `across` says whether a fold runs across lanes, rather than in each lane by itself. */
int pj_fold_bytes(const pj_term *fold, bool across);
/* Whether the order of NumPy's own loop must be kept. */
bool pj_fold_is_sequential(const pj_term *fold, bool across);
/* Whether rounding errors grow unless it is done pairwise. */
bool pj_fold_cascades(const pj_term *fold);

pj_tally pj_fold_identity(pj_emitter *e, const pj_term *fold, bool across, int width);
/* The tally of one element in each lane, from the values of the fold's operands. */
pj_tally pj_fold_enter(pj_emitter *e, const pj_term *fold, bool across, const pj_lanes *args);
/* `in_order` promises that all of `b` comes after all of `a`. */
pj_tally pj_fold_combine(pj_emitter *e, const pj_term *fold, pj_tally a, pj_tally b, bool in_order);
pj_tally pj_fold_lanes(pj_emitter *e, const pj_term *fold, pj_tally tally);
pj_lanes pj_fold_result(pj_emitter *e, const pj_term *fold, pj_tally tally);
