/* Sizes, strides, broadcasting and the order of axes in memory. */
#include "src/numpy/numpy.h"

enum { SMALL_SIZE = 8 };

void pj_make_dense(pj_graph *graph, pj_shape *shape, pj_dtype dtype)
{
    pj_node *stride = pj_int(graph, pj_dtypes[dtype].size);
    for (int i = shape->rank - 1; i >= 0; i--) {
        shape->strides[shape->order[i]] = stride;
        stride = i ? pj_mul(graph, stride, shape->sizes[shape->order[i]]) : NULL;
    }
}

bool pj_is_dense(pj_graph *graph, const pj_node *array)
{
    pj_shape dense = *array->shape;
    pj_make_dense(graph, &dense, array->dtype);
    for (int axis = 0; axis < dense.rank; axis++)
        if (dense.strides[axis] != array->shape->strides[axis] &&
            !pj_is_value(dense.sizes[axis], 1))
            return false;
    return true;
}

void pj_set_order(pj_shape *shape, bool fortran)
{
    for (int i = 0; i < shape->rank; i++)
        shape->order[i] = fortran ? shape->rank - 1 - i : i;
}

pj_shape pj_without_axes(const pj_shape *shape, unsigned axes)
{
    pj_shape result = {0};
    int renumbered[PJ_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axes >> axis & 1)
            continue;
        renumbered[axis] = result.rank;
        result.sizes[result.rank] = shape->sizes[axis];
        result.strides[result.rank++] = shape->strides[axis];
    }
    for (int i = 0, kept = 0; i < shape->rank; i++)
        if (!(axes >> shape->order[i] & 1))
            result.order[kept++] = renumbered[shape->order[i]];
    return result;
}

pj_node *pj_element_count(pj_graph *graph, const pj_shape *shape, unsigned axes)
{
    pj_node *count = pj_int(graph, 1);
    for (int axis = 0; axis < shape->rank; axis++)
        if (axes >> axis & 1)
            count = pj_mul(graph, count, shape->sizes[axis]);
    return count;
}

static pj_node *equals(pj_graph *graph, pj_node *node, int64_t value)
{
    return pj_binary(graph, PJ_PRIM_EQUAL, node, pj_int(graph, value));
}

pj_node *pj_is_contiguous(pj_graph *graph, const pj_node *array, bool fortran)
{
    pj_shape dense = *array->shape;
    pj_set_order(&dense, fortran);
    pj_make_dense(graph, &dense, array->dtype);
    pj_node *all = pj_bool(graph, true);
    for (int axis = 0; axis < dense.rank; axis++) {
        pj_node *same =
            pj_binary(graph, PJ_PRIM_EQUAL, dense.strides[axis], array->shape->strides[axis]);
        all = pj_binary(graph, PJ_PRIM_AND, all,
                        pj_binary(graph, PJ_PRIM_OR, same, equals(graph, dense.sizes[axis], 1)));
    }
    return pj_binary(graph, PJ_PRIM_OR, all,
                     equals(graph, pj_element_count(graph, &dense, ~0U), 0));
}

static bool looks_like_one(const pj_node *size)
{
    return size->has_example && size->example == 1;
}

static const char *const mismatch = "shapes do not broadcast";

pj_node *pj_broadcast_size(pj_builder *b, pj_node *x, pj_node *y)
{
    pj_graph *graph = b->graph;
    if (x == y || pj_is_value(y, 1))
        return x;
    if (pj_is_value(x, 1))
        return y;
    pj_node *same = pj_binary(graph, PJ_PRIM_EQUAL, x, y);
    if (!same->has_example && b->widened) {
        pj_node *unit = pj_binary(graph, PJ_PRIM_OR, equals(graph, x, 1), equals(graph, y, 1));
        pj_require(b, pj_binary(graph, PJ_PRIM_OR, same, unit), mismatch);
        return pj_select(graph, equals(graph, x, 1), y, x);
    }
    if (looks_like_one(x) != looks_like_one(y)) {
        pj_require(b, equals(graph, looks_like_one(x) ? x : y, 1), mismatch);
        return looks_like_one(x) ? y : x;
    }
    if (!pj_expect(b, same, mismatch))
        return NULL;
    /* The size that is known soonest keeps the shapes of loops invariant. */
    return pj_is_const(y) || (!pj_is_const(x) && y->block->id < x->block->id) ? y : x;
}

/* Where an operand has a result's axis in its memory order; -1 if it says nothing about it. */
static int depth_of(const pj_node *operand, int rank, int axis)
{
    const pj_shape *shape = operand->shape;
    axis -= rank - pj_rank(operand);
    if (axis < 0 || looks_like_one(shape->sizes[axis]) || pj_is_value(shape->strides[axis], 0))
        return -1;
    int depth = 0;
    while (shape->order[depth] != axis)
        depth++;
    return depth;
}

static bool is_in_c_order(const pj_node *operand)
{
    for (int i = 0; i < pj_rank(operand); i++)
        if (operand->shape->order[i] != i)
            return false;
    return true;
}

/* NumPy's rule: an axis moves inside another only if every operand that has both agrees. */
static void choose_order(pj_builder *b, int count, pj_node *const *operands, pj_shape *shape)
{
    int rank = shape->rank;
    bool plain = true;
    pj_set_order(shape, false);
    for (int k = 0; k < count; k++)
        plain &= is_in_c_order(operands[k]);
    if (plain)
        return;
    for (int k = 0; k < count; k++)
        for (int axis = 0; axis < pj_rank(operands[k]); axis++)
            if (looks_like_one(operands[k]->shape->sizes[axis]))
                pj_decide(b, equals(b->graph, operands[k]->shape->sizes[axis], 1), true);
    for (int axis = rank - 2; axis >= 0; axis--) {
        int place = axis;
        for (int inner = axis + 1; inner < rank; inner++) {
            int votes = 0;
            int agreed = 0;
            for (int k = 0; k < count; k++) {
                int mine = depth_of(operands[k], rank, axis);
                int theirs = depth_of(operands[k], rank, shape->order[inner]);
                votes += mine >= 0 && theirs >= 0;
                agreed += theirs >= 0 && mine > theirs;
            }
            if (agreed < votes)
                break;
            place = votes ? inner : place;
        }
        for (int i = axis; i < place; i++)
            shape->order[i] = shape->order[i + 1];
        shape->order[place] = axis;
    }
}

void pj_guess_small_sizes(pj_builder *b, const pj_shape *shape)
{
    const int64_t many = 4096;
    pj_node *count = pj_element_count(b->graph, shape, ~0U);
    for (int i = 0; i < shape->rank; i++) {
        pj_node *size = shape->sizes[shape->order[i]];
        bool short_row = i == shape->rank - 1 && count->has_example && count->example >= many;
        if (size->has_example && size->example <= SMALL_SIZE &&
            (short_row || b->graph->block->loop))
            pj_guess_size(b, size);
    }
}

bool pj_broadcast(pj_builder *b, int count, pj_node *const *operands, pj_shape *shape)
{
    *shape = (pj_shape){0};
    for (int k = 0; k < count; k++)
        shape->rank = pj_rank(operands[k]) > shape->rank ? pj_rank(operands[k]) : shape->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->sizes[axis] = pj_int(b->graph, 1);
        for (int k = 0; k < count && shape->sizes[axis]; k++) {
            int own = axis - (shape->rank - pj_rank(operands[k]));
            if (own >= 0)
                shape->sizes[axis] =
                    pj_broadcast_size(b, shape->sizes[axis], operands[k]->shape->sizes[own]);
        }
        if (!shape->sizes[axis])
            return false;
    }
    choose_order(b, count, operands, shape);
    pj_guess_small_sizes(b, shape);
    return true;
}

pj_node *pj_stretch(pj_builder *b, pj_node *operand, const pj_shape *shape)
{
    if (!operand || operand->sort == PJ_SCALAR)
        return operand;
    pj_graph *graph = b->graph;
    pj_node *zero = pj_int(graph, 0);
    pj_shape seen = *shape;
    int sources[PJ_MAX_RANK] = {0};
    int missing = shape->rank - pj_rank(operand);
    bool changes = missing > 0;
    bool regular = true;
    for (int axis = 0; axis < shape->rank; axis++) {
        int own = axis - missing;
        pj_node *size = own < 0 ? NULL : operand->shape->sizes[own];
        sources[axis] = own;
        seen.strides[axis] = own < 0 ? zero : operand->shape->strides[own];
        if (size == shape->sizes[axis])
            continue;
        changes = true;
        pj_node *same = size ? pj_binary(graph, PJ_PRIM_EQUAL, size, shape->sizes[axis]) : NULL;
        if (size && !pj_is_value(size, 1) && !same->has_example && b->widened) {
            pj_require(b, pj_binary(graph, PJ_PRIM_OR, same, equals(graph, size, 1)), mismatch);
            seen.strides[axis] = pj_select(graph, same, seen.strides[axis], zero);
            regular = false;
        } else if (!size || looks_like_one(size)) {
            pj_require(b, size ? equals(graph, size, 1) : pj_bool(graph, true), mismatch);
            sources[axis] = -1;
            seen.strides[axis] = zero;
        } else if (!pj_expect(b, same, mismatch)) {
            return NULL;
        }
    }
    for (int i = 0; i < shape->rank; i++)
        seen.order[i] = i < missing ? i : operand->shape->order[i - missing] + missing;
    return changes ? pj_view(b, operand, zero, &seen, regular ? sources : NULL) : operand;
}

bool pj_require_reached(pj_builder *b, const pj_node *target, int count, const pj_operand *operands)
{
    pj_graph *graph = b->graph;
    pj_node *written = pj_element_count(graph, target->shape, ~0U);
    pj_node *reached = pj_unary(graph, PJ_PRIM_INVERT, equals(graph, written, 0));
    for (int i = 0; i < count; i++) {
        if (operands[i].node->sort != PJ_ARRAY)
            continue;
        pj_node *read = pj_element_count(graph, operands[i].node->shape, ~0U);
        if (read == written)
            return true;
        reached = pj_binary(graph, PJ_PRIM_OR, reached, equals(graph, read, 0));
    }
    return pj_require(b, reached, "operands are broadcast to an empty target");
}

bool pj_normalize_axis(pj_builder *b, int64_t axis, int rank, int *result)
{
    if (axis < -rank || axis >= rank)
        return pj_refuse(b, "an axis does not exist in a %d-dimensional array", rank);
    *result = (int)(axis < 0 ? axis + rank : axis);
    return true;
}
