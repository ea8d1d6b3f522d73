/* What the caller's np.errstate and warning filters make of floating-point events. */
#pragma once

#include "client/native/api.h"

int pj_errstate_init(void);

/* Whether an event can do more than warn; see protocol/abi.h. Sets no exception. */
bool pj_is_careful(void);

/* Issues NumPy's warnings for PJ_FP_* `kinds`, as if from that instruction. Those in `forced` warn
 * whatever the errstate. Returns -1 if a warning raised. */
int pj_warn_events(PyCodeObject *code, PyObject *globals, int offset, PyObject *operation,
                   int64_t kinds, int64_t forced);
