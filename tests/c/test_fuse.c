/* Which operations share a kernel, and which arrays reach memory. */
#include "src/fuse/fuse.h"
#include "src/fuse/plan.h"
#include "src/graph/scalar.h"
#include "tests/c/suite.h"

static pj_arena arena;
static pj_graph *graph;
static pj_exit *current_exit;
static pj_node *height, *width;

static void take_snapshot(void)
{
    current_exit = pj_exit_new(
        graph, (pj_exit){.kind = PJ_EXIT_REPLAY, .snapshot = pj_snapshot_new(graph, 0)});
}

static pj_node *scalar_input(void)
{
    return pj_append(graph, pj_node_new(graph, PJ_OP_INPUT, PJ_SCALAR, PJ_I64, 0, NULL));
}

static void start_graph(void)
{
    graph = pj_graph_new(&arena);
    take_snapshot();
    height = scalar_input();
    width = scalar_input();
}

static void release_graph(void)
{
    pj_arena_release(&arena);
}

static const pj_shape *dense(pj_node *rows, pj_node *columns)
{
    pj_node *item = pj_int(graph, sizeof(double));
    pj_shape shape = {2, {rows, columns}, {pj_mul(graph, item, columns), item}, {0, 1}};
    return pj_clone(&arena, &shape, 1);
}

static pj_node *array(pj_op op, const pj_shape *shape, int count, pj_node *const *args)
{
    pj_node *node = pj_node_new(graph, op, PJ_ARRAY, PJ_F64, count, args);
    node->shape = shape;
    node->exit = current_exit;
    return pj_append(graph, node);
}

static pj_node *input(void)
{
    return array(PJ_OP_INPUT, dense(height, width), 0, NULL);
}

static pj_node *map(pj_prim prim, pj_node *a, pj_node *b)
{
    pj_node *node = array(PJ_OP_MAP, dense(a->shape->sizes[0], a->shape->sizes[1]), b ? 2 : 1,
                          (pj_node *[]){a, b});
    node->prim = prim;
    return node;
}

static pj_node *fill(double value)
{
    pj_node *node =
        array(PJ_OP_MAP, dense(height, width), 1, (pj_node *[]){pj_float(graph, value)});
    node->prim = PJ_PRIM_COPY;
    return node;
}

static pj_node *warning(pj_node *node)
{
    static const pj_site site = {.events = PJ_FP_ALL};
    node->site = &site;
    return node;
}

static pj_node *reduce(pj_prim prim, pj_node *a, int axis)
{
    pj_node *one = pj_int(graph, 1);
    pj_node *node = array(PJ_OP_REDUCE, axis ? dense(height, one) : dense(one, width), 1, &a);
    node->prim = prim;
    node->axes = 1U << axis;
    return node;
}

static pj_node *view(pj_node *a, pj_shape shape, int64_t offset, const int *source_axes)
{
    pj_node *node =
        array(PJ_OP_VIEW, pj_clone(&arena, &shape, 1), 2, (pj_node *[]){a, pj_int(graph, offset)});
    node->source_axes = source_axes ? pj_copy(&arena, source_axes, 2 * sizeof(int)) : NULL;
    return node;
}

static pj_node *broadcast(pj_node *a, int axis)
{
    pj_shape shape = *a->shape;
    int source_axes[] = {0, 1};
    shape.sizes[axis] = axis ? width : height;
    shape.strides[axis] = pj_int(graph, 0);
    source_axes[axis] = -1;
    return view(a, shape, 0, source_axes);
}

static pj_node *transpose(pj_node *a)
{
    const pj_shape *s = a->shape;
    return view(a,
                (pj_shape){2, {s->sizes[1], s->sizes[0]}, {s->strides[1], s->strides[0]}, {1, 0}},
                0, (int[]){1, 0});
}

/* All but one of the columns, from this one on. */
static pj_node *columns_from(pj_node *a, int first)
{
    pj_shape shape = *a->shape;
    shape.sizes[1] = pj_sub(graph, width, pj_int(graph, 1));
    return view(a, shape, first * (int64_t)sizeof(double), NULL);
}

static void assign(pj_node *target, pj_node *value)
{
    pj_node *node =
        pj_node_new(graph, PJ_OP_ASSIGN, PJ_VOID, PJ_F64, 2, (pj_node *[]){target, value});
    node->exit = current_exit;
    node->commits = pj_root(target)->op == PJ_OP_INPUT;
    pj_append(graph, node);
    if (node->commits)
        take_snapshot();
}

typedef struct {
    int kernels, arrays;
    const pj_kernel *last;
} outcome;

static outcome fuse_returning(pj_node *first, pj_node *second)
{
    take_snapshot();
    for (pj_node **value = (pj_node *[]){first, second, NULL}; *value; value++)
        pj_push(&arena, &current_exit->snapshot->values, *value);
    graph->block->ending = PJ_LEAVE;
    graph->block->exit = current_exit;
    pj_graph_prune(graph);
    pj_fuse(graph);
    pj_error error = {0};
    ck_assert_msg(pj_graph_verify(graph, &error), "%s", error.message);
    outcome found = {0};
    pj_each (node, graph->block->nodes) {
        found.arrays += (*node)->op == PJ_OP_EMPTY;
        found.kernels += (*node)->op == PJ_OP_KERNEL;
        found.last = (*node)->kernel ? (*node)->kernel : found.last;
    }
    return found;
}

static const pj_kernel *expect(outcome found, int kernels, int arrays)
{
    ck_assert_int_eq(found.kernels, kernels);
    ck_assert_int_eq(found.arrays, arrays);
    return found.last;
}

static int count_overlaps(const pj_kernel *kernel)
{
    int count = 0;
    pj_each (term, kernel->terms)
        count += (*term)->overlaps;
    return count;
}

START_TEST(an_expression_is_one_flat_loop)
{
    pj_node *x = input();
    pj_node *sum = map(PJ_PRIM_ADD, map(PJ_PRIM_EXP, x, NULL), map(PJ_PRIM_MULTIPLY, x, input()));
    const pj_kernel *kernel = expect(fuse_returning(sum, NULL), 1, 1);
    ck_assert_int_eq(kernel->rank, 1);
    ck_assert_int_eq(kernel->terms.count, 6); /* two reads, three operations and a write */
}
END_TEST

START_TEST(a_shared_value_is_a_second_output)
{
    pj_node *shared = map(PJ_PRIM_EXP, input(), NULL);
    expect(fuse_returning(shared, map(PJ_PRIM_SQRT, shared, NULL)), 1, 2);
}
END_TEST

START_TEST(softmax_is_three_phases_of_one_kernel)
{
    pj_node *x = input();
    pj_node *shifted = map(PJ_PRIM_SUBTRACT, x, broadcast(reduce(PJ_PRIM_MAXIMUM, x, 1), 1));
    pj_node *e = map(PJ_PRIM_EXP, shifted, NULL);
    pj_node *result = map(PJ_PRIM_DIVIDE, e, broadcast(reduce(PJ_PRIM_ADD, e, 1), 1));
    const pj_kernel *kernel = expect(fuse_returning(result, NULL), 1, 1);
    ck_assert_int_eq(kernel->terms.items[kernel->terms.count - 1]->phase, 2);
}
END_TEST

START_TEST(a_column_sum_is_complete_before_it_is_broadcast)
{
    pj_node *x = input();
    pj_node *centred = map(PJ_PRIM_SUBTRACT, x, broadcast(reduce(PJ_PRIM_ADD, x, 0), 0));
    expect(fuse_returning(centred, NULL), 2, 2);
}
END_TEST

START_TEST(reductions_of_one_axis_merge)
{
    pj_node *x = input();
    pj_node *range =
        map(PJ_PRIM_SUBTRACT, reduce(PJ_PRIM_MAXIMUM, x, _i), reduce(PJ_PRIM_MINIMUM, x, _i));
    expect(fuse_returning(range, NULL), 1, 1);
}
END_TEST

START_TEST(a_transpose_does_not_stop_fusion)
{
    expect(
        fuse_returning(map(PJ_PRIM_SQRT, transpose(map(PJ_PRIM_EXP, input(), NULL)), NULL), NULL),
        1, 1);
}
END_TEST

START_TEST(a_value_used_both_ways_round_is_stored)
{
    height = width;
    pj_node *e = map(PJ_PRIM_EXP, input(), NULL);
    expect(fuse_returning(map(PJ_PRIM_ADD, e, transpose(e)), NULL), 2, 2);
}
END_TEST

START_TEST(a_sliced_value_is_stored)
{
    pj_node *e = map(PJ_PRIM_EXP, input(), NULL);
    expect(fuse_returning(map(PJ_PRIM_ADD, columns_from(e, 0), columns_from(e, 1)), NULL), 2, 2);
}
END_TEST

START_TEST(a_fill_is_never_stored_for_a_reader)
{
    pj_node *sum = map(PJ_PRIM_ADD, columns_from(input(), 0), columns_from(fill(2), 1));
    expect(fuse_returning(sum, NULL), 1, 1);
}
END_TEST

START_TEST(zeros_come_from_the_allocator)
{
    pj_node *zeros = fill(0);
    expect(fuse_returning(zeros, NULL), 0, 1);
    ck_assert_int_eq(zeros->index, 1);
}
END_TEST

START_TEST(an_unused_operation_runs_if_it_may_warn)
{
    pj_node *x = input();
    warning(map(PJ_PRIM_SQRT, x, NULL));
    expect(fuse_returning(x, NULL), 1, 0);
}
END_TEST

START_TEST(updating_a_temporary_needs_no_memory)
{
    pj_node *y = map(PJ_PRIM_EXP, input(), NULL);
    assign(y, map(PJ_PRIM_ADD, y, input()));
    expect(fuse_returning(map(PJ_PRIM_SQRT, y, NULL), NULL), 1, 1);
}
END_TEST

START_TEST(only_shifted_reads_of_the_target_are_tested_for_overlap)
{
    pj_node *x = input();
    assign(columns_from(x, 1), map(PJ_PRIM_ADD, columns_from(x, 0), columns_from(x, 1)));
    ck_assert_int_eq(count_overlaps(expect(fuse_returning(NULL, NULL), 1, 0)), 1);
}
END_TEST

START_TEST(a_reader_runs_before_a_write)
{
    pj_node *y = array(PJ_OP_EMPTY, dense(height, width), 0, NULL);
    pj_node *before = map(PJ_PRIM_EXP, y, NULL);
    assign(y, pj_float(graph, 1));
    ck_assert_ptr_nonnull(expect(fuse_returning(before, y), 2, 2)->target);
}
END_TEST

START_TEST(careful_code_commits_only_after_its_events)
{
    graph->careful = _i;
    pj_node *x = input();
    assign(x, warning(map(PJ_PRIM_SQRT, x, NULL)));
    expect(fuse_returning(NULL, NULL), 1 + _i, _i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_graph, release_graph);
    tcase_add_test(tests, an_expression_is_one_flat_loop);
    tcase_add_test(tests, a_shared_value_is_a_second_output);
    tcase_add_test(tests, softmax_is_three_phases_of_one_kernel);
    tcase_add_test(tests, a_column_sum_is_complete_before_it_is_broadcast);
    tcase_add_loop_test(tests, reductions_of_one_axis_merge, 0, 2);
    tcase_add_test(tests, a_transpose_does_not_stop_fusion);
    tcase_add_test(tests, a_value_used_both_ways_round_is_stored);
    tcase_add_test(tests, a_sliced_value_is_stored);
    tcase_add_test(tests, a_fill_is_never_stored_for_a_reader);
    tcase_add_test(tests, zeros_come_from_the_allocator);
    tcase_add_test(tests, an_unused_operation_runs_if_it_may_warn);
    tcase_add_test(tests, updating_a_temporary_needs_no_memory);
    tcase_add_test(tests, only_shifted_reads_of_the_target_are_tested_for_overlap);
    tcase_add_test(tests, a_reader_runs_before_a_write);
    tcase_add_loop_test(tests, careful_code_commits_only_after_its_events, 0, 2);
}
