/* What can be known of scalar arithmetic before it runs. */
#pragma once

#include "src/graph/graph.h"

/* Evaluates a primitive on bool, int64 and float64 bits. False if it does not know how. */
bool pj_fold(const pj_node *node, const int64_t *operands, int64_t *result);

/* Sets the bounds of an int64 or bool node from those of its operands. */
void pj_bound(pj_node *node);
