/* Calls that CPython makes for native code. The type of the result is guessed by making the same
 * call on small stand-ins, and checked each time. */
#include <string.h>

#include "src/capture/library/library.h"
#include "src/oracle/oracle.h"

enum { STAND_IN_SIZE = 3, LARGEST_EXACT = 16, MAX_NESTING = 6 };

typedef struct {
    pj_capture *c;
    bool exact; /* every size and integer so far is the real one */
} describer;

static cJSON *tagged(const char *tag, cJSON *value)
{
    cJSON *object = value ? cJSON_CreateObject() : NULL;
    if (object)
        cJSON_AddItemToObject(object, tag, value);
    return object;
}

static cJSON *code_of(pj_dtype dtype)
{
    return cJSON_CreateString((char[]){pj_dtypes[dtype].code, '\0'});
}

static int small_number(describer *d, const pj_node *node)
{
    bool is_small =
        node->has_example && node->example >= -LARGEST_EXACT && node->example <= LARGEST_EXACT;
    d->exact &= is_small && pj_is_const(node);
    return is_small ? (int)node->example : STAND_IN_SIZE;
}

static cJSON *describe_array(describer *d, const pj_node *array)
{
    int sizes[PJ_MAX_RANK] = {0};
    for (int axis = 0; axis < pj_rank(array); axis++) {
        const pj_node *size = array->shape->sizes[axis];
        sizes[axis] = small_number(d, size);
        sizes[axis] = pj_rank(array) > 4 && sizes[axis] > 1 ? 2
                      : sizes[axis]                         ? sizes[axis]
                                                            : STAND_IN_SIZE;
        d->exact &= pj_is_value(size, sizes[axis]);
    }
    cJSON *fields = cJSON_CreateArray();
    cJSON_AddItemToArray(fields, code_of(array->dtype));
    cJSON_AddItemToArray(fields, cJSON_CreateIntArray(sizes, pj_rank(array)));
    cJSON_AddItemToArray(fields, cJSON_CreateIntArray(array->shape->order, pj_rank(array)));
    return tagged("array", fields);
}

static cJSON *describe(describer *d, pj_value *value, int depth);

static cJSON *describe_all(describer *d, int count, pj_value *const *values, int depth)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < count; i++) {
        if (!cJSON_AddItemToArray(list, describe(d, values[i], depth + 1))) {
            cJSON_Delete(list);
            return NULL;
        }
    }
    return list;
}

static cJSON *describe_sequence(describer *d, pj_value *value, int depth)
{
    const char *tag = value->kind == PJ_KIND_LIST ? "list" : "tuple";
    pj_values items = {0};
    if (!pj_use_whole(d->c, value, false))
        return NULL;
    if (!pj_is_growing(d->c, value))
        return pj_items_of(d->c, value, &items)
                   ? tagged(tag, describe_all(d, items.count, items.items, depth))
                   : NULL;
    /* Only a list made here is known to hold nothing that would run the user's code. */
    pj_value *sample = value->origin ? NULL : value->sample;
    d->exact = false;
    return sample ? tagged(tag, describe_all(d, 4, (pj_value *[]){sample, sample, sample, sample},
                                             depth))
                  : NULL;
}

static cJSON *describe(describer *d, pj_value *value, int depth)
{
    pj_capture *c = d->c;
    pj_value *bounds[3];
    pj_dtype dtype;
    value = pj_look(c, value);
    switch (depth > MAX_NESTING ? PJ_KIND_OTHER : value->kind) {
    case PJ_KIND_NONE:
        return cJSON_CreateNull();
    case PJ_KIND_ELLIPSIS:
        return tagged("ellipsis", cJSON_CreateNull());
    case PJ_KIND_BOOL:
        return cJSON_CreateBool(small_number(d, value->node));
    case PJ_KIND_INT:
        return cJSON_CreateNumber(value->node->has_example ? small_number(d, value->node)
                                                           : (d->exact = false));
    case PJ_KIND_FLOAT:
        return tagged(
            "float", cJSON_CreateNumber(
                         value->node->has_example &&
                                 __builtin_fabs(pj_double_of(value->node->example)) <= LARGEST_EXACT
                             ? pj_double_of(value->node->example)
                             : 1));
    case PJ_KIND_COMPLEX:
        return tagged("complex", cJSON_CreateNumber(1));
    case PJ_KIND_STR:
        return cJSON_CreateString(pj_text(c, value));
    case PJ_KIND_SCALAR:
        return tagged("scalar", code_of(value->node->dtype));
    case PJ_KIND_ARRAY:
        return describe_array(d, value->node);
    case PJ_KIND_DTYPE:
    case PJ_KIND_NAMED:
        return pj_as_dtype(c, value, &dtype) ? tagged("dtype", code_of(dtype)) : NULL;
    case PJ_KIND_SLICE:
        return pj_bounds(c, value, bounds) ? tagged("slice", describe_all(d, 3, bounds, depth))
                                           : NULL;
    case PJ_KIND_TUPLE:
    case PJ_KIND_LIST:
        return describe_sequence(d, value, depth);
    default:
        return NULL;
    }
}

static const char *describe_call(describer *d, const char *name, pj_arguments arguments)
{
    int positional = pj_positional_count(&arguments);
    cJSON *call = cJSON_CreateArray();
    cJSON_AddItemToArray(call, cJSON_CreateString(name));
    bool ok = cJSON_AddItemToArray(call, describe_all(d, positional, arguments.values, 0));
    cJSON *keywords = cJSON_CreateObject();
    cJSON_AddItemToArray(call, keywords);
    for (int i = 0; ok && i < arguments.keyword_count; i++)
        ok = cJSON_AddItemToObject(keywords, arguments.names[i],
                                   describe(d, arguments.values[positional + i], 0));
    char *text = ok ? cJSON_PrintUnformatted(call) : NULL;
    const char *copy = text ? pj_format(d->c->arena, "%s", text) : NULL;
    cJSON_free(text);
    cJSON_Delete(call);
    return copy;
}

/* Reads [kind, type character, ...] as the fact that a client would state. */
static pj_object *read_example(pj_arena *arena, const cJSON *json, bool sizes_vary)
{
    pj_object *object = pj_new(arena, pj_object);
    const cJSON *details = json->child->next->next;
    const cJSON *item;
    object->id = -1;
    object->kind = pj_name_index(pj_kind_names, PJ_KIND_COUNT, json->child->valuestring);
    object->writeable = true;
    if (!pj_dtype_from_code(*json->child->next->valuestring, &object->dtype))
        return NULL;
    if (object->kind == PJ_KIND_ARRAY) {
        object->rank = cJSON_GetArraySize(details);
        for (int axis = 0; axis < object->rank && axis < PJ_MAX_RANK; axis++) {
            object->sizes[axis] = cJSON_GetArrayItem(details, axis)->valueint;
            object->strides[axis] = cJSON_GetArrayItem(details->next, axis)->valueint;
        }
        if (sizes_vary && object->rank == 1) {
            object->sizes[0] = STAND_IN_SIZE;
            object->strides[0] = pj_dtypes[object->dtype].size;
        }
        return object->rank <= PJ_MAX_RANK ? object : NULL;
    }
    cJSON_ArrayForEach (item, details) {
        pj_fact fact = {PJ_STEP_ITEM, pj_nth(object->length++),
                        read_example(arena, item, sizes_vary)};
        if (!fact.result)
            return NULL;
        pj_push(arena, &object->facts, fact);
    }
    return object->kind == PJ_KIND_LIST ? NULL : object;
}

pj_node *pj_call_boxed(pj_capture *c, const char *name, pj_arguments arguments)
{
    pj_blob *blob = &c->guards->blob;
    pj_recipe recipe = pj_recipe_new(c, c->state.heap);
    pj_ref *operands = pj_new_array(c->arena, pj_ref, arguments.count + 2);
    for (int i = 0; i < arguments.keyword_count; i++)
        operands[i] = pj_text_constant(blob, PJ_CONST_STR, arguments.names[i]);
    operands[1] = arguments.keyword_count ? pj_define_with(blob, recipe.program, PJ_I_NEW_TUPLE,
                                                           arguments.keyword_count, operands)
                                          : pj_constant(blob, PJ_CONST_NONE, 0, NULL);
    operands[0] = pj_text_constant(blob, PJ_CONST_NAMED, name);
    for (int i = 0; i < arguments.count; i++) {
        pj_value *value = arguments.values[i];
        if (value->kind == PJ_KIND_LIST && !pj_use_whole(c, value, false))
            return NULL;
        operands[i + 2] = pj_box(&recipe, value);
    }
    pj_instruct(blob, recipe.program, PJ_I_RESULT,
                pj_define_with(blob, recipe.program, PJ_I_CALL, arguments.count + 2, operands));
    return pj_run_recipe(&recipe);
}

pj_value *pj_call_through(pj_capture *c, const char *name, pj_arguments arguments, bool sizes_vary)
{
    describer d = {c, !sizes_vary};
    for (int i = 0; i < arguments.count; i++)
        arguments.values[i] = pj_look(c, arguments.values[i]);
    const char *call = c->state.ignored ? NULL : describe_call(&d, name, arguments);
    const char *answer = call ? pj_oracle_sample(c->arena, call) : NULL;
    cJSON *json = answer ? cJSON_Parse(answer) : NULL;
    const pj_object *example = json ? read_example(c->arena, json, sizes_vary) : NULL;
    cJSON_Delete(json);
    if (!example)
        return pj_decline(c, "%s with these arguments", name);
    return pj_unbox(c, pj_call_boxed(c, name, arguments), example, d.exact);
}
