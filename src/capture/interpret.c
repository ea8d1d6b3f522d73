/* One case for each instruction. */
#include <string.h>

#include "src/capture/objects.h"

enum { MAX_STEPS = 400000, MAX_NODES = 150000, MAX_BLOCKS = 4000, STAR_SHIFT = 8 };

typedef enum { REFUSED, CONTINUES, ENDED } progress;

static pj_value *pop(pj_capture *c)
{
    return c->state.frame->slots[--c->state.frame->top];
}

/* They stay valid until the next push. */
static pj_value **pop_many(pj_capture *c, int count)
{
    c->state.frame->top -= count;
    return &c->state.frame->slots[c->state.frame->top];
}

static pj_value **peek(pj_capture *c, int depth)
{
    return &c->state.frame->slots[c->state.frame->top - depth];
}

static progress done(pj_capture *c, bool succeeded)
{
    if (succeeded)
        c->state.frame->pc++;
    return succeeded ? CONTINUES : REFUSED;
}

static progress push(pj_capture *c, pj_value *value)
{
    if (value == &c->entered)
        return CONTINUES;
    if (value)
        c->state.frame->slots[c->state.frame->top++] = value;
    return done(c, value);
}

/* For a store, which may have entered a setter. */
static progress stored(pj_capture *c, const pj_value *result)
{
    return result == &c->entered ? CONTINUES : done(c, result);
}

static pj_value *present(pj_capture *c, pj_value *value)
{
    return value && pj_is_absent(c, value) ? pj_decline(c, "a variable is unbound") : value;
}

static pj_value *boolean(pj_capture *c, pj_node *condition, bool negate)
{
    return pj_number(c, condition && negate ? pj_unary(pj_graph_of(c), PJ_PRIM_INVERT, condition)
                                            : condition);
}

static progress go_to(pj_capture *c, int pc)
{
    pj_add_edge(c, c->state, pc);
    return ENDED;
}

static progress take_side(pj_capture *c, pj_state state, const pj_instr *instr, bool truth)
{
    bool jumps = truth == instr->arg;
    state.frame->top -= !(jumps && instr->op == PJ_BC_BRANCH_OR_POP);
    pj_add_edge(c, state, jumps ? instr->target : state.frame->pc + 1);
    return ENDED;
}

static progress branch(pj_capture *c, const pj_instr *instr, pj_node *condition)
{
    if (!condition)
        return REFUSED;
    if (pj_is_const(condition))
        return take_side(c, c->state, instr, condition->bits[0]);
    pj_state otherwise = pj_fork(c, condition);
    take_side(c, c->state, instr, true);
    return take_side(c, otherwise, instr, false);
}

static void finish_loop(pj_capture *c, pj_state state, int target)
{
    pj_heap_drop(c, &state.heap, state.frame->slots[--state.frame->top]);
    state.peels = 0;
    pj_add_edge(c, state, target);
}

static progress next_item(pj_capture *c, const pj_instr *instr)
{
    pj_value *iterator = *peek(c, 1);
    if (iterator->kind == PJ_KIND_GENERATOR)
        return pj_resume_generator(c, iterator) ? CONTINUES : REFUSED;
    if (iterator->kind != PJ_KIND_ITERATOR || iterator->origin)
        return push(c, pj_decline(c, "iterating over a %s", pj_type_name(pj_look(c, iterator))));
    pj_value *cursor = pj_contents(c, iterator);
    pj_node *more = pj_has_next(c, cursor);
    if (!more)
        return REFUSED;
    if (more->has_example && (iterator->unrolled || (c->state.peels && c->request->offset == 0)))
        more = pj_bool(pj_graph_of(c), pj_decide(&c->build, more, true));
    if (pj_is_value(more, false)) {
        finish_loop(c, c->state, instr->target);
        return ENDED;
    }
    pj_state finished = pj_is_const(more) ? (pj_state){0} : pj_fork(c, more);
    pj_value *item = NULL;
    if (!pj_write_place(c, iterator, pj_nth(0), pj_advance(c, cursor, &item)))
        return REFUSED;
    if (finished.frame)
        finish_loop(c, finished, instr->target);
    return push(c, item);
}

static progress back_to_caller(pj_capture *c, pj_value *result)
{
    pj_frame *caller = c->state.frame = pj_frame_copy(c, c->state.frame->caller);
    if (result->kind != PJ_KIND_ABSENT)
        caller->slots[caller->top++] = result;
    return go_to(c, caller->pc + 1);
}

static progress return_value(pj_capture *c)
{
    pj_value *result = pop(c);
    const pj_frame *frame = c->state.frame;
    if (!frame->caller) {
        pj_return(c, result);
        return ENDED;
    }
    if (frame->generator) {
        c->state.frame = pj_frame_copy(c, frame->caller);
        finish_loop(c, c->state, pj_instr_of(frame->caller)->target);
        return ENDED;
    }
    if (frame->result && frame->result->kind != PJ_KIND_ABSENT &&
        !pj_look_for(c, result, PJ_KIND_NONE))
        return REFUSED;
    if (frame->is_operator && pj_look(c, result)->kind == PJ_KIND_OTHER)
        return push(c, pj_decline(c, "an operator may return NotImplemented"));
    return back_to_caller(c, frame->result ? frame->result : result);
}

static progress yield_value(pj_capture *c)
{
    pj_value *item = pop(c);
    if (!c->state.frame->generator)
        return push(c, pj_decline(c, "a generator"));
    pj_suspend_generator(c);
    return back_to_caller(c, item);
}

/* Pops the callable and its optional first argument. */
static pj_value *call(pj_capture *c, pj_arguments arguments)
{
    pj_value *second = pop(c);
    pj_value *first = pop(c);
    if (pj_is_absent(c, first))
        return pj_call(c, second, arguments);
    return pj_call(c, first,
                   pj_is_absent(c, second) ? arguments : pj_with_first(c, second, arguments));
}

static pj_value *call_listed(pj_capture *c, int count, pj_value *names)
{
    pj_value **values = pop_many(c, count);
    pj_arguments arguments = {.values = pj_clone(c->arena, values, count), .count = count};
    pj_values keys = {0};
    if (names && (!pj_items_of(c, names, &keys) || keys.count > count))
        return NULL;
    arguments.keyword_count = keys.count;
    arguments.names = pj_new_array(c->arena, const char *, keys.count);
    for (int i = 0; i < keys.count; i++) {
        const pj_value *key = pj_look_for(c, keys.items[i], PJ_KIND_STR);
        if (!key)
            return NULL;
        arguments.names[i] = pj_text(c, key);
    }
    return call(c, arguments);
}

static pj_value *call_spread(pj_capture *c, bool has_keywords)
{
    pj_value *keywords = has_keywords ? pop(c) : &c->absent;
    pj_values items = {0};
    if (!pj_items_of(c, pop(c), &items))
        return NULL;
    pj_arguments arguments = {.values = items.items, .count = items.count};
    return pj_is_absent(c, keywords) || pj_add_keywords(c, &arguments, keywords)
               ? call(c, arguments)
               : NULL;
}

static pj_value *with_part(pj_capture *c, const pj_value *function, int flag, pj_value *part)
{
    if (function->kind != PJ_KIND_FUNCTION || function->origin)
        return pj_decline(c, "a function is changed");
    pj_value *result = pj_compound(c, PJ_KIND_FUNCTION, PJ_FN_ITEMS, function->items);
    pj_values pairs = {0};
    if (flag == PJ_FUNCTION_ANNOTATIONS)
        part = pj_items_of(c, part, &pairs) ? pj_dict(c, pairs.count / 2, pairs.items) : NULL;
    result->items[flag == PJ_FUNCTION_DEFAULTS     ? PJ_FN_DEFAULTS
                  : flag == PJ_FUNCTION_KWDEFAULTS ? PJ_FN_KWDEFAULTS
                  : flag == PJ_FUNCTION_CLOSURE    ? PJ_FN_CLOSURE
                                                   : PJ_FN_ANNOTATIONS] = pj_look(c, part);
    return part ? result : NULL;
}

static pj_value *make_function(pj_capture *c, int flags)
{
    pj_value *none = &c->none;
    pj_value *parts[] = {
        pj_look_for(c, pop(c), PJ_KIND_CODE), c->state.frame->function, none, none, none, none};
    pj_value *function = pj_compound(c, PJ_KIND_FUNCTION, PJ_FN_ITEMS, parts);
    for (int flag = PJ_FUNCTION_CLOSURE; flag && function; flag >>= 1)
        if (flags & flag)
            function = with_part(c, function, flag, pop(c));
    return function;
}

static pj_value *keyed_dict(pj_capture *c, int count)
{
    pj_values keys = {0};
    if (!pj_unpack(c, pop(c), count, &keys))
        return NULL;
    pj_value **values = pop_many(c, count);
    pj_values pairs = {0};
    for (int i = 0; i < count; i++) {
        pj_push(c->arena, &pairs, keys.items[i]);
        pj_push(c->arena, &pairs, values[i]);
    }
    return pj_dict(c, count, pairs.items);
}

static progress push_reversed(pj_capture *c, pj_values items)
{
    for (int i = items.count - 1; i >= 0; i--)
        c->state.frame->slots[c->state.frame->top++] = items.items[i];
    return done(c, true);
}

static progress unpack_star(pj_capture *c, int before, int after)
{
    pj_values items = {0};
    if (!pj_items_of(c, pop(c), &items))
        return REFUSED;
    int middle = items.count - before - after;
    if (middle < 0)
        return push(c, pj_decline(c, "not enough values to unpack"));
    pj_value *rest = pj_list(c, middle, items.items + before);
    pj_values result = {0};
    for (int i = 0; i < before + 1 + after; i++)
        pj_push(c->arena, &result,
                i == before ? rest : items.items[i < before ? i : i - 1 + middle]);
    return rest ? push_reversed(c, result) : REFUSED;
}

static progress build(pj_capture *c, const pj_instr *instr)
{
    int arg = instr->arg;
    pj_values items = {0};
    pj_value **v;
    pj_key key;
    switch (instr->op) {
    case PJ_BC_SLICE:
        v = pop_many(c, arg);
        return push(c, pj_compound(c, PJ_KIND_SLICE, 3,
                                   (pj_value *[]){v[0], v[1], arg == 3 ? v[2] : &c->none}));
    case PJ_BC_TUPLE:
        return push(c, pj_tuple(c, arg, pop_many(c, arg)));
    case PJ_BC_LIST:
        return push(c, pj_list(c, arg, pop_many(c, arg)));
    case PJ_BC_DICT:
        return push(c, pj_dict(c, arg, pop_many(c, 2 * arg)));
    case PJ_BC_KEYED_DICT:
        return push(c, keyed_dict(c, arg));
    case PJ_BC_APPEND:
        v = pop_many(c, 1);
        return done(c, pj_extend(c, *peek(c, arg), 1, v));
    case PJ_BC_EXTEND:
        return done(c, pj_items_of(c, pop(c), &items) &&
                           pj_extend(c, *peek(c, arg), items.count, items.items));
    case PJ_BC_DICT_ADD:
        v = pop_many(c, 2);
        return done(c, pj_as_key(c, v[0], &key) && pj_dict_set(c, *peek(c, arg), key, v[1]));
    case PJ_BC_DICT_UPDATE:
    case PJ_BC_DICT_MERGE:
        v = pop_many(c, 1);
        return done(c, pj_dict_update(c, *peek(c, arg), v[0], instr->op == PJ_BC_DICT_UPDATE));
    case PJ_BC_LIST_TO_TUPLE:
        return push(c,
                    pj_items_of(c, pop(c), &items) ? pj_tuple(c, items.count, items.items) : NULL);
    case PJ_BC_UNPACK:
        return pj_unpack(c, pop(c), arg, &items) ? push_reversed(c, items) : REFUSED;
    case PJ_BC_UNPACK_STAR:
        return unpack_star(c, arg % (1 << STAR_SHIFT), arg >> STAR_SHIFT);
    case PJ_BC_FUNCTION:
        return push(c, make_function(c, arg));
    case PJ_BC_FUNCTION_ATTR:
        v = pop_many(c, 2);
        return push(c, with_part(c, v[1], arg, v[0]));
    default:
        return push(c, pj_decline(c, "the instruction %s", instr->name));
    }
}

static progress operate(pj_capture *c, const pj_instr *instr)
{
    int arg = instr->arg;
    pj_value **v;
    switch (instr->op) {
    case PJ_BC_ATTR:
        return push(c, pj_get_attribute(c, pop(c), instr->name));
    case PJ_BC_STORE_ATTR:
        v = pop_many(c, 2);
        return stored(c, pj_set_attribute(c, v[1], instr->name, v[0]));
    case PJ_BC_SUPER_ATTR:
        v = pop_many(c, 3);
        return push(c, pj_is_named(pj_look(c, v[0]), "builtins.super")
                           ? pj_super_attribute(c, v[1], v[2], instr->name)
                           : NULL);
    case PJ_BC_SPECIAL:
        v = pop_many(c, 1);
        return push(c, v[0]->kind == PJ_KIND_ERRSTATE ? pj_bound_builtin(c, v[0], instr->name)
                                                      : pj_decline(c, "a with statement"));
    case PJ_BC_ITEM:
        v = pop_many(c, 2);
        return push(c, pj_get_item(c, v[0], v[1]));
    case PJ_BC_STORE_ITEM:
        v = pop_many(c, 3);
        return stored(c, pj_set_item(c, v[1], v[2], v[0]));
    case PJ_BC_UNARY:
        return push(c, pj_unary_instruction(c, arg, pop(c)));
    case PJ_BC_BINARY:
    case PJ_BC_INPLACE:
        v = pop_many(c, 2);
        if (instr->name && strcmp(instr->name, "sum") == 0)
            return push(c, pj_add_to_sum(c, v[0], v[1]));
        return push(c, pj_binary_instruction(c, arg, v[0], v[1], instr->op == PJ_BC_INPLACE));
    case PJ_BC_IS:
        v = pop_many(c, 2);
        return push(c, boolean(c, pj_identical(c, v[0], v[1]), arg));
    case PJ_BC_IN:
        v = pop_many(c, 2);
        return push(c, boolean(c, pj_contains(c, v[1], v[0]), arg));
    case PJ_BC_NOT:
    case PJ_BC_TO_BOOL:
        return push(c, boolean(c, pj_truth(c, pop(c)), instr->op == PJ_BC_NOT));
    case PJ_BC_ITER:
        return push(c, pj_iterate(c, pop(c)));
    case PJ_BC_CALL:
    case PJ_BC_CALL_KW:
        return push(c, call_listed(c, arg, instr->op == PJ_BC_CALL_KW ? pop(c) : NULL));
    case PJ_BC_CALL_EX:
        return push(c, call_spread(c, arg));
    default:
        return build(c, instr);
    }
}

static progress copy_closure(pj_capture *c, pj_frame *frame)
{
    for (int i = 0; i < frame->code->free_count; i++) {
        pj_value *cell = pj_closure_cell(c, frame->function, i);
        if (!cell)
            return REFUSED;
        frame->slots[frame->code->variable_count - frame->code->free_count + i] = cell;
    }
    return done(c, true);
}

static progress execute(pj_capture *c, const pj_instr *instr)
{
    pj_frame *frame = c->state.frame;
    pj_value **variables = frame->slots;
    int arg = instr->arg;
    pj_value *value;
    switch (instr->op) {
    case PJ_BC_NOP:
        return done(c, true);
    case PJ_BC_CONST:
        return push(c, pj_fetch(c, frame->code_object, PJ_STEP_CONST, pj_nth(arg)));
    case PJ_BC_INT:
        return push(c, pj_int_value(c, arg));
    case PJ_BC_NAMED:
        return push(c, pj_text_value(c, PJ_KIND_NAMED, instr->name));
    case PJ_BC_PUSH_NULL:
        return push(c, &c->absent);
    case PJ_BC_LOAD:
        return push(c, present(c, variables[arg]));
    case PJ_BC_TAKE:
    case PJ_BC_DELETE:
        value = variables[arg];
        variables[arg] = &c->absent;
        return instr->op == PJ_BC_TAKE ? push(c, value) : done(c, present(c, value));
    case PJ_BC_STORE:
        variables[arg] = pop(c);
        return done(c, true);
    case PJ_BC_MAKE_CELL:
        variables[arg] = pj_virtual(c, PJ_KIND_CELL,
                                    pj_is_absent(c, variables[arg]) ? &c->absent : variables[arg]);
        return done(c, true);
    case PJ_BC_FREE_VARS:
        return copy_closure(c, frame);
    case PJ_BC_LOAD_CELL:
        return push(c, present(c, pj_read_place(c, pj_look_for(c, variables[arg], PJ_KIND_CELL),
                                                pj_nth(0))));
    case PJ_BC_STORE_CELL:
        return done(
            c, pj_write_place(c, pj_look_for(c, variables[arg], PJ_KIND_CELL), pj_nth(0), pop(c)));
    case PJ_BC_GLOBAL:
        return push(c, pj_get_global(c, instr->name));
    case PJ_BC_STORE_GLOBAL:
        return done(c, pj_set_global(c, instr->name, pop(c)));
    case PJ_BC_POP:
        return done(c, pop(c));
    case PJ_BC_COPY:
        return push(c, *peek(c, arg));
    case PJ_BC_SWAP:
        value = *peek(c, arg);
        *peek(c, arg) = *peek(c, 1);
        *peek(c, 1) = value;
        return done(c, true);
    case PJ_BC_JUMP:
        return go_to(c, instr->target);
    case PJ_BC_BRANCH:
    case PJ_BC_BRANCH_OR_POP:
        return branch(c, instr, pj_truth(c, *peek(c, 1)));
    case PJ_BC_BRANCH_NONE:
        return branch(c, instr, pj_identical(c, *peek(c, 1), &c->none));
    case PJ_BC_NEXT:
        return next_item(c, instr);
    case PJ_BC_GENERATOR:
        return push(c, frame->generator ? &c->none : pj_decline(c, "a generator"));
    case PJ_BC_YIELD:
        return yield_value(c);
    case PJ_BC_RETURN:
        return return_value(c);
    default:
        return operate(c, instr);
    }
}

/* The start of a group of instructions, to which a refusal goes back. */
typedef struct {
    bool is_set;
    pj_state state;
    pj_frame frame;
    pj_values slots;
    pj_mark mark;
} checkpoint;

static void set_checkpoint(pj_capture *c, checkpoint *point)
{
    const pj_frame *frame = c->state.frame;
    if (!c->state.resume && !frame->atomic)
        pj_take_snapshot(c);
    point->is_set = true;
    point->state = c->state;
    point->frame = *frame;
    point->mark = pj_graph_mark(pj_graph_of(c));
    point->slots.count = 0;
    for (int i = 0; i < frame->top; i++)
        pj_push(c->arena, &point->slots, frame->slots[i]);
    c->build.widened = pj_is_hinted(c, PJ_HINT_WIDEN, pj_place_of(frame));
}

static void restore(pj_capture *c, checkpoint *point)
{
    point->frame.slots = point->slots.items;
    c->state = point->state;
    c->state.frame = pj_frame_copy(c, &point->frame);
}

/* Captures the instruction again, for objects that were not of the sort just tried. */
static void try_other_sort(pj_capture *c, checkpoint *point, pj_block *block, int sort)
{
    pj_state state = c->state;
    restore(c, point);
    pj_graph_of(c)->block = c->state.block = block;
    c->sort = sort + 1;
    pj_interpret(c);
    c->state = state;
    pj_graph_of(c)->block = state.block;
}

static void break_at_checkpoint(pj_capture *c, checkpoint *point)
{
    const char *reason = c->build.refusal ? c->build.refusal : "an operation that is not compiled";
    if (point->is_set) {
        pj_graph_rewind(pj_graph_of(c), point->mark);
        restore(c, point);
    }
    c->build.committed = false;
    pj_leave(c, PJ_EXIT_BREAK, reason);
}

static progress step(pj_capture *c, checkpoint *point)
{
    const pj_frame *frame = c->state.frame;
    const pj_instr *instr = pj_instr_of(frame);
    c->build.refusal = NULL;
    if (instr->starts) {
        set_checkpoint(c, point);
        c->build.refusal = pj_planned_break(c, pj_place_of(frame));
        if (c->build.refusal)
            return REFUSED;
    }
    c->build.snapshot_age = c->state.resume ? c->state.resume->age : pj_graph_of(c)->nodes.count;
    progress result = execute(c, instr);
    if (result == CONTINUES && c->build.committed) {
        if (frame->atomic)
            pj_break_outside(c, "it has an effect in a call that cannot be resumed");
        c->state.resume = frame->atomic ? c->state.resume : NULL;
        c->build.committed = false;
    }
    return result;
}

void pj_interpret(pj_capture *c)
{
    checkpoint point = {0};
    for (;;) {
        const pj_graph *graph = pj_graph_of(c);
        if (++c->steps > MAX_STEPS || graph->nodes.count > MAX_NODES ||
            graph->blocks.count > MAX_BLOCKS)
            c->lessons->is_too_long = true;
        if (c->lessons->is_too_long) {
            c->is_void = true;
            return;
        }
        if (pj_starts_own_fragment(c)) {
            pj_leave(c, PJ_EXIT_TRANSFER, "a recursive function has a fragment of its own");
            return;
        }
        int sort = c->sort;
        c->other_sort = NULL;
        progress result = step(c, &point);
        c->sort = 0;
        if (result == REFUSED)
            break_at_checkpoint(c, &point);
        else if (c->other_sort)
            try_other_sort(c, &point, c->other_sort, sort);
        if (result != CONTINUES)
            return;
        const pj_instr *next = pj_instr_of(c->state.frame);
        if (next->starts && (next->joins || next->loop_end >= 0)) {
            pj_push(c->arena, &c->pending, (pj_edge){c->state, false});
            return;
        }
    }
}
