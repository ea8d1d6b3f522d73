/* Tuples, lists and subscripts. */
#include "src/capture/objects.h"

enum { FEW = 16 };

pj_value *pj_tuple(pj_capture *c, int count, pj_value *const *items)
{
    return pj_compound(c, PJ_KIND_TUPLE, count, items);
}

pj_value *pj_list(pj_capture *c, int count, pj_value *const *items)
{
    pj_value *list = pj_virtual(c, PJ_KIND_LIST, pj_tuple(c, count, items));
    bool is_real = false;
    pj_each (place, c->lessons->real_lists)
        is_real |= list && pj_same_place(*place, list->place);
    if (!is_real)
        return list;
    pj_recipe recipe = pj_recipe_new(c, c->state.heap);
    pj_instruct(&c->guards->blob, recipe.program, PJ_I_RESULT,
                pj_define_with(&c->guards->blob, recipe.program, PJ_I_NEW_LIST, 0, NULL));
    pj_heap_drop(c, &c->state.heap, list);
    list->node = pj_run_recipe(&recipe);
    return pj_extend(c, list, count, items) ? list : NULL;
}

void pj_make_list_real(pj_capture *c, const pj_value *list)
{
    c->is_void = true;
    pj_each (known, c->lessons->real_lists)
        if (pj_same_place(*known, list->place))
            return;
    pj_push(c->arena, &c->lessons->real_lists, list->place);
}

bool pj_is_growing(const pj_capture *c, const pj_value *list)
{
    pj_each (grown, c->lessons->grown_lists)
        if (*grown == list->origin)
            return true;
    return list->kind == PJ_KIND_LIST && list->node;
}

static bool holds(const pj_value *value, const pj_node *node)
{
    for (int i = 0; i < value->count; i++)
        if (holds(value->items[i], node))
            return true;
    return value->node == node;
}

static bool is_still_held(const pj_capture *c, const pj_node *node)
{
    for (const pj_frame *frame = c->state.frame; frame; frame = frame->caller)
        for (int i = 0; i < frame->top; i++)
            if ((i >= frame->code->variable_count || pj_is_live(pj_instr_of(frame), i)) &&
                holds(frame->slots[i], node))
                return true;
    for (int i = 0; i < c->state.heap.count; i++)
        if (holds(c->state.heap.entries[i].value, node))
            return true;
    return false;
}

/* Whether boxing it now, and again later, cannot be told from boxing it once. */
static bool can_escape(const pj_capture *c, const pj_value *value)
{
    if (value->node && value->node->op == PJ_OP_VIEW)
        return !is_still_held(c, value->node);
    if (value->origin || value->node)
        return true;
    for (int i = 0; i < value->count; i++)
        if (!can_escape(c, value->items[i]))
            return false;
    return !value->place.code && value->kind != PJ_KIND_FUNCTION;
}

bool pj_extend(pj_capture *c, pj_value *list, int count, pj_value *const *items)
{
    list = pj_look_for(c, list, PJ_KIND_LIST);
    if (!list || count == 0)
        return list;
    if (pj_is_virtual(list) && pj_is_iterated(c, list)) {
        pj_make_list_real(c, list);
        return pj_decline(c, "a list grows in a loop over it");
    }
    if (pj_is_virtual(list)) {
        const pj_value *old = pj_contents(c, list);
        pj_value **all = pj_new_array(c->arena, pj_value *, old->count + count);
        for (int i = 0; i < old->count + count; i++)
            all[i] = i < old->count ? old->items[i] : items[i - old->count];
        return pj_write_place(c, list, pj_nth(0), pj_tuple(c, old->count + count, all));
    }
    if ((list->origin && !pj_is_entry_trace(list->origin)) || !pj_use_whole(c, list, true))
        return pj_decline(c, "appending to a list that is chosen while running");
    if (!pj_is_growing(c, list))
        pj_push(c->arena, &c->lessons->grown_lists, list->origin);
    pj_recipe recipe = pj_recipe_new(c, c->state.heap);
    pj_ref target = pj_box(&recipe, list);
    for (int i = 0; i < count; i++) {
        if (!can_escape(c, items[i]))
            return pj_decline(c, "a new %s is appended to a list", pj_type_name(items[i]));
        pj_instruct(&c->guards->blob, recipe.program, PJ_I_APPEND, target,
                    pj_box(&recipe, items[i]));
    }
    list->sample = items[count - 1];
    pj_node *call = pj_run_recipe(&recipe);
    if (list->node)
        pj_note_write(&c->build, call, list->node);
    else
        call->commits = c->build.committed = true;
    return true;
}

static const pj_value *virtual_items(const pj_capture *c, const pj_value *sequence)
{
    return sequence->kind == PJ_KIND_LIST || sequence->kind == PJ_KIND_DICT
               ? pj_contents(c, sequence)
               : sequence;
}

pj_node *pj_length(pj_capture *c, pj_value *value)
{
    pj_graph *graph = pj_graph_of(c);
    value = pj_look(c, value);
    if (value->kind == PJ_KIND_ARRAY && pj_rank(value->node) > 0)
        return value->node->shape->sizes[0];
    if (!pj_is_sequence(value) && value->kind != PJ_KIND_DICT)
        return pj_decline(c, "the length of a %s", pj_type_name(value));
    if (value->kind == PJ_KIND_RECORD &&
        pj_member(c, pj_class_of(c, value), "__len__")->kind == PJ_KIND_FUNCTION)
        return pj_decline(c, "the length of a tuple that defines its own");
    if (pj_is_virtual(value))
        return pj_int(graph,
                      virtual_items(c, value)->count / (value->kind == PJ_KIND_DICT ? 2 : 1));
    if (pj_is_growing(c, value)) {
        static const pj_object an_int = {.id = -1, .kind = PJ_KIND_INT, .dtype = PJ_I64};
        pj_value *length = pj_look(
            c, pj_unbox(c, pj_call_boxed(c, "builtins.len", PJ_POSITIONAL(value)), &an_int, false));
        return length ? length->node : NULL;
    }
    if (value->kind == PJ_KIND_DICT && !pj_use_whole(c, value, false))
        return NULL;
    if (value->kind == PJ_KIND_LIST)
        pj_note_read(c, value, pj_name("length"));
    int64_t length = value->origin->fact->length;
    bool is_fixed = value->origin->constant ||
                    (value->kind != PJ_KIND_LIST && length <= PJ_MAX_RANK) ||
                    value->kind == PJ_KIND_RECORD;
    if (!is_fixed)
        return pj_length_input(c, value->origin);
    pj_rely_on(c->guards, value->origin, PJ_GUARD_LENGTH);
    return pj_int(graph, length);
}

bool pj_bounds(pj_capture *c, pj_value *value, pj_value *bounds[3])
{
    static const char *const names[] = {"start", "stop", "step"};
    for (int i = 0; i < 3; i++) {
        bounds[i] = pj_look(c, value->origin ? pj_fetch(c, value, PJ_STEP_FIELD, pj_name(names[i]))
                                             : value->items[i]);
        if (!bounds[i])
            return false;
    }
    return true;
}

static int sort_count(const pj_value *sequence)
{
    return sequence->origin ? sequence->origin->fact->examples.count : 0;
}

static const pj_object *example_of(pj_capture *c, const pj_value *sequence, int sort)
{
    pj_key index = pj_nth(sequence->origin->fact->examples.items[sort]);
    const pj_trace *item = pj_trace_step(c->guards, sequence->origin, PJ_STEP_ITEM, index);
    return item ? item->fact : NULL;
}

bool pj_holds_data(pj_capture *c, const pj_value *sequence)
{
    for (int sort = 0; sort < sort_count(sequence); sort++) {
        const pj_object *item = example_of(c, sequence, sort);
        pj_kind kind = item ? item->kind : PJ_KIND_OTHER;
        if (kind != PJ_KIND_NONE && kind != PJ_KIND_INT && kind != PJ_KIND_FLOAT &&
            kind != PJ_KIND_SCALAR && kind != PJ_KIND_ARRAY && kind != PJ_KIND_RECORD &&
            kind != PJ_KIND_TUPLE)
            return false;
    }
    return sort_count(sequence) == 1 ||
           (sort_count(sequence) && sequence->origin->fact->length > FEW);
}

/* Fetches an item while running, and tries each sort that the sequence was seen to hold. */
static pj_value *fetch_item(pj_capture *c, pj_arguments subscript)
{
    const pj_value *sequence = subscript.values[0];
    bool may_branch =
        !c->other_sort && pj_instr_of(c->state.frame)->starts && c->sort < sort_count(sequence);
    const pj_object *example = example_of(c, sequence, may_branch ? c->sort : 0);
    pj_node *item = example ? pj_call_boxed(c, "operator.getitem", subscript) : NULL;
    if (may_branch && c->sort + 1 < sort_count(sequence))
        return pj_unbox_or_branch(c, item, example);
    return pj_unbox(c, item, example, false);
}

/* Numbers of one type, chosen by an index that is known only while running. */
static pj_value *select_item(pj_capture *c, const pj_value *contents, pj_node *position)
{
    pj_graph *graph = pj_graph_of(c);
    pj_value *result = NULL;
    for (int i = 0; i < contents->count; i++) {
        pj_value *item = pj_look(c, contents->items[i]);
        if (!item->node || item->node->sort != PJ_SCALAR ||
            (result && (item->kind != result->kind || item->node->dtype != result->node->dtype)))
            return NULL;
        pj_node *node =
            result ? pj_select(graph, pj_binary(graph, PJ_PRIM_EQUAL, position, pj_int(graph, i)),
                               item->node, result->node)
                   : item->node;
        result = pj_is_number(item) ? pj_number(c, node) : pj_numeric(c, node);
    }
    return result;
}

static pj_value *item_by_variable(pj_capture *c, pj_value *sequence, pj_node *position)
{
    pj_arguments subscript = PJ_POSITIONAL(sequence, pj_number(c, position));
    if (pj_is_growing(c, sequence))
        return pj_holds_data(c, sequence) ? fetch_item(c, subscript)
                                          : pj_call_through(c, "operator.getitem", subscript, true);
    pj_value *selected =
        pj_is_virtual(sequence) ? select_item(c, virtual_items(c, sequence), position) : NULL;
    if (selected)
        return selected;
    bool is_long = sequence->origin && sequence->origin->fact->length > PJ_MAX_UNROLLED;
    if ((is_long && sort_count(sequence)) || pj_holds_data(c, sequence))
        return fetch_item(c, subscript);
    int64_t index;
    if (position->has_example)
        return pj_pin(&c->build, position, &index)
                   ? pj_item_at(c, sequence, pj_int(pj_graph_of(c), index))
                   : NULL;
    c->wants_unrolling = true;
    return pj_decline(c, "a variable index into a %s of mixed types", pj_type_name(sequence));
}

pj_value *pj_item_at(pj_capture *c, pj_value *sequence, pj_node *position)
{
    if (!position)
        return NULL;
    if (sequence->kind == PJ_KIND_ARRAY)
        return pj_array_item(c, sequence, pj_number(c, position));
    if (!pj_is_const(position) || pj_is_growing(c, sequence))
        return item_by_variable(c, sequence, position);
    int64_t index = position->bits[0];
    if (pj_is_virtual(sequence))
        return virtual_items(c, sequence)->items[index];
    pj_value *item = sequence->kind == PJ_KIND_LIST
                         ? pj_read_place(c, sequence, pj_nth(index))
                         : pj_fetch(c, sequence, PJ_STEP_ITEM, pj_nth(index));
    return item && pj_is_absent(c, item) ? pj_decline(c, "an index is out of range") : item;
}

static pj_value *slice_of(pj_capture *c, pj_value *sequence, pj_value *slice)
{
    pj_value *bounds[3];
    pj_values items = {0};
    if (!pj_bounds(c, slice, bounds))
        return NULL;
    bool is_long = sequence->origin && sequence->kind != PJ_KIND_RECORD &&
                   !pj_is_growing(c, sequence) && sequence->origin->fact->length > FEW &&
                   pj_holds_data(c, sequence);
    for (int i = 0; i < 3; i++)
        is_long &= bounds[i]->kind == PJ_KIND_NONE || bounds[i]->kind == PJ_KIND_INT;
    if (is_long)
        return pj_unbox(c, pj_call_boxed(c, "operator.getitem", PJ_POSITIONAL(sequence, slice)),
                        sequence->origin->fact, false);
    if (!pj_items_of(c, sequence, &items))
        return NULL;
    int64_t step = 1;
    if ((bounds[2]->kind != PJ_KIND_NONE && !pj_constant_index(c, bounds[2], &step)) || step == 0 ||
        step < -INT32_MAX || step > INT32_MAX)
        return NULL;
    int64_t low = step < 0 ? -1 : 0;
    int64_t high = items.count + low;
    int64_t ends[2] = {step < 0 ? high : low, step < 0 ? low : high};
    for (int i = 0; i < 2; i++) {
        if (bounds[i]->kind == PJ_KIND_NONE)
            continue;
        if (!pj_constant_index(c, bounds[i], &ends[i]))
            return NULL;
        ends[i] += ends[i] < 0 ? items.count : 0;
        ends[i] = ends[i] < low ? low : ends[i] > high ? high : ends[i];
    }
    pj_values result = {0};
    for (int64_t i = ends[0]; step > 0 ? i < ends[1] : i > ends[1]; i += step)
        pj_push(c->arena, &result, items.items[i]);
    return (sequence->kind == PJ_KIND_LIST ? pj_list : pj_tuple)(c, result.count, result.items);
}

static pj_node *position_in(pj_capture *c, pj_value *sequence, pj_value *key)
{
    pj_node *index = pj_as_index(c, key);
    pj_node *length = index ? pj_length(c, sequence) : NULL;
    return length ? pj_position(&c->build, index, length) : NULL;
}

pj_value *pj_get_item(pj_capture *c, pj_value *container, pj_value *key)
{
    container = pj_look(c, container);
    pj_key name;
    if (container->kind == PJ_KIND_ARRAY)
        return pj_array_item(c, container, key);
    if (container->kind == PJ_KIND_DICT) {
        pj_value *value = pj_as_key(c, key, &name) ? pj_dict_get(c, container, name) : NULL;
        return value && pj_is_absent(c, value) ? pj_decline(c, "a key is missing") : value;
    }
    if (container->kind == PJ_KIND_INSTANCE ||
        (container->kind == PJ_KIND_RECORD &&
         pj_member(c, pj_class_of(c, container), "__getitem__")->kind == PJ_KIND_FUNCTION))
        return pj_call_special(c, "__getitem__", PJ_POSITIONAL(container, key));
    if (!pj_is_sequence(container))
        return pj_decline(c, "indexing a %s", pj_type_name(container));
    key = pj_look(c, key);
    return key->kind == PJ_KIND_SLICE ? slice_of(c, container, key)
                                      : pj_item_at(c, container, position_in(c, container, key));
}

pj_value *pj_set_item(pj_capture *c, pj_value *container, pj_value *key, pj_value *value)
{
    container = pj_look(c, container);
    pj_key name;
    if (container->kind == PJ_KIND_ARRAY)
        return pj_array_set_item(c, container, key, value) ? &c->none : NULL;
    if (container->kind == PJ_KIND_DICT)
        return pj_as_key(c, key, &name) && pj_dict_set(c, container, name, value) ? &c->none : NULL;
    if (container->kind == PJ_KIND_INSTANCE)
        return pj_replace_result(
            c, pj_call_special(c, "__setitem__", PJ_POSITIONAL(container, key, value)), &c->absent);
    pj_node *position = container->kind == PJ_KIND_LIST && !pj_is_growing(c, container)
                            ? position_in(c, container, key)
                            : NULL;
    if (!position || !pj_is_const(position)) {
        c->wants_unrolling |= position && pj_is_virtual(container);
        return pj_decline(c, "a store into a %s", pj_type_name(container));
    }
    if (container->origin)
        return pj_write_place(c, container, pj_nth(position->bits[0]), value) ? &c->none : NULL;
    const pj_value *old = pj_contents(c, container);
    pj_value *contents = pj_tuple(c, old->count, old->items);
    contents->items[position->bits[0]] = value;
    return pj_write_place(c, container, pj_nth(0), contents) ? &c->none : NULL;
}
