/* Making values, and turning facts into values under guards. */
#include <string.h>

#include "src/capture/context.h"

/* What one pass has made of a trace. */
typedef struct {
    int pass;
    pj_value *unseen, *seen;
    /* At the root of a matcher: */
    pj_node *match, *object;
    pj_block *block; /* which is reached once it has accepted the object */
} trace_cache;

pj_value *pj_value_new(pj_capture *c, pj_kind kind)
{
    pj_value *value = pj_new(c->arena, pj_value);
    value->kind = kind;
    return value;
}

pj_value *pj_compound(pj_capture *c, pj_kind kind, int count, pj_value *const *items)
{
    for (int i = 0; i < count; i++)
        if (!items[i])
            return NULL;
    pj_value *value = pj_value_new(c, kind);
    value->items = (pj_value **)pj_clone(c->arena, items, count);
    value->count = count;
    return value;
}

pj_value *pj_text_value(pj_capture *c, pj_kind kind, const char *text)
{
    pj_value *value = pj_value_new(c, kind);
    value->text = text;
    return value;
}

pj_value *pj_dtype_value(pj_capture *c, pj_dtype dtype)
{
    pj_value *value = pj_value_new(c, PJ_KIND_DTYPE);
    value->dtype = dtype;
    return value;
}

static pj_value *with_node(pj_capture *c, pj_kind kind, pj_node *node)
{
    pj_value *value = pj_value_new(c, kind);
    value->node = node;
    return value;
}

pj_value *pj_number(pj_capture *c, pj_node *node)
{
    static const pj_kind kinds[PJ_DTYPE_COUNT] = {[PJ_BOOL] = PJ_KIND_BOOL,
                                                  [PJ_I64] = PJ_KIND_INT,
                                                  [PJ_F64] = PJ_KIND_FLOAT,
                                                  [PJ_C128] = PJ_KIND_COMPLEX};
    return node ? with_node(c, kinds[node->dtype], node) : NULL;
}

pj_value *pj_numeric(pj_capture *c, pj_node *node)
{
    return node ? with_node(c, node->sort == PJ_ARRAY ? PJ_KIND_ARRAY : PJ_KIND_SCALAR, node)
                : NULL;
}

pj_value *pj_int_value(pj_capture *c, int64_t value)
{
    return pj_number(c, pj_int(pj_graph_of(c), value));
}

pj_value *pj_bool_value(pj_capture *c, bool value)
{
    return pj_number(c, pj_bool(pj_graph_of(c), value));
}

static trace_cache *cache_of(pj_capture *c, pj_trace *trace)
{
    trace_cache *cache = trace->cache;
    if (!cache || cache->pass != c->pass) {
        cache = trace->cache = pj_new(c->arena, trace_cache);
        cache->pass = c->pass;
    }
    return cache;
}

pj_value *pj_unseen(pj_capture *c, pj_trace *trace)
{
    if (!trace)
        return pj_decline(c, "the client has not described a value");
    trace_cache *cache = cache_of(c, trace);
    if (!cache->unseen) {
        cache->unseen = pj_value_new(c, PJ_KIND_UNSEEN);
        cache->unseen->origin = trace;
    }
    return cache->unseen;
}

pj_value *pj_fetch(pj_capture *c, const pj_value *of, pj_step step, pj_key key)
{
    return of ? pj_unseen(c, of->origin ? pj_trace_step(c->guards, of->origin, step, key) : NULL)
              : NULL;
}

static pj_node *input(pj_capture *c, pj_trace *trace, pj_sort sort, pj_dtype dtype, int word)
{
    pj_graph *graph = pj_graph_of(c);
    while (trace->parent)
        trace = trace->parent;
    const trace_cache *root = cache_of(c, trace);
    pj_node *node = pj_node_new(graph, PJ_OP_INPUT, sort, dtype, root->match ? 2 : 0,
                                (pj_node *[]){root->match, root->object});
    node->index = word;
    return pj_append_to(graph, root->match ? root->block : graph->blocks.items[0], node);
}

static pj_node *int_input(pj_capture *c, pj_trace *trace, int word, int64_t example, bool is_size)
{
    int64_t low = is_size ? 0 : INT64_MIN;
    int64_t high = is_size ? pj_max_size : INT64_MAX;
    if (pj_is_entry_trace(trace))
        return pj_entry_int(&c->build, word, example, low, high);
    pj_node *node = input(c, trace, PJ_SCALAR, PJ_I64, word);
    node->low = low;
    node->high = high;
    return node;
}

pj_node *pj_length_input(pj_capture *c, pj_trace *trace)
{
    return int_input(c, trace, pj_trace_word(c->guards, trace, PJ_I_PUT_LENGTH),
                     trace->fact->length, true);
}

pj_node *pj_matched_object(pj_capture *c, pj_trace *trace)
{
    if (!trace->parent)
        return cache_of(c, trace)->object;
    return input(c, trace, PJ_OBJECT, PJ_BOOL, pj_trace_word(c->guards, trace, PJ_I_PUT_OBJECT));
}

static pj_node *number_input(pj_capture *c, pj_trace *trace)
{
    const pj_object *fact = trace->fact;
    bool at_entry = pj_is_entry_trace(trace);
    if (trace->constant || (fact->kind == PJ_KIND_BOOL && at_entry)) {
        pj_rely_on(c->guards, trace, PJ_GUARD_VALUE);
        return pj_const(pj_graph_of(c), fact->dtype, fact->bits);
    }
    int word = pj_trace_word(c->guards, trace, PJ_I_PUT_NUMBER);
    /* A recursive call has other arguments, so this call's are no guide. */
    if (c->lessons->recurses && !trace->parent)
        return input(c, trace, PJ_SCALAR, fact->dtype, word);
    if (fact->dtype == PJ_I64)
        return int_input(c, trace, word, fact->bits[0], false);
    pj_node *node = input(c, trace, PJ_SCALAR, fact->dtype, word);
    node->has_example = at_entry && (fact->dtype == PJ_F64 || fact->dtype == PJ_BOOL);
    node->example = fact->bits[0];
    return node;
}

static pj_node *array_input(pj_capture *c, pj_trace *trace, bool guess_units, bool guess_all)
{
    pj_graph *graph = pj_graph_of(c);
    const pj_object *fact = trace->fact;
    int word = pj_trace_word(c->guards, trace, PJ_I_PUT_ARRAY);
    pj_layout layout = pj_layout_in_fact(fact);
    pj_strided strided = pj_layout_unpack(layout, fact->rank);
    pj_shape shape = {.rank = fact->rank};
    for (int axis = 0; axis < fact->rank; axis++) {
        shape.order[axis] = strided.order[axis];
        shape.sizes[axis] = int_input(c, trace, word + 2 + axis, fact->sizes[axis], true);
        if (guess_all || (guess_units && fact->sizes[axis] == 1)) {
            pj_node *size = pj_int(graph, fact->sizes[axis]);
            pj_expect(&c->build, pj_binary(graph, PJ_PRIM_EQUAL, shape.sizes[axis], size),
                      "a result has another shape");
            shape.sizes[axis] = size;
        }
    }
    pj_make_dense(graph, &shape, fact->dtype);
    for (int axis = 0; layout != PJ_LAYOUT_C && layout != PJ_LAYOUT_F && axis < fact->rank;
         axis++) {
        if (strided.repeated >> axis & 1)
            shape.strides[axis] = pj_int(graph, 0);
        else if (!strided.unit || axis != strided.order[fact->rank - 1])
            shape.strides[axis] =
                int_input(c, trace, word + 2 + fact->rank + axis, fact->strides[axis], false);
    }
    pj_node *node = input(c, trace, PJ_ARRAY, fact->dtype, word);
    node->shape = pj_clone(c->arena, &shape, 1);
    node->source = trace;
    return node;
}

static bool has_identity(pj_kind kind)
{
    return kind == PJ_KIND_DICT || kind == PJ_KIND_LIST || kind == PJ_KIND_CELL ||
           kind == PJ_KIND_INSTANCE || kind == PJ_KIND_FUNCTION || kind == PJ_KIND_MODULE ||
           kind == PJ_KIND_CLASS;
}

static pj_value *known_object(pj_capture *c, pj_trace *trace)
{
    pj_each (known, c->identities) {
        if ((*known)->origin->fact == trace->fact) {
            pj_rely_on_identity(c->guards, (*known)->origin, trace);
            return *known;
        }
    }
    return NULL;
}

static pj_value *see(pj_capture *c, pj_trace *trace, bool guess_units, bool guess_all)
{
    const pj_object *fact = trace->fact;
    bool is_shared = has_identity(fact->kind) && pj_is_entry_trace(trace);
    pj_value *value = is_shared ? known_object(c, trace) : NULL;
    if (value)
        return value;
    pj_rely_on(c->guards, trace, PJ_GUARD_TYPE);
    if (fact->kind == PJ_KIND_ABSENT || fact->kind == PJ_KIND_NONE)
        return fact->kind == PJ_KIND_NONE ? &c->none : &c->absent;
    value = pj_text_value(c, fact->kind, fact->text);
    value->origin = trace;
    value->dtype = fact->dtype;
    if (fact->kind == PJ_KIND_ARRAY)
        value->node = array_input(c, trace, guess_units, guess_all);
    else if (pj_is_number(value) || fact->kind == PJ_KIND_SCALAR)
        value->node = number_input(c, trace);
    if (is_shared)
        pj_push(c->arena, &c->identities, value);
    return value;
}

pj_value *pj_look(pj_capture *c, pj_value *value)
{
    if (!value || value->kind != PJ_KIND_UNSEEN)
        return value;
    trace_cache *cache = cache_of(c, value->origin);
    const pj_node *node = cache->seen ? cache->seen->node : NULL;
    bool was_rewound = node && !pj_is_const(node) && !node->block;
    if (!cache->seen || was_rewound)
        cache->seen = see(c, value->origin, false, false);
    return cache->seen;
}

pj_value *pj_look_for(pj_capture *c, pj_value *value, pj_kind kind)
{
    value = pj_look(c, value);
    if (value && value->kind != kind)
        return pj_decline(c, "expected a %s, not a %s", pj_kind_names[kind], pj_type_name(value));
    return value;
}

bool pj_is_absent(pj_capture *c, const pj_value *value)
{
    if (value->kind != PJ_KIND_UNSEEN)
        return value->kind == PJ_KIND_ABSENT;
    pj_rely_on(c->guards, value->origin, PJ_GUARD_PRESENT);
    return value->origin->fact->kind == PJ_KIND_ABSENT;
}

bool pj_is_named(const pj_value *value, const char *name)
{
    return value && value->kind == PJ_KIND_NAMED && strcmp(value->text, name) == 0;
}

const char *pj_text(pj_capture *c, const pj_value *value)
{
    if (value->origin)
        pj_rely_on(c->guards, value->origin, PJ_GUARD_VALUE);
    return value->text;
}

const char *pj_type_name(const pj_value *value)
{
    const pj_object *fact = value->origin ? value->origin->fact : NULL;
    if (fact)
        return fact->type_name ? fact->type_name : pj_kind_names[fact->kind];
    return pj_kind_names[value->kind < PJ_KIND_COUNT ? value->kind : PJ_KIND_INSTANCE];
}

static void guess_sizes(pj_capture *c, pj_trace *trace, bool fixed_sizes)
{
    const pj_object *fact = trace->fact;
    if (fact->kind == PJ_KIND_ARRAY)
        cache_of(c, trace)->seen = see(c, trace, true, fixed_sizes);
    pj_each (item, fact->facts)
        if (fact->id < 0 && item->step == PJ_STEP_ITEM)
            guess_sizes(c, pj_trace_step(c->guards, trace, PJ_STEP_ITEM, item->key), fixed_sizes);
}

static bool is_tiny(const pj_object *example)
{
    const int64_t most = 8;
    return example->kind == PJ_KIND_ARRAY && example->rank == 1 && example->sizes[0] <= most;
}

static pj_trace *match(pj_capture *c, pj_node *object, const pj_object *example)
{
    pj_program *program = pj_program_new(&c->guards->blob);
    pj_trace *root = pj_trace_root(c->guards, program, PJ_I_SUBJECT, 0, example);
    trace_cache *cache = cache_of(c, root);
    cache->match = pj_emit(&c->build, PJ_OP_MATCH, PJ_SCALAR, PJ_BOOL, 1, &object);
    cache->match->index = program->index;
    cache->object = object;
    cache->block = pj_graph_of(c)->block;
    return root;
}

pj_value *pj_unbox(pj_capture *c, pj_node *object, const pj_object *example, bool fixed_sizes)
{
    if (!object)
        return NULL;
    pj_trace *root = match(c, object, example);
    pj_require(&c->build, cache_of(c, root)->match, "an object is not of the expected type");
    if (!c->build.widened)
        guess_sizes(c, root, fixed_sizes);
    return pj_unseen(c, root);
}

pj_value *pj_unbox_or_branch(pj_capture *c, pj_node *object, const pj_object *example)
{
    if (!object)
        return NULL;
    pj_trace *root = match(c, object, example);
    c->other_sort = pj_fork(c, cache_of(c, root)->match).block;
    cache_of(c, root)->block = c->state.block;
    if (!c->build.widened)
        guess_sizes(c, root, is_tiny(example));
    return pj_look(c, pj_unseen(c, root));
}

bool pj_is_writeable(pj_capture *c, pj_node *array)
{
    const pj_node *root = pj_root(array);
    if (root->op == PJ_OP_PARAM)
        return !(root->axes & PJ_PARAM_READ_ONLY);
    if (root->op != PJ_OP_INPUT)
        return true;
    pj_trace *trace = root->source;
    pj_rely_on(c->guards, trace, PJ_GUARD_WRITEABLE);
    return trace->fact->writeable;
}
