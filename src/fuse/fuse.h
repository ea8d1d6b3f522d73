/* Groups a graph's array operations into kernels: loop nests without temporaries. */
#pragma once

#include "src/graph/graph.h"

/* Afterwards no node computes an array: there are KERNELs, and EMPTY arrays that they fill. */
void pj_fuse(pj_graph *graph);
