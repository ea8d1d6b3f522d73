/* The launcher, with kernels written in C. */
#include <Python.h>

#include "client/native/launch.h"
#include "tests/c/suite.h"

enum { ROWS = 300, COLUMNS = 700, PITCH = COLUMNS + 3, MARGIN = 40 * PITCH, SLOW = 100000 };

static int polls;
static bool released;

/* These stand in for the interpreter, of which the launcher needs no more. */
PyThreadState *PyEval_SaveThread(void)
{
    static PyThreadState state;
    ck_assert(!released);
    released = true;
    return &state;
}

void PyEval_RestoreThread(PyThreadState *tstate)
{
    ck_assert(tstate && released);
    released = false;
}

static int64_t interrupt(pj_run *run)
{
    (void)run;
    ck_assert(!released);
    polls++;
    return 0;
}

static pj_run run = {.runtime = &(const pj_runtime){.poll = interrupt}};

static void ask_for_threads(void)
{
    setenv("PIJIT_THREADS", "3", 1);
}

static void check_gil(void)
{
    ck_assert(!released);
}

/* Adds 1 to each element of the source. */
static void increment(void *arguments, const pj_task *task)
{
    const pj_overlap *overlap = arguments;
    int64_t *detour = (int64_t *)task->detour;
    for (int64_t row = task->rows.begin; row < task->rows.end; row++) {
        int64_t *to = (int64_t *)(overlap->target.data + row * overlap->target.strides[0]);
        const int64_t *from =
            (int64_t *)(overlap->sources[0].data + row * overlap->sources[0].strides[0]);
        for (int64_t column = task->columns.begin; column < task->columns.end; column++)
            *(detour ? detour++ : &to[column]) = from[column] + 1;
    }
}

static const struct {
    int64_t shift, pitch; /* of the source, in elements */
} sources[] = {{0, PITCH},      {1, PITCH},       {-1, PITCH},     {PITCH, PITCH},
               {-PITCH, PITCH}, {-MARGIN, PITCH}, {MARGIN, PITCH}, {5, COLUMNS}};

START_TEST(an_assignment_reads_everything_first)
{
    static int64_t memory[2 * MARGIN + ROWS * PITCH];
    for (size_t i = 0; i < Py_ARRAY_LENGTH(memory); i++)
        memory[i] = 10 * (int64_t)i;
    int64_t shift = sources[_i / 2].shift;
    int64_t pitch = sources[_i / 2].pitch;
    const int64_t item = sizeof *memory;
    pj_overlap *overlap = malloc(sizeof *overlap + sizeof(pj_region));
    *overlap =
        (pj_overlap){2, {ROWS, COLUMNS}, 1, {(char *)&memory[MARGIN], item, {item * PITCH, item}}};
    overlap->sources[0] = (pj_region){(char *)&memory[MARGIN + shift], item, {item * pitch, item}};
    pj_launch launch = {increment,
                        overlap,
                        ROWS,
                        COLUMNS,
                        1,
                        .cost = _i % 2 ? SLOW : 1,
                        .flags = PJ_LAUNCH_COMMITS,
                        .overlap = overlap};
    ck_assert_int_eq(pj_launch_kernel(&run, &launch), 0);
    free(overlap);

    int64_t wrong = 0;
    for (int64_t i = -MARGIN; i < ROWS * PITCH + MARGIN; i++) {
        bool written = i >= 0 && i < (int64_t)ROWS * PITCH && i % PITCH < COLUMNS;
        int64_t from = written ? shift + i / PITCH * pitch + i % PITCH : i;
        wrong += memory[MARGIN + i] != 10 * (MARGIN + from) + written;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

/* Sums the positions along the depth. */
static void sum_positions(void *result, const pj_task *task)
{
    int64_t sum =
        (task->depth.begin + task->depth.end - 1) * (task->depth.end - task->depth.begin) / 2;
    for (int64_t i = 0; i < task->partial_count; i++)
        sum += *(const int64_t *)(task->partials + i * task->partial_stride);
    *(int64_t *)(task->spill ? task->spill : result) = sum;
}

START_TEST(every_part_of_a_reduction_counts_once)
{
    for (int64_t depth = 0; depth < 100000; depth += depth / 3 + 1) {
        int64_t sum = -1;
        pj_launch launch = {sum_positions, &sum, 1, 1, depth, SLOW, .partial_bytes = sizeof sum};
        ck_assert_int_eq(pj_launch_kernel(&run, &launch), 0);
        ck_assert_int_eq(sum, depth * (depth - 1) / 2);
    }
}
END_TEST

static void overflow_in_last_row(void *rows, const pj_task *task)
{
    volatile double huge = 1e300;
    if (task->rows.end == *(int64_t *)rows)
        huge = huge * huge;
}

START_TEST(flags_come_back_from_any_thread_and_do_not_linger)
{
    int64_t rows = 1000;
    pj_launch launch = {overflow_in_last_row,     &rows, rows, 1, 1, .cost = _i ? 100 * SLOW : 1,
                        .flags = PJ_LAUNCH_EVENTS};
    ck_assert_int_eq(pj_launch_kernel(&run, &launch), PJ_FP_OVERFLOW);
    rows = -1;
    ck_assert_int_eq(pj_launch_kernel(&run, &launch), 0);
}
END_TEST

START_TEST(a_signal_stops_a_long_kernel_unless_it_commits)
{
    int64_t rows = 1000000000;
    pj_launch launch = {
        overflow_in_last_row, &rows, rows, 1, 1, SLOW, .flags = _i ? PJ_LAUNCH_COMMITS : 0};
    ck_assert_int_eq(pj_launch_kernel(&run, &launch), _i ? 0 : PJ_LAUNCH_ABANDONED);
    ck_assert_int_eq(polls, !_i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, ask_for_threads, check_gil);
    tcase_add_loop_test(tests, an_assignment_reads_everything_first, 0,
                        2 * (int)Py_ARRAY_LENGTH(sources));
    tcase_add_test(tests, every_part_of_a_reduction_counts_once);
    tcase_add_loop_test(tests, flags_come_back_from_any_thread_and_do_not_linger, 0, 2);
    tcase_add_loop_test(tests, a_signal_stops_a_long_kernel_unless_it_commits, 0, 2);
}
