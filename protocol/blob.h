/* The guard blob: all that a client needs to call a native image. It holds no addresses.
 *
 * A blob is an array of 64-bit words: the header, then `constant_count` constants, `program_count`
 * programs, `exit_count` exits and `loop_count` loops. A program is its length in words, then its
 * instructions. Constants and instructions are records: (opcode | operand count << 16), operands.
 *
 * Programs work on registers that hold Python objects or "absent". Program 0 is the entry guard:
 * its registers, those below `entry_registers`, last until the fragment leaves. Any other program
 * may read them, and the registers that it writes are cleared when it ends. Such a program is a
 * matcher, which checks and unboxes one object for native code, or a recipe, which boxes native
 * values and acts on them. */
#pragma once

#include <stdint.h>

enum { PJ_BLOB_MAGIC = 0x74696a70, PJ_BLOB_VERSION = 1, PJ_RECORD_SHIFT = 16 };

typedef struct {
    int64_t magic, version;
    int64_t constant_count, program_count, exit_count, loop_count;
    int64_t entry_registers, register_count;
    int64_t in_words, out_words, slot_count; /* sizes of the arrays in pj_run */
} pj_blob_header;

/* Text is its length in bytes, then UTF-8 padded to whole words. */
typedef enum {
    PJ_CONST_ABSENT,
    PJ_CONST_NONE,
    PJ_CONST_ELLIPSIS,
    PJ_CONST_BOOL,    /* 0 or 1 */
    PJ_CONST_INT,     /* value */
    PJ_CONST_BIGINT,  /* text, as int(text, 0) reads it */
    PJ_CONST_FLOAT,   /* bits */
    PJ_CONST_COMPLEX, /* real bits, imaginary bits */
    PJ_CONST_STR,     /* text */
    PJ_CONST_DTYPE,   /* pj_dtype */
    PJ_CONST_NAMED,   /* text: the name of a PJ_KIND_NAMED object, such as "numpy.errstate" */
} pj_const_op;

/* Operand letters: d a register to write; v a value (register r as r, constant k as ~k); n a
 * number; i and o an index into pj_run's `in` and `out`. A final * repeats the last letter. */
#define PJ_INSTRUCTIONS(X)                                                                      \
    /* Traces. */                                                                               \
    X(FUNCTION, "d") /* the function whose frame the fragment starts in */                      \
    X(SLOT, "dn")    /* of that frame: variables, then the stack */                             \
    X(SUBJECT, "d")  /* the object handed to a matcher */                                       \
    X(STEP, "dnvv")  /* pj_step, of, key (None if the step has none) */                         \
    /* Checks. The first that fails ends the program. */                                        \
    X(IS_KIND, "vn")                                                                            \
    X(IS_PRESENT, "v")                                                                          \
    X(IS_NAMED, "vv") /* its name equals this str */                                            \
    X(IS_CODE, "vv")  /* its digest equals this str */                                          \
    X(IS_EQUAL, "vv") /* to a constant, in exact type and bits */                               \
    X(IS_SAME, "vv")                                                                            \
    X(IS_DISTINCT, "vv")                                                                        \
    X(IS_SCALAR, "vn")    /* a NumPy scalar of this pj_dtype */                                 \
    X(IS_ARRAY, "vnnn")   /* pj_dtype, rank, pj_layout (-1 for any) */                          \
    X(IS_WRITEABLE, "vn") /* whether writing is allowed, silent, and to distinct elements */    \
    X(HAS_LENGTH, "vn")   /* a tuple, record, list or dict */                                   \
    X(HAS_KEYS, "vv*")    /* a dict, in this order */                                           \
    X(IS_CAREFUL, "n")    /* whether a floating-point event can do more than warn; see abi.h */ \
    /* Unboxing. */                                                                             \
    X(PUT_NUMBER, "vi") /* a checked bool, int, float, complex or scalar, as abi.h stores it */ \
    X(PUT_ARRAY, "vi")  /* the object, its data, then rank sizes and rank strides */            \
    X(PUT_OBJECT, "vi")                                                                         \
    X(PUT_LENGTH, "vi")                                                                         \
    /* Boxing. */                                                                               \
    X(GET_NUMBER, "dno")  /* pj_dtype: a Python bool, int, float or complex */                  \
    X(GET_SCALAR, "dno")  /* pj_dtype: a NumPy scalar */                                        \
    X(GET_ARRAY, "dnnno") /* pj_dtype, rank, read-only; owner, data, whole, sizes, strides */   \
    X(GET_OBJECT, "do")                                                                         \
    X(NEW_TUPLE, "dv*")                                                                         \
    X(NEW_LIST, "dv*")                                                                          \
    X(NEW_DICT, "dv*") /* key, value, key, value */                                             \
    X(NEW_SLICE, "dvvv")                                                                        \
    X(NEW_CELL, "dv")                                                                           \
    X(NEW_FUNCTION, "dvvvvv") /* code, globals, and or None: defaults, kwdefaults, closure */   \
    X(NEW_METHOD, "dvv")      /* function, self */                                              \
    X(NEW_INSTANCE, "dv")     /* object.__new__(class) */                                       \
    X(NEW_RECORD, "dvv")      /* tuple.__new__(class, items) */                                 \
    X(NEW_ITERATOR, "dv")     /* from a pj_cursor tuple */                                      \
    /* Actions. One that raises ends the program. */                                            \
    X(GET_ATTR, "dvv")                                                                          \
    X(CALL, "dvvv*")   /* callable, tuple of keyword names or None, arguments */                \
    X(SET_ATTR, "vvv") /* object, name, value, as object.__setattr__ does it */                 \
    X(SET_ITEM, "vvv")                                                                          \
    X(SET_CELL, "vv")                                                                           \
    X(APPEND, "vv")                                                                             \
    X(WARN, "vvnvn") /* code, globals, offset, operation name, PJ_FP_* kinds that warn whatever \
                        the caller's errstate says: report the kinds raised at this site */     \
    /* Results. */                                                                              \
    X(RESULT, "v")                                                                              \
    X(FRAME, "vnv*") /* function, offset, slots. Outermost first; outer frames are at the       \
                        instruction that called the next, with its operands popped. */

#define PJ_AS_INSTRUCTION(id, operands) PJ_I_##id,
typedef enum { PJ_INSTRUCTIONS(PJ_AS_INSTRUCTION) PJ_INSTRUCTION_COUNT } pj_instruction;

typedef enum {
    PJ_EXIT_RETURN,   /* the recipe gives the function's RESULT */
    PJ_EXIT_MISS,     /* a guard on sizes or scalars failed before any work: try another variant */
    PJ_EXIT_BREAK,    /* CPython runs the innermost FRAME's instruction; a fragment follows it */
    PJ_EXIT_TRANSFER, /* another fragment starts at the innermost FRAME */
    PJ_EXIT_REPLAY,   /* CPython runs on from the FRAMEs, to a loop header or to the end */
    PJ_EXIT_PLAIN,    /* CPython runs on from the FRAMEs to the end of the innermost */
} pj_exit_kind;

/* A fragment without an image takes exit 0 at once. */
typedef struct {
    int64_t kind;
    int64_t program;  /* the recipe, or -1 where the state is still the entry state */
    int64_t reason;   /* a str constant's index */
    int64_t patience; /* after this many uses, compile again with the hint; 0 for never */
    int64_t hint;     /* pj_hint_kind */
    int64_t code;     /* a str constant's index: the digest of the code that the hint is about */
    int64_t offset;
} pj_blob_exit;

/* An inner loop of a ufunc, which native code finds at the same index of pj_run's `loops`. */
typedef struct {
    int64_t ufunc; /* a NAMED constant's index */
    int64_t types; /* a str constant's index: type characters of inputs and outputs, as "ddd" */
} pj_blob_loop;
