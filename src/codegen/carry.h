/* Keeps in a register what one round of a loop stores and the next loads, as in a recurrence. The
 * trip through memory would otherwise take longer than the arithmetic. */
#pragma once

#include "src/codegen/affine.h"

/* Call it in the prologue, once checks are hoisted. Returns whether any value is carried. */
bool pj_carry_stores(pj_affine *a);
