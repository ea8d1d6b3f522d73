/* Attributes and globals, looked up as CPython does it. */
#include <string.h>

#include "src/capture/objects.h"
#include "src/oracle/oracle.h"

pj_value *pj_class_of(pj_capture *c, pj_value *object)
{
    return object->origin
               ? pj_look_for(c, pj_fetch(c, object, PJ_STEP_TYPE, pj_nth(0)), PJ_KIND_CLASS)
               : object->type;
}

/* Never NULL: until the client has described it, the pass is void and anything will do. */
pj_value *pj_member(pj_capture *c, pj_value *class, const char *name)
{
    pj_value *member = pj_look(c, pj_fetch(c, class, PJ_STEP_MEMBER, pj_name(name)));
    return member ? member : &c->absent;
}

bool pj_overrides(pj_capture *c, pj_value *class, const char *name)
{
    pj_kind kind = pj_member(c, class, name)->kind;
    return kind != PJ_KIND_ABSENT && kind != PJ_KIND_NAMED && kind != PJ_KIND_OTHER;
}

pj_value *pj_bound_builtin(pj_capture *c, pj_value *self, const char *name)
{
    pj_value *method = pj_compound(c, PJ_KIND_BUILTIN, 1, &self);
    method->text = name;
    return method;
}

static pj_value *field(pj_capture *c, const pj_value *object, const char *name)
{
    return pj_fetch(c, object, PJ_STEP_FIELD, pj_name(name));
}

static pj_value *present(pj_capture *c, pj_value *value, const char *name)
{
    return value && pj_is_absent(c, value)
               ? pj_decline(c, "`%s` is not found by an ordinary look-up", name)
               : value;
}

static pj_value *dict_of(pj_capture *c, const pj_value *object)
{
    return pj_look(c, pj_fetch(c, object, PJ_STEP_DICT, pj_nth(0)));
}

/* Whether a class's member may take over reading or writing in ways that are not modelled. */
static bool is_unknown_descriptor(pj_capture *c, pj_value *member)
{
    if (member->kind == PJ_KIND_INSTANCE)
        return pj_member(c, pj_class_of(c, member), "__get__")->kind != PJ_KIND_ABSENT ||
               pj_member(c, pj_class_of(c, member), "__set__")->kind != PJ_KIND_ABSENT;
    return member->kind == PJ_KIND_OTHER || member->kind == PJ_KIND_NAMED ||
           member->kind == PJ_KIND_PARTIAL;
}

static pj_value *bind_member(pj_capture *c, pj_value *member, pj_value *self, pj_value *class,
                             const char *name)
{
    switch (member->kind) {
    case PJ_KIND_FUNCTION:
    case PJ_KIND_JITTED:
        return self ? pj_compound(c, PJ_KIND_METHOD, 2, (pj_value *[]){member, self}) : member;
    case PJ_KIND_STATICMETHOD:
        return field(c, member, "__func__");
    case PJ_KIND_CLASSMETHOD:
        return pj_compound(
            c, PJ_KIND_METHOD, 2,
            (pj_value *[]){pj_look_for(c, field(c, member, "__func__"), PJ_KIND_FUNCTION), class});
    case PJ_KIND_PROPERTY:
        return self ? pj_call(c, field(c, member, "fget"), PJ_POSITIONAL(self)) : member;
    default:
        return member->kind == PJ_KIND_GETTER || is_unknown_descriptor(c, member)
                   ? pj_decline(c, "`%s` is a descriptor", name)
                   : present(c, member, name);
    }
}

static pj_value *record_field(pj_capture *c, pj_value *record, const char *name)
{
    pj_values names = {0};
    if (record->origin)
        return field(c, record, name);
    if (!pj_items_of(c, pj_member(c, record->type, "_fields"), &names))
        return NULL;
    for (int i = 0; i < names.count && i < record->count; i++) {
        const pj_value *text = pj_look_for(c, names.items[i], PJ_KIND_STR);
        if (text && strcmp(pj_text(c, text), name) == 0)
            return record->items[i];
    }
    return &c->absent;
}

/* What the object itself holds under a name. */
static pj_value *own_value(pj_capture *c, pj_value *object, const pj_value *member,
                           const char *name)
{
    if (member->kind == PJ_KIND_GETTER && object->kind == PJ_KIND_RECORD)
        return record_field(c, object, name);
    if (member->kind == PJ_KIND_GETTER || !object->origin)
        return pj_read_place(c, object, pj_name(name));
    pj_value *dict = dict_of(c, object);
    return dict && dict->kind == PJ_KIND_DICT ? pj_read_place(c, dict, pj_name(name)) : dict;
}

static pj_value *instance_attribute(pj_capture *c, pj_value *object, const char *name)
{
    pj_value *class = pj_class_of(c, object);
    if (pj_member(c, class, "__getattribute__")->kind == PJ_KIND_FUNCTION)
        return pj_decline(c, "a class defines __getattribute__");
    pj_value *member = pj_member(c, class, name);
    if (member->kind != PJ_KIND_PROPERTY && !is_unknown_descriptor(c, member)) {
        pj_value *own = own_value(c, object, member, name);
        if (!own || !pj_is_absent(c, own) || member->kind == PJ_KIND_GETTER)
            return present(c, own, name);
    }
    if (member->kind == PJ_KIND_PROPERTY &&
        pj_member(c, class, "__getattr__")->kind != PJ_KIND_ABSENT)
        return pj_decline(c, "a property of a class that defines __getattr__");
    return bind_member(c, member, object, class, name);
}

static bool is_one_of(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (strcmp(name, *names) == 0)
            return true;
    return false;
}

static pj_value *builtin_attribute(pj_capture *c, pj_value *object, const char *name)
{
    static const char *const list_methods[] = {"append", "extend", NULL};
    static const char *const dict_methods[] = {"get", "keys", "values", "items", NULL};
    static const char *const ufunc_methods[] = {"reduce", "outer", "accumulate", NULL};
    pj_graph *graph = pj_graph_of(c);
    bool is_real = strcmp(name, "real") == 0;
    if ((object->kind == PJ_KIND_LIST && is_one_of(name, list_methods)) ||
        (object->kind == PJ_KIND_DICT && is_one_of(name, dict_methods)))
        return pj_bound_builtin(c, object, name);
    if (object->kind == PJ_KIND_COMPLEX && (is_real || strcmp(name, "imag") == 0))
        return pj_number(
            c, pj_pure(graph, is_real ? PJ_PRIM_REAL : PJ_PRIM_IMAG, PJ_F64, 1, &object->node));
    if (object->kind == PJ_KIND_NAMED && is_one_of(name, ufunc_methods) &&
        pj_oracle_arity(object->text) == 2)
        return pj_text_value(c, PJ_KIND_NAMED, pj_format(c->arena, "%s.%s", object->text, name));
    if (object->kind == PJ_KIND_DTYPE) {
        const pj_dtype_info *info = &pj_dtypes[object->dtype];
        if (strcmp(name, "type") == 0)
            return pj_text_value(c, PJ_KIND_NAMED, pj_format(c->arena, "numpy.%s", info->name));
        if (strcmp(name, "kind") == 0)
            return pj_text_value(c, PJ_KIND_STR, pj_format(c->arena, "%c", info->kind));
        if (strcmp(name, "itemsize") == 0)
            return pj_int_value(c, info->size);
    }
    return pj_decline(c, "`%s` of a %s", name, pj_type_name(object));
}

pj_value *pj_get_attribute(pj_capture *c, pj_value *object, const char *name)
{
    object = pj_look(c, object);
    if (object->kind == PJ_KIND_SUPER)
        return pj_super_attribute(c, object->items[0], object->items[1], name);
    if (pj_is_numpy(object))
        return pj_array_attribute(c, object, name);
    /* A module's or class's own type has descriptors for such names. */
    bool is_special = strncmp(name, "__", 2) == 0 && strcmp(name, "__init__") != 0;
    if (object->kind == PJ_KIND_MODULE && !is_special)
        return present(c, pj_dict_get(c, dict_of(c, object), pj_name(name)), name);
    if (object->kind == PJ_KIND_CLASS && !is_special)
        return bind_member(c, pj_member(c, object, name), NULL, object, name);
    if (object->kind == PJ_KIND_INSTANCE || object->kind == PJ_KIND_RECORD)
        return instance_attribute(c, object, name);
    return builtin_attribute(c, object, name);
}

pj_value *pj_set_attribute(pj_capture *c, pj_value *object, const char *name, pj_value *value)
{
    object = pj_look(c, object);
    if (object->kind != PJ_KIND_INSTANCE)
        return pj_decline(c, "setting `%s` of a %s", name, pj_type_name(object));
    pj_value *class = pj_class_of(c, object);
    pj_value *member = pj_member(c, class, name);
    if (pj_member(c, class, "__setattr__")->kind != PJ_KIND_NAMED ||
        is_unknown_descriptor(c, member))
        return pj_decline(c, "a class takes over setting `%s`", name);
    if (member->kind == PJ_KIND_PROPERTY)
        return pj_replace_result(
            c, pj_call(c, field(c, member, "fset"), PJ_POSITIONAL(object, value)), &c->absent);
    if (!object->origin && member->kind != PJ_KIND_GETTER &&
        pj_member(c, class, "__dict__")->kind == PJ_KIND_ABSENT)
        return pj_decline(c, "an object has no place for `%s`", name);
    bool is_direct = member->kind == PJ_KIND_GETTER || !object->origin;
    return pj_write_place(c, is_direct ? object : pj_look_for(c, dict_of(c, object), PJ_KIND_DICT),
                          pj_name(name), value)
               ? &c->none
               : NULL;
}

pj_value *pj_super_attribute(pj_capture *c, pj_value *class, pj_value *self, const char *name)
{
    class = pj_look_for(c, class, PJ_KIND_CLASS);
    self = pj_look_for(c, self, PJ_KIND_INSTANCE);
    pj_value *own_class = class && self ? pj_class_of(c, self) : NULL;
    pj_values bases = {0};
    if (!own_class || !pj_is_entry_trace(own_class->origin) ||
        !pj_items_of(c, field(c, own_class, "__mro__"), &bases))
        return NULL;
    bool passed = false;
    pj_each (each, bases) {
        pj_value *base = pj_look(c, *each);
        pj_value *member = passed && base->kind == PJ_KIND_CLASS
                               ? pj_look(c, pj_fetch(c, base, PJ_STEP_OWN, pj_name(name)))
                               : &c->absent;
        if (!member || member->kind != PJ_KIND_ABSENT)
            return member ? bind_member(c, member, self, own_class, name) : NULL;
        passed |= base == class;
    }
    return pj_decline(c, "super() finds `%s` in a class written in C", name);
}

pj_value *pj_call_special(pj_capture *c, const char *name, pj_arguments arguments)
{
    pj_value *method = pj_member(c, pj_class_of(c, arguments.values[0]), name);
    if (method->kind != PJ_KIND_FUNCTION && method->kind != PJ_KIND_JITTED)
        return pj_decline(c, "%s of a %s", name, pj_type_name(arguments.values[0]));
    return pj_call(c, method, arguments);
}

static pj_value *namespace(pj_capture *c, pj_step step)
{
    const pj_value *function = c->state.frame->function;
    while (!function->origin)
        function = function->items[PJ_FN_MAKER];
    return pj_fetch(c, function, step, pj_nth(0));
}

pj_value *pj_get_global(pj_capture *c, const char *name)
{
    pj_value *value = pj_dict_get(c, namespace(c, PJ_STEP_GLOBALS), pj_name(name));
    if (value && pj_is_absent(c, value))
        value = pj_dict_get(c, namespace(c, PJ_STEP_BUILTINS), pj_name(name));
    return present(c, value, name);
}

bool pj_set_global(pj_capture *c, const char *name, pj_value *value)
{
    return pj_dict_set(c, namespace(c, PJ_STEP_GLOBALS), pj_name(name), value);
}
