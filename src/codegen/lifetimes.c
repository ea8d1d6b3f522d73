#include "src/codegen/lifetimes.h"

#include <string.h>

#include "src/codegen/schedule.h"

enum { SMALL_BYTES = 2048, STACK_BYTES = 32768, STACK_ALIGNMENT = 64 };

typedef struct {
    const pj_graph *graph;
    pj_lifetimes result;
    pj_nodes owners;
    size_t words;    /* in a set of owners */
    pj_nodes *dying; /* by node: the owners that it is the last to use */
} planner;

static bool has(const uint64_t *set, int member)
{
    return set[member / 64] >> (member % 64) & 1;
}

static void put(uint64_t *set, int member, bool present)
{
    uint64_t bit = (uint64_t)1 << (member % 64);
    set[member / 64] = present ? set[member / 64] | bit : set[member / 64] & ~bit;
}

static void unite(const planner *p, uint64_t *set, const uint64_t *other)
{
    for (size_t i = 0; i < p->words; i++)
        set[i] |= other[i];
}

static uint64_t **new_sets(const planner *p)
{
    uint64_t **sets = pj_new_array(p->graph->arena, uint64_t *, p->graph->blocks.count);
    pj_each (block, p->graph->blocks)
        sets[(*block)->id] = pj_new_array(p->graph->arena, uint64_t, p->words);
    return sets;
}

bool pj_is_live_at(const pj_lifetimes *lifetimes, const pj_node *root, const pj_block *block)
{
    return has(lifetimes->live[block->id], lifetimes->owners[root->id]);
}

int64_t pj_small_bytes(const pj_node *array)
{
    int64_t bytes = pj_dtypes[array->dtype].size;
    for (int axis = 0; axis < array->shape->rank; axis++) {
        const pj_node *size = array->shape->sizes[axis];
        if (size->op != PJ_OP_CONST || size->bits[0] < 0 || size->bits[0] > SMALL_BYTES ||
            bytes * size->bits[0] > SMALL_BYTES)
            return -1;
        bytes *= size->bits[0];
    }
    return bytes;
}

/* An exit copies an array off the stack, but a call or a parameter would share it. */
static void choose_stack_arrays(planner *p)
{
    bool *shared = pj_new_array(p->graph->arena, bool, p->graph->nodes.count);
    pj_each (block, p->graph->blocks) {
        pj_each (node, (*block)->nodes)
            for (int i = 0; (*node)->op == PJ_OP_CALL && i < (*node)->arg_count; i++)
                shared[pj_root((*node)->args[i])->id] = true;
        pj_each (argument, (*block)->arguments)
            shared[pj_root(*argument)->id] = true;
    }
    int64_t total = 0;
    pj_each (block, p->graph->blocks) {
        pj_each (node, (*block)->nodes) {
            int64_t bytes = (*node)->op == PJ_OP_EMPTY ? pj_small_bytes(*node) : -1;
            if (bytes < 0 || shared[(*node)->id] || total + bytes > STACK_BYTES)
                continue;
            p->result.on_stack[(*node)->id] = true;
            total += bytes + STACK_ALIGNMENT;
        }
    }
}

static void number_owners(planner *p, const pj_nodes *nodes)
{
    pj_each (each, *nodes) {
        pj_node *node = *each;
        bool is_reference = node->sort == PJ_ARRAY || node->sort == PJ_OBJECT;
        if (!is_reference || node->op == PJ_OP_VIEW ||
            (node->op == PJ_OP_INPUT && !node->arg_count))
            continue;
        p->result.slots[node->id] = p->result.slot_count++;
        if (p->result.on_stack[node->id])
            continue;
        p->result.owners[node->id] = p->owners.count;
        pj_push(p->graph->arena, &p->owners, node);
    }
}

/* Walking backwards, the first use seen is the last. It is noted in `dying`, if that is set. */
static void use(planner *p, uint64_t *live, pj_node *const *values, int count, pj_nodes *dying)
{
    for (int i = 0; i < count; i++) {
        pj_node *root = pj_root(values[i]);
        int owner = p->result.owners[root->id];
        if (owner < 0 || has(live, owner))
            continue;
        put(live, owner, true);
        if (dying)
            pj_push(p->graph->arena, dying, root);
    }
}

static void use_exit(planner *p, uint64_t *live, const pj_exit *exit, pj_nodes *dying)
{
    use(p, live, exit->snapshot->values.items, exit->snapshot->values.count, dying);
}

static void define(const planner *p, uint64_t *set, const pj_node *node, bool present)
{
    if (p->result.owners[node->id] >= 0)
        put(set, p->result.owners[node->id], present);
}

/* Returns whether more is live at the block's start than was known. */
static bool walk_backwards(planner *p, const pj_block *block)
{
    uint64_t live[p->words];
    memset(live, 0, sizeof live);
    for (int i = 0; i < pj_target_count(block); i++)
        unite(p, live, p->result.live[block->targets[i]->id]);
    use(p, live, block->arguments.items, block->arguments.count, NULL);
    if (block->ending == PJ_LEAVE)
        use_exit(p, live, block->exit, NULL);
    for (int i = block->nodes.count - 1; i >= 0; i--) {
        pj_node *node = block->nodes.items[i];
        pj_nodes *dying = &p->dying[node->id];
        dying->count = 0;
        if (pj_floats(node))
            continue;
        use(p, live, &node, 1, dying);
        define(p, live, node, false);
        use(p, live, node->args, node->arg_count, dying);
        if (pj_can_leave(p->graph, node))
            use_exit(p, live, node->exit, dying);
    }
    pj_each (param, block->params)
        define(p, live, *param, false);
    bool grew = memcmp(p->result.live[block->id], live, sizeof live) != 0;
    memcpy(p->result.live[block->id], live, sizeof live);
    return grew;
}

static bool have_one_size(const pj_node *a, const pj_node *b)
{
    return pj_dtypes[a->dtype].size == pj_dtypes[b->dtype].size &&
           a->shape->rank == b->shape->rank &&
           memcmp((const void *)a->shape->sizes, (const void *)b->shape->sizes,
                  sizeof(pj_node *) * (size_t)a->shape->rank) == 0;
}

static void share_slots(planner *p, const pj_block *block)
{
    pj_nodes idle = {0};
    pj_each (each, block->nodes) {
        pj_node *node = *each;
        bool allocates = node->op == PJ_OP_EMPTY && !p->result.on_stack[node->id];
        for (int i = idle.count - 1; allocates && i >= 0; i--) {
            if (!have_one_size(idle.items[i], node))
                continue;
            p->result.slots[node->id] = p->result.slots[idle.items[i]->id];
            idle.items[i] = idle.items[--idle.count];
            break;
        }
        pj_each (dead, p->dying[node->id])
            if ((*dead)->op == PJ_OP_EMPTY && (*dead)->block == block)
                pj_push(p->graph->arena, &idle, *dead);
    }
}

static void release_dead(planner *p, const pj_block *block, uint64_t *held)
{
    const uint64_t *live = p->result.live[block->id];
    bool *taken = pj_new_array(p->graph->arena, bool, p->result.slot_count);
    for (int i = 0; i < p->owners.count; i++)
        if (has(live, i) || p->owners.items[i]->block == block)
            taken[p->result.slots[p->owners.items[i]->id]] = true;
    for (int i = 0; i < p->owners.count; i++) {
        int slot = p->result.slots[p->owners.items[i]->id];
        if (!has(held, i) || taken[slot])
            continue;
        taken[slot] = true;
        put(held, i, false);
        pj_push(p->graph->arena, &p->result.at_start[block->id], slot);
    }
}

/* Past the last node that may want memory, the client's own clean-up is soon enough. */
static const pj_node *last_allocation(const planner *p)
{
    const pj_node *last = NULL;
    pj_each (block, p->graph->blocks)
        pj_each (node, (*block)->nodes)
            if ((*node)->op == PJ_OP_CALL ||
                ((*node)->op == PJ_OP_EMPTY && !p->result.on_stack[(*node)->id]))
                last = *node;
    return last;
}

/* A loop may be left from any of its blocks while holding what any other has made. */
static void hold_loop_values(const planner *p, const pj_loop *loop, uint64_t *held)
{
    for (int i = 0; i < p->owners.count; i++)
        if (pj_loop_holds(loop, p->owners.items[i]->block))
            put(held, i, true);
}

static void plan_releases(planner *p)
{
    const pj_node *last = last_allocation(p);
    uint64_t **held_at = new_sets(p);
    for (int id = 0; last && id <= last->block->id; id++) {
        const pj_block *block = p->graph->blocks.items[id];
        uint64_t *held = held_at[id];
        if (!block->loop)
            release_dead(p, block, held);
        else if (block->loop->header == block && !block->loop->parent)
            hold_loop_values(p, block->loop, held);
        pj_each (param, block->params)
            define(p, held, *param, true);
        for (int i = 0; !block->loop && i < block->nodes.count && block->nodes.items[i] != last;
             i++) {
            const pj_node *node = block->nodes.items[i];
            define(p, held, node, true);
            pj_each (dead, p->dying[node->id]) {
                define(p, held, *dead, false);
                pj_push(p->graph->arena, &p->result.after[node->id], p->result.slots[(*dead)->id]);
            }
        }
        for (int i = 0; i < pj_target_count(block); i++)
            unite(p, held_at[block->targets[i]->id], held);
    }
}

pj_lifetimes pj_plan_lifetimes(const pj_graph *graph)
{
    pj_arena *arena = graph->arena;
    int count = graph->nodes.count;
    planner p = {.graph = graph,
                 .result = {.slots = pj_new_array(arena, int, count),
                            .on_stack = pj_new_array(arena, bool, count),
                            .at_start = pj_new_array(arena, pj_slots, graph->blocks.count),
                            .after = pj_new_array(arena, pj_slots, count),
                            .owners = pj_new_array(arena, int, count)},
                 .dying = pj_new_array(arena, pj_nodes, count)};
    for (int id = 0; id < count; id++)
        p.result.slots[id] = p.result.owners[id] = -1;
    choose_stack_arrays(&p);
    pj_each (block, graph->blocks) {
        number_owners(&p, &(*block)->params);
        number_owners(&p, &(*block)->nodes);
    }
    p.words = (size_t)p.owners.count / 64 + 1;
    p.result.live = new_sets(&p);
    for (bool grew = true; grew;) {
        grew = false;
        for (int id = graph->blocks.count - 1; id >= 0; id--)
            grew |= walk_backwards(&p, graph->blocks.items[id]);
    }
    pj_each (block, graph->blocks)
        if ((*block)->loop)
            share_slots(&p, *block);
    plan_releases(&p);
    return p.result;
}
