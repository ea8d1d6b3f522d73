/* Checks the invariants that later stages rely on. */
#include "src/graph/graph.h"

typedef struct {
    const pj_graph *graph;
    pj_error *error;
    const pj_block **dominators; /* the immediate one of each block */
    bool *defined;
} verifier;

static const pj_block *common_dominator(const verifier *v, const pj_block *a, const pj_block *b)
{
    while (a != b) {
        if (a->id > b->id)
            a = v->dominators[a->id];
        else
            b = v->dominators[b->id];
    }
    return a;
}

static bool check_use(const verifier *v, const pj_block *block, const pj_node *value)
{
    if (value->op == PJ_OP_CONST)
        return true;
    if (value->id < v->graph->nodes.count && v->graph->nodes.items[value->id] == value &&
        v->defined[value->id] && common_dominator(v, value->block, block) == value->block)
        return true;
    return pj_fail(v->error, "b%d uses %%%d, which is not defined there", block->id, value->id);
}

static bool check_uses(const verifier *v, const pj_block *block, pj_node *const *values, int count)
{
    for (int i = 0; i < count; i++)
        if (!check_use(v, block, values[i]))
            return false;
    return true;
}

static bool check_exit(const verifier *v, const pj_block *block, const pj_exit *exit)
{
    return check_uses(v, block, exit->snapshot->values.items, exit->snapshot->values.count);
}

static bool check_node(const verifier *v, const pj_block *block, const pj_node *node)
{
    const pj_shape *shape = node->shape;
    return check_uses(v, block, node->args, node->arg_count) &&
           (!shape || (check_uses(v, block, shape->sizes, shape->rank) &&
                       check_uses(v, block, shape->strides, shape->rank))) &&
           (!pj_can_leave(v->graph, node) || check_exit(v, block, node->exit));
}

static bool check_edge(verifier *v, const pj_block *from, const pj_block *to)
{
    if (to->id > from->id) {
        const pj_block **dominator = &v->dominators[to->id];
        *dominator = *dominator ? common_dominator(v, *dominator, from) : from;
        return true;
    }
    for (const pj_loop *loop = from->loop; loop; loop = loop->parent)
        if (loop->header == to)
            return true;
    return pj_fail(v->error, "b%d jumps back to b%d, which heads no loop of its", from->id, to->id);
}

static bool check_jump(verifier *v, const pj_block *block)
{
    const pj_nodes *params = &block->targets[0]->params;
    if (params->count != block->arguments.count)
        return pj_fail(v->error, "b%d passes the wrong number of arguments", block->id);
    for (int i = 0; i < params->count; i++) {
        const pj_node *argument = block->arguments.items[i];
        if (argument->sort != params->items[i]->sort || argument->dtype != params->items[i]->dtype)
            return pj_fail(v->error, "b%d passes %%%d as another type", block->id, argument->id);
    }
    return check_uses(v, block, block->arguments.items, params->count) &&
           check_edge(v, block, block->targets[0]);
}

static bool check_block(verifier *v, const pj_block *block)
{
    if (block->id > 0 && !v->dominators[block->id])
        return pj_fail(v->error, "b%d cannot be reached", block->id);
    pj_each (param, block->params)
        v->defined[(*param)->id] = true;
    pj_each (node, block->nodes) {
        if (!check_node(v, block, *node))
            return false;
        v->defined[(*node)->id] = true;
    }
    switch (block->ending) {
    case PJ_JUMP:
        return check_jump(v, block);
    case PJ_BRANCH:
        return check_use(v, block, block->condition) && check_edge(v, block, block->targets[0]) &&
               check_edge(v, block, block->targets[1]);
    case PJ_LEAVE:
        return check_exit(v, block, block->exit);
    default:
        return pj_fail(v->error, "b%d does not end", block->id);
    }
}

bool pj_graph_verify(const pj_graph *graph, pj_error *error)
{
    verifier v = {graph, error, pj_new_array(graph->arena, const pj_block *, graph->blocks.count),
                  pj_new_array(graph->arena, bool, graph->nodes.count)};
    pj_each (block, graph->blocks)
        if (!check_block(&v, *block))
            return false;
    return true;
}
