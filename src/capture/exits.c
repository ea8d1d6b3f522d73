/* The ways out of a fragment, and the places where it warns. */
#include "src/capture/context.h"

static void perform_stores(pj_recipe *recipe)
{
    pj_blob *blob = &recipe->capture->guards->blob;
    for (int i = 0; i < recipe->heap.count; i++) {
        const pj_heap_entry *entry = &recipe->heap.entries[i];
        if (!entry->owner->origin)
            continue;
        pj_ref owner = pj_box(recipe, entry->owner);
        pj_ref value = pj_box(recipe, entry->value);
        if (entry->owner->kind == PJ_KIND_CELL)
            pj_instruct(blob, recipe->program, PJ_I_SET_CELL, owner, value);
        else
            pj_instruct(blob, recipe->program,
                        entry->owner->kind == PJ_KIND_INSTANCE ? PJ_I_SET_ATTR : PJ_I_SET_ITEM,
                        owner, pj_key_constant(blob, entry->key), value);
    }
}

/* An object that came in stays even if dead: its finalizer may matter, and keeping it is free. */
static bool is_kept(const pj_frame *frame, int slot)
{
    const pj_trace *origin = frame->slots[slot]->origin;
    return slot >= frame->code->variable_count || pj_is_live(pj_instr_of(frame), slot) ||
           (origin && pj_is_entry_trace(origin) && !origin->constant);
}

static void describe_frames(pj_recipe *recipe, const pj_frame *frame)
{
    pj_capture *c = recipe->capture;
    if (frame->caller)
        describe_frames(recipe, frame->caller);
    int64_t *operands = pj_new_array(c->arena, int64_t, frame->top + 2);
    operands[0] = pj_box(recipe, frame->function);
    operands[1] = pj_instr_of(frame)->offset;
    for (int i = 0; i < frame->top; i++)
        operands[i + 2] = pj_box(recipe, is_kept(frame, i) ? frame->slots[i] : &c->absent);
    pj_instruct_with(&c->guards->blob, recipe->program, PJ_I_FRAME, frame->top + 2, operands);
}

static pj_snapshot *finish(pj_recipe *recipe)
{
    pj_snapshot *snapshot = pj_snapshot_new(pj_graph_of(recipe->capture), recipe->program->index);
    snapshot->values = recipe->values;
    return snapshot;
}

static pj_snapshot *snapshot_of(pj_capture *c, const pj_state *state)
{
    pj_recipe recipe = pj_recipe_new(c, state->heap);
    perform_stores(&recipe);
    describe_frames(&recipe, state->frame);
    return finish(&recipe);
}

void pj_take_snapshot(pj_capture *c)
{
    pj_resume resume = {.state = pj_state_copy(c, &c->state), .age = pj_graph_of(c)->nodes.count};
    c->state.resume = pj_clone(c->arena, &resume, 1);
}

static bool was_rewound(const pj_snapshot *snapshot)
{
    pj_each (value, snapshot->values)
        if (!pj_is_const(*value) && !(*value)->block)
            return true;
    return false;
}

pj_exit *pj_replay_exit(pj_builder *b, pj_hint_kind hint, int patience, const char *reason)
{
    pj_capture *c = (pj_capture *)b;
    pj_resume *resume = c->state.resume;
    if (!resume || b->committed) {
        pj_break_outside(c, "an instruction can fail after it has had an effect");
        return b->miss;
    }
    if (!resume->snapshot || was_rewound(resume->snapshot))
        resume->snapshot = snapshot_of(c, &resume->state);
    pj_exit *shared = patience ? NULL : resume->plain_exit;
    if (shared && shared->snapshot == resume->snapshot)
        return shared;
    pj_place place = pj_place_of(c->state.frame);
    pj_exit *exit = pj_exit_new(b->graph, (pj_exit){.kind = PJ_EXIT_REPLAY,
                                                    .snapshot = resume->snapshot,
                                                    .reason = reason,
                                                    .patience = patience,
                                                    .hint = hint,
                                                    .code = place.code,
                                                    .offset = place.offset});
    if (!patience)
        resume->plain_exit = exit;
    return exit;
}

const pj_site *pj_warning_site(pj_builder *b, const char *operation, unsigned events)
{
    pj_capture *c = (pj_capture *)b;
    pj_blob *blob = &c->guards->blob;
    if (!c->guards->checks_care)
        pj_instruct(blob, blob->programs.items[0], PJ_I_IS_CAREFUL, c->request->careful);
    c->guards->checks_care = true;
    /* A site is handed no values, so it names the nearest function that the entry guard reaches. */
    const pj_frame *frame = c->state.frame;
    while (!pj_is_entry_trace(frame->code_object->origin))
        frame = frame->caller;
    pj_recipe recipe = pj_recipe_new(c, c->state.heap);
    pj_ref globals = pj_box_globals(&recipe, frame->function);
    pj_instruct(blob, recipe.program, PJ_I_WARN, pj_box(&recipe, frame->code_object), globals,
                pj_instr_of(frame)->offset, pj_text_constant(blob, PJ_CONST_STR, operation), 0);
    pj_site site = {recipe.program->index, events & ~c->state.ignored};
    return pj_clone(c->arena, &site, 1);
}

static void end_with(pj_capture *c, pj_exit_kind kind, pj_snapshot *snapshot, const char *reason)
{
    pj_graph *graph = pj_graph_of(c);
    graph->block->ending = PJ_LEAVE;
    graph->block->exit =
        pj_exit_new(graph, (pj_exit){.kind = kind, .snapshot = snapshot, .reason = reason});
}

void pj_leave(pj_capture *c, pj_exit_kind kind, const char *reason)
{
    if (c->state.frame->atomic || !pj_instr_of(c->state.frame)->starts) {
        pj_break_outside(c, reason);
        end_with(c, kind, c->build.miss->snapshot, reason);
    } else {
        end_with(c, kind, snapshot_of(c, &c->state), reason);
    }
}

void pj_return(pj_capture *c, pj_value *result)
{
    pj_recipe recipe = pj_recipe_new(c, c->state.heap);
    perform_stores(&recipe);
    pj_node *number = pj_recursive_result(c, result);
    pj_ref ref =
        number ? pj_box_scalar(&recipe, c->lessons->result_kind, number) : pj_box(&recipe, result);
    pj_instruct(&c->guards->blob, recipe.program, PJ_I_RESULT, ref);
    end_with(c, PJ_EXIT_RETURN, finish(&recipe), NULL);
}
