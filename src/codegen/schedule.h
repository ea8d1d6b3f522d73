/* Where pure nodes are computed. The graph holds each in its earliest block; it is better in the
 * latest one that is in no deeper loop, and in none if only exits use it. */
#pragma once

#include "src/graph/graph.h"

typedef struct {
    const pj_block **dominators; /* by block: the immediate one */
    const pj_block **homes;      /* by node that floats: NULL if only exits use it */
    pj_nodes *floating;          /* by block: those at home there, operands first */
} pj_schedule;

/* Also moves each block out of the loops that it cannot go round. */
pj_schedule pj_schedule_graph(pj_graph *graph);

/* Whether a node has no effects, so that it can be computed anywhere that its operands are. */
bool pj_floats(const pj_node *node);
/* Either block may be NULL. */
const pj_block *pj_common_dominator(const pj_schedule *schedule, const pj_block *a,
                                    const pj_block *b);
bool pj_loop_holds(const pj_loop *loop, const pj_block *block);
bool pj_is_innermost(const pj_graph *graph, const pj_loop *loop);
/* A way out that is not the function's own end is one that capture did not expect to be taken. */
bool pj_is_unexpected(const pj_block *block);
/* Whether a block in a loop can go straight to one outside it. */
bool pj_breaks_out(const pj_block *block);
int pj_param_position(const pj_node *param);
int pj_target_count(const pj_block *block);
/* The nodes that must be computed before this one is. */
pj_nodes pj_operands_of(pj_arena *arena, const pj_node *node);
