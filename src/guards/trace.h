/* Traces: how the compiler learns about a call. Relying on a fact adds the guard for it. */
#pragma once

#include "src/guards/blob_writer.h"

typedef struct pj_trace pj_trace;

struct pj_trace {
    const pj_object *fact;
    pj_program *program; /* the entry guard or a matcher */
    pj_trace *parent;    /* NULL for a root, which `root` and `key` then name */
    pj_instruction root;
    pj_step step;
    pj_key key;
    bool constant; /* part of a code object, whose digest vouches for it */
    PJ_VEC(pj_trace *) children;

    const pj_trace *same_as;
    bool has_register;
    pj_ref ref;
    unsigned guarded;                         /* pj_guard bits */
    int value_word, object_word, length_word; /* in `in`, plus one; 0 until unboxed */
    void *cache;                              /* the front end's */
};

typedef struct {
    const pj_object *of;
    pj_step step;
    pj_key key;
} pj_need;

typedef struct {
    pj_blob blob;
    PJ_VEC(pj_need) needs;
    bool checks_care; /* the entry guard has its IS_CAREFUL */
} pj_guards;

typedef enum {
    PJ_GUARD_PRESENT = 1,
    PJ_GUARD_TYPE = 2,  /* kind, and dtype, rank and layout; for constants and code, identity */
    PJ_GUARD_VALUE = 4, /* a bool, str or bigint */
    PJ_GUARD_LENGTH = 8,
    PJ_GUARD_KEYS = 16,
    PJ_GUARD_WRITEABLE = 32,
} pj_guard;

pj_trace *pj_trace_root(pj_guards *guards, pj_program *program, pj_instruction root, int slot,
                        const pj_object *fact);
/* NULL if the client has not described the result; it is then asked for. */
pj_trace *pj_trace_step(pj_guards *guards, pj_trace *of, pj_step step, pj_key key);
/* The register that holds it. Constants are fetched by `user`, a recipe, when it needs them. */
pj_ref pj_trace_ref(pj_guards *guards, pj_trace *trace, pj_program *user);

void pj_rely_on(pj_guards *guards, pj_trace *trace, pj_guard what);
/* That two traces of the entry guard are one object, or two, as they are now. */
void pj_rely_on_identity(pj_guards *guards, pj_trace *a, pj_trace *b);
/* Where in `in` a PUT_* instruction leaves it. */
int pj_trace_word(pj_guards *guards, pj_trace *trace, pj_instruction put);

static inline bool pj_is_entry_trace(const pj_trace *trace)
{
    return trace->program->index == 0;
}

pj_layout pj_layout_in_fact(const pj_object *array);
