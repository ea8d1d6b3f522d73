/* Kinds of Python value, and the steps that fetch one value from another.
 *
 * A trace is a chain of steps from a fragment's entry state. The client evaluates steps to state
 * facts and to check guards. No step runs user code, and one that finds nothing, or is applied to
 * the wrong kind of value, gives "absent". */
#pragma once

#include <stdbool.h>

/* Kinds go by exact type: a subclass of float or ndarray is never FLOAT or ARRAY. */
#define PJ_KINDS(X)                                                                            \
    X(ABSENT, "absent")                                                                        \
    X(NONE, "none")                                                                            \
    X(ELLIPSIS, "ellipsis")                                                                    \
    X(BOOL, "bool")                                                                            \
    X(INT, "int") /* fits in 64 bits */                                                        \
    X(BIGINT, "bigint")                                                                        \
    X(FLOAT, "float")                                                                          \
    X(COMPLEX, "complex")                                                                      \
    X(STR, "str")       /* short, without NUL or surrogates */                                 \
    X(SCALAR, "scalar") /* a NumPy scalar of a pj_dtype */                                     \
    X(ARRAY, "array")   /* of a pj_dtype, aligned, in native byte order, within PJ_MAX_RANK */ \
    X(DTYPE, "dtype")   /* a plain pj_dtype */                                                 \
    X(TUPLE, "tuple")                                                                          \
    X(LIST, "list")                                                                            \
    X(DICT, "dict")                                                                            \
    X(SLICE, "slice")                                                                          \
    X(RANGE, "range")                                                                          \
    X(ITERATOR, "iterator") /* of a type that the cursor step reads */                         \
    X(NAMED, "named")       /* a function, ufunc or class of Python, NumPy or SciPy */         \
    X(FUNCTION, "function") /* any other Python function */                                    \
    X(JITTED, "jitted")                                                                        \
    X(METHOD, "method")   /* types.MethodType */                                               \
    X(BUILTIN, "builtin") /* a bound method written in C */                                    \
    X(PARTIAL, "partial")                                                                      \
    X(PROPERTY, "property")                                                                    \
    X(STATICMETHOD, "staticmethod")                                                            \
    X(CLASSMETHOD, "classmethod")                                                              \
    X(GETTER, "getter") /* the descriptor of a slot or of a named tuple's field */             \
    X(CELL, "cell")                                                                            \
    X(CODE, "code")                                                                            \
    X(MODULE, "module")                                                                        \
    X(CLASS, "class")       /* written in Python, with `type` or ABCMeta as its metaclass */   \
    X(INSTANCE, "instance") /* of a CLASS whose only base written in C is object */            \
    X(RECORD, "record")     /* of a CLASS whose only bases written in C are tuple, object */   \
    X(OTHER, "other")

#define PJ_AS_KIND(id, name) PJ_KIND_##id,
typedef enum { PJ_KINDS(PJ_AS_KIND) PJ_KIND_COUNT } pj_kind;

#define PJ_STEPS(X)                                                                           \
    X(CODE, "code")             /* function.__code__ */                                       \
    X(GLOBALS, "globals")       /* function.__globals__ */                                    \
    X(BUILTINS, "builtins")     /* function.__builtins__ */                                   \
    X(DEFAULTS, "defaults")     /* function.__defaults__, absent for None */                  \
    X(KWDEFAULTS, "kwdefaults") /* function.__kwdefaults__, absent for None */                \
    X(CELL, "cell")             /* function.__closure__[key] */                               \
    X(CONTENTS, "contents")     /* of a cell */                                               \
    X(CONST, "const")           /* code.co_consts[key] */                                     \
    X(DICT, "dict")             /* __dict__ of a module, instance or record */                \
    X(KEY, "key")               /* dict[key], for a str or int key */                         \
    X(ITEM, "item")             /* tuple, record or list [key], for key >= 0 */               \
    X(TYPE, "type")             /* type(value) */                                             \
    X(MEMBER, "member")         /* the first entry named key along a class's MRO, unbound */  \
    X(OWN, "own")               /* the entry named key in that class alone */                 \
    X(FIELD, "field")           /* attribute key, through a GETTER or of a kind from SLICE to \
                                   CLASSMETHOD (start, __self__, __name__, __wrapped__, fget, \
                                   keywords and the like), or a class's __mro__ */            \
    X(CURSOR, "cursor")         /* an iterator's pj_cursor; absent if anything shares it */

#define PJ_AS_STEP(id, name) PJ_STEP_##id,
typedef enum { PJ_STEPS(PJ_AS_STEP) PJ_STEP_COUNT } pj_step;

/* An iterator's whole state is a tuple that starts with one of these. */
typedef enum {
    PJ_CURSOR_RANGE,     /* (tag, next, stop, step) */
    PJ_CURSOR_FORWARD,   /* (tag, tuple or list or array, next index) */
    PJ_CURSOR_BACKWARD,  /* (tag, tuple or list or array, next index), done below 0 */
    PJ_CURSOR_ENUMERATE, /* (tag, next count, cursor) */
    PJ_CURSOR_ZIP,       /* (tag, cursor, ...), not strict */
    PJ_CURSOR_DICT,      /* (tag, view of a dict, next index, its length at first); never read */
} pj_cursor;

/* What a client has learnt from exits that were taken often. */
#define PJ_HINTS(X)                                                    \
    X(BREAK, "break")       /* leave this instruction to CPython */    \
    X(WIDEN, "widen")       /* do not guess at values or sizes here */ \
    X(TRACK_FP, "track_fp") /* tell apart which operation of a kernel warns */

#define PJ_AS_HINT(id, name) PJ_HINT_##id,
typedef enum { PJ_HINTS(PJ_AS_HINT) PJ_HINT_COUNT } pj_hint_kind;

extern const char *const pj_kind_names[PJ_KIND_COUNT];
extern const char *const pj_step_names[PJ_STEP_COUNT];
extern const char *const pj_hint_names[PJ_HINT_COUNT];

/* The position of `name` in one of those tables, or -1. */
int pj_name_index(const char *const *names, int count, const char *name);

static inline bool pj_step_has_key(pj_step step)
{
    return step == PJ_STEP_CELL || step == PJ_STEP_CONST || step == PJ_STEP_KEY ||
           step == PJ_STEP_ITEM || step == PJ_STEP_MEMBER || step == PJ_STEP_OWN ||
           step == PJ_STEP_FIELD;
}
