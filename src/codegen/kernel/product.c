/* Small matrices of known size are multiplied inline. Others go to np.matmul's inner loop, which
 * gives NumPy's bits with NumPy's own BLAS. */
#include "src/codegen/kernel/product.h"

#include "src/codegen/kernel/body.h"
#include "src/codegen/kernel/events.h"
#include "src/codegen/prim.h"
#include "src/graph/scalar.h"

enum { MAX_INLINE_SIZE = 12, PICOSECONDS_PER_TERM = 40, PICOSECONDS_PER_MATRIX = 5000 };
enum { LEFT, RIGHT, RESULT, OPERANDS };

typedef struct {
    LLVMValueRef data;
    LLVMValueRef batch_strides[PJ_MAX_RANK];
    LLVMValueRef row_stride, column_stride;
} matrix;

typedef struct {
    const pj_node *node;
    int batch_rank;
    LLVMValueRef batch_sizes[PJ_MAX_RANK];
    LLVMValueRef rows, depth, columns;
    matrix operands[OPERANDS];
} product;

/* `lacks` has bit 0 set if the array has no axis for rows, and bit 1 if none for columns. */
static matrix matrix_of(pj_fragment_state *f, const pj_node *array, int batch_rank, unsigned lacks)
{
    pj_node *const *stride = array->shape->strides;
    LLVMValueRef zero = pj_i64(pj_fragment_emitter(f), 0);
    matrix m = {.data = pj_fragment_data(f, array)};
    for (int axis = 0; axis < batch_rank; axis++)
        m.batch_strides[axis] = pj_fragment_scalar(f, *stride++).real;
    m.row_stride = lacks & 1 ? zero : pj_fragment_scalar(f, *stride++).real;
    m.column_stride = lacks & 2 ? zero : pj_fragment_scalar(f, *stride).real;
    return m;
}

static product product_of(pj_fragment_state *f, const pj_node *node)
{
    const pj_shape *left = node->args[LEFT]->shape;
    product p = {.node = node->kernel->product, .batch_rank = left->rank - 2};
    for (int axis = 0; axis < p.batch_rank; axis++)
        p.batch_sizes[axis] = pj_fragment_scalar(f, left->sizes[axis]).real;
    p.rows = pj_fragment_scalar(f, left->sizes[p.batch_rank]).real;
    p.depth = pj_fragment_scalar(f, left->sizes[p.batch_rank + 1]).real;
    p.columns = pj_fragment_scalar(f, node->args[RIGHT]->shape->sizes[p.batch_rank + 1]).real;
    for (int i = 0; i < OPERANDS; i++)
        p.operands[i] = matrix_of(f, node->args[i], p.batch_rank, i == RESULT ? p.node->axes : 0);
    return p;
}

static void import_product(pj_body *body, product *p)
{
    p->rows = pj_body_import(body, p->rows);
    p->depth = pj_body_import(body, p->depth);
    p->columns = pj_body_import(body, p->columns);
    for (int axis = 0; axis < p->batch_rank; axis++)
        p->batch_sizes[axis] = pj_body_import(body, p->batch_sizes[axis]);
    for (matrix *m = p->operands; m < p->operands + OPERANDS; m++) {
        m->data = pj_body_import(body, m->data);
        m->row_stride = pj_body_import(body, m->row_stride);
        m->column_stride = pj_body_import(body, m->column_stride);
        for (int axis = 0; axis < p->batch_rank; axis++)
            m->batch_strides[axis] = pj_body_import(body, m->batch_strides[axis]);
    }
}

static LLVMValueRef words_of(pj_emitter *e, int count, const LLVMValueRef *values)
{
    LLVMValueRef words = pj_emit_alloca(e, LLVMArrayType2(pj_int_type(e, 64), (uint64_t)count));
    for (int i = 0; i < count; i++)
        LLVMBuildStore(e->builder, values[i], pj_emit_word(e, words, i));
    return words;
}

/* The loop runs over the batch axis `axis`, or once if there is no such axis. */
static void call_numpy(pj_emitter *e, const product *p, int axis)
{
    bool batched = axis < p->batch_rank;
    LLVMValueRef sizes[] = {batched ? p->batch_sizes[axis] : pj_i64(e, 1), p->rows, p->depth,
                            p->columns};
    LLVMValueRef pointers[OPERANDS];
    LLVMValueRef strides[3 * OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        pointers[i] = p->operands[i].data;
        strides[i] = batched ? p->operands[i].batch_strides[axis] : pj_i64(e, 0);
        strides[OPERANDS + 2 * i] = p->operands[i].row_stride;
        strides[OPERANDS + 2 * i + 1] = p->operands[i].column_stride;
    }
    pj_dtype dtype = p->node->dtype;
    int index = pj_import_loop(e->graph, "numpy.matmul", 3, (pj_dtype[]){dtype, dtype, dtype});
    LLVMValueRef loop = pj_emit_offset(e, pj_emit_run_member(e, offsetof(pj_run, loops)),
                                       pj_i64(e, index * (int64_t)sizeof(pj_ufunc_loop)));
    LLVMValueRef events = pj_emit_runtime(
        e, apply, pj_int_type(e, 64), loop, words_of(e, OPERANDS, pointers),
        words_of(e, pj_countof(sizes), sizes), words_of(e, pj_countof(strides), strides));
    pj_emit_report(e, p->node->site, events);
}

static int small_size(LLVMValueRef size)
{
    int64_t value = LLVMIsAConstantInt(size) ? LLVMConstIntGetSExtValue(size) : 0;
    return value <= MAX_INLINE_SIZE ? (int)value : 0;
}

static bool is_small(const pj_emitter *e, const product *p)
{
    return small_size(p->rows) && small_size(p->depth) && small_size(p->columns) &&
           p->node->dtype != PJ_F16 && !e->graph->careful;
}

static matrix transposed(matrix m)
{
    return (matrix){.data = m.data, .row_stride = m.column_stride, .column_stride = m.row_stride};
}

static LLVMValueRef row_of(pj_emitter *e, const matrix *m, LLVMValueRef row)
{
    return pj_emit_offset(e, m->data, pj_times(e, row, m->row_stride));
}

static pj_lanes add_product(pj_emitter *e, pj_lanes sum, pj_lanes a, pj_lanes b)
{
    if (pj_is_float(sum.dtype) && e->target->fma) {
        sum.real = pj_emit_intrinsic(e, "llvm.fma", 3, (LLVMValueRef[]){a.real, b.real, sum.real});
        return sum;
    }
    pj_lanes term = pj_emit_prim(e, PJ_PRIM_MULTIPLY, sum.dtype, (pj_lanes[]){a, b});
    return pj_emit_prim(e, PJ_PRIM_ADD, sum.dtype, (pj_lanes[]){sum, term});
}

/* Each row of the result is a sum of multiples of the right operand's rows. Returns whether any
 * element is not finite, where that is of interest. */
static LLVMValueRef multiply_inline(pj_emitter *e, product p)
{
    if (small_size(p.columns) == 1)
        p = (product){p.node, .rows = p.columns, .depth = p.depth, .columns = p.rows,
                      .operands = {transposed(p.operands[RIGHT]), transposed(p.operands[LEFT]),
                                   transposed(p.operands[RESULT])}};
    const matrix *m = p.operands;
    pj_dtype dtype = p.node->dtype;
    pj_window window = {.width = small_size(p.columns)};
    pj_lanes right[MAX_INLINE_SIZE];
    for (int k = 0; k < small_size(p.depth); k++)
        right[k] =
            pj_read(e, &window, dtype, row_of(e, &m[RIGHT], pj_i64(e, k)), m[RIGHT].column_stride);
    pj_cell suspect = pj_cell_new(e, PJ_BOOL, 1);
    pj_lanes seen = {PJ_BOOL, 1, LLVMConstNull(pj_int_type(e, 1)), NULL};
    pj_cell_set(e, &suspect, seen);

    pj_counter rows = pj_for(e, pj_i64(e, 0), p.rows, 1);
    pj_lanes sum = pj_constant_lanes(e, pj_const(e->graph, dtype, (int64_t[2]){0}), window.width);
    for (int k = 0; k < small_size(p.depth); k++) {
        LLVMValueRef address = pj_emit_offset(e, row_of(e, &m[LEFT], rows.index),
                                              pj_scaled(e, m[LEFT].column_stride, k));
        pj_lanes factor = pj_emit_load(e, dtype, 1, address, NULL);
        sum = add_product(e, sum, pj_emit_broadcast(e, factor, window.width), right[k]);
    }
    pj_write(e, &window, sum, row_of(e, &m[RESULT], rows.index), m[RESULT].column_stride);
    if (p.node->site && pj_is_inexact(dtype)) {
        seen = pj_cell_get(e, &suspect);
        seen.real = LLVMBuildOr(e->builder, seen.real, pj_any_not_finite(e, sum), "");
        pj_cell_set(e, &suspect, seen);
    }
    pj_end_for(e, &rows);
    return p.node->site && pj_is_inexact(dtype) ? pj_cell_get(e, &suspect).real : NULL;
}

static void multiply_small(pj_emitter *e, const pj_events *events, const product *p)
{
    LLVMValueRef suspect = multiply_inline(e, *p);
    if (!suspect)
        return;
    if (events->tracking == PJ_BY_SCREEN) {
        pj_leave_to_track(events, suspect);
        return;
    }
    LLVMBasicBlockRef join = pj_emit_rarely(e, suspect);
    call_numpy(e, p, p->batch_rank);
    pj_emit_rejoin(e, join);
}

static pj_launch_values describe_launch(pj_emitter *e, const product *p, int row_rank, bool small)
{
    LLVMValueRef terms = pj_times(e, pj_times(e, p->rows, p->depth), p->columns);
    pj_launch_values launch = {.rows = pj_i64(e, 1),
                               .columns = pj_i64(e, 1),
                               .depth = pj_i64(e, 1),
                               .cost = pj_plus(e, pj_scaled(e, terms, PICOSECONDS_PER_TERM),
                                               pj_i64(e, PICOSECONDS_PER_MATRIX)),
                               .scratch_bytes = pj_i64(e, 0),
                               .partial_bytes = pj_i64(e, 0),
                               .flags = small ? 0 : PJ_LAUNCH_SERIAL};
    for (int axis = 0; axis < p->batch_rank; axis++) {
        LLVMValueRef *extent = axis < row_rank ? &launch.rows : &launch.cost;
        *extent = pj_times(e, *extent, p->batch_sizes[axis]);
    }
    return launch;
}

void pj_emit_product(pj_fragment_state *f, const pj_node *node)
{
    product p = product_of(f, node);
    bool small = is_small(pj_fragment_emitter(f), &p);
    int row_rank = small || p.batch_rank == 0 ? p.batch_rank : p.batch_rank - 1;
    pj_launch_values launch = describe_launch(pj_fragment_emitter(f), &p, row_rank, small);

    bool in_place = small && p.batch_rank == 0;
    pj_events events = pj_events_open(f, node, !in_place, in_place);
    pj_body body;
    pj_body_begin(&body, &events, &launch, in_place);
    import_product(&body, &p);
    pj_emitter *e = &body.function.emitter;
    LLVMValueRef indices[PJ_MAX_RANK];
    pj_counter rows =
        pj_for_rows(e, body.task.rows.begin, body.task.rows.end, row_rank, p.batch_sizes, indices);
    for (matrix *m = p.operands; m < p.operands + OPERANDS; m++)
        for (int axis = 0; axis < row_rank; axis++)
            m->data =
                pj_emit_offset(e, m->data, pj_times(e, indices[axis], m->batch_strides[axis]));
    if (small)
        multiply_small(e, &events, &p);
    else
        call_numpy(e, &p, row_rank);
    pj_end_for(e, &rows);
    pj_body_end(&body, &launch);
}
