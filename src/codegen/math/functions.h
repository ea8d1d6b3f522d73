/* The elementary functions. The caller deals with NaN operands, except for pj_math_power. */
#pragma once

#include "src/codegen/math/ops.h"

pj_math_result pj_math_exp(const pj_math *m, LLVMValueRef x);
pj_math_result pj_math_tanh(const pj_math *m, LLVMValueRef x);
pj_math_result pj_math_log(const pj_math *m, LLVMValueRef x);
pj_math_result pj_math_sin(const pj_math *m, LLVMValueRef x);
pj_math_result pj_math_cos(const pj_math *m, LLVMValueRef x);
pj_math_result pj_math_power(const pj_math *m, LLVMValueRef x, LLVMValueRef y);

bool pj_math_is_short_exponent(double y);
pj_math_result pj_math_short_power(const pj_math *m, LLVMValueRef x, double y);

/* The two halves of a power. The logarithm has a dozen extra bits and is finite for any operand,
 * but means nothing unless that is positive, finite and normal. */
pj_pair pj_math_log_pair(const pj_math *m, LLVMValueRef x);
pj_math_result pj_math_exp_pair(const pj_math *m, pj_pair x);

/* ln 2, with a high part so short that its product with any exponent is exact. */
static inline pj_pair signed_ln2(const pj_math *m, double sign)
{
    return (pj_pair){number(m, sign * (m->single ? 0x1.62e4p-1 : 0x1.62e42fefa4p-1)),
                     number(m, sign * (m->single ? 0x1.7f7d1cp-20 : -0x1.8432a1b0e2634p-43))};
}
