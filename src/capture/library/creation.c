/* NumPy's functions that make, copy and convert arrays. */
#include <string.h>

#include "src/capture/library/library.h"

enum { UNSET = -1, GIVEN = 2 };

static bool read_order(pj_capture *c, pj_value *value, const char *allowed, char *order)
{
    const char *text = value && value->kind == PJ_KIND_STR ? pj_text(c, value) : "";
    if (value)
        *order = *text;
    return !value || (strlen(text) == 1 && strchr(allowed, *text)) ||
           pj_decline(c, "an `order` that is not compiled");
}

static bool read_shape(pj_capture *c, pj_value *value, pj_shape *shape)
{
    pj_graph *graph = pj_graph_of(c);
    pj_nodes sizes = {0};
    if (!pj_read_integers(c, value, &sizes))
        return false;
    *shape = (pj_shape){.rank = sizes.count};
    const char *reason = "a size is negative or too large";
    pj_node *one = pj_int(graph, 1);
    pj_node *limit = pj_int(graph, pj_max_size + 1);
    pj_node *count = one;
    for (int axis = 0; axis < sizes.count; axis++) {
        shape->sizes[axis] = sizes.items[axis];
        pj_node *factor = pj_binary(graph, PJ_PRIM_MAXIMUM, sizes.items[axis], one);
        pj_node *wraps = pj_binary(graph, PJ_PRIM_MULTIPLY_WRAPS, count, factor);
        count = pj_mul(graph, count, factor);
        pj_node *fits = pj_binary(graph, PJ_PRIM_AND, pj_unary(graph, PJ_PRIM_INVERT, wraps),
                                  pj_binary(graph, PJ_PRIM_BELOW, count, limit));
        if (!pj_require(&c->build, pj_binary(graph, PJ_PRIM_BELOW, sizes.items[axis], limit),
                        reason) ||
            (axis && !pj_require(&c->build, fits, reason)))
            return false;
    }
    return true;
}

static pj_value *fill(pj_capture *c, const pj_function *f, pj_shape shape, pj_dtype dtype,
                      pj_value *given)
{
    pj_operand value = f->variant == GIVEN ? pj_as_operand(c, given)
                                           : (pj_operand){pj_int(pj_graph_of(c), f->variant), true};
    if (!value.node || pj_rank(value.node) > shape.rank ||
        (value.weak && pj_is_inexact(value.node->dtype) && pj_is_integer(dtype)))
        return pj_decline(c, "%s with this value", f->name);
    pj_node *element = f->variant == UNSET ? NULL : pj_coerce(&c->build, value, dtype);
    return element || f->variant == UNSET ? pj_numeric(c, pj_full(&c->build, shape, dtype, element))
                                          : NULL;
}

static pj_value *make(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_value **options = a + 1 + (f->variant == GIVEN);
    const pj_node *value = f->variant == GIVEN ? pj_as_numpy(c, a[1]) : NULL;
    pj_dtype dtype = value ? value->dtype : PJ_F64;
    pj_shape shape;
    char order = 'C';
    if (!read_shape(c, a[0], &shape) || (options[0] && !pj_as_dtype(c, options[0], &dtype)) ||
        !read_order(c, options[1], "CF", &order))
        return NULL;
    pj_set_order(&shape, order == 'F');
    return fill(c, f, shape, dtype, a[1]);
}

static pj_value *make_like(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_value **options = a + 1 + (f->variant == GIVEN);
    const pj_node *model = pj_as_numpy(c, a[0]);
    pj_dtype dtype = model ? model->dtype : PJ_F64;
    char order = 'K';
    if (!model || (options[0] && !pj_as_dtype(c, options[0], &dtype)) ||
        !read_order(c, options[1], "CFK", &order))
        return NULL;
    pj_shape shape = model->shape ? *model->shape : (pj_shape){0};
    if (order != 'K')
        pj_set_order(&shape, order == 'F');
    return fill(c, f, shape, dtype, a[1]);
}

static pj_value *eye(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_builder *b = &c->build;
    pj_value *given_dtype = f->variant ? a[1] : a[3];
    pj_dtype dtype = PJ_F64;
    pj_shape shape;
    if (!read_shape(c, pj_tuple(c, 2, (pj_value *[]){a[0], !f->variant && a[1] ? a[1] : a[0]}),
                    &shape) ||
        (given_dtype && !pj_as_dtype(c, given_dtype, &dtype)))
        return NULL;
    pj_set_order(&shape, false);
    pj_node *positions[] = {pj_iota(b, shape, 0), pj_iota(b, shape, 1)};
    return pj_numeric(c, pj_cast(b, pj_map(b, PJ_PRIM_EQUAL, NULL, PJ_BOOL, 2, positions), dtype));
}

static pj_value *arange(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_builder *b = &c->build;
    pj_graph *graph = b->graph;
    pj_value *start = a[1] ? a[0] : pj_int_value(c, 0);
    pj_value *stop = a[1] ? a[1] : a[0];
    pj_dtype dtype = PJ_I64;
    if (start->kind != PJ_KIND_INT || stop->kind != PJ_KIND_INT ||
        (a[3] && !pj_as_dtype(c, a[3], &dtype)) || (dtype != PJ_I64 && dtype != PJ_F64))
        return pj_decline(c, "%s with these arguments", f->name);
    const int64_t exact = (int64_t)1 << 52;
    for (int i = 0; i < 2; i++)
        if (!pj_require(b,
                        pj_binary(graph, PJ_PRIM_BELOW,
                                  pj_add(graph, (i ? start : stop)->node, pj_int(graph, exact)),
                                  pj_int(graph, 2 * exact)),
                        "a range is too long"))
            return NULL;
    pj_shape shape = {
        .rank = 1,
        .sizes = {pj_binary(graph, PJ_PRIM_MAXIMUM, pj_sub(graph, stop->node, start->node),
                            pj_int(graph, 0))}};
    pj_node *counted = pj_iota(b, shape, 0);
    if (!pj_is_value(start->node, 0))
        counted = pj_map(b, PJ_PRIM_ADD, NULL, PJ_I64, 2, (pj_node *[]){counted, start->node});
    return pj_numeric(c, pj_cast(b, counted, dtype));
}

/* np.array always copies; np.asarray only if it must. */
static pj_value *array(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_builder *b = &c->build;
    pj_dtype dtype;
    if (a[1] && !pj_as_dtype(c, a[1], &dtype))
        return NULL;
    if (pj_is_sequence(a[0]))
        return pj_numeric(c, pj_array_of_sequence(c, a[0], a[1] ? &dtype : NULL));
    pj_operand source = pj_as_operand(c, a[0]);
    if (!source.node)
        return NULL;
    dtype = a[1] ? dtype : source.node->dtype;
    if (a[0]->kind != PJ_KIND_ARRAY)
        return pj_numeric(c, pj_as_array(b, pj_coerce(b, source, dtype)));
    return !f->variant && dtype == source.node->dtype
               ? a[0]
               : pj_numeric(c, pj_copy_as(b, source.node, dtype, 'K'));
}

static pj_value *contiguous(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_node *x = a[0]->kind == PJ_KIND_ARRAY ? a[0]->node : NULL;
    if (!x || pj_rank(x) == 0)
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    if (pj_decide(&c->build, pj_is_contiguous(pj_graph_of(c), x, f->variant == 'F'), false))
        return a[0];
    return pj_numeric(c, pj_copy_as(&c->build, x, x->dtype, (char)f->variant));
}

static pj_value *copy(pj_capture *c, const pj_function *f, pj_value **a)
{
    char order = (char)f->variant;
    if (a[0]->kind != PJ_KIND_ARRAY || !read_order(c, a[1], "CFK", &order))
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    return pj_numeric(c, pj_copy_as(&c->build, a[0]->node, a[0]->node->dtype, order));
}

static pj_value *astype(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_dtype dtype;
    char order = 'K';
    bool copies = true;
    if (!pj_is_numpy(a[0]) || !pj_as_dtype(c, a[1], &dtype) ||
        !read_order(c, a[2], "CFK", &order) || !pj_constant_flag(c, a[5], &copies))
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    if (a[0]->kind == PJ_KIND_SCALAR)
        return pj_numeric(c, pj_cast(&c->build, a[0]->node, dtype));
    if (!copies && dtype == a[0]->node->dtype)
        return order == 'K' ? a[0] : NULL;
    return pj_numeric(c, pj_copy_as(&c->build, a[0]->node, dtype, order));
}

static pj_value *fill_in_place(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_value *everything = pj_value_new(c, PJ_KIND_ELLIPSIS);
    if (a[0]->kind != PJ_KIND_ARRAY || !(pj_is_number(a[1]) || a[1]->kind == PJ_KIND_SCALAR))
        return pj_decline(c, "%s with a %s", f->name, pj_type_name(a[1]));
    return pj_array_set_item(c, a[0], everything, a[1]) ? &c->none : NULL;
}

static pj_value *item(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    pj_node *element = pj_only_element(c, a[0]->node);
    if (!element || pj_is_integer(element->dtype))
        return pj_number(c, pj_as_index(c, pj_numeric(c, element)));
    pj_dtype dtype = pj_is_complex(element->dtype) ? PJ_C128
                     : pj_is_float(element->dtype) ? PJ_F64
                                                   : PJ_BOOL;
    return pj_number(c, pj_convert(pj_graph_of(c), element, dtype));
}

static pj_value *concatenate(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_values parts = {0};
    pj_nodes arrays = {0};
    int axis = 0;
    if (!pj_is_sequence(a[0]) || pj_is_growing(c, a[0]) || !pj_items_of(c, a[0], &parts) ||
        !parts.count)
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    pj_each (part, parts) {
        pj_node *array = pj_as_numpy(c, *part);
        int rank = array ? pj_rank(array) : 0;
        if (!rank ||
            !pj_read_axis(c, a[1] ? a[1] : pj_int_value(c, f->variant && rank > 1), rank, &axis))
            return NULL;
        pj_push(c->arena, &arrays, array);
    }
    return pj_numeric(c, pj_concatenate(&c->build, arrays.count, arrays.items, axis));
}

const pj_function pj_creation_functions[] = {
    {"numpy.empty", "shape dtype= order=", make, UNSET},
    {"numpy.ndarray", "shape dtype=", make, UNSET},
    {"numpy.zeros", "shape dtype= order=", make, 0},
    {"numpy.ones", "shape dtype= order=", make, 1},
    {"numpy.full", "shape fill_value dtype= order=", make, GIVEN},
    {"numpy.empty_like", "prototype/ dtype= order=", make_like, UNSET},
    {"numpy.zeros_like", "a dtype= order=", make_like, 0},
    {"numpy.ones_like", "a dtype= order=", make_like, 1},
    {"numpy.full_like", "a fill_value dtype= order=", make_like, GIVEN},
    {"numpy.eye", "N M= -? dtype=", eye, false},
    {"numpy.identity", "n dtype=", eye, true},
    {"numpy.arange", "first/ second/= -? dtype=", arange, 0},
    {"numpy.array", "object dtype=", array, true},
    {"numpy.asarray", "a dtype=", array, false},
    {"numpy.asanyarray", "a dtype=", array, false},
    {"numpy.ascontiguousarray", "a", contiguous, 'C'},
    {"numpy.asfortranarray", "a", contiguous, 'F'},
    {"numpy.copy", "a order=", copy, 'K'},
    {"numpy.ndarray.copy", "a order=", copy, 'C'},
    {"numpy.ndarray.astype", "a dtype order= -? -? copy?", astype, 0},
    {"numpy.ndarray.fill", "a value/", fill_in_place, 0},
    {"numpy.ndarray.item", "a", item, 0},
    {"numpy.concatenate", "arrays/ axis?", concatenate, false},
    {"numpy.hstack", "tup", concatenate, true},
    {0},
};
