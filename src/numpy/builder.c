#include "src/numpy/builder.h"

enum { BREAK_PATIENCE = 8, WIDEN_PATIENCE = 2 };

void *pj_refuse(pj_builder *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!b->refusal)
        b->refusal = pj_vformat(b->graph->arena, format, args);
    va_end(args);
    return NULL;
}

static pj_block *prologue(const pj_builder *b)
{
    return b->graph->blocks.items[0];
}

static bool is_entry_int(const pj_node *node)
{
    return node->op == PJ_OP_INPUT && node->arg_count == 0 && node->sort == PJ_SCALAR &&
           node->dtype == PJ_I64;
}

static const pj_equality *equality_of(const pj_builder *b, int word)
{
    pj_each (equality, *b->equalities)
        if (equality->word == word)
            return equality;
    return NULL;
}

static void learn_equal(pj_builder *b, const pj_node *x, const pj_node *y, bool guessed)
{
    if (pj_is_const(x) || (is_entry_int(y) && y->index > x->index)) {
        const pj_node *other = x;
        x = y;
        y = other;
    }
    if (is_entry_int(x) && (pj_is_const(y) || is_entry_int(y)) && !equality_of(b, x->index))
        pj_push(b->graph->arena, b->equalities,
                (pj_equality){x->index, pj_is_const(y) ? -1 : y->index, y->example, y->low, y->high,
                              guessed});
}

static bool is_checked(const pj_block *block, const pj_node *condition)
{
    pj_each (node, block->nodes)
        if ((*node)->op == PJ_OP_CHECK && (*node)->args[0] == condition)
            return true;
    return false;
}

static void add_check(pj_builder *b, pj_block *block, pj_node *condition, pj_exit *exit)
{
    pj_node *check = pj_node_new(b->graph, PJ_OP_CHECK, PJ_VOID, PJ_BOOL, 1, &condition);
    check->exit = exit;
    pj_append_to(b->graph, block, check);
}

/* Guards that a condition on entry values is what it is on this call. */
static bool guard(pj_builder *b, pj_node *condition, pj_exit *exit)
{
    bool value = condition->example;
    if (pj_is_const(condition))
        return value;
    if (value && condition->op == PJ_OP_MAP && condition->prim == PJ_PRIM_EQUAL)
        learn_equal(b, condition->args[0], condition->args[1], exit == b->wrong_guess);
    if (!value)
        condition = pj_unary(b->graph, PJ_PRIM_INVERT, condition);
    if (!is_checked(prologue(b), condition))
        add_check(b, prologue(b), condition, exit);
    return value;
}

static pj_node *entry_word(pj_builder *b, int word, int64_t example, int64_t low, int64_t high)
{
    pj_each (node, prologue(b)->nodes)
        if (is_entry_int(*node) && (*node)->index == word)
            return *node;
    pj_node *node = pj_node_new(b->graph, PJ_OP_INPUT, PJ_SCALAR, PJ_I64, 0, NULL);
    node->index = word;
    node->has_example = true;
    node->example = example;
    node->low = low;
    node->high = high;
    return pj_append_to(b->graph, prologue(b), node);
}

pj_node *pj_entry_int(pj_builder *b, int word, int64_t example, int64_t low, int64_t high)
{
    pj_node *node = entry_word(b, word, example, low, high);
    const pj_equality *known = equality_of(b, word);
    if (!known)
        return node;
    pj_node *equal = known->equal_word < 0
                         ? pj_int(b->graph, example)
                         : pj_entry_int(b, known->equal_word, example, known->low, known->high);
    guard(b, pj_binary(b->graph, PJ_PRIM_EQUAL, node, equal),
          known->guessed ? b->wrong_guess : b->miss);
    return equal;
}

static bool check(pj_builder *b, pj_node *condition, pj_hint_kind hint, const char *reason)
{
    if (!condition)
        return false;
    if (condition->has_example)
        return guard(b, condition, b->miss) || pj_refuse(b, "%s", reason);
    int patience = hint == PJ_HINT_WIDEN ? WIDEN_PATIENCE : BREAK_PATIENCE;
    if (!is_checked(b->graph->block, condition))
        add_check(b, b->graph->block, condition, b->replay(b, hint, patience, reason));
    return true;
}

bool pj_require(pj_builder *b, pj_node *condition, const char *reason)
{
    return check(b, condition, PJ_HINT_BREAK, reason);
}

bool pj_require_if_reached(pj_builder *b, pj_node *condition, const char *reason)
{
    bool is_certain = b->graph->block == prologue(b)->targets[0];
    if (is_certain || !condition->has_example || condition->example || pj_is_const(condition))
        return pj_require(b, condition, reason);
    add_check(b, b->graph->block, condition, b->replay(b, PJ_HINT_BREAK, BREAK_PATIENCE, reason));
    return true;
}

bool pj_expect(pj_builder *b, pj_node *condition, const char *reason)
{
    return check(b, condition, PJ_HINT_WIDEN, reason);
}

bool pj_decide(pj_builder *b, pj_node *condition, bool likely)
{
    if (condition->has_example)
        return guard(b, condition, b->miss);
    pj_require(b, likely ? condition : pj_unary(b->graph, PJ_PRIM_INVERT, condition),
               "a value changes what the operation means");
    return likely;
}

bool pj_pin(pj_builder *b, pj_node *value, int64_t *bits)
{
    if (!value || !value->has_example)
        return pj_refuse(b,
                         "a value that decides the structure of the code is not known in advance");
    *bits = value->example;
    pj_node *constant = pj_const(b->graph, value->dtype, (int64_t[]){*bits, 0});
    return pj_is_const(value) ||
           pj_require(b, pj_binary(b->graph, PJ_PRIM_EQUAL, value, constant), "a NaN");
}

void pj_guess_size(pj_builder *b, pj_node *size)
{
    if (b->may_guess && is_entry_int(size))
        learn_equal(b, size, pj_int(b->graph, size->example), true);
}

pj_node *pj_emit(pj_builder *b, pj_op op, pj_sort sort, pj_dtype dtype, int count,
                 pj_node *const *args)
{
    for (int i = 0; i < count; i++)
        if (!args[i])
            return NULL;
    bool can_fail = op != PJ_OP_VIEW && op != PJ_OP_LOAD && op != PJ_OP_STORE;
    pj_exit *exit =
        can_fail ? b->replay(b, PJ_HINT_BREAK, 0, "an operation failed or warned") : NULL;
    pj_node *node = pj_node_new(b->graph, op, sort, dtype, count, args);
    node->exit = exit;
    return pj_append(b->graph, node);
}

pj_node *pj_emit_array(pj_builder *b, pj_op op, pj_dtype dtype, const pj_shape *shape, int count,
                       pj_node *const *args)
{
    pj_node *node = pj_emit(b, op, PJ_ARRAY, dtype, count, args);
    if (node)
        node->shape = pj_clone(b->graph->arena, shape, 1);
    return node;
}

void pj_note_write(pj_builder *b, pj_node *node, pj_node *target)
{
    const pj_node *root = pj_root(target);
    bool is_new = (pj_ops[root->op].effects & PJ_FRESH) || root->op == PJ_OP_CALL;
    node->commits = !is_new || root->id < b->snapshot_age;
    b->committed |= node->commits;
}

void pj_raise_if(pj_builder *b, pj_node *condition, const char *operation, unsigned events)
{
    const pj_site *site = pj_is_value(condition, false) ? NULL : b->site(b, operation, events);
    if (!site)
        return;
    pj_node *node = pj_emit(b, PJ_OP_RAISE, PJ_VOID, PJ_BOOL, 1, &condition);
    node->site = site;
    node->index = (int)events;
}
