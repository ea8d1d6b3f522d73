#include "src/graph/graph.h"

#include <string.h>

#include "src/graph/intern.h"

#define AS_INFO(id, ...) [PJ_OP_##id] = {__VA_ARGS__},
const pj_op_info pj_ops[PJ_OP_COUNT] = {PJ_OPS(AS_INFO)};

pj_graph *pj_graph_new(pj_arena *arena)
{
    pj_graph *graph = pj_new(arena, pj_graph);
    graph->arena = arena;
    graph->interned = pj_new_array(arena, pj_node *, PJ_INTERN_BUCKETS);
    graph->block = pj_block_new(graph, NULL);
    return graph;
}

pj_block *pj_block_new(pj_graph *graph, pj_loop *loop)
{
    pj_block *block = pj_new(graph->arena, pj_block);
    block->id = graph->blocks.count;
    block->loop = loop;
    pj_push(graph->arena, &graph->blocks, block);
    return block;
}

pj_node *pj_node_new(pj_graph *graph, pj_op op, pj_sort sort, pj_dtype dtype, int arg_count,
                     pj_node *const *args)
{
    pj_node *node = pj_new(graph->arena, pj_node);
    *node = (pj_node){.id = graph->nodes.count,
                      .op = op,
                      .sort = sort,
                      .dtype = dtype,
                      .args = (pj_node **)pj_clone(graph->arena, args, arg_count),
                      .arg_count = arg_count,
                      .low = INT64_MIN,
                      .high = INT64_MAX};
    pj_push(graph->arena, &graph->nodes, node);
    return node;
}

pj_node *pj_append_to(pj_graph *graph, pj_block *block, pj_node *node)
{
    node->block = block;
    pj_push(graph->arena, node->op == PJ_OP_PARAM ? &block->params : &block->nodes, node);
    return node;
}

pj_node *pj_append(pj_graph *graph, pj_node *node)
{
    return pj_append_to(graph, graph->block, node);
}

pj_snapshot *pj_snapshot_new(pj_graph *graph, int program)
{
    pj_snapshot *snapshot = pj_new(graph->arena, pj_snapshot);
    snapshot->id = graph->snapshots.count;
    snapshot->program = program;
    pj_push(graph->arena, &graph->snapshots, snapshot);
    return snapshot;
}

pj_exit *pj_exit_new(pj_graph *graph, pj_exit exit)
{
    exit.id = graph->exits.count;
    pj_exit *copy = pj_clone(graph->arena, &exit, 1);
    pj_push(graph->arena, &graph->exits, copy);
    return copy;
}

int pj_import_loop(pj_graph *graph, const char *ufunc, int count, const pj_dtype *dtypes)
{
    char *types = pj_alloc(graph->arena, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        types[i] = pj_dtypes[dtypes[i]].code;
    pj_each (import, graph->imports)
        if (strcmp(import->ufunc, ufunc) == 0 && strcmp(import->types, types) == 0)
            return (int)(import - graph->imports.items);
    pj_push(graph->arena, &graph->imports, (pj_import){ufunc, types});
    return graph->imports.count - 1;
}

pj_node *pj_root(pj_node *array)
{
    while (array->op == PJ_OP_VIEW)
        array = array->args[0];
    return array;
}

/* Memory that `fresh` allocates reaches another root only through a later parameter or input. */
static bool is_unknown_to(const pj_node *fresh, const pj_node *other)
{
    if (!(pj_ops[fresh->op].effects & PJ_FRESH))
        return false;
    if (pj_ops[other->op].effects & PJ_FRESH)
        return true;
    const pj_node *origin = other->op == PJ_OP_INPUT && other->arg_count ? other->args[1] : other;
    return (other->op == PJ_OP_INPUT && other->arg_count == 0) || origin->id < fresh->id;
}

bool pj_may_alias(pj_node *a, pj_node *b)
{
    a = pj_root(a);
    b = pj_root(b);
    return a == b || !(is_unknown_to(a, b) || is_unknown_to(b, a));
}

int pj_word_count(const pj_node *value)
{
    if (value->sort == PJ_ARRAY)
        return 3 + 2 * value->shape->rank;
    return value->sort == PJ_SCALAR && value->dtype == PJ_C128 ? 2 : 1;
}

pj_mark pj_graph_mark(const pj_graph *graph)
{
    return (pj_mark){graph->nodes.count, graph->blocks.count, graph->block};
}

void pj_graph_rewind(pj_graph *graph, pj_mark mark)
{
    for (int id = mark.block->id; id < graph->blocks.count; id++) {
        pj_nodes *nodes = &graph->blocks.items[id]->nodes;
        while (nodes->count && nodes->items[nodes->count - 1]->id >= mark.nodes) {
            pj_node *node = nodes->items[--nodes->count];
            pj_unintern(graph, node);
            node->block = NULL;
        }
    }
    graph->blocks.count = mark.blocks;
    graph->block = mark.block;
    graph->block->ending = PJ_OPEN;
    graph->block->arguments.count = 0;
}
