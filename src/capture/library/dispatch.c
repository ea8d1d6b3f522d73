/* Finds the function that a name stands for, and binds its arguments. */
#include <string.h>

#include "src/capture/library/library.h"
#include "src/oracle/oracle.h"

static const pj_function *const tables[] = {pj_builtin_functions,  pj_math_functions,
                                            pj_creation_functions, pj_reduction_functions,
                                            pj_shape_functions,    pj_elementwise_functions};

/* Functions without effects that CPython runs for native code. They return no more than new or
 * viewed arrays and numbers, given at most this many positional arguments and no `out`. */
static const struct {
    const char *names;
    int positional;
    bool sizes_vary; /* with the values of the arguments, not only their shapes */
} pure_functions[] = {
    {"array asarray cumsum cumprod sort argsort median nanmedian nansum nanmean nanmax nanmin "
     "nanstd "
     "nanvar nanargmax nanargmin concatenate stack vstack hstack column_stack dot outer inner kron "
     "cross "
     "flip flipud fliplr tril triu diag trace sum max min argmax argmin mean var std ptp "
     "count_nonzero "
     "round atleast_1d atleast_2d gradient cov corrcoef polyval angle sinc isclose "
     "ascontiguousarray",
     2, false},
    {"average roll searchsorted digitize interp percentile quantile take take_along_axis convolve "
     "correlate tensordot diff allclose array_equal linalg.inv linalg.solve linalg.det linalg.norm "
     "linalg.cholesky linalg.pinv linalg.eigvalsh linalg.matrix_power fft.fft fft.ifft fft.rfft "
     "fft.irfft "
     "fft.fft2 fft.ifft2 fft.fftshift add.accumulate",
     3, false},
    {"einsum meshgrid", PJ_MAX_PARAMETERS, false},
    {"nan_to_num", 1, false},
    {"arange linspace tile repeat pad unique nonzero flatnonzero argwhere where bincount histogram "
     "unpackbits delete append fft.fftfreq",
     3, true},
};

/* Methods of arrays that are a NumPy function of the same name. */
static const char shared_methods[] =
    "sum prod max min any all mean var std argmax argmin clip dot ravel squeeze "
    "trace cumsum cumprod argsort nonzero round repeat take conjugate";

static bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = length ? strstr(words, word) : NULL; at; at = strstr(at + 1, word))
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static const pj_function *find(const char *name)
{
    for (int i = 0; i < pj_countof(tables); i++)
        for (const pj_function *function = tables[i]; function->name; function++)
            if (strcmp(function->name, name) == 0)
                return function;
    return NULL;
}

static pj_value *take_keyword(const pj_arguments *arguments, const char *name, size_t length,
                              int *taken)
{
    for (int i = 0; i < arguments->keyword_count; i++) {
        if (strncmp(arguments->names[i], name, length) == 0 && !arguments->names[i][length]) {
            ++*taken;
            return arguments->values[pj_positional_count(arguments) + i];
        }
    }
    return NULL;
}

static bool bind(pj_capture *c, const pj_function *function, const pj_arguments *arguments,
                 pj_value **bound)
{
    int positional = pj_positional_count(arguments);
    int used = 0;
    int keywords = 0;
    for (const char *name = function->parameters; *name; bound++) {
        size_t length = strcspn(name, " ?=");
        char mark = name[length];
        if (*name == '*') {
            *bound =
                pj_tuple(c, positional - used, used < positional ? arguments->values + used : NULL);
            used = positional;
        } else {
            *bound =
                pj_look(c, used < positional ? arguments->values[used++]
                                             : take_keyword(arguments, name, length, &keywords));
        }
        if (*bound && mark == '=' && (*bound)->kind == PJ_KIND_NONE)
            *bound = NULL;
        else if (*name == '-' ? *bound != NULL : !*bound && mark != '?' && mark != '=')
            return false;
        name += length + strspn(name + length, " ?=");
    }
    /* Python's own functions take almost all of their arguments by position only. */
    bool takes_keywords = strncmp(function->name, "numpy.", strlen("numpy.")) == 0 ||
                          strcmp(function->name, "builtins.enumerate") == 0;
    return used == positional && keywords == arguments->keyword_count &&
           (takes_keywords || !keywords);
}

static pj_value *call_natively(pj_capture *c, const char *name, pj_arguments arguments)
{
    const pj_function *function = find(name);
    pj_value *bound[PJ_MAX_PARAMETERS] = {0};
    pj_dtype dtype;
    if (function)
        return bind(c, function, &arguments, bound)
                   ? function->handler(c, function, bound)
                   : pj_decline(c, "%s with these arguments", name);
    if (strcmp(name, "numpy.errstate") == 0)
        return pj_errstate(c, arguments);
    if (strcmp(name, "builtins.dict") == 0)
        return pj_container_method(c, NULL, name, arguments);
    if (strncmp(name, "numpy.", strlen("numpy.")) == 0 &&
        pj_dtype_from_name(name + strlen("numpy."), &dtype) && arguments.count == 1 &&
        !arguments.keyword_count)
        return pj_scalar_of(c, dtype, pj_look(c, arguments.values[0]));
    int arity = pj_oracle_arity(name);
    return arity ? pj_call_ufunc(c, name, arity, arguments) : pj_decline(c, "a call of %s", name);
}

pj_value *pj_call_named(pj_capture *c, const char *name, pj_arguments arguments)
{
    pj_value *result = call_natively(c, name, arguments);
    if (result || c->build.committed || strncmp(name, "numpy.", strlen("numpy.")) != 0)
        return result;
    for (int i = 0; i < arguments.keyword_count; i++)
        if (has_word("out copy overwrite_input", arguments.names[i]))
            return NULL;
    for (int i = 0; i < pj_countof(pure_functions); i++)
        if (has_word(pure_functions[i].names, name + strlen("numpy.")) &&
            pj_positional_count(&arguments) <= pure_functions[i].positional)
            return pj_call_through(c, name, arguments, pure_functions[i].sizes_vary);
    return NULL;
}

bool pj_is_array_method(const char *name)
{
    char full[64];
    snprintf(full, sizeof full, "numpy.ndarray.%s", name);
    return has_word(shared_methods, name) || find(full);
}

pj_value *pj_call_method(pj_capture *c, pj_value *self, const char *name, pj_arguments arguments)
{
    self = pj_look(c, self);
    if (!pj_is_numpy(self))
        return pj_container_method(c, self, name, arguments);
    const char *own = pj_format(c->arena, "numpy.ndarray.%s", name);
    if (!find(own) && !has_word(shared_methods, name))
        return pj_decline(c, "the method `%s` of an array", name);
    /* Where a method's signature is not that of the function. */
    if (!find(own) && (pj_positional_count(&arguments) > 2 ||
                       (self->kind == PJ_KIND_SCALAR && strcmp(name, "dot") == 0)))
        return pj_decline(c, "the method `%s` with these arguments", name);
    return pj_call_named(c, find(own) ? own : pj_format(c->arena, "numpy.%s", name),
                         pj_with_first(c, self, arguments));
}

bool pj_constant_flag(pj_capture *c, pj_value *value, bool *flag)
{
    int64_t bits = *flag;
    if (value && !pj_constant_index(c, value, &bits))
        return false;
    *flag = bits;
    return true;
}

bool pj_read_axis(pj_capture *c, pj_value *value, int rank, int *axis)
{
    int64_t given;
    value = pj_look(c, value);
    return value->kind != PJ_KIND_BOOL && pj_constant_index(c, value, &given) &&
           pj_normalize_axis(&c->build, given, rank, axis);
}

bool pj_read_integers(pj_capture *c, pj_value *value, pj_nodes *integers)
{
    pj_values items = {0};
    value = pj_look(c, value);
    if (!pj_is_sequence(value))
        pj_push(c->arena, &items, value);
    else if (!pj_items_of(c, value, &items) || items.count > PJ_MAX_RANK)
        return pj_decline(c, "an array has too many dimensions");
    pj_each (item, items) {
        pj_node *integer = pj_look(c, *item)->kind == PJ_KIND_BOOL ? NULL : pj_as_index(c, *item);
        if (!integer)
            return false;
        pj_push(c->arena, integers, integer);
    }
    return true;
}
