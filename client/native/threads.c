#include "client/native/threads.h"

#include <limits.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 256 };

static pthreadpool_t pool;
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

/* The pool's threads did not survive the fork, so it cannot even be destroyed. */
static void abandon_pool(void)
{
    pool = NULL;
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

/* Signals are for Python's threads. */
static void start_pool(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pool = pthreadpool_create((size_t)pj_thread_count());
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pj_threads_run(void (*work)(void *context, size_t index), void *context, int count)
{
    if (count == 1 || atomic_flag_test_and_set(&pool_in_use)) {
        for (int index = 0; index < count; index++)
            work(context, (size_t)index);
        return;
    }
    if (!pool)
        start_pool();
    /* Idle workers sleep at once, since the BLAS may want the same processors next. */
    pthreadpool_parallelize_1d(pool, work, context, (size_t)count, PTHREADPOOL_FLAG_YIELD_WORKERS);
    atomic_flag_clear(&pool_in_use);
}
