/* Where a kernel keeps its lines and accumulators. */
#pragma once

#include "src/codegen/kernel/nest.h"

/* How many elements a line holds. */
LLVMValueRef pj_line_length(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size);
/* The bytes of scratch memory that a task needs, and those that one row spills. */
LLVMValueRef pj_scratch_bytes(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size);
LLVMValueRef pj_spill_bytes(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size);

LLVMValueRef pj_line_address(const pj_nest *n, const pj_term *term, LLVMValueRef position);

/* A fold's accumulator: variables if it runs across lanes, and otherwise lines, in which case the
 * position of the first lane matters. */
void pj_tally_declare(pj_nest *n, const pj_term *fold);
pj_tally pj_tally_get(const pj_nest *n, const pj_term *fold, LLVMValueRef position);
void pj_tally_set(const pj_nest *n, const pj_term *fold, LLVMValueRef position, pj_tally tally);

/* Folds in what other tasks have spilled for this row. */
pj_tally pj_tally_add_partials(const pj_nest *n, const pj_term *fold, LLVMValueRef position,
                               pj_tally tally);
void pj_tally_spill(const pj_nest *n, const pj_term *fold, LLVMValueRef position, pj_tally tally);

/* Whether the accumulator holds the numbers of a tile's vectors in place of positions. */
bool pj_tally_numbers_vectors(const pj_nest *n, const pj_term *fold);
pj_lanes pj_vector_number(const pj_nest *n, const pj_term *fold, LLVMValueRef position);
/* Moves such an accumulator on to the next tile. */
void pj_tally_end_tile(const pj_nest *n, const pj_term *fold);
/* What a fold across lanes has found in a whole row, still in lanes. */
pj_tally pj_tally_total(const pj_nest *n, const pj_term *fold);

/* A pairwise sum of tiles. The first sets the accumulator aside after tile number `tiles`, counting
 * from 1, and clears it; the second adds back all that so many tiles have set aside. */
void pj_cascade_push(const pj_nest *n, const pj_term *fold, LLVMValueRef tiles);
void pj_cascade_drain(const pj_nest *n, const pj_term *fold, LLVMValueRef tiles);
