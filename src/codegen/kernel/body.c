#include "src/codegen/kernel/body.h"

void pj_set_field(pj_emitter *e, LLVMValueRef record, size_t offset, LLVMValueRef value)
{
    LLVMBuildStore(e->builder, value, pj_emit_offset(e, record, pj_i64(e, (int64_t)offset)));
}

static LLVMValueRef field(pj_emitter *e, LLVMValueRef record, size_t offset, LLVMTypeRef type)
{
    LLVMValueRef address = pj_emit_offset(e, record, pj_i64(e, (int64_t)offset));
    return LLVMBuildLoad2(e->builder, type, address, "");
}

/* A small constant extent is never divided, so the body may as well know it. */
static pj_range span_of(pj_emitter *e, LLVMValueRef task, size_t offset, LLVMValueRef extent,
                        int64_t undivided)
{
    if (LLVMIsAConstantInt(extent) && LLVMConstIntGetSExtValue(extent) <= undivided)
        return (pj_range){pj_i64(e, 0), extent};
    return (pj_range){field(e, task, offset + offsetof(pj_span, begin), pj_int_type(e, 64)),
                      field(e, task, offset + offsetof(pj_span, end), pj_int_type(e, 64))};
}

static pj_task_values read_task(pj_emitter *e, LLVMValueRef task, const pj_launch_values *launch)
{
    LLVMTypeRef word = pj_int_type(e, 64);
    LLVMTypeRef pointer = pj_pointer_type(e);
    bool whole_depth = pj_is_known(launch->partial_bytes, 0);
    return (pj_task_values){
        .rows = span_of(e, task, offsetof(pj_task, rows), launch->rows, 1),
        .columns = span_of(e, task, offsetof(pj_task, columns), launch->columns, PJ_COLUMN_STEP),
        .depth =
            span_of(e, task, offsetof(pj_task, depth), launch->depth, whole_depth ? INT64_MAX : -1),
        .scratch = field(e, task, offsetof(pj_task, scratch), pointer),
        .detour = launch->overlap ? field(e, task, offsetof(pj_task, detour), pointer) : NULL,
        .partials = field(e, task, offsetof(pj_task, partials), pointer),
        .partial_count = field(e, task, offsetof(pj_task, partial_count), word),
        .partial_stride = field(e, task, offsetof(pj_task, partial_stride), word),
        .spill = field(e, task, offsetof(pj_task, spill), pointer)};
}

static pj_task_values whole_task(pj_emitter *e, const pj_launch_values *launch)
{
    int64_t scratch = LLVMConstIntGetSExtValue(launch->scratch_bytes);
    return (pj_task_values){.rows = {pj_i64(e, 0), launch->rows},
                            .columns = {pj_i64(e, 0), launch->columns},
                            .depth = {pj_i64(e, 0), launch->depth},
                            .scratch = scratch ? pj_emit_stack_buffer(e, scratch) : NULL};
}

void pj_body_begin(pj_body *body, const pj_events *events, const pj_launch_values *launch,
                   bool in_place)
{
    pj_emitter *outer = pj_fragment_emitter(events->fragment);
    *body = (pj_body){.events = events};
    pj_emitter *e = &body->function.emitter;
    if (in_place) {
        *e = *outer;
        e->sink = events->sink;
        body->task = whole_task(e, launch);
        return;
    }
    LLVMTypeRef params[] = {pj_pointer_type(outer), pj_pointer_type(outer)};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(outer->context), params, 2, false);
    body->function = pj_emit_function(outer, "kernel", type);
    /* So that equal kernels, as in the layers of a network, are merged and compiled once. */
    LLVMSetUnnamedAddress(e->function, LLVMGlobalUnnamedAddr);
    body->arguments = LLVMGetParam(e->function, 0);
    body->task = read_task(e, LLVMGetParam(e->function, 1), launch);
    e->run = pj_body_import(body, outer->run);
    e->watches_flags = events->reads_flags;
    e->sink = events->sink;
    e->sink.words = pj_body_import(body, events->sink.words);
}

LLVMValueRef pj_body_import(pj_body *body, LLVMValueRef value)
{
    if (!body->arguments || !value || LLVMIsConstant(value))
        return value;
    for (int i = 0; i < body->passed.count; i++)
        if (body->passed.items[i] == value)
            return body->received.items[i];
    pj_emitter *e = &body->function.emitter;
    LLVMValueRef received =
        field(e, body->arguments, sizeof(int64_t) * (size_t)body->passed.count, LLVMTypeOf(value));
    pj_push(e->graph->arena, &body->passed, value);
    pj_push(e->graph->arena, &body->received, received);
    return received;
}

static LLVMValueRef pass_arguments(pj_emitter *e, const pj_body *body)
{
    LLVMValueRef words =
        pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 64), (uint64_t)body->passed.count));
    for (int i = 0; i < body->passed.count; i++)
        pj_set_field(e, words, sizeof(int64_t) * (size_t)i, body->passed.items[i]);
    return words;
}

static LLVMValueRef emit_launch(pj_emitter *e, const pj_body *body, const pj_launch_values *launch)
{
    LLVMValueRef record =
        pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 64), sizeof(pj_launch) / sizeof(int64_t)));
    pj_set_field(e, record, offsetof(pj_launch, body), body->function.emitter.function);
    pj_set_field(e, record, offsetof(pj_launch, arguments), pass_arguments(e, body));
    pj_set_field(e, record, offsetof(pj_launch, rows), launch->rows);
    pj_set_field(e, record, offsetof(pj_launch, columns), launch->columns);
    pj_set_field(e, record, offsetof(pj_launch, depth), launch->depth);
    pj_set_field(e, record, offsetof(pj_launch, cost), launch->cost);
    int64_t flags = launch->flags | (body->events->node->commits ? PJ_LAUNCH_COMMITS : 0) |
                    (body->events->reads_flags ? PJ_LAUNCH_EVENTS : 0);
    pj_set_field(e, record, offsetof(pj_launch, flags), pj_i64(e, flags));
    pj_set_field(e, record, offsetof(pj_launch, scratch_bytes), launch->scratch_bytes);
    pj_set_field(e, record, offsetof(pj_launch, partial_bytes), launch->partial_bytes);
    pj_set_field(e, record, offsetof(pj_launch, overlap),
                 launch->overlap ? launch->overlap : LLVMConstNull(pj_pointer_type(e)));
    return pj_emit_runtime(e, launch, pj_int_type(e, 64), e->run, record);
}

void pj_body_end(pj_body *body, const pj_launch_values *launch)
{
    pj_emitter *e = pj_fragment_emitter(body->events->fragment);
    LLVMValueRef status = pj_i64(e, 0);
    if (body->arguments) {
        LLVMBuildRetVoid(e->builder);
        pj_emit_function_end(&body->function);
        status = emit_launch(e, body, launch);
    }
    pj_events_close(body->events, status);
    LLVMValueRef points = pj_times(e, pj_times(e, launch->rows, launch->columns), launch->depth);
    LLVMValueRef work = pj_times(e, points, launch->cost);
    pj_fragment_spend(body->events->fragment, LLVMBuildLShr(e->builder, work, pj_i64(e, 8), ""));
}
