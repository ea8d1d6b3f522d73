/* Python's and NumPy's own answers, from the embedded interpreter. A question that they answer
 * with an exception gives false or NULL. Nothing that a client sent is run. */
#pragma once

#include "protocol/dtype.h"
#include "src/support/arena.h"
#include "src/support/error.h"

enum { PJ_MAX_OPERANDS = 4 };

/* An operand's type. A Python int, float or complex is weak: it adopts the others' precision. */
typedef struct {
    pj_dtype dtype;
    bool weak;
} pj_operand_type;

bool pj_oracle_start(pj_error *error);
int pj_oracle_numpy_minor(void);

/* How many inputs an elementwise ufunc with one output has; 0 for any other name. */
int pj_oracle_arity(const char *ufunc);
/* The dtypes of the loop that a call uses: the inputs, then the output. `result` may be NULL. */
bool pj_oracle_loop(const char *ufunc, int count, const pj_operand_type *types,
                    const pj_dtype *result, pj_dtype *loop);
pj_dtype pj_oracle_common(int count, const pj_operand_type *types);
bool pj_oracle_same_kind(pj_dtype from, pj_dtype to);
/* As np.dtype reads a string. */
bool pj_oracle_dtype(const char *text, pj_dtype *dtype);
/* A function of `operator` on two integers, all as int(text, 0) reads them. */
const char *pj_oracle_fold(pj_arena *arena, const char *operator, const char * a, const char *b);
/* The result of an allowlisted call on stand-in arguments; see questions.py for the JSON. */
const char *pj_oracle_sample(pj_arena *arena, const char *call);
