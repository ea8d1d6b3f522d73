/* New arrays, and writes to existing ones. */
#include "src/numpy/numpy.h"
#include "src/oracle/oracle.h"

pj_node *pj_full(pj_builder *b, pj_shape shape, pj_dtype dtype, pj_node *fill)
{
    pj_make_dense(b->graph, &shape, dtype);
    if (!fill)
        return pj_emit_array(b, PJ_OP_EMPTY, dtype, &shape, 0, NULL);
    fill = pj_stretch(b, pj_decay(b, fill), &shape);
    pj_node *node = pj_emit_array(b, PJ_OP_MAP, dtype, &shape, 1, &fill);
    if (node)
        node->prim = PJ_PRIM_COPY;
    return node;
}

pj_node *pj_iota(pj_builder *b, pj_shape shape, int axis)
{
    pj_make_dense(b->graph, &shape, PJ_I64);
    pj_node *node = pj_emit_array(b, PJ_OP_IOTA, PJ_I64, &shape, 0, NULL);
    node->index = axis;
    return node;
}

pj_node *pj_copy_as(pj_builder *b, pj_node *array, pj_dtype dtype, char order)
{
    pj_node *cast = pj_cast(b, array, dtype);
    if (!cast)
        return NULL;
    pj_shape shape = array->shape ? *array->shape : (pj_shape){0};
    if (order != 'K')
        pj_set_order(&shape, order == 'F');
    return pj_full(b, shape, dtype, cast);
}

pj_node *pj_as_array(pj_builder *b, pj_node *node)
{
    return node && node->sort == PJ_SCALAR ? pj_full(b, (pj_shape){0}, node->dtype, node) : node;
}

/* A NumPy scalar goes into an integer element as a Python number would: only if it fits. */
static pj_node *element_for(pj_builder *b, pj_operand value, pj_dtype dtype)
{
    pj_dtype from = value.node->dtype;
    if (value.weak || value.node->sort == PJ_ARRAY || from == dtype || !pj_is_integer(dtype))
        return pj_coerce(b, value, dtype);
    if (pj_is_complex(from))
        return pj_refuse(b, "a complex number is stored as an integer");
    pj_node *wide = pj_convert(b->graph, value.node, pj_is_float(from) ? PJ_F64 : PJ_I64);
    if (from == PJ_U64 &&
        !pj_require(b, pj_binary(b->graph, PJ_PRIM_GREATER_EQUAL, wide, pj_int(b->graph, 0)),
                    "a number does not fit the dtype"))
        return NULL;
    return pj_coerce(b, (pj_operand){wide, true}, dtype);
}

bool pj_store(pj_builder *b, pj_node *array, pj_node *offset, pj_operand value)
{
    if (pj_rank(value.node) > 0)
        return pj_refuse(b, "an array is stored in one element");
    pj_node *element = pj_decay(b, element_for(b, value, array->dtype));
    pj_node *store =
        pj_emit(b, PJ_OP_STORE, PJ_VOID, array->dtype, 3, (pj_node *[]){array, offset, element});
    if (store)
        pj_note_write(b, store, array);
    return store;
}

static bool is_same_view(const pj_node *x, const pj_node *y)
{
    if (x == y)
        return true;
    if (x->op != PJ_OP_VIEW || y->op != PJ_OP_VIEW || x->dtype != y->dtype ||
        x->args[1] != y->args[1] || pj_rank(x) != pj_rank(y))
        return false;
    for (int axis = 0; axis < pj_rank(x); axis++)
        if (x->shape->sizes[axis] != y->shape->sizes[axis] ||
            x->shape->strides[axis] != y->shape->strides[axis])
            return false;
    return is_same_view(x->args[0], y->args[0]);
}

static bool write_all(pj_builder *b, pj_node *array, pj_node *source)
{
    if (!source)
        return false;
    if (pj_rank(source) > pj_rank(array))
        return pj_refuse(b, "a value has more dimensions than its target");
    if (pj_rank(array) == 0)
        return pj_store(b, array, pj_int(b->graph, 0), pj_strong(source));
    source = pj_stretch(b, pj_decay(b, source), array->shape);
    pj_node *assign =
        pj_emit(b, PJ_OP_ASSIGN, PJ_VOID, array->dtype, 2, (pj_node *[]){array, source});
    if (assign)
        pj_note_write(b, assign, array);
    return assign;
}

static pj_node *drop_leading_axes(pj_builder *b, pj_node *source, int rank)
{
    int extra = pj_rank(source) - rank;
    int axes[PJ_MAX_RANK] = {0};
    for (int axis = 0; axis < pj_rank(source); axis++) {
        pj_node *unit =
            pj_binary(b->graph, PJ_PRIM_EQUAL, source->shape->sizes[axis], pj_int(b->graph, 1));
        if (axis >= extra)
            axes[axis - extra] = axis;
        else if (!pj_require(b, unit, "shapes do not broadcast"))
            return NULL;
    }
    return pj_arrange(b, source, rank, axes);
}

static pj_node *address_of(pj_graph *graph, pj_node *root)
{
    return pj_append(graph, pj_node_new(graph, PJ_OP_ADDRESS, PJ_SCALAR, PJ_I64, 1, &root));
}

/* The bytes that a vector spans, if its root starts at `first`. */
static void extent_of(pj_graph *graph, const pj_node *vector, pj_node *first, pj_node **low,
                      pj_node **high)
{
    for (const pj_node *view = vector; view->op == PJ_OP_VIEW; view = view->args[0])
        first = pj_add(graph, first, view->args[1]);
    pj_node *steps = pj_sub(graph, vector->shape->sizes[0], pj_int(graph, 1));
    pj_node *last = pj_add(graph, first, pj_mul(graph, steps, vector->shape->strides[0]));
    *low = pj_binary(graph, PJ_PRIM_MINIMUM, first, last);
    *high = pj_add(graph, pj_binary(graph, PJ_PRIM_MAXIMUM, first, last),
                   pj_int(graph, pj_dtypes[vector->dtype].size));
}

/* Between overlapping vectors that run one way at different paces, NumPy takes no copy, and may
 * read what it has just written. */
static bool reads_before_writing(pj_builder *b, pj_node *target, pj_node *source)
{
    if (pj_rank(target) != 1 || pj_rank(source) != 1 || !pj_may_alias(target, source))
        return true;
    pj_graph *graph = b->graph;
    pj_node *paces[] = {target->shape->strides[0], source->shape->strides[0]};
    if (paces[0] == paces[1])
        return true;
    pj_node *low[2];
    pj_node *high[2];
    for (int i = 0; i < 2; i++) {
        pj_node *vector = i ? source : target;
        pj_node *start = pj_root(target) == pj_root(source) ? pj_int(graph, 0)
                                                            : address_of(graph, pj_root(vector));
        extent_of(graph, vector, start, &low[i], &high[i]);
    }
    pj_node *reasons[] = {
        pj_binary(graph, PJ_PRIM_LESS, pj_binary(graph, PJ_PRIM_XOR, paces[0], paces[1]),
                  pj_int(graph, 0)),
        pj_binary(graph, PJ_PRIM_LESS_EQUAL, source->shape->sizes[0], pj_int(graph, 1)),
        pj_binary(graph, PJ_PRIM_LESS_EQUAL, high[0], low[1]),
        pj_binary(graph, PJ_PRIM_LESS_EQUAL, high[1], low[0])};
    pj_node *safe = pj_binary(graph, PJ_PRIM_EQUAL, paces[0], paces[1]);
    for (int i = 0; i < pj_countof(reasons); i++)
        safe = pj_binary(graph, PJ_PRIM_OR, safe, reasons[i]);
    return pj_require(b, safe, "vectors with different strides overlap in an assignment");
}

bool pj_assign(pj_builder *b, pj_node *array, pj_operand value)
{
    if (!array || !value.node)
        return false;
    /* The second half of a[i:j] += x. */
    if (is_same_view(array, value.node))
        return true;
    pj_dtype from = value.node->dtype;
    if (value.node->sort == PJ_ARRAY && from != array->dtype &&
        pj_prim_events(PJ_PRIM_CAST, from, array->dtype) &&
        !pj_require_reached(b, array, 1, &value))
        return false;
    pj_node *source = element_for(b, value, array->dtype);
    if (source && pj_rank(source) > pj_rank(array))
        source = drop_leading_axes(b, source, pj_rank(array));
    return source && reads_before_writing(b, array, source) && write_all(b, array, source);
}

pj_node *pj_write_out(pj_builder *b, pj_node *out, pj_node *result)
{
    if (result && !pj_oracle_same_kind(result->dtype, out->dtype))
        return pj_refuse(b, "%s cannot be written to %s in place", pj_dtypes[result->dtype].name,
                         pj_dtypes[out->dtype].name);
    return write_all(b, out, pj_cast(b, result, out->dtype)) ? out : NULL;
}

pj_node *pj_concatenate(pj_builder *b, int count, pj_node *const *arrays, int axis)
{
    pj_graph *graph = b->graph;
    pj_shape shape = *arrays[0]->shape;
    pj_set_order(&shape, false);
    shape.sizes[axis] = pj_int(graph, 0);
    for (int i = 0; i < count; i++) {
        const pj_shape *part = arrays[i]->shape;
        if (part->rank != shape.rank || arrays[i]->dtype != arrays[0]->dtype)
            return pj_refuse(b, "arrays of different ranks or dtypes are joined");
        for (int other = 0; other < shape.rank; other++) {
            if (part->order[other] != other)
                return pj_refuse(b, "arrays that are not in C order are joined");
            if (other != axis &&
                !pj_require(b,
                            pj_binary(graph, PJ_PRIM_EQUAL, part->sizes[other], shape.sizes[other]),
                            "joined arrays differ in shape"))
                return NULL;
        }
        shape.sizes[axis] = pj_add(graph, shape.sizes[axis], part->sizes[axis]);
    }
    pj_node *result = pj_full(b, shape, arrays[0]->dtype, NULL);
    pj_node *offset = pj_int(graph, 0);
    for (int i = 0; i < count; i++) {
        pj_shape part = *result->shape;
        for (int other = 0; other < shape.rank; other++)
            part.sizes[other] = arrays[i]->shape->sizes[other];
        if (!write_all(b, pj_view(b, result, offset, &part, NULL), arrays[i]))
            return NULL;
        offset = pj_add(graph, offset, pj_mul(graph, part.sizes[axis], part.strides[axis]));
    }
    return result;
}
