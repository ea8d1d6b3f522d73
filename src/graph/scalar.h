/* Pure scalar arithmetic: folded, interned, and placed in the earliest block that has its
 * operands, at that block's end. So what depends on entry values alone is in the entry block. */
#pragma once

#include "src/graph/graph.h"

pj_node *pj_const(pj_graph *graph, pj_dtype dtype, const int64_t bits[2]);
pj_node *pj_int(pj_graph *graph, int64_t value);
pj_node *pj_bool(pj_graph *graph, bool value);
pj_node *pj_float(pj_graph *graph, double value);

/* Reports no events. */
pj_node *pj_pure(pj_graph *graph, pj_prim prim, pj_dtype result, int count, pj_node *const *args);
/* The same, where the result is a bool or has the type of the last operand. */
pj_node *pj_unary(pj_graph *graph, pj_prim prim, pj_node *a);
pj_node *pj_binary(pj_graph *graph, pj_prim prim, pj_node *a, pj_node *b);
pj_node *pj_select(pj_graph *graph, pj_node *condition, pj_node *yes, pj_node *no);
pj_node *pj_convert(pj_graph *graph, pj_node *value, pj_dtype dtype);

pj_node *pj_add(pj_graph *graph, pj_node *a, pj_node *b);
pj_node *pj_sub(pj_graph *graph, pj_node *a, pj_node *b);
pj_node *pj_mul(pj_graph *graph, pj_node *a, pj_node *b);

static inline bool pj_is_const(const pj_node *node)
{
    return node->op == PJ_OP_CONST;
}

/* Whether an int64 or bool node is this constant. */
static inline bool pj_is_value(const pj_node *node, int64_t value)
{
    return pj_is_const(node) && node->bits[0] == value;
}

double pj_double_of(int64_t bits);
int64_t pj_bits_of(double value);
