#include "src/graph/scalar.h"

#include <string.h>

#include "src/graph/fold.h"
#include "src/graph/intern.h"

enum { MAX_OPERANDS = 3, MAX_FACTORS = 2 * PJ_MAX_RANK + 2 };

double pj_double_of(int64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

int64_t pj_bits_of(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

pj_node *pj_const(pj_graph *graph, pj_dtype dtype, const int64_t bits[2])
{
    pj_node pattern = {.op = PJ_OP_CONST, .dtype = dtype, .bits = {bits[0], bits[1]}};
    pj_node *node = pj_find_interned(graph, &pattern);
    if (node)
        return node;
    node = pj_node_new(graph, PJ_OP_CONST, PJ_SCALAR, dtype, 0, NULL);
    memcpy(node->bits, bits, sizeof node->bits);
    node->has_example = true;
    node->example = bits[0];
    if (dtype == PJ_I64 || dtype == PJ_BOOL)
        node->low = node->high = bits[0];
    pj_intern(graph, node);
    return node;
}

pj_node *pj_int(pj_graph *graph, int64_t value)
{
    return pj_const(graph, PJ_I64, (int64_t[]){value, 0});
}

pj_node *pj_bool(pj_graph *graph, bool value)
{
    return pj_const(graph, PJ_BOOL, (int64_t[]){value, 0});
}

pj_node *pj_float(pj_graph *graph, double value)
{
    return pj_const(graph, PJ_F64, (int64_t[]){pj_bits_of(value), 0});
}

static bool is_pure(const pj_node *node, pj_prim prim)
{
    return node->op == PJ_OP_MAP && node->prim == prim && !node->exit;
}

static pj_node *build(pj_graph *graph, pj_prim prim, pj_dtype dtype, int count,
                      pj_node *const *args)
{
    pj_node pattern = {.op = PJ_OP_MAP,
                       .prim = prim,
                       .dtype = dtype,
                       .args = (pj_node **)args,
                       .arg_count = count,
                       .low = INT64_MIN,
                       .high = INT64_MAX};
    pj_node *node = pj_find_interned(graph, &pattern);
    if (node)
        return node;

    bool constant = true;
    bool known = true;
    int64_t examples[MAX_OPERANDS] = {0};
    pj_block *block = graph->blocks.items[0];
    for (int i = 0; i < count; i++) {
        constant &= pj_is_const(args[i]);
        known &= args[i]->has_example;
        examples[i] = args[i]->example;
        if (args[i]->block && args[i]->block->id > block->id)
            block = args[i]->block;
    }
    known = known && pj_fold(&pattern, examples, &pattern.example);
    if (constant && known)
        return pj_const(graph, dtype, (int64_t[]){pattern.example, 0});
    pj_bound(&pattern);
    if (pattern.low == pattern.high)
        return pj_const(graph, dtype, (int64_t[]){pattern.low, 0});

    node = pj_node_new(graph, PJ_OP_MAP, PJ_SCALAR, dtype, count, args);
    node->prim = prim;
    if (!(pj_prims[prim].traits & PJ_INTERNAL))
        node->ufunc = pj_format(graph->arena, "numpy.%s", pj_prims[prim].name);
    node->has_example = known;
    node->example = pattern.example;
    node->low = pattern.low;
    node->high = pattern.high;
    pj_intern(graph, node);
    return pj_append_to(graph, block, node);
}

/* Sums keep their constant last: x + 3. */
static pj_node *split_constant(pj_node *sum, uint64_t *constant)
{
    if (pj_is_const(sum)) {
        *constant = (uint64_t)sum->bits[0];
        return NULL;
    }
    bool has_constant = is_pure(sum, PJ_PRIM_ADD) && pj_is_const(sum->args[1]);
    *constant = has_constant ? (uint64_t)sum->args[1]->bits[0] : 0;
    return has_constant ? sum->args[0] : sum;
}

static pj_node *difference(pj_graph *graph, pj_node *a, pj_node *b)
{
    if (a == b)
        return NULL;
    if (a && is_pure(a, PJ_PRIM_ADD) && (a->args[0] == b || a->args[1] == b))
        return a->args[a->args[0] == b];
    return build(graph, PJ_PRIM_SUBTRACT, PJ_I64, 2, (pj_node *[]){a ? a : pj_int(graph, 0), b});
}

static pj_node *normal_sum(pj_graph *graph, pj_node *left, pj_node *right, bool subtract)
{
    uint64_t first;
    uint64_t second;
    pj_node *a = split_constant(left, &first);
    pj_node *b = split_constant(right, &second);
    pj_node *constant = pj_int(graph, (int64_t)(subtract ? first - second : first + second));
    pj_node *rest = a;
    if (b && subtract)
        rest = difference(graph, a, b);
    else if (b && a)
        rest = build(graph, PJ_PRIM_ADD, PJ_I64, 2,
                     a->id < b->id ? (pj_node *[]){a, b} : (pj_node *[]){b, a});
    else if (b)
        rest = b;
    if (!rest || pj_is_value(constant, 0))
        return rest ? rest : constant;
    return build(graph, PJ_PRIM_ADD, PJ_I64, 2, (pj_node *[]){rest, constant});
}

typedef struct {
    pj_node *items[MAX_FACTORS];
    int count;
    uint64_t constant;
} factors;

static bool collect_factors(factors *found, pj_node *node)
{
    if (pj_is_const(node)) {
        found->constant *= (uint64_t)node->bits[0];
        return true;
    }
    if (is_pure(node, PJ_PRIM_MULTIPLY))
        return collect_factors(found, node->args[0]) && collect_factors(found, node->args[1]);
    if (found->count == MAX_FACTORS)
        return false;
    int at = found->count++;
    for (; at > 0 && found->items[at - 1]->id > node->id; at--)
        found->items[at] = found->items[at - 1];
    found->items[at] = node;
    return true;
}

/* Products list their constant, then their factors by age, so that what varies least hoists. */
static pj_node *normal_product(pj_graph *graph, pj_node *const *args)
{
    factors found = {.constant = 1};
    if (!collect_factors(&found, args[0]) || !collect_factors(&found, args[1]))
        return build(graph, PJ_PRIM_MULTIPLY, PJ_I64, 2, args);
    pj_node *product = pj_int(graph, (int64_t)found.constant);
    for (int i = 0; i < found.count && found.constant != 0; i++) {
        pj_node *pair[] = {product, found.items[i]};
        product =
            pj_is_value(product, 1) ? pair[1] : build(graph, PJ_PRIM_MULTIPLY, PJ_I64, 2, pair);
    }
    return product;
}

static pj_node *simplify_integer(pj_graph *graph, pj_prim prim, pj_node *const *args)
{
    pj_node *a = args[0];
    pj_node *b = args[1];
    switch (prim) {
    case PJ_PRIM_ADD:
    case PJ_PRIM_SUBTRACT:
        return normal_sum(graph, a, b, prim == PJ_PRIM_SUBTRACT);
    case PJ_PRIM_MULTIPLY:
        return normal_product(graph, args);
    case PJ_PRIM_FLOOR_DIVIDE:
        return pj_is_value(b, 1) ? a : NULL;
    case PJ_PRIM_MAXIMUM:
    case PJ_PRIM_MINIMUM:
        if (a == b || a->high <= b->low)
            return prim == PJ_PRIM_MAXIMUM ? b : a;
        if (b->high <= a->low)
            return prim == PJ_PRIM_MAXIMUM ? a : b;
        return NULL;
    default:
        return NULL;
    }
}

static pj_node *simplify(pj_graph *graph, pj_prim prim, pj_dtype dtype, int count,
                         pj_node *const *args)
{
    pj_node *a = args[0];
    if (prim == PJ_PRIM_COPY || (prim == PJ_PRIM_CAST && a->dtype == dtype))
        return a;
    if (prim == PJ_PRIM_SELECT && (pj_is_const(a) || args[1] == args[2]))
        return a->bits[0] ? args[1] : args[2];
    if (prim == PJ_PRIM_INVERT && is_pure(a, PJ_PRIM_INVERT))
        return a->args[0];
    if (prim == PJ_PRIM_SELECT && pj_is_integer(dtype) &&
        (is_pure(a, PJ_PRIM_GREATER) || is_pure(a, PJ_PRIM_LESS)) && a->args[0] == args[1] &&
        a->args[1] == args[2])
        return pj_binary(graph, a->prim == PJ_PRIM_LESS ? PJ_PRIM_MINIMUM : PJ_PRIM_MAXIMUM,
                         args[1], args[2]);
    if (count != 2)
        return NULL;
    /* So that a loop over zip() has one limit. */
    if (prim == PJ_PRIM_AND && is_pure(a, PJ_PRIM_LESS) && is_pure(args[1], PJ_PRIM_LESS) &&
        a->args[0] == args[1]->args[0] && a->args[1]->dtype == PJ_I64 &&
        args[1]->args[1]->dtype == PJ_I64)
        return pj_binary(graph, PJ_PRIM_LESS, a->args[0],
                         pj_binary(graph, PJ_PRIM_MINIMUM, a->args[1], args[1]->args[1]));
    if (dtype == PJ_BOOL && (prim == PJ_PRIM_AND || prim == PJ_PRIM_OR))
        for (int i = 0; i < 2; i++)
            if (pj_is_const(args[i]))
                return args[i]->bits[0] == (prim == PJ_PRIM_AND) ? args[1 - i] : args[i];
    return dtype == PJ_I64 ? simplify_integer(graph, prim, args) : NULL;
}

pj_node *pj_pure(pj_graph *graph, pj_prim prim, pj_dtype result, int count, pj_node *const *args)
{
    pj_node *simpler = simplify(graph, prim, result, count, args);
    if (simpler)
        return simpler;
    if (count == 2 && (pj_prims[prim].traits & PJ_COMMUTES) && args[0]->id > args[1]->id)
        return build(graph, prim, result, 2, (pj_node *[]){args[1], args[0]});
    return build(graph, prim, result, count, args);
}

static pj_dtype result_of(pj_prim prim, const pj_node *operand)
{
    return pj_prims[prim].traits & PJ_PREDICATE ? PJ_BOOL : operand->dtype;
}

pj_node *pj_unary(pj_graph *graph, pj_prim prim, pj_node *a)
{
    return pj_pure(graph, prim, result_of(prim, a), 1, &a);
}

pj_node *pj_binary(pj_graph *graph, pj_prim prim, pj_node *a, pj_node *b)
{
    return pj_pure(graph, prim, result_of(prim, b), 2, (pj_node *[]){a, b});
}

pj_node *pj_select(pj_graph *graph, pj_node *condition, pj_node *yes, pj_node *no)
{
    return pj_pure(graph, PJ_PRIM_SELECT, no->dtype, 3, (pj_node *[]){condition, yes, no});
}

pj_node *pj_convert(pj_graph *graph, pj_node *value, pj_dtype dtype)
{
    return pj_pure(graph, PJ_PRIM_CAST, dtype, 1, &value);
}

pj_node *pj_add(pj_graph *graph, pj_node *a, pj_node *b)
{
    return pj_binary(graph, PJ_PRIM_ADD, a, b);
}

pj_node *pj_sub(pj_graph *graph, pj_node *a, pj_node *b)
{
    return pj_binary(graph, PJ_PRIM_SUBTRACT, a, b);
}

pj_node *pj_mul(pj_graph *graph, pj_node *a, pj_node *b)
{
    return pj_binary(graph, PJ_PRIM_MULTIPLY, a, b);
}
