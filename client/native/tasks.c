#include "client/native/tasks.h"

#include "client/native/threads.h"
#include "protocol/target.h"

pj_grid pj_grid_of(const pj_launch *launch, int64_t rows, int64_t columns)
{
    columns = pj_divide_up(columns, PJ_COLUMN_STEP) * PJ_COLUMN_STEP;
    pj_grid grid = {pj_clamp(rows, 1, launch->rows), pj_clamp(columns, 1, launch->columns), 0, 0};
    grid.across = pj_divide_up(launch->columns, grid.columns);
    grid.count = pj_divide_up(launch->rows, grid.rows) * grid.across;
    return grid;
}

pj_grid pj_grid_in_order(const pj_launch *launch, int64_t points)
{
    if (points >= launch->columns)
        return pj_grid_of(launch, points / launch->columns, launch->columns);
    int64_t across = pj_divide_up(launch->columns, points > 0 ? points : 1);
    return pj_grid_of(launch, 1, pj_divide_up(launch->columns, across));
}

void pj_select_block(const pj_launch *launch, const pj_grid *grid, int64_t block, pj_task *task)
{
    int64_t row = block / grid->across * grid->rows;
    int64_t column = block % grid->across * grid->columns;
    task->rows = (pj_span){row, pj_clamp(row + grid->rows, 0, launch->rows)};
    task->columns = (pj_span){column, pj_clamp(column + grid->columns, 0, launch->columns)};
}

int64_t pj_job_scratch(const pj_launch *launch, int threads)
{
    return launch->scratch_bytes * threads;
}

/* Each thread starts on a share of its own, which is likely to be in its cache from the kernel
 * before, and then helps with the others. */
typedef struct {
    _Alignas(64) atomic_llong next;
    int64_t end;
} share;

typedef struct {
    pj_job *job;
    share *shares;
    size_t count;
} team;

static void take_pieces(void *context, size_t thread)
{
    const team *t = context;
    pj_job *job = t->job;
    const pj_launch *launch = job->launch;
    pj_flags_write(0);
    for (size_t i = 0; i < t->count; i++) {
        share *pieces = &t->shares[(thread + i) % t->count];
        for (int64_t piece = pieces->next++; piece < pieces->end; piece = pieces->next++) {
            pj_task task = {.depth = {0, launch->depth},
                            .scratch = job->scratch + pj_job_scratch(launch, (int)thread)};
            job->work(job, piece, &task);
        }
    }
    job->events |= pj_flags_read();
}

void pj_job_run(pj_job *job, int64_t begin, int64_t end)
{
    int count = (int)pj_clamp(end - begin, 1, job->threads);
    share shares[count];
    for (int i = 0; i < count; i++) {
        atomic_init(&shares[i].next, begin + (end - begin) * i / count);
        shares[i].end = begin + (end - begin) * (i + 1) / count;
    }
    pj_threads_run(take_pieces, &(team){job, shares, (size_t)count}, count);
}
