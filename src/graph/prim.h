/* Primitives: operations on one element, or on every element of arrays alike.
 *
 * Operands already have the types of the operation's loop, and one that is named after a ufunc
 * gives that ufunc's results and events for every input. None traps. */
#pragma once

#include "protocol/abi.h"
#include "protocol/dtype.h"

enum {
    PJ_COMMUTES = 16,  /* bit for bit, NaN payloads aside */
    PJ_PREDICATE = 32, /* gives a bool */
    PJ_INTERNAL = 64,  /* not a ufunc */
};

#define PJ_FP_ARITHMETIC (PJ_FP_OVERFLOW | PJ_FP_UNDERFLOW | PJ_FP_INVALID)
#define PJ_FP_ALL (PJ_FP_ARITHMETIC | PJ_FP_DIVIDE)

/* id, name, arity, traits and the events that it can raise on floats */
#define PJ_PRIMS(X)                                                                         \
    X(ADD, "add", 2, PJ_COMMUTES | PJ_FP_OVERFLOW | PJ_FP_INVALID)                          \
    X(SUBTRACT, "subtract", 2, PJ_FP_OVERFLOW | PJ_FP_INVALID)                              \
    X(MULTIPLY, "multiply", 2, PJ_COMMUTES | PJ_FP_ARITHMETIC)                              \
    X(DIVIDE, "divide", 2, PJ_FP_ALL)                                                       \
    X(FLOOR_DIVIDE, "floor_divide", 2, PJ_FP_ALL)                                           \
    X(REMAINDER, "remainder", 2, PJ_FP_ALL)                                                 \
    X(FMOD, "fmod", 2, PJ_FP_INVALID)                                                       \
    X(POWER, "power", 2, PJ_FP_ALL) /* an integer exponent is not negative */               \
    X(NEGATIVE, "negative", 1, 0)                                                           \
    X(ABSOLUTE, "absolute", 1, 0)                                                           \
    X(SIGN, "sign", 1, 0)                                                                   \
    X(COPYSIGN, "copysign", 2, 0)                                                           \
    X(SQUARE, "square", 1, PJ_FP_OVERFLOW | PJ_FP_UNDERFLOW)                                \
    X(RECIPROCAL, "reciprocal", 1, PJ_FP_ALL)                                               \
    X(SQRT, "sqrt", 1, PJ_FP_INVALID)                                                       \
    X(FLOOR, "floor", 1, 0)                                                                 \
    X(CEIL, "ceil", 1, 0)                                                                   \
    X(TRUNC, "trunc", 1, 0)                                                                 \
    X(RINT, "rint", 1, 0)                                                                   \
    X(MAXIMUM, "maximum", 2, 0)                                                             \
    X(MINIMUM, "minimum", 2, 0)                                                             \
    X(FMAX, "fmax", 2, 0)                                                                   \
    X(FMIN, "fmin", 2, 0)                                                                   \
    X(CLIP, "clip", 3, 0)                                                                   \
    X(CONJUGATE, "conjugate", 1, 0)                                                         \
    X(EXP, "exp", 1, PJ_FP_OVERFLOW | PJ_FP_UNDERFLOW)                                      \
    X(LOG, "log", 1, PJ_FP_DIVIDE | PJ_FP_INVALID)                                          \
    X(SIN, "sin", 1, PJ_FP_UNDERFLOW | PJ_FP_INVALID)                                       \
    X(COS, "cos", 1, PJ_FP_UNDERFLOW | PJ_FP_INVALID)                                       \
    X(TANH, "tanh", 1, PJ_FP_UNDERFLOW)                                                     \
    X(AND, "bitwise_and", 2, PJ_COMMUTES)                                                   \
    X(OR, "bitwise_or", 2, PJ_COMMUTES)                                                     \
    X(XOR, "bitwise_xor", 2, PJ_COMMUTES)                                                   \
    X(INVERT, "invert", 1, 0)                                                               \
    X(LEFT_SHIFT, "left_shift", 2, 0)                                                       \
    X(RIGHT_SHIFT, "right_shift", 2, 0)                                                     \
    /* Comparisons also take an int64 and a uint64, and compare them exactly. */            \
    X(LESS, "less", 2, PJ_PREDICATE)                                                        \
    X(LESS_EQUAL, "less_equal", 2, PJ_PREDICATE)                                            \
    X(EQUAL, "equal", 2, PJ_PREDICATE | PJ_COMMUTES)                                        \
    X(NOT_EQUAL, "not_equal", 2, PJ_PREDICATE | PJ_COMMUTES)                                \
    X(GREATER, "greater", 2, PJ_PREDICATE)                                                  \
    X(GREATER_EQUAL, "greater_equal", 2, PJ_PREDICATE)                                      \
    X(ISNAN, "isnan", 1, PJ_PREDICATE)                                                      \
    X(ISINF, "isinf", 1, PJ_PREDICATE)                                                      \
    X(ISFINITE, "isfinite", 1, PJ_PREDICATE)                                                \
    X(SIGNBIT, "signbit", 1, PJ_PREDICATE)                                                  \
    X(COPY, "copy", 1, PJ_INTERNAL)                                                         \
    X(CAST, "cast", 1, PJ_INTERNAL | PJ_FP_ARITHMETIC) /* as astype, to the node's dtype */ \
    X(SELECT, "select", 3, PJ_INTERNAL)                /* bool, if true, if false */        \
    X(REAL, "real", 1, PJ_INTERNAL)                                                         \
    X(IMAG, "imag", 1, PJ_INTERNAL)                                                         \
    X(COMPLEX, "complex", 2, PJ_INTERNAL)                                                   \
    X(BELOW, "below", 2, PJ_INTERNAL | PJ_PREDICATE) /* a < b, both taken as unsigned */    \
    X(ADD_WRAPS, "add_wraps", 2, PJ_INTERNAL | PJ_PREDICATE | PJ_COMMUTES)                  \
    X(SUBTRACT_WRAPS, "subtract_wraps", 2, PJ_INTERNAL | PJ_PREDICATE)                      \
    X(MULTIPLY_WRAPS, "multiply_wraps", 2, PJ_INTERNAL | PJ_PREDICATE | PJ_COMMUTES)        \
    X(UFUNC, "ufunc", 0, PJ_INTERNAL | PJ_FP_ALL) /* any other: the node's `ufunc` says */

#define PJ_AS_PRIM(id, ...) PJ_PRIM_##id,
typedef enum { PJ_PRIMS(PJ_AS_PRIM) PJ_PRIM_COUNT } pj_prim;

typedef struct {
    const char *name;
    int arity;
    unsigned traits;
} pj_prim_info;

extern const pj_prim_info pj_prims[PJ_PRIM_COUNT];

/* The PJ_FP_* events that a primitive can raise from operands of one type to a result. */
unsigned pj_prim_events(pj_prim prim, pj_dtype operand, pj_dtype result);
