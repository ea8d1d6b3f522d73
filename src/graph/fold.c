#include "src/graph/fold.h"

#include <math.h>
#include <string.h>

#include "src/graph/scalar.h"

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The wrapped result of an addition, subtraction or multiplication, and whether it wrapped. */
static bool wraps(pj_prim prim, int64_t a, int64_t b, int64_t *result)
{
    if (prim == PJ_PRIM_ADD || prim == PJ_PRIM_ADD_WRAPS)
        return __builtin_add_overflow(a, b, result);
    if (prim == PJ_PRIM_SUBTRACT || prim == PJ_PRIM_SUBTRACT_WRAPS)
        return __builtin_sub_overflow(a, b, result);
    return __builtin_mul_overflow(a, b, result);
}

static bool fold_comparison(pj_prim prim, bool less, bool equal, bool greater, int64_t *result)
{
    switch (prim) {
    case PJ_PRIM_LESS:
    case PJ_PRIM_LESS_EQUAL:
        *result = less || (equal && prim == PJ_PRIM_LESS_EQUAL);
        return true;
    case PJ_PRIM_GREATER:
    case PJ_PRIM_GREATER_EQUAL:
        *result = greater || (equal && prim == PJ_PRIM_GREATER_EQUAL);
        return true;
    case PJ_PRIM_EQUAL:
    case PJ_PRIM_NOT_EQUAL:
        *result = equal == (prim == PJ_PRIM_EQUAL);
        return true;
    default:
        return false;
    }
}

static bool fold_division(pj_prim prim, int64_t a, int64_t b, int64_t *result)
{
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    int64_t quotient = a / b - (a % b != 0 && (a < 0) != (b < 0));
    *result = prim == PJ_PRIM_FLOOR_DIVIDE ? quotient : (int64_t)(a - (uint64_t)quotient * b);
    return true;
}

static bool fold_integer(pj_prim prim, int64_t a, int64_t b, int64_t *result)
{
    switch (prim) {
    case PJ_PRIM_ADD:
    case PJ_PRIM_SUBTRACT:
    case PJ_PRIM_MULTIPLY:
        wraps(prim, a, b, result);
        return true;
    case PJ_PRIM_ADD_WRAPS:
    case PJ_PRIM_SUBTRACT_WRAPS:
    case PJ_PRIM_MULTIPLY_WRAPS: {
        int64_t unused;
        *result = wraps(prim, a, b, &unused);
        return true;
    }
    case PJ_PRIM_FLOOR_DIVIDE:
    case PJ_PRIM_REMAINDER:
        return fold_division(prim, a, b, result);
    case PJ_PRIM_NEGATIVE:
    case PJ_PRIM_ABSOLUTE:
        *result = a < 0 || prim == PJ_PRIM_NEGATIVE ? (int64_t)-(uint64_t)a : a;
        return true;
    case PJ_PRIM_MAXIMUM:
    case PJ_PRIM_MINIMUM:
        *result = prim == PJ_PRIM_MAXIMUM ? larger(a, b) : smaller(a, b);
        return true;
    case PJ_PRIM_LEFT_SHIFT:
        *result = (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
        return true;
    case PJ_PRIM_RIGHT_SHIFT:
        *result = a >> ((uint64_t)b < 64 ? b : 63);
        return true;
    case PJ_PRIM_BELOW:
        *result = (uint64_t)a < (uint64_t)b;
        return true;
    default:
        return fold_comparison(prim, a < b, a == b, a > b, result);
    }
}

static bool fold_bitwise(pj_prim prim, pj_dtype dtype, int64_t a, int64_t b, int64_t *result)
{
    switch (prim) {
    case PJ_PRIM_AND:
        *result = a & b;
        return true;
    case PJ_PRIM_OR:
        *result = a | b;
        return true;
    case PJ_PRIM_XOR:
        *result = a ^ b;
        return true;
    case PJ_PRIM_INVERT:
        *result = dtype == PJ_BOOL ? !a : ~a;
        return true;
    default:
        return dtype == PJ_I64 && fold_integer(prim, a, b, result);
    }
}

static bool fold_float(pj_prim prim, double a, double b, int64_t *result)
{
    switch (prim) {
    case PJ_PRIM_ADD:
    case PJ_PRIM_SUBTRACT:
        *result = pj_bits_of(prim == PJ_PRIM_ADD ? a + b : a - b);
        return true;
    case PJ_PRIM_MULTIPLY:
    case PJ_PRIM_DIVIDE:
        *result = pj_bits_of(prim == PJ_PRIM_MULTIPLY ? a * b : a / b);
        return true;
    case PJ_PRIM_NEGATIVE:
    case PJ_PRIM_ABSOLUTE:
        *result = pj_bits_of(prim == PJ_PRIM_NEGATIVE ? -a : fabs(a));
        return true;
    case PJ_PRIM_TRUNC:
        *result = pj_bits_of(trunc(a));
        return true;
    case PJ_PRIM_ISFINITE:
        *result = isfinite(a) != 0;
        return true;
    default:
        return fold_comparison(prim, a < b, a == b, a > b, result);
    }
}

static bool fold_cast(pj_dtype from, pj_dtype to, int64_t bits, int64_t *result)
{
    double real = from == PJ_F64 ? pj_double_of(bits) : (double)bits;
    if (to == PJ_BOOL || to == PJ_F64) {
        *result = to == PJ_BOOL ? real != 0 : pj_bits_of(real);
        return true;
    }
    if (to == PJ_F32) {
        float narrow = from == PJ_F64 ? (float)real : (float)bits;
        uint32_t narrow_bits;
        memcpy(&narrow_bits, &narrow, sizeof narrow_bits);
        *result = narrow_bits;
        return true;
    }
    if (from == PJ_F64) {
        if (to != PJ_I64 || !(fabs(real) < 0x1p63))
            return false;
        bits = (int64_t)real;
    }
    *result = (int64_t)((uint64_t)bits & UINT64_MAX >> (64 - 8 * smaller(pj_dtypes[to].size, 8)));
    return pj_is_integer(to);
}

bool pj_fold(const pj_node *node, const int64_t *operands, int64_t *result)
{
    for (int i = 0; i < node->arg_count; i++) {
        pj_dtype dtype = node->args[i]->dtype;
        if (dtype != PJ_BOOL && dtype != PJ_I64 && dtype != PJ_F64)
            return false;
    }
    pj_dtype dtype = node->args[0]->dtype;
    int64_t a = operands[0];
    int64_t b = operands[node->arg_count - 1];
    if (node->prim == PJ_PRIM_SELECT) {
        *result = a ? operands[1] : b;
        return true;
    }
    if (node->prim == PJ_PRIM_CAST)
        return fold_cast(dtype, node->dtype, a, result);
    if (dtype == PJ_F64)
        return fold_float(node->prim, pj_double_of(a), pj_double_of(b), result);
    return fold_bitwise(node->prim, dtype, a, b, result);
}

/* False if the result may wrap. */
static bool bound_arithmetic(pj_prim prim, const pj_node *a, const pj_node *b, int64_t *low,
                             int64_t *high)
{
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (int corner = 0; corner < 4; corner++) {
        int64_t value;
        if (wraps(prim, corner & 1 ? a->low : a->high, corner & 2 ? b->low : b->high, &value))
            return false;
        least = smaller(least, value);
        most = larger(most, value);
    }
    *low = least;
    *high = most;
    return true;
}

static void bound_predicate(pj_node *node, const pj_node *a, const pj_node *b)
{
    int64_t low;
    int64_t high;
    if (node->prim == PJ_PRIM_ADD_WRAPS || node->prim == PJ_PRIM_SUBTRACT_WRAPS ||
        node->prim == PJ_PRIM_MULTIPLY_WRAPS) {
        node->high = !bound_arithmetic(node->prim, a, b, &low, &high);
        return;
    }
    bool unsigned_as_signed = node->prim == PJ_PRIM_BELOW && a->low >= 0 && b->low >= 0;
    pj_prim prim = unsigned_as_signed ? PJ_PRIM_LESS : node->prim;
    bool possible[3] = {a != b && a->low < b->high, a->low <= b->high && b->low <= a->high,
                        a != b && a->high > b->low};
    low = 1;
    high = 0;
    for (int i = 0; i < 3; i++) {
        int64_t outcome;
        if (!fold_comparison(prim, i == 0, i == 1, i == 2, &outcome))
            return;
        low = possible[i] ? smaller(low, outcome) : low;
        high = possible[i] ? larger(high, outcome) : high;
    }
    node->low = low;
    node->high = larger(low, high);
}

static void set_bounds(pj_node *node, int64_t low, int64_t high)
{
    node->low = low;
    node->high = high;
}

static void bound_integer(pj_node *node, const pj_node *a, const pj_node *b)
{
    switch (node->prim) {
    case PJ_PRIM_ADD:
    case PJ_PRIM_SUBTRACT:
    case PJ_PRIM_MULTIPLY:
        bound_arithmetic(node->prim, a, b, &node->low, &node->high);
        break;
    case PJ_PRIM_MAXIMUM:
        set_bounds(node, larger(a->low, b->low), larger(a->high, b->high));
        break;
    case PJ_PRIM_MINIMUM:
        set_bounds(node, smaller(a->low, b->low), smaller(a->high, b->high));
        break;
    case PJ_PRIM_SELECT:
        set_bounds(node, smaller(node->args[1]->low, b->low), larger(node->args[1]->high, b->high));
        break;
    case PJ_PRIM_FLOOR_DIVIDE:
    case PJ_PRIM_RIGHT_SHIFT:
        if (b->low >= 0)
            set_bounds(node, smaller(a->low, 0), larger(a->high, 0));
        break;
    case PJ_PRIM_REMAINDER:
        if (b->low >= 0)
            set_bounds(node, 0, larger(b->high - 1, 0));
        break;
    case PJ_PRIM_AND:
        if (a->low >= 0 || b->low >= 0)
            set_bounds(node, 0, b->low >= 0 ? b->high : a->high);
        break;
    case PJ_PRIM_CAST:
        if (a->dtype == PJ_BOOL) {
            set_bounds(node, 0, 1);
        } else if (pj_is_integer(a->dtype) && pj_dtypes[a->dtype].size < 8) {
            int64_t span = (int64_t)1 << (8 * pj_dtypes[a->dtype].size - pj_is_signed(a->dtype));
            set_bounds(node, pj_is_signed(a->dtype) ? -span : 0, span - 1);
        }
        break;
    default:
        break;
    }
}

void pj_bound(pj_node *node)
{
    const pj_node *a = node->args[0];
    const pj_node *b = node->args[node->arg_count - 1];
    if (node->dtype == PJ_I64) {
        bound_integer(node, a, b);
    } else if (node->dtype == PJ_BOOL) {
        set_bounds(node, 0, 1);
        if (node->arg_count == 2 && a->dtype == PJ_I64 && b->dtype == PJ_I64)
            bound_predicate(node, a, b);
    }
}
