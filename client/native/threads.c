/* The caller never waits for a worker that has not begun. Pools that do, such as pthreadpool, are
 * several times slower than one thread on a machine that is busy. */
#include "client/native/threads.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_THREADS = 256,
    SPIN_NANOSECONDS = 30000, /* enough for the next kernel of a loop; the BLAS may come instead */
};

typedef struct {
    _Alignas(64) sem_t bell;
    atomic_bool offered; /* whichever of the worker and the caller clears it decides */
} worker;

static struct {
    void (*work)(void *context, size_t index);
    void *context;
    sem_t finished;
    int started;
    worker workers[MAX_THREADS - 1];
} pool;

static atomic_flag pool_in_use = ATOMIC_FLAG_INIT;
static atomic_int thread_count;

/* Reads a line of a file in a folder; empty if there is none. */
static void read_line(const char *folder, const char *name, char *line, int size)
{
    char path[PATH_MAX + 64];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    if (file)
        (void)fclose(file);
}

static long within_quota(long count, long quota, long period)
{
    long allowed = quota > 0 && period > 0 ? (quota + period - 1) / period : count;
    return allowed < count ? allowed : count;
}

/* Any group above this process's own may limit it. A container sees its own group as the root. */
static long within_cgroup_quotas(long count)
{
    static const char root[] = "/sys/fs/cgroup";
    char line[PATH_MAX - sizeof root];
    char folder[PATH_MAX];
    read_line("/proc/self", "cgroup", line, sizeof line);
    line[strcspn(line, "\n")] = '\0';
    (void)snprintf(folder, sizeof folder, "%s%s/", root, strncmp(line, "0::", 3) ? "" : line + 3);
    for (char *end; (end = strrchr(folder + strlen(root), '/'));) {
        *end = '\0';
        read_line(folder, "cpu.max", line, sizeof line);
        char *rest;
        long quota = strtol(line, &rest, 10);
        count = within_quota(count, quota, strtol(rest, NULL, 10));
    }
    read_line(root, "cpu/cpu.cfs_quota_us", line, sizeof line);
    long quota = strtol(line, NULL, 10);
    read_line(root, "cpu/cpu.cfs_period_us", line, sizeof line);
    return within_quota(count, quota, strtol(line, NULL, 10));
}

static int count_threads(void)
{
    const char *setting = getenv("PIJIT_THREADS");
    long count = setting ? strtol(setting, NULL, 10) : 0;
    if (count < 1) {
        cpu_set_t allowed;
        count = sched_getaffinity(0, sizeof allowed, &allowed) ? MAX_THREADS : CPU_COUNT(&allowed);
        count = within_cgroup_quotas(count);
    }
    return count < MAX_THREADS ? (int)count : MAX_THREADS;
}

/* The pool's threads did not survive the fork. */
static void abandon_pool(void)
{
    pool.started = 0;
    atomic_flag_clear(&pool_in_use);
    thread_count = 0;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, abandon_pool);
}

int pj_thread_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (thread_count == 0) {
        pthread_once(&once, watch_for_forks);
        thread_count = count_threads();
    }
    return thread_count;
}

static long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void await(sem_t *semaphore)
{
    long long deadline = nanoseconds() + SPIN_NANOSECONDS;
    while (nanoseconds() < deadline)
        if (sem_trywait(semaphore) == 0)
            return;
    while (sem_wait(semaphore) != 0)
        continue; /* after a signal */
}

static void *serve(void *argument)
{
    worker *self = argument;
    for (;;) {
        await(&self->bell);
        if (!atomic_exchange(&self->offered, false))
            continue;
        pool.work(pool.context, (size_t)(self - pool.workers) + 1);
        sem_post(&pool.finished);
    }
    return NULL;
}

/* Starts as many as the system allows, with signals blocked: those are for Python's threads. */
static void start_workers(int count)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (pool.started == 0)
        sem_init(&pool.finished, 0, 0);
    for (; pool.started < count; pool.started++) {
        worker *next = &pool.workers[pool.started];
        sem_init(&next->bell, 0, 0);
        next->offered = false;
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve, next) != 0)
            break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pj_threads_run(void (*work)(void *context, size_t index), void *context, int count)
{
    if (count == 1 || atomic_flag_test_and_set(&pool_in_use)) {
        work(context, 0);
        return;
    }
    if (pool.started < count - 1)
        start_workers(count - 1);
    int helpers = pool.started < count - 1 ? pool.started : count - 1;
    pool.work = work;
    pool.context = context;
    for (int i = 0; i < helpers; i++) {
        pool.workers[i].offered = true;
        sem_post(&pool.workers[i].bell);
    }
    work(context, 0);
    int joined = 0;
    for (int i = 0; i < helpers; i++)
        joined += !atomic_exchange(&pool.workers[i].offered, false);
    for (; joined > 0; joined--)
        await(&pool.finished);
    atomic_flag_clear(&pool_in_use);
}
