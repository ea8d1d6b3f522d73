/* Boxing: the instructions that make a real Python object of an abstract value. */
#include "src/capture/context.h"

struct pj_boxed {
    const void *identity;
    pj_ref ref;
};

static pj_blob *blob_of(const pj_recipe *recipe)
{
    return &recipe->capture->guards->blob;
}

#define define(recipe, ...) pj_define(blob_of(recipe), (recipe)->program, __VA_ARGS__)
#define instruct(recipe, ...) pj_instruct(blob_of(recipe), (recipe)->program, __VA_ARGS__)

pj_recipe pj_recipe_new(pj_capture *c, pj_heap heap)
{
    return (pj_recipe){.capture = c, .heap = heap, .program = pj_program_new(&c->guards->blob)};
}

static pj_ref simple(const pj_recipe *recipe, pj_const_op op)
{
    return pj_constant(blob_of(recipe), op, 0, NULL);
}

static pj_ref text(const pj_recipe *recipe, const char *string)
{
    return pj_text_constant(blob_of(recipe), PJ_CONST_STR, string);
}

static pj_ref named(const pj_recipe *recipe, const char *name)
{
    return pj_text_constant(blob_of(recipe), PJ_CONST_NAMED, name);
}

static pj_ref remember(pj_recipe *recipe, const void *identity, pj_ref ref)
{
    pj_push(recipe->capture->arena, &recipe->boxed, (struct pj_boxed){identity, ref});
    return ref;
}

static const struct pj_boxed *recall(const pj_recipe *recipe, const void *identity)
{
    pj_each (boxed, recipe->boxed)
        if (boxed->identity == identity)
            return boxed;
    return NULL;
}

/* Hands a node to the recipe, and returns its place in `out`. */
static int64_t pass(pj_recipe *recipe, pj_node *node)
{
    pj_push(recipe->capture->arena, &recipe->values, node);
    recipe->words += pj_word_count(node);
    return recipe->words - pj_word_count(node);
}

static pj_ref box_array(pj_recipe *recipe, pj_node *array)
{
    const struct pj_boxed *known = recall(recipe, array);
    if (known)
        return known->ref;
    /* The base of a view is the array that it was taken from. */
    if (array->op == PJ_OP_VIEW && (pj_ops[pj_root(array)->op].effects & PJ_FRESH))
        box_array(recipe, pj_root(array));
    int64_t word = pass(recipe, array);
    return remember(recipe, array,
                    define(recipe, PJ_I_GET_ARRAY, array->dtype, pj_rank(array), false, word));
}

static pj_ref box_all(pj_recipe *recipe, pj_instruction op, int count, pj_value *const *items)
{
    pj_ref *refs = pj_new_array(recipe->capture->arena, pj_ref, count);
    for (int i = 0; i < count; i++)
        refs[i] = pj_box(recipe, items[i]);
    return pj_define_with(blob_of(recipe), recipe->program, op, count, refs);
}

static pj_ref box_call(pj_recipe *recipe, const char *name, pj_ref keywords, int count,
                       pj_value *const *items)
{
    pj_ref *refs = pj_new_array(recipe->capture->arena, pj_ref, count + 2);
    refs[0] = named(recipe, name);
    refs[1] = keywords;
    for (int i = 0; i < count; i++)
        refs[i + 2] = pj_box(recipe, items[i]);
    return pj_define_with(blob_of(recipe), recipe->program, PJ_I_CALL, count + 2, refs);
}

pj_ref pj_box_globals(pj_recipe *recipe, pj_value *function)
{
    while (!function->origin)
        function = function->items[PJ_FN_MAKER];
    return define(recipe, PJ_I_STEP, PJ_STEP_GLOBALS, pj_box(recipe, function),
                  simple(recipe, PJ_CONST_NONE));
}

static pj_ref box_function(pj_recipe *recipe, pj_value *function)
{
    pj_ref parts[PJ_FN_ITEMS];
    for (int i = 0; i < PJ_FN_ITEMS; i++)
        parts[i] = i == PJ_FN_MAKER ? pj_box_globals(recipe, function)
                                    : pj_box(recipe, function->items[i]);
    pj_ref ref = pj_define_with(blob_of(recipe), recipe->program, PJ_I_NEW_FUNCTION,
                                PJ_FN_ANNOTATIONS, parts);
    pj_kind annotations = function->items[PJ_FN_ANNOTATIONS]->kind;
    if (annotations != PJ_KIND_NONE)
        instruct(recipe, PJ_I_SET_ATTR, ref,
                 text(recipe, annotations == PJ_KIND_FUNCTION ? "__annotate__" : "__annotations__"),
                 parts[PJ_FN_ANNOTATIONS]);
    return ref;
}

/* It is entered if the state is inside its block. */
static pj_ref box_errstate(pj_recipe *recipe, pj_value *value, const pj_value *contents)
{
    int count = value->count / 2;
    pj_ref names = box_all(recipe, PJ_I_NEW_TUPLE, count, value->items);
    pj_ref ref = box_call(recipe, "numpy.errstate", names, count, value->items + count);
    if (contents->kind == PJ_KIND_INT) {
        pj_ref enter = define(recipe, PJ_I_GET_ATTR, ref, text(recipe, "__enter__"));
        define(recipe, PJ_I_CALL, enter, simple(recipe, PJ_CONST_NONE));
    }
    return ref;
}

static void fill(pj_recipe *recipe, const pj_value *value, pj_ref ref, pj_value *contents)
{
    if (value->kind == PJ_KIND_CELL && contents->kind != PJ_KIND_ABSENT)
        instruct(recipe, PJ_I_SET_CELL, ref, pj_box(recipe, contents));
    for (int i = 0; value->kind == PJ_KIND_LIST && i < contents->count; i++)
        instruct(recipe, PJ_I_APPEND, ref, pj_box(recipe, contents->items[i]));
    for (int i = 0; value->kind == PJ_KIND_DICT && i < contents->count; i += 2) {
        pj_ref key = pj_box(recipe, contents->items[i]);
        instruct(recipe, PJ_I_SET_ITEM, ref, key, pj_box(recipe, contents->items[i + 1]));
    }
    for (int i = 0; value->kind == PJ_KIND_INSTANCE && i < recipe->heap.count; i++) {
        const pj_heap_entry *entry = &recipe->heap.entries[i];
        if (entry->owner == value && entry->key.text)
            instruct(recipe, PJ_I_SET_ATTR, ref, text(recipe, entry->key.text),
                     pj_box(recipe, entry->value));
    }
}

/* Containers are made empty and then filled, as they may hold themselves. */
static pj_ref box_virtual(pj_recipe *recipe, pj_value *value)
{
    pj_value *contents = pj_heap_find(recipe->heap, value, pj_nth(0));
    if (!contents || value->kind == PJ_KIND_GENERATOR) {
        pj_break_at(recipe->capture, value->place,
                    contents ? "a generator outlives compiled code"
                             : "an iterator is used in two places");
        return simple(recipe, PJ_CONST_NONE);
    }
    if (value->kind == PJ_KIND_ITERATOR)
        return define(recipe, PJ_I_NEW_ITERATOR, pj_box(recipe, contents));
    if (value->kind == PJ_KIND_ERRSTATE)
        return box_errstate(recipe, value, contents);
    pj_ref ref =
        value->kind == PJ_KIND_CELL ? define(recipe, PJ_I_NEW_CELL, simple(recipe, PJ_CONST_ABSENT))
        : value->kind == PJ_KIND_INSTANCE
            ? define(recipe, PJ_I_NEW_INSTANCE, pj_box(recipe, value->type))
            : box_all(recipe, value->kind == PJ_KIND_LIST ? PJ_I_NEW_LIST : PJ_I_NEW_DICT, 0, NULL);
    fill(recipe, value, remember(recipe, value, ref), contents);
    return ref;
}

static pj_ref box_method(pj_recipe *recipe, const pj_value *value)
{
    return define(recipe, PJ_I_GET_ATTR, pj_box(recipe, value->items[0]),
                  text(recipe, value->text));
}

static pj_ref box_compound(pj_recipe *recipe, pj_value *value)
{
    pj_value **items = value->items;
    if (value->kind == PJ_KIND_DICT_VIEW)
        return define(recipe, PJ_I_CALL, box_method(recipe, value), simple(recipe, PJ_CONST_NONE));
    if (value->kind == PJ_KIND_RANGE || value->kind == PJ_KIND_SUPER)
        return box_call(recipe, value->kind == PJ_KIND_RANGE ? "builtins.range" : "builtins.super",
                        simple(recipe, PJ_CONST_NONE), value->count, items);
    switch (value->kind) {
    case PJ_KIND_TUPLE:
        return box_all(recipe, PJ_I_NEW_TUPLE, value->count, items);
    case PJ_KIND_RECORD:
        return define(recipe, PJ_I_NEW_RECORD, pj_box(recipe, value->type),
                      box_all(recipe, PJ_I_NEW_TUPLE, value->count, items));
    case PJ_KIND_SLICE:
        return box_all(recipe, PJ_I_NEW_SLICE, 3, items);
    case PJ_KIND_METHOD:
        return box_all(recipe, PJ_I_NEW_METHOD, 2, items);
    case PJ_KIND_BUILTIN:
        return box_method(recipe, value);
    case PJ_KIND_FUNCTION:
        return box_function(recipe, value);
    default:
        return box_virtual(recipe, value);
    }
}

pj_ref pj_box_scalar(pj_recipe *recipe, pj_kind kind, pj_node *node)
{
    return define(recipe, kind == PJ_KIND_SCALAR ? PJ_I_GET_SCALAR : PJ_I_GET_NUMBER, node->dtype,
                  pass(recipe, node));
}

static pj_ref box_new(pj_recipe *recipe, pj_value *value)
{
    pj_node *node = value->node;
    if (value->origin)
        return define(recipe, PJ_I_GET_OBJECT,
                      pass(recipe, pj_matched_object(recipe->capture, value->origin)));
    if (!node)
        return box_compound(recipe, value);
    if (node->sort == PJ_OBJECT)
        return define(recipe, PJ_I_GET_OBJECT, pass(recipe, node));
    if (value->kind != PJ_KIND_SCALAR && pj_is_const(node))
        return pj_number_constant(blob_of(recipe), node->dtype, node->bits);
    return pj_box_scalar(recipe, value->kind, node);
}

pj_ref pj_box(pj_recipe *recipe, pj_value *value)
{
    if (value->origin && pj_is_entry_trace(value->origin))
        return pj_trace_ref(recipe->capture->guards, value->origin, recipe->program);
    switch (value->origin ? PJ_KIND_UNSEEN : value->kind) {
    case PJ_KIND_ABSENT:
        return simple(recipe, PJ_CONST_ABSENT);
    case PJ_KIND_NONE:
        return simple(recipe, PJ_CONST_NONE);
    case PJ_KIND_STR:
        return text(recipe, value->text);
    case PJ_KIND_BIGINT:
        return pj_text_constant(blob_of(recipe), PJ_CONST_BIGINT, value->text);
    case PJ_KIND_NAMED:
        return named(recipe, value->text);
    case PJ_KIND_DTYPE:
        return pj_constant(blob_of(recipe), PJ_CONST_DTYPE, PJ_WORDS(value->dtype));
    case PJ_KIND_ARRAY:
        return box_array(recipe, value->node);
    default: {
        const struct pj_boxed *known = recall(recipe, value);
        if (known)
            return known->ref;
        pj_ref ref = box_new(recipe, value);
        /* One of its own parts may have held it, and made it first. */
        known = recall(recipe, value);
        return known ? known->ref : remember(recipe, value, ref);
    }
    }
}

pj_node *pj_run_recipe(pj_recipe *recipe)
{
    pj_node *call = pj_emit(&recipe->capture->build, PJ_OP_CALL, PJ_OBJECT, PJ_BOOL,
                            recipe->values.count, recipe->values.items);
    call->index = recipe->program->index;
    return call;
}
