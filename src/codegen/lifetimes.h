/* Which slot keeps each array or object alive, and for how long.
 *
 * Outside loops a slot is emptied after its last use. Inside, it keeps its buffer for the next
 * round, and temporaries of one size share a slot. What came in at the entry needs none. */
#pragma once

#include "src/graph/graph.h"

typedef PJ_VEC(int) pj_slots;

typedef struct {
    int slot_count;
    int *slots;         /* by node: -1 for none. An array on the stack uses its slot to leave. */
    bool *on_stack;     /* by node */
    pj_slots *at_start; /* by block: the slots to empty */
    pj_slots *after;    /* by node: the same */
    int *owners;        /* by node: its position in a set of live values, or -1 */
    uint64_t **live;    /* by block: the values from before it that it or a later one uses */
} pj_lifetimes;

pj_lifetimes pj_plan_lifetimes(const pj_graph *graph);
bool pj_is_live_at(const pj_lifetimes *lifetimes, const pj_node *root, const pj_block *block);
/* The size of an array, if it is constant and small, or else -1. */
int64_t pj_small_bytes(const pj_node *array);
