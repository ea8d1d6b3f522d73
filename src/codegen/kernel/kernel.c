#include "src/codegen/kernel/kernel.h"

#include "src/codegen/kernel/body.h"
#include "src/codegen/kernel/events.h"
#include "src/codegen/kernel/product.h"
#include "src/codegen/kernel/tally.h"

static LLVMValueRef size_value(pj_fragment_state *f, const pj_node *size)
{
    if (!pj_is_product(size))
        return pj_fragment_scalar(f, size).real;
    return pj_times(pj_fragment_emitter(f), size_value(f, size->args[0]),
                    size_value(f, size->args[1]));
}

/* What the terms take from the fragment. */
static void fetch_operands(pj_fragment_state *f, const pj_kernel *kernel, pj_nest *n)
{
    for (int axis = 0; axis < kernel->rank; axis++)
        n->sizes[axis] = size_value(f, kernel->sizes[axis]);
    pj_each (each, kernel->terms) {
        const pj_term *term = *each;
        pj_operand *operand = &n->operands[term->id];
        if (term->kind == PJ_TERM_SCALAR)
            operand->value = pj_fragment_scalar(f, term->node);
        if (term->kind == PJ_TERM_READ || term->kind == PJ_TERM_WRITE)
            operand->data = pj_fragment_data(f, term->node);
        for (int axis = 0; pj_term_has_strides(term) && axis < kernel->rank; axis++)
            operand->strides[axis] = pj_fragment_scalar(f, term->strides[axis]).real;
    }
}

static void import_operands(pj_body *body, const pj_kernel *kernel, pj_nest *n)
{
    for (int axis = 0; axis < kernel->rank; axis++)
        n->sizes[axis] = pj_body_import(body, n->sizes[axis]);
    for (pj_operand *operand = n->operands; operand < n->operands + kernel->terms.count;
         operand++) {
        operand->value.real = pj_body_import(body, operand->value.real);
        operand->value.imag = pj_body_import(body, operand->value.imag);
        operand->data = pj_body_import(body, operand->data);
        for (int axis = 0; axis < kernel->rank; axis++)
            operand->strides[axis] = pj_body_import(body, operand->strides[axis]);
    }
}

static void describe_region(pj_emitter *e, const pj_nest *n, const pj_term *term,
                            LLVMValueRef record, size_t offset)
{
    const pj_operand *operand = &n->operands[term->id];
    pj_set_field(e, record, offset + offsetof(pj_region, data), operand->data);
    pj_set_field(e, record, offset + offsetof(pj_region, item_size),
                 pj_i64(e, pj_dtypes[term->dtype].size));
    for (int axis = 0; axis <= n->schedule->inner; axis++)
        pj_set_field(e, record, offset + offsetof(pj_region, strides) + sizeof(int64_t) * axis,
                     operand->strides[axis]);
}

static LLVMValueRef describe_overlap(pj_emitter *e, const pj_nest *n)
{
    const pj_kernel *kernel = n->schedule->kernel;
    pj_terms sources = {0};
    pj_each (term, kernel->terms)
        if ((*term)->overlaps)
            pj_push(e->graph->arena, &sources, *term);
    if (sources.count == 0 || n->schedule->is_small)
        return NULL;
    size_t bytes = sizeof(pj_overlap) + sizeof(pj_region) * sources.count;
    LLVMValueRef record =
        pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 64), bytes / sizeof(int64_t)));
    pj_set_field(e, record, offsetof(pj_overlap, rank), pj_i64(e, kernel->rank));
    for (int axis = 0; axis < kernel->rank; axis++)
        pj_set_field(e, record, offsetof(pj_overlap, sizes) + sizeof(int64_t) * axis,
                     n->sizes[axis]);
    pj_set_field(e, record, offsetof(pj_overlap, source_count), pj_i64(e, sources.count));
    describe_region(e, n, kernel->target, record, offsetof(pj_overlap, target));
    for (int i = 0; i < sources.count; i++)
        describe_region(e, n, sources.items[i], record,
                        offsetof(pj_overlap, sources) + sizeof(pj_region) * i);
    return record;
}

static pj_launch_values describe_launch(pj_emitter *e, const pj_nest *n)
{
    const pj_schedule *s = n->schedule;
    const pj_kernel *kernel = s->kernel;
    LLVMValueRef one = pj_i64(e, 1);
    LLVMValueRef inner = n->sizes[s->inner];
    pj_launch_values launch = {.rows = one,
                               .columns = s->across ? one : inner,
                               .depth = kernel->reduced ? n->sizes[s->row_rank] : one,
                               .cost = pj_i64(e, s->cost),
                               .scratch_bytes = pj_scratch_bytes(e, s, inner),
                               .partial_bytes =
                                   s->divisible ? pj_spill_bytes(e, s, inner) : pj_i64(e, 0),
                               .overlap = describe_overlap(e, n),
                               .flags = s->crossed ? PJ_LAUNCH_CROSSED : 0};
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (axis < s->row_rank)
            launch.rows = pj_times(e, launch.rows, n->sizes[axis]);
        else if (axis > s->row_rank && pj_is_reduced(kernel, axis))
            launch.cost = pj_times(e, launch.cost, n->sizes[axis]);
    }
    return launch;
}

void pj_emit_kernel(pj_fragment_state *f, const pj_node *node)
{
    const pj_kernel *kernel = node->kernel;
    if (kernel->product) {
        pj_emit_product(f, node);
        return;
    }
    pj_emitter *e = pj_fragment_emitter(f);
    pj_schedule schedule = pj_schedule_kernel(e, kernel);
    pj_nest nest = {.schedule = &schedule,
                    .operands = pj_new_array(e->graph->arena, pj_operand, kernel->terms.count)};
    fetch_operands(f, kernel, &nest);
    pj_launch_values launch = describe_launch(e, &nest);

    bool is_one_vector =
        kernel->rank == 1 && !kernel->reduced && pj_is_known(launch.columns, schedule.width);
    pj_events events = pj_events_open(f, node, !schedule.is_small, !node->commits || is_one_vector);
    pj_body body;
    pj_body_begin(&body, &events, &launch, schedule.is_small);
    import_operands(&body, kernel, &nest);
    nest.e = &body.function.emitter;
    nest.events = &events;
    nest.task = body.task;
    pj_emit_nest(&nest);
    pj_body_end(&body, &launch);
}
