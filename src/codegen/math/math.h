/* Elementary functions as inline code, so that they fuse into kernels without calls or spills. */
#pragma once

#include "src/codegen/emit.h"

typedef struct {
    LLVMValueRef value;
    /* An i1 for each lane, or NULL if there are never any. Where it is set, `value` is meaningless
     * and the caller must take the result and its events from NumPy's own loop. */
    LLVMValueRef rare;
} pj_math_result;

/* Whether this target has inline code for a primitive on a dtype. If not, use NumPy's loop. */
bool pj_math_available(const pj_target *target, pj_prim prim, pj_dtype dtype);

/* Emits an available primitive at any width, without branches. Results are within 1 ULP, and
 * depend neither on the width nor on other lanes. No input raises the divide, overflow or invalid
 * flag. In a careful graph, lanes where NumPy may report underflow are rare too. */
pj_math_result pj_emit_math(pj_emitter *emitter, pj_prim prim, const pj_lanes *operands);

/* The same two for a power whose exponent is known. Small whole and half exponents have short code
 * of their own, so this is available on more targets than a general power is. */
bool pj_math_constant_power_available(const pj_target *target, pj_dtype dtype, double exponent);
pj_math_result pj_emit_constant_power(pj_emitter *emitter, pj_lanes base, double exponent);
