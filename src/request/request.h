/* A compile request, read and validated. docs/protocol.md describes the JSON. */
#pragma once

#include <cJSON.h>
#include <stdint.h>

#include "protocol/dtype.h"
#include "protocol/layout.h"
#include "protocol/trace.h"
#include "src/bytecode/bytecode.h"

typedef struct pj_object pj_object;

/* The key of a step or of a dict entry: text if `text` is set, else a number. */
typedef struct {
    const char *text;
    int64_t number;
} pj_key;

typedef struct {
    pj_step step;
    pj_key key;
    pj_object *result; /* never NULL: it may be of kind ABSENT */
} pj_fact;

/* What the client says about one object. Two objects are the same exactly when their ids are. */
struct pj_object {
    int id;
    pj_kind kind;
    const char *type_name; /* for messages; may be NULL */
    pj_dtype dtype;        /* BOOL, INT, FLOAT, COMPLEX, SCALAR, ARRAY, DTYPE */
    int64_t bits[2];       /* numbers, as abi.h stores them */
    const char *text;      /* STR, BIGINT, NAMED */
    int rank;              /* ARRAY */
    int64_t sizes[PJ_MAX_RANK], strides[PJ_MAX_RANK];
    bool writeable;
    int64_t length;           /* TUPLE, RECORD, LIST, DICT */
    pj_key *keys;             /* a DICT's keys; NULL if there are too many or of other types */
    PJ_VEC(int64_t) examples; /* TUPLE, LIST: the index of one item of each sort that it holds */
    pj_code *code;            /* CODE */
    PJ_VEC(pj_fact) facts;
};

typedef struct {
    pj_hint_kind kind;
    const char *code;
    int offset;
} pj_hint;

typedef struct {
    int python_minor;
    int numpy_minor;
    const char *key; /* the digest of the function's code */
    int offset;
    bool careful, debug;
    int forced_exit; /* -1 outside tests */
    pj_object *function;
    PJ_VEC(pj_object *) slots;
    PJ_VEC(pj_hint) hints;
    pj_object *objects;
    int object_count;
} pj_request;

/* Strings in the result point into `json`. */
pj_request *pj_request_read(pj_arena *arena, const cJSON *json, pj_error *error);

/* NULL if the client has not said. */
pj_object *pj_fact_about(const pj_object *object, pj_step step, pj_key key);
bool pj_key_equal(pj_key a, pj_key b);
