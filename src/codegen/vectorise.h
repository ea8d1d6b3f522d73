/* Runs the rounds of a scalar loop several at a time.
 *
 * The vector loop has no exits and reports no events. It computes a group of rounds, and stores
 * only once it knows that none of them would have done either; otherwise it hands over to the
 * scalar loop, which follows it in any case, to run what is left of the strip. */
#pragma once

#include "src/codegen/state.h"

/* Emits a vector loop where the builder stands, if the loop allows one. `weight` is the work of a
 * round. */
bool pj_vectorise(pj_fragment_state *f, const pj_loop *loop, LLVMValueRef stop, int64_t weight);
