/* The model of Python's mutable objects. */
#include <string.h>

#include "src/capture/context.h"

pj_frame *pj_frame_copy(pj_capture *c, const pj_frame *frame)
{
    pj_frame *copy = pj_clone(c->arena, (pj_frame *)frame, 1);
    copy->slots =
        pj_new_array(c->arena, pj_value *, frame->code->variable_count + frame->code->stack_size);
    for (int i = 0; i < frame->top; i++)
        copy->slots[i] = frame->slots[i];
    return copy;
}

pj_state pj_state_copy(pj_capture *c, const pj_state *state)
{
    pj_state copy = *state;
    copy.frame = pj_frame_copy(c, state->frame);
    return copy;
}

int pj_heap_position(pj_heap heap, const pj_value *owner, pj_key key)
{
    int at = 0;
    while (at < heap.count &&
           !(heap.entries[at].owner == owner && pj_key_equal(heap.entries[at].key, key)))
        at++;
    return at;
}

pj_value *pj_heap_find(pj_heap heap, const pj_value *owner, pj_key key)
{
    int at = pj_heap_position(heap, owner, key);
    return at < heap.count ? heap.entries[at].value : NULL;
}

static void put(pj_capture *c, pj_value *owner, pj_key key, pj_value *value)
{
    pj_heap *heap = &c->state.heap;
    int at = pj_heap_position(*heap, owner, key);
    pj_heap_entry *entries = pj_new_array(c->arena, pj_heap_entry, heap->count + 1);
    for (int i = 0; i < heap->count; i++)
        entries[i] = heap->entries[i];
    entries[at] = (pj_heap_entry){owner, key, value};
    *heap = (pj_heap){entries, heap->count + (at == heap->count)};
}

void pj_heap_drop(pj_capture *c, pj_heap *heap, const pj_value *owner)
{
    pj_heap_entry *entries = pj_new_array(c->arena, pj_heap_entry, heap->count);
    int count = 0;
    for (int i = 0; i < heap->count; i++)
        if (heap->entries[i].owner != owner)
            entries[count++] = heap->entries[i];
    *heap = (pj_heap){entries, count};
}

static void note_access(pj_capture *c, pj_access access)
{
    pj_each (known, c->accesses)
        if (known->owner == access.owner && known->written == access.written &&
            known->any_key == access.any_key && pj_key_equal(known->key, access.key))
            return;
    access.place = pj_resumable_place(c);
    pj_push(c->arena, &c->accesses, access);
}

void pj_note_read(pj_capture *c, const pj_value *owner, pj_key key)
{
    note_access(c, (pj_access){.owner = owner->origin, .key = key});
}

pj_value *pj_heap_read(pj_capture *c, pj_heap heap, pj_value *owner, pj_key key)
{
    pj_value *value = pj_heap_find(heap, owner, key);
    if (value || !owner->origin)
        return value ? value : &c->absent;
    pj_note_read(c, owner, key);
    pj_step step = owner->kind == PJ_KIND_DICT   ? PJ_STEP_KEY
                   : owner->kind == PJ_KIND_LIST ? PJ_STEP_ITEM
                   : owner->kind == PJ_KIND_CELL ? PJ_STEP_CONTENTS
                                                 : PJ_STEP_FIELD;
    return pj_fetch(c, owner, step, key);
}

pj_value *pj_read_place(pj_capture *c, pj_value *owner, pj_key key)
{
    return owner ? pj_heap_read(c, c->state.heap, owner, key) : NULL;
}

bool pj_write_place(pj_capture *c, pj_value *owner, pj_key key, pj_value *value)
{
    if (!owner || !value)
        return false;
    if (owner->origin && !pj_is_entry_trace(owner->origin))
        return pj_decline(c, "a store to an object that is chosen while running");
    if (owner->origin)
        note_access(c, (pj_access){.owner = owner->origin, .key = key, .written = true});
    put(c, owner, key, value);
    return true;
}

/* Whether a store to a real dict leaves its keys as they were. */
static bool keeps_keys(pj_capture *c, const pj_heap_entry *store)
{
    const pj_object *fact = store->owner->origin->fact;
    for (int i = 0; fact->keys && i < fact->length; i++) {
        if (pj_key_equal(fact->keys[i], store->key)) {
            pj_rely_on(c->guards, store->owner->origin, PJ_GUARD_KEYS);
            return true;
        }
    }
    return false;
}

bool pj_use_whole(pj_capture *c, pj_value *owner, bool changes_it)
{
    if (!owner->origin || owner->kind == PJ_KIND_TUPLE || owner->kind == PJ_KIND_RECORD)
        return true;
    for (int i = 0; i < c->state.heap.count; i++)
        if (c->state.heap.entries[i].owner == owner && !keeps_keys(c, &c->state.heap.entries[i]))
            return pj_decline(c, "a %s is used whole after a store to it", pj_type_name(owner));
    note_access(c, (pj_access){.owner = owner->origin, .any_key = true, .written = changes_it});
    return true;
}

pj_value *pj_virtual(pj_capture *c, pj_kind kind, pj_value *contents)
{
    if (!contents)
        return NULL;
    pj_value *value = pj_value_new(c, kind);
    value->place = pj_place_of(c->state.frame);
    put(c, value, pj_nth(0), contents);
    return value;
}

pj_value *pj_contents(const pj_capture *c, const pj_value *virtual)
{
    return pj_heap_find(c->state.heap, virtual, pj_nth(0));
}

static bool may_collide(const pj_access *write, const pj_access *other)
{
    return write->written && write->owner != other->owner &&
           write->owner->fact->kind == other->owner->fact->kind &&
           (write->any_key || other->any_key || pj_key_equal(write->key, other->key));
}

void pj_guard_aliasing(pj_capture *c)
{
    PJ_VEC(pj_trace *) done = {0};
    pj_each (write, c->accesses) {
        pj_each (other, c->accesses) {
            if (!may_collide(write, other))
                continue;
            if (!pj_is_entry_trace(other->owner)) {
                pj_break_at(c, write->place,
                            "a store may change an object that is chosen while running");
                continue;
            }
            bool known = false;
            for (int i = 0; i < done.count; i++)
                known |= done.items[i] == write->owner && done.items[i ^ 1] == other->owner;
            if (known)
                continue;
            pj_push(c->arena, &done, write->owner);
            pj_push(c->arena, &done, other->owner);
            pj_rely_on_identity(c->guards, write->owner, other->owner);
        }
    }
}
