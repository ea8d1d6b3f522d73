/* The fragment's function, as the code for one of its nodes sees it. */
#pragma once

#include "src/codegen/emit.h"

typedef struct pj_fragment_state pj_fragment_state;

pj_emitter *pj_fragment_emitter(pj_fragment_state *f);

/* A scalar node that is constant or comes before the node being emitted, at width 1. */
pj_lanes pj_fragment_scalar(pj_fragment_state *f, const pj_node *node);
/* The address of the first element of an array in memory: INPUT, PARAM, EMPTY or a VIEW of one. */
LLVMValueRef pj_fragment_data(pj_fragment_state *f, const pj_node *array);

/* Takes the exit if the i1 `condition` holds, and otherwise carries on. */
void pj_fragment_exit_if(pj_fragment_state *f, LLVMValueRef condition, const pj_exit *exit);
/* Acts on the int64 `kinds`, as far as the site cares about them: careful code takes the exit, and
 * other code notes them for a warning. Cheap when there are none. */
void pj_fragment_raise(pj_fragment_state *f, const pj_site *site, LLVMValueRef kinds,
                       const pj_exit *exit);
/* Says that the node being emitted handles this int64 number of elements, so that an enclosing
 * loop polls soon enough. */
void pj_fragment_spend(pj_fragment_state *f, LLVMValueRef elements);
