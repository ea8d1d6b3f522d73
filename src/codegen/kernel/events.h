/* Finding out which operation of a kernel raised a floating-point event.
 *
 * A kernel normally leaves its events in the processor's flags, which costs nothing, and they go
 * to the one operation that can raise each kind. An emitter that does not watch flags looks at the
 * result of each operation instead. */
#pragma once

#include "src/codegen/fragment.h"
#include "src/fuse/plan.h"

/* A sink for the kernel's sites, cleared where the emitter stands. */
pj_event_sink pj_open_sink(pj_emitter *e, const pj_kernel *kernel);
/* Whether the processor's flags can tell of an event that must be reported. */
bool pj_kernel_raises_flags(const pj_kernel *kernel);
/* Acts on what the sink has collected, and on `status`, as pj_runtime's launch returns it. */
void pj_close_sink(pj_fragment_state *f, const pj_node *node, const pj_event_sink *sink,
                   LLVMValueRef status);

/* Whether any lane is infinite or NaN. */
LLVMValueRef pj_any_not_finite(pj_emitter *e, pj_lanes value);
/* Reports an inline operation's events from its values, unless the emitter watches flags. */
void pj_watch(pj_emitter *e, const pj_site *site, pj_prim prim, int count, const pj_lanes *args,
              pj_lanes result);
pj_lanes pj_emit_watched_map(pj_emitter *e, const pj_node *node, const pj_lanes *args);
