/* Abstract Python values. They never change: mutable contents are in the state's heap. */
#pragma once

#include "src/guards/trace.h"

typedef struct pj_capture pj_capture;
typedef struct pj_value pj_value;

/* A value that has only been passed along, so that nothing about it is guarded. */
#define PJ_KIND_UNSEEN PJ_KIND_COUNT
/* Kinds that exist only without an origin. */
#define PJ_KIND_GENERATOR ((pj_kind)(PJ_KIND_COUNT + 3))
#define PJ_KIND_SUPER ((pj_kind)(PJ_KIND_COUNT + 1))
#define PJ_KIND_ERRSTATE ((pj_kind)(PJ_KIND_COUNT + 2))
#define PJ_KIND_DICT_VIEW ((pj_kind)(PJ_KIND_COUNT + 4))

typedef struct {
    const char *code; /* a digest */
    int offset;
} pj_place;

/* The `items` of a function made inside the fragment. */
enum {
    PJ_FN_CODE,
    PJ_FN_MAKER,
    PJ_FN_DEFAULTS,
    PJ_FN_KWDEFAULTS,
    PJ_FN_CLOSURE,
    PJ_FN_ANNOTATIONS,
    PJ_FN_ITEMS
};

/* Flags in the `axes` of an array parameter. */
enum { PJ_PARAM_DENSE = 1, PJ_PARAM_READ_ONLY = 2 };

struct pj_value {
    pj_kind kind;
    pj_trace *origin; /* set if it is an object that the client holds */
    pj_node *node;    /* a number, scalar or array; or the object of a list built while running */
    const char
        *text;      /* NAMED; a BUILTIN's or DICT_VIEW's method; read STR and BIGINT with pj_text */
    pj_dtype dtype; /* DTYPE */
    /* Without an origin. TUPLE, RECORD: items. SLICE, RANGE: start, stop, step. METHOD: function,
     * self. BUILTIN: self. SUPER: class, self. ERRSTATE: names, then modes. DICT_VIEW: dict.
     * FUNCTION: see above. */
    pj_value **items;
    int count;
    pj_value *type; /* the class of a RECORD or INSTANCE without an origin */
    pj_place place; /* where a virtual object was made */

    /* Advice, which cannot make a result wrong. */
    pj_value *sample; /* an item of a list that grows while running */
    bool unrolled;    /* an iterator whose loop is being unrolled */
};

pj_value *pj_value_new(pj_capture *c, pj_kind kind);
pj_value *pj_compound(pj_capture *c, pj_kind kind, int count, pj_value *const *items);
pj_value *pj_text_value(pj_capture *c, pj_kind kind, const char *text);
pj_value *pj_dtype_value(pj_capture *c, pj_dtype dtype);
/* A Python number, and a NumPy scalar or array. NULL gives NULL. */
pj_value *pj_number(pj_capture *c, pj_node *node);
pj_value *pj_numeric(pj_capture *c, pj_node *node);
pj_value *pj_int_value(pj_capture *c, int64_t value);
pj_value *pj_bool_value(pj_capture *c, bool value);

pj_value *pj_unseen(pj_capture *c, pj_trace *trace);
/* One step from a real object. The result is unseen. */
pj_value *pj_fetch(pj_capture *c, const pj_value *of, pj_step step, pj_key key);
/* Guards what the value is, and returns it with its kind. NULL gives NULL. */
pj_value *pj_look(pj_capture *c, pj_value *value);
/* The same, but NULL unless it is of this kind. */
pj_value *pj_look_for(pj_capture *c, pj_value *value, pj_kind kind);
bool pj_is_absent(pj_capture *c, const pj_value *value);
bool pj_is_named(const pj_value *value, const char *name);
const char *pj_text(pj_capture *c, const pj_value *value);
const char *pj_type_name(const pj_value *value);

/* Checks that an object is like `example` from here on. `fixed_sizes` guesses its sizes too. */
pj_value *pj_unbox(pj_capture *c, pj_node *object, const pj_object *example, bool fixed_sizes);
/* The same, but any other object goes to the capture's `other_sort`. */
pj_value *pj_unbox_or_branch(pj_capture *c, pj_node *object, const pj_object *example);
/* The object of a value whose origin is in a matcher. */
pj_node *pj_matched_object(pj_capture *c, pj_trace *trace);
pj_node *pj_length_input(pj_capture *c, pj_trace *trace);
/* Guards whether native code may write to an array. */
bool pj_is_writeable(pj_capture *c, pj_node *array);

static inline pj_key pj_name(const char *text)
{
    return (pj_key){.text = text};
}

static inline pj_key pj_nth(int64_t number)
{
    return (pj_key){.number = number};
}

static inline bool pj_is_number(const pj_value *value)
{
    return value->kind == PJ_KIND_BOOL || value->kind == PJ_KIND_INT ||
           value->kind == PJ_KIND_FLOAT || value->kind == PJ_KIND_COMPLEX;
}

static inline bool pj_is_numpy(const pj_value *value)
{
    return value->kind == PJ_KIND_SCALAR || value->kind == PJ_KIND_ARRAY;
}

static inline bool pj_is_sequence(const pj_value *value)
{
    return value->kind == PJ_KIND_TUPLE || value->kind == PJ_KIND_LIST ||
           value->kind == PJ_KIND_RECORD;
}

static inline bool pj_is_virtual(const pj_value *value)
{
    return !value->origin && !value->node;
}
