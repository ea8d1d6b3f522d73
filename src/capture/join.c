/* Where paths meet: the state that covers several, with block parameters where they differ. */
#include <string.h>

#include "src/capture/context.h"

typedef struct {
    const pj_node *general;
    pj_node *incoming, *param;
    bool is_size;
} binding;

typedef struct {
    pj_capture *c;
    pj_block *block;
    PJ_VEC(binding) bindings;
    bool widened;
    const pj_value *culprit;
} joiner;

static pj_node *bound(const joiner *j, pj_node *general, const pj_node *incoming, bool is_size)
{
    if (general == incoming && general->block != j->block)
        return general;
    pj_each (known, j->bindings)
        if (known->general == general && known->incoming == incoming && known->is_size == is_size)
            return known->param;
    return NULL;
}

static pj_node *bind(joiner *j, pj_node *general, pj_node *incoming, bool is_size, bool may_reuse)
{
    pj_node *param =
        may_reuse && general->block == j->block && general->op == PJ_OP_PARAM ? general : NULL;
    pj_each (known, j->bindings)
        if (known->param == param)
            param = NULL;
    if (!param) {
        param = pj_node_new(pj_graph_of(j->c), PJ_OP_PARAM, general->sort, general->dtype, 0, NULL);
        param->block = j->block;
        param->low = is_size ? 0 : INT64_MIN;
        param->high = is_size ? pj_max_size : INT64_MAX;
        j->widened = true;
    }
    pj_push(j->c->arena, &j->bindings, (binding){general, incoming, param, is_size});
    return param;
}

static pj_node *join_scalars(joiner *j, pj_node *general, pj_node *incoming, bool is_size)
{
    pj_node *param = bound(j, general, incoming, is_size);
    return param ? param : bind(j, general, incoming, is_size, is_size == (general->low == 0));
}

static unsigned array_flags(const joiner *j, pj_node *array)
{
    if (array->op == PJ_OP_PARAM)
        return array->axes;
    return (pj_is_dense(pj_graph_of(j->c), array) ? PJ_PARAM_DENSE : 0) |
           (pj_is_writeable(j->c, array) ? 0 : PJ_PARAM_READ_ONLY);
}

static bool same_order(const pj_shape *a, const pj_shape *b)
{
    unsigned units = 0;
    for (int axis = 0; axis < a->rank; axis++)
        units |= (unsigned)(pj_is_value(a->sizes[axis], 1) && pj_is_value(b->sizes[axis], 1))
                 << axis;
    pj_shape first = pj_without_axes(a, units);
    pj_shape second = pj_without_axes(b, units);
    return memcmp(first.order, second.order, sizeof first.order) == 0;
}

static pj_node *join_arrays(joiner *j, pj_node *general, pj_node *incoming)
{
    pj_node *param = bound(j, general, incoming, false);
    if (param)
        return param;
    if (pj_rank(general) != pj_rank(incoming) || !same_order(general->shape, incoming->shape))
        return NULL;
    unsigned old = array_flags(j, general);
    unsigned other = array_flags(j, incoming);
    unsigned flags = (old & other & PJ_PARAM_DENSE) | ((old | other) & PJ_PARAM_READ_ONLY);
    bool unchanged = flags == old;
    pj_shape shape = *general->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.sizes[axis] = join_scalars(j, shape.sizes[axis], incoming->shape->sizes[axis], true);
        if (!(flags & PJ_PARAM_DENSE))
            shape.strides[axis] =
                join_scalars(j, shape.strides[axis], incoming->shape->strides[axis], false);
        unchanged &= shape.sizes[axis] == general->shape->sizes[axis] &&
                     shape.strides[axis] == general->shape->strides[axis];
    }
    if (flags & PJ_PARAM_DENSE)
        pj_make_dense(pj_graph_of(j->c), &shape, general->dtype);
    /* A wider array is a new parameter, so that a join that fails later leaves the old one whole.
     */
    param = bind(j, general, incoming, false, unchanged);
    param->shape = pj_clone(j->c->arena, &shape, 1);
    param->axes = flags;
    return param;
}

static pj_value *join_values(joiner *j, pj_value *general, pj_value *incoming);

static pj_value *join_items(joiner *j, pj_value *general, const pj_value *incoming)
{
    if (general->origin || incoming->origin || general->count != incoming->count ||
        general->type != incoming->type)
        return NULL;
    pj_value *result = general;
    for (int i = 0; i < general->count; i++) {
        pj_value *item = join_values(j, general->items[i], incoming->items[i]);
        if (!item)
            return NULL;
        if (item != general->items[i] && result == general) {
            result = pj_clone(j->c->arena, general, 1);
            result->items = pj_clone(j->c->arena, general->items, general->count);
        }
        result->items[i] = item;
    }
    return result;
}

/* A real tuple as one whose items can be joined one by one. */
static pj_value *unpacked(joiner *j, pj_value *tuple)
{
    const int most = 16;
    if (!tuple->origin || tuple->origin->fact->length > most)
        return tuple;
    pj_rely_on(j->c->guards, tuple->origin, PJ_GUARD_LENGTH);
    int count = (int)tuple->origin->fact->length;
    pj_value **items = pj_new_array(j->c->arena, pj_value *, count);
    for (int i = 0; i < count; i++)
        items[i] = pj_fetch(j->c, tuple, PJ_STEP_ITEM, pj_nth(i));
    pj_value *result = pj_compound(j->c, PJ_KIND_TUPLE, count, items);
    return result ? result : tuple;
}

static pj_value *join_nodes(joiner *j, pj_value *general, const pj_value *incoming)
{
    if (!incoming->node || general->node->dtype != incoming->node->dtype)
        return NULL;
    pj_node *node = general->kind == PJ_KIND_ARRAY
                        ? join_arrays(j, general->node, incoming->node)
                        : join_scalars(j, general->node, incoming->node, false);
    if (!node || node == general->node)
        return node ? general : NULL;
    pj_value *result = pj_value_new(j->c, general->kind);
    result->node = node;
    result->sample = general->sample ? general->sample : incoming->sample;
    return result;
}

static pj_value *join_values(joiner *j, pj_value *general, pj_value *incoming)
{
    pj_capture *c = j->c;
    if (general->origin && general->origin == incoming->origin)
        return general;
    general = pj_look(c, general);
    incoming = pj_look(c, incoming);
    if (general->kind != incoming->kind)
        return NULL;
    if (general->node)
        return join_nodes(j, general, incoming);
    if (general == incoming && !general->count)
        return general;
    switch (general->kind) {
    case PJ_KIND_TUPLE:
        return join_items(j, unpacked(j, general), unpacked(j, incoming));
    case PJ_KIND_BUILTIN:
        return general->origin || incoming->origin || strcmp(general->text, incoming->text) != 0
                   ? NULL
                   : join_items(j, general, incoming);
    case PJ_KIND_RECORD:
    case PJ_KIND_SLICE:
    case PJ_KIND_RANGE:
    case PJ_KIND_METHOD:
        return join_items(j, general, incoming);
    case PJ_KIND_STR:
        return strcmp(pj_text(c, general), pj_text(c, incoming)) == 0 ? general : NULL;
    case PJ_KIND_NAMED:
        return pj_is_named(general, incoming->text) ? general : NULL;
    case PJ_KIND_DTYPE:
        return general->dtype == incoming->dtype ? general : NULL;
    default:
        return general == incoming ? general : NULL;
    }
}

static bool join_frames(joiner *j, pj_frame *general, const pj_frame *incoming)
{
    if (general->activation != incoming->activation || general->top != incoming->top)
        return false;
    for (int i = 0; i < general->top; i++) {
        pj_value *old = general->slots[i];
        if (i < general->code->variable_count && !pj_is_live(pj_instr_of(general), i)) {
            bool is_kept = old->origin && old->origin == incoming->slots[i]->origin;
            general->slots[i] = is_kept ? old : &j->c->absent;
        } else {
            general->slots[i] = join_values(j, old, incoming->slots[i]);
        }
        if (!general->slots[i])
            return false;
    }
    return true;
}

static bool same_keys(const pj_value *pairs, const pj_value *others)
{
    for (int i = 0; i < pairs->count && i < others->count; i += 2)
        if (pairs->items[i]->node != others->items[i]->node)
            return false;
    return true;
}

static bool join_place(joiner *j, pj_heap general, pj_heap incoming, const pj_heap_entry *place,
                       pj_heap *result)
{
    pj_value *owner = place->owner;
    /* What exists on one path alone cannot be reached from here on. */
    if (!owner->origin &&
        !(pj_heap_find(general, owner, pj_nth(0)) && pj_heap_find(incoming, owner, pj_nth(0))))
        return true;
    pj_value *old = pj_heap_read(j->c, general, owner, place->key);
    pj_value *other = pj_heap_read(j->c, incoming, owner, place->key);
    bool fits =
        old && other && (owner->origin || owner->kind != PJ_KIND_DICT || same_keys(old, other));
    pj_value *value = fits ? join_values(j, old, other) : NULL;
    if (!value) {
        j->culprit = owner;
        return false;
    }
    j->widened |= !pj_heap_find(general, owner, place->key);
    ((pj_heap_entry *)result->entries)[result->count++] = (pj_heap_entry){owner, place->key, value};
    return true;
}

static bool adds_key(joiner *j, const pj_heap_entry *place)
{
    pj_value *before = pj_heap_read(j->c, (pj_heap){0}, place->owner, place->key);
    return !before || pj_is_absent(j->c, before);
}

/* Dicts and objects remember the order in which they gained their keys. */
static bool add_keys_alike(joiner *j, pj_heap general, pj_heap incoming)
{
    for (int i = 0; i < general.count; i++) {
        const pj_heap_entry *first = &general.entries[i];
        for (const pj_heap_entry *next = first + 1; next < general.entries + general.count; next++)
            if (next->owner == first->owner &&
                pj_heap_position(incoming, first->owner, first->key) >
                    pj_heap_position(incoming, next->owner, next->key) &&
                adds_key(j, first) && adds_key(j, next))
                return false;
    }
    return true;
}

static bool join_heaps(joiner *j, pj_heap *general, pj_heap incoming)
{
    if (!add_keys_alike(j, *general, incoming))
        return false;
    pj_heap result = {pj_new_array(j->c->arena, pj_heap_entry, general->count + incoming.count), 0};
    for (int i = 0; i < general->count; i++)
        if (!join_place(j, *general, incoming, &general->entries[i], &result))
            return false;
    j->widened |= result.count < general->count;
    for (int i = 0; i < incoming.count; i++) {
        const pj_heap_entry *place = &incoming.entries[i];
        if (!pj_heap_find(*general, place->owner, place->key) &&
            !join_place(j, *general, incoming, place, &result))
            return false;
    }
    *general = result;
    return true;
}

bool pj_absorb(pj_capture *c, pj_state *general, const pj_state *incoming, pj_fit *fit)
{
    joiner j = {.c = c, .block = general->block};
    pj_state wider = pj_state_copy(c, general);
    bool fits = general->ignored == incoming->ignored &&
                join_frames(&j, wider.frame, incoming->frame) &&
                join_heaps(&j, &wider.heap, incoming->heap);
    *fit = (pj_fit){.widened = j.widened, .culprit = j.culprit};
    if (!fits)
        return false;
    if (wider.resume != incoming->resume)
        wider.resume = NULL;
    *general = wider;
    pj_each (known, j.bindings) {
        pj_push(c->arena, &fit->params, known->param);
        pj_push(c->arena, &fit->arguments, known->incoming);
    }
    return true;
}
