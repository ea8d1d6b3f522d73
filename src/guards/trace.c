#include "src/guards/trace.h"

pj_trace *pj_trace_root(pj_guards *guards, pj_program *program, pj_instruction root, int slot,
                        const pj_object *fact)
{
    pj_trace trace = {.fact = fact, .program = program, .root = root, .key = {.number = slot}};
    return pj_clone(guards->blob.arena, &trace, 1);
}

static void ask_for(pj_guards *guards, pj_need need)
{
    pj_each (known, guards->needs)
        if (known->of == need.of && known->step == need.step && pj_key_equal(known->key, need.key))
            return;
    pj_push(guards->blob.arena, &guards->needs, need);
}

pj_trace *pj_trace_step(pj_guards *guards, pj_trace *of, pj_step step, pj_key key)
{
    pj_each (child, of->children)
        if ((*child)->step == step && pj_key_equal((*child)->key, key))
            return *child;
    const pj_object *fact = pj_fact_about(of->fact, step, key);
    if (!fact) {
        if (of->fact->id >= 0)
            ask_for(guards, (pj_need){of->fact, step, key});
        return NULL;
    }
    pj_trace trace = {.fact = fact,
                      .program = of->program,
                      .parent = of,
                      .step = step,
                      .key = key,
                      .constant = of->constant || step == PJ_STEP_CONST};
    pj_trace *child = pj_clone(guards->blob.arena, &trace, 1);
    pj_push(guards->blob.arena, &of->children, child);
    return child;
}

pj_ref pj_trace_ref(pj_guards *guards, pj_trace *trace, pj_program *user)
{
    pj_blob *blob = &guards->blob;
    if (trace->has_register)
        return trace->ref;
    bool deferred = trace->constant && pj_is_entry_trace(trace);
    pj_program *program = deferred ? user : trace->program;
    if (trace->parent) {
        pj_ref of = pj_trace_ref(guards, trace->parent, user);
        pj_ref key = pj_step_has_key(trace->step) ? pj_key_constant(blob, trace->key)
                                                  : pj_constant(blob, PJ_CONST_NONE, 0, NULL);
        trace->ref = pj_define(blob, program, PJ_I_STEP, trace->step, of, key);
    } else {
        trace->ref = pj_define_with(blob, program, trace->root, trace->root == PJ_I_SLOT,
                                    &trace->key.number);
    }
    trace->has_register = program == trace->program;
    return trace->ref;
}

pj_layout pj_layout_in_fact(const pj_object *array)
{
    return pj_layout_of(array->rank, array->sizes, array->strides, pj_dtypes[array->dtype].size);
}

static void guard_type(pj_blob *blob, const pj_trace *trace, pj_ref ref)
{
    const pj_object *fact = trace->fact;
    pj_program *program = trace->program;
    switch (fact->kind) {
    case PJ_KIND_ARRAY:
        pj_instruct(blob, program, PJ_I_IS_ARRAY, ref, fact->dtype, fact->rank,
                    pj_layout_in_fact(fact));
        break;
    case PJ_KIND_SCALAR:
        pj_instruct(blob, program, PJ_I_IS_SCALAR, ref, fact->dtype);
        break;
    case PJ_KIND_NAMED:
        pj_instruct(blob, program, PJ_I_IS_NAMED, ref,
                    pj_text_constant(blob, PJ_CONST_STR, fact->text));
        break;
    case PJ_KIND_CODE:
        pj_instruct(blob, program, PJ_I_IS_CODE, ref,
                    pj_text_constant(blob, PJ_CONST_STR, fact->code->digest));
        break;
    case PJ_KIND_DTYPE:
        pj_instruct(blob, program, PJ_I_IS_EQUAL, ref,
                    pj_constant(blob, PJ_CONST_DTYPE, PJ_WORDS(fact->dtype)));
        break;
    default:
        pj_instruct(blob, program, PJ_I_IS_KIND, ref, fact->kind);
    }
}

static pj_ref value_of(pj_blob *blob, const pj_object *fact)
{
    if (fact->kind == PJ_KIND_BOOL)
        return pj_number_constant(blob, PJ_BOOL, fact->bits);
    return pj_text_constant(blob, fact->kind == PJ_KIND_STR ? PJ_CONST_STR : PJ_CONST_BIGINT,
                            fact->text);
}

static void guard_keys(pj_blob *blob, const pj_trace *trace, pj_ref ref)
{
    int count = (int)trace->fact->length;
    int64_t *operands = pj_new_array(blob->arena, int64_t, count + 1);
    operands[0] = ref;
    for (int i = 0; i < count; i++)
        operands[i + 1] = pj_key_constant(blob, trace->fact->keys[i]);
    pj_instruct_with(blob, trace->program, PJ_I_HAS_KEYS, count + 1, operands);
}

void pj_rely_on(pj_guards *guards, pj_trace *trace, pj_guard what)
{
    pj_blob *blob = &guards->blob;
    const pj_object *fact = trace->fact;
    if (what == PJ_GUARD_PRESENT && (fact->kind == PJ_KIND_ABSENT || trace->guarded))
        what = trace->guarded ? 0 : PJ_GUARD_TYPE;
    if (trace->constant || (trace->guarded & what) == what)
        return;
    trace->guarded |= what;
    pj_ref ref = pj_trace_ref(guards, trace, trace->program);
    switch (what) {
    case PJ_GUARD_PRESENT:
        pj_instruct(blob, trace->program, PJ_I_IS_PRESENT, ref);
        break;
    case PJ_GUARD_TYPE:
        guard_type(blob, trace, ref);
        break;
    case PJ_GUARD_VALUE:
        pj_instruct(blob, trace->program, PJ_I_IS_EQUAL, ref, value_of(blob, fact));
        break;
    case PJ_GUARD_LENGTH:
        pj_instruct(blob, trace->program, PJ_I_HAS_LENGTH, ref, fact->length);
        break;
    case PJ_GUARD_KEYS:
        guard_keys(blob, trace, ref);
        break;
    case PJ_GUARD_WRITEABLE:
        pj_instruct(blob, trace->program, PJ_I_IS_WRITEABLE, ref, fact->writeable);
        break;
    }
}

void pj_rely_on_identity(pj_guards *guards, pj_trace *a, pj_trace *b)
{
    if (a == b || a->same_as == b || b->same_as == a)
        return;
    b->same_as = a->fact == b->fact ? a : b->same_as;
    pj_program *entry = guards->blob.programs.items[0];
    pj_ref first = pj_trace_ref(guards, a, entry);
    pj_ref second = pj_trace_ref(guards, b, entry);
    pj_instruct(&guards->blob, entry, a->fact == b->fact ? PJ_I_IS_SAME : PJ_I_IS_DISTINCT, first,
                second);
}

int pj_trace_word(pj_guards *guards, pj_trace *trace, pj_instruction put)
{
    int *word = put == PJ_I_PUT_OBJECT   ? &trace->object_word
                : put == PJ_I_PUT_LENGTH ? &trace->length_word
                                         : &trace->value_word;
    if (!*word) {
        pj_ref ref = pj_trace_ref(guards, trace, trace->program);
        pj_instruct(&guards->blob, trace->program, put, ref, guards->blob.in_words);
        *word = guards->blob.in_words + 1;
        guards->blob.in_words += put == PJ_I_PUT_ARRAY    ? 2 + 2 * trace->fact->rank
                                 : put == PJ_I_PUT_NUMBER ? 2
                                                          : 1;
    }
    return *word - 1;
}
