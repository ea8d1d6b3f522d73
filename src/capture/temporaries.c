/* NumPy's operators write their result over a large operand that nothing else refers to. That shows
 * only when the operands' axes are in different orders: the result then has the temporary's. */
#include <string.h>

#include "src/capture/objects.h"

enum { LEAST_REUSED_BYTES = 256 * 1024, MAX_NESTING = 4 };

static bool holds(const pj_value *value, pj_node *array, int depth)
{
    if (!value || depth == MAX_NESTING)
        return false;
    if (value->kind == PJ_KIND_ARRAY)
        return pj_root(value->node) == array;
    for (int i = 0; value->items && i < value->count; i++)
        if (holds(value->items[i], array, depth + 1))
            return true;
    return false;
}

static bool is_temporary(const pj_capture *c, pj_node *array)
{
    if (!(pj_ops[array->op].effects & PJ_FRESH))
        return false;
    for (const pj_frame *frame = c->state.frame; frame; frame = frame->caller)
        for (int i = 0; i < frame->code->variable_count; i++)
            if (holds(frame->slots[i], array, 0))
                return false;
    for (int i = 0; i < c->state.heap.count; i++)
        if (holds(c->state.heap.entries[i].value, array, 0))
            return false;
    return true;
}

static pj_node *all_equal(pj_graph *graph, const pj_shape *first, const pj_shape *second)
{
    pj_node *all = pj_bool(graph, true);
    for (int axis = 0; axis < first->rank; axis++)
        all = pj_binary(graph, PJ_PRIM_AND, all,
                        pj_binary(graph, PJ_PRIM_EQUAL, first->sizes[axis], second->sizes[axis]));
    return all;
}

static bool is_reused(pj_capture *c, pj_node *array, const pj_node *other, const pj_node *result)
{
    pj_graph *graph = pj_graph_of(c);
    if (array->dtype != result->dtype || !is_temporary(c, array))
        return false;
    pj_node *least = pj_int(graph, LEAST_REUSED_BYTES / pj_dtypes[array->dtype].size);
    pj_node *large =
        pj_binary(graph, PJ_PRIM_GREATER_EQUAL, pj_element_count(graph, array->shape, ~0U), least);
    pj_node *reused =
        pj_binary(graph, PJ_PRIM_AND, large, all_equal(graph, array->shape, other->shape));
    return reused->has_example && pj_decide(&c->build, reused, false);
}

static bool in_same_order(const pj_node *x, const pj_node *y)
{
    return memcmp(x->shape->order, y->shape->order, sizeof(int) * (size_t)pj_rank(x)) == 0;
}

pj_node *pj_reuse_temporary(pj_capture *c, pj_operator op, pj_node *x, pj_node *y, pj_node *result)
{
    bool commutes = op == PJ_OPERATOR_ADD || op == PJ_OPERATOR_MULTIPLY || op == PJ_OPERATOR_AND ||
                    op == PJ_OPERATOR_OR || op == PJ_OPERATOR_XOR;
    bool reuses = commutes || op == PJ_OPERATOR_SUBTRACT || op == PJ_OPERATOR_DIVIDE ||
                  op == PJ_OPERATOR_FLOOR_DIVIDE || op == PJ_OPERATOR_LEFT_SHIFT ||
                  op == PJ_OPERATOR_RIGHT_SHIFT;
    if (!result || !reuses || pj_rank(x) < 2 || pj_rank(x) != pj_rank(y) || in_same_order(x, y))
        return result;
    const pj_node *model = NULL;
    if (!in_same_order(x, result) && is_reused(c, x, y, result))
        model = x;
    else if (commutes && !in_same_order(y, result) && is_reused(c, y, x, result) &&
             !is_reused(c, x, y, result))
        model = y;
    if (model) {
        pj_shape shape = *result->shape;
        memcpy(shape.order, model->shape->order, sizeof shape.order);
        pj_make_dense(pj_graph_of(c), &shape, result->dtype);
        result->shape = pj_clone(c->arena, &shape, 1);
    }
    return result;
}
