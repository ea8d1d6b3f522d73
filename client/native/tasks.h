/* Cutting a kernel's rows and columns into blocks, and running pieces of work on the pool. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "protocol/launch.h"

/* Blocks are numbered along the columns first. */
typedef struct {
    int64_t rows, columns; /* of a block */
    int64_t across, count;
} pj_grid;

static inline int64_t pj_divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t pj_clamp(int64_t value, int64_t low, int64_t high)
{
    value = value < high ? value : high;
    return value > low ? value : low;
}

pj_grid pj_grid_of(const pj_launch *launch, int64_t rows, int64_t columns);
/* Blocks of about this many points, which are either whole rows or part of one. */
pj_grid pj_grid_in_order(const pj_launch *launch, int64_t points);
void pj_select_block(const pj_launch *launch, const pj_grid *grid, int64_t block, pj_task *task);

typedef struct pj_job pj_job;
struct pj_job {
    const pj_launch *launch;
    /* Does one piece. The task has scratch memory and the whole depth. */
    void (*work)(const pj_job *job, int64_t piece, pj_task *task);
    const void *plan;
    int threads;
    char *scratch; /* pj_job_scratch bytes */

    atomic_llong events;
};

int64_t pj_job_scratch(const pj_launch *launch, int threads);
/* Runs these pieces, and adds the flags that they raise to the job's events. */
void pj_job_run(pj_job *job, int64_t begin, int64_t end);
