#include "src/graph/intern.h"

static pj_node **bucket_of(const pj_graph *graph, const pj_node *node)
{
    const uint64_t mixer = 0x9e3779b97f4a7c15;
    uint64_t hash = ((uint64_t)node->bits[0] * mixer + (uint64_t)node->prim) * mixer + node->dtype;
    for (int i = 0; i < node->arg_count; i++)
        hash = hash * mixer + (uint64_t)node->args[i]->id;
    return &graph->interned[(hash * mixer >> 32) % PJ_INTERN_BUCKETS];
}

static bool equal(const pj_node *a, const pj_node *b)
{
    if (a->op != b->op || a->prim != b->prim || a->dtype != b->dtype || a->bits[0] != b->bits[0] ||
        a->bits[1] != b->bits[1] || a->arg_count != b->arg_count)
        return false;
    for (int i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i])
            return false;
    return true;
}

pj_node *pj_find_interned(const pj_graph *graph, const pj_node *pattern)
{
    pj_node *node = *bucket_of(graph, pattern);
    while (node && !equal(node, pattern))
        node = node->next_interned;
    return node;
}

void pj_intern(pj_graph *graph, pj_node *node)
{
    pj_node **bucket = bucket_of(graph, node);
    node->next_interned = *bucket;
    *bucket = node;
}

void pj_unintern(pj_graph *graph, const pj_node *node)
{
    if (node->sort != PJ_SCALAR)
        return;
    for (pj_node **link = bucket_of(graph, node); *link; link = &(*link)->next_interned) {
        if (*link == node) {
            *link = node->next_interned;
            return;
        }
    }
}
