/* Primitives on lanes, with NumPy's bits and events.
 *
 * Where the emitter watches flags, inline code raises NumPy's events in the processor's flags, and
 * reports to the emitter's sink those that no instruction raises. Every lane counts, so fill spare
 * lanes with copies of a real one. */
#pragma once

#include "src/codegen/emit.h"

/* A MAP node's primitive, on one `args` entry for each of its operands, all of one width. It works
 * for every node, but one that is not inline costs a library call for each use. */
pj_lanes pj_emit_map(pj_emitter *e, const pj_node *node, const pj_lanes *args);
/* An inline primitive without a node, and so without explicit events. */
pj_lanes pj_emit_prim(pj_emitter *e, pj_prim prim, pj_dtype result, const pj_lanes *args);

/* False if the node needs NumPy's inner loop, which is best run on tiles, by pj_emit_apply. */
bool pj_map_is_inline(const pj_node *node);
/* Whether a scalar node is worth computing for several rounds of a loop at once. */
bool pj_map_suits_vectors(const pj_node *node);
/* Whether its inline code reports events to the sink, and raises no flag but in rounding to
 * float16. */
bool pj_prim_reports_itself(pj_prim prim);
/* Roughly, in float additions for each element. */
int pj_map_cost(const pj_node *node);

/* Runs the node's inner loop over `count` elements, and returns its events as an int64. There is a
 * pointer and an int64 byte stride for each operand, and then for the result. */
LLVMValueRef pj_emit_apply(pj_emitter *e, const pj_node *node, const LLVMValueRef *pointers,
                           const LLVMValueRef *strides, LLVMValueRef count);

/* The same on lanes. */
pj_lanes pj_emit_apply_lanes(pj_emitter *e, const pj_node *node, const pj_lanes *args,
                             LLVMValueRef *events);

/* Adds the int64 `kinds`, as far as the site cares about them, to the emitter's sink. It does
 * nothing for a NULL site. Cheap when `kinds` is 0, and safe on any thread. */
void pj_emit_report(pj_emitter *e, const pj_site *site, LLVMValueRef kinds);

/* The PJ_FP_* events of an inline operation in any lane, as an int64, from its values
 * alone. Slow. Underflow is overestimated, and is left out unless the graph is careful. */
LLVMValueRef pj_emit_value_events(pj_emitter *e, pj_prim prim, int count, const pj_lanes *args,
                                  pj_lanes result);

/* Whether the result is not finite whenever that operand is not. */
bool pj_passes_on_nonfinite(const pj_node *node, int operand);
LLVMValueRef pj_emit_not_finite(pj_emitter *e, pj_lanes value);
/* The lanes of a float or complex value that may have underflowed. */
LLVMValueRef pj_emit_is_tiny(pj_emitter *e, pj_lanes value);

/* Makes sure that every lane of a value is computed, even if it is unused or selected away. It
 * costs no instruction. */
void pj_emit_keep(pj_emitter *e, pj_lanes value);
