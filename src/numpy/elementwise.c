/* Ufuncs, casts, where and clip, with NumPy 2's promotion. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "src/numpy/numpy.h"
#include "src/oracle/oracle.h"

static const char numpy_prefix[] = "numpy.";

static const char *short_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static bool is_ufunc(const char *name, const char *wanted)
{
    size_t length = sizeof numpy_prefix - 1;
    return strncmp(name, numpy_prefix, length) == 0 && strcmp(name + length, wanted) == 0;
}

static pj_prim prim_of(const char *name)
{
    for (pj_prim prim = 0; prim < PJ_PRIM_COUNT; prim++)
        if (!(pj_prims[prim].traits & PJ_INTERNAL) && is_ufunc(name, pj_prims[prim].name))
            return prim;
    return PJ_PRIM_UFUNC;
}

static unsigned events_of(pj_prim prim, pj_dtype dtype, int count, pj_node *const *operands)
{
    const pj_node *divisor = operands[count - 1];
    bool divides =
        prim == PJ_PRIM_FLOOR_DIVIDE || prim == PJ_PRIM_REMAINDER || prim == PJ_PRIM_FMOD;
    if (divides && pj_is_integer(dtype) && pj_is_const(divisor) && divisor->bits[0] > 0 &&
        divisor->bits[0] <= INT8_MAX)
        return 0;
    return pj_prim_events(prim, operands[0]->dtype, dtype);
}

static pj_node *map(pj_builder *b, pj_prim prim, const char *ufunc, const char *label,
                    pj_dtype dtype, int count, pj_node *const *given)
{
    pj_node *operands[PJ_MAX_OPERANDS] = {0};
    bool scalar = true;
    for (int i = 0; i < count; i++) {
        operands[i] = pj_decay(b, given[i]);
        if (!operands[i])
            return NULL;
        scalar &= operands[i]->sort == PJ_SCALAR;
    }
    unsigned events = events_of(prim, dtype, count, operands);
    const pj_site *site = events && label ? b->site(b, label, events) : NULL;
    if (scalar && !site && prim != PJ_PRIM_UFUNC)
        return pj_pure(b->graph, prim, dtype, count, operands);
    pj_shape shape;
    if (!pj_broadcast(b, count, operands, &shape))
        return NULL;
    for (int i = 0; i < count; i++)
        operands[i] = pj_stretch(b, operands[i], &shape);
    pj_make_dense(b->graph, &shape, dtype);
    pj_node *node = scalar ? pj_emit(b, PJ_OP_MAP, PJ_SCALAR, dtype, count, operands)
                           : pj_emit_array(b, PJ_OP_MAP, dtype, &shape, count, operands);
    if (node) {
        node->prim = prim;
        node->ufunc = ufunc;
        node->site = site;
    }
    return node;
}

pj_node *pj_map(pj_builder *b, pj_prim prim, const char *name, pj_dtype dtype, int count,
                pj_node *const *operands)
{
    if (prim == PJ_PRIM_UFUNC)
        return map(b, prim, name, NULL, dtype, count, operands);
    bool internal = pj_prims[prim].traits & PJ_INTERNAL;
    const char *ufunc =
        internal ? NULL : pj_format(b->graph->arena, "numpy.%s", pj_prims[prim].name);
    return map(b, prim, ufunc, name, dtype, count, operands);
}

pj_node *pj_decay(pj_builder *b, pj_node *node)
{
    if (!node || node->sort == PJ_SCALAR || pj_rank(node) > 0)
        return node;
    return pj_emit(b, PJ_OP_LOAD, PJ_SCALAR, node->dtype, 2,
                   (pj_node *[]){node, pj_int(b->graph, 0)});
}

pj_node *pj_cast(pj_builder *b, pj_node *node, pj_dtype dtype)
{
    if (!node || node->dtype == dtype)
        return node;
    if (pj_is_complex(node->dtype) && !pj_is_complex(dtype) && dtype != PJ_BOOL)
        return pj_refuse(b, "a cast discards an imaginary part");
    return pj_map(b, PJ_PRIM_CAST, "cast", dtype, 1, &node);
}

static pj_node *fits_integer(pj_graph *graph, pj_node *value, pj_dtype dtype)
{
    int bits = 8 * pj_dtypes[dtype].size - pj_is_signed(dtype);
    int64_t high = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    pj_node *low = pj_int(graph, pj_is_signed(dtype) ? -high - 1 : 0);
    return pj_binary(graph, PJ_PRIM_AND, pj_binary(graph, PJ_PRIM_GREATER_EQUAL, value, low),
                     pj_binary(graph, PJ_PRIM_LESS_EQUAL, value, pj_int(graph, high)));
}

static pj_node *fits_float(pj_graph *graph, pj_node *value, pj_dtype dtype)
{
    const double half_max = 65504;
    pj_node *limit = pj_float(graph, dtype == PJ_F16 ? half_max : FLT_MAX);
    pj_node *large =
        pj_binary(graph, PJ_PRIM_GREATER, pj_unary(graph, PJ_PRIM_ABSOLUTE, value), limit);
    pj_node *finite = pj_unary(graph, PJ_PRIM_ISFINITE, value);
    return pj_unary(graph, PJ_PRIM_INVERT, pj_binary(graph, PJ_PRIM_AND, large, finite));
}

pj_node *pj_coerce(pj_builder *b, pj_operand operand, pj_dtype dtype)
{
    pj_graph *graph = b->graph;
    pj_node *value = operand.node;
    const char *reason = "a Python number does not fit the dtype";
    if (!value || !operand.weak || value->dtype == dtype || value->dtype == PJ_BOOL ||
        dtype == PJ_BOOL)
        return pj_cast(b, value, dtype);
    if (pj_is_complex(value->dtype) && !pj_is_complex(dtype))
        return pj_refuse(b, "%s", reason);
    if (pj_is_integer(dtype)) {
        if (value->dtype == PJ_F64) {
            pj_node *magnitude = pj_unary(graph, PJ_PRIM_ABSOLUTE, value);
            if (!pj_require(b, pj_binary(graph, PJ_PRIM_LESS, magnitude, pj_float(graph, 0x1p63)),
                            reason))
                return NULL;
            value = pj_convert(graph, value, PJ_I64);
        }
        return pj_require(b, fits_integer(graph, value, dtype), reason)
                   ? pj_convert(graph, value, dtype)
                   : NULL;
    }
    bool is_int = value->dtype == PJ_I64;
    value = is_int ? pj_convert(graph, value, PJ_F64) : value;
    pj_dtype real = pj_real_dtype(dtype);
    for (int part = 0; part <= pj_is_complex(value->dtype); part++) {
        pj_node *x = value->dtype == PJ_F64
                         ? value
                         : pj_pure(graph, part ? PJ_PRIM_IMAG : PJ_PRIM_REAL, PJ_F64, 1, &value);
        if (real != PJ_F64 && !(is_int && real == PJ_F32) &&
            !pj_require(b, fits_float(graph, x, real), reason))
            return NULL;
    }
    return pj_convert(graph, value, dtype);
}

static void types_of(int count, const pj_operand *operands, pj_operand_type *types)
{
    for (int i = 0; i < count; i++)
        types[i] = (pj_operand_type){operands[i].node->dtype, operands[i].weak};
}

/* Ufuncs that are other primitives under another name. Sets `found` if it is one of them. */
static pj_node *composite(pj_builder *b, const char *name, const pj_operand *operands,
                          const pj_dtype *loop, bool *found)
{
    static const struct {
        const char *name;
        pj_prim prim;
    } logical[] = {{"logical_and", PJ_PRIM_AND},
                   {"logical_or", PJ_PRIM_OR},
                   {"logical_xor", PJ_PRIM_XOR},
                   {"logical_not", PJ_PRIM_INVERT}};
    *found = true;
    for (int i = 0; i < pj_countof(logical); i++) {
        if (is_ufunc(name, logical[i].name)) {
            int count = pj_prims[logical[i].prim].arity;
            pj_node *truths[] = {pj_cast(b, operands[0].node, PJ_BOOL),
                                 count == 2 ? pj_cast(b, operands[1].node, PJ_BOOL) : NULL};
            return pj_map(b, logical[i].prim, NULL, PJ_BOOL, count, truths);
        }
    }
    if (is_ufunc(name, "positive") || is_ufunc(name, "fabs")) {
        pj_node *x = pj_coerce(b, operands[0], loop[0]);
        return pj_map(b, is_ufunc(name, "fabs") ? PJ_PRIM_ABSOLUTE : PJ_PRIM_COPY, NULL, loop[0], 1,
                      &x);
    }
    bool to_radians = is_ufunc(name, "radians") || is_ufunc(name, "deg2rad");
    if (loop[0] == PJ_F64 &&
        (to_radians || is_ufunc(name, "degrees") || is_ufunc(name, "rad2deg"))) {
        pj_node *factors[] = {pj_coerce(b, operands[0], PJ_F64),
                              pj_float(b->graph, to_radians ? M_PI / 180 : 180 / M_PI)};
        return pj_map(b, PJ_PRIM_MULTIPLY, short_name(name), PJ_F64, 2, factors);
    }
    *found = false;
    return NULL;
}

/* A Python int compares exactly, even if it does not fit the other operand's dtype. */
static void widen_comparison(pj_graph *graph, const pj_operand *operands, pj_dtype *loop)
{
    for (int i = 0; i < 2; i++) {
        pj_node *value = operands[i].node;
        if (operands[i].weak && value->dtype == PJ_I64 && pj_is_integer(loop[i]) &&
            !pj_is_value(fits_integer(graph, value, loop[i]), true)) {
            loop[i] = PJ_I64;
            loop[1 - i] = loop[1 - i] == PJ_U64 ? PJ_U64 : PJ_I64;
        }
    }
}

/* Integer operators on scalars warn where arrays wrap silently. */
static void warn_of_wrapping(pj_builder *b, pj_prim prim, const char *label, pj_node *const *args)
{
    pj_graph *graph = b->graph;
    pj_node *zero = pj_convert(graph, pj_int(graph, 0), args[0]->dtype);
    pj_node *wraps = NULL;
    if (prim == PJ_PRIM_ADD)
        wraps = pj_binary(graph, PJ_PRIM_ADD_WRAPS, args[0], args[1]);
    else if (prim == PJ_PRIM_SUBTRACT)
        wraps = pj_binary(graph, PJ_PRIM_SUBTRACT_WRAPS, args[0], args[1]);
    else if (prim == PJ_PRIM_MULTIPLY)
        wraps = pj_binary(graph, PJ_PRIM_MULTIPLY_WRAPS, args[0], args[1]);
    else if (prim == PJ_PRIM_NEGATIVE || (prim == PJ_PRIM_ABSOLUTE && pj_is_signed(zero->dtype)))
        wraps = pj_binary(graph, PJ_PRIM_SUBTRACT_WRAPS, zero, args[0]);
    if (wraps)
        pj_raise_if(b, wraps, label, PJ_FP_OVERFLOW);
}

static bool require_natural_exponent(pj_builder *b, pj_node *exponent)
{
    pj_node *zero = pj_convert(b->graph, pj_int(b->graph, 0), exponent->dtype);
    pj_node *natural =
        pj_map(b, PJ_PRIM_GREATER_EQUAL, NULL, PJ_BOOL, 2, (pj_node *[]){exponent, zero});
    if (natural && natural->sort == PJ_ARRAY)
        natural = pj_reduce(b, PJ_PRIM_AND, natural, (pj_reduction){.axes = ~0U});
    return pj_require(b, natural, "an integer is raised to a negative power");
}

/* NumPy's loop takes a square root for an exponent that is 0.5 throughout, which differs from a
 * power at -0 and -inf. Before 2.3, only the operator did. */
static bool is_square_root(pj_builder *b, pj_node *const *args, bool is_operator)
{
    const int loop_has_shortcut = 3;
    pj_graph *graph = b->graph;
    if ((args[0]->dtype != PJ_F32 && args[0]->dtype != PJ_F64) || pj_rank(args[1]) > 0 ||
        !(is_operator || graph->numpy_minor >= loop_has_shortcut))
        return false;
    pj_node *exponent = pj_convert(graph, pj_decay(b, args[1]), PJ_F64);
    return pj_decide(b, pj_binary(graph, PJ_PRIM_EQUAL, exponent, pj_float(graph, 0.5)), false);
}

/* NumPy's complex scalars have formulas of their own, which agree with those of its arrays only
 * while nothing is infinite or NaN. */
static bool require_moderate(pj_builder *b, pj_prim prim, int count, pj_node *const *args)
{
    pj_graph *graph = b->graph;
    bool orders = (pj_prims[prim].traits & PJ_PREDICATE) && count == 2 && prim != PJ_PRIM_EQUAL &&
                  prim != PJ_PRIM_NOT_EQUAL;
    if (!orders && prim != PJ_PRIM_MULTIPLY && prim != PJ_PRIM_SQUARE)
        return true;
    pj_dtype real = pj_real_dtype(args[0]->dtype);
    pj_node *limit = pj_convert(graph, pj_float(graph, real == PJ_F32 ? 0x1p63 : 0x1p511), real);
    for (int i = 0; i < 2 * count; i++) {
        pj_node *part = pj_pure(graph, i % 2 ? PJ_PRIM_IMAG : PJ_PRIM_REAL, real, 1, &args[i / 2]);
        pj_node *moderate =
            pj_binary(graph, PJ_PRIM_LESS, pj_unary(graph, PJ_PRIM_ABSOLUTE, part), limit);
        if (!pj_require(b, moderate, "a complex scalar is huge or not finite"))
            return false;
    }
    return true;
}

static pj_node *apply(pj_builder *b, const char *name, int count, const pj_operand *operands,
                      pj_dtype *loop, bool is_operator)
{
    bool found;
    pj_node *result = composite(b, name, operands, loop, &found);
    if (found)
        return result;
    pj_prim prim = prim_of(name);
    if (count == 2 && (pj_prims[prim].traits & PJ_PREDICATE))
        widen_comparison(b->graph, operands, loop);
    pj_node *args[PJ_MAX_OPERANDS] = {0};
    bool on_scalars = true;
    for (int i = 0; i < count; i++) {
        on_scalars &= operands[i].node->sort == PJ_SCALAR;
        args[i] = pj_coerce(b, operands[i], loop[i]);
        if (!args[i])
            return NULL;
    }
    bool is_power = prim == PJ_PRIM_POWER && count == 2;
    if (is_power && pj_is_signed(loop[1]) &&
        !require_natural_exponent(b, operands[1].weak ? operands[1].node : args[1]))
        return NULL;
    const char *label = short_name(name);
    /* NumPy's loop has shortcuts for some scalar exponents, which differ from pow at infinity. */
    if (is_power && on_scalars && !is_operator && pj_is_float(loop[0]) && !pj_is_const(args[1]))
        prim = PJ_PRIM_UFUNC;
    if (prim == PJ_PRIM_POWER && !(is_operator && on_scalars) &&
        is_square_root(b, args, is_operator))
        return pj_map(b, PJ_PRIM_SQRT, label, loop[0], 1, args);
    if (is_operator && on_scalars && (operands[0].weak || operands[0].node->dtype != PJ_BOOL)) {
        label = pj_format(b->graph->arena, "scalar %s", label);
        bool keeps_a_type = loop[0] == operands[0].node->dtype || operands[0].weak ||
                            loop[0] == operands[count - 1].node->dtype || operands[count - 1].weak;
        if (pj_is_integer(loop[0]) && keeps_a_type)
            warn_of_wrapping(b, prim, label, args);
    }
    if (on_scalars && pj_is_complex(loop[0]) && !require_moderate(b, prim, count, args))
        return NULL;
    return map(b, prim, name, label, loop[count], count, args);
}

pj_node *pj_ufunc(pj_builder *b, const char *name, int count, const pj_operand *operands,
                  pj_ufunc_options options)
{
    for (int i = 0; i < count; i++)
        if (!operands[i].node)
            return NULL;
    pj_operand_type types[PJ_MAX_OPERANDS];
    pj_dtype loop[PJ_MAX_OPERANDS + 1];
    types_of(count, operands, types);
    /* The client's NumPy decides, not ours: 2.6 added this loop. */
    const int bools_have_positive = 6;
    bool copies_bools = is_ufunc(name, "positive") && types[0].dtype == PJ_BOOL && !options.dtype;
    loop[0] = loop[1] = PJ_BOOL;
    if (copies_bools ? b->graph->numpy_minor < bools_have_positive
                     : !pj_oracle_loop(name, count, types, options.dtype, loop))
        return pj_refuse(b, "%s has no loop for these dtypes", name);
    if (options.out && !pj_require_reached(b, options.out, count, operands))
        return NULL;
    pj_node *result = apply(b, name, count, operands, loop, options.is_operator);
    return options.out ? pj_write_out(b, options.out, result) : result;
}

pj_node *pj_ufunc1(pj_builder *b, const char *name, pj_node *x)
{
    return pj_ufunc(b, name, 1, &(pj_operand){x, false}, (pj_ufunc_options){0});
}

pj_node *pj_ufunc2(pj_builder *b, const char *name, pj_operand x, pj_operand y)
{
    return pj_ufunc(b, name, 2, (pj_operand[]){x, y}, (pj_ufunc_options){0});
}

static pj_dtype common_dtype(int count, const pj_operand *operands)
{
    pj_operand_type types[PJ_MAX_OPERANDS];
    types_of(count, operands, types);
    return pj_oracle_common(count, types);
}

pj_node *pj_where(pj_builder *b, pj_node *condition, pj_operand yes, pj_operand no)
{
    if (!yes.node || !no.node)
        return NULL;
    pj_dtype dtype = common_dtype(2, (pj_operand[]){yes, no});
    pj_node *args[] = {pj_cast(b, condition, PJ_BOOL), pj_coerce(b, yes, dtype),
                       pj_coerce(b, no, dtype)};
    return pj_as_array(b, pj_map(b, PJ_PRIM_SELECT, NULL, dtype, 3, args));
}

pj_node *pj_clip(pj_builder *b, pj_node *x, pj_operand low, pj_operand high)
{
    if (!low.node && !high.node)
        return pj_refuse(b, "clip has no bound");
    if (!low.node || !high.node)
        return pj_ufunc2(b, low.node ? "numpy.maximum" : "numpy.minimum", pj_strong(x),
                         low.node ? low : high);
    pj_dtype dtype = common_dtype(3, (pj_operand[]){pj_strong(x), low, high});
    if (pj_is_complex(dtype))
        return pj_refuse(b, "clip of complex numbers");
    pj_node *args[] = {pj_cast(b, x, dtype), pj_coerce(b, low, dtype), pj_coerce(b, high, dtype)};
    return pj_map(b, PJ_PRIM_CLIP, NULL, dtype, 3, args);
}
