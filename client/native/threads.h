/* The process's thread pool. It starts when it is first needed, and again in a forked child. */
#pragma once

#include <stddef.h>

/* How many threads a kernel may use, the caller's included. */
int pj_thread_count(void);

/* Calls `work` with index 0, which must be able to do it all. Meanwhile any threads that are free
 * call it with other indices below `count`, and are waited for. */
void pj_threads_run(void (*work)(void *context, size_t index), void *context, int count);
