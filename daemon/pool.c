#include "daemon/pool.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/spawn.h"
#include "daemon/system.h"
#include "src/support/error.h"

enum { WATCH_MILLISECONDS = 50, START_LIMIT_SECONDS = 60, HANDLES_PER_WORKER = 3 };

struct pj_worker {
    pj_pool *pool;
    pj_worker *next;
    uv_process_t process;
    uv_pipe_t channel;
    uv_timer_t watch; /* runs while the worker starts or has a job */
    int open_handles;
    bool ready, dismissed;
    pj_job *job;
    uint64_t busy_since;
    char *inbox; /* the start of its next message */
    size_t inbox_size;
};

static void schedule(pj_pool *pool);
static void add_worker(pj_pool *pool);

static void fail_job(pj_job *job, const char *reason)
{
    job->done(job, &(pj_message){PJ_MESSAGE_FAILED, {pj_text_bytes(reason)}});
}

static pj_job *dequeue(pj_pool *pool)
{
    pj_job *job = pool->queue;
    pool->queue = job->next;
    return job;
}

static void fail_queue(pj_pool *pool, const char *reason)
{
    while (pool->queue)
        fail_job(dequeue(pool), reason);
}

static void on_closed(uv_handle_t *handle)
{
    pj_worker *worker = handle->data;
    if (--worker->open_handles == 0) {
        free(worker->inbox);
        free(worker);
    }
}

/* Takes the worker out of the pool and fails its job. It is freed once it has exited. */
static void dismiss(pj_worker *worker, const char *reason)
{
    pj_worker **link = &worker->pool->workers;
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
    worker->pool->worker_count--;
    worker->dismissed = true;
    if (worker->process.pid > 0)
        uv_kill(-worker->process.pid, SIGKILL); /* the group includes a running linker */
    uv_close((uv_handle_t *)&worker->channel, on_closed);
    uv_close((uv_handle_t *)&worker->watch, on_closed);
    if (worker->job)
        fail_job(worker->job, reason);
}

static void lose(pj_worker *worker, const char *reason)
{
    pj_pool *pool = worker->pool;
    pj_log("%s", reason);
    pool->losses++;
    dismiss(worker, reason);
    /* One that could not start is not replaced until the next job, or this would never end. */
    if (worker->ready)
        add_worker(pool);
    else if (!pool->workers)
        fail_queue(pool, reason);
}

static void on_worker_exit(uv_process_t *process, int64_t status, int signal)
{
    pj_worker *worker = process->data;
    pj_error error = {0};
    if (signal)
        pj_fail(&error, "the compiler's process died of signal %d (%s)", signal, strsignal(signal));
    else if (worker->ready)
        pj_fail(&error, "the compiler's process exited with status %d", (int)status);
    else
        pj_fail(
            &error,
            "the compiler's process did not start (status %d): it needs LLVM and the " PJ_LIBPYTHON
            " of %s",
            (int)status, worker->pool->options->python);
    if (!worker->dismissed)
        lose(worker, error.message);
    uv_close((uv_handle_t *)process, on_closed);
}

static double resident_megabytes(const pj_worker *worker)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/statm", worker->process.pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    const char *second_field = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second_field ? strtod(second_field, NULL) * getpagesize() / (1 << 20) : 0;
}

static void on_watch(uv_timer_t *timer)
{
    pj_worker *worker = timer->data;
    const pj_options *options = worker->pool->options;
    double seconds = (double)(uv_now(timer->loop) - worker->busy_since) / 1000;
    pj_error error = {0};
    if (!worker->ready && seconds > START_LIMIT_SECONDS)
        pj_fail(&error, "the compiler's process did not start within %d s", START_LIMIT_SECONDS);
    if (worker->ready && seconds > options->time_limit_seconds)
        pj_fail(&error, "the compilation passed its time limit of %g s (pijitd --time-limit)",
                options->time_limit_seconds);
    if (worker->ready && resident_megabytes(worker) > options->memory_limit_megabytes)
        pj_fail(&error, "the compilation passed its memory limit of %g MB (pijitd --memory-limit)",
                options->memory_limit_megabytes);
    if (error.kind != PJ_ERR_NONE)
        lose(worker, error.message);
}

static void start_watch(pj_worker *worker)
{
    worker->busy_since = uv_now(worker->pool->loop);
    uv_timer_start(&worker->watch, on_watch, WATCH_MILLISECONDS, WATCH_MILLISECONDS);
}

static void receive(pj_worker *worker, const pj_message *message)
{
    if (!worker->ready && message->kind != PJ_MESSAGE_READY) {
        lose(worker, message->parts[0].data);
        return;
    }
    pj_job *job = worker->job;
    worker->ready = true;
    worker->job = NULL;
    uv_timer_stop(&worker->watch);
    if (job)
        job->done(job, message);
    schedule(worker->pool);
}

static void on_allocate(uv_handle_t *channel, size_t size, uv_buf_t *buffer)
{
    pj_worker *worker = channel->data;
    worker->inbox = pj_allocated(realloc(worker->inbox, worker->inbox_size + size));
    *buffer = uv_buf_init(worker->inbox + worker->inbox_size, (unsigned)size);
}

/* A worker sends one message and then waits. The end of the stream is left to on_worker_exit. */
static void on_read(uv_stream_t *channel, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    pj_worker *worker = channel->data;
    if (size <= 0)
        return;
    worker->inbox_size += (size_t)size;
    const pj_message_header *header = (const pj_message_header *)worker->inbox;
    if (worker->inbox_size < sizeof *header || worker->inbox_size < pj_message_size(header))
        return;
    worker->inbox_size = 0;
    pj_message message = pj_message_decode(header);
    receive(worker, &message);
}

static void add_worker(pj_pool *pool)
{
    pj_worker *worker = pj_allocated(calloc(1, sizeof *worker));
    worker->pool = pool;
    worker->open_handles = HANDLES_PER_WORKER;
    worker->process.data = worker->channel.data = worker->watch.data = worker;
    /* At the end, so that jobs go to the worker that has been warm for longest. */
    pj_worker **link = &pool->workers;
    while (*link)
        link = &(*link)->next;
    *link = worker;
    pool->worker_count++;

    uv_pipe_init(pool->loop, &worker->channel, false);
    uv_timer_init(pool->loop, &worker->watch);
    int status =
        pj_spawn_worker(&worker->process, &worker->channel, pool->options->python, on_worker_exit);
    if (status == 0) {
        uv_read_start((uv_stream_t *)&worker->channel, on_allocate, on_read);
        start_watch(worker);
        return;
    }
    pj_error error = {0};
    pj_fail(&error, "cannot run pijit-worker, which belongs beside pijitd: %s",
            uv_strerror(status));
    lose(worker, error.message);
    uv_close((uv_handle_t *)&worker->process, on_closed);
}

static void on_written(uv_write_t *write, int status)
{
    (void)status; /* a worker that cannot be written to has exited */
    free(write->data);
    free(write);
}

static void assign(pj_worker *worker, pj_job *job)
{
    worker->job = job;
    start_watch(worker);
    uv_write_t *write = pj_allocated(malloc(sizeof *write));
    write->data = pj_message_encode(&(pj_message){PJ_MESSAGE_REQUEST, {job->request}});
    uv_buf_t buffer = uv_buf_init(write->data, (unsigned)pj_message_size(write->data));
    int status = uv_write(write, (uv_stream_t *)&worker->channel, &buffer, 1, on_written);
    if (status != 0)
        on_written(write, status);
}

static void schedule(pj_pool *pool)
{
    bool one_is_starting = false;
    for (pj_worker *worker = pool->workers; worker && pool->queue; worker = worker->next) {
        if (worker->ready && !worker->job)
            assign(worker, dequeue(pool));
        one_is_starting |= !worker->ready;
    }
    if (pool->queue && !one_is_starting && pool->worker_count < pool->options->workers)
        add_worker(pool);
}

void pj_pool_start(pj_pool *pool, uv_loop_t *loop, const pj_options *options)
{
    *pool = (pj_pool){.loop = loop, .options = options};
    add_worker(pool);
}

static const char stopping[] = "pijitd is stopping";

void pj_pool_submit(pj_pool *pool, pj_job *job)
{
    if (pool->stopped) {
        fail_job(job, stopping);
        return;
    }
    pj_job **link = &pool->queue;
    while (*link)
        link = &(*link)->next;
    job->next = NULL;
    *link = job;
    schedule(pool);
}

void pj_pool_stop(pj_pool *pool)
{
    pool->stopped = true;
    while (pool->workers)
        dismiss(pool->workers, stopping);
    fail_queue(pool, stopping);
}
