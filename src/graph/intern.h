/* The table that makes equal constants and equal pure arithmetic one node. */
#pragma once

#include "src/graph/graph.h"

enum { PJ_INTERN_BUCKETS = 2048 };

/* The node that equals `pattern`, or NULL. */
pj_node *pj_find_interned(const pj_graph *graph, const pj_node *pattern);
void pj_intern(pj_graph *graph, pj_node *node);
void pj_unintern(pj_graph *graph, const pj_node *node);
