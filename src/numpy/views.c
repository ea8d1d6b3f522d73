/* Basic indexing and rearranged axes. */
#include "src/numpy/numpy.h"

pj_node *pj_view(pj_builder *b, pj_node *array, pj_node *offset, const pj_shape *shape,
                 const int *source_axes)
{
    pj_node *view =
        array ? pj_emit_array(b, PJ_OP_VIEW, array->dtype, shape, 2, (pj_node *[]){array, offset})
              : NULL;
    if (view && source_axes)
        view->source_axes = pj_clone(b->graph->arena, source_axes, PJ_MAX_RANK);
    return view;
}

static pj_node *from_end_if_negative(pj_graph *graph, pj_node *index, pj_node *size)
{
    pj_node *negative = pj_binary(graph, PJ_PRIM_LESS, index, pj_int(graph, 0));
    return pj_select(graph, negative, pj_add(graph, index, size), index);
}

/* Values computed while running are guessed to be in range and not negative. */
static bool is_guessed(const pj_builder *b, const pj_node *index)
{
    return index && !index->has_example && !b->widened;
}

pj_node *pj_position(pj_builder *b, pj_node *index, pj_node *size)
{
    if (is_guessed(b, index) && index->low < 0 && index->high >= 0) {
        pj_node *inside = pj_binary(b->graph, PJ_PRIM_BELOW, index, size);
        return pj_expect(b, inside, "an index is negative or out of range") ? index : NULL;
    }
    index = from_end_if_negative(b->graph, index, size);
    pj_node *inside = pj_binary(b->graph, PJ_PRIM_BELOW, index, size);
    return pj_require_if_reached(b, inside, "an index is out of range") ? index : NULL;
}

static pj_node *clamp(pj_graph *graph, pj_node *bound, pj_node *size, bool backward)
{
    pj_node *shift = pj_int(graph, backward);
    bound = from_end_if_negative(graph, bound, size);
    bound = pj_binary(graph, PJ_PRIM_MAXIMUM, bound, pj_int(graph, -(int64_t)backward));
    return pj_binary(graph, PJ_PRIM_MINIMUM, bound, pj_sub(graph, size, shift));
}

static bool is_const_within(const pj_node *node, int64_t low, int64_t high)
{
    return !node || (pj_is_const(node) && node->bits[0] >= low && node->bits[0] <= high);
}

/* Returns the distance that a slice covers, in the direction of its step, and sets its start. */
static pj_node *slice_span(pj_builder *b, const pj_index *slice, pj_node *size, bool backward,
                           pj_node **start)
{
    pj_graph *graph = b->graph;
    pj_node *zero = pj_int(graph, 0);
    pj_node *stop = slice->stop;
    *start = slice->start;
    if (backward) {
        *start = *start ? clamp(graph, *start, size, true) : pj_sub(graph, size, pj_int(graph, 1));
        stop = stop ? clamp(graph, stop, size, true) : pj_int(graph, -1);
        return pj_binary(graph, PJ_PRIM_MAXIMUM, pj_sub(graph, *start, stop), zero);
    }
    *start = *start ? *start : zero;
    if (is_const_within(*start, 0, INT32_MAX) && is_const_within(stop, INT32_MIN, -1)) {
        /* One form for all of a[2:], a[1:-1] and a[:-2], so that their sizes are one node. */
        stop = pj_add(graph, size, stop ? stop : zero);
    } else if (is_guessed(b, *start) || is_guessed(b, stop)) {
        if (!is_guessed(b, *start))
            *start = from_end_if_negative(graph, *start, size);
        if (!is_guessed(b, stop))
            stop = stop ? from_end_if_negative(graph, stop, size) : size;
        pj_node *one = pj_int(graph, 1);
        pj_node *ordered = pj_binary(graph, PJ_PRIM_BELOW, *start, pj_add(graph, stop, one));
        pj_node *inside = pj_binary(graph, PJ_PRIM_BELOW, stop, pj_add(graph, size, one));
        pj_node *both = pj_binary(graph, PJ_PRIM_AND, ordered, inside);
        return pj_expect(b, both, "a slice's bounds are negative or clamped")
                   ? pj_sub(graph, stop, *start)
                   : NULL;
    } else {
        *start = clamp(graph, *start, size, false);
        stop = stop ? clamp(graph, stop, size, false) : size;
    }
    return pj_binary(graph, PJ_PRIM_MAXIMUM, pj_sub(graph, stop, *start), zero);
}

/* Narrows one axis, and returns the index of its first element. */
static pj_node *apply_slice(pj_builder *b, const pj_index *slice, pj_node **size, pj_node **stride)
{
    pj_graph *graph = b->graph;
    pj_node *zero = pj_int(graph, 0);
    pj_node *step = slice->step ? slice->step : pj_int(graph, 1);
    if (!slice->start && !slice->stop && (pj_is_value(step, 1) || pj_is_value(step, -1))) {
        *stride = pj_mul(graph, *stride, step);
        return pj_is_value(step, 1) ? zero : pj_sub(graph, *size, pj_int(graph, 1));
    }
    bool backward = pj_decide(b, pj_binary(graph, PJ_PRIM_LESS, step, zero), false);
    pj_node *pace = backward ? pj_sub(graph, zero, step) : step;
    pj_node *slack = pj_sub(graph, pace, pj_int(graph, 1));
    if (!pj_require(b, pj_binary(graph, PJ_PRIM_BELOW, slack, pj_int(graph, pj_max_size)),
                    "a slice's step is zero"))
        return NULL;
    pj_node *start;
    pj_node *span = slice_span(b, slice, *size, backward, &start);
    if (!span)
        return NULL;
    *size = pj_binary(graph, PJ_PRIM_FLOOR_DIVIDE, pj_add(graph, span, slack), pace);
    *stride = pj_mul(graph, *stride, step);
    return start;
}

/* New axes go beside their neighbours, so that an array in C order stays in C order. */
static void order_like(pj_shape *shape, const int *sources, const pj_shape *original)
{
    int placed = 0;
    for (int axis = 0; axis < shape->rank && sources[axis] < 0; axis++)
        shape->order[placed++] = axis;
    for (int i = 0; i < original->rank; i++) {
        for (int axis = 0; axis < shape->rank; axis++) {
            if (sources[axis] != original->order[i])
                continue;
            do
                shape->order[placed++] = axis++;
            while (axis < shape->rank && sources[axis] < 0);
            break;
        }
    }
}

static void add_axis(pj_shape *shape, int *sources, int source, pj_node *size, pj_node *stride)
{
    sources[shape->rank] = source;
    shape->sizes[shape->rank] = size;
    shape->strides[shape->rank++] = stride;
}

/* How many axes the ellipsis, written or implied, stands for; -1 if the indices do not fit. */
static int skipped_axes(int rank, int count, const pj_index *indices)
{
    int tally[PJ_INDEX_ELLIPSIS + 1] = {0};
    for (int i = 0; i < count; i++)
        tally[indices[i].kind]++;
    if (tally[PJ_INDEX_ELLIPSIS] > 1 ||
        rank - tally[PJ_INDEX_INT] + tally[PJ_INDEX_NEW_AXIS] > PJ_MAX_RANK)
        return -1;
    return rank - tally[PJ_INDEX_INT] - tally[PJ_INDEX_SLICE];
}

static pj_node *locate(pj_builder *b, const pj_shape *from, int count, const pj_index *indices,
                       pj_shape *shape, int *sources, bool *whole)
{
    pj_graph *graph = b->graph;
    int skipped = skipped_axes(from->rank, count, indices);
    if (skipped < 0)
        return pj_refuse(b, "too many indices for an array");
    pj_node *offset = pj_int(graph, 0);
    *shape = (pj_shape){0};
    *whole = true;
    for (int i = 0, axis = 0; i <= count; i++) {
        pj_index_kind kind = i < count ? indices[i].kind : PJ_INDEX_ELLIPSIS;
        if (kind == PJ_INDEX_NEW_AXIS) {
            add_axis(shape, sources, -1, pj_int(graph, 1), pj_int(graph, 0));
        } else if (kind == PJ_INDEX_ELLIPSIS) {
            for (; skipped > 0; skipped--, axis++)
                add_axis(shape, sources, axis, from->sizes[axis], from->strides[axis]);
        } else {
            pj_node *size = from->sizes[axis];
            pj_node *stride = from->strides[axis];
            pj_node *first = kind == PJ_INDEX_INT ? pj_position(b, indices[i].start, size)
                                                  : apply_slice(b, &indices[i], &size, &stride);
            if (!first)
                return NULL;
            offset = pj_add(graph, offset, pj_mul(graph, first, from->strides[axis]));
            *whole &= kind == PJ_INDEX_SLICE && size == from->sizes[axis] &&
                      stride == from->strides[axis] && pj_is_value(first, 0);
            if (kind == PJ_INDEX_SLICE)
                add_axis(shape, sources, axis, size, stride);
            axis++;
        }
    }
    order_like(shape, sources, from);
    return offset;
}

pj_node *pj_locate(pj_builder *b, pj_node *array, int count, const pj_index *indices,
                   pj_shape *shape)
{
    int sources[PJ_MAX_RANK] = {0};
    bool whole;
    return locate(b, array->shape, count, indices, shape, sources, &whole);
}

pj_node *pj_index_view(pj_builder *b, pj_node *array, int count, const pj_index *indices)
{
    pj_shape shape;
    int sources[PJ_MAX_RANK] = {0};
    bool whole;
    pj_node *offset =
        array ? locate(b, array->shape, count, indices, &shape, sources, &whole) : NULL;
    return offset ? pj_view(b, array, offset, &shape, whole ? sources : NULL) : NULL;
}

pj_node *pj_arrange(pj_builder *b, pj_node *array, int rank, const int *axes)
{
    if (!array || rank > PJ_MAX_RANK)
        return pj_refuse(b, "an array has more than %d dimensions", PJ_MAX_RANK);
    const pj_shape *from = array->shape;
    pj_shape shape = {0};
    int sources[PJ_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        add_axis(&shape, sources, axes[i], axes[i] < 0 ? pj_int(b->graph, 1) : from->sizes[axes[i]],
                 axes[i] < 0 ? pj_int(b->graph, 0) : from->strides[axes[i]]);
    order_like(&shape, sources, from);
    return pj_view(b, array, pj_int(b->graph, 0), &shape, sources);
}

pj_node *pj_transpose(pj_builder *b, pj_node *array)
{
    int axes[PJ_MAX_RANK] = {0};
    for (int i = 0; i < pj_rank(array); i++)
        axes[i] = pj_rank(array) - 1 - i;
    return pj_arrange(b, array, pj_rank(array), axes);
}

pj_node *pj_part(pj_builder *b, pj_node *array, bool imaginary)
{
    pj_dtype real = pj_real_dtype(array->dtype);
    pj_node *offset = pj_int(b->graph, imaginary ? pj_dtypes[real].size : 0);
    pj_node *view = pj_view(b, array, offset, array->shape, NULL);
    view->dtype = real;
    return view;
}
