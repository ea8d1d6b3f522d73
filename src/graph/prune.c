/* Removes what no effect, exit or branch depends on. */
#include "src/graph/graph.h"
#include "src/graph/intern.h"

typedef struct {
    pj_graph *graph;
    bool *used;
    bool *exit_used;
    pj_nodes pending;
} marker;

static void use(marker *m, pj_node *node)
{
    if (node && !m->used[node->id]) {
        m->used[node->id] = true;
        pj_push(m->graph->arena, &m->pending, node);
    }
}

static void use_exit(marker *m, const pj_exit *exit)
{
    if (!exit)
        return;
    m->exit_used[exit->id] = true;
    pj_each (value, exit->snapshot->values)
        use(m, *value);
}

static void use_arguments_of(marker *m, const pj_node *param)
{
    int position = 0;
    while (param->block->params.items[position] != param)
        position++;
    pj_each (from, m->graph->blocks)
        if ((*from)->ending == PJ_JUMP && (*from)->targets[0] == param->block)
            use(m, (*from)->arguments.items[position]);
}

static void use_operands(marker *m, const pj_node *node)
{
    for (int i = 0; i < node->arg_count; i++)
        use(m, node->args[i]);
    for (int axis = 0; node->shape && axis < node->shape->rank; axis++) {
        use(m, node->shape->sizes[axis]);
        use(m, node->shape->strides[axis]);
    }
    if (node->op == PJ_OP_PARAM)
        use_arguments_of(m, node);
    if (pj_can_leave(m->graph, node))
        use_exit(m, node->exit);
}

/* Keeps the items of `list` whose counterpart in `keys` is used. */
static void keep_used(const marker *m, pj_nodes *list, const pj_nodes *keys)
{
    int kept = 0;
    for (int i = 0; i < list->count; i++)
        if (m->used[keys->items[i]->id])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

bool pj_can_leave(const pj_graph *graph, const pj_node *node)
{
    if (node->op == PJ_OP_VIEW || node->op == PJ_OP_LOAD || node->op == PJ_OP_STORE ||
        node->op == PJ_OP_MATCH || node->op == PJ_OP_INPUT)
        return false;
    if (node->op == PJ_OP_RAISE || (node->op == PJ_OP_MAP && node->sort == PJ_SCALAR))
        return graph->careful && node->site;
    return node->exit != NULL;
}

static void keep_used_exits(const marker *m)
{
    int kept = 0;
    pj_each (exit, m->graph->exits) {
        if (m->exit_used[(*exit)->id]) {
            (*exit)->id = kept;
            m->graph->exits.items[kept++] = *exit;
        }
    }
    m->graph->exits.count = kept;
}

void pj_graph_prune(pj_graph *graph)
{
    marker m = {.graph = graph,
                .used = pj_new_array(graph->arena, bool, graph->nodes.count),
                .exit_used = pj_new_array(graph->arena, bool, graph->exits.count)};
    pj_each (each, graph->blocks) {
        pj_block *block = *each;
        pj_each (node, block->nodes)
            if ((*node)->site || (pj_ops[(*node)->op].effects & PJ_PINNED))
                use(&m, *node);
        use(&m, block->ending == PJ_BRANCH ? block->condition : NULL);
        use_exit(&m, block->ending == PJ_LEAVE ? block->exit : NULL);
    }
    while (m.pending.count)
        use_operands(&m, m.pending.items[--m.pending.count]);

    pj_each (block, graph->blocks)
        if ((*block)->ending == PJ_JUMP)
            keep_used(&m, &(*block)->arguments, &(*block)->targets[0]->params);
    pj_each (block, graph->blocks) {
        pj_each (node, (*block)->nodes)
            if (!m.used[(*node)->id])
                pj_unintern(graph, *node);
        keep_used(&m, &(*block)->params, &(*block)->params);
        keep_used(&m, &(*block)->nodes, &(*block)->nodes);
    }
    keep_used_exits(&m);
}
