/* Python's own numbers. An int that outgrows 64 bits, like any error, leaves for CPython. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/capture/objects.h"
#include "src/oracle/oracle.h"

static const char *const outgrown = "an int outgrows 64 bits";
static const char *const by_zero = "a division by zero";

static const pj_prim prims[PJ_OPERATOR_COUNT] = {[PJ_OPERATOR_ADD] = PJ_PRIM_ADD,
                                                 [PJ_OPERATOR_SUBTRACT] = PJ_PRIM_SUBTRACT,
                                                 [PJ_OPERATOR_MULTIPLY] = PJ_PRIM_MULTIPLY,
                                                 [PJ_OPERATOR_DIVIDE] = PJ_PRIM_DIVIDE,
                                                 [PJ_OPERATOR_FLOOR_DIVIDE] = PJ_PRIM_FLOOR_DIVIDE,
                                                 [PJ_OPERATOR_REMAINDER] = PJ_PRIM_REMAINDER,
                                                 [PJ_OPERATOR_POWER] = PJ_PRIM_POWER,
                                                 [PJ_OPERATOR_MATMUL] = PJ_PRIM_UFUNC,
                                                 [PJ_OPERATOR_AND] = PJ_PRIM_AND,
                                                 [PJ_OPERATOR_OR] = PJ_PRIM_OR,
                                                 [PJ_OPERATOR_XOR] = PJ_PRIM_XOR,
                                                 [PJ_OPERATOR_LEFT_SHIFT] = PJ_PRIM_LEFT_SHIFT,
                                                 [PJ_OPERATOR_RIGHT_SHIFT] = PJ_PRIM_RIGHT_SHIFT,
                                                 [PJ_OPERATOR_LESS] = PJ_PRIM_LESS,
                                                 [PJ_OPERATOR_LESS_EQUAL] = PJ_PRIM_LESS_EQUAL,
                                                 [PJ_OPERATOR_EQUAL] = PJ_PRIM_EQUAL,
                                                 [PJ_OPERATOR_NOT_EQUAL] = PJ_PRIM_NOT_EQUAL,
                                                 [PJ_OPERATOR_GREATER] = PJ_PRIM_GREATER,
                                                 [PJ_OPERATOR_GREATER_EQUAL] =
                                                     PJ_PRIM_GREATER_EQUAL};

static bool require(pj_capture *c, pj_prim comparison, pj_node *x, pj_node *y, const char *reason)
{
    return pj_require(&c->build, pj_binary(pj_graph_of(c), comparison, x, y), reason);
}

pj_node *pj_as_index(pj_capture *c, pj_value *value)
{
    pj_graph *graph = pj_graph_of(c);
    value = pj_look(c, value);
    if (!value)
        return NULL;
    bool is_integer =
        value->kind == PJ_KIND_INT || value->kind == PJ_KIND_BOOL ||
        (pj_is_numpy(value) && pj_rank(value->node) == 0 && pj_is_integer(value->node->dtype));
    if (!is_integer)
        return pj_decline(c, "a %s is used as an integer", pj_type_name(value));
    pj_node *index = pj_convert(graph, pj_decay(&c->build, value->node), PJ_I64);
    return value->node->dtype != PJ_U64 ||
                   require(c, PJ_PRIM_GREATER_EQUAL, index, pj_int(graph, 0), outgrown)
               ? index
               : NULL;
}

pj_node *pj_as_float(pj_capture *c, pj_value *value)
{
    value = pj_look(c, value);
    if (!value)
        return NULL;
    if (!(pj_is_number(value) || pj_is_numpy(value)) || pj_rank(value->node) > 0 ||
        pj_is_complex(value->node->dtype))
        return pj_decline(c, "a %s is used as a float", pj_type_name(value));
    return pj_convert(pj_graph_of(c), pj_decay(&c->build, value->node), PJ_F64);
}

bool pj_constant_index(pj_capture *c, pj_value *value, int64_t *result)
{
    return pj_pin(&c->build, pj_as_index(c, value), result);
}

pj_value *pj_whole_number(pj_capture *c, pj_node *real)
{
    pj_graph *graph = pj_graph_of(c);
    if (!real || !require(c, PJ_PRIM_LESS, pj_unary(graph, PJ_PRIM_ABSOLUTE, real),
                          pj_float(graph, 0x1p63), outgrown))
        return NULL;
    return pj_number(c, pj_convert(graph, real, PJ_I64));
}

pj_value *pj_finite_number(pj_capture *c, pj_node *real)
{
    bool finite = real && pj_require(&c->build, pj_unary(pj_graph_of(c), PJ_PRIM_ISFINITE, real),
                                     "a math result is not finite");
    return finite ? pj_number(c, real) : NULL;
}

static const char *integer_text(pj_capture *c, const pj_value *value)
{
    if (value->kind == PJ_KIND_BIGINT)
        return !value->origin || value->origin->constant ? value->text : NULL;
    bool is_constant = value->kind == PJ_KIND_INT && pj_is_const(value->node);
    return is_constant ? pj_format(c->arena, "%" PRId64, value->node->bits[0]) : NULL;
}

pj_value *pj_fold_integers(pj_capture *c, pj_operator op, pj_value *a, pj_value *b)
{
    const char *first = integer_text(c, a);
    const char *second = integer_text(c, b);
    if (!first || !second || (pj_prims[prims[op]].traits & PJ_PREDICATE))
        return NULL;
    const char *text = pj_oracle_fold(c->arena, pj_operators[op].method, first, second);
    if (!text)
        return NULL;
    errno = 0;
    int64_t small = strtoll(text, NULL, 0);
    return errno ? pj_text_value(c, PJ_KIND_BIGINT, text) : pj_int_value(c, small);
}

static pj_node *checked(pj_capture *c, pj_prim prim, pj_node *x, pj_node *y)
{
    pj_graph *graph = pj_graph_of(c);
    pj_prim test = prim == PJ_PRIM_ADD        ? PJ_PRIM_ADD_WRAPS
                   : prim == PJ_PRIM_SUBTRACT ? PJ_PRIM_SUBTRACT_WRAPS
                                              : PJ_PRIM_MULTIPLY_WRAPS;
    if (!x || !y ||
        !pj_require(&c->build, pj_unary(graph, PJ_PRIM_INVERT, pj_binary(graph, test, x, y)),
                    outgrown))
        return NULL;
    return pj_binary(graph, prim, x, y);
}

/* An int as a float, where that loses nothing. */
static pj_node *exact_float(pj_capture *c, pj_node *x)
{
    pj_graph *graph = pj_graph_of(c);
    const int64_t limit = (int64_t)1 << 53;
    if (x->dtype == PJ_I64 &&
        !require(c, PJ_PRIM_BELOW, pj_add(graph, x, pj_int(graph, limit)),
                 pj_int(graph, 2 * limit + 1), "an int is too large for a float"))
        return NULL;
    return pj_convert(graph, x, PJ_F64);
}

static pj_value *float_binary(pj_capture *c, pj_prim prim, pj_node *x, pj_node *y)
{
    pj_graph *graph = pj_graph_of(c);
    if (!x || !y)
        return NULL;
    if (prim == PJ_PRIM_POWER) {
        bool squares = pj_is_const(y) && pj_double_of(y->bits[0]) == 2;
        return pj_finite_number(
            c, pj_binary(graph, squares ? PJ_PRIM_MULTIPLY : prim, x, squares ? x : y));
    }
    bool divides =
        prim == PJ_PRIM_DIVIDE || prim == PJ_PRIM_FLOOR_DIVIDE || prim == PJ_PRIM_REMAINDER;
    if (divides && !require(c, PJ_PRIM_NOT_EQUAL, y, pj_float(graph, 0), by_zero))
        return NULL;
    bool exists = divides || prim == PJ_PRIM_ADD || prim == PJ_PRIM_SUBTRACT ||
                  prim == PJ_PRIM_MULTIPLY || (pj_prims[prim].traits & PJ_PREDICATE);
    return exists ? pj_number(c, pj_binary(graph, prim, x, y))
                  : pj_decline(c, "floats have no %s", pj_prims[prim].name);
}

static pj_value *integer_power(pj_capture *c, pj_node *base, pj_node *exponent)
{
    pj_graph *graph = pj_graph_of(c);
    const int most_multiplications = 4;
    pj_node *real_base = pj_convert(graph, base, PJ_F64);
    pj_node *real_exponent = pj_convert(graph, exponent, PJ_F64);
    if (pj_decide(&c->build, pj_binary(graph, PJ_PRIM_LESS, exponent, pj_int(graph, 0)), false))
        return float_binary(c, PJ_PRIM_POWER, real_base, real_exponent);
    if (pj_is_const(exponent) && exponent->bits[0] <= most_multiplications) {
        pj_node *result = pj_int(graph, 1);
        for (int i = 0; i < exponent->bits[0]; i++)
            result = i ? checked(c, PJ_PRIM_MULTIPLY, result, base) : base;
        return pj_number(c, result);
    }
    pj_node *estimate = pj_unary(graph, PJ_PRIM_ABSOLUTE,
                                 pj_binary(graph, PJ_PRIM_POWER, real_base, real_exponent));
    if (!require(c, PJ_PRIM_LESS, estimate, pj_float(graph, 0x1.fp62), outgrown))
        return NULL;
    return pj_number(c, pj_binary(graph, PJ_PRIM_POWER, base, exponent));
}

static pj_value *integer_binary(pj_capture *c, pj_prim prim, pj_node *x, pj_node *y)
{
    pj_graph *graph = pj_graph_of(c);
    pj_node *zero = pj_int(graph, 0);
    switch (prim) {
    case PJ_PRIM_ADD:
    case PJ_PRIM_SUBTRACT:
    case PJ_PRIM_MULTIPLY:
        return pj_number(c, checked(c, prim, x, y));
    case PJ_PRIM_DIVIDE:
        return float_binary(c, prim, exact_float(c, x), exact_float(c, y));
    case PJ_PRIM_POWER:
        return integer_power(c, x, y);
    case PJ_PRIM_FLOOR_DIVIDE:
    case PJ_PRIM_REMAINDER:
        if (!require(c, PJ_PRIM_NOT_EQUAL, y, zero, by_zero) ||
            (prim == PJ_PRIM_FLOOR_DIVIDE && y->low < 0 &&
             !require(c, PJ_PRIM_NOT_EQUAL, x, pj_int(graph, INT64_MIN), outgrown)))
            return NULL;
        break;
    case PJ_PRIM_LEFT_SHIFT:
        if (!require(c, PJ_PRIM_BELOW, y, pj_int(graph, 64), outgrown) ||
            !require(c, PJ_PRIM_EQUAL,
                     pj_binary(graph, PJ_PRIM_RIGHT_SHIFT, pj_binary(graph, prim, x, y), y), x,
                     outgrown))
            return NULL;
        break;
    case PJ_PRIM_RIGHT_SHIFT:
        if (!require(c, PJ_PRIM_GREATER_EQUAL, y, zero, "a negative shift"))
            return NULL;
        break;
    case PJ_PRIM_UFUNC:
        return pj_decline(c, "ints have no matrix product");
    default:
        break;
    }
    return pj_number(c, pj_binary(graph, prim, x, y));
}

pj_value *pj_number_binary(pj_capture *c, pj_operator op, pj_value *a, pj_value *b)
{
    pj_graph *graph = pj_graph_of(c);
    pj_prim prim = prims[op];
    pj_node *x = a->node;
    pj_node *y = b->node;
    if (x->dtype == PJ_C128 || y->dtype == PJ_C128)
        return pj_complex_binary(c, prim, x, y);
    if (x->dtype == PJ_F64 || y->dtype == PJ_F64) {
        if (pj_prims[prim].traits & PJ_PREDICATE)
            return float_binary(c, prim, exact_float(c, x), exact_float(c, y));
        return float_binary(c, prim, pj_convert(graph, x, PJ_F64), pj_convert(graph, y, PJ_F64));
    }
    if (x->dtype == PJ_BOOL && y->dtype == PJ_BOOL &&
        (prim == PJ_PRIM_AND || prim == PJ_PRIM_OR || prim == PJ_PRIM_XOR))
        return pj_number(c, pj_binary(graph, prim, x, y));
    return integer_binary(c, prim, pj_convert(graph, x, PJ_I64), pj_convert(graph, y, PJ_I64));
}

pj_value *pj_number_unary(pj_capture *c, pj_operator op, pj_value *a)
{
    pj_graph *graph = pj_graph_of(c);
    pj_node *x = a->kind == PJ_KIND_BOOL ? pj_convert(graph, a->node, PJ_I64) : a->node;
    if (op == PJ_OPERATOR_POSITIVE)
        return pj_number(c, x);
    if (op == PJ_OPERATOR_INVERT)
        return a->kind == PJ_KIND_INT ? pj_number(c, pj_unary(graph, PJ_PRIM_INVERT, x))
                                      : pj_decline(c, "~ of a %s", pj_type_name(a));
    if (x->dtype == PJ_I64) {
        pj_node *negated = checked(c, PJ_PRIM_SUBTRACT, pj_int(graph, 0), x);
        return pj_number(c, negated && op == PJ_OPERATOR_ABSOLUTE
                                ? pj_binary(graph, PJ_PRIM_MAXIMUM, x, negated)
                                : negated);
    }
    if (op == PJ_OPERATOR_NEGATIVE)
        return pj_number(c, pj_unary(graph, PJ_PRIM_NEGATIVE, x));
    pj_node *magnitude = pj_pure(graph, PJ_PRIM_ABSOLUTE, PJ_F64, 1, &x);
    return x->dtype == PJ_C128 ? pj_finite_number(c, magnitude) : pj_number(c, magnitude);
}
