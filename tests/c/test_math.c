/* Compiles each elementary function and compares it with libm in long double. */
#include <fenv.h>
#include <float.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/codegen/math/math.h"
#include "tests/c/suite.h"

enum { SAMPLES = 1 << 17, WIDE = 16, LOUD_FLAGS = FE_DIVBYZERO | FE_OVERFLOW | FE_INVALID };

typedef struct {
    pj_prim prim;
    pj_dtype dtype;
    int width;
    bool careful;
    double exponent; /* if not zero, a constant in place of the second operand */
} variant;

typedef union {
    float f32[SAMPLES];
    double f64[SAMPLES];
} column;

/* Does one group of lanes. */
typedef void (*step)(const void *x, const void *y, void *out, bool *rare);

static column xs, ys, results;
static bool rare[SAMPLES];

static void emit_step(pj_emitter *e, variant v)
{
    pj_lanes operands[2];
    for (int i = 0; i < 2; i++)
        operands[i] = pj_emit_load(e, v.dtype, v.width, LLVMGetParam(e->function, i), NULL);
    pj_math_result result = v.exponent ? pj_emit_constant_power(e, operands[0], v.exponent)
                                       : pj_emit_math(e, v.prim, operands);
    if (!result.rare)
        result.rare = LLVMConstNull(pj_lanes_type(e, PJ_BOOL, v.width));
    pj_lanes value = {v.dtype, v.width, result.value, NULL};
    pj_lanes mask = {PJ_BOOL, v.width, result.rare, NULL};
    pj_emit_store(e, value, LLVMGetParam(e->function, 2), NULL);
    pj_emit_store(e, mask, LLVMGetParam(e->function, 3), NULL);
    LLVMBuildRetVoid(e->builder);
}

static void set_attribute(pj_emitter *e, const char *name, char *value)
{
    LLVMAddTargetDependentFunctionAttr(e->function, name, value);
    LLVMDisposeMessage(value);
}

static LLVMModuleRef build_module(LLVMContextRef context, variant v)
{
    pj_emitter e = {.graph = &(pj_graph){.careful = v.careful},
                    .target = &(pj_target){.fma = true},
                    .context = context,
                    .module = LLVMModuleCreateWithNameInContext("math", context),
                    .builder = LLVMCreateBuilderInContext(context)};
    LLVMTypeRef pointer = pj_pointer_type(&e), params[] = {pointer, pointer, pointer, pointer};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), params, 4, false);
    e.function = LLVMAddFunction(e.module, "step", type);
    set_attribute(&e, "target-cpu", LLVMGetHostCPUName());
    set_attribute(&e, "target-features", LLVMGetHostCPUFeatures());
    LLVMPositionBuilderAtEnd(e.builder, LLVMAppendBasicBlockInContext(context, e.function, ""));
    emit_step(&e, v);
    LLVMDisposeBuilder(e.builder);
    ck_assert(!LLVMVerifyModule(e.module, LLVMPrintMessageAction, NULL));
    return e.module;
}

/* Optimises hard, since the optimiser is what might move arithmetic ahead of its clamp. */
static LLVMExecutionEngineRef compile(LLVMModuleRef module)
{
    LLVMLinkInMCJIT();
    ck_assert(!LLVMInitializeNativeTarget() && !LLVMInitializeNativeAsmPrinter());
    LLVMExecutionEngineRef engine;
    char *message = NULL;
    ck_assert_msg(!LLVMCreateJITCompilerForModule(&engine, module, 2, &message), "%s", message);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMTargetMachineRef machine = LLVMGetExecutionEngineTargetMachine(engine);
    ck_assert_ptr_null(LLVMRunPasses(module, "default<O3>", machine, options));
    LLVMDisposePassBuilderOptions(options);
    return engine;
}

/* Fills `results` and `rare`, and checks that no flag was raised. */
static void run(variant v)
{
    LLVMContextRef context = LLVMContextCreate();
    LLVMExecutionEngineRef engine = compile(build_module(context, v));
    step call = (step)LLVMGetFunctionAddress(engine, "step");
    size_t size = pj_dtypes[v.dtype].size;
    feclearexcept(FE_ALL_EXCEPT);
    for (size_t i = 0; i < SAMPLES; i += v.width)
        call((char *)&xs + i * size, (char *)&ys + i * size, (char *)&results + i * size, rare + i);
    ck_assert_int_eq(fetestexcept(LOUD_FLAGS), 0);
    LLVMDisposeExecutionEngine(engine);
    LLVMContextDispose(context);
}

static double get(const column *from, pj_dtype dtype, int i)
{
    return dtype == PJ_F32 ? from->f32[i] : from->f64[i];
}

static void put(column *to, pj_dtype dtype, int i, double value)
{
    if (dtype == PJ_F32)
        to->f32[i] = (float)value;
    else
        to->f64[i] = value;
}

static double smallest_normal(pj_dtype dtype)
{
    return dtype == PJ_F32 ? FLT_MIN : DBL_MIN;
}

static double epsilon(pj_dtype dtype)
{
    return dtype == PJ_F32 ? FLT_EPSILON : DBL_EPSILON;
}

static double uniform(double low, double high)
{
    return low + (high - low) * (drand48() + drand48() * 0x1p-48);
}

/* Of either sign, and spread evenly over the exponents. */
static double spread(double lowest, double highest)
{
    return copysign(ldexp(uniform(1, 2), (int)floor(uniform(lowest, highest))), uniform(-1, 1));
}

static double sample(pj_dtype dtype, int kind)
{
    double range = -log2(smallest_normal(dtype)), precision = -log2(epsilon(dtype));
    switch (kind % 8) {
    case 0:
        return uniform(-2, 2);
    case 1:
        return uniform(-22, 22);
    case 2:
        return uniform(-range, range) * 0.75;
    case 3:
        return spread(-30, 26);
    case 4:
        return spread(-range - precision, range + 2);
    case 5:
        return 1 + spread(-precision, -1);
    case 6:
        return (double)(rint(spread(0, 24)) * M_PI_2l);
    default:
        return rint(uniform(-8, 8)) * M_LN2 / 4 + spread(-12, -3);
    }
}

/* Mostly one that leaves the power in range or just outside it. */
static double sample_exponent(pj_dtype dtype, double x)
{
    double y = uniform(-1.1, 1.1) * log(smallest_normal(dtype)) / log(fabs(x));
    if (lrand48() % 2)
        y = sample(dtype, (int)lrand48());
    return lrand48() % 2 ? rint(y) : y;
}

/* Random operands, after every pair of edge cases and a signalling NaN. */
static void fill(variant v)
{
    static const double edges[] = {
        0,      1,     2,      3,       0.5,     10,      INFINITY,     NAN,          88.72,
        88.723, 87.34, 103.97, 709.78,  709.783, 708.397, 745.13,       0x1p24,       1e30,
        0x1p21, M_PI,  M_PI_2, FLT_MAX, DBL_MAX, FLT_MIN, FLT_TRUE_MIN, DBL_TRUE_MIN, DBL_MIN};
    int count = 2 * pj_countof(edges);
    for (int i = 0; i < SAMPLES; i++) {
        double x = sample(v.dtype, i), y = sample_exponent(v.dtype, x);
        if (i < count * count) {
            x = copysign(edges[i % count / 2], i % 2 ? -1 : 1);
            y = copysign(edges[i / count / 2], i / count % 2 ? -1 : 1);
        }
        put(&xs, v.dtype, i, x);
        put(&ys, v.dtype, i, v.exponent ? v.exponent : y);
    }
    column *signalling = v.exponent || v.prim != PJ_PRIM_POWER ? &xs : &ys;
    if (v.dtype == PJ_F32)
        signalling->f32[count * count] = __builtin_nansf("");
    else
        signalling->f64[count * count] = __builtin_nans("");
}

static long double reference(pj_prim prim, long double x, long double y)
{
    static long double (*const unary[PJ_PRIM_COUNT])(long double) = {
        [PJ_PRIM_EXP] = expl, [PJ_PRIM_LOG] = logl,   [PJ_PRIM_SIN] = sinl,
        [PJ_PRIM_COS] = cosl, [PJ_PRIM_TANH] = tanhl,
    };
    return prim == PJ_PRIM_POWER ? powl(x, y) : unary[prim](x);
}

/* In units of the last place. Below 1, a representable result has to be exact. */
static double error_of(pj_dtype dtype, double value, long double truth)
{
    if (isnan(truth) || isnan(value))
        return isnan(truth) && isnan(value) ? 0 : INFINITY;
    if (!signbit(truth) != !signbit(value) || isinf(truth) || isinf(value))
        return INFINITY;
    long double ulp = ldexpl(epsilon(dtype), ilogbl(fmaxl(fabsl(truth), smallest_normal(dtype))));
    return (double)(fabsl(value - truth) / ulp);
}

static bool must_be_fast(variant v, double x, double y, long double truth)
{
    double smallest = smallest_normal(v.dtype);
    bool modest = fabsl(truth) < 1 / smallest;
    bool tiny = x != 0 && fabs(x) < sqrt(sqrt(smallest));
    if (isnan(x))
        return v.prim != PJ_PRIM_POWER || y != 0;
    if (v.careful && (tiny || (fabsl(truth) < sqrt(smallest) && isnormal(x))))
        return false;
    switch (v.prim) {
    case PJ_PRIM_EXP:
    case PJ_PRIM_TANH:
        return modest;
    case PJ_PRIM_LOG:
        return modest && x >= smallest;
    case PJ_PRIM_POWER:
        if (x == 0)
            return y > 0 && y < 1e6 && (!signbit(x) || y == rint(y));
        if (v.exponent)
            return fabs(log(fabs(x))) * fmax(fabs(y), 1) < -0.4 * log(smallest) && modest;
        return modest && fabs(y) < 1e6 && fabs(x) >= smallest && isfinite(x);
    default:
        return fabs(x) <= 0x1p24;
    }
}

static bool must_be_rare(variant v, double x, long double truth)
{
    bool underflows = fabsl(truth) < 0.99L * smallest_normal(v.dtype) && isfinite(x) && x != 0;
    return v.careful && underflows && v.prim != PJ_PRIM_LOG && v.prim != PJ_PRIM_TANH;
}

/* Returns the worst error. */
static double check_results(variant v)
{
    double worst = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double x = get(&xs, v.dtype, i), y = get(&ys, v.dtype, i);
        double value = get(&results, v.dtype, i);
        long double truth = reference(v.prim, x, y);
        double error = rare[i] ? 0 : error_of(v.dtype, value, truth);
        if (error >= 1 || (rare[i] ? must_be_fast(v, x, y, truth) : must_be_rare(v, x, truth)))
            ck_abort_msg("%s %s(%a, %a): %a, not %La, and %s", pj_dtypes[v.dtype].name,
                         pj_prims[v.prim].name, x, y, value, truth, rare[i] ? "rare" : "fast");
        worst = fmax(worst, error);
    }
    return worst;
}

static const variant functions[] = {
    {.prim = PJ_PRIM_EXP},
    {.prim = PJ_PRIM_LOG},
    {.prim = PJ_PRIM_SIN},
    {.prim = PJ_PRIM_COS},
    {.prim = PJ_PRIM_TANH},
    {.prim = PJ_PRIM_POWER},
    {.prim = PJ_PRIM_POWER, .exponent = -1.5},
    {.prim = PJ_PRIM_POWER, .exponent = 3},
    {.prim = PJ_PRIM_POWER, .exponent = -6},
    {.prim = PJ_PRIM_POWER, .exponent = -1},
    {.prim = PJ_PRIM_POWER, .exponent = 0.5},
    {.prim = PJ_PRIM_POWER, .exponent = 2.5},
    {.prim = PJ_PRIM_POWER, .exponent = 1.125},
    {.prim = PJ_PRIM_POWER, .exponent = 15},
};

static variant nth_variant(int n)
{
    variant v = functions[n / 2];
    v.dtype = n % 2 ? PJ_F64 : PJ_F32;
    v.width = WIDE;
    return v;
}

START_TEST(is_accurate_and_quiet_at_any_width)
{
    static column wide_results;
    static bool wide_rare[SAMPLES];
    variant v = nth_variant(_i);
    fill(v);
    run(v);
    ck_assert_double_gt(check_results(v), 0.49);
    wide_results = results;
    memcpy(wide_rare, rare, sizeof rare);

    for (v.width = 1; v.width < WIDE; v.width *= 4) {
        run(v);
        ck_assert(!memcmp(rare, wide_rare, sizeof rare));
        ck_assert(!memcmp(&results, &wide_results, SAMPLES * (size_t)pj_dtypes[v.dtype].size));
    }
}
END_TEST

START_TEST(careful_code_leaves_underflow_to_numpy)
{
    variant v = nth_variant(_i);
    v.careful = true;
    fill(v);
    run(v);
    ck_assert_double_gt(check_results(v), 0.49);
}
END_TEST

START_TEST(needs_fma_and_a_real_float)
{
    pj_target with = {.vector_bytes = 32, .fma = true}, without = {.fma = false};
    ck_assert(pj_math_available(&with, PJ_PRIM_EXP, PJ_F32));
    ck_assert(pj_math_available(&with, PJ_PRIM_POWER, PJ_F64));
    ck_assert(!pj_math_available(&without, PJ_PRIM_EXP, PJ_F32));
    ck_assert(!pj_math_available(&with, PJ_PRIM_EXP, PJ_C128));
    ck_assert(!pj_math_available(&with, PJ_PRIM_POWER, PJ_I64));
    ck_assert(!pj_math_available(&with, PJ_PRIM_SQRT, PJ_F64));
}
END_TEST

START_TEST(wide_targets_keep_only_short_powers)
{
    pj_target wide = {.vector_bytes = 64, .fma = true};
    ck_assert(!pj_math_available(&wide, PJ_PRIM_POWER, PJ_F64));
    const double kept[] = {3, -16, -1.5, 7.5}, left[] = {0, 17, 8.5, 1.1, INFINITY, NAN};
    for (int i = 0; i < (int)pj_countof(kept); i++)
        ck_assert(pj_math_constant_power_available(&wide, PJ_F64, kept[i]));
    for (int i = 0; i < (int)pj_countof(left); i++)
        ck_assert(!pj_math_constant_power_available(&wide, PJ_F64, left[i]));
}
END_TEST

void add_tests(TCase *tests)
{
    int count = 2 * pj_countof(functions);
    tcase_add_loop_test(tests, is_accurate_and_quiet_at_any_width, 0, count);
    tcase_add_loop_test(tests, careful_code_leaves_underflow_to_numpy, 0, count);
    tcase_add_test(tests, needs_fma_and_a_real_float);
    tcase_add_test(tests, wide_targets_keep_only_short_powers);
}
