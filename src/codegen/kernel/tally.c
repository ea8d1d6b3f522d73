#include "src/codegen/kernel/tally.h"

#include "protocol/launch.h"

enum { CASCADE_LEVELS = 48 };

/* Room for whole vectors, so that nothing in scratch memory needs a mask. */
static LLVMValueRef padded(pj_emitter *e, LLVMValueRef count)
{
    return LLVMBuildAnd(e->builder, pj_plus(e, count, pj_i64(e, PJ_COLUMN_STEP - 1)),
                        pj_i64(e, -PJ_COLUMN_STEP), "");
}

static bool lines_hold_runs(const pj_schedule *s)
{
    return s->phases > 1 || !s->tile;
}

LLVMValueRef pj_line_length(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size)
{
    return padded(e, lines_hold_runs(s) ? inner_size : pj_i64(e, s->tile));
}

LLVMValueRef pj_scratch_bytes(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size)
{
    int bytes = s->line_bytes + (s->across ? 0 : s->partial_bytes);
    return pj_scaled(e, pj_line_length(e, s, inner_size), bytes);
}

static LLVMValueRef spill_length(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size)
{
    return s->across ? pj_i64(e, 1) : padded(e, inner_size);
}

LLVMValueRef pj_spill_bytes(pj_emitter *e, const pj_schedule *s, LLVMValueRef inner_size)
{
    return pj_scaled(e, spill_length(e, s, inner_size), s->partial_bytes);
}

/* Arrays of one length, back to back, and an element of each. */
typedef struct {
    LLVMValueRef start, length, index;
    int before; /* the item sizes of the arrays to skip */
} shelf;

static LLVMValueRef next_address(pj_emitter *e, shelf *at, pj_dtype dtype)
{
    LLVMValueRef array = pj_emit_offset(e, at->start, pj_scaled(e, at->length, at->before));
    at->before += pj_dtypes[dtype].size;
    return pj_emit_offset(e, array, pj_scaled(e, at->index, pj_dtypes[dtype].size));
}

static shelf line_shelf(const pj_nest *n, int before, LLVMValueRef position)
{
    const pj_schedule *s = n->schedule;
    return (shelf){n->task.scratch, pj_line_length(n->e, s, n->sizes[s->inner]),
                   s->phases > 1 ? position : pj_minus(n->e, position, n->line_start), before};
}

static shelf tally_shelf(const pj_nest *n, const pj_term *fold, LLVMValueRef position)
{
    return line_shelf(n, n->schedule->line_bytes + n->schedule->slots[fold->id].partial, position);
}

static shelf spill_shelf(const pj_nest *n, const pj_term *fold, LLVMValueRef start,
                         LLVMValueRef position)
{
    pj_emitter *e = n->e;
    const pj_schedule *s = n->schedule;
    LLVMValueRef size = n->sizes[s->inner];
    return (shelf){pj_emit_offset(e, start, pj_times(e, n->row, pj_spill_bytes(e, s, size))),
                   spill_length(e, s, size), s->across ? pj_i64(e, 0) : position,
                   s->slots[fold->id].partial};
}

LLVMValueRef pj_line_address(const pj_nest *n, const pj_term *term, LLVMValueRef position)
{
    shelf at = line_shelf(n, n->schedule->slots[term->id].line, position);
    return next_address(n->e, &at, term->dtype);
}

static pj_tally load_tally(pj_emitter *e, pj_tally like, shelf at)
{
    for (int i = 0; i < like.count; i++) {
        pj_lanes *part = &like.parts[i];
        *part = pj_emit_load(e, part->dtype, part->width, next_address(e, &at, part->dtype), NULL);
    }
    return like;
}

static void store_tally(pj_emitter *e, pj_tally tally, shelf at)
{
    for (int i = 0; i < tally.count; i++)
        pj_emit_store(e, tally.parts[i], next_address(e, &at, tally.parts[i].dtype), NULL);
}

static void new_cells(pj_emitter *e, pj_cell *cells, pj_tally like)
{
    for (int i = 0; i < like.count; i++)
        cells[i] = pj_cell_new(e, like.parts[i].dtype, like.parts[i].width);
}

static pj_tally get_cells(pj_emitter *e, const pj_cell *cells, pj_tally like)
{
    for (int i = 0; i < like.count; i++)
        like.parts[i] = pj_cell_get(e, &cells[i]);
    return like;
}

static void set_cells(pj_emitter *e, const pj_cell *cells, pj_tally tally)
{
    for (int i = 0; i < tally.count; i++)
        pj_cell_set(e, &cells[i], tally.parts[i]);
}

bool pj_tally_numbers_vectors(const pj_nest *n, const pj_term *fold)
{
    return n->schedule->numbers_vectors && pj_fold_finds_position(fold);
}

static pj_tally wide_identity(const pj_nest *n, const pj_term *fold)
{
    return pj_fold_identity(n->e, fold, n->schedule->across, n->schedule->width);
}

pj_lanes pj_vector_number(const pj_nest *n, const pj_term *fold, LLVMValueRef position)
{
    static const pj_dtype by_size[] = {[1] = PJ_U8, [2] = PJ_U16, [4] = PJ_U32, [8] = PJ_U64};
    pj_emitter *e = n->e;
    pj_dtype dtype = by_size[pj_dtypes[fold->args.items[0]->dtype].size];
    LLVMValueRef number = LLVMBuildUDiv(e->builder, pj_minus(e, position, n->line_start),
                                        pj_i64(e, n->schedule->width), "");
    number = LLVMBuildTruncOrBitCast(e->builder, number, pj_lanes_type(e, dtype, 1), "");
    return pj_emit_broadcast(e, (pj_lanes){dtype, 1, number, NULL}, n->schedule->width);
}

static pj_tally identity(const pj_nest *n, const pj_term *fold)
{
    pj_tally tally = wide_identity(n, fold);
    if (pj_tally_numbers_vectors(n, fold))
        tally.parts[1] = pj_vector_number(n, fold, n->line_start);
    return tally;
}

static int64_t level_bytes(const pj_nest *n, const pj_term *fold)
{
    return (int64_t)n->schedule->width * pj_fold_bytes(fold, true);
}

void pj_tally_declare(pj_nest *n, const pj_term *fold)
{
    pj_operand *operand = &n->operands[fold->id];
    new_cells(n->e, operand->tally, identity(n, fold));
    set_cells(n->e, operand->tally, identity(n, fold));
    if (pj_tally_numbers_vectors(n, fold)) {
        new_cells(n->e, operand->best, wide_identity(n, fold));
        set_cells(n->e, operand->best, wide_identity(n, fold));
    }
    if (n->schedule->tile && pj_fold_cascades(fold))
        operand->cascade = pj_emit_stack_buffer(n->e, CASCADE_LEVELS * level_bytes(n, fold));
}

pj_tally pj_tally_get(const pj_nest *n, const pj_term *fold, LLVMValueRef position)
{
    if (n->schedule->across)
        return get_cells(n->e, n->operands[fold->id].tally, identity(n, fold));
    return load_tally(n->e, identity(n, fold), tally_shelf(n, fold, position));
}

void pj_tally_set(const pj_nest *n, const pj_term *fold, LLVMValueRef position, pj_tally tally)
{
    if (n->schedule->across)
        set_cells(n->e, n->operands[fold->id].tally, tally);
    else
        store_tally(n->e, tally, tally_shelf(n, fold, position));
}

pj_tally pj_tally_total(const pj_nest *n, const pj_term *fold)
{
    const pj_operand *operand = &n->operands[fold->id];
    return get_cells(n->e, pj_tally_numbers_vectors(n, fold) ? operand->best : operand->tally,
                     wide_identity(n, fold));
}

void pj_tally_end_tile(const pj_nest *n, const pj_term *fold)
{
    pj_emitter *e = n->e;
    int width = n->schedule->width;
    pj_tally tile = pj_tally_get(n, fold, NULL);
    LLVMTypeRef type = pj_lanes_type(e, PJ_I64, width);
    LLVMValueRef numbers = LLVMBuildZExtOrBitCast(e->builder, tile.parts[1].real, type, "");
    tile.parts[1] = pj_positions(e, &(pj_window){.width = width}, n->line_start, pj_i64(e, 1));
    tile.parts[1].real =
        pj_plus(e, tile.parts[1].real, pj_times(e, numbers, pj_int_constant(type, width)));
    set_cells(e, n->operands[fold->id].best,
              pj_fold_combine(e, fold, pj_tally_total(n, fold), tile, true));
    pj_tally_set(n, fold, NULL, identity(n, fold));
}

pj_tally pj_tally_add_partials(const pj_nest *n, const pj_term *fold, LLVMValueRef position,
                               pj_tally tally)
{
    if (!n->schedule->divisible)
        return tally;
    pj_emitter *e = n->e;
    pj_cell total[2];
    new_cells(e, total, tally);
    set_cells(e, total, tally);
    pj_counter each = pj_for(e, pj_i64(e, 0), n->task.partial_count, 1);
    LLVMValueRef start =
        pj_emit_offset(e, n->task.partials, pj_times(e, each.index, n->task.partial_stride));
    pj_tally partial = load_tally(e, tally, spill_shelf(n, fold, start, position));
    set_cells(e, total, pj_fold_combine(e, fold, get_cells(e, total, tally), partial, false));
    pj_end_for(e, &each);
    return get_cells(e, total, tally);
}

void pj_tally_spill(const pj_nest *n, const pj_term *fold, LLVMValueRef position, pj_tally tally)
{
    store_tally(n->e, tally, spill_shelf(n, fold, n->task.spill, position));
}

/* The cascade counts tiles in binary: it holds a tally for each bit that is set, oldest first. */
static LLVMValueRef levels_after(pj_emitter *e, LLVMValueRef tiles)
{
    return pj_emit_intrinsic(e, "llvm.ctpop", 1, &tiles);
}

static shelf level_shelf(const pj_nest *n, const pj_term *fold, LLVMValueRef level)
{
    return (shelf){n->operands[fold->id].cascade, pj_i64(n->e, 0),
                   pj_scaled(n->e, level, n->schedule->width), 0};
}

static void add_levels(const pj_nest *n, const pj_term *fold, LLVMValueRef first, LLVMValueRef end)
{
    pj_emitter *e = n->e;
    pj_counter each = pj_for(e, pj_i64(e, 0), pj_minus(e, end, first), 1);
    LLVMValueRef level = pj_minus(e, pj_minus(e, end, pj_i64(e, 1)), each.index);
    pj_tally tally = pj_tally_get(n, fold, NULL);
    pj_tally older = load_tally(e, tally, level_shelf(n, fold, level));
    pj_tally_set(n, fold, NULL, pj_fold_combine(e, fold, older, tally, true));
    pj_end_for(e, &each);
}

void pj_cascade_push(const pj_nest *n, const pj_term *fold, LLVMValueRef tiles)
{
    pj_emitter *e = n->e;
    LLVMValueRef level = pj_minus(e, levels_after(e, tiles), pj_i64(e, 1));
    add_levels(n, fold, level, levels_after(e, pj_minus(e, tiles, pj_i64(e, 1))));
    store_tally(e, pj_tally_get(n, fold, NULL), level_shelf(n, fold, level));
    pj_tally_set(n, fold, NULL, identity(n, fold));
}

void pj_cascade_drain(const pj_nest *n, const pj_term *fold, LLVMValueRef tiles)
{
    add_levels(n, fold, pj_i64(n->e, 0), levels_after(n->e, tiles));
}
