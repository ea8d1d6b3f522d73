/* Operators, truth and identity: which rules apply to which operands. */
#include <string.h>

#include "src/capture/objects.h"

#define AS_INFO(id, symbol, method, ufunc) [PJ_OPERATOR_##id] = {symbol, method, "numpy." ufunc},
const pj_operator_info pj_operators[PJ_OPERATOR_COUNT] = {PJ_OPERATORS(AS_INFO)};

pj_value *pj_unary_operator(pj_capture *c, pj_operator op, pj_value *a)
{
    a = pj_look(c, a);
    if (a && pj_is_number(a))
        return pj_number_unary(c, op, a);
    if (a && pj_is_numpy(a))
        return pj_numeric(c, pj_ufunc(&c->build, pj_operators[op].ufunc, 1,
                                      &(pj_operand){a->node, false},
                                      (pj_ufunc_options){.is_operator = true}));
    return a ? pj_decline(c, "%s of a %s", pj_operators[op].symbol, pj_type_name(a)) : NULL;
}

/* The ufunc that NumPy uses in place of power for some Python exponents, or NULL. */
static const char *power_shortcut(pj_capture *c, const pj_node *base, pj_operand exponent)
{
    static const struct {
        double exponent;
        const char *ufunc;
    } shortcuts[] = {{2, "numpy.square"}, {0.5, "numpy.sqrt"}, {-1, "numpy.reciprocal"}};
    pj_graph *graph = pj_graph_of(c);
    if (!exponent.weak || (exponent.node->dtype != PJ_I64 && exponent.node->dtype != PJ_F64))
        return NULL;
    bool is_inexact = pj_is_inexact(base->dtype);
    if (!is_inexact && (exponent.node->dtype != PJ_I64 || base->dtype == PJ_BOOL))
        return NULL;
    pj_node *real = pj_convert(graph, exponent.node, PJ_F64);
    for (int i = 0; i < (is_inexact && base->sort == PJ_ARRAY ? pj_countof(shortcuts) : 1); i++) {
        pj_node *matches =
            pj_binary(graph, PJ_PRIM_EQUAL, real, pj_float(graph, shortcuts[i].exponent));
        if (matches->has_example && pj_decide(&c->build, matches, false))
            return shortcuts[i].ufunc;
    }
    return NULL;
}

/* Before NumPy 2.3, NumPy scalars took shortcuts too, which ignored the exponent's dtype. */
static bool avoids_old_shortcuts(pj_capture *c, const pj_node *base, pj_operand exponent)
{
    static const double shortcuts[] = {-1, 0, 0.5, 1, 2};
    const int only_python_numbers = 3;
    if (c->request->numpy_minor >= only_python_numbers || base->sort != PJ_ARRAY || exponent.weak ||
        pj_rank(exponent.node) > 0 || pj_is_complex(exponent.node->dtype))
        return true;
    pj_graph *graph = pj_graph_of(c);
    pj_node *real = pj_convert(graph, pj_decay(&c->build, exponent.node), PJ_F64);
    pj_node *ordinary = pj_bool(graph, true);
    for (int i = 0; i < pj_countof(shortcuts); i++)
        ordinary =
            pj_binary(graph, PJ_PRIM_AND, ordinary,
                      pj_binary(graph, PJ_PRIM_NOT_EQUAL, real, pj_float(graph, shortcuts[i])));
    return pj_require(&c->build, ordinary, "a power that NumPy's releases disagree on");
}

static pj_value *numpy_binary(pj_capture *c, pj_operator op, pj_value *a, pj_value *b,
                              bool in_place)
{
    pj_operand operands[] = {pj_as_operand(c, a), pj_as_operand(c, b)};
    pj_ufunc_options options = {.is_operator = true};
    if (!operands[0].node || !operands[1].node)
        return NULL;
    if (in_place && a->kind == PJ_KIND_ARRAY) {
        options.out = a->node;
        if (op == PJ_OPERATOR_MATMUL || !pj_require_writeable(c, a->node))
            return pj_decline(c, "an in-place matrix product");
    }
    if (op == PJ_OPERATOR_MATMUL)
        return pj_numeric(c, pj_matmul(&c->build, "matmul", operands[0].node, operands[1].node));
    if (op == PJ_OPERATOR_POWER && operands[0].node->dtype == PJ_BOOL)
        return pj_decline(c, "a power of booleans, whose dtype NumPy's releases disagree on");
    if (op == PJ_OPERATOR_POWER && !avoids_old_shortcuts(c, operands[0].node, operands[1]))
        return NULL;
    const char *shortcut = op == PJ_OPERATOR_POWER && !operands[0].weak
                               ? power_shortcut(c, operands[0].node, operands[1])
                               : NULL;
    pj_node *result = pj_ufunc(&c->build, shortcut ? shortcut : pj_operators[op].ufunc,
                               shortcut ? 1 : 2, operands, options);
    if (options.out)
        return result ? a : NULL;
    return pj_numeric(c, pj_reuse_temporary(c, op, operands[0].node, operands[1].node, result));
}

static pj_value *join_sequences(pj_capture *c, pj_operator op, pj_value *a, pj_value *b,
                                bool in_place)
{
    pj_values items = {0};
    int64_t times = 1;
    bool adds = op == PJ_OPERATOR_ADD && a->kind == b->kind;
    if (adds && in_place && a->kind == PJ_KIND_LIST)
        return pj_items_of(c, b, &items) && pj_extend(c, a, items.count, items.items) ? a : NULL;
    if (!adds && (op != PJ_OPERATOR_MULTIPLY || (in_place && a->kind == PJ_KIND_LIST) ||
                  b->kind != PJ_KIND_INT || !b->node->has_example ||
                  b->node->example > PJ_MAX_UNROLLED || !pj_constant_index(c, b, &times)))
        return pj_decline(c, "%s %s %s", pj_type_name(a), pj_operators[op].symbol, pj_type_name(b));
    for (int i = 0; i < times; i++)
        if (!pj_items_of(c, a, &items) || (adds && !pj_items_of(c, b, &items)))
            return NULL;
    return (a->kind == PJ_KIND_LIST ? pj_list : pj_tuple)(c, items.count, items.items);
}

static pj_node *tuples_equal(pj_capture *c, pj_value *a, pj_value *b)
{
    pj_values first = {0};
    pj_values second = {0};
    if (!pj_items_of(c, a, &first) || !pj_items_of(c, b, &second))
        return NULL;
    pj_node *all = pj_bool(pj_graph_of(c), first.count == second.count);
    for (int i = 0; first.count == second.count && i < first.count; i++) {
        pj_value *x = pj_look_for(c, first.items[i], PJ_KIND_INT);
        pj_value *y = pj_look_for(c, second.items[i], PJ_KIND_INT);
        if (!x || !y)
            return NULL;
        all = pj_binary(pj_graph_of(c), PJ_PRIM_AND, all,
                        pj_binary(pj_graph_of(c), PJ_PRIM_EQUAL, x->node, y->node));
    }
    return all;
}

static bool is_plain_constant(const pj_value *value)
{
    return value->kind == PJ_KIND_STR || value->kind == PJ_KIND_NONE;
}

static pj_node *others_equal(pj_capture *c, pj_value *a, pj_value *b)
{
    pj_graph *graph = pj_graph_of(c);
    pj_dtype first;
    pj_dtype second;
    if (a->kind == PJ_KIND_STR && b->kind == PJ_KIND_STR)
        return pj_bool(graph, strcmp(pj_text(c, a), pj_text(c, b)) == 0);
    if (a->kind == PJ_KIND_TUPLE && b->kind == PJ_KIND_TUPLE)
        return tuples_equal(c, a, b);
    if (a->kind == PJ_KIND_DTYPE || b->kind == PJ_KIND_DTYPE)
        return pj_as_dtype(c, a, &first) && pj_as_dtype(c, b, &second)
                   ? pj_bool(graph, first == second)
                   : NULL;
    if ((is_plain_constant(a) || pj_is_number(a)) && (is_plain_constant(b) || pj_is_number(b)))
        return pj_bool(graph, a == b);
    return pj_decline(c, "comparing a %s with a %s", pj_type_name(a), pj_type_name(b));
}

pj_value *pj_binary_operator(pj_capture *c, pj_operator op, pj_value *a, pj_value *b, bool in_place)
{
    a = pj_look(c, a);
    b = pj_look(c, b);
    if (!a || !b)
        return NULL;
    bool may_grow =
        op == PJ_OPERATOR_POWER || op == PJ_OPERATOR_LEFT_SHIFT || op == PJ_OPERATOR_MULTIPLY;
    pj_value *folded = may_grow || a->kind == PJ_KIND_BIGINT || b->kind == PJ_KIND_BIGINT
                           ? pj_fold_integers(c, op, a, b)
                           : NULL;
    if (folded)
        return folded;
    /* numpy.float64 is a float, and complex is asked first. */
    bool is_python = pj_is_number(b) || (a->kind == PJ_KIND_COMPLEX && b->kind == PJ_KIND_SCALAR &&
                                         b->node->dtype == PJ_F64);
    if (pj_is_number(a) && is_python)
        return pj_number_binary(c, op, a, b);
    bool repeats = (a->kind == PJ_KIND_SCALAR && pj_is_sequence(b)) ||
                   (pj_is_sequence(a) && (in_place || b->kind == PJ_KIND_SCALAR));
    if ((pj_is_numpy(a) || pj_is_numpy(b)) && !repeats)
        return numpy_binary(c, op, a, b, in_place);
    if (op == PJ_OPERATOR_EQUAL || op == PJ_OPERATOR_NOT_EQUAL) {
        pj_node *equal = others_equal(c, a, b);
        return pj_number(c, equal && op == PJ_OPERATOR_NOT_EQUAL
                                ? pj_unary(pj_graph_of(c), PJ_PRIM_INVERT, equal)
                                : equal);
    }
    if (a->kind == PJ_KIND_TUPLE || a->kind == PJ_KIND_LIST)
        return join_sequences(c, op, a, b, in_place);
    return pj_decline(c, "%s %s %s", pj_type_name(a), pj_operators[op].symbol, pj_type_name(b));
}

pj_value *pj_add_to_sum(pj_capture *c, pj_value *total, pj_value *item)
{
    const int compensates = 12;
    item = pj_look(c, item);
    total = pj_look(c, total);
    if (c->request->python_minor >= compensates && total && pj_is_number(item) &&
        (pj_is_inexact(item->node->dtype) ||
         (pj_is_number(total) && pj_is_inexact(total->node->dtype))))
        return pj_decline(c, "Python's compensated sum");
    return pj_binary_operator(c, PJ_OPERATOR_ADD, total, item, false);
}

static bool has_python_class(const pj_value *value)
{
    return value->kind == PJ_KIND_INSTANCE || value->kind == PJ_KIND_RECORD;
}

/* The name of the special method, if the operand's class defines it in Python. */
static const char *overload(pj_capture *c, pj_value *operand, const char *prefix, pj_operator op)
{
    if (!has_python_class(operand))
        return NULL;
    const char *name = pj_format(c->arena, "__%s%s__", prefix, pj_operators[op].method);
    return pj_overrides(c, pj_class_of(c, operand), name) ? name : NULL;
}

pj_value *pj_unary_instruction(pj_capture *c, pj_operator op, pj_value *a)
{
    a = pj_look(c, a);
    const char *method = a ? overload(c, a, "", op) : NULL;
    return method ? pj_call_special(c, method, PJ_POSITIONAL(a)) : pj_unary_operator(c, op, a);
}

/* Only CPython knows what to do after a NotImplemented, so it cannot resume inside the method. */
static pj_value *call_overload(pj_capture *c, const char *method, pj_value *self, pj_value *other)
{
    pj_value *result = pj_call_special(c, method, PJ_POSITIONAL(self, other));
    if (result != &c->entered)
        return NULL;
    c->state.frame->is_operator = c->state.frame->atomic = true;
    return result;
}

/* A right operand of a subclass would be asked first. */
static bool left_goes_first(pj_capture *c, pj_value *a, pj_value *b)
{
    if (!has_python_class(b))
        return b->kind != PJ_KIND_OTHER;
    pj_value *first = pj_class_of(c, a);
    pj_value *second = pj_class_of(c, b);
    pj_node *same = first && second ? pj_identical(c, first, second) : NULL;
    return same && pj_is_value(same, true);
}

pj_value *pj_binary_instruction(pj_capture *c, pj_operator op, pj_value *a, pj_value *b,
                                bool in_place)
{
    a = pj_look(c, a);
    b = pj_look(c, b);
    if (!a || !b)
        return NULL;
    const char *method = in_place ? overload(c, a, "i", op) : NULL;
    if (method)
        return call_overload(c, method, a, b);
    method = overload(c, a, "", op);
    if (method)
        return left_goes_first(c, a, b)
                   ? call_overload(c, method, a, b)
                   : pj_decline(c, "an operator between objects of two classes");
    method = pj_is_number(a) && op < PJ_OPERATOR_LESS ? overload(c, b, "r", op) : NULL;
    return method ? call_overload(c, method, b, a) : pj_binary_operator(c, op, a, b, in_place);
}

pj_node *pj_truth(pj_capture *c, pj_value *value)
{
    pj_graph *graph = pj_graph_of(c);
    value = pj_look(c, value);
    if (!value)
        return NULL;
    if (pj_is_number(value) || pj_is_numpy(value)) {
        pj_node *element = pj_only_element(c, value->node);
        return element ? pj_convert(graph, element, PJ_BOOL) : NULL;
    }
    switch (value->kind) {
    case PJ_KIND_NONE:
    case PJ_KIND_FUNCTION:
    case PJ_KIND_METHOD:
    case PJ_KIND_NAMED:
        return pj_bool(graph, value->kind != PJ_KIND_NONE);
    case PJ_KIND_STR:
        return pj_bool(graph, *pj_text(c, value));
    case PJ_KIND_TUPLE:
    case PJ_KIND_LIST:
    case PJ_KIND_DICT: {
        pj_node *length = pj_length(c, value);
        return length ? pj_binary(graph, PJ_PRIM_NOT_EQUAL, length, pj_int(graph, 0)) : NULL;
    }
    default:
        return pj_decline(c, "the truth of a %s", pj_type_name(value));
    }
}

pj_node *pj_identical(pj_capture *c, pj_value *a, pj_value *b)
{
    pj_graph *graph = pj_graph_of(c);
    a = pj_look(c, a);
    b = pj_look(c, b);
    bool is_marker = a->kind == PJ_KIND_NONE || a->kind == PJ_KIND_ELLIPSIS;
    if (a->kind != b->kind || is_marker)
        return pj_bool(graph, a->kind == b->kind);
    if (a->kind == PJ_KIND_BOOL)
        return pj_binary(graph, PJ_PRIM_EQUAL, a->node, b->node);
    if (a->kind == PJ_KIND_NAMED)
        return pj_bool(graph, pj_is_named(a, b->text));
    if (a == b)
        return pj_bool(graph, true);
    if (!a->origin || !b->origin || !pj_is_entry_trace(a->origin) ||
        !pj_is_entry_trace(b->origin) || a->kind == PJ_KIND_INT || a->kind == PJ_KIND_FLOAT)
        return pj_decline(c, "whether two objects are one");
    pj_rely_on_identity(c->guards, a->origin, b->origin);
    return pj_bool(graph, a->origin->fact == b->origin->fact);
}

pj_node *pj_contains(pj_capture *c, pj_value *container, pj_value *item)
{
    pj_graph *graph = pj_graph_of(c);
    container = pj_look(c, container);
    item = pj_look(c, item);
    pj_key key;
    if (container->kind == PJ_KIND_DICT) {
        pj_value *found = pj_as_key(c, item, &key) ? pj_dict_get(c, container, key) : NULL;
        return found ? pj_bool(graph, !pj_is_absent(c, found)) : NULL;
    }
    pj_values items = {0};
    if ((container->kind != PJ_KIND_TUPLE && container->kind != PJ_KIND_LIST) ||
        !(is_plain_constant(item) || item->kind == PJ_KIND_INT) ||
        !pj_items_of(c, container, &items))
        return pj_decline(c, "looking for a %s in a %s", pj_type_name(item),
                          pj_type_name(container));
    pj_node *any = pj_bool(graph, false);
    pj_each (candidate, items) {
        pj_value *equal = pj_look_for(
            c, pj_binary_operator(c, PJ_OPERATOR_EQUAL, item, *candidate, false), PJ_KIND_BOOL);
        if (!equal)
            return NULL;
        any = pj_binary(graph, PJ_PRIM_OR, any, equal->node);
    }
    return any;
}
