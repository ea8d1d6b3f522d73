/* Reductions, and the statistics that NumPy defines through them. */
#include "src/numpy/numpy.h"

static unsigned existing_axes(const pj_node *array, unsigned axes)
{
    return axes & ((1U << pj_rank(array)) - 1);
}

static bool require_elements(pj_builder *b, const pj_node *array, unsigned axes, pj_node *least)
{
    pj_node *count = pj_element_count(b->graph, array->shape, axes);
    return pj_require(b, pj_binary(b->graph, PJ_PRIM_GREATER, count, least),
                      "a reduction has too few elements");
}

static pj_node *emit(pj_builder *b, pj_op op, pj_prim prim, pj_dtype dtype, pj_node *array,
                     pj_reduction how)
{
    unsigned axes = existing_axes(array, how.axes);
    pj_shape shape = *array->shape;
    /* Repeated axes have a place in the result that the array's own order does not give. */
    if (shape.rank - __builtin_popcount(axes) > 1)
        pj_broadcast(b, 1, &array, &shape);
    shape = how.keep_axes ? shape : pj_without_axes(&shape, axes);
    for (int axis = 0; how.keep_axes && axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.sizes[axis] = pj_int(b->graph, 1);
    pj_guess_small_sizes(b, array->shape);
    if (op == PJ_OP_ARG_REDUCE)
        pj_set_order(&shape, false);
    pj_make_dense(b->graph, &shape, dtype);
    unsigned events = op == PJ_OP_REDUCE ? pj_prim_events(prim, dtype, dtype) : 0;
    const pj_site *site = events ? b->site(b, "reduce", events) : NULL;
    pj_node *node = pj_emit_array(b, op, dtype, &shape, 1, &array);
    node->prim = prim;
    node->axes = axes;
    node->site = site;
    return pj_decay(b, node);
}

static bool can_order(pj_builder *b, const pj_node *array, unsigned axes)
{
    if (pj_is_complex(array->dtype))
        return pj_refuse(b, "the extremum of complex numbers");
    return require_elements(b, array, axes, pj_int(b->graph, 0));
}

pj_node *pj_reduce(pj_builder *b, pj_prim prim, pj_node *array, pj_reduction how)
{
    if (!array)
        return NULL;
    pj_dtype dtype = how.dtype ? *how.dtype : array->dtype;
    bool widens = !how.dtype && (prim == PJ_PRIM_ADD || prim == PJ_PRIM_MULTIPLY);
    if (widens && !pj_is_inexact(dtype))
        dtype = pj_dtypes[dtype].kind == 'u' ? PJ_U64 : PJ_I64;
    if (dtype == PJ_BOOL && how.dtype)
        prim = prim == PJ_PRIM_ADD ? PJ_PRIM_OR : prim == PJ_PRIM_MULTIPLY ? PJ_PRIM_AND : prim;
    array = pj_cast(b, array, dtype);
    if (!array || !existing_axes(array, how.axes))
        return array && pj_rank(array) > 0 ? pj_refuse(b, "a reduction over no axis")
               : array && prim == PJ_PRIM_ADD && pj_is_inexact(dtype)
                   ? pj_binary(b->graph, prim, pj_decay(b, array),
                               pj_convert(b->graph, pj_int(b->graph, 0), dtype))
                   : pj_decay(b, array);
    if ((prim == PJ_PRIM_MAXIMUM || prim == PJ_PRIM_MINIMUM) && !can_order(b, array, how.axes))
        return NULL;
    return emit(b, PJ_OP_REDUCE, prim, dtype, array, how);
}

/* NumPy divides by an int64 count, so in double precision, and then rounds. Where the count is
 * exact in the sum's own precision, one division there has the same result. */
static pj_node *divide_by_count(pj_builder *b, pj_node *sum, pj_node *count)
{
    if (!sum)
        return NULL;
    pj_node *exact = pj_binary(b->graph, PJ_PRIM_LESS_EQUAL, count, pj_int(b->graph, 1 << 24));
    bool narrow =
        sum->dtype == PJ_F32 && pj_rank(sum) > 0 && exact->has_example && pj_decide(b, exact, true);
    return pj_cast(b, pj_ufunc2(b, "numpy.divide", pj_strong(sum), (pj_operand){count, narrow}),
                   sum->dtype);
}

static pj_node *average(pj_builder *b, pj_node *array, pj_reduction how, pj_dtype dtype)
{
    how.dtype = &dtype;
    return divide_by_count(b, pj_reduce(b, PJ_PRIM_ADD, array, how),
                           pj_element_count(b->graph, array->shape, how.axes));
}

static bool choose_mean_dtype(pj_builder *b, const pj_node *array, pj_reduction how,
                              pj_dtype *dtype)
{
    *dtype = how.dtype ? *how.dtype : pj_is_inexact(array->dtype) ? array->dtype : PJ_F64;
    if (!pj_is_inexact(*dtype) || array->sort != PJ_ARRAY)
        return pj_refuse(b, "a mean of a scalar or in integers");
    return require_elements(b, array, how.axes, pj_int(b->graph, 0));
}

pj_node *pj_mean(pj_builder *b, pj_node *array, pj_reduction how)
{
    pj_dtype dtype;
    if (!choose_mean_dtype(b, array, how, &dtype))
        return NULL;
    return pj_cast(b, average(b, array, how, dtype == PJ_F16 && !how.dtype ? PJ_F32 : dtype),
                   dtype);
}

static pj_node *squared_magnitude(pj_builder *b, pj_node *x)
{
    if (!x || !pj_is_complex(x->dtype))
        return pj_ufunc1(b, "numpy.square", x);
    pj_dtype real = pj_real_dtype(x->dtype);
    pj_node *re = squared_magnitude(b, pj_map(b, PJ_PRIM_REAL, NULL, real, 1, &x));
    pj_node *im = squared_magnitude(b, pj_map(b, PJ_PRIM_IMAG, NULL, real, 1, &x));
    return pj_ufunc2(b, "numpy.add", pj_strong(re), pj_strong(im));
}

pj_node *pj_variance(pj_builder *b, pj_node *array, pj_reduction how, pj_node *ddof)
{
    pj_dtype dtype;
    pj_node *small = pj_binary(b->graph, PJ_PRIM_BELOW, ddof, pj_int(b->graph, pj_max_size));
    if (!choose_mean_dtype(b, array, how, &dtype) || !pj_require(b, small, "a negative ddof") ||
        !require_elements(b, array, how.axes, ddof))
        return NULL;
    pj_node *mean = average(b, array, (pj_reduction){how.axes, true, NULL}, dtype);
    pj_node *deviation = pj_ufunc2(b, "numpy.subtract", pj_strong(array), pj_strong(mean));
    pj_node *sum = pj_reduce(b, PJ_PRIM_ADD, squared_magnitude(b, deviation), how);
    return divide_by_count(
        b, sum, pj_sub(b->graph, pj_element_count(b->graph, array->shape, how.axes), ddof));
}

pj_node *pj_arg_reduce(pj_builder *b, pj_prim prim, pj_node *array, pj_reduction how)
{
    if (pj_rank(array) == 0)
        return pj_refuse(b, "the position of an extremum in a scalar");
    if (__builtin_popcount(existing_axes(array, how.axes)) > 1) {
        if (how.keep_axes)
            return pj_refuse(b, "keepdims without an axis");
        array = pj_ravel(b, array);
        how.axes = 1;
    }
    return array && can_order(b, array, how.axes)
               ? emit(b, PJ_OP_ARG_REDUCE, prim, PJ_I64, array, how)
               : NULL;
}
