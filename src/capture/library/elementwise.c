/* Ufuncs and the functions that behave like them, products, and np.errstate. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/capture/library/library.h"
#include "src/oracle/oracle.h"

/* NumPy 2.1 gave these loops for integers. */
static bool depends_on_release(const pj_capture *c, const char *name, pj_dtype dtype)
{
    bool rounds = strcmp(name, "numpy.floor") == 0 || strcmp(name, "numpy.ceil") == 0 ||
                  strcmp(name, "numpy.trunc") == 0;
    return rounds && !pj_is_inexact(dtype) &&
           (c->request->numpy_minor == 0) != (pj_oracle_numpy_minor() == 0);
}

pj_value *pj_call_ufunc(pj_capture *c, const char *name, int arity, pj_arguments arguments)
{
    int positional = pj_positional_count(&arguments);
    if (positional < arity || positional > arity + 1)
        return pj_decline(c, "%s with these arguments", name);
    pj_value *out = positional > arity ? pj_look(c, arguments.values[arity]) : NULL;
    pj_ufunc_options options = {0};
    pj_dtype dtype;
    for (int i = 0; i < arguments.keyword_count; i++) {
        pj_value *value = pj_look(c, arguments.values[positional + i]);
        if (strcmp(arguments.names[i], "out") == 0 && !out)
            out = value;
        else if (strcmp(arguments.names[i], "dtype") == 0 && pj_as_dtype(c, value, &dtype))
            options.dtype = &dtype;
        else
            return pj_decline(c, "%s with `%s`", name, arguments.names[i]);
    }
    if (out && out->kind != PJ_KIND_NONE) {
        if (!pj_look_for(c, out, PJ_KIND_ARRAY) || !pj_require_writeable(c, out->node))
            return NULL;
        options.out = out->node;
    }
    pj_operand operands[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < arity; i++)
        operands[i] = pj_as_operand(c, arguments.values[i]);
    if (operands[0].node && depends_on_release(c, name, operands[0].node->dtype))
        return pj_decline(c, "%s of integers under another release of NumPy", name);
    pj_node *result = pj_ufunc(&c->build, name, arity, operands, options);
    return result && options.out ? out : pj_numeric(c, result);
}

pj_value *pj_scalar_of(pj_capture *c, pj_dtype dtype, pj_value *value)
{
    if (value->kind == PJ_KIND_BIGINT && dtype == PJ_U64 && *pj_text(c, value) != '-') {
        errno = 0;
        int64_t bits[2] = {(int64_t)strtoull(value->text, NULL, 0)};
        return errno ? NULL : pj_numeric(c, pj_const(pj_graph_of(c), dtype, bits));
    }
    if (!pj_is_number(value) && value->kind != PJ_KIND_SCALAR)
        return pj_decline(c, "a NumPy scalar made of a %s", pj_type_name(value));
    return pj_numeric(c, pj_coerce(&c->build, pj_as_operand(c, value), dtype));
}

static pj_value *where(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    return pj_numeric(c, pj_where(&c->build, pj_as_numpy(c, a[0]), pj_as_operand(c, a[1]),
                                  pj_as_operand(c, a[2])));
}

static pj_value *clip(pj_capture *c, const pj_function *f, pj_value **a)
{
    bool has_new_names = a[4] || a[5];
    if (has_new_names ? a[1] || a[2] || c->request->numpy_minor == 0
                      : !f->variant && !(a[1] && a[2]))
        return pj_decline(c, "%s with these arguments", f->name);
    pj_value *bounds[] = {a[4] ? a[4] : a[1], a[5] ? a[5] : a[2]};
    for (int i = 0; i < 2; i++)
        bounds[i] = bounds[i] && bounds[i]->kind == PJ_KIND_NONE ? NULL : bounds[i];
    pj_operand operands[] = {pj_as_operand(c, bounds[0]), pj_as_operand(c, bounds[1])};
    pj_node *x = pj_as_numpy(c, a[0]);
    if (!x || (bounds[0] && !operands[0].node) || (bounds[1] && !operands[1].node) ||
        (a[3] && (!pj_look_for(c, a[3], PJ_KIND_ARRAY) || !pj_require_writeable(c, a[3]->node))))
        return NULL;
    pj_node *result = pj_clip(&c->build, x, operands[0], operands[1]);
    if (!a[3])
        return pj_numeric(c, result);
    return pj_write_out(&c->build, a[3]->node, result) ? a[3] : NULL;
}

static pj_value *attribute(pj_capture *c, const pj_function *f, pj_value **a)
{
    return pj_is_numpy(a[0]) ? pj_array_attribute(c, a[0], strchr(f->name, '.') + 1) : NULL;
}

static pj_value *conjugate(pj_capture *c, const pj_function *f, pj_value **a)
{
    (void)f;
    return pj_is_complex(a[0]->node->dtype)
               ? pj_numeric(c, pj_ufunc1(&c->build, "numpy.conjugate", a[0]->node))
               : a[0];
}

static pj_value *round_to_whole(pj_capture *c, const pj_function *f, pj_value **a)
{
    if (!pj_is_numpy(a[0]) || !pj_is_float(a[0]->node->dtype) || pj_rank(a[0]->node) > 1)
        return pj_decline(c, "%s of a %s", f->name, pj_type_name(a[0]));
    return pj_numeric(c, pj_ufunc1(&c->build, "numpy.rint", a[0]->node));
}

static pj_value *matmul(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_node *x = pj_as_numpy(c, a[0]);
    pj_node *y = pj_as_numpy(c, a[1]);
    if (!x || !y || (f->variant && (pj_rank(x) > 2 || pj_rank(y) > 2)))
        return NULL;
    const int dot_warns = 3;
    return pj_numeric(c, pj_matmul(&c->build,
                                   !f->variant                            ? "matmul"
                                   : c->request->numpy_minor >= dot_warns ? "dot"
                                                                          : NULL,
                                   x, y));
}

static pj_value *outer(pj_capture *c, const pj_function *f, pj_value **a)
{
    pj_builder *b = &c->build;
    if (a[0]->kind != PJ_KIND_ARRAY || a[1]->kind != PJ_KIND_ARRAY || pj_rank(a[0]->node) != 1 ||
        pj_rank(a[1]->node) != 1)
        return pj_decline(c, "%s of anything but vectors", f->name);
    pj_node *column = pj_arrange(b, a[0]->node, 2, (int[]){0, -1});
    const char *ufunc = pj_format(c->arena, "numpy.%s", pj_prims[f->variant].name);
    return pj_numeric(c, pj_ufunc2(b, ufunc, pj_strong(column), pj_strong(a[1]->node)));
}

const pj_function pj_elementwise_functions[] = {
    {"numpy.where", "condition/ x/ y/", where, 0},
    {"numpy.clip", "a a_min? a_max? out= min? max?", clip, false},
    {"numpy.ndarray.clip", "a min? max? out=", clip, true},
    {"numpy.real", "val", attribute, 0},
    {"numpy.imag", "val", attribute, 0},
    {"numpy.shape", "a", attribute, 0},
    {"numpy.ndim", "a", attribute, 0},
    {"numpy.size", "a", attribute, 0},
    {"numpy.ndarray.conj", "a", conjugate, 0},
    {"numpy.ndarray.conjugate", "a", conjugate, 0},
    {"numpy.round", "a", round_to_whole, 0},
    {"numpy.matmul", "x1/ x2/", matmul, false},
    {"numpy.dot", "a b", matmul, true},
    {"numpy.outer", "a b", outer, PJ_PRIM_MULTIPLY},
    {"numpy.multiply.outer", "a/ b/", outer, PJ_PRIM_MULTIPLY},
    {"numpy.add.outer", "a/ b/", outer, PJ_PRIM_ADD},
    {"numpy.subtract.outer", "a/ b/", outer, PJ_PRIM_SUBTRACT},
    {0},
};

static unsigned events_called(const char *name)
{
    static const char *const names[] = {"divide", "over", "under", "invalid"};
    int index = pj_name_index(names, pj_countof(names), name);
    return index >= 0 ? 1U << index : strcmp(name, "all") == 0 ? PJ_FP_ALL : 0;
}

pj_value *pj_errstate(pj_capture *c, pj_arguments arguments)
{
    pj_value *state =
        pj_positional_count(&arguments) ? NULL : pj_virtual(c, PJ_KIND_ERRSTATE, &c->none);
    if (!state)
        return NULL;
    state->count = 2 * arguments.count;
    state->items = pj_new_array(c->arena, pj_value *, state->count);
    for (int i = 0; i < arguments.count; i++) {
        pj_value *mode = pj_look_for(c, arguments.values[i], PJ_KIND_STR);
        if (!mode || strcmp(pj_text(c, mode), "ignore") != 0 || !events_called(arguments.names[i]))
            return pj_decline(c, "np.errstate does more than ignore");
        state->items[i] = pj_text_value(c, PJ_KIND_STR, arguments.names[i]);
        state->items[arguments.count + i] = mode;
    }
    return state;
}

/* Its contents are None at first, the outer scope's events while entered, and then False. */
pj_value *pj_errstate_method(pj_capture *c, pj_value *self, const char *name)
{
    const pj_value *outer_events = pj_contents(c, self);
    bool enters = strcmp(name, "__enter__") == 0;
    if (outer_events->kind != (enters ? PJ_KIND_NONE : PJ_KIND_INT))
        return pj_decline(c, "an np.errstate is used twice");
    if (enters) {
        pj_write_place(c, self, pj_nth(0), pj_int_value(c, c->state.ignored));
        for (int i = 0; i < self->count / 2; i++)
            c->state.ignored |= events_called(self->items[i]->text);
    } else {
        c->state.ignored = (unsigned)outer_events->node->bits[0];
        pj_write_place(c, self, pj_nth(0), pj_bool_value(c, false));
    }
    return &c->none;
}
