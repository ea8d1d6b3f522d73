/* For tests: most exits are taken only by rare inputs, so this makes one certain. */
#include "src/graph/scalar.h"

static bool replays(const pj_graph *graph, const pj_node *node)
{
    return pj_can_leave(graph, node) && node->exit->kind == PJ_EXIT_REPLAY;
}

static void leave_at(pj_graph *graph, pj_node *node)
{
    pj_node *never = pj_bool(graph, false);
    pj_node *check = pj_node_new(graph, PJ_OP_CHECK, PJ_VOID, PJ_BOOL, 1, &never);
    check->exit = pj_exit_new(graph, *node->exit);
    check->exit->patience = 0;
    pj_append_to(graph, node->block, check);
    pj_node **place = &node->block->nodes.items[node->block->nodes.count - 1];
    for (; place[-1] != node; place--)
        place[0] = place[-1];
    bool stays_first = node->op == PJ_OP_POLL;
    place[-1] = stays_first ? node : check;
    place[0] = stays_first ? check : node;
}

void pj_force_exit(pj_graph *graph, int number)
{
    pj_nodes candidates = {0};
    pj_each (block, graph->blocks)
        pj_each (node, (*block)->nodes)
            if (replays(graph, *node))
                pj_push(graph->arena, &candidates, *node);
    if (candidates.count)
        leave_at(graph, candidates.items[number % candidates.count]);
}
