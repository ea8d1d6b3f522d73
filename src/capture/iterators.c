/* Iteration over ranges, sequences, arrays and dicts, and through enumerate, zip and reversed. */
#include <string.h>

#include "src/capture/objects.h"

enum { FEW = 8, MAX_ITEMS = 1024, TINY_RANGE = 4, TINY_BODY = 48 };

static pj_cursor tag_of(const pj_value *cursor)
{
    return (pj_cursor)cursor->items[0]->node->bits[0];
}

pj_value *pj_cursor_new(pj_capture *c, pj_cursor tag, int count, pj_value *const *fields)
{
    pj_value **items = pj_new_array(c->arena, pj_value *, count + 1);
    items[0] = pj_int_value(c, tag);
    for (int i = 0; i < count; i++)
        items[i + 1] = fields[i];
    return pj_tuple(c, count + 1, items);
}

static pj_value *range_cursor(pj_capture *c, pj_value *const bounds[3])
{
    pj_graph *graph = pj_graph_of(c);
    pj_value *fields[3];
    for (int i = 0; i < 3; i++) {
        fields[i] = pj_look_for(c, bounds[i], PJ_KIND_INT);
        if (!fields[i])
            return NULL;
    }
    pj_node *step = fields[2]->node;
    if (step->has_example && step->example == 1 &&
        pj_decide(&c->build, pj_binary(graph, PJ_PRIM_EQUAL, step, pj_int(graph, 1)), true))
        fields[2] = pj_int_value(c, 1);
    pj_node *wraps = pj_binary(graph, PJ_PRIM_ADD_WRAPS, fields[1]->node, step);
    if (!pj_is_value(fields[2]->node, 1) &&
        !pj_require(&c->build, pj_unary(graph, PJ_PRIM_INVERT, wraps), "a range outgrows 64 bits"))
        return NULL;
    return pj_cursor_new(c, PJ_CURSOR_RANGE, 3, fields);
}

static bool is_indexable(pj_capture *c, pj_value *value)
{
    if (value->kind == PJ_KIND_RECORD)
        return pj_member(c, pj_class_of(c, value), "__iter__")->kind != PJ_KIND_FUNCTION;
    return pj_is_sequence(value) || (value->kind == PJ_KIND_ARRAY && pj_rank(value->node) > 0);
}

static pj_value *dict_cursor(pj_capture *c, pj_value *view)
{
    pj_values pairs = {0};
    if (!pj_dict_pairs(c, view->items[0], &pairs))
        return NULL;
    return pj_cursor_new(
        c, PJ_CURSOR_DICT, 3,
        (pj_value *[]){view, pj_int_value(c, 0), pj_int_value(c, pairs.count / 2)});
}

/* The keys and values as they are now, from the cursor's place on. */
static bool pairs_left(pj_capture *c, pj_value *const *fields, pj_values *pairs)
{
    if (!pj_is_const(fields[1]->node))
        return pj_decline(c, "a loop over a dict is not unrolled");
    if (!pj_dict_pairs(c, fields[0]->items[0], pairs))
        return false;
    if (!pj_is_value(fields[2]->node, pairs->count / 2))
        return pj_decline(c, "a dict changes size in a loop over it");
    int done = 2 * (int)fields[1]->node->bits[0];
    pairs->items = done ? pairs->items + done : pairs->items;
    pairs->count -= done;
    return true;
}

static pj_value *dict_item(pj_capture *c, pj_value *const *fields)
{
    pj_values pairs = {0};
    if (!pairs_left(c, fields, &pairs))
        return NULL;
    const char *method = fields[0]->text;
    return strcmp(method, "items") == 0 ? pj_tuple(c, 2, pairs.items)
                                        : pairs.items[strcmp(method, "values") == 0];
}

pj_value *pj_cursor_of(pj_capture *c, pj_value *iterable)
{
    iterable = pj_look(c, iterable);
    pj_value *bounds[3];
    if (!iterable)
        return NULL;
    if (iterable->kind == PJ_KIND_RANGE)
        return pj_bounds(c, iterable, bounds) ? range_cursor(c, bounds) : NULL;
    if (iterable->kind == PJ_KIND_ITERATOR && !iterable->origin) {
        /* Its new owner takes it over. Should anything else still hold it, boxing that says so. */
        pj_value *cursor = pj_contents(c, iterable);
        if (!cursor)
            pj_break_at(c, iterable->place, "an iterator is used in two places");
        pj_heap_drop(c, &c->state.heap, iterable);
        return cursor;
    }
    if (iterable->kind == PJ_KIND_DICT || iterable->kind == PJ_KIND_DICT_VIEW)
        return dict_cursor(c, iterable->kind == PJ_KIND_DICT ? pj_dict_view(c, iterable, "keys")
                                                             : iterable);
    if (!is_indexable(c, iterable))
        return pj_decline(c, "iterating over a %s", pj_type_name(iterable));
    return pj_cursor_new(c, PJ_CURSOR_FORWARD, 2, (pj_value *[]){iterable, pj_int_value(c, 0)});
}

static pj_value *minus(pj_capture *c, pj_value *a, pj_value *b)
{
    return pj_binary_operator(c, PJ_OPERATOR_SUBTRACT, a, b, false);
}

static pj_value *reversed_range(pj_capture *c, pj_value *const bounds[3])
{
    pj_graph *graph = pj_graph_of(c);
    pj_value *step = pj_look_for(c, bounds[2], PJ_KIND_INT);
    if (!step)
        return NULL;
    bool rises =
        pj_decide(&c->build, pj_binary(graph, PJ_PRIM_GREATER, step->node, pj_int(graph, 0)), true);
    pj_value *sign = pj_int_value(c, rises ? 1 : -1);
    pj_value *last = minus(c, bounds[1], sign);
    if (!pj_is_value(step->node, 1))
        last = minus(
            c, last,
            pj_binary_operator(c, PJ_OPERATOR_REMAINDER, minus(c, last, bounds[0]), step, false));
    return range_cursor(
        c, (pj_value *[]){last, minus(c, bounds[0], sign), minus(c, pj_int_value(c, 0), step)});
}

pj_value *pj_reversed_cursor(pj_capture *c, pj_value *sequence)
{
    pj_graph *graph = pj_graph_of(c);
    sequence = pj_look(c, sequence);
    pj_value *bounds[3];
    if (sequence->kind == PJ_KIND_RANGE)
        return pj_bounds(c, sequence, bounds) ? reversed_range(c, bounds) : NULL;
    pj_node *length = sequence->kind != PJ_KIND_RECORD && is_indexable(c, sequence)
                          ? pj_length(c, sequence)
                          : NULL;
    int64_t fixed;
    if (!length)
        return pj_decline(c, "reversing a %s", pj_type_name(sequence));
    pj_value *cursor = pj_cursor_new(
        c, PJ_CURSOR_BACKWARD, 2,
        (pj_value *[]){sequence, pj_number(c, pj_sub(graph, length, pj_int(graph, 1)))});
    if (length->has_example && pj_should_unroll(c, cursor) && pj_pin(&c->build, length, &fixed))
        cursor->items[2] = pj_int_value(c, fixed - 1);
    return cursor;
}

pj_value *pj_iterate(pj_capture *c, pj_value *iterable)
{
    iterable = pj_look(c, iterable);
    bool is_iterator = iterable->kind == PJ_KIND_ITERATOR || iterable->kind == PJ_KIND_GENERATOR;
    if (is_iterator && !iterable->origin && pj_contents(c, iterable))
        return iterable;
    return pj_virtual(c, PJ_KIND_ITERATOR, pj_cursor_of(c, iterable));
}

static pj_value *adopt_cursor(pj_capture *c, pj_value *real)
{
    pj_values fields = {0};
    int64_t tag;
    real = pj_look_for(c, real, PJ_KIND_TUPLE);
    if (!real || !pj_items_of(c, real, &fields) || fields.count < 2 ||
        !pj_constant_index(c, fields.items[0], &tag))
        return NULL;
    if (fields.count != (tag == PJ_CURSOR_RANGE ? 4
                         : tag == PJ_CURSOR_ZIP ? fields.count
                                                : 3) ||
        tag < 0 || tag > PJ_CURSOR_ZIP)
        return NULL;
    if (tag == PJ_CURSOR_RANGE)
        return range_cursor(c, fields.items + 1);
    for (int i = 1; i < fields.count; i++) {
        pj_value *field = pj_look(c, fields.items[i]);
        if (tag == PJ_CURSOR_ZIP || (tag == PJ_CURSOR_ENUMERATE && i == 2))
            field = adopt_cursor(c, field);
        else if (tag == PJ_CURSOR_ENUMERATE || i == 2)
            field = pj_look_for(c, field, PJ_KIND_INT);
        else if (!is_indexable(c, field))
            return NULL;
        fields.items[i] = field;
    }
    return pj_cursor_new(c, tag, fields.count - 1, fields.items + 1);
}

void pj_adopt_iterator(pj_capture *c)
{
    pj_frame *frame = c->state.frame;
    if (pj_instr_of(frame)->op != PJ_BC_NEXT || !frame->slots[frame->top - 1]->origin)
        return;
    pj_value *real = pj_look(c, frame->slots[frame->top - 1]);
    if (real->kind != PJ_KIND_ITERATOR || real->origin->parent)
        return;
    if (!c->state.resume && pj_can_snapshot(&c->state))
        pj_take_snapshot(c);
    pj_value *iterator = pj_virtual(c, PJ_KIND_ITERATOR,
                                    adopt_cursor(c, pj_fetch(c, real, PJ_STEP_CURSOR, pj_nth(0))));
    if (iterator)
        frame->slots[frame->top - 1] = iterator;
}

pj_node *pj_has_next(pj_capture *c, pj_value *cursor)
{
    pj_graph *graph = pj_graph_of(c);
    if (!cursor)
        return pj_decline(c, "an iterator is used in two places");
    pj_value **fields = cursor->items + 1;
    pj_node *zero = pj_int(graph, 0);
    switch (tag_of(cursor)) {
    case PJ_CURSOR_RANGE: {
        bool rises =
            pj_decide(&c->build, pj_binary(graph, PJ_PRIM_GREATER, fields[2]->node, zero), true);
        return pj_binary(graph, rises ? PJ_PRIM_LESS : PJ_PRIM_GREATER, fields[0]->node,
                         fields[1]->node);
    }
    case PJ_CURSOR_FORWARD:
    case PJ_CURSOR_BACKWARD: {
        pj_node *length = pj_length(c, fields[0]);
        return length
                   ? pj_binary(graph,
                               tag_of(cursor) == PJ_CURSOR_FORWARD ? PJ_PRIM_LESS : PJ_PRIM_BELOW,
                               fields[1]->node, length)
                   : NULL;
    }
    case PJ_CURSOR_ENUMERATE:
        return pj_has_next(c, fields[1]);
    case PJ_CURSOR_DICT: {
        pj_values pairs = {0};
        return pairs_left(c, fields, &pairs) ? pj_bool(graph, pairs.count > 0) : NULL;
    }
    default: {
        pj_node *all = pj_bool(graph, true);
        for (int i = 1; all && i < cursor->count; i++) {
            pj_node *more = pj_has_next(c, cursor->items[i]);
            all = more ? pj_binary(graph, PJ_PRIM_AND, all, more) : NULL;
        }
        return all;
    }
    }
}

pj_value *pj_advance(pj_capture *c, pj_value *cursor, pj_value **item)
{
    pj_graph *graph = pj_graph_of(c);
    pj_cursor tag = tag_of(cursor);
    pj_value **fields = pj_clone(c->arena, cursor->items + 1, cursor->count - 1);
    pj_value **parts = pj_new_array(c->arena, pj_value *, cursor->count);
    if (tag == PJ_CURSOR_RANGE) {
        *item = fields[0];
        fields[0] = pj_number(c, pj_add(graph, fields[0]->node, fields[2]->node));
    } else if (tag == PJ_CURSOR_DICT) {
        *item = dict_item(c, fields);
        fields[1] = pj_number(c, pj_add(graph, fields[1]->node, pj_int(graph, 1)));
    } else if (tag == PJ_CURSOR_FORWARD || tag == PJ_CURSOR_BACKWARD) {
        *item = pj_item_at(c, fields[0], fields[1]->node);
        fields[1] = pj_number(
            c, pj_add(graph, fields[1]->node, pj_int(graph, tag == PJ_CURSOR_FORWARD ? 1 : -1)));
    } else {
        for (int i = 0; i < cursor->count - 1; i++) {
            parts[i] = fields[i];
            fields[i] = tag == PJ_CURSOR_ENUMERATE && i == 0
                            ? pj_number_binary(c, PJ_OPERATOR_ADD, fields[0], pj_int_value(c, 1))
                            : pj_advance(c, fields[i], &parts[i]);
        }
        *item = pj_tuple(c, cursor->count - 1, parts);
    }
    return *item ? pj_cursor_new(c, tag, cursor->count - 1, fields) : NULL;
}

/* How many items are left on this call; negative if unknown. `fixed` says that it never differs. */
static int64_t items_left(pj_capture *c, const pj_value *cursor, bool *fixed)
{
    pj_value *const *fields = cursor->items + 1;
    if (tag_of(cursor) == PJ_CURSOR_ENUMERATE || tag_of(cursor) == PJ_CURSOR_ZIP)
        return items_left(c, cursor->items[cursor->count - 1], fixed);
    if (tag_of(cursor) == PJ_CURSOR_RANGE) {
        pj_graph *graph = pj_graph_of(c);
        pj_node *count =
            pj_binary(graph, PJ_PRIM_FLOOR_DIVIDE, pj_sub(graph, fields[1]->node, fields[0]->node),
                      fields[2]->node);
        *fixed = pj_is_const(count);
        return !count->has_example ? -1 : count->example < 0 ? 0 : count->example;
    }
    if (tag_of(cursor) == PJ_CURSOR_DICT) {
        *fixed = pj_is_const(fields[1]->node) && pj_is_const(fields[2]->node);
        return *fixed ? fields[2]->node->bits[0] : -1;
    }
    if (pj_is_growing(c, fields[0]) || !fields[1]->node->has_example)
        return -1;
    const pj_node *length = pj_length(c, fields[0]);
    *fixed = length && pj_is_const(length);
    return length && length->has_example ? length->example : -1;
}

static bool runs_over(const pj_value *cursor, const pj_value *sequence)
{
    bool is_nested = tag_of(cursor) == PJ_CURSOR_ZIP || tag_of(cursor) == PJ_CURSOR_ENUMERATE;
    for (int i = 1; i < cursor->count; i++) {
        const pj_value *field = cursor->items[i];
        if (is_nested && field->kind == PJ_KIND_TUPLE ? runs_over(field, sequence)
                                                      : field == sequence)
            return true;
    }
    return false;
}

bool pj_is_iterated(const pj_capture *c, const pj_value *sequence)
{
    for (int i = 0; i < c->state.heap.count; i++) {
        const pj_heap_entry *entry = &c->state.heap.entries[i];
        if (entry->owner->kind == PJ_KIND_ITERATOR && entry->owner->unrolled &&
            runs_over(entry->value, sequence))
            return true;
    }
    return false;
}

bool pj_can_unroll(pj_capture *c, pj_value *cursor)
{
    bool fixed;
    int64_t count = cursor ? items_left(c, cursor, &fixed) : -1;
    return count >= 0 && count <= PJ_MAX_UNROLLED;
}

bool pj_is_short(pj_capture *c, pj_value *cursor)
{
    bool fixed = false;
    return items_left(c, cursor, &fixed) <= 2 * (int64_t)FEW && fixed;
}

/* Whether the loop being entered is short, and calls nothing except to iterate over it. */
static bool has_tiny_body(const pj_frame *frame)
{
    const pj_instr *header = pj_instr_of(frame);
    pj_each (instr, frame->code->instrs)
        if (instr->depth >= 0 && instr->order > header->order && instr->order <= header->loop_end &&
            (instr->op == PJ_BC_CALL || instr->op == PJ_BC_CALL_KW || instr->op == PJ_BC_CALL_EX) &&
            instr[1].op != PJ_BC_ITER)
            return false;
    return header->loop_end - header->order <= TINY_BODY;
}

bool pj_should_unroll(pj_capture *c, pj_value *cursor)
{
    if (!pj_can_unroll(c, cursor))
        return false;
    if (tag_of(cursor) == PJ_CURSOR_RANGE) { /* The loop around it may then be vectorised. */
        bool fixed = false;
        return c->loop && items_left(c, cursor, &fixed) <= TINY_RANGE && fixed &&
               has_tiny_body(c->state.frame);
    }
    if (tag_of(cursor) == PJ_CURSOR_DICT)
        return true;
    if (tag_of(cursor) == PJ_CURSOR_FORWARD || tag_of(cursor) == PJ_CURSOR_BACKWARD) {
        const pj_value *sequence = cursor->items[1];
        if (sequence->kind == PJ_KIND_ARRAY)
            return false;
        return !pj_holds_data(c, sequence) ||
               (sequence->kind != PJ_KIND_LIST && pj_is_short(c, cursor));
    }
    for (int i = tag_of(cursor) == PJ_CURSOR_ZIP ? 1 : 2; i < cursor->count; i++)
        if (pj_should_unroll(c, cursor->items[i]))
            return true;
    return false;
}

static bool append_items(pj_capture *c, pj_value *cursor, pj_values *items, int expected)
{
    for (int count = 0; cursor; count++) {
        pj_node *more = pj_has_next(c, cursor);
        if (!more || (expected < 0 && !more->has_example))
            return pj_decline(c, "the number of items is not known in advance");
        if (!pj_decide(&c->build, more, count < expected))
            return expected < 0 || count == expected || pj_decline(c, "too few values to unpack");
        if (count == expected)
            return pj_decline(c, "too many values to unpack");
        if (count == MAX_ITEMS)
            return pj_decline(c, "a long sequence is used item by item");
        pj_value *item = NULL;
        cursor = pj_advance(c, cursor, &item);
        pj_push(c->arena, items, item);
    }
    return false;
}

bool pj_items_of(pj_capture *c, pj_value *iterable, pj_values *items)
{
    iterable = pj_look(c, iterable);
    if (iterable && iterable->origin && pj_is_sequence(iterable) && !pj_is_growing(c, iterable) &&
        iterable->origin->fact->length <= PJ_MAX_UNROLLED) {
        pj_rely_on(c->guards, iterable->origin, PJ_GUARD_LENGTH);
        return append_items(c, pj_cursor_of(c, iterable), items,
                            (int)iterable->origin->fact->length);
    }
    pj_value *cursor = pj_cursor_of(c, iterable);
    if (cursor && !(pj_is_sequence(iterable) && pj_is_virtual(iterable)) &&
        !pj_can_unroll(c, cursor))
        return pj_decline(c, "a long %s is used item by item", pj_type_name(iterable));
    return append_items(c, cursor, items, -1);
}

bool pj_unpack(pj_capture *c, pj_value *iterable, int count, pj_values *items)
{
    return append_items(c, pj_cursor_of(c, iterable), items, count);
}
