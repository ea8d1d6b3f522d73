#include <Python.h>

#include "client/native/launch.h"

#include "client/native/overlap.h"
#include "client/native/threads.h"
#include "protocol/target.h"

/* Amounts of work, in the picoseconds of pj_launch's cost. */
static const int64_t LONG_WORK = 20000000;    /* worth releasing the GIL for */
static const int64_t THREAD_WORK = 12000000;  /* worth waking a thread for */
static const int64_t PART_WORK = 4000000;     /* the least for a part of a reduction */
static const int64_t WAVE_WORK = 10000000000; /* for each thread, between looks for signals */

enum {
    STACK_SCRATCH = 32 * 1024,
    PIECES_PER_THREAD = 8,
    USUAL_PARTS = 128,
    MAX_PARTS = 4096,    /* in a very long reduction, so that signals need not wait */
    MIN_PART_DEPTH = 32, /* of a kernel with columns, which must spill them all */
    WIDE_COLUMNS = 4096, /* enough for a task to stream through memory */
    CROSSED_ROWS = 512,
    CROSSED_POINTS = CROSSED_ROWS * PJ_COLUMN_STEP,
};

/* A reduction's depth is cut into parts, which spill their accumulators. How many depends on sizes
 * alone, so that the result does not depend on the number of threads. */
typedef struct {
    pj_grid grid;
    int64_t parts, part_depth;
    int64_t spill_bytes; /* of one part */
    char *spills;
} plan;

static int64_t work_of(const pj_launch *launch)
{
    int64_t work = launch->cost > 0 ? launch->cost : 1;
    bool huge = __builtin_mul_overflow(work, launch->rows, &work) ||
                __builtin_mul_overflow(work, launch->columns, &work) ||
                __builtin_mul_overflow(work, launch->depth > 0 ? launch->depth : 1, &work);
    return huge || work > INT64_MAX / 2 ? INT64_MAX / 2 : work;
}

static void plan_parts(const pj_launch *launch, int64_t work, plan *p)
{
    p->parts = 1;
    if (!launch->partial_bytes || work < 2 * THREAD_WORK)
        return;
    int64_t independent = launch->rows * pj_divide_up(launch->columns, WIDE_COLUMNS);
    int64_t most = launch->columns > 1 ? launch->depth / MIN_PART_DEPTH : launch->depth;
    int64_t tasks = pj_clamp(work / WAVE_WORK, USUAL_PARTS, MAX_PARTS);
    int64_t parts = pj_clamp(pj_clamp(work / PART_WORK, 1, tasks / independent), 1, most);
    if (parts == 1)
        return;
    p->part_depth = pj_divide_up(launch->depth, parts);
    if (launch->columns == 1 && p->part_depth > WIDE_COLUMNS)
        p->part_depth = pj_divide_up(p->part_depth, PJ_COLUMN_STEP) * PJ_COLUMN_STEP;
    p->parts = pj_divide_up(launch->depth, p->part_depth);
    p->spill_bytes = launch->rows * launch->partial_bytes;
}

static plan plan_pieces(const pj_launch *launch, int64_t work, int threads)
{
    plan p = {0};
    plan_parts(launch, work, &p);
    int64_t pieces = pj_clamp(pj_divide_up(work, WAVE_WORK), 1, INT64_MAX);
    if (threads > 1)
        pieces = pj_clamp(pieces, (int64_t)threads * PIECES_PER_THREAD, INT64_MAX);
    int64_t points = pj_divide_up(launch->rows * launch->columns, pj_divide_up(pieces, p.parts));
    if (launch->flags & PJ_LAUNCH_CROSSED && launch->columns > PJ_COLUMN_STEP)
        p.grid = pj_grid_of(launch, CROSSED_ROWS,
                            CROSSED_POINTS / pj_clamp(launch->rows, 1, CROSSED_ROWS));
    else if (launch->depth > 1 && launch->columns > 1)
        p.grid = pj_grid_in_order(launch, pj_clamp(points, WIDE_COLUMNS / 4, INT64_MAX));
    else
        p.grid = pj_grid_in_order(launch, points);
    return p;
}

static void run_piece(const pj_job *job, int64_t piece, pj_task *task)
{
    const plan *p = job->plan;
    const pj_launch *launch = job->launch;
    pj_select_block(launch, &p->grid, piece % p->grid.count, task);
    if (p->parts > 1) {
        int64_t part = piece / p->grid.count;
        task->depth =
            (pj_span){part * p->part_depth, pj_clamp((part + 1) * p->part_depth, 0, launch->depth)};
        task->spill = p->spills + part * p->spill_bytes;
    }
    launch->body(launch->arguments, task);
}

/* Folds the parts together pairwise. The last pair gives the results. */
static void merge_parts(const pj_job *job, int64_t piece, pj_task *task)
{
    (void)piece;
    const plan *p = job->plan;
    const pj_launch *launch = job->launch;
    *task = (pj_task){{0, launch->rows}, {0, launch->columns}, .scratch = task->scratch};
    task->partial_count = 2;
    for (int64_t gap = 1; gap < p->parts; gap *= 2) {
        for (int64_t part = 0; part + gap < p->parts; part += 2 * gap) {
            char *first = p->spills + part * p->spill_bytes;
            task->partials = first;
            task->partial_stride = gap * p->spill_bytes;
            task->spill = 2 * gap < p->parts ? first : NULL;
            launch->body(launch->arguments, task);
        }
    }
}

/* `state` is this thread's, if it has released the GIL. */
static bool may_go_on(pj_run *run, PyThreadState *state)
{
    PyEval_RestoreThread(state);
    bool go_on = run->runtime->poll(run);
    PyEval_SaveThread();
    return go_on;
}

static bool run_in_pieces(pj_run *run, pj_job *job, int64_t work, PyThreadState *state)
{
    plan p = plan_pieces(job->launch, work, job->threads);
    if (p.parts > 1 && !(p.spills = malloc((size_t)(p.parts * p.spill_bytes))))
        return false;
    job->plan = &p;
    job->work = run_piece;
    int64_t pieces = p.parts * p.grid.count;
    int64_t waves = job->launch->flags & PJ_LAUNCH_COMMITS ? 1 : work / WAVE_WORK / job->threads;
    int64_t wave = pj_clamp(pieces / (waves + !waves) / job->threads, 1, pieces) * job->threads;
    wave = waves > 1 ? wave : pieces;
    bool finished = true;
    for (int64_t begin = 0; begin < pieces && finished; begin += wave) {
        pj_job_run(job, begin, pj_clamp(begin + wave, 0, pieces));
        finished = begin + wave >= pieces || may_go_on(run, state);
    }
    if (finished && p.parts > 1) {
        job->work = merge_parts;
        pj_job_run(job, 0, 1);
    }
    job->plan = NULL;
    free(p.spills);
    return finished;
}

static __attribute__((noinline)) int64_t run_job(pj_run *run, const pj_launch *launch, int64_t work,
                                                 bool hazard)
{
    pj_job job = {.launch = launch, .threads = 1};
    if (work >= 2 * THREAD_WORK && !(launch->flags & PJ_LAUNCH_SERIAL))
        job.threads = (int)pj_clamp(work / THREAD_WORK, 1, pj_thread_count());
    size_t scratch = (size_t)pj_job_scratch(launch, job.threads);
    if (scratch && !(job.scratch = aligned_alloc(PJ_SCRATCH_ALIGNMENT, scratch)))
        return PJ_LAUNCH_ABANDONED;
    PyThreadState *state = work >= LONG_WORK ? PyEval_SaveThread() : NULL;
    bool finished = hazard ? pj_run_with_detours(&job) : run_in_pieces(run, &job, work, state);
    if (state)
        PyEval_RestoreThread(state);
    free(job.scratch);
    if (!finished)
        return PJ_LAUNCH_ABANDONED;
    return launch->flags & PJ_LAUNCH_EVENTS ? job.events : 0;
}

static inline int64_t run_whole(const pj_launch *launch, char *scratch)
{
    /* With any field left out, GCC clears the whole task first, and slowly. */
    pj_task task = {
        {0, launch->rows}, {0, launch->columns}, {0, launch->depth},  scratch,      .detour = NULL,
        .partials = NULL,  .partial_count = 0,   .partial_stride = 0, .spill = NULL};
    bool wants_events = launch->flags & PJ_LAUNCH_EVENTS;
    if (wants_events)
        pj_flags_write(0);
    launch->body(launch->arguments, &task);
    return wants_events ? pj_flags_read() : 0;
}

/* Apart, so that other kernels do not pay for so large a frame. */
static __attribute__((noinline)) int64_t run_whole_with_scratch(const pj_launch *launch)
{
    _Alignas(PJ_SCRATCH_ALIGNMENT) char scratch[STACK_SCRATCH];
    return run_whole(launch, scratch);
}

int64_t pj_launch_kernel(pj_run *run, const pj_launch *launch)
{
    if (launch->rows == 0 || launch->columns == 0)
        return 0;
    int64_t work = work_of(launch);
    bool hazard = launch->overlap && pj_has_hazard(launch->overlap);
    if (work >= LONG_WORK || hazard || launch->scratch_bytes > STACK_SCRATCH)
        return run_job(run, launch, work, hazard);
    return launch->scratch_bytes ? run_whole_with_scratch(launch) : run_whole(launch, NULL);
}

int64_t pj_apply_loop(const pj_ufunc_loop *loop, char **args, const intptr_t *sizes,
                      const intptr_t *strides)
{
    int64_t before = pj_flags_read();
    pj_flags_read_library();
    pj_flags_write(0);
    loop->function(args, sizes, strides, loop->data);
    int64_t events = pj_flags_read_library();
    pj_flags_write(before);
    return events;
}
