/* Runs one variant from its entry guard to an exit, and serves native code meanwhile. */
#pragma once

#include "client/native/machine.h"

/* How a run ended. Its receiver owns the objects and frames. */
typedef struct {
    const pj_blob_exit *exit; /* NULL if the entry guard failed or memory ran out */
    const pj_op *failed;      /* the guard's check that failed */
    PyObject *result;
    pj_paused *frames;   /* NULL where the state is still the entry state */
    PyObject *exception; /* to be thrown into the frames, or raised in place of the result */
    bool is_lost;        /* the state could not be rebuilt, and only `exception` is left */
} pj_landing;

/* Neither sets an exception or changes the frame. */
void pj_variant_run(pj_variant *variant, const pj_frame *frame, pj_landing *landing);
bool pj_variant_accepts(pj_variant *variant, const pj_frame *frame);
