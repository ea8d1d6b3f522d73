/* How a fragment hands a kernel to the client, which divides it into tasks and runs them.
 *
 * A kernel's iteration space has three extents. `rows` counts the outer axes that it keeps, and
 * `columns` is the innermost axis, if that is kept. `depth` is the outermost axis that it reduces.
 * An extent that a kernel lacks is 1. Every field is one word. */
#pragma once

#include "protocol/abi.h"
#include "protocol/layout.h"

enum {
    PJ_COLUMN_STEP = 64, /* a task's columns start at a multiple of this */
    PJ_SCRATCH_ALIGNMENT = 64,
};

typedef struct {
    int64_t begin, end;
} pj_span;

typedef struct {
    pj_span rows, columns, depth;
    char *scratch;
    /* If set, what is meant for the target goes here instead, densely, row after row. */
    char *detour;
    /* Accumulators that other tasks have spilled, to be folded into this task's. */
    const char *partials;
    int64_t partial_count, partial_stride;
    /* If set, the accumulators go here, and nothing is computed from them. */
    char *spill;
} pj_task;

/* An array that a kernel without reductions accesses: a stride for each axis, the columns last. */
typedef struct {
    char *data;
    int64_t item_size;
    int64_t strides[PJ_MAX_RANK];
} pj_region;

/* The array that a kernel assigns to, then those that it reads and that may share its memory. */
typedef struct {
    int64_t rank;
    int64_t sizes[PJ_MAX_RANK];
    int64_t source_count;
    pj_region target;
    pj_region sources[];
} pj_overlap;

enum {
    PJ_LAUNCH_SERIAL = 1,  /* it has threads of its own */
    PJ_LAUNCH_COMMITS = 2, /* once started, it must finish */
    PJ_LAUNCH_EVENTS = 4,  /* the processor's floating-point flags are wanted */
    PJ_LAUNCH_CROSSED = 8, /* some array runs along the rows, so square tasks suit the cache */
};

struct pj_launch {
    void (*body)(void *arguments, const pj_task *task);
    void *arguments;
    int64_t rows, columns, depth;
    int64_t cost; /* of one point of that space on one thread, roughly in picoseconds */
    int64_t flags;
    int64_t scratch_bytes;     /* for each task that is running */
    int64_t partial_bytes;     /* what one row spills; 0 if the depth cannot be divided */
    const pj_overlap *overlap; /* NULL if there can be none */
};

/* pj_runtime's launch returns the PJ_FP_* flags that were raised, or this if memory ran out or a
 * signal handler raised. A kernel that commits has then written nothing. */
enum { PJ_LAUNCH_ABANDONED = 16 };
