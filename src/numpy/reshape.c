/* reshape and ravel, which give a view exactly when NumPy does. */
#include "src/numpy/numpy.h"

static pj_node *quotient(pj_graph *graph, const pj_shape *from, pj_node *divisor)
{
    /* Cancelling a size keeps the result one that fusion recognises. */
    for (int axis = 0; axis < from->rank; axis++)
        if (from->sizes[axis] == divisor)
            return pj_element_count(graph, from, ~(1U << axis));
    return pj_binary(graph, PJ_PRIM_FLOOR_DIVIDE, pj_element_count(graph, from, ~0U), divisor);
}

static bool resolve_sizes(pj_builder *b, const pj_shape *from, pj_shape *shape)
{
    pj_graph *graph = b->graph;
    const char *reason = "a new shape does not fit the array";
    pj_node *total = pj_element_count(graph, from, ~0U);
    pj_node *known = pj_int(graph, 1);
    int unknown = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        pj_node *size = shape->sizes[axis];
        if (unknown < 0 && size->has_example && size->example == -1 &&
            pj_decide(b, pj_binary(graph, PJ_PRIM_EQUAL, size, pj_int(graph, -1)), true)) {
            unknown = axis;
            continue;
        }
        pj_node *wraps = pj_binary(graph, PJ_PRIM_MULTIPLY_WRAPS, known, size);
        if (!pj_require(b, pj_binary(graph, PJ_PRIM_GREATER_EQUAL, size, pj_int(graph, 0)),
                        reason) ||
            !pj_require(b, pj_unary(graph, PJ_PRIM_INVERT, wraps), reason))
            return false;
        known = pj_mul(graph, known, size);
    }
    if (unknown >= 0) {
        if (!pj_require(b, pj_binary(graph, PJ_PRIM_NOT_EQUAL, known, pj_int(graph, 0)), reason))
            return false;
        shape->sizes[unknown] = quotient(graph, from, known);
        known = pj_mul(graph, known, shape->sizes[unknown]);
    }
    return pj_require(b, pj_binary(graph, PJ_PRIM_EQUAL, known, total), reason);
}

/* Whether the shapes differ only in axes of size 1, and if so which axis is which. */
static bool match_axes(const pj_shape *from, const pj_shape *to, int *axes)
{
    int source = 0;
    for (int axis = 0; axis <= to->rank; axis++) {
        while (source < from->rank && pj_is_value(from->sizes[source], 1))
            source++;
        if (axis == to->rank)
            break;
        if (pj_is_value(to->sizes[axis], 1))
            axes[axis] = -1;
        else if (source < from->rank && from->sizes[source] == to->sizes[axis])
            axes[axis] = source++;
        else
            return false;
    }
    return source == from->rank;
}

static bool decide(pj_builder *b, pj_prim comparison, pj_node *x, pj_node *y)
{
    return pj_decide(b, pj_binary(b->graph, comparison, x, y), false);
}

static void sort_by_example(pj_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t stride = __builtin_llabs(shape->strides[axis]->example);
        int at = axis;
        for (; at > 0 && __builtin_llabs(shape->strides[shape->order[at - 1]]->example) < stride;
             at--)
            shape->order[at] = shape->order[at - 1];
        shape->order[at] = axis;
    }
}

/* Finds strides for the new shape if each run of old axes that it merges is contiguous. The array
 * is not empty, and every size and stride has an example. */
static bool restride(pj_builder *b, const pj_node *array, pj_shape *shape)
{
    pj_graph *graph = b->graph;
    unsigned units = 0;
    for (int axis = 0; axis < pj_rank(array); axis++)
        units |= (unsigned)decide(b, PJ_PRIM_EQUAL, array->shape->sizes[axis], pj_int(graph, 1))
                 << axis;
    pj_shape from = pj_without_axes(array->shape, units);
    int first = 0;
    for (int old = 0; old < from.rank; old++) {
        int last = first;
        pj_node *old_count = from.sizes[old];
        pj_node *new_count = shape->sizes[first];
        while (!decide(b, PJ_PRIM_EQUAL, old_count, new_count)) {
            if (decide(b, PJ_PRIM_LESS, new_count, old_count)) {
                new_count = pj_mul(graph, new_count, shape->sizes[++last]);
                continue;
            }
            old++;
            old_count = pj_mul(graph, old_count, from.sizes[old]);
            if (!decide(b, PJ_PRIM_EQUAL, from.strides[old - 1],
                        pj_mul(graph, from.strides[old], from.sizes[old])))
                return false;
        }
        shape->strides[last] = from.strides[old];
        for (int axis = last; axis > first; axis--)
            shape->strides[axis - 1] = pj_mul(graph, shape->strides[axis], shape->sizes[axis]);
        first = last + 1;
    }
    for (; first < shape->rank; first++)
        shape->strides[first] = pj_int(graph, 0);
    sort_by_example(shape);
    return true;
}

static bool has_examples(const pj_shape *shape, bool strides_too)
{
    for (int axis = 0; axis < shape->rank; axis++)
        if (!shape->sizes[axis]->has_example || (strides_too && !shape->strides[axis]->has_example))
            return false;
    return true;
}

static pj_node *view_in_c_order(pj_builder *b, pj_node *array, pj_shape shape)
{
    pj_set_order(&shape, false);
    pj_make_dense(b->graph, &shape, array->dtype);
    return pj_view(b, array, pj_int(b->graph, 0), &shape, NULL);
}

pj_node *pj_reshape(pj_builder *b, pj_node *array, int rank, pj_node *const *sizes)
{
    pj_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.sizes[axis] = sizes[axis];
    if (!array || !resolve_sizes(b, array->shape, &shape))
        return NULL;
    int axes[PJ_MAX_RANK] = {0};
    if (match_axes(array->shape, &shape, axes))
        return pj_arrange(b, array, rank, axes);
    if (pj_decide(b, pj_is_contiguous(b->graph, array, false), true))
        return view_in_c_order(b, array, shape);
    if (!has_examples(array->shape, true) || !has_examples(&shape, false))
        return pj_refuse(b, "whether reshape copies is not known in advance");
    if (restride(b, array, &shape))
        return pj_view(b, array, pj_int(b->graph, 0), &shape, NULL);
    return view_in_c_order(b, pj_copy_as(b, array, array->dtype, 'C'), shape);
}

pj_node *pj_flatten(pj_builder *b, pj_node *array)
{
    pj_shape flat = {.rank = 1, .sizes = {pj_element_count(b->graph, array->shape, ~0U)}};
    pj_node *copy = pj_full(b, flat, array->dtype, NULL);
    return pj_assign(b, view_in_c_order(b, copy, *array->shape), pj_strong(array)) ? copy : NULL;
}

pj_node *pj_ravel(pj_builder *b, pj_node *array)
{
    if (!array)
        return NULL;
    pj_node *count = pj_element_count(b->graph, array->shape, ~0U);
    bool is_view = pj_decide(b, pj_is_contiguous(b->graph, array, false), false);
    return is_view ? pj_reshape(b, array, 1, &count) : pj_flatten(b, array);
}
