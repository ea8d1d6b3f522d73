/* Groups a graph's array operations into kernels: loop nests without temporaries. */
#pragma once

#include "src/graph/graph.h"

bool pj_fuse(pj_graph *graph, pj_error *error);
