/* The process's thread pool. It starts when it is first needed, and again in a forked child. */
#pragma once

#include <stddef.h>

/* How many threads a kernel may use, the caller's included. */
int pj_thread_count(void);

/* Calls `work` once for each index below `count`, and waits. The calls may well run one after the
 * other, as they do when another thread has the pool. */
void pj_threads_run(void (*work)(void *context, size_t index), void *context, int count);
