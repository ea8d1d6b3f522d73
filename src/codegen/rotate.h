/* Gives a counter to loops that test it at the bottom, as CPython compiles `while i < n`. */
#pragma once

#include "src/graph/graph.h"

/* The header gains a test of its own, which hands the round to CPython if it fails.
 * The test at the bottom stays, as a break. */
void pj_count_loops(pj_graph *graph);
