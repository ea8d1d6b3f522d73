#include "src/codegen/schedule.h"

bool pj_floats(const pj_node *node)
{
    return node->op == PJ_OP_VIEW || (node->op == PJ_OP_MAP && !node->site);
}

const pj_block *pj_common_dominator(const pj_schedule *schedule, const pj_block *a,
                                    const pj_block *b)
{
    if (!a || !b)
        return a ? a : b;
    while (a != b) {
        if (a->id > b->id)
            a = schedule->dominators[a->id];
        else
            b = schedule->dominators[b->id];
    }
    return a;
}

bool pj_loop_holds(const pj_loop *loop, const pj_block *block)
{
    for (const pj_loop *inner = block ? block->loop : NULL; inner; inner = inner->parent)
        if (inner == loop)
            return true;
    return false;
}

bool pj_is_innermost(const pj_graph *graph, const pj_loop *loop)
{
    pj_each (block, graph->blocks)
        if ((*block)->loop && (*block)->loop->parent == loop)
            return false;
    return true;
}

bool pj_is_unexpected(const pj_block *block)
{
    return block->ending == PJ_LEAVE && block->exit->kind != PJ_EXIT_RETURN;
}

bool pj_breaks_out(const pj_block *block)
{
    for (int i = 0; i < pj_target_count(block); i++)
        if (!pj_loop_holds(block->loop, block->targets[i]))
            return true;
    return false;
}

int pj_param_position(const pj_node *param)
{
    int position = 0;
    while (param->block->params.items[position] != param)
        position++;
    return position;
}

int pj_target_count(const pj_block *block)
{
    return block->ending == PJ_BRANCH ? 2 : block->ending == PJ_JUMP;
}

static void push_shape(pj_arena *arena, pj_nodes *list, const pj_node *node)
{
    for (int axis = 0; node->shape && axis < node->shape->rank; axis++) {
        pj_push(arena, list, node->shape->sizes[axis]);
        pj_push(arena, list, node->shape->strides[axis]);
    }
}

pj_nodes pj_operands_of(pj_arena *arena, const pj_node *node)
{
    pj_nodes operands = {0};
    for (int i = 0; i < node->arg_count; i++) {
        pj_push(arena, &operands, node->args[i]);
        if (node->op == PJ_OP_KERNEL || node->op == PJ_OP_CALL)
            push_shape(arena, &operands, node->args[i]);
    }
    for (int axis = 0; node->op == PJ_OP_EMPTY && axis < node->shape->rank; axis++)
        pj_push(arena, &operands, node->shape->sizes[axis]);
    return operands;
}

static int depth_of(const pj_block *block)
{
    int depth = 0;
    for (const pj_loop *loop = block->loop; loop; loop = loop->parent)
        depth++;
    return depth;
}

static const pj_block *shallowest(const pj_schedule *schedule, const pj_block *earliest,
                                  const pj_block *latest)
{
    const pj_block *best = latest;
    for (const pj_block *block = latest; block->id > earliest->id;) {
        block = schedule->dominators[block->id];
        if (depth_of(block) < depth_of(best))
            best = block;
    }
    return best;
}

static void use(pj_schedule *schedule, const pj_node *node, const pj_block *block)
{
    schedule->homes[node->id] = pj_common_dominator(schedule, schedule->homes[node->id], block);
}

/* Every use of this block's nodes is in it or in a later block, and those have been seen. */
static void place_nodes(pj_schedule *schedule, pj_arena *arena, const pj_block *block)
{
    if (block->ending == PJ_BRANCH)
        use(schedule, block->condition, block);
    for (int i = 0; block->ending == PJ_JUMP && i < block->arguments.count; i++)
        use(schedule, block->arguments.items[i], block);
    if (block->ending == PJ_LEAVE)
        pj_each (value, block->exit->snapshot->values)
            use(schedule, *value, block);
    for (int i = block->nodes.count - 1; i >= 0; i--) {
        const pj_node *node = block->nodes.items[i];
        const pj_block **home = &schedule->homes[node->id];
        if (!pj_floats(node))
            *home = block;
        else if (*home)
            *home = shallowest(schedule, block, *home);
        pj_nodes operands = pj_operands_of(arena, node);
        pj_each (operand, operands)
            use(schedule, *operand, *home);
    }
}

static void tighten_loop(pj_block *block)
{
    for (; block->loop && block->loop->header != block; block->loop = block->loop->parent)
        for (int i = 0; i < pj_target_count(block); i++)
            if (pj_loop_holds(block->loop, block->targets[i]))
                return;
}

pj_schedule pj_schedule_graph(pj_graph *graph)
{
    for (int i = graph->blocks.count - 1; i >= 0; i--)
        tighten_loop(graph->blocks.items[i]);
    pj_arena *arena = graph->arena;
    pj_schedule schedule = {pj_new_array(arena, const pj_block *, graph->blocks.count),
                            pj_new_array(arena, const pj_block *, graph->nodes.count),
                            pj_new_array(arena, pj_nodes, graph->blocks.count)};
    pj_each (block, graph->blocks) {
        for (int i = 0; i < pj_target_count(*block); i++) {
            int target = (*block)->targets[i]->id;
            if (target > (*block)->id)
                schedule.dominators[target] =
                    pj_common_dominator(&schedule, schedule.dominators[target], *block);
        }
    }
    for (int i = graph->blocks.count - 1; i >= 0; i--)
        place_nodes(&schedule, arena, graph->blocks.items[i]);
    pj_each (block, graph->blocks)
        pj_each (node, (*block)->nodes)
            if (pj_floats(*node) && schedule.homes[(*node)->id])
                pj_push(arena, &schedule.floating[schedule.homes[(*node)->id]->id], *node);
    return schedule;
}
