/* NumPy's functions that give another view of an array. */
#include "src/capture/library/library.h"

static pj_node *array_of(pj_capture *c, pj_value *value)
{
    value = pj_look_for(c, value, PJ_KIND_ARRAY);
    return value ? value->node : NULL;
}

/* Methods take a shape or axes either spread out or as one argument. */
static pj_value *gathered(pj_capture *c, const pj_function *f, pj_value *value)
{
    return f->variant && value->count == 1 ? pj_look(c, value->items[0]) : value;
}

static pj_value *reshape(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_nodes sizes = {0};
    pj_node *array = array_of(c, a[0]);
    if (!array || (f->variant && !a[1]->count) ||
        !pj_read_integers(c, gathered(c, f, a[1]), &sizes))
        return NULL;
    return pj_numeric(c, pj_reshape(&c->build, array, sizes.count, sizes.items));
}

static pj_value *ravel(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_node *array = array_of(c, a[0]);
    return pj_numeric(c, array && f->variant ? pj_flatten(&c->build, array)
                                             : pj_ravel(&c->build, array));
}

static pj_value *transpose(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_node *array = array_of(c, a[0]);
    pj_nodes given = {0};
    if (!array || !a[1] || (f->variant && !a[1]->count))
        return array ? pj_numeric(c, pj_transpose(&c->build, array)) : NULL;
    if (!pj_read_integers(c, gathered(c, f, a[1]), &given) || given.count != pj_rank(array))
        return NULL;
    int axes[PJ_MAX_RANK] = {0};
    unsigned seen = 0;
    for (int i = 0; i < given.count; i++) {
        if (!pj_read_axis(c, pj_number(c, given.items[i]), given.count, &axes[i]) ||
            (seen >> axes[i] & 1))
            return NULL;
        seen |= 1U << axes[i];
    }
    return pj_numeric(c, pj_arrange(&c->build, array, given.count, axes));
}

/* swapaxes, or with the variant moveaxis. */
static pj_value *move_axis(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_node *array = array_of(c, a[0]);
    int from;
    int to;
    if (!array || !pj_read_axis(c, a[1], pj_rank(array), &from) ||
        !pj_read_axis(c, a[2], pj_rank(array), &to))
        return NULL;
    int axes[PJ_MAX_RANK] = {0};
    for (int i = 0; i < pj_rank(array); i++)
        axes[i] = i == to       ? from
                  : !f->variant ? (i == from ? to : i)
                                : i + (i >= from && i < to) - (i > to && i <= from);
    return pj_numeric(c, pj_arrange(&c->build, array, pj_rank(array), axes));
}

static pj_value *expand_dims(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    pj_node *array = array_of(c, a[0]);
    int added;
    if (!array || !pj_read_axis(c, a[1], pj_rank(array) + 1, &added))
        return NULL;
    int axes[PJ_MAX_RANK + 1] = {0};
    for (int i = 0; i <= pj_rank(array); i++)
        axes[i] = i == added ? -1 : i - (i > added);
    return pj_numeric(c, pj_arrange(&c->build, array, pj_rank(array) + 1, axes));
}

static pj_value *at_least(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_node *array = array_of(c, a[0]);
    if (!array || pj_rank(array) >= f->variant)
        return array ? a[0] : NULL;
    return pj_numeric(c, pj_arrange(&c->build, array, f->variant, (int[]){-1, pj_rank(array) - 1}));
}

static pj_value *squeeze(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_builder *b = &c->build;
    pj_node *array = array_of(c, a[0]);
    int chosen = -1;
    if (!array || (a[1] && !pj_read_axis(c, a[1], pj_rank(array), &chosen)))
        return NULL;
    int axes[PJ_MAX_RANK] = {0};
    int rank = 0;
    for (int axis = 0; axis < pj_rank(array); axis++) {
        pj_node *is_unit =
            pj_binary(b->graph, PJ_PRIM_EQUAL, array->shape->sizes[axis], pj_int(b->graph, 1));
        if ((a[1] && axis != chosen) || !pj_decide(b, is_unit, a[1]))
            axes[rank++] = axis;
    }
    if (rank == pj_rank(array))
        return a[1] ? pj_decline(c, "%s of a longer axis", f->name) : a[0];
    return pj_numeric(c, pj_arrange(b, array, rank, axes));
}

static pj_value *flip(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    pj_node *array = array_of(c, a[0]);
    int chosen = -1;
    if (!array || pj_rank(array) == 0 || (a[1] && !pj_read_axis(c, a[1], pj_rank(array), &chosen)))
        return NULL;
    pj_index indices[PJ_MAX_RANK] = {0};
    for (int axis = 0; axis < pj_rank(array); axis++)
        indices[axis] =
            (pj_index){.kind = PJ_INDEX_SLICE,
                       .step = pj_int(pj_graph_of(c), chosen < 0 || axis == chosen ? -1 : 1)};
    return pj_numeric(c, pj_index_view(&c->build, array, pj_rank(array), indices));
}

const pj_function pj_shape_functions[] = {
    {"numpy.reshape", "a/ shape/", reshape, false},
    {"numpy.ndarray.reshape", "a *shape", reshape, true},
    {"numpy.ravel", "a", ravel, false},
    {"numpy.ndarray.flatten", "a", ravel, true},
    {"numpy.transpose", "a axes=", transpose, false},
    {"numpy.ndarray.transpose", "a *axes", transpose, true},
    {"numpy.swapaxes", "a axis1 axis2", move_axis, false},
    {"numpy.ndarray.swapaxes", "a axis1/ axis2/", move_axis, false},
    {"numpy.moveaxis", "a source destination", move_axis, true},
    {"numpy.expand_dims", "a axis", expand_dims, 0},
    {"numpy.atleast_1d", "a", at_least, 1},
    {"numpy.atleast_2d", "a", at_least, 2},
    {"numpy.squeeze", "a axis=", squeeze, 0},
    {"numpy.flip", "m axis=", flip, 0},
    {0},
};
