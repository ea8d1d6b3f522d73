/* Starting the worker executable. */
#pragma once

#include <uv.h>

/* `channel` becomes the worker's PJ_WORKER_FD. The worker leads a process group of its own.
 * Returns a libuv status. */
int pj_spawn_worker(uv_process_t *process, uv_pipe_t *channel, const char *python,
                    uv_exit_cb on_exit);
