/* Arrays and NumPy scalars as Python objects: attributes, subscripts and conversions. */
#include <stdlib.h>
#include <string.h>

#include "src/capture/objects.h"
#include "src/oracle/oracle.h"

pj_operand pj_as_operand(pj_capture *c, pj_value *value)
{
    value = pj_look(c, value);
    if (!value)
        return (pj_operand){0};
    if (pj_is_number(value) || pj_is_numpy(value))
        return (pj_operand){value->node, pj_is_number(value)};
    if (value->kind == PJ_KIND_TUPLE || value->kind == PJ_KIND_LIST)
        return pj_strong(pj_array_of_sequence(c, value, NULL));
    return pj_strong(pj_decline(c, "a %s is used as an array", pj_type_name(value)));
}

typedef PJ_VEC(pj_operand) operands;

/* The numbers of nested sequences in C order, and the shape that they make. */
static bool gather(pj_capture *c, pj_value *value, int depth, int64_t *sizes, int *rank,
                   operands *found)
{
    value = pj_look(c, value);
    if (pj_is_number(value) || value->kind == PJ_KIND_SCALAR) {
        *rank = *rank < 0 ? depth : *rank;
        pj_push(c->arena, found, (pj_operand){value->node, pj_is_number(value)});
        return *rank == depth && found->count <= 4 * PJ_MAX_UNROLLED;
    }
    pj_values items = {0};
    bool is_long = value->origin && value->origin->fact->length > 2 * (int64_t)PJ_MAX_RANK;
    if (!pj_is_sequence(value) || is_long || depth == PJ_MAX_RANK ||
        !pj_items_of(c, value, &items) || !items.count ||
        (sizes[depth] && sizes[depth] != items.count))
        return false;
    sizes[depth] = items.count;
    pj_each (item, items)
        if (!gather(c, *item, depth + 1, sizes, rank, found))
            return false;
    return true;
}

pj_node *pj_array_of_sequence(pj_capture *c, pj_value *sequence, const pj_dtype *dtype)
{
    pj_graph *graph = pj_graph_of(c);
    int64_t sizes[PJ_MAX_RANK] = {0};
    pj_shape shape = {.rank = -1};
    operands found = {0};
    if (!gather(c, sequence, 0, sizes, &shape.rank, &found))
        return pj_decline(c, "a sequence is not a short, regular one of numbers");
    pj_dtype common = found.items[0].node->dtype;
    pj_each (number, found)
        if (number->node->dtype != common)
            common = pj_oracle_common(
                2, (pj_operand_type[]){{common, false}, {number->node->dtype, false}});
    common = dtype ? *dtype : common;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = pj_int(graph, sizes[axis]);
    pj_set_order(&shape, false);
    pj_node *array = pj_full(&c->build, shape, common, NULL);
    for (int i = 0; i < found.count; i++)
        if (!pj_store(&c->build, array, pj_int(graph, (int64_t)i * pj_dtypes[common].size),
                      found.items[i]))
            return NULL;
    return array;
}

bool pj_as_dtype(pj_capture *c, pj_value *value, pj_dtype *dtype)
{
    static const char *const python_types[][2] = {{"builtins.bool", "bool"},
                                                  {"builtins.int", "int64"},
                                                  {"builtins.float", "float64"},
                                                  {"builtins.complex", "complex128"}};
    static const char prefix[] = "numpy.";
    value = pj_look(c, value);
    *dtype = value->dtype;
    if (value->kind == PJ_KIND_DTYPE ||
        (value->kind == PJ_KIND_STR && pj_oracle_dtype(pj_text(c, value), dtype)))
        return true;
    for (int i = 0; i < pj_countof(python_types); i++)
        if (pj_is_named(value, python_types[i][0]))
            return pj_dtype_from_name(python_types[i][1], dtype);
    return (value->kind == PJ_KIND_NAMED && strncmp(value->text, prefix, sizeof prefix - 1) == 0 &&
            pj_dtype_from_name(value->text + sizeof prefix - 1, dtype)) ||
           pj_decline(c, "a dtype that is not compiled");
}

pj_node *pj_only_element(pj_capture *c, pj_node *node)
{
    pj_graph *graph = pj_graph_of(c);
    if (node->sort == PJ_SCALAR)
        return node;
    pj_node *is_single = pj_binary(graph, PJ_PRIM_EQUAL, pj_element_count(graph, node->shape, ~0U),
                                   pj_int(graph, 1));
    if (!pj_require(&c->build, is_single, "an array does not have just one element"))
        return NULL;
    return pj_emit(&c->build, PJ_OP_LOAD, PJ_SCALAR, node->dtype, 2,
                   (pj_node *[]){node, pj_int(graph, 0)});
}

bool pj_require_writeable(pj_capture *c, pj_node *array)
{
    return pj_is_writeable(c, array) || pj_decline(c, "an array is read-only");
}

static pj_value *part(pj_capture *c, pj_value *array, bool imaginary)
{
    pj_node *node = array->node;
    if (!pj_is_complex(node->dtype))
        return imaginary ? pj_decline(c, "the imaginary part of real numbers") : array;
    if (node->sort == PJ_ARRAY)
        return pj_numeric(c, pj_part(&c->build, node, imaginary));
    return pj_numeric(c, pj_pure(pj_graph_of(c), imaginary ? PJ_PRIM_IMAG : PJ_PRIM_REAL,
                                 pj_real_dtype(node->dtype), 1, &node));
}

pj_value *pj_array_attribute(pj_capture *c, pj_value *array, const char *name)
{
    pj_node *node = array->node;
    const pj_shape *shape = node->shape ? node->shape : &(pj_shape){0};
    if (strcmp(name, "shape") == 0) {
        pj_value *sizes[PJ_MAX_RANK] = {0};
        for (int axis = 0; axis < shape->rank; axis++)
            sizes[axis] = pj_number(c, shape->sizes[axis]);
        return pj_tuple(c, shape->rank, sizes);
    }
    if (strcmp(name, "ndim") == 0)
        return pj_int_value(c, shape->rank);
    if (strcmp(name, "size") == 0)
        return pj_number(c, pj_element_count(pj_graph_of(c), shape, ~0U));
    if (strcmp(name, "itemsize") == 0)
        return pj_int_value(c, pj_dtypes[node->dtype].size);
    if (strcmp(name, "dtype") == 0)
        return pj_dtype_value(c, node->dtype);
    if (strcmp(name, "T") == 0)
        return node->shape ? pj_numeric(c, pj_transpose(&c->build, node)) : array;
    if (strcmp(name, "mT") == 0)
        return pj_call_named(c, "numpy.swapaxes",
                             PJ_POSITIONAL(array, pj_int_value(c, -1), pj_int_value(c, -2)));
    if (strcmp(name, "real") == 0 || strcmp(name, "imag") == 0)
        return part(c, array, *name == 'i');
    return pj_is_array_method(name) ? pj_bound_builtin(c, array, name)
                                    : pj_decline(c, "`%s` of an array", name);
}

typedef struct {
    pj_index items[2 * PJ_MAX_RANK + 1];
    int count;
    bool is_advanced, is_element;
} subscript;

static bool read_slice(pj_capture *c, pj_value *slice, pj_index *index)
{
    pj_value *bounds[3];
    pj_node **nodes[] = {&index->start, &index->stop, &index->step};
    index->kind = PJ_INDEX_SLICE;
    if (!pj_bounds(c, slice, bounds))
        return false;
    for (int i = 0; i < 3; i++) {
        *nodes[i] = bounds[i]->kind == PJ_KIND_NONE ? NULL : pj_as_index(c, bounds[i]);
        if (!*nodes[i] && bounds[i]->kind != PJ_KIND_NONE)
            return false;
    }
    return true;
}

static bool read_subscript(pj_capture *c, const pj_node *array, pj_value *key, subscript *result)
{
    pj_values parts = {0};
    key = pj_look(c, key);
    if (key->kind != PJ_KIND_TUPLE)
        pj_push(c->arena, &parts, key);
    else if (!pj_items_of(c, key, &parts) || parts.count > pj_countof(result->items))
        return false;
    *result = (subscript){.count = parts.count, .is_element = parts.count == pj_rank(array)};
    for (int i = 0; i < parts.count; i++) {
        pj_value *item = pj_look(c, parts.items[i]);
        pj_index *index = &result->items[i];
        if (item->kind == PJ_KIND_NONE || item->kind == PJ_KIND_ELLIPSIS) {
            index->kind = item->kind == PJ_KIND_NONE ? PJ_INDEX_NEW_AXIS : PJ_INDEX_ELLIPSIS;
        } else if (item->kind == PJ_KIND_SLICE) {
            if (!read_slice(c, item, index))
                return false;
        } else if (item->kind == PJ_KIND_INT ||
                   (item->kind == PJ_KIND_SCALAR && pj_is_integer(item->node->dtype))) {
            index->start = pj_as_index(c, item);
            if (!index->start)
                return false;
        } else {
            result->is_advanced = true;
        }
        result->is_element &= index->kind == PJ_INDEX_INT;
    }
    return true;
}

pj_value *pj_array_item(pj_capture *c, pj_value *array, pj_value *key)
{
    pj_builder *b = &c->build;
    subscript index;
    pj_shape shape;
    if (!read_subscript(c, array->node, key, &index))
        return NULL;
    if (index.is_advanced)
        return pj_call_through(c, "operator.getitem", PJ_POSITIONAL(array, key), true);
    if (!index.is_element)
        return pj_numeric(c, pj_index_view(b, array->node, index.count, index.items));
    pj_node *offset = pj_locate(b, array->node, index.count, index.items, &shape);
    return pj_numeric(c, pj_emit(b, PJ_OP_LOAD, PJ_SCALAR, array->node->dtype, 2,
                                 (pj_node *[]){array->node, offset}));
}

/* array[mask] = number, as a selection. */
static bool assign_masked(pj_capture *c, pj_node *array, const pj_value *key, pj_operand value)
{
    pj_builder *b = &c->build;
    pj_node *mask = key->kind == PJ_KIND_ARRAY && key->node->dtype == PJ_BOOL ? key->node : NULL;
    bool converts =
        value.node->sort == PJ_SCALAR && (value.weak || value.node->dtype == array->dtype);
    if (!mask || pj_rank(mask) != pj_rank(array) || !converts)
        return pj_decline(c, "a store through an index array");
    if (mask != array && pj_root(mask) == pj_root(array))
        return pj_decline(c, "a mask overlaps the array that is written");
    for (int axis = 0; axis < pj_rank(array); axis++)
        if (!pj_require(b,
                        pj_binary(b->graph, PJ_PRIM_EQUAL, mask->shape->sizes[axis],
                                  array->shape->sizes[axis]),
                        "a mask has another shape"))
            return false;
    pj_node *element = pj_coerce(b, value, array->dtype);
    return pj_assign(b, array, pj_strong(pj_where(b, mask, pj_strong(element), pj_strong(array))));
}

bool pj_array_set_item(pj_capture *c, pj_value *array, pj_value *key, pj_value *value)
{
    pj_builder *b = &c->build;
    subscript index;
    pj_shape shape;
    value = pj_look(c, value);
    pj_operand source = pj_is_sequence(value)
                            ? pj_strong(pj_array_of_sequence(c, value, &array->node->dtype))
                            : pj_as_operand(c, value);
    if (!source.node || !read_subscript(c, array->node, key, &index) ||
        !pj_require_writeable(c, array->node))
        return false;
    if (index.is_advanced)
        return assign_masked(c, array->node, pj_look(c, key), source);
    if (index.is_element)
        return pj_store(b, array->node, pj_locate(b, array->node, index.count, index.items, &shape),
                        source);
    pj_node *target = pj_index_view(b, array->node, index.count, index.items);
    if (target && pj_is_sequence(value) && pj_rank(source.node) > pj_rank(target))
        return pj_decline(c, "a sequence is nested more deeply than its target");
    return pj_assign(b, target, source);
}
