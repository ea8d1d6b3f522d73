/* Finding out which operation of a kernel raised a floating-point event.
 *
 * The cheap ways cannot always tell. They then leave through an exit, so that CPython replays the
 * work, and the next compilation tracks values. Library calls and integer division always report
 * for themselves. */
#pragma once

#include "src/codegen/fragment.h"
#include "src/fuse/plan.h"

typedef enum {
    PJ_BY_FLAGS,  /* the processor's, read around the launch: free, but shared by all operations */
    PJ_BY_SCREEN, /* a test for results that are not finite, at the ends of expressions */
    PJ_BY_VALUE,  /* the operands and result of each operation */
} pj_tracking;

typedef struct {
    pj_fragment_state *fragment;
    const pj_node *node;
    pj_tracking tracking;
    bool reads_flags;
    pj_event_sink sink;
    bool *screened; /* by term id */
} pj_events;

/* `can_screen` says that the kernel is in the fragment, and computes all before it commits. */
pj_events pj_events_open(pj_fragment_state *f, const pj_node *node, bool launched, bool can_screen);
/* Acts on what the sink has collected, and on `status`, as pj_runtime's launch returns it. */
void pj_events_close(const pj_events *events, LLVMValueRef status);

/* Leaves the fragment if the i1 `suspect` holds, so that the next compilation tracks values. */
void pj_leave_to_track(const pj_events *events, LLVMValueRef suspect);
LLVMValueRef pj_any_not_finite(pj_emitter *e, pj_lanes value);

/* Reports an inline operation's events from its values, if that is how its site is tracked. */
void pj_watch(pj_emitter *e, const pj_site *site, pj_prim prim, int count, const pj_lanes *args,
              pj_lanes result);
pj_lanes pj_emit_watched_map(pj_emitter *e, const pj_node *node, const pj_lanes *args);
