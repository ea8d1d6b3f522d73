/* CPython 3.11 to 3.14 bytecode as one small instruction set, with its control flow.
 *
 * One CPython instruction, or a run that cannot be split (KW_NAMES, PRECALL, CALL), becomes a
 * group of ours. Between groups the variables and the stack are exactly CPython's, NULLs
 * included, so a real frame can take over there. Variables are numbered as in CPython's frames. */
#pragma once

#include <cJSON.h>
#include <stdint.h>

#include "src/support/arena.h"
#include "src/support/error.h"

/* id, stack effect (top of stack last), with `arg` and `name` from the instruction */
#define PJ_OPCODES(X)                                                                           \
    X(NOP)                                                                                      \
    X(CONST)         /* -- co_consts[arg] */                                                    \
    X(INT)           /* -- arg */                                                               \
    X(NAMED)         /* -- the object called name, such as "builtins.AssertionError" */         \
    X(PUSH_NULL)     /* -- NULL */                                                              \
    X(LOAD)          /* -- variable arg, which must be bound; for a cell, the cell itself */    \
    X(TAKE)          /* -- variable arg or NULL, leaving it unbound */                          \
    X(STORE)         /* value or NULL -- */                                                     \
    X(DELETE)        /* variable arg, which must be bound */                                    \
    X(MAKE_CELL)     /* wraps variable arg */                                                   \
    X(FREE_VARS)     /* copies the closure into the last variables */                           \
    X(LOAD_CELL)     /* -- contents of variable arg */                                          \
    X(STORE_CELL)    /* value -- */                                                             \
    X(GLOBAL)        /* -- global or builtin name */                                            \
    X(STORE_GLOBAL)  /* value -- */                                                             \
    X(ATTR)          /* object -- object.name */                                                \
    X(STORE_ATTR)    /* value object -- */                                                      \
    X(SUPER_ATTR)    /* super class self -- super(class, self).name */                          \
    X(ITEM)          /* object key -- object[key] */                                            \
    X(STORE_ITEM)    /* value object key -- */                                                  \
    X(SLICE)         /* arg (2 or 3) bounds -- slice */                                         \
    X(UNARY)         /* a -- pj_operator arg */                                                 \
    X(BINARY)        /* a b -- pj_operator arg, comparisons included */                         \
    X(INPLACE)       /* a b -- the augmented form of pj_operator arg */                         \
    X(IS)            /* a b -- a is b; negated if arg */                                        \
    X(IN)            /* a b -- a in b; negated if arg */                                        \
    X(NOT)           /* a -- not a */                                                           \
    X(TO_BOOL)       /* a -- bool(a) */                                                         \
    X(TUPLE)         /* arg items -- tuple */                                                   \
    X(LIST)          /* arg items -- list */                                                    \
    X(DICT)          /* arg pairs of key, value -- dict */                                      \
    X(KEYED_DICT)    /* arg values, tuple of keys -- dict */                                    \
    X(APPEND)        /* item -- ; to the list that is then arg deep (1 is the top) */           \
    X(EXTEND)        /* iterable -- ; likewise */                                               \
    X(DICT_ADD)      /* key value -- ; likewise */                                              \
    X(DICT_UPDATE)   /* mapping -- ; likewise */                                                \
    X(DICT_MERGE)    /* mapping -- ; likewise, and a repeated key raises */                     \
    X(LIST_TO_TUPLE) /* list -- tuple */                                                        \
    X(UNPACK)        /* iterable -- arg items, the first on top */                              \
    X(UNPACK_STAR)   /* the same with (arg & 255) items, a list, then (arg >> 8) items */       \
    X(POP)                                                                                      \
    X(COPY)          /* pushes the item arg deep */                                             \
    X(SWAP)          /* the top with the item arg deep */                                       \
    X(JUMP)          /* to target */                                                            \
    X(BRANCH)        /* a -- ; to target if bool(a) == arg */                                   \
    X(BRANCH_NONE)   /* a -- ; to target if (a is None) == arg */                               \
    X(BRANCH_OR_POP) /* a -- a to target if bool(a) == arg, else a -- */                        \
    X(ITER)          /* a -- iter(a) */                                                         \
    X(NEXT)          /* iterator -- iterator item, or at its end iterator -- to target */       \
    X(CALL)          /* f g, arg arguments -- result. One of f and g is the callable and the    \
                        other NULL, or f is the callable and g its first argument. */           \
    X(CALL_KW)       /* the same, with a tuple of keyword names on top */                       \
    X(CALL_EX)       /* f g args, and if arg a dict or NULL -- result */                        \
    X(FUNCTION)      /* one item for each of the PJ_FUNCTION_* bits in arg, code -- function */ \
    X(FUNCTION_ATTR) /* item function -- function; arg is one such bit */                       \
    X(SPECIAL)       /* object -- the special method name, bound */                             \
    X(RETURN)        /* value -- */                                                             \
    X(GENERATOR)     /* creates the generator; -- None when it is first resumed */              \
    X(YIELD)         /* value -- None */                                                        \
    X(OPAQUE)        /* only CPython can run it; name is its opname, arg its stack effect */

#define PJ_AS_OPCODE(id) PJ_BC_##id,
typedef enum { PJ_OPCODES(PJ_AS_OPCODE) PJ_BC_COUNT } pj_opcode;

/* id, symbol, name of the special method and of the function in `operator`, ufunc */
#define PJ_OPERATORS(X)                               \
    X(ADD, "+", "add", "add")                         \
    X(SUBTRACT, "-", "sub", "subtract")               \
    X(MULTIPLY, "*", "mul", "multiply")               \
    X(DIVIDE, "/", "truediv", "divide")               \
    X(FLOOR_DIVIDE, "//", "floordiv", "floor_divide") \
    X(REMAINDER, "%", "mod", "remainder")             \
    X(POWER, "**", "pow", "power")                    \
    X(MATMUL, "@", "matmul", "matmul")                \
    X(AND, "&", "and", "bitwise_and")                 \
    X(OR, "|", "or", "bitwise_or")                    \
    X(XOR, "^", "xor", "bitwise_xor")                 \
    X(LEFT_SHIFT, "<<", "lshift", "left_shift")       \
    X(RIGHT_SHIFT, ">>", "rshift", "right_shift")     \
    X(LESS, "<", "lt", "less")                        \
    X(LESS_EQUAL, "<=", "le", "less_equal")           \
    X(EQUAL, "==", "eq", "equal")                     \
    X(NOT_EQUAL, "!=", "ne", "not_equal")             \
    X(GREATER, ">", "gt", "greater")                  \
    X(GREATER_EQUAL, ">=", "ge", "greater_equal")     \
    X(NEGATIVE, "-", "neg", "negative")               \
    X(POSITIVE, "+", "pos", "positive")               \
    X(INVERT, "~", "invert", "invert")                \
    X(ABSOLUTE, "abs", "abs", "absolute")

#define PJ_AS_OPERATOR(id, ...) PJ_OPERATOR_##id,
typedef enum { PJ_OPERATORS(PJ_AS_OPERATOR) PJ_OPERATOR_COUNT } pj_operator;

enum {
    PJ_FUNCTION_DEFAULTS = 1,
    PJ_FUNCTION_KWDEFAULTS = 2,
    PJ_FUNCTION_ANNOTATIONS = 4,
    PJ_FUNCTION_CLOSURE = 8,
    PJ_FUNCTION_ANNOTATE = 16,
};

typedef struct {
    pj_opcode op;
    int arg;
    const char *name;
    int target;     /* an index into `instrs`, always the start of a group; or -1 */
    int offset;     /* in co_code, of the group's first byte, EXTENDED_ARG included */
    bool starts;    /* the first of its group */
    bool ends;      /* control never falls through to the next */
    bool protected; /* an exception here has a handler in this function */
    int handler;    /* if so, its index into `instrs` */

    /* The rest is set where control can come without an exception. Elsewhere depth is -1. */
    int depth;    /* of the stack, before this instruction */
    int order;    /* a topological order without back edges, in which each loop is one run */
    int loop_end; /* at a loop header, the last `order` in the loop; else -1 */
    bool joins;   /* several edges lead here */
    const uint64_t *live; /* a bit for each variable that may yet be read, by handlers too */
} pj_instr;

typedef struct {
    const char *digest;
    const char *name;
    int positional_count, positional_only_count, keyword_only_count;
    bool has_varargs, has_varkeywords;
    bool is_generator;   /* a plain one */
    bool is_async;       /* a coroutine or an asynchronous generator */
    bool inspects_frame; /* names locals, eval or the like, so all variables count as live */
    int variable_count, free_count;
    const char **variables;
    int stack_size; /* enough for our instructions too */
    int const_count;
    PJ_VEC(pj_instr) instrs;
} pj_code;

/* Reads the description of a code object; `path` names it in errors. Whatever it accepts is safe
 * to interpret: indices are in range, the stack stays within bounds and has one depth at each
 * instruction, and control never runs off the end. */
pj_code *pj_code_read(pj_arena *arena, const cJSON *value, int python_minor, const char *path,
                      pj_error *error);

/* The reachable group at `offset`, as an index into `instrs`, and the stack depth there; or -1. */
int pj_code_find(const pj_code *code, int offset, int *depth);

static inline bool pj_is_live(const pj_instr *instr, int variable)
{
    return (instr->live[variable / 64] >> (variable % 64)) & 1;
}
