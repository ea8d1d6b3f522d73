/* The worker processes, and the queue of jobs that wait for one. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "daemon/message.h"
#include "daemon/options.h"

/* The submitter owns a job, and keeps it and its request until `done` has been called. */
typedef struct pj_job {
    pj_bytes request;
    /* A lost worker gives a FAILED answer. The answer lasts until this returns. */
    void (*done)(struct pj_job *job, const pj_message *answer);
    struct pj_job *next;
} pj_job;

typedef struct pj_worker pj_worker;

typedef struct {
    uv_loop_t *loop;
    const pj_options *options;
    pj_worker *workers;
    pj_job *queue;
    int worker_count;
    int losses; /* workers that crashed or passed a limit */
    bool stopped;
} pj_pool;

/* Starts the first worker. Others start when jobs have to wait. */
void pj_pool_start(pj_pool *pool, uv_loop_t *loop, const pj_options *options);
void pj_pool_submit(pj_pool *pool, pj_job *job);
/* Kills the workers, and fails every job from now on. */
void pj_pool_stop(pj_pool *pool);
