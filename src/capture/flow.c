/* Control flow. Pending edges are taken in program order, so all that lead to one instruction
 * arrive together. A loop is captured again and again until its header's state covers its back
 * edges. Paths whose types differ go on apart, or leave for a fragment of their own. */
#include "src/capture/objects.h"

enum { MAX_VERSIONS = 4, MAX_PEELS = 2, MAX_ATTEMPTS = 8, MANY_BLOCKS = 160 };

typedef PJ_VEC(pj_state) states;

typedef struct {
    const pj_frame *header;
    states back_edges;
} loop_scope;

/* Versions and peeled iterations multiply, so a large graph makes no more of them. */
static bool may_duplicate(pj_capture *c)
{
    return pj_graph_of(c)->blocks.count < MANY_BLOCKS;
}

void pj_add_edge(pj_capture *c, pj_state state, int pc)
{
    const pj_instr *from = pj_instr_of(state.frame);
    state.frame->pc = pc;
    const pj_instr *to = pj_instr_of(state.frame);
    pj_push(c->arena, &c->pending, (pj_edge){state, to->loop_end >= 0 && to->order <= from->order});
}

pj_state pj_fork(pj_capture *c, pj_node *condition)
{
    pj_graph *graph = pj_graph_of(c);
    pj_block *block = graph->block;
    pj_state other = pj_state_copy(c, &c->state);
    block->ending = PJ_BRANCH;
    block->condition = condition;
    block->targets[0] = c->state.block = graph->block = pj_block_new(graph, c->loop);
    block->targets[1] = other.block = pj_block_new(graph, c->loop);
    return other;
}

static const pj_frame *frame_at(const pj_frame *frame, int depth)
{
    while (frame && frame->depth > depth)
        frame = frame->caller;
    return frame && frame->depth == depth ? frame : NULL;
}

/* A back edge comes after all of its loop, and an inner loop's before an outer one's. */
static int64_t position_of(const pj_edge *edge, int depth)
{
    const pj_frame *frame = frame_at(edge->state.frame, depth);
    if (!frame)
        return -1;
    const pj_instr *instr = pj_instr_of(frame);
    if (frame == edge->state.frame && edge->backward)
        return ((int64_t)(instr->loop_end + 1) << 32) - 1 - instr->order;
    return (int64_t)instr->order << 32;
}

static int64_t compare(const pj_edge *a, const pj_edge *b)
{
    for (int depth = 0;; depth++) {
        const pj_frame *first = frame_at(a->state.frame, depth);
        const pj_frame *second = frame_at(b->state.frame, depth);
        if (first && second && first->activation != second->activation)
            return first->activation - second->activation;
        int64_t difference = position_of(a, depth) - position_of(b, depth);
        if (difference || !first)
            return difference;
    }
}

static bool is_inside(const loop_scope *scope, const pj_edge *edge)
{
    if (!scope)
        return true;
    const pj_frame *frame = frame_at(edge->state.frame, scope->header->depth);
    const pj_instr *header = pj_instr_of(scope->header);
    return frame && frame->activation == scope->header->activation &&
           pj_instr_of(frame)->order >= header->order &&
           pj_instr_of(frame)->order <= header->loop_end;
}

/* Removes and returns the edges, from `first` on, that lead to the earliest place in the scope. */
static states take_earliest(pj_capture *c, const loop_scope *scope, int first)
{
    const pj_edge *earliest = NULL;
    for (int i = first; i < c->pending.count; i++) {
        const pj_edge *edge = &c->pending.items[i];
        if (is_inside(scope, edge) && (!earliest || compare(edge, earliest) < 0))
            earliest = edge;
    }
    states taken = {0};
    if (!earliest)
        return taken;
    pj_edge place = *earliest;
    int kept = first;
    for (int i = first; i < c->pending.count; i++) {
        if (compare(&c->pending.items[i], &place) == 0)
            pj_push(c->arena, &taken, c->pending.items[i].state);
        else
            c->pending.items[kept++] = c->pending.items[i];
    }
    c->pending.count = kept;
    return taken;
}

static void jump(pj_block *from, pj_block *to, pj_nodes arguments)
{
    from->ending = PJ_JUMP;
    from->targets[0] = to;
    from->arguments = arguments;
}

static void activate(pj_capture *c, const pj_state *state)
{
    pj_graph *graph = pj_graph_of(c);
    c->state = pj_state_copy(c, state);
    if (state->block->loop != c->loop) {
        c->state.block = pj_block_new(graph, c->loop);
        jump(state->block, c->state.block, (pj_nodes){0});
    }
    graph->block = c->state.block;
}

static void transfer(pj_capture *c, const pj_state *state)
{
    c->state = *state;
    pj_graph_of(c)->block = state->block;
    pj_leave(c, PJ_EXIT_TRANSFER, "a variable has many types here");
}

/* Joins the first state with all that it can be joined with, and leaves the others. */
static pj_state merge(pj_capture *c, states *arrivals)
{
    pj_graph *graph = pj_graph_of(c);
    c->state = arrivals->items[0];
    pj_state general = c->state;
    general.block = pj_block_new(graph, c->loop);
    states joined = {0};
    states rest = {0};
    pj_fit fit = {0};
    pj_each (state, *arrivals) {
        bool fits = state == arrivals->items || pj_absorb(c, &general, state, &fit);
        pj_push(c->arena, fits ? &joined : &rest, *state);
        general.peels = fits && state->peels > general.peels ? state->peels : general.peels;
    }
    *arrivals = rest;
    if (joined.count == 1) {
        graph->blocks.count--;
        return joined.items[0];
    }
    for (bool widened = true; widened;) {
        widened = false;
        pj_each (state, joined) {
            if (pj_absorb(c, &general, state, &fit))
                widened |= fit.widened;
            else
                pj_break_outside(c, "paths that were joined no longer fit");
            jump(state->block, general.block, fit.arguments);
        }
    }
    general.block->params = fit.params;
    return general;
}

static void follow(pj_capture *c, loop_scope *scope, int first);

static void find_counter(pj_loop *loop, const states *back_edges)
{
    const pj_block *header = loop->header;
    const pj_node *test = header->ending == PJ_BRANCH ? header->condition : NULL;
    if (!test || test->op != PJ_OP_MAP ||
        (test->prim != PJ_PRIM_LESS && test->prim != PJ_PRIM_GREATER))
        return;
    int position = 0;
    while (position < header->params.count && header->params.items[position] != test->args[0])
        position++;
    if (position == header->params.count || test->args[0]->dtype != PJ_I64 ||
        test->args[1]->block == header)
        return;
    int64_t step = 0;
    pj_each (edge, *back_edges) {
        if (edge->block->ending != PJ_JUMP)
            continue;
        const pj_node *next = edge->block->arguments.items[position];
        if (next->op != PJ_OP_MAP || next->prim != PJ_PRIM_ADD || next->args[0] != test->args[0] ||
            !pj_is_const(next->args[1]) || (step && step != next->args[1]->bits[0]))
            return;
        step = next->args[1]->bits[0];
    }
    if (step && (step > 0) == (test->prim == PJ_PRIM_LESS)) {
        loop->counter = test->args[0];
        loop->limit = test->args[1];
        loop->step = step;
    }
}

typedef enum { SETTLED, WIDENED, STRAIGHTEN } outcome;

static pj_value *iterator_at(const pj_frame *frame)
{
    pj_value *top = pj_instr_of(frame)->op == PJ_BC_NEXT ? frame->slots[frame->top - 1] : NULL;
    bool is_iterator = top && (top->kind == PJ_KIND_ITERATOR || top->kind == PJ_KIND_GENERATOR);
    return is_iterator && !top->origin ? top : NULL;
}

/* A loop over a generator is as long as the generator's own. */
static pj_value *cursor_of(pj_capture *c, const pj_value *iterator)
{
    return iterator->kind == PJ_KIND_GENERATOR ? pj_generator_cursor(c, iterator)
                                               : pj_contents(c, iterator);
}

/* Fits the back edges to the header, and closes the loop if they all fit as it is. */
static outcome close_loop(pj_capture *c, const pj_state *entry, pj_state *general,
                          const loop_scope *scope)
{
    pj_value *iterator = iterator_at(entry->frame);
    c->state = *entry;
    bool can_unroll = iterator && pj_can_unroll(c, cursor_of(c, iterator));
    bool widened = false;
    bool misfit = false;
    pj_each (edge, scope->back_edges) {
        pj_fit fit;
        if (pj_absorb(c, general, edge, &fit)) {
            widened |= fit.widened;
            jump(edge->block, general->block, fit.arguments);
            continue;
        }
        misfit = true;
        if (fit.culprit && pj_is_virtual(fit.culprit) && fit.culprit->kind == PJ_KIND_LIST) {
            if (!can_unroll || !pj_is_short(c, cursor_of(c, iterator))) {
                /* The next pass does it, so this loop need not be closed. */
                pj_make_list_real(c, fit.culprit);
                return SETTLED;
            }
            c->wants_unrolling = true;
        }
    }
    if (c->wants_unrolling && can_unroll) {
        c->wants_unrolling = false;
        iterator->unrolled = true;
        return STRAIGHTEN;
    }
    if (!scope->back_edges.count || (misfit && entry->peels < MAX_PEELS && may_duplicate(c)))
        return STRAIGHTEN;
    if (widened)
        return WIDENED;
    pj_each (edge, scope->back_edges)
        if (edge->block->ending == PJ_OPEN)
            transfer(c, edge);
    find_counter(general->block->loop, &scope->back_edges);
    return SETTLED;
}

static outcome attempt_loop(pj_capture *c, const pj_state *entry, pj_state *general)
{
    pj_fit fit;
    c->state = *entry;
    do {
        if (!pj_absorb(c, general, entry, &fit))
            return STRAIGHTEN;
    } while (fit.widened);
    general->block->params = fit.params;
    jump(entry->block, general->block, fit.arguments);

    loop_scope scope = {.header = general->frame};
    int first = c->pending.count;
    c->loop = general->block->loop;
    activate(c, general);
    c->state.peels = 0;
    if (pj_can_snapshot(&c->state) || (!entry->resume && !c->state.frame->atomic))
        pj_take_snapshot(c);
    else
        c->state.resume = entry->resume;
    pj_emit(&c->build, PJ_OP_POLL, PJ_VOID, PJ_BOOL, 0, NULL);
    pj_interpret(c);
    follow(c, &scope, first);
    c->loop = c->loop->parent;
    return close_loop(c, entry, general, &scope);
}

/* False if the next iteration is to be captured as straight code. */
static bool capture_loop(pj_capture *c)
{
    pj_graph *graph = pj_graph_of(c);
    pj_state entry = pj_state_copy(c, &c->state);
    pj_mark before = pj_graph_mark(graph);
    int pending = c->pending.count;
    pj_loop *loop = pj_new(c->arena, pj_loop);
    loop->parent = c->loop;
    pj_state general = entry;
    graph->block = general.block = loop->header = pj_block_new(graph, loop);
    pj_mark body = pj_graph_mark(graph);
    outcome result = WIDENED;
    for (int attempt = 0; result == WIDENED && attempt < MAX_ATTEMPTS; attempt++) {
        pj_graph_rewind(graph, body);
        c->pending.count = pending;
        result = attempt_loop(c, &entry, &general);
    }
    c->wants_unrolling &= c->loop != NULL;
    if (result == SETTLED)
        return true;
    pj_graph_rewind(graph, before);
    c->pending.count = pending;
    activate(c, &entry);
    if (result == WIDENED || entry.peels > 4 * MAX_PEELS) {
        pj_leave(c, PJ_EXIT_PLAIN, "the types in a loop do not settle");
        return true;
    }
    return false;
}

static void proceed(pj_capture *c, const pj_state *state)
{
    activate(c, state);
    if (pj_instr_of(c->state.frame)->loop_end >= 0) {
        pj_adopt_iterator(c);
        pj_value *iterator = iterator_at(c->state.frame);
        if (iterator && pj_should_unroll(c, cursor_of(c, iterator)))
            iterator->unrolled = true;
        if (!iterator || !iterator->unrolled) {
            if (capture_loop(c))
                return;
            c->state.peels += !iterator || !iterator->unrolled;
        }
    }
    pj_interpret(c);
}

static void follow(pj_capture *c, loop_scope *scope, int first)
{
    for (states arrivals; (arrivals = take_earliest(c, scope, first)).count;) {
        const pj_frame *frame = arrivals.items[0].frame;
        if (scope && frame->activation == scope->header->activation &&
            frame->pc == scope->header->pc) {
            pj_each (state, arrivals)
                pj_push(c->arena, &scope->back_edges, *state);
            continue;
        }
        for (int version = 0; arrivals.count; version++) {
            pj_state state = merge(c, &arrivals);
            if (version < (may_duplicate(c) ? MAX_VERSIONS : 1))
                proceed(c, &state);
            else
                transfer(c, &state);
        }
    }
}

void pj_follow_edges(pj_capture *c)
{
    follow(c, NULL, 0);
}
