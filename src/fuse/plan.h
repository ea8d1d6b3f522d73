/* What a KERNEL node computes: terms, evaluated at every point of an iteration space. */
#pragma once

#include "src/graph/graph.h"

typedef enum {
    PJ_TERM_SCALAR,   /* `node`, at every point */
    PJ_TERM_READ,     /* an element of the array `node` */
    PJ_TERM_POSITION, /* the sum of each index times its stride */
    PJ_TERM_MAP,      /* (operands): as the MAP `node` */
    PJ_TERM_FOLD,     /* (value) or (value, position): as the REDUCE or ARG_REDUCE `node` */
    PJ_TERM_WRITE,    /* (value): to an element of the array `node` */
} pj_term_kind;

typedef struct pj_term pj_term;
typedef PJ_VEC(pj_term *) pj_terms;

struct pj_term {
    int id; /* position in the kernel's list, in which operands come first */
    pj_term_kind kind;
    pj_dtype dtype;
    pj_node *node;
    pj_terms args;
    pj_node *strides[PJ_MAX_RANK]; /* READ, POSITION, WRITE: for each axis of the space */

    /* It has one value for all the points that a fold combines, as a fold itself does. */
    bool per_row;
    /* Each phase goes over the reduced axes once, and then computes its `per_row` terms. */
    int phase;
    bool overlaps; /* READ: the target may share its memory, other than element for element */
};

/* The axes are in loop order: those that are kept, then those that are reduced, then perhaps one
 * more that is kept. A kernel of several phases reduces its last axis alone. */
struct pj_kernel {
    int rank;                    /* at least 1 */
    pj_node *sizes[PJ_MAX_RANK]; /* of a product, only the factors are sure to be in the graph */
    unsigned reduced;
    pj_terms terms;
    pj_term *target; /* the last term, if it writes to an array that existed before */

    /* If set, the kernel is this MATMUL and nothing else, and its last argument is the result. */
    const pj_node *product;
};

static inline bool pj_term_has_strides(const pj_term *term)
{
    return term->kind == PJ_TERM_READ || term->kind == PJ_TERM_POSITION ||
           term->kind == PJ_TERM_WRITE;
}

static inline bool pj_term_is_operation(const pj_term *term)
{
    return term->kind == PJ_TERM_MAP || term->kind == PJ_TERM_FOLD;
}

static inline const pj_site *pj_term_site(const pj_term *term)
{
    return pj_term_is_operation(term) ? term->node->site : NULL;
}

static inline bool pj_is_reduced(const pj_kernel *kernel, int axis)
{
    return kernel->reduced >> axis & 1;
}

static inline bool pj_is_product(const pj_node *size)
{
    return size->op == PJ_OP_MAP && size->prim == PJ_PRIM_MULTIPLY && !size->exit;
}
