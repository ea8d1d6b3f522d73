/* NumPy's operations as graph nodes: its types, shapes, layouts and checks.
 *
 * A node of sort PJ_SCALAR stands for a NumPy scalar, and results of rank 0 are scalars wherever
 * NumPy makes them so. */
#pragma once

#include "src/numpy/builder.h"

typedef struct {
    pj_node *node;
    bool weak; /* a Python number */
} pj_operand;

static inline pj_operand pj_strong(pj_node *node)
{
    return (pj_operand){node, false};
}

static inline int pj_rank(const pj_node *node)
{
    return node->shape ? node->shape->rank : 0;
}

/* shape.c */

static const int64_t pj_max_size = (int64_t)1 << 56; /* no address space is larger */

/* Fills in the strides of new memory, from the sizes and the order. */
void pj_make_dense(pj_graph *graph, pj_shape *shape, pj_dtype dtype);
bool pj_is_dense(pj_graph *graph, const pj_node *array);
void pj_set_order(pj_shape *shape, bool fortran);
/* Drops the axes in a mask. */
pj_shape pj_without_axes(const pj_shape *shape, unsigned axes);
pj_node *pj_element_count(pj_graph *graph, const pj_shape *shape, unsigned axes);
pj_node *pj_is_contiguous(pj_graph *graph, const pj_node *array, bool fortran);
/* The size that two sizes broadcast to. */
pj_node *pj_broadcast_size(pj_builder *b, pj_node *x, pj_node *y);
/* The sizes and order of an elementwise result. Scalars are ignored. */
bool pj_broadcast(pj_builder *b, int count, pj_node *const *operands, pj_shape *shape);
/* An array seen with the given sizes. A scalar stays as it is. */
pj_node *pj_stretch(pj_builder *b, pj_node *operand, const pj_shape *shape);
/* Tiny arrays in a loop, and short rows of long arrays, are much faster with constant sizes. */
void pj_guess_small_sizes(pj_builder *b, const pj_shape *shape);
/* NumPy computes nothing for an empty target, so operands that are broadcast to it never warn. */
bool pj_require_reached(pj_builder *b, const pj_node *target, int count,
                        const pj_operand *operands);
bool pj_normalize_axis(pj_builder *b, int64_t axis, int rank, int *result);

/* views.c */

typedef enum { PJ_INDEX_INT, PJ_INDEX_SLICE, PJ_INDEX_NEW_AXIS, PJ_INDEX_ELLIPSIS } pj_index_kind;

typedef struct {
    pj_index_kind kind;
    pj_node *start, *stop, *step; /* int64 or NULL; an integer index is `start` */
} pj_index;

pj_node *pj_view(pj_builder *b, pj_node *array, pj_node *offset, const pj_shape *shape,
                 const int *source_axes);
/* The byte offset and shape that basic indexing selects. */
pj_node *pj_locate(pj_builder *b, pj_node *array, int count, const pj_index *indices,
                   pj_shape *shape);
pj_node *pj_index_view(pj_builder *b, pj_node *array, int count, const pj_index *indices);
/* A position in a sequence, counted from its end if negative. */
pj_node *pj_position(pj_builder *b, pj_node *index, pj_node *size);
/* Axis i of the result is axes[i] of the array, or new if that is -1. Unnamed axes have size 1. */
pj_node *pj_arrange(pj_builder *b, pj_node *array, int rank, const int *axes);
pj_node *pj_transpose(pj_builder *b, pj_node *array);
/* The real or imaginary parts of a complex array. */
pj_node *pj_part(pj_builder *b, pj_node *array, bool imaginary);

/* reshape.c */

/* One size may be the constant -1. */
pj_node *pj_reshape(pj_builder *b, pj_node *array, int rank, pj_node *const *sizes);
pj_node *pj_ravel(pj_builder *b, pj_node *array);
pj_node *pj_flatten(pj_builder *b, pj_node *array);

/* elementwise.c */

typedef struct {
    const pj_dtype *dtype; /* of the result, or NULL */
    pj_node *out;
    bool is_operator; /* scalars then have rules of their own */
} pj_ufunc_options;

/* A primitive on operands that have its types already. `name` is what its warnings call it. */
pj_node *pj_map(pj_builder *b, pj_prim prim, const char *name, pj_dtype dtype, int count,
                pj_node *const *operands);
/* As astype, but the node itself if it has the dtype. */
pj_node *pj_cast(pj_builder *b, pj_node *node, pj_dtype dtype);
/* The same, but a Python number must fit. */
pj_node *pj_coerce(pj_builder *b, pj_operand operand, pj_dtype dtype);
/* An array of rank 0 as a scalar; anything else as it is. */
pj_node *pj_decay(pj_builder *b, pj_node *node);
pj_node *pj_ufunc(pj_builder *b, const char *name, int count, const pj_operand *operands,
                  pj_ufunc_options options);
pj_node *pj_ufunc1(pj_builder *b, const char *name, pj_node *x);
pj_node *pj_ufunc2(pj_builder *b, const char *name, pj_operand x, pj_operand y);
pj_node *pj_where(pj_builder *b, pj_node *condition, pj_operand yes, pj_operand no);
/* A bound without a node is missing. */
pj_node *pj_clip(pj_builder *b, pj_node *x, pj_operand low, pj_operand high);

/* create.c */

/* New memory with the shape's sizes and order, set to `fill` unless that is NULL. */
pj_node *pj_full(pj_builder *b, pj_shape shape, pj_dtype dtype, pj_node *fill);
pj_node *pj_iota(pj_builder *b, pj_shape shape, int axis);
/* `order` is 'C', 'F' or 'K'. */
pj_node *pj_copy_as(pj_builder *b, pj_node *array, pj_dtype dtype, char order);
/* An array of rank 0 for a scalar; an array as it is. */
pj_node *pj_as_array(pj_builder *b, pj_node *node);
/* As array[...] = value. */
bool pj_assign(pj_builder *b, pj_node *array, pj_operand value);
bool pj_store(pj_builder *b, pj_node *array, pj_node *offset, pj_operand value);
/* As a ufunc writes its result to `out`. */
pj_node *pj_write_out(pj_builder *b, pj_node *out, pj_node *result);
pj_node *pj_concatenate(pj_builder *b, int count, pj_node *const *arrays, int axis);

/* reduce.c */

typedef struct {
    unsigned axes;
    bool keep_axes;
    const pj_dtype *dtype; /* or NULL */
} pj_reduction;

pj_node *pj_reduce(pj_builder *b, pj_prim prim, pj_node *array, pj_reduction how);
pj_node *pj_mean(pj_builder *b, pj_node *array, pj_reduction how);
pj_node *pj_variance(pj_builder *b, pj_node *array, pj_reduction how, pj_node *ddof);
pj_node *pj_arg_reduce(pj_builder *b, pj_prim prim, pj_node *array, pj_reduction how);

/* matmul.c */

pj_node *pj_matmul(pj_builder *b, const char *name, pj_node *x, pj_node *y);
