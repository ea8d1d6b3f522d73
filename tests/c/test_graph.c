/* The graph's own passes, as text in and text out. */
#include <stdlib.h>

#include "src/graph/scalar.h"
#include "tests/c/suite.h"

static pj_arena arena;
static pj_graph *graph;

static void start(void)
{
    graph = pj_graph_new(&arena);
}

static void finish(void)
{
    pj_arena_release(&arena);
}

static pj_node *size_input(int word, int64_t example)
{
    pj_node *node = pj_node_new(graph, PJ_OP_INPUT, PJ_SCALAR, PJ_I64, 0, NULL);
    node->index = word;
    node->has_example = true;
    node->example = example;
    node->low = 0;
    node->high = INT32_MAX;
    return pj_append(graph, node);
}

static void leave_with(pj_node *value)
{
    pj_snapshot *snapshot = pj_snapshot_new(graph, 0);
    pj_push(&arena, &snapshot->values, value);
    graph->block->ending = PJ_LEAVE;
    graph->block->exit = pj_exit_new(graph, (pj_exit){.snapshot = snapshot});
}

static void expect_text(const char *expected)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    pj_graph_print(graph, out);
    fclose(out);
    ck_assert_str_eq(text, expected);
    free(text);
}

START_TEST(products_have_one_form)
{
    pj_node *rows = size_input(0, 3), *columns = size_input(1, 5), *item = pj_int(graph, 8);
    pj_node *bytes = pj_mul(graph, pj_mul(graph, item, columns), rows);
    ck_assert_ptr_eq(bytes, pj_mul(graph, pj_mul(graph, rows, columns), item));
    ck_assert(bytes->has_example);
    ck_assert_int_eq(bytes->example, 120);
}
END_TEST

START_TEST(a_window_has_a_constant_size)
{
    pj_node *start = size_input(0, 7);
    ck_assert(pj_is_value(pj_sub(graph, pj_add(graph, start, pj_int(graph, 3)), start), 3));
}
END_TEST

START_TEST(bounds_decide_only_what_is_certain)
{
    pj_node *size = size_input(0, 7), *zero = pj_int(graph, 0);
    ck_assert(pj_is_value(pj_binary(graph, PJ_PRIM_LESS, size, zero), false));
    ck_assert(pj_is_value(pj_binary(graph, PJ_PRIM_ADD_WRAPS, size, size), false));
    ck_assert(!pj_is_const(pj_binary(graph, PJ_PRIM_GREATER, size, zero)));
}
END_TEST

START_TEST(floats_are_not_simplified)
{
    pj_node *x = pj_append(graph, pj_node_new(graph, PJ_OP_INPUT, PJ_SCALAR, PJ_F64, 0, NULL));
    ck_assert_ptr_ne(pj_add(graph, x, pj_float(graph, 0)), x);
    ck_assert(!pj_is_const(pj_sub(graph, x, x)));
    ck_assert(!pj_is_const(pj_binary(graph, PJ_PRIM_EQUAL, x, x)));
}
END_TEST

START_TEST(unused_nodes_are_pruned)
{
    pj_node *used = size_input(0, 1), *unused = size_input(1, 1);
    pj_add(graph, used, unused);
    leave_with(used);
    pj_graph_prune(graph);
    expect_text("b0:\n  %0 = input<0> : int64\n  return(%0)\n");
}
END_TEST

START_TEST(rewinding_keeps_what_was_hoisted)
{
    pj_node *early = size_input(0, 1);
    graph->block = pj_block_new(graph, NULL);
    pj_mark mark = pj_graph_mark(graph);
    pj_node *hoisted = pj_add(graph, early, early);
    pj_node *local = pj_add(graph, hoisted, size_input(1, 1));
    pj_graph_rewind(graph, mark);
    ck_assert_ptr_eq(hoisted->block, graph->blocks.items[0]);
    ck_assert_ptr_null(local->block);
}
END_TEST

START_TEST(a_value_from_another_branch_is_refused)
{
    pj_block *entry = graph->block;
    entry->ending = PJ_BRANCH;
    entry->condition = pj_convert(graph, size_input(0, 1), PJ_BOOL);
    entry->targets[0] = graph->block = pj_block_new(graph, NULL);
    pj_node *value = size_input(1, 1);
    leave_with(value);
    entry->targets[1] = graph->block = pj_block_new(graph, NULL);
    leave_with(value);
    pj_error error = {0};
    ck_assert(!pj_graph_verify(graph, &error));
    ck_assert_str_eq(error.message, "b2 uses %2, which is not defined there");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, finish);
    tcase_add_test(tests, products_have_one_form);
    tcase_add_test(tests, a_window_has_a_constant_size);
    tcase_add_test(tests, bounds_decide_only_what_is_certain);
    tcase_add_test(tests, floats_are_not_simplified);
    tcase_add_test(tests, unused_nodes_are_pruned);
    tcase_add_test(tests, rewinding_keeps_what_was_hoisted);
    tcase_add_test(tests, a_value_from_another_branch_is_refused);
}
