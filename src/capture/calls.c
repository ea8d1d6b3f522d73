/* Calls: binding arguments, and entering Python functions. */
#include <string.h>

#include "src/capture/objects.h"

enum { MAX_DEPTH = 40 };

pj_arguments pj_with_first(pj_capture *c, pj_value *first, pj_arguments arguments)
{
    pj_value **values = pj_new_array(c->arena, pj_value *, arguments.count + 1);
    values[0] = first;
    for (int i = 0; i < arguments.count; i++)
        values[i + 1] = arguments.values[i];
    arguments.values = values;
    arguments.count++;
    return arguments;
}

bool pj_add_keywords(pj_capture *c, pj_arguments *arguments, pj_value *mapping)
{
    pj_values pairs = {0};
    if (!pj_dict_pairs(c, mapping, &pairs))
        return false;
    pj_arguments old = *arguments;
    arguments->values = pj_new_array(c->arena, pj_value *, old.count + pairs.count / 2);
    arguments->names = pj_new_array(c->arena, const char *, old.keyword_count + pairs.count / 2);
    for (int i = 0; i < old.count; i++)
        arguments->values[i] = old.values[i];
    for (int i = 0; i < old.keyword_count; i++)
        arguments->names[i] = old.names[i];
    for (int i = 0; i < pairs.count; i += 2) {
        if (!pj_look_for(c, pairs.items[i], PJ_KIND_STR))
            return false;
        arguments->names[arguments->keyword_count++] = pairs.items[i]->text;
        arguments->values[arguments->count++] = pairs.items[i + 1];
    }
    return true;
}

static pj_value *part_of(pj_capture *c, pj_value *function, pj_step step, int item)
{
    return pj_look(c, function->origin ? pj_fetch(c, function, step, pj_nth(0))
                                       : function->items[item]);
}

pj_value *pj_closure_cell(pj_capture *c, pj_value *function, int index)
{
    if (function->origin)
        return pj_fetch(c, function, PJ_STEP_CELL, pj_nth(index));
    return pj_get_item(c, function->items[PJ_FN_CLOSURE], pj_int_value(c, index));
}

static pj_value *default_of(pj_capture *c, const pj_frame *frame, int parameter)
{
    const pj_code *code = frame->code;
    if (parameter >= code->positional_count)
        return pj_dict_get(c, part_of(c, frame->function, PJ_STEP_KWDEFAULTS, PJ_FN_KWDEFAULTS),
                           pj_name(code->variables[parameter]));
    pj_value *defaults = pj_look_for(
        c, part_of(c, frame->function, PJ_STEP_DEFAULTS, PJ_FN_DEFAULTS), PJ_KIND_TUPLE);
    pj_values items = {0};
    if (!defaults || !pj_items_of(c, defaults, &items))
        return NULL;
    int index = parameter - code->positional_count + items.count;
    return index >= 0 ? items.items[index] : NULL;
}

static bool bind_keyword(pj_capture *c, const pj_frame *frame, pj_value *extras, const char *name,
                         pj_value *value)
{
    const pj_code *code = frame->code;
    for (int i = code->positional_only_count; i < code->positional_count + code->keyword_only_count;
         i++) {
        if (strcmp(code->variables[i], name) == 0) {
            bool is_free = frame->slots[i] == &c->absent;
            frame->slots[i] = value;
            return is_free;
        }
    }
    return extras && pj_dict_set(c, extras, pj_name(name), value);
}

static bool bind_arguments(pj_capture *c, const pj_frame *frame, pj_arguments arguments)
{
    const pj_code *code = frame->code;
    int named = code->positional_count + code->keyword_only_count;
    int given = pj_positional_count(&arguments);
    int taken = given < code->positional_count ? given : code->positional_count;
    for (int i = 0; i < code->variable_count; i++)
        frame->slots[i] = i < taken ? arguments.values[i] : &c->absent;
    if (code->has_varargs)
        frame->slots[named] =
            pj_tuple(c, given - taken, taken < given ? arguments.values + taken : NULL);
    else if (given > taken)
        return false;
    pj_value *extras = code->has_varkeywords ? pj_dict(c, 0, NULL) : NULL;
    if (extras)
        frame->slots[named + code->has_varargs] = extras;
    for (int i = 0; i < arguments.keyword_count; i++)
        if (!bind_keyword(c, frame, extras, arguments.names[i], arguments.values[given + i]))
            return false;
    for (int i = taken; i < named; i++) {
        if (frame->slots[i] == &c->absent)
            frame->slots[i] = default_of(c, frame, i);
        if (!frame->slots[i] || pj_is_absent(c, frame->slots[i]))
            return false;
    }
    return true;
}

static pj_value *enter(pj_capture *c, pj_value *function, pj_arguments arguments)
{
    pj_value *code_object =
        pj_look_for(c, part_of(c, function, PJ_STEP_CODE, PJ_FN_CODE), PJ_KIND_CODE);
    if (!code_object)
        return NULL;
    const pj_code *code = code_object->origin->fact->code;
    const pj_frame *caller = c->state.frame;
    if (code->is_async || code->inspects_frame)
        return pj_decline(c, "`%s` is a coroutine, or looks at frames", code->name);
    if (caller->depth >= MAX_DEPTH)
        return pj_decline(c, "calls are nested too deeply");
    const pj_instr *at = pj_instr_of(caller);
    pj_frame frame = {
        .caller = caller,
        .function = function,
        .code_object = code_object,
        .code = code,
        .depth = caller->depth + 1,
        .activation = ++c->activations,
        .top = code->variable_count,
        .slots = pj_new_array(c->arena, pj_value *, code->variable_count + code->stack_size),
        .atomic = caller->atomic || !at[1].starts};
    if (!bind_arguments(c, &frame, arguments))
        return pj_decline(c, "the arguments do not fit `%s`", code->name);
    if (code->is_generator)
        return pj_generator_new(c, &frame);
    for (const pj_frame *outer = caller; outer; outer = outer->caller)
        if (outer->code == code)
            return pj_recurse(c, &frame, outer);
    c->state.frame = pj_clone(c->arena, &frame, 1);
    return &c->entered;
}

pj_value *pj_replace_result(pj_capture *c, pj_value *result, pj_value *instead)
{
    if (result != &c->entered)
        return result ? instead : NULL;
    c->state.frame->result = instead;
    c->state.frame->atomic |= instead->kind != PJ_KIND_ABSENT;
    return result;
}

static pj_value *field(pj_capture *c, const pj_value *object, const char *name)
{
    return pj_look(c, pj_fetch(c, object, PJ_STEP_FIELD, pj_name(name)));
}

static pj_value *call_partial(pj_capture *c, const pj_value *partial, pj_arguments arguments)
{
    pj_values leading = {0};
    pj_value *keywords = pj_dict(c, 0, NULL);
    if (!pj_items_of(c, field(c, partial, "args"), &leading) ||
        !pj_dict_update(c, keywords, field(c, partial, "keywords"), true))
        return NULL;
    for (int i = 0; i < leading.count; i++)
        if (pj_look(c, leading.items[i])->kind == PJ_KIND_OTHER)
            return pj_decline(c, "a partial may hold a placeholder");
    int positional = pj_positional_count(&arguments);
    for (int i = 0; i < arguments.count; i++) {
        if (i < positional)
            pj_push(c->arena, &leading, arguments.values[i]);
        else
            pj_dict_set(c, keywords, pj_name(arguments.names[i - positional]), arguments.values[i]);
    }
    pj_arguments all = {.values = leading.items, .count = leading.count};
    return pj_add_keywords(c, &all, keywords) ? pj_call(c, field(c, partial, "func"), all) : NULL;
}

static pj_value *instantiate(pj_capture *c, pj_value *class, pj_arguments arguments)
{
    pj_value *maker = pj_member(c, class, "__new__");
    pj_value *initializer = pj_member(c, class, "__init__");
    if (maker->kind == PJ_KIND_STATICMETHOD && initializer->kind == PJ_KIND_NAMED &&
        pj_member(c, class, "_fields")->kind == PJ_KIND_TUPLE)
        return pj_call(c, field(c, maker, "__func__"), pj_with_first(c, class, arguments));
    if (!pj_is_named(maker, "builtins.object.__new__") || initializer->kind != PJ_KIND_FUNCTION ||
        pj_member(c, class, "__del__")->kind != PJ_KIND_ABSENT ||
        pj_member(c, class, "__abstractmethods__")->kind != PJ_KIND_ABSENT)
        return pj_decline(c, "making an object of an unusual class");
    pj_value *object = pj_virtual(c, PJ_KIND_INSTANCE, &c->none);
    object->type = class;
    return pj_replace_result(c, pj_call(c, initializer, pj_with_first(c, object, arguments)),
                             object);
}

pj_value *pj_call(pj_capture *c, pj_value *callee, pj_arguments arguments)
{
    callee = pj_look(c, callee);
    if (!callee)
        return NULL;
    bool is_real = callee->origin;
    switch (callee->kind) {
    case PJ_KIND_FUNCTION:
        return enter(c, callee, arguments);
    case PJ_KIND_JITTED:
        return pj_call(c, field(c, callee, "__wrapped__"), arguments);
    case PJ_KIND_METHOD: {
        pj_value *self = is_real ? field(c, callee, "__self__") : callee->items[1];
        return self ? pj_call(c, is_real ? field(c, callee, "__func__") : callee->items[0],
                              pj_with_first(c, self, arguments))
                    : NULL;
    }
    case PJ_KIND_BUILTIN: {
        pj_value *self = is_real ? field(c, callee, "__self__") : callee->items[0];
        const pj_value *name =
            is_real ? pj_look_for(c, field(c, callee, "__name__"), PJ_KIND_STR) : callee;
        return self && name ? pj_call_method(c, self, pj_text(c, name), arguments) : NULL;
    }
    case PJ_KIND_NAMED:
        return pj_call_named(c, callee->text, arguments);
    case PJ_KIND_PARTIAL:
        return call_partial(c, callee, arguments);
    case PJ_KIND_CLASS:
        return instantiate(c, callee, arguments);
    case PJ_KIND_INSTANCE:
        return pj_call_special(c, "__call__", pj_with_first(c, callee, arguments));
    default:
        return pj_decline(c, "a call of a %s", pj_type_name(callee));
    }
}
