/* NumPy's reductions and statistics. */
#include "src/capture/library/library.h"

/* The parameters that they share, as np.sum orders them. */
enum { ARRAY, AXIS, DTYPE, OUT, KEEPDIMS };

static bool read_axes(pj_capture *c, pj_value *value, int rank, unsigned *axes)
{
    pj_nodes given = {0};
    *axes = value ? 0 : ~0U;
    if (value && (value->kind == PJ_KIND_LIST || !pj_read_integers(c, value, &given)))
        return false;
    pj_each (node, given) {
        int axis;
        if (!pj_read_axis(c, pj_number(c, *node), rank, &axis) || (*axes >> axis & 1))
            return false;
        *axes |= 1U << axis;
    }
    return true;
}

static pj_node *read_reduction(pj_capture *c, pj_value **a, pj_reduction *how, pj_dtype *dtype)
{
    pj_node *array = pj_as_numpy(c, a[ARRAY]);
    *how = (pj_reduction){.dtype = a[DTYPE] ? dtype : NULL};
    bool ok = array && read_axes(c, a[AXIS], pj_rank(array), &how->axes) &&
              pj_constant_flag(c, a[KEEPDIMS], &how->keep_axes) &&
              (!a[DTYPE] || pj_as_dtype(c, a[DTYPE], dtype));
    return ok ? array : NULL;
}

static pj_value *reduce(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_reduction how;
    pj_dtype dtype;
    pj_node *array = read_reduction(c, a, &how, &dtype);
    if (f->variant == PJ_PRIM_AND || f->variant == PJ_PRIM_OR)
        array = pj_cast(&c->build, array, PJ_BOOL);
    return pj_numeric(c, pj_reduce(&c->build, f->variant, array, how));
}

static pj_value *reduce_without_dtype(pj_capture *c, const pj_function *f, pj_value **a)
{
    return reduce(c, f, (pj_value *[]){a[0], a[1], NULL, NULL, a[3]});
}

static pj_value *reduce_ufunc(pj_capture *c, const pj_function *f, pj_value **a)
{
    a[AXIS] = !a[AXIS] ? pj_int_value(c, 0) : a[AXIS]->kind == PJ_KIND_NONE ? NULL : a[AXIS];
    return reduce(c, f, a);
}

static pj_value *position(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_reduction how;
    pj_dtype dtype;
    pj_node *array = read_reduction(c, (pj_value *[]){a[0], a[1], NULL, NULL, a[3]}, &how, &dtype);
    return array && !(a[AXIS] && pj_is_sequence(a[AXIS]))
               ? pj_numeric(c, pj_arg_reduce(&c->build, f->variant, array, how))
               : NULL;
}

static pj_value *mean(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    pj_reduction how;
    pj_dtype dtype;
    pj_node *array = read_reduction(c, a, &how, &dtype);
    return array ? pj_numeric(c, pj_mean(&c->build, array, how)) : NULL;
}

static pj_value *spread(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_reduction how;
    pj_dtype dtype;
    pj_node *array = read_reduction(c, (pj_value *[]){a[0], a[1], a[2], NULL, a[5]}, &how, &dtype);
    pj_node *ddof = a[4] ? pj_as_index(c, a[4]) : pj_int(pj_graph_of(c), 0);
    pj_node *variance = array && ddof ? pj_variance(&c->build, array, how, ddof) : NULL;
    return pj_numeric(c, f->variant ? pj_ufunc1(&c->build, "numpy.sqrt", variance) : variance);
}

static pj_value *norm(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_builder *b = &c->build;
    pj_reduction how;
    pj_dtype dtype;
    pj_node *x = read_reduction(c, (pj_value *[]){a[0], a[2], NULL, NULL, a[3]}, &how, &dtype);
    if (!x || pj_rank(x) == 0 || pj_is_complex(x->dtype) || x->dtype == PJ_F16 ||
        (a[2] && pj_is_sequence(a[2])))
        return pj_decline(c, "%s with these arguments", f->name);
    x = pj_is_float(x->dtype) ? x : pj_cast(b, x, PJ_F64);
    pj_node *squares = pj_ufunc2(b, "numpy.multiply", pj_strong(x), pj_strong(x));
    return pj_numeric(c, pj_ufunc1(b, "numpy.sqrt", pj_reduce(b, PJ_PRIM_ADD, squares, how)));
}

static pj_value *trace(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_graph *graph = pj_graph_of(c);
    if (a[0]->kind != PJ_KIND_ARRAY || pj_rank(a[0]->node) != 2)
        return pj_decline(c, "%s of anything but a matrix", f->name);
    const pj_shape *shape = a[0]->node->shape;
    pj_shape diagonal = {
        .rank = 1,
        .sizes = {pj_binary(graph, PJ_PRIM_MINIMUM, shape->sizes[0], shape->sizes[1])},
        .strides = {pj_add(graph, shape->strides[0], shape->strides[1])}};
    pj_node *view = pj_view(&c->build, a[0]->node, pj_int(graph, 0), &diagonal, NULL);
    return pj_numeric(c, pj_reduce(&c->build, PJ_PRIM_ADD, view, (pj_reduction){.axes = 1}));
}

#define WITH_DTYPE "a axis= dtype= -= keepdims?"
#define WITHOUT_DTYPE "a axis= -= keepdims?"
#define OF_UFUNC "array axis? dtype= -= keepdims?"
#define OF_SPREAD "a axis= dtype= -= ddof? keepdims?"

const pj_function pj_reduction_functions[] = {
    {"numpy.sum", WITH_DTYPE, reduce, PJ_PRIM_ADD},
    {"numpy.prod", WITH_DTYPE, reduce, PJ_PRIM_MULTIPLY},
    {"numpy.max", WITHOUT_DTYPE, reduce_without_dtype, PJ_PRIM_MAXIMUM},
    {"numpy.amax", WITHOUT_DTYPE, reduce_without_dtype, PJ_PRIM_MAXIMUM},
    {"numpy.min", WITHOUT_DTYPE, reduce_without_dtype, PJ_PRIM_MINIMUM},
    {"numpy.amin", WITHOUT_DTYPE, reduce_without_dtype, PJ_PRIM_MINIMUM},
    {"numpy.any", WITHOUT_DTYPE, reduce_without_dtype, PJ_PRIM_OR},
    {"numpy.all", WITHOUT_DTYPE, reduce_without_dtype, PJ_PRIM_AND},
    {"numpy.add.reduce", OF_UFUNC, reduce_ufunc, PJ_PRIM_ADD},
    {"numpy.multiply.reduce", OF_UFUNC, reduce_ufunc, PJ_PRIM_MULTIPLY},
    {"numpy.maximum.reduce", OF_UFUNC, reduce_ufunc, PJ_PRIM_MAXIMUM},
    {"numpy.minimum.reduce", OF_UFUNC, reduce_ufunc, PJ_PRIM_MINIMUM},
    {"numpy.argmax", WITHOUT_DTYPE, position, PJ_PRIM_MAXIMUM},
    {"numpy.argmin", WITHOUT_DTYPE, position, PJ_PRIM_MINIMUM},
    {"numpy.mean", WITH_DTYPE, mean, 0},
    {"numpy.var", OF_SPREAD, spread, false},
    {"numpy.std", OF_SPREAD, spread, true},
    {"numpy.linalg.norm", "x -= axis= keepdims?", norm, 0},
    {"numpy.trace", "a", trace, 0},
    {0},
};
