/* Matrix products. */
#include "src/numpy/numpy.h"
#include "src/oracle/oracle.h"

enum { LACKS_ROWS = 1, LACKS_COLUMNS = 2, SMALL_SIZE = 8, LARGE_STACK = 256 };

/* The array as a stack of matrices of the given rank. A vector becomes a row or a column. */
static pj_node *as_matrices(pj_builder *b, pj_node *array, int rank, bool vector_is_column)
{
    int own = pj_rank(array);
    if (own == rank)
        return array;
    int axes[PJ_MAX_RANK] = {0};
    int last = own == 1 && vector_is_column ? rank - 2 : rank - 1;
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = axis <= last && axis > last - own ? axis - (last - own + 1) : -1;
    return pj_arrange(b, array, rank, axes);
}

/* Stacks keep their order in memory; the matrices themselves are in C order. */
static bool stack_shape(pj_builder *b, pj_node *const *operands, pj_shape *shape)
{
    int rank = pj_rank(operands[0]);
    pj_shape stacks[2];
    pj_node stand_ins[2];
    for (int i = 0; i < 2; i++) {
        stacks[i] = pj_without_axes(operands[i]->shape, 3U << (rank - 2));
        stand_ins[i] = (pj_node){.sort = PJ_ARRAY, .shape = &stacks[i]};
    }
    if (!pj_broadcast(b, 2, (pj_node *[]){&stand_ins[0], &stand_ins[1]}, shape))
        return false;
    shape->rank = rank;
    shape->order[rank - 2] = rank - 2;
    shape->order[rank - 1] = rank - 1;
    return true;
}

pj_node *pj_matmul(pj_builder *b, const char *name, pj_node *x, pj_node *y)
{
    if (pj_rank(x) == 0 || pj_rank(y) == 0)
        return pj_refuse(b, "a matrix product with a scalar");
    pj_dtype dtype = pj_oracle_common(2, (pj_operand_type[]){{x->dtype, false}, {y->dtype, false}});
    unsigned lacks = (pj_rank(x) == 1 ? LACKS_ROWS : 0) | (pj_rank(y) == 1 ? LACKS_COLUMNS : 0);
    int rank = pj_rank(x) > pj_rank(y) ? pj_rank(x) : pj_rank(y);
    rank = rank < 2 ? 2 : rank;
    pj_node *operands[] = {as_matrices(b, pj_cast(b, x, dtype), rank, false),
                           as_matrices(b, pj_cast(b, y, dtype), rank, true)};
    pj_shape shape;
    if (!operands[0] || !operands[1] || !stack_shape(b, operands, &shape))
        return NULL;
    pj_node *rows = operands[0]->shape->sizes[rank - 2];
    pj_node *depth = operands[0]->shape->sizes[rank - 1];
    pj_node *columns = operands[1]->shape->sizes[rank - 1];
    pj_node *aligned =
        pj_binary(b->graph, PJ_PRIM_EQUAL, depth, operands[1]->shape->sizes[rank - 2]);
    if (!pj_require(b, aligned, "the shapes of a matrix product do not align"))
        return NULL;
    const pj_node *stacked = pj_element_count(b->graph, &shape, (1U << (rank - 2)) - 1);
    bool is_large_stack = stacked->has_example && stacked->example >= LARGE_STACK;
    pj_node *sizes[] = {rows, depth, columns};
    for (int i = 0; i < 3 && (b->graph->block->loop || is_large_stack); i++)
        if (sizes[i]->has_example && sizes[i]->example <= SMALL_SIZE)
            pj_guess_size(b, sizes[i]);
    for (int i = 0; i < 2; i++) {
        shape.sizes[rank - 2] = operands[i]->shape->sizes[rank - 2];
        shape.sizes[rank - 1] = operands[i]->shape->sizes[rank - 1];
        operands[i] = pj_stretch(b, operands[i], &shape);
    }
    shape.sizes[rank - 2] = rows;
    shape = pj_without_axes(&shape, lacks << (rank - 2));
    pj_make_dense(b->graph, &shape, dtype);
    const pj_site *site = pj_is_inexact(dtype) && name ? b->site(b, name, PJ_FP_ARITHMETIC) : NULL;
    pj_node *product = pj_emit_array(b, PJ_OP_MATMUL, dtype, &shape, 2, operands);
    if (!product)
        return NULL;
    product->axes = lacks;
    product->site = site;
    return pj_decay(b, product);
}
