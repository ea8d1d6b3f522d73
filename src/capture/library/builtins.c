/* Python's builtins, and the methods of lists and dicts. */
#include <string.h>

#include "src/capture/library/library.h"

static pj_value *length(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    return pj_number(c, pj_length(c, a[0]));
}

static pj_value *absolute(pj_capture *c, const pj_function *f, pj_value **a)
{
    return pj_unary_operator(c, f->variant, a[0]);
}

static pj_value *binary(pj_capture *c, const pj_function *f, pj_value **a)
{
    return pj_binary_operator(c, f->variant, a[0], a[1], false);
}

static pj_value *divmod(pj_capture *c, const pj_function *f, pj_value **a)
{
    if (!pj_is_number(a[0]) || !pj_is_number(a[1]))
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    return pj_tuple(c, 2,
                    (pj_value *[]){pj_number_binary(c, PJ_OPERATOR_FLOOR_DIVIDE, a[0], a[1]),
                                   pj_number_binary(c, PJ_OPERATOR_REMAINDER, a[0], a[1])});
}

static pj_value *to_bool(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    return pj_number(c, pj_truth(c, a[0]));
}

static pj_value *to_float(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    const char *text = a[0]->kind == PJ_KIND_STR ? pj_text(c, a[0]) : "";
    if (strcmp(text, "inf") == 0 || strcmp(text, "-inf") == 0)
        return pj_number(
            c, pj_float(pj_graph_of(c), *text == '-' ? -__builtin_inf() : __builtin_inf()));
    return pj_number(c, pj_as_float(c, a[0]));
}

static pj_value *to_complex(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    pj_node *parts[] = {pj_as_float(c, a[0]), pj_as_float(c, a[1])};
    return parts[0] && parts[1]
               ? pj_number(c, pj_pure(pj_graph_of(c), PJ_PRIM_COMPLEX, PJ_C128, 2, parts))
               : NULL;
}

/* int and round, which differ in how they make a float whole. */
static pj_value *to_int(pj_capture *c, const pj_function *f, pj_value **a)
{
    if (!a[0]->node || a[0]->node->sort != PJ_SCALAR ||
        (a[0]->kind == PJ_KIND_SCALAR && a[0]->node->dtype == PJ_BOOL &&
         f->variant != PJ_PRIM_TRUNC))
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    if (a[0]->node->dtype == PJ_BOOL)
        return pj_number(c, pj_convert(pj_graph_of(c), a[0]->node, PJ_I64));
    bool through_float = f->variant == PJ_PRIM_FLOOR || f->variant == PJ_PRIM_CEIL;
    if (pj_is_integer(a[0]->node->dtype) && !(through_float && a[0]->kind == PJ_KIND_SCALAR))
        return pj_number(c, pj_as_index(c, a[0]));
    pj_node *real = pj_as_float(c, a[0]);
    return real ? pj_whole_number(c, pj_unary(pj_graph_of(c), f->variant, real)) : NULL;
}

static pj_value *range(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    pj_value *bounds[] = {a[1] ? a[0] : pj_int_value(c, 0), a[1] ? a[1] : a[0],
                          a[2] ? a[2] : pj_int_value(c, 1)};
    for (int i = 0; i < 3; i++)
        bounds[i] = pj_number(c, pj_as_index(c, bounds[i]));
    pj_graph *graph = pj_graph_of(c);
    if (!bounds[2] ||
        !pj_require(&c->build,
                    pj_binary(graph, PJ_PRIM_NOT_EQUAL, bounds[2]->node, pj_int(graph, 0)),
                    "a range's step is zero"))
        return NULL;
    return pj_compound(c, PJ_KIND_RANGE, 3, bounds);
}

static pj_value *slice(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    return pj_compound(
        c, PJ_KIND_SLICE, 3,
        (pj_value *[]){a[1] ? a[0] : &c->none, a[1] ? a[1] : a[0], a[2] ? a[2] : &c->none});
}

static pj_value *iterator(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_values fields = {0};
    if (f->variant == PJ_CURSOR_BACKWARD)
        return pj_virtual(c, PJ_KIND_ITERATOR, pj_reversed_cursor(c, a[0]));
    if (f->variant == PJ_CURSOR_ENUMERATE) {
        pj_push(c->arena, &fields, a[1] ? pj_number(c, pj_as_index(c, a[1])) : pj_int_value(c, 0));
        pj_push(c->arena, &fields, pj_cursor_of(c, a[0]));
    }
    for (int i = 0; f->variant == PJ_CURSOR_ZIP && i < a[0]->count; i++)
        pj_push(c->arena, &fields, pj_cursor_of(c, a[0]->items[i]));
    return fields.count ? pj_virtual(c, PJ_KIND_ITERATOR,
                                     pj_cursor_new(c, f->variant, fields.count, fields.items))
                        : NULL;
}

static pj_value *collect(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_values items = {0};
    if (a[0] && a[0]->kind == PJ_KIND_GENERATOR)
        return pj_collect_generator(c, a[0], f->variant == PJ_KIND_TUPLE);
    if (a[0] && !pj_items_of(c, a[0], &items))
        return NULL;
    return (f->variant == PJ_KIND_LIST ? pj_list : pj_tuple)(c, items.count, items.items);
}

static pj_value *sum(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_values items = {0};
    pj_value *total = a[1] ? a[1] : pj_int_value(c, 0);
    if (a[0]->kind == PJ_KIND_GENERATOR)
        return pj_sum_generator(c, a[0], total);
    if (a[0]->kind == PJ_KIND_ARRAY || !pj_items_of(c, a[0], &items))
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    pj_each (item, items)
        total = pj_add_to_sum(c, total, *item);
    return total;
}

/* The result is one of the operands, so operands of two types need a guess at which wins. */
static pj_value *extremum(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_values items = {0};
    pj_value *all = a[0]->count == 1 ? pj_look(c, a[0]->items[0]) : a[0];
    if (all->kind == PJ_KIND_ARRAY || !pj_items_of(c, all, &items) || !items.count)
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(all));
    pj_value *best = pj_look(c, items.items[0]);
    for (int i = 1; i < items.count; i++) {
        pj_value *item = pj_look(c, items.items[i]);
        bool are_scalars = item->node && best->node && item->node->sort == PJ_SCALAR &&
                           best->node->sort == PJ_SCALAR;
        pj_node *wins =
            are_scalars ? pj_truth(c, pj_binary_operator(c, f->variant, item, best, false)) : NULL;
        if (!wins)
            return pj_decline(c, "%s of a %s", f->name, pj_type_name(item));
        if (item->kind != best->kind || item->node->dtype != best->node->dtype)
            best = pj_decide(&c->build, wins, pj_is_const(best->node)) ? item : best;
        else if (item->kind == PJ_KIND_INT)
            best = pj_number(
                c, pj_binary(pj_graph_of(c),
                             f->variant == PJ_OPERATOR_LESS ? PJ_PRIM_MINIMUM : PJ_PRIM_MAXIMUM,
                             item->node, best->node));
        else
            best = (pj_is_number(item) ? pj_number : pj_numeric)(
                c, pj_select(pj_graph_of(c), wins, item->node, best->node));
    }
    return best;
}

/* An abstract base class may claim any class, so only inheritance from one is certain. */
static int inherits(pj_capture *c, pj_value *class, pj_value *base)
{
    pj_values mro = {0};
    if (class && !pj_items_of(c, pj_fetch(c, class, PJ_STEP_FIELD, pj_name("__mro__")), &mro))
        return -1;
    pj_each (ancestor, mro) {
        pj_node *is_base = pj_identical(c, *ancestor, base);
        if (!is_base || pj_is_value(is_base, true))
            return is_base ? 1 : -1;
    }
    return pj_member(c, base, "_abc_impl")->kind == PJ_KIND_ABSENT ? 0 : -1;
}

/* 1, 0, or -1 if it is not known. */
static int is_instance(pj_capture *c, pj_value *value, pj_value *type)
{
    static const struct {
        const char *name;
        unsigned long long kinds;
    } types[] = {
        {"builtins.bool", 1ULL << PJ_KIND_BOOL},
        {"builtins.int", 1ULL << PJ_KIND_BOOL | 1ULL << PJ_KIND_INT | 1ULL << PJ_KIND_BIGINT},
        {"builtins.float", 1ULL << PJ_KIND_FLOAT},
        {"builtins.complex", 1ULL << PJ_KIND_COMPLEX},
        {"builtins.str", 1ULL << PJ_KIND_STR},
        {"builtins.list", 1ULL << PJ_KIND_LIST},
        {"builtins.dict", 1ULL << PJ_KIND_DICT},
        {"builtins.tuple", 1ULL << PJ_KIND_TUPLE | 1ULL << PJ_KIND_RECORD},
        {"numpy.ndarray", 1ULL << PJ_KIND_ARRAY}};
    pj_values options = {0};
    type = pj_look(c, type);
    if (type->kind == PJ_KIND_TUPLE && pj_items_of(c, type, &options)) {
        int found = 0;
        for (int i = 0; i < options.count && !found; i++)
            found = is_instance(c, value, options.items[i]);
        return found;
    }
    pj_kind kind = value->kind;
    bool has_class = kind == PJ_KIND_INSTANCE || kind == PJ_KIND_RECORD;
    pj_value *class = has_class ? pj_class_of(c, value) : NULL;
    if (has_class ? !class || pj_overrides(c, class, "__class__") ||
                        pj_overrides(c, class, "__getattribute__")
                  : kind > PJ_KIND_DICT)
        return -1;
    if (type->kind == PJ_KIND_CLASS)
        return inherits(c, class, type);
    if (kind == PJ_KIND_SCALAR && (value->node->dtype == PJ_F64 || value->node->dtype == PJ_C128))
        kind = value->node->dtype == PJ_F64 ? PJ_KIND_FLOAT : PJ_KIND_COMPLEX;
    for (int i = 0; i < pj_countof(types); i++)
        if (pj_is_named(type, types[i].name))
            return (int)(types[i].kinds >> kind & 1);
    return -1;
}

static pj_value *isinstance(pj_capture *c, const pj_function *f, pj_value **a)
{
    int answer = is_instance(c, a[0], a[1]);
    return answer < 0 ? pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]))
                      : pj_bool_value(c, answer);
}

static pj_value *super(pj_capture *c, const pj_function *f, pj_value **a)
{
    const pj_frame *frame = c->state.frame;
    const pj_code *code = frame->code;
    for (int i = code->variable_count - code->free_count;
         !a[0] && code->positional_count && i < code->variable_count; i++) {
        if (strcmp(code->variables[i], "__class__") == 0) {
            a[0] = pj_read_place(c, pj_look_for(c, frame->slots[i], PJ_KIND_CELL), pj_nth(0));
            a[1] = pj_look_for(c, frame->slots[0], PJ_KIND_INSTANCE);
        }
    }
    return a[0] && a[1] ? pj_compound(c, PJ_KIND_SUPER, 2, a)
                        : pj_decline(c, "%s outside a method", f->name);
}

static pj_value *new_record(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_values items = {0};
    if (a[0]->kind != PJ_KIND_CLASS || pj_member(c, a[0], "_fields")->kind != PJ_KIND_TUPLE ||
        !pj_items_of(c, a[1], &items))
        return pj_decline(c, "%s of another class", f->name);
    pj_value *record = pj_compound(c, PJ_KIND_RECORD, items.count, items.items);
    record->type = a[0];
    return record;
}

const pj_function pj_builtin_functions[] = {
    {"builtins.len", "obj", length, 0},
    {"builtins.abs", "x", absolute, PJ_OPERATOR_ABSOLUTE},
    {"builtins.pow", "base exp", binary, PJ_OPERATOR_POWER},
    {"builtins.divmod", "x y", divmod, 0},
    {"builtins.bool", "x", to_bool, 0},
    {"builtins.float", "x", to_float, 0},
    {"builtins.complex", "real imag", to_complex, 0},
    {"builtins.int", "x", to_int, PJ_PRIM_TRUNC},
    {"builtins.round", "number", to_int, PJ_PRIM_RINT},
    {"math.floor", "x", to_int, PJ_PRIM_FLOOR},
    {"math.ceil", "x", to_int, PJ_PRIM_CEIL},
    {"builtins.range", "a b? c?", range, 0},
    {"builtins.slice", "a b? c?", slice, 0},
    {"builtins.enumerate", "iterable start?", iterator, PJ_CURSOR_ENUMERATE},
    {"builtins.zip", "*iterables", iterator, PJ_CURSOR_ZIP},
    {"builtins.reversed", "sequence", iterator, PJ_CURSOR_BACKWARD},
    {"builtins.tuple", "iterable?", collect, PJ_KIND_TUPLE},
    {"builtins.list", "iterable?", collect, PJ_KIND_LIST},
    {"builtins.sum", "iterable start?", sum, 0},
    {"builtins.min", "*args", extremum, PJ_OPERATOR_LESS},
    {"builtins.max", "*args", extremum, PJ_OPERATOR_GREATER},
    {"builtins.isinstance", "obj type", isinstance, 0},
    {"builtins.super", "type? obj?", super, 0},
    {"builtins.tuple.__new__", "type iterable", new_record, 0},
    {"operator.add", "a b", binary, PJ_OPERATOR_ADD},
    {"operator.sub", "a b", binary, PJ_OPERATOR_SUBTRACT},
    {"operator.mul", "a b", binary, PJ_OPERATOR_MULTIPLY},
    {"operator.truediv", "a b", binary, PJ_OPERATOR_DIVIDE},
    {0},
};

pj_value *pj_container_method(pj_capture *c, pj_value *self, const char *name,
                              pj_arguments arguments)
{
    pj_values items = {0};
    pj_value **a = arguments.values;
    pj_key key;
    int count = arguments.keyword_count ? -1 : arguments.count;
    if (!self) {
        pj_value *dict = pj_positional_count(&arguments) ? NULL : pj_dict(c, 0, NULL);
        for (int i = 0; dict && i < arguments.count; i++)
            pj_dict_set(c, dict, pj_name(arguments.names[i]), a[i]);
        return dict;
    }
    if (self->kind == PJ_KIND_ERRSTATE)
        return pj_errstate_method(c, self, name);
    if (self->kind == PJ_KIND_LIST && count == 1 && strcmp(name, "append") == 0)
        return pj_extend(c, self, 1, a) ? &c->none : NULL;
    if (self->kind == PJ_KIND_LIST && count == 1 && strcmp(name, "extend") == 0)
        return pj_items_of(c, a[0], &items) && pj_extend(c, self, items.count, items.items)
                   ? &c->none
                   : NULL;
    if (self->kind == PJ_KIND_DICT && (count == 1 || count == 2) && strcmp(name, "get") == 0) {
        pj_value *value = pj_as_key(c, a[0], &key) ? pj_dict_get(c, self, key) : NULL;
        return !value || !pj_is_absent(c, value) ? value : count == 2 ? a[1] : &c->none;
    }
    if (self->kind == PJ_KIND_DICT && count == 0 &&
        (strcmp(name, "keys") == 0 || strcmp(name, "values") == 0 || strcmp(name, "items") == 0))
        return pj_dict_view(c, self, name);
    return pj_decline(c, "the method `%s` of a %s", name, pj_type_name(self));
}
