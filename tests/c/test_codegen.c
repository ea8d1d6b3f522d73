/* Runs hand-made graphs against a runtime that counts what they ask of it. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/codegen/codegen.h"
#include "src/graph/scalar.h"
#include "tests/c/suite.h"

enum { WORDS = 64, LENGTH = 1003 };

typedef struct {
    int references;
    int64_t bytes;
    double data[];
} buffer;

static struct {
    int live, peak, allocations, polls, polls_allowed;
    int64_t events[2];
} seen;

static void hold(void **slot, void *object)
{
    buffer *old = *slot;
    *slot = object;
    if (object)
        ((buffer *)object)->references++;
    if (old && --old->references == 0) {
        free(old);
        seen.live--;
    }
}

static void *allocate(pj_run *run, void **slot, int64_t bytes, int64_t zeroed)
{
    (void)run, (void)zeroed;
    buffer *there = *slot;
    if (there && there->references == 1 && there->bytes == bytes)
        return there->data;
    hold(slot, NULL);
    buffer *fresh = calloc(1, sizeof *fresh + (size_t)bytes);
    fresh->bytes = bytes;
    hold(slot, fresh);
    seen.allocations++;
    if (++seen.live > seen.peak)
        seen.peak = seen.live;
    return fresh->data;
}

static void note(pj_run *run, int64_t site, int64_t kinds)
{
    (void)run;
    seen.events[site] |= kinds;
}

static int64_t poll(pj_run *run)
{
    (void)run;
    return ++seen.polls <= seen.polls_allowed;
}

static pj_arena arena;
static pj_graph *g;
static char *listing;
static int64_t in[WORDS], out[WORDS];
static void *slots[WORDS];

static void clear_slots(void)
{
    for (int i = 0; i < WORDS; i++)
        hold(&slots[i], NULL);
}

static void set_up(void)
{
    g = pj_graph_new(&arena);
    memset(&seen, 0, sizeof seen);
    seen.polls_allowed = INT32_MAX;
}

static void tear_down(void)
{
    clear_slots();
    ck_assert_int_eq(seen.live, 0);
    free(listing);
    pj_arena_release(&arena);
}

static pj_fragment compile(void)
{
    pj_error error = {0};
    pj_image image = {0};
    size_t size = 0;
    FILE *text = open_memstream(&listing, &size);
    bool ok = pj_graph_verify(g, &error) && pj_codegen_start(&error) &&
              pj_codegen(g, text, &image, &error);
    ck_assert_msg(ok, "%s", error.message);
    ck_assert_int_eq(fclose(text), 0);
    ck_assert(image.slot_count <= WORDS && image.out_words <= WORDS);
    int file = memfd_create("image", 0);
    ck_assert_int_eq(write(file, image.bytes, image.size), image.size);
    void *library = dlopen(pj_format(&arena, "/proc/self/fd/%d", file), RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    return (pj_fragment)dlsym(library, PJ_ENTRY_SYMBOL);
}

static int64_t run(pj_fragment fragment)
{
    static const pj_runtime runtime = {
        .allocate = allocate, .hold = hold, .raise = note, .poll = poll};
    clear_slots();
    return fragment(&(pj_run){&runtime, NULL, in, out, slots});
}

#define NODES(...)                                          \
    pj_countof(((pj_node *[]){__VA_ARGS__})), (pj_node *[]) \
    {                                                       \
        __VA_ARGS__                                         \
    }

static pj_exit *exit_with(pj_exit_kind kind, int count, pj_node *const *values)
{
    pj_snapshot *snapshot = pj_snapshot_new(g, 0);
    for (int i = 0; i < count; i++)
        pj_push(&arena, &snapshot->values, values[i]);
    return pj_exit_new(g, (pj_exit){.kind = kind, .snapshot = snapshot});
}

static pj_node *add(pj_op op, pj_sort sort, pj_exit *exit, int count, pj_node *const *args)
{
    pj_node *node = pj_append(g, pj_node_new(g, op, sort, PJ_F64, count, args));
    node->exit = exit;
    return node;
}

static pj_node *integer(pj_op op, int index)
{
    pj_node *node = add(op, PJ_SCALAR, NULL, 0, NULL);
    node->dtype = PJ_I64;
    node->index = index;
    return node;
}

static pj_node *array(pj_op op, pj_node *size, int index)
{
    pj_node *node =
        add(op, PJ_ARRAY, op == PJ_OP_EMPTY ? exit_with(PJ_EXIT_REPLAY, 0, NULL) : NULL, 0, NULL);
    node->shape = pj_clone(&arena, (&(pj_shape){1, {size}, {pj_int(g, sizeof(double))}, {0}}), 1);
    node->index = index;
    return node;
}

static pj_node *load(pj_node *from, pj_node *index)
{
    return add(PJ_OP_LOAD, PJ_SCALAR, NULL,
               NODES(from, pj_mul(g, index, pj_int(g, sizeof(double)))));
}

static void store(pj_node *to, pj_node *index, pj_node *value)
{
    add(PJ_OP_STORE, PJ_VOID, NULL, NODES(to, pj_mul(g, index, pj_int(g, sizeof(double))), value));
}

static pj_node *reporting(pj_prim prim, int site, pj_exit *exit, int count, pj_node *const *args)
{
    pj_node *node = add(PJ_OP_MAP, PJ_SCALAR, exit, count, args);
    node->prim = prim;
    node->site = pj_clone(&arena, (&(pj_site){site, PJ_FP_ALL}), 1);
    return node;
}

static void jump(pj_block *from, pj_block *to, int count, pj_node *const *arguments)
{
    from->ending = PJ_JUMP;
    from->targets[0] = to;
    for (int i = 0; i < count; i++)
        pj_push(&arena, &from->arguments, arguments[i]);
}

static int64_t leave(int count, pj_node *const *values)
{
    g->block->ending = PJ_LEAVE;
    g->block->exit = exit_with(PJ_EXIT_RETURN, count, values);
    return g->block->exit->id;
}

/* Starts `for counter in range(limit)`, and stands in the header, for any more parameters. */
static pj_loop *begin_loop(pj_node *limit)
{
    pj_loop *loop = pj_new(&arena, pj_loop);
    g->block = loop->header = pj_block_new(g, loop);
    loop->counter = integer(PJ_OP_PARAM, 0);
    loop->limit = limit;
    loop->step = 1;
    add(PJ_OP_POLL, PJ_VOID, exit_with(PJ_EXIT_REPLAY, NODES(loop->counter)), 0, NULL);
    loop->header->ending = PJ_BRANCH;
    loop->header->condition = pj_binary(g, PJ_PRIM_LESS, loop->counter, limit);
    return loop;
}

static pj_node *begin_body(pj_loop *loop)
{
    g->block = loop->header->targets[0] = pj_block_new(g, loop);
    return pj_add(g, loop->counter, pj_int(g, 1));
}

static void end_loop(pj_loop *loop, int count, pj_node *const *arguments)
{
    jump(g->block, loop->header, count, arguments);
    g->block = loop->header->targets[1] = pj_block_new(g, NULL);
}

static const double *returned_data(int word)
{
    const double *data = NULL;
    memcpy((void *)&data, &out[word + 1], sizeof data);
    return data;
}

START_TEST(a_loop_that_replaces_arrays_reuses_their_buffers)
{
    pj_node *n = integer(PJ_OP_INPUT, 0), *zero = pj_int(g, 0), *first = array(PJ_OP_EMPTY, n, 0);
    store(first, zero, pj_float(g, 1));
    pj_loop *loop = begin_loop(n);
    pj_node *a = array(PJ_OP_PARAM, n, 0), *b = array(PJ_OP_PARAM, n, 0);
    jump(g->blocks.items[0], loop->header, NODES(zero, first, first));
    pj_node *next = begin_body(loop), *sum = array(PJ_OP_EMPTY, n, 0);
    store(sum, zero, pj_float(g, 0));
    pj_node *term = load(a, zero);
    store(sum, zero, pj_binary(g, PJ_PRIM_ADD, term, load(b, zero)));
    end_loop(loop, NODES(next, b, sum));
    int64_t done = leave(NODES(a));

    in[0] = 30;
    ck_assert_int_eq(run(compile()), done);
    ck_assert_double_eq(returned_data(0)[0], 1346269); /* a Fibonacci number */
    ck_assert_int_le(seen.allocations, 4);
}
END_TEST

START_TEST(an_array_is_released_after_its_last_use)
{
    pj_node *n = integer(PJ_OP_INPUT, 0), *zero = pj_int(g, 0), *last = array(PJ_OP_EMPTY, n, 0);
    store(last, zero, pj_float(g, 7));
    for (int i = 0; i < 5; i++) {
        pj_node *copy = array(PJ_OP_EMPTY, n, 0);
        store(copy, zero, load(last, zero));
        last = copy;
    }
    int64_t done = leave(NODES(last));

    pj_fragment fragment = compile();
    in[0] = LENGTH;
    ck_assert_int_eq(run(fragment), done);
    ck_assert_double_eq(returned_data(0)[0], 7);
    ck_assert_int_eq(seen.peak, 2);
    in[0] = INT64_MAX / 4;
    ck_assert_int_ne(run(fragment), done);
}
END_TEST

START_TEST(a_small_array_is_allocated_only_to_leave)
{
    pj_node *three = pj_int(g, 3), *index = integer(PJ_OP_INPUT, 0);
    pj_node *temporary = array(PJ_OP_EMPTY, three, 1), *result = array(PJ_OP_EMPTY, three, 1);
    store(temporary, index, pj_float(g, 5));
    store(result, index, load(temporary, pj_int(g, 2)));
    leave(NODES(result, result));

    in[0] = 2;
    run(compile());
    ck_assert_mem_eq(returned_data(0), ((double[]){0, 0, 5}), 3 * sizeof(double));
    ck_assert_int_eq(out[0], out[pj_word_count(result)]);
    ck_assert_int_eq(seen.allocations, 1);
}
END_TEST

/* for i in range(n): y[i] = 1 / x[i] + x[i], where x has `size` elements. */
static pj_fragment compile_reciprocals(int64_t *done)
{
    pj_node *n = integer(PJ_OP_INPUT, 0), *size = integer(PJ_OP_INPUT, 1);
    size->low = 0;
    pj_node *x = array(PJ_OP_INPUT, size, 2), *y = array(PJ_OP_INPUT, size, 4);
    pj_loop *loop = begin_loop(n);
    jump(g->blocks.items[0], loop->header, NODES(pj_int(g, 0)));
    pj_node *next = begin_body(loop), *i = loop->counter;
    pj_exit *exit = exit_with(PJ_EXIT_REPLAY, NODES(i));
    add(PJ_OP_CHECK, PJ_VOID, exit, NODES(pj_binary(g, PJ_PRIM_BELOW, i, size)));
    pj_node *item = load(x, i),
            *ratio = reporting(PJ_PRIM_DIVIDE, 0, exit, NODES(pj_float(g, 1), item));
    store(y, i, reporting(PJ_PRIM_ADD, 1, exit, NODES(ratio, item)));
    end_loop(loop, NODES(next));
    *done = leave(0, NULL);
    return compile();
}

static void expect_reciprocals(pj_fragment fragment, int64_t rounds, int shift, double special)
{
    static double memory[2][3 * LENGTH];
    for (int i = 0; i < 3 * LENGTH; i++)
        memory[0][i] = memory[1][i] = i == LENGTH + 500 ? special : i + 1;
    double *x = memory[0] + LENGTH;
    for (int i = 0; i < rounds && i < LENGTH; i++)
        x[i + shift] = 1 / x[i] + x[i];
    x = memory[1] + LENGTH;
    memcpy(in, (int64_t[]){rounds, LENGTH, 0, (intptr_t)x, 0, (intptr_t)(x + shift)},
           6 * sizeof *in);
    run(fragment);
    ck_assert_mem_eq(memory[0], memory[1], sizeof memory[0]);
}

START_TEST(a_vectorised_loop_respects_overlap_bounds_and_events)
{
    int64_t done = 0;
    pj_fragment fragment = compile_reciprocals(&done);
    ck_assert_ptr_nonnull(strstr(listing, "fdiv <"));
    static const int shifts[] = {-LENGTH, -9, -1, 0, 1, 3, 7, 8, 9, LENGTH};
    for (int i = 0; i < pj_countof(shifts); i++)
        expect_reciprocals(fragment, LENGTH, shifts[i], NAN);
    expect_reciprocals(fragment, LENGTH + 100, 0, INFINITY);
    ck_assert_int_eq(out[0], LENGTH);
    ck_assert_int_eq(seen.events[0] | seen.events[1], 0);
    expect_reciprocals(fragment, LENGTH, 0, 0);
    ck_assert_int_eq(seen.events[0], PJ_FP_DIVIDE);
    ck_assert_int_eq(seen.events[1], 0);
}
END_TEST

START_TEST(careful_code_leaves_before_it_stores)
{
    int64_t done = 0;
    g->careful = true;
    pj_fragment fragment = compile_reciprocals(&done);
    double x[] = {1, 2, 0, 4};
    memcpy(in, (int64_t[]){4, 4, 0, (intptr_t)x, 0, (intptr_t)x}, 6 * sizeof *in);
    ck_assert_int_ne(run(fragment), done);
    ck_assert_int_eq(out[0], 2);
    ck_assert_mem_eq(x, ((double[]){2, 2.5, 0, 4}), sizeof x);
}
END_TEST

START_TEST(a_long_loop_polls_now_and_then)
{
    pj_loop *loop = begin_loop(integer(PJ_OP_INPUT, 0));
    pj_node *total = integer(PJ_OP_PARAM, 0);
    jump(g->blocks.items[0], loop->header, NODES(pj_int(g, 0), pj_int(g, 5)));
    pj_node *next = begin_body(loop);
    end_loop(loop, NODES(next, pj_add(g, total, loop->counter)));
    int64_t done = leave(NODES(total));

    pj_fragment fragment = compile();
    in[0] = 1000003;
    ck_assert_int_eq(run(fragment), done);
    ck_assert_int_eq(out[0], 5 + in[0] * (in[0] - 1) / 2);
    ck_assert(seen.polls > 0 && seen.polls < 1000);
    seen.polls_allowed = seen.polls + 3;
    in[0] = INT64_MAX;
    ck_assert_int_ne(run(fragment), done);
    ck_assert(out[0] > 0 && out[0] < 10000000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_loop_that_replaces_arrays_reuses_their_buffers);
    tcase_add_test(tests, an_array_is_released_after_its_last_use);
    tcase_add_test(tests, a_small_array_is_allocated_only_to_leave);
    tcase_add_test(tests, a_vectorised_loop_respects_overlap_bounds_and_events);
    tcase_add_test(tests, careful_code_leaves_before_it_stores);
    tcase_add_test(tests, a_long_loop_polls_now_and_then);
}
