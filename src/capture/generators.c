/* Generators that a loop or a builtin consumes directly.
 *
 * A suspended generator is a virtual object whose contents are its position and its frame's slots.
 * CPython cannot be given one, so no snapshot is taken while one is alive. If one is needed after
 * all, the call that made the generator becomes a break. */
#include <stdlib.h>
#include <string.h>

#include "src/capture/objects.h"

enum { FUNCTION, CODE };

static pj_value *suspended(pj_capture *c, const pj_frame *frame)
{
    pj_value **items = pj_new_array(c->arena, pj_value *, frame->top + 1);
    /* As text, so that paths at different positions are never joined. */
    items[0] = pj_text_value(c, PJ_KIND_STR, pj_format(c->arena, "%d", frame->pc));
    for (int i = 0; i < frame->top; i++) {
        bool is_dead = i < frame->code->variable_count && !pj_is_live(pj_instr_of(frame), i);
        items[i + 1] = is_dead ? &c->absent : frame->slots[i];
    }
    return pj_tuple(c, frame->top + 1, items);
}

pj_value *pj_generator_new(pj_capture *c, const pj_frame *frame)
{
    /* Closing it early would run its handlers. */
    pj_each (instr, frame->code->instrs)
        if (instr->op == PJ_BC_OPAQUE && strcmp(instr->name, "PUSH_EXC_INFO") == 0)
            return pj_decline(c, "the generator `%s` has clean-up code", frame->code->name);
    pj_value *generator = pj_virtual(c, PJ_KIND_GENERATOR, suspended(c, frame));
    pj_value *parts[] = {frame->function, frame->code_object};
    generator->items = pj_clone(c->arena, parts, 2);
    return generator;
}

bool pj_can_snapshot(const pj_state *state)
{
    for (int i = 0; i < state->heap.count; i++)
        if (state->heap.entries[i].owner->kind == PJ_KIND_GENERATOR)
            return false;
    return !state->frame->atomic;
}

bool pj_resume_generator(pj_capture *c, pj_value *generator)
{
    const pj_value *contents = pj_contents(c, generator);
    if (!contents || contents->kind != PJ_KIND_TUPLE)
        return pj_decline(c, "a generator is used twice");
    pj_frame frame = {.caller = c->state.frame,
                      .function = generator->items[FUNCTION],
                      .code_object = generator->items[CODE],
                      .code = generator->items[CODE]->origin->fact->code,
                      .depth = c->state.frame->depth + 1,
                      .activation = ++c->activations,
                      .pc = (int)strtol(contents->items[0]->text, NULL, 10),
                      .top = contents->count - 1,
                      .slots = contents->items + 1,
                      .atomic = true,
                      .generator = generator,
                      .caller_peels = c->state.peels};
    c->state.frame = pj_frame_copy(c, &frame);
    c->state.peels = 0;
    return pj_write_place(c, generator, pj_nth(0), &c->none);
}

void pj_suspend_generator(pj_capture *c)
{
    pj_frame *frame = c->state.frame;
    frame->slots[frame->top++] = &c->none;
    frame->pc++;
    pj_write_place(c, frame->generator, pj_nth(0), suspended(c, frame));
    c->state.peels = frame->caller_peels;
}

pj_value *pj_generator_cursor(pj_capture *c, const pj_value *generator)
{
    const pj_value *contents = pj_contents(c, generator);
    for (int i = 0; contents && i < contents->count; i++) {
        const pj_value *held = contents->items[i];
        if (held->kind == PJ_KIND_GENERATOR && held != generator)
            return pj_generator_cursor(c, held);
        if (held->kind == PJ_KIND_ITERATOR && !held->origin)
            return pj_contents(c, held);
    }
    return NULL;
}

/* for item in variable 0: variable 1 = `combine`; return variable 1 */
static const pj_code *draining_code(pj_capture *c, pj_opcode combine, int arg)
{
    enum { HEADER = 1, END = 7 };
    static const uint64_t all_live = UINT64_MAX;
    bool appends = combine == PJ_BC_APPEND;
    const pj_instr body[] = {{.op = PJ_BC_TAKE, .arg = 0},
                             {.op = PJ_BC_NEXT, .target = END},
                             {.op = PJ_BC_TAKE, .arg = 1},
                             {.op = PJ_BC_SWAP, .arg = 2},
                             {.op = combine, .arg = appends ? 1 : arg, .name = "sum"},
                             {.op = PJ_BC_STORE, .arg = 1},
                             {.op = PJ_BC_JUMP, .target = HEADER},
                             {.op = PJ_BC_TAKE, .arg = 1},
                             {.op = appends && arg ? PJ_BC_LIST_TO_TUPLE : PJ_BC_NOP},
                             {.op = PJ_BC_RETURN}};
    pj_code *code = pj_new(c->arena, pj_code);
    pj_place place = pj_place_of(c->state.frame);
    *code =
        (pj_code){.digest = place.code, .name = "a builtin", .variable_count = 2, .stack_size = 4};
    for (int i = 0; i < pj_countof(body); i++) {
        pj_instr instr = body[i];
        instr.offset = place.offset;
        instr.starts = true;
        instr.order = i;
        instr.loop_end = i == HEADER ? END - 1 : -1;
        instr.live = &all_live;
        pj_push(c->arena, &code->instrs, instr);
    }
    return code;
}

static pj_value *drain(pj_capture *c, pj_value *generator, pj_value *start, const pj_code *code)
{
    const pj_frame *caller = c->state.frame;
    pj_frame frame = {.caller = caller,
                      .function = caller->function,
                      .code_object = caller->code_object,
                      .code = code,
                      .depth = caller->depth + 1,
                      .activation = ++c->activations,
                      .top = 2,
                      .slots = (pj_value *[]){generator, start},
                      .atomic = true};
    c->state.frame = pj_frame_copy(c, &frame);
    return &c->entered;
}

pj_value *pj_sum_generator(pj_capture *c, pj_value *generator, pj_value *start)
{
    return drain(c, generator, start, draining_code(c, PJ_BC_BINARY, PJ_OPERATOR_ADD));
}

pj_value *pj_collect_generator(pj_capture *c, pj_value *generator, bool as_tuple)
{
    return drain(c, generator, pj_list(c, 0, NULL), draining_code(c, PJ_BC_APPEND, as_tuple));
}
