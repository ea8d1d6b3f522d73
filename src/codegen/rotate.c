#include "src/codegen/rotate.h"

#include "src/codegen/schedule.h"
#include "src/graph/scalar.h"

/* The test that leads to the loop's only back edge, if there is one. */
static const pj_node *bottom_test(const pj_graph *graph, const pj_loop *loop,
                                  const pj_block **latch)
{
    pj_each (block, graph->blocks) {
        if ((*block)->loop != loop || (*block)->ending != PJ_JUMP ||
            (*block)->targets[0] != loop->header)
            continue;
        if (*latch)
            return NULL;
        *latch = *block;
    }
    pj_each (block, graph->blocks)
        if ((*block)->ending == PJ_BRANCH && (*block)->targets[0] == *latch)
            return (*block)->condition;
    return NULL;
}

static bool find_counter(const pj_graph *graph, pj_loop *loop)
{
    const pj_block *latch = NULL;
    const pj_node *test = bottom_test(graph, loop, &latch);
    if (!test || !latch || test->op != PJ_OP_MAP ||
        (test->prim != PJ_PRIM_LESS && test->prim != PJ_PRIM_GREATER))
        return false;
    const pj_node *next = test->args[0];
    if (next->op != PJ_OP_MAP || next->prim != PJ_PRIM_ADD || next->dtype != PJ_I64 ||
        !pj_is_const(next->args[1]))
        return false;
    pj_node *counter = next->args[0], *limit = test->args[1];
    int64_t step = next->args[1]->bits[0];
    if (counter->op != PJ_OP_PARAM || counter->block != loop->header ||
        latch->arguments.items[pj_param_position(counter)] != next || limit->dtype != PJ_I64 ||
        pj_loop_holds(loop, limit->block) || (step > 0) != (test->prim == PJ_PRIM_LESS))
        return false;
    loop->counter = counter;
    loop->limit = limit;
    loop->step = step;
    return true;
}

static pj_block *insert_block(pj_graph *graph, pj_loop *loop, int position)
{
    pj_block *block = pj_block_new(graph, loop), **blocks = graph->blocks.items;
    for (; block->id > position; block->id--) {
        blocks[block->id] = blocks[block->id - 1];
        blocks[block->id]->id++;
    }
    return blocks[position] = block;
}

static void split_header(pj_graph *graph, pj_loop *loop)
{
    pj_block *header = loop->header, *body = insert_block(graph, loop, header->id + 1);
    pj_block *failure = insert_block(graph, NULL, header->id + 1);
    for (int i = 1; i < header->nodes.count; i++)
        pj_append_to(graph, body, header->nodes.items[i]);
    body->ending = header->ending;
    body->targets[0] = header->targets[0];
    body->targets[1] = header->targets[1];
    body->arguments = header->arguments;
    body->condition = header->condition;
    failure->ending = PJ_LEAVE;
    failure->exit = header->nodes.items[0]->exit;

    header->nodes.count = 1;
    header->ending = PJ_BRANCH;
    header->targets[0] = body;
    header->targets[1] = failure;
    header->arguments = (pj_nodes){0};
    header->condition = pj_node_new(graph, PJ_OP_MAP, PJ_SCALAR, PJ_BOOL, 2,
                                    (pj_node *[]){loop->counter, loop->limit});
    header->condition->prim = loop->step > 0 ? PJ_PRIM_LESS : PJ_PRIM_GREATER;
    pj_append_to(graph, header, header->condition);
}

void pj_count_loops(pj_graph *graph)
{
    for (int id = 0; id < graph->blocks.count; id++) {
        const pj_block *block = graph->blocks.items[id];
        pj_loop *loop = block->loop;
        if (loop && loop->header == block && !loop->counter && block->nodes.count &&
            block->nodes.items[0]->op == PJ_OP_POLL && pj_is_innermost(graph, loop) &&
            find_counter(graph, loop))
            split_header(graph, loop);
    }
}
