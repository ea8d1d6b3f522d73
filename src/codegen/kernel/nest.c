#include "src/codegen/kernel/nest.h"

#include "src/codegen/kernel/pass.h"
#include "src/codegen/kernel/tally.h"

typedef struct {
    pj_counter counter;
    pj_range range;
} tile;

/* A loop over pieces of a range, none of them empty. */
static tile for_tiles(pj_nest *n, pj_range range)
{
    pj_emitter *e = n->e;
    int length = n->schedule->tile;
    tile each = {pj_for(e, range.begin, range.end, length ? length : INT64_MAX / 2), range};
    if (length)
        each.range =
            (pj_range){each.counter.index,
                       pj_least(e, pj_plus(e, each.counter.index, pj_i64(e, length)), range.end)};
    n->line_start = each.range.begin;
    return each;
}

static pj_range range_of_axis(const pj_nest *n, int axis)
{
    if (axis == n->schedule->row_rank)
        return n->task.depth;
    return (pj_range){pj_i64(n->e, 0), n->sizes[axis]};
}

/* Loops over the reduced axes other than the innermost. */
static void for_depth(pj_nest *n, pj_counter *loops)
{
    for (int axis = n->schedule->row_rank; axis < n->schedule->inner; axis++) {
        pj_range range = range_of_axis(n, axis);
        loops[axis] = pj_for(n->e, range.begin, range.end, 1);
        n->indices[axis] = loops[axis].index;
    }
}

static void end_for_depth(const pj_nest *n, const pj_counter *loops)
{
    for (int axis = n->schedule->inner - 1; axis >= n->schedule->row_rank; axis--)
        pj_end_for(n->e, &loops[axis]);
}

static pj_terms folds_of(const pj_nest *n, int phase)
{
    pj_terms folds = {0};
    pj_each (term, n->schedule->kernel->terms)
        if ((*term)->kind == PJ_TERM_FOLD && (*term)->phase == phase)
            pj_push(n->e->graph->arena, &folds, *term);
    return folds;
}

static void stop_if_decided(const pj_nest *n, LLVMBasicBlockRef end)
{
    pj_emitter *e = n->e;
    const pj_term *fold = n->schedule->decider;
    LLVMValueRef start = pj_fold_identity(e, fold, true, n->schedule->width).parts[0].real;
    LLVMValueRef changed =
        LLVMBuildXor(e->builder, pj_tally_get(n, fold, NULL).parts[0].real, start, "");
    LLVMBasicBlockRef undecided = pj_emit_block(e, "undecided");
    LLVMBuildCondBr(e->builder, pj_emit_any(e, changed), end, undecided);
    LLVMPositionBuilderAtEnd(e->builder, undecided);
}

/* Goes once over the reduced axes of a row. A tile is set aside only when another follows, so a
 * short row never touches the cascade. */
static void sweep_row(pj_nest *n, int phase, const pj_terms *folds)
{
    pj_emitter *e = n->e;
    LLVMTypeRef word = pj_int_type(e, 64);
    pj_terms sums = {0};
    pj_each (fold, *folds) {
        pj_tally_declare(n, *fold);
        if (n->operands[(*fold)->id].cascade)
            pj_push(e->graph->arena, &sums, *fold);
    }
    LLVMValueRef counter = pj_emit_alloca(e, word);
    LLVMBuildStore(e->builder, pj_i64(e, -1), counter);

    pj_counter loops[PJ_MAX_RANK];
    for_depth(n, loops);
    tile each = for_tiles(n, range_of_axis(n, n->schedule->inner));
    if (sums.count) {
        LLVMValueRef done = pj_plus(e, LLVMBuildLoad2(e->builder, word, counter, ""), pj_i64(e, 1));
        LLVMBuildStore(e->builder, done, counter);
        LLVMBasicBlockRef join = pj_if(e, LLVMBuildIsNotNull(e->builder, done, ""));
        pj_each (sum, sums)
            pj_cascade_push(n, *sum, done);
        pj_end_if(e, join);
    }
    pj_emit_steps(n, phase, each.range);
    pj_each (fold, *folds)
        if (pj_tally_numbers_vectors(n, *fold))
            pj_tally_end_tile(n, *fold);
    LLVMBasicBlockRef end = pj_emit_block(e, "swept");
    if (n->schedule->decider)
        stop_if_decided(n, end);
    pj_end_for(e, &each.counter);
    end_for_depth(n, loops);
    pj_emit_rejoin(e, end);

    pj_each (sum, sums) {
        LLVMValueRef done[] = {LLVMBuildLoad2(e->builder, word, counter, ""), pj_i64(e, 0)};
        pj_cascade_drain(n, *sum, pj_emit_intrinsic(e, "llvm.smax", 2, done));
    }
}

static LLVMBasicBlockRef unless_spilling(const pj_nest *n)
{
    if (!n->schedule->divisible)
        return NULL;
    return pj_if(n->e, LLVMBuildIsNull(n->e->builder, n->task.spill, ""));
}

static void emit_phase_across(pj_nest *n, int phase)
{
    pj_emitter *e = n->e;
    pj_terms folds = folds_of(n, phase);
    sweep_row(n, phase, &folds);
    pj_tally *totals = pj_new_array(e->graph->arena, pj_tally, folds.count);
    for (int i = 0; i < folds.count; i++) {
        const pj_term *fold = folds.items[i];
        totals[i] =
            pj_tally_add_partials(n, fold, NULL, pj_fold_lanes(e, fold, pj_tally_total(n, fold)));
    }
    LLVMBasicBlockRef next = unless_spilling(n);
    for (int i = 0; i < folds.count; i++)
        n->operands[folds.items[i]->id].value = pj_fold_result(e, folds.items[i], totals[i]);
    pj_emit_row_terms(n, phase, (pj_range){pj_i64(e, 0), pj_i64(e, 1)});
    if (!next)
        return;
    next = pj_else(e, next);
    for (int i = 0; i < folds.count; i++)
        pj_tally_spill(n, folds.items[i], NULL, totals[i]);
    pj_end_if(e, next);
}

static void fold_columns(pj_nest *n, pj_range columns)
{
    pj_emitter *e = n->e;
    int width = n->schedule->width;
    pj_terms folds = folds_of(n, 0);
    pj_counter each = pj_for(e, columns.begin, columns.end, width);
    pj_each (fold, folds) {
        pj_tally start = pj_fold_identity(e, *fold, false, width);
        pj_tally_set(n, *fold, each.index, pj_tally_add_partials(n, *fold, each.index, start));
    }
    pj_end_for(e, &each);

    pj_counter loops[PJ_MAX_RANK];
    for_depth(n, loops);
    pj_emit_steps(n, 0, columns);
    end_for_depth(n, loops);

    LLVMBasicBlockRef next = unless_spilling(n);
    pj_emit_row_terms(n, 0, columns);
    if (!next)
        return;
    next = pj_else(e, next);
    each = pj_for(e, columns.begin, columns.end, width);
    pj_each (fold, folds)
        pj_tally_spill(n, *fold, each.index, pj_tally_get(n, *fold, each.index));
    pj_end_for(e, &each);
    pj_end_if(e, next);
}

void pj_emit_nest(pj_nest *n)
{
    const pj_schedule *s = n->schedule;
    pj_counter rows =
        pj_for_rows(n->e, n->task.rows.begin, n->task.rows.end, s->row_rank, n->sizes, n->indices);
    n->row = rows.index;
    if (s->across) {
        for (int phase = 0; phase < s->phases; phase++)
            emit_phase_across(n, phase);
    } else {
        tile each = for_tiles(n, n->task.columns);
        if (s->kernel->reduced)
            fold_columns(n, each.range);
        else
            pj_emit_steps(n, 0, each.range);
        pj_end_for(n->e, &each.counter);
    }
    pj_end_for(n->e, &rows);
}
