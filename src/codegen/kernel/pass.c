/* A pass has one copy of its arithmetic. Only its loads and stores come in two forms, for whole
 * vectors and for the tail, which halves what LLVM must compile. */
#include "src/codegen/kernel/pass.h"

#include "src/codegen/kernel/events.h"
#include "src/codegen/kernel/tally.h"
#include "src/codegen/prim.h"

enum { MAX_OPERANDS = 8 };

typedef struct {
    LLVMValueRef start, stride; /* of a run along the innermost axis */
} run;

typedef struct {
    pj_nest *nest;
    pj_emitter *e;
    bool per_row;
    int phase, step, width;
    pj_terms inputs;  /* that vary along the loop */
    pj_terms maps;    /* computed here */
    pj_terms outputs; /* writes, folds, and values to put in lines */
    pj_lanes *values; /* by term id */
    run *runs;        /* by term id */
    LLVMValueRef position;
} pass;

static const pj_slot *slot_of(const pj_nest *n, const pj_term *term)
{
    return &n->schedule->slots[term->id];
}

/* With a detour, the target's rows follow each other from the task's first column. */
static run detoured(const pj_nest *n, const pj_term *target, run direct)
{
    pj_emitter *e = n->e;
    const pj_task_values *task = &n->task;
    int size = pj_dtypes[target->dtype].size;
    LLVMValueRef length = pj_minus(e, task->columns.end, task->columns.begin);
    LLVMValueRef before = pj_times(e, pj_minus(e, n->row, task->rows.begin), length);
    LLVMValueRef start = pj_emit_offset(
        e, task->detour, pj_scaled(e, pj_minus(e, before, task->columns.begin), size));
    LLVMValueRef taken = LLVMBuildIsNotNull(e->builder, task->detour, "");
    direct.start = LLVMBuildSelect(e->builder, taken, start, direct.start, "");
    if (!pj_is_known(direct.stride, size))
        direct.stride = LLVMBuildSelect(e->builder, taken, pj_i64(e, size), direct.stride, "");
    return direct;
}

static run run_of(const pj_nest *n, const pj_term *term)
{
    const pj_operand *operand = &n->operands[term->id];
    int inner = n->schedule->inner;
    LLVMValueRef offset = pj_i64(n->e, 0);
    for (int axis = 0; axis < inner; axis++)
        if (!pj_is_known(operand->strides[axis], 0))
            offset =
                pj_plus(n->e, offset, pj_times(n->e, n->indices[axis], operand->strides[axis]));
    run direct = {operand->data ? pj_emit_offset(n->e, operand->data, offset) : offset,
                  operand->strides[inner]};
    return term == n->schedule->kernel->target && n->task.detour ? detoured(n, term, direct)
                                                                 : direct;
}

static LLVMValueRef element_of(pj_emitter *e, run along, LLVMValueRef position)
{
    return pj_emit_offset(e, along.start, pj_times(e, position, along.stride));
}

/* Its value if it does not vary along the innermost axis, and otherwise nothing. */
static pj_lanes uniform_value(const pj_nest *n, const pj_term *term)
{
    if (!pj_term_has_strides(term))
        return n->operands[term->id].value;
    if (!pj_is_known(n->operands[term->id].strides[n->schedule->inner], 0))
        return (pj_lanes){0};
    LLVMValueRef start = run_of(n, term).start;
    if (term->kind == PJ_TERM_POSITION)
        return (pj_lanes){PJ_I64, 1, start, NULL};
    return pj_emit_load(n->e, term->dtype, 1, start, NULL);
}

static bool belongs(const pass *p, const pj_term *term)
{
    const pj_slot *slot = slot_of(p->nest, term);
    bool per_row = term->per_row && term->kind != PJ_TERM_FOLD;
    if (term->phase != p->phase || per_row != p->per_row || slot->applied || slot->bypassed)
        return false;
    if (!per_row && slot->step != p->step)
        return false;
    return pj_term_is_operation(term) || term->kind == PJ_TERM_WRITE ||
           (term->kind == PJ_TERM_POSITION && slot->line >= 0);
}

static void need(pass *p, pj_term *term)
{
    pj_lanes *value = &p->values[term->id];
    if (value->width)
        return;
    pj_lanes uniform = uniform_value(p->nest, term);
    if (uniform.real) {
        *value = pj_emit_broadcast(p->e, uniform, p->width);
        return;
    }
    value->width = p->width;
    if (pj_term_has_strides(term))
        p->runs[term->id] = run_of(p->nest, term);
    pj_push(p->e->graph->arena, &p->inputs, term);
}

/* Sorts out the pass's terms, and emits what is the same throughout its loop. */
static void gather_terms(pass *p)
{
    pj_arena *arena = p->e->graph->arena;
    const pj_terms *terms = &p->nest->schedule->kernel->terms;
    p->values = pj_new_array(arena, pj_lanes, terms->count);
    p->runs = pj_new_array(arena, run, terms->count);
    pj_each (each, *terms) {
        pj_term *term = *each;
        const pj_slot *slot = slot_of(p->nest, term);
        if (p->per_row && term->kind == PJ_TERM_FOLD && term->phase == p->phase)
            need(p, term);
        if (!belongs(p, term))
            continue;
        pj_each (arg, term->args)
            need(p, *arg);
        if (term->kind == PJ_TERM_POSITION)
            need(p, term);
        if (term->kind == PJ_TERM_WRITE)
            p->runs[term->id] = run_of(p->nest, term);
        if (term->kind == PJ_TERM_MAP) {
            p->values[term->id].width = p->width;
            pj_push(arena, &p->maps, term);
        }
        if (term->kind != PJ_TERM_MAP || slot->line >= 0)
            pj_push(arena, &p->outputs, term);
    }
}

static pj_lanes read_input(const pass *p, const pj_term *term, const pj_window *window)
{
    pj_emitter *e = p->e;
    run along = p->runs[term->id];
    if (term->kind == PJ_TERM_READ)
        return pj_read(e, window, term->dtype, element_of(e, along, p->position), along.stride);
    if (term->kind == PJ_TERM_POSITION)
        return pj_positions(e, window,
                            pj_plus(e, along.start, pj_times(e, p->position, along.stride)),
                            along.stride);
    if (term->kind == PJ_TERM_FOLD)
        return pj_fold_result(e, term, pj_tally_get(p->nest, term, p->position));
    /* A pass fills the spare lanes of a line itself, but an inner loop does not. */
    pj_window whole = {.width = p->width};
    return pj_read(e, slot_of(p->nest, term)->applied ? window : &whole, term->dtype,
                   pj_line_address(p->nest, term, p->position),
                   pj_i64(e, pj_dtypes[term->dtype].size));
}

static void read_inputs(pass *p, LLVMValueRef is_whole, LLVMValueRef left)
{
    pj_window window = {.width = p->width};
    if (!is_whole) {
        pj_each (term, p->inputs)
            p->values[(*term)->id] = read_input(p, *term, &window);
        return;
    }
    pj_cell *cells = pj_new_array(p->e->graph->arena, pj_cell, p->inputs.count);
    LLVMBasicBlockRef next = pj_if(p->e, is_whole);
    for (int i = 0; i < p->inputs.count; i++) {
        cells[i] = pj_cell_new(p->e, p->inputs.items[i]->dtype, p->width);
        pj_cell_set(p->e, &cells[i], read_input(p, p->inputs.items[i], &window));
    }
    next = pj_else(p->e, next);
    window = pj_tail(p->e, p->width, left);
    for (int i = 0; i < p->inputs.count; i++)
        pj_cell_set(p->e, &cells[i], read_input(p, p->inputs.items[i], &window));
    pj_end_if(p->e, next);
    for (int i = 0; i < p->inputs.count; i++)
        p->values[p->inputs.items[i]->id] = pj_cell_get(p->e, &cells[i]);
}

static void operands_of(const pass *p, const pj_term *term, pj_lanes *args)
{
    for (int i = 0; i < term->args.count; i++)
        args[i] = p->values[term->args.items[i]->id];
}

/* Given a constant tail, LLVM puts anything in the lanes that are not stored, and that sets flags.
 */
static bool has_constant_tail(const pass *p)
{
    LLVMValueRef size = p->nest->sizes[p->nest->schedule->inner];
    return LLVMIsAConstantInt(size) && LLVMConstIntGetSExtValue(size) % p->width != 0;
}

static void compute(pass *p)
{
    pj_each (each, p->maps) {
        const pj_term *term = *each;
        pj_lanes args[MAX_OPERANDS];
        operands_of(p, term, args);
        p->values[term->id] = pj_emit_watched_map(p->e, term->node, args);
    }
    pj_each (term, p->nest->schedule->kernel->terms) {
        pj_lanes value = p->values[(*term)->id];
        if (!value.real || (*term)->phase != p->phase)
            continue;
        bool needs_all_lanes =
            (*term)->kind == PJ_TERM_MAP && pj_term_site(*term) && has_constant_tail(p);
        if (p->e->watches_flags && (slot_of(p->nest, *term)->kept || needs_all_lanes))
            pj_emit_keep(p->e, value);
        if (p->nest->events->screened[(*term)->id])
            pj_leave_to_track(p->nest->events, pj_any_not_finite(p->e, value));
    }
}

static void accumulate(const pass *p, const pj_term *fold, const pj_window *window)
{
    bool across = p->nest->schedule->across;
    pj_lanes args[MAX_OPERANDS];
    operands_of(p, fold, args);
    if (pj_tally_numbers_vectors(p->nest, fold))
        args[1] = pj_vector_number(p->nest, fold, p->position);
    pj_tally more = pj_fold_enter(p->e, fold, across, args);
    if (across && window->count)
        more.parts[0] = pj_choose(p->e, window->mask, more.parts[0],
                                  pj_fold_identity(p->e, fold, across, p->width).parts[0]);
    pj_tally tally = pj_tally_get(p->nest, fold, p->position);
    pj_tally_set(p->nest, fold, p->position, pj_fold_combine(p->e, fold, tally, more, true));
}

static void write_outputs(const pass *p, const pj_window *window)
{
    pj_each (each, p->outputs) {
        const pj_term *term = *each;
        run along = p->runs[term->id];
        if (term->kind == PJ_TERM_FOLD)
            accumulate(p, term, window);
        else if (term->kind == PJ_TERM_WRITE)
            pj_write(p->e, window, p->values[term->args.items[0]->id],
                     element_of(p->e, along, p->position), along.stride);
        else
            pj_emit_store(p->e, p->values[term->id], pj_line_address(p->nest, term, p->position),
                          NULL);
    }
}

/* Columns are cut at multiples of the width, but a reduced axis may be cut anywhere. */
static bool has_tail(const pass *p)
{
    const pj_schedule *s = p->nest->schedule;
    LLVMValueRef size = p->nest->sizes[s->inner];
    bool is_cut = s->across && s->divisible && s->row_rank == s->inner;
    return p->width > 1 && (is_cut || !LLVMIsAConstantInt(size) || has_constant_tail(p));
}

static void emit_pass(pass *p, pj_range range)
{
    pj_emitter *e = p->e;
    gather_terms(p);
    if (p->inputs.count + p->maps.count + p->outputs.count == 0) {
        compute(p);
        return;
    }
    pj_counter loop = pj_for(e, range.begin, range.end, p->width);
    p->position = loop.index;
    LLVMValueRef left = NULL;
    LLVMValueRef is_whole = NULL;
    if (has_tail(p)) {
        left = pj_minus(e, range.end, loop.index);
        is_whole = LLVMBuildICmp(e->builder, LLVMIntSGE, left, pj_i64(e, p->width), "");
    }
    read_inputs(p, is_whole, left);
    compute(p);
    LLVMBasicBlockRef next = is_whole ? pj_if(e, is_whole) : NULL;
    write_outputs(p, &(pj_window){.width = p->width});
    if (is_whole) {
        next = pj_else(e, next);
        pj_window tail = pj_tail(e, p->width, left);
        write_outputs(p, &tail);
        pj_end_if(e, next);
    }
    pj_end_for(e, &loop);
}

/* Where NumPy's inner loop finds an operand, or puts a result. */
static run run_in_memory(const pj_nest *n, const pj_term *term, LLVMValueRef position)
{
    pj_emitter *e = n->e;
    int size = pj_dtypes[term->dtype].size;
    if (pj_term_has_strides(term) && term->kind != PJ_TERM_POSITION) {
        run along = run_of(n, term);
        return (run){element_of(e, along, position), along.stride};
    }
    if (slot_of(n, term)->line >= 0)
        return (run){pj_line_address(n, term, position), pj_i64(e, size)};
    LLVMValueRef buffer = pj_emit_stack_buffer(e, size);
    pj_emit_store(e, uniform_value(n, term), buffer, NULL);
    return (run){buffer, pj_i64(e, 0)};
}

static void apply(const pj_nest *n, const pj_term *term, pj_range range)
{
    LLVMValueRef pointers[MAX_OPERANDS + 1];
    LLVMValueRef strides[MAX_OPERANDS + 1];
    const pj_term *result = slot_of(n, term)->direct ? slot_of(n, term)->direct : term;
    for (int i = 0; i <= term->args.count; i++) {
        run along =
            run_in_memory(n, i < term->args.count ? term->args.items[i] : result, range.begin);
        pointers[i] = along.start;
        strides[i] = along.stride;
    }
    LLVMValueRef count = pj_minus(n->e, range.end, range.begin);
    pj_emit_report(n->e, term->node->site,
                   pj_emit_apply(n->e, term->node, pointers, strides, count));
}

void pj_emit_steps(pj_nest *n, int phase, pj_range range)
{
    for (int step = 0; step < n->schedule->steps; step++) {
        pj_each (term, n->schedule->kernel->terms)
            if (slot_of(n, *term)->applied && (*term)->phase == phase &&
                slot_of(n, *term)->step == step)
                apply(n, *term, range);
        emit_pass(&(pass){n, n->e, .phase = phase, .step = step, .width = n->schedule->width},
                  range);
    }
}

void pj_emit_row_terms(pj_nest *n, int phase, pj_range columns)
{
    bool across = n->schedule->across;
    pass p = {n, n->e, .per_row = true, .phase = phase, .width = across ? 1 : n->schedule->width};
    emit_pass(&p, columns);
    pj_each (term, p.maps)
        if (across)
            n->operands[(*term)->id].value = p.values[(*term)->id];
}
