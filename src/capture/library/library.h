/* The functions of Python and NumPy that compile, as tables. */
#pragma once

#include "src/capture/objects.h"

enum { PJ_MAX_PARAMETERS = 8 };

typedef struct pj_function pj_function;

/* Each argument has been looked at, and is NULL if it was not given. */
typedef pj_value *pj_handler(pj_capture *c, const pj_function *function, pj_value **arguments);

struct pj_function {
    const char *name;
    /* Separated by spaces. `a?` is optional and `a=` also counts None as not given; `-` holds the
     * place of one that must not be given; `*a` collects the other positional ones in a tuple; `a/`
     * cannot be given by keyword. */
    const char *parameters;
    pj_handler *handler;
    int variant;
};

/* Each ends with a NULL name. */
extern const pj_function pj_builtin_functions[], pj_math_functions[], pj_creation_functions[],
    pj_reduction_functions[], pj_shape_functions[], pj_elementwise_functions[];

pj_value *pj_call_ufunc(pj_capture *c, const char *name, int arity, pj_arguments arguments);
pj_value *pj_scalar_of(pj_capture *c, pj_dtype dtype, pj_value *value);
pj_value *pj_errstate(pj_capture *c, pj_arguments arguments);
pj_value *pj_errstate_method(pj_capture *c, pj_value *self, const char *name);
pj_value *pj_container_method(pj_capture *c, pj_value *self, const char *name,
                              pj_arguments arguments);

/* An array or scalar node, as np.asarray would see the value. */
static inline pj_node *pj_as_numpy(pj_capture *c, pj_value *value)
{
    return pj_as_operand(c, value).node;
}

/* An optional flag that the code is specialised on. */
bool pj_constant_flag(pj_capture *c, pj_value *value, bool *flag);
bool pj_read_axis(pj_capture *c, pj_value *value, int rank, int *axis);
/* One integer or a sequence of them. */
bool pj_read_integers(pj_capture *c, pj_value *value, pj_nodes *integers);
