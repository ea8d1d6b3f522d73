/* The machine's instructions that box native values, act on objects and give results. */
#pragma once

#include "client/native/machine.h"

/* Returns false with an exception set on failure. */
bool pj_perform(pj_machine *machine, const pj_op *op);

/* Frees a frame, which may be NULL, and its callees. */
void pj_paused_free(pj_paused *paused);
