/* Python's complex numbers, by CPython's own formulas. What is not finite is left to it. */
#include "src/capture/objects.h"

typedef struct {
    pj_node *real, *imag; /* from Python 3.14 on, a real operand has no imaginary part */
} parts;

static parts parts_of(pj_capture *c, pj_node *x)
{
    pj_graph *graph = pj_graph_of(c);
    const int mixes_modes = 14;
    if (x->dtype != PJ_C128)
        return (parts){pj_convert(graph, x, PJ_F64),
                       c->request->python_minor < mixes_modes ? pj_float(graph, 0) : NULL};
    return (parts){pj_pure(graph, PJ_PRIM_REAL, PJ_F64, 1, &x),
                   pj_pure(graph, PJ_PRIM_IMAG, PJ_F64, 1, &x)};
}

/* x op y, where a missing term is left out. */
static pj_node *combine(pj_graph *graph, pj_prim prim, pj_node *x, pj_node *y)
{
    if (x && y)
        return pj_binary(graph, prim, x, y);
    if (prim == PJ_PRIM_MULTIPLY)
        return NULL;
    return y && prim == PJ_PRIM_SUBTRACT ? pj_unary(graph, PJ_PRIM_NEGATIVE, y) : x ? x : y;
}

static parts product(pj_graph *graph, parts x, parts y)
{
    const pj_prim times = PJ_PRIM_MULTIPLY;
    return (parts){combine(graph, PJ_PRIM_SUBTRACT, combine(graph, times, x.real, y.real),
                           combine(graph, times, x.imag, y.imag)),
                   combine(graph, PJ_PRIM_ADD, combine(graph, times, x.real, y.imag),
                           combine(graph, times, x.imag, y.real))};
}

static pj_node *divide(pj_graph *graph, pj_node *x, pj_node *y)
{
    return pj_binary(graph, PJ_PRIM_DIVIDE, x, y);
}

/* Smith's method: scale by the divisor's larger part. */
static parts quotient(pj_graph *graph, parts x, parts y)
{
    if (!y.imag)
        return (parts){divide(graph, x.real, y.real), divide(graph, x.imag, y.real)};
    pj_node *by_real =
        pj_binary(graph, PJ_PRIM_GREATER_EQUAL, pj_unary(graph, PJ_PRIM_ABSOLUTE, y.real),
                  pj_unary(graph, PJ_PRIM_ABSOLUTE, y.imag));
    pj_node *large = pj_select(graph, by_real, y.real, y.imag);
    pj_node *small = pj_select(graph, by_real, y.imag, y.real);
    pj_node *ratio = divide(graph, small, large);
    pj_node *scale = pj_add(graph, large, pj_mul(graph, small, ratio));
    parts scaled = {pj_mul(graph, x.real, ratio), combine(graph, PJ_PRIM_MULTIPLY, x.imag, ratio)};
    pj_node *real = pj_select(graph, by_real, combine(graph, PJ_PRIM_ADD, x.real, scaled.imag),
                              combine(graph, PJ_PRIM_ADD, scaled.real, x.imag));
    pj_node *imag = pj_select(graph, by_real, combine(graph, PJ_PRIM_SUBTRACT, x.imag, scaled.real),
                              combine(graph, PJ_PRIM_SUBTRACT, scaled.imag, x.real));
    return (parts){divide(graph, real, scale), divide(graph, imag, scale)};
}

static parts power(pj_graph *graph, parts x, int64_t exponent)
{
    parts result = {pj_float(graph, 1), pj_float(graph, 0)};
    for (; exponent; exponent >>= 1, x = product(graph, x, x))
        if (exponent & 1)
            result = product(graph, result, x);
    return result;
}

static pj_value *compare(pj_capture *c, pj_prim prim, parts x, parts y)
{
    pj_graph *graph = pj_graph_of(c);
    pj_node *zero = pj_float(graph, 0);
    return pj_number(
        c, pj_binary(graph, prim == PJ_PRIM_EQUAL ? PJ_PRIM_AND : PJ_PRIM_OR,
                     pj_binary(graph, prim, x.real, y.real),
                     pj_binary(graph, prim, x.imag ? x.imag : zero, y.imag ? y.imag : zero)));
}

/* Whether it is a float or complex, or an int that compares as its float does. */
static bool converts_exactly(const pj_node *x)
{
    return x->dtype != PJ_I64 || (x->low >= INT32_MIN && x->high <= INT32_MAX);
}

pj_value *pj_complex_binary(pj_capture *c, pj_prim prim, pj_node *a, pj_node *b)
{
    const int64_t most_by_squaring = 100;
    pj_graph *graph = pj_graph_of(c);
    parts x = parts_of(c, a);
    parts y = parts_of(c, b);
    parts result;
    bool adds = prim == PJ_PRIM_ADD || prim == PJ_PRIM_SUBTRACT;
    if ((prim == PJ_PRIM_EQUAL || prim == PJ_PRIM_NOT_EQUAL) && converts_exactly(a) &&
        converts_exactly(b))
        return compare(c, prim, x, y);
    if (adds)
        result =
            (parts){combine(graph, prim, x.real, y.real), combine(graph, prim, x.imag, y.imag)};
    else if (prim == PJ_PRIM_MULTIPLY)
        result = product(graph, x, y);
    else if (prim == PJ_PRIM_DIVIDE)
        result = quotient(graph, x, y);
    else if (prim == PJ_PRIM_POWER && b->dtype == PJ_I64 && b->low == b->high && b->low > 0 &&
             b->low <= most_by_squaring)
        result = power(graph, x, b->low);
    else
        return pj_decline(c, "%s of Python's complex numbers", pj_prims[prim].name);
    if (!adds && !pj_finite_number(c, pj_add(graph, result.real, result.imag)))
        return NULL;
    return pj_number(
        c, pj_pure(graph, PJ_PRIM_COMPLEX, PJ_C128, 2, (pj_node *[]){result.real, result.imag}));
}
