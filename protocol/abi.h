/* How the client calls a native image, and what the image may call back.
 *
 * An image is a shared object that exports PJ_ENTRY_SYMBOL. It is entered with the GIL held.
 * A number travels in the low bytes of one word (complex128 in two), as an array would store it. */
#pragma once

#include <stdint.h>

#define PJ_ENTRY_SYMBOL "pijit_fragment"

/* Floating-point events, with the values of NumPy's NPY_FPE_*.
 *
 * Normally an event can only be ignored or become a warning, so native code notes it and carries
 * on, and the client warns when the fragment leaves. The caller is "careful" if its np.errstate or
 * warning filters make more of it, or ask about underflow. Careful code leaves through a snapshot
 * on any event, before it commits, and CPython raises the real thing. */
enum { PJ_FP_DIVIDE = 1, PJ_FP_OVERFLOW = 2, PJ_FP_UNDERFLOW = 4, PJ_FP_INVALID = 8 };

typedef struct pj_run pj_run;
typedef struct pj_launch pj_launch; /* protocol/launch.h */

typedef struct {
    void (*function)(char **args, const intptr_t *sizes, const intptr_t *strides, void *data);
    void *data;
} pj_ufunc_loop;

/* An owner keeps an array's memory alive: it is an ndarray or one of the client's buffers. Owners
 * and other objects are counted references in `slots`, which the client clears when the fragment
 * has left, so no exit needs clean-up code. Native code may move them between slots. */
typedef struct {
    /* Puts a buffer in the slot, reusing the one there if nothing else refers to it, and returns
     * its data, aligned to 64 bytes. NULL when memory has run out. */
    void *(*allocate)(pj_run *run, void **slot, int64_t bytes, int64_t zeroed);
    /* Puts a new reference to `object`, which may be NULL, in the slot and drops the old one. */
    void (*hold)(void **slot, void *object);
    /* Runs a recipe on `out` and puts its RESULT, if any, in the slot. 0 if it raised. */
    int64_t (*call)(pj_run *run, int64_t program, void **slot);
    /* Runs a matcher, which fills its part of `in`. 0 if a check failed. */
    int64_t (*match)(pj_run *run, int64_t program, void *object);
    /* Notes events for the recipe `site`, which is run when the fragment leaves. */
    void (*raise)(pj_run *run, int64_t site, int64_t kinds);
    /* Lets signal handlers and other threads run. 0 if the fragment must leave, because a handler
     * raised or the entry guard now reads something else. Cheap when called too early. */
    int64_t (*poll)(pj_run *run);
    /* Runs a kernel over its iteration space; see protocol/launch.h. */
    int64_t (*launch)(pj_run *run, const pj_launch *launch);
    /* Calls a ufunc's inner loop and returns the events that it raised, leaving the processor's
     * flags as they were. Needs no GIL. */
    int64_t (*apply)(const pj_ufunc_loop *loop, char **args, const intptr_t *sizes,
                     const intptr_t *strides);
} pj_runtime;

struct pj_run {
    const pj_runtime *runtime;
    const pj_ufunc_loop *loops;
    int64_t *in;  /* written by the entry guard and by matchers */
    int64_t *out; /* read by recipes */
    void **slots;
};

/* Memory ran out while the fragment was leaving, so it has no state to resume from. */
enum { PJ_OUT_OF_MEMORY = -1 };

/* Returns the index of an exit in the blob, or PJ_OUT_OF_MEMORY. */
typedef int64_t (*pj_fragment)(pj_run *run);
