/* Dicts whose keys are strings or small ints. */
#include "src/capture/objects.h"

bool pj_as_key(pj_capture *c, pj_value *value, pj_key *key)
{
    const int64_t largest = INT32_MAX;
    value = pj_look(c, value);
    *key = (pj_key){0};
    if (value && value->kind == PJ_KIND_STR) {
        key->text = pj_text(c, value);
        return true;
    }
    /* A key that comes in would need a variant for each value. */
    if (value && value->kind == PJ_KIND_INT && pj_is_const(value->node) &&
        value->node->bits[0] <= largest && value->node->bits[0] >= -largest) {
        key->number = value->node->bits[0];
        return true;
    }
    return pj_decline(c, "a dict key that is neither a string nor a constant int");
}

static pj_value *key_value(pj_capture *c, pj_key key)
{
    return key.text ? pj_text_value(c, PJ_KIND_STR, key.text) : pj_int_value(c, key.number);
}

static int position_of(const pj_value *pairs, pj_key key)
{
    int at = 0;
    for (; at < pairs->count; at += 2) {
        const pj_value *known = pairs->items[at];
        if (pj_key_equal(key, known->node ? pj_nth(known->node->bits[0]) : pj_name(known->text)))
            break;
    }
    return at;
}

pj_value *pj_dict_get(pj_capture *c, pj_value *dict, pj_key key)
{
    dict = pj_look_for(c, dict, PJ_KIND_DICT);
    if (!dict || dict->origin)
        return pj_read_place(c, dict, key);
    const pj_value *pairs = pj_contents(c, dict);
    int at = position_of(pairs, key);
    return at < pairs->count ? pairs->items[at + 1] : &c->absent;
}

bool pj_dict_set(pj_capture *c, pj_value *dict, pj_key key, pj_value *value)
{
    dict = pj_look_for(c, dict, PJ_KIND_DICT);
    if (!dict || dict->origin)
        return pj_write_place(c, dict, key, value);
    const pj_value *old = pj_contents(c, dict);
    int at = position_of(old, key);
    pj_value **items = pj_new_array(c->arena, pj_value *, old->count + 2);
    for (int i = 0; i < old->count; i++)
        items[i] = old->items[i];
    items[at] = at < old->count ? items[at] : key_value(c, key);
    items[at + 1] = value;
    return pj_write_place(c, dict, pj_nth(0),
                          pj_tuple(c, at < old->count ? old->count : at + 2, items));
}

pj_value *pj_dict(pj_capture *c, int count, pj_value *const *pairs)
{
    pj_value *dict = pj_virtual(c, PJ_KIND_DICT, pj_tuple(c, 0, NULL));
    pj_key key;
    for (int i = 0; i < 2 * count; i += 2)
        if (!pj_as_key(c, pairs[i], &key) || !pj_dict_set(c, dict, key, pairs[i + 1]))
            return NULL;
    return dict;
}

pj_value *pj_dict_view(pj_capture *c, pj_value *dict, const char *method)
{
    pj_value *view = pj_compound(c, PJ_KIND_DICT_VIEW, 1, &dict);
    view->text = method;
    return view;
}

bool pj_dict_pairs(pj_capture *c, pj_value *dict, pj_values *pairs)
{
    dict = pj_look_for(c, dict, PJ_KIND_DICT);
    if (!dict || !pj_use_whole(c, dict, false))
        return false;
    if (!dict->origin) {
        const pj_value *contents = pj_contents(c, dict);
        for (int i = 0; i < contents->count; i++)
            pj_push(c->arena, pairs, contents->items[i]);
        return true;
    }
    const pj_object *fact = dict->origin->fact;
    if (!fact->keys)
        return pj_decline(c, "a dict with many keys, or unusual ones, is used whole");
    pj_rely_on(c->guards, dict->origin, PJ_GUARD_KEYS);
    bool described = true;
    for (int i = 0; i < fact->length; i++) {
        pj_push(c->arena, pairs, key_value(c, fact->keys[i]));
        pj_push(c->arena, pairs, pj_read_place(c, dict, fact->keys[i]));
        described &= pairs->items[pairs->count - 1] != NULL;
    }
    return described;
}

bool pj_dict_update(pj_capture *c, pj_value *dict, pj_value *other, bool may_replace)
{
    pj_values pairs = {0};
    if (!pj_dict_pairs(c, other, &pairs))
        return false;
    for (int i = 0; i < pairs.count; i += 2) {
        pj_key key;
        pj_as_key(c, pairs.items[i], &key);
        const pj_value *old = may_replace ? &c->absent : pj_dict_get(c, dict, key);
        if (!old || !pj_is_absent(c, old) || !pj_dict_set(c, dict, key, pairs.items[i + 1]))
            return pj_decline(c, "a keyword is given twice");
    }
    return true;
}
