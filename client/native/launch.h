/* pj_runtime's `launch` and `apply`. They need no set-up, and look after fork themselves. */
#pragma once

#include "protocol/launch.h"

/* Called with the GIL held; releases it around long kernels. May call the runtime's `poll`. */
int64_t pj_launch_kernel(pj_run *run, const pj_launch *launch);

int64_t pj_apply_loop(const pj_ufunc_loop *loop, char **args, const intptr_t *sizes,
                      const intptr_t *strides);
