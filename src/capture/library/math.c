/* The math module. It raises where a result would not be finite, so that is left to CPython. */
#include "src/capture/library/library.h"

static const char *const ufuncs[] = {
    "numpy.tan",  "numpy.arcsin", "numpy.arccos", "numpy.arctan", "numpy.arctan2", "numpy.sinh",
    "numpy.cosh", "numpy.log1p",  "numpy.expm1",  "numpy.log10",  "numpy.log2",    "numpy.hypot"};
enum { TAN = PJ_PRIM_COUNT, ASIN, ACOS, ATAN, ATAN2, SINH, COSH, LOG1P, EXPM1, LOG10, LOG2, HYPOT };

static pj_value *real_function(pj_capture *c, const pj_function *f, pj_value **a)
{
    int count = a[1] ? 2 : 1;
    pj_node *operands[] = {pj_as_float(c, a[0]), pj_as_float(c, a[1])};
    if (f->variant >= PJ_PRIM_COUNT)
        return pj_finite_number(c,
                                pj_map(&c->build, PJ_PRIM_UFUNC, ufuncs[f->variant - PJ_PRIM_COUNT],
                                       PJ_F64, count, operands));
    bool is_test = pj_prims[f->variant].traits & PJ_PREDICATE;
    pj_node *result =
        pj_map(&c->build, f->variant, NULL, is_test ? PJ_BOOL : PJ_F64, count, operands);
    return is_test || f->variant == PJ_PRIM_ABSOLUTE || f->variant == PJ_PRIM_COPYSIGN
               ? pj_number(c, result)
               : pj_finite_number(c, result);
}

const pj_function pj_math_functions[] = {
    {"math.sqrt", "x/", real_function, PJ_PRIM_SQRT},
    {"math.exp", "x/", real_function, PJ_PRIM_EXP},
    {"math.log", "x/", real_function, PJ_PRIM_LOG},
    {"math.sin", "x/", real_function, PJ_PRIM_SIN},
    {"math.cos", "x/", real_function, PJ_PRIM_COS},
    {"math.tanh", "x/", real_function, PJ_PRIM_TANH},
    {"math.fabs", "x/", real_function, PJ_PRIM_ABSOLUTE},
    {"math.pow", "x/ y/", real_function, PJ_PRIM_POWER},
    {"math.fmod", "x/ y/", real_function, PJ_PRIM_FMOD},
    {"math.copysign", "x/ y/", real_function, PJ_PRIM_COPYSIGN},
    {"math.isnan", "x/", real_function, PJ_PRIM_ISNAN},
    {"math.isinf", "x/", real_function, PJ_PRIM_ISINF},
    {"math.isfinite", "x/", real_function, PJ_PRIM_ISFINITE},
    {"math.tan", "x/", real_function, TAN},
    {"math.asin", "x/", real_function, ASIN},
    {"math.acos", "x/", real_function, ACOS},
    {"math.atan", "x/", real_function, ATAN},
    {"math.atan2", "y/ x/", real_function, ATAN2},
    {"math.sinh", "x/", real_function, SINH},
    {"math.cosh", "x/", real_function, COSH},
    {"math.log1p", "x/", real_function, LOG1P},
    {"math.expm1", "x/", real_function, EXPM1},
    {"math.log10", "x/", real_function, LOG10},
    {"math.log2", "x/", real_function, LOG2},
    {"math.hypot", "x/ y/", real_function, HYPOT},
    {0},
};
