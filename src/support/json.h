/* Reading JSON that a client sent. A value knows its path, so that an error can name it.
 *
 * Errors are sticky: a reader that fails records the first error and returns a harmless value in
 * range, so a caller may read many fields and ask pj_json_ok once. */
#pragma once

#include <cJSON.h>
#include <stdint.h>

#include "src/support/error.h"

typedef struct pj_json {
    const cJSON *value;           /* NULL if missing */
    const struct pj_json *parent; /* must outlive this */
    const char *key;              /* NULL for an item of an array */
    int index;
    pj_error *error;
} pj_json;

/* `path` is "" for a whole request. */
pj_json pj_json_root(const cJSON *value, const char *path, pj_error *error);

/* A missing field or item is an error only once it is read. */
pj_json pj_json_field(const pj_json *object, const char *key);
pj_json pj_json_item(const pj_json *array, int index); /* walks the array */
pj_json pj_json_next(pj_json item);

/* Loops over an array until its end or the first error. */
#define pj_json_each(item, array)                                               \
    for (pj_json item = pj_json_item(array, 0); item.value && pj_json_ok(item); \
         item = pj_json_next(item))

bool pj_json_bool(pj_json json);
int64_t pj_json_int(pj_json json, int64_t min, int64_t max); /* a number, so within 2^53 */
const char *pj_json_string(pj_json json);                    /* lives as long as the cJSON */
int pj_json_choice(pj_json json, const char *const *names, int count);
int pj_json_length(pj_json array, int max);

/* Returns false. */
bool pj_json_reject(pj_json json, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether it is present and not null. */
static inline bool pj_json_given(pj_json json)
{
    return json.value && !cJSON_IsNull(json.value);
}

/* Whether nothing has failed so far, here or anywhere else. */
static inline bool pj_json_ok(pj_json json)
{
    return json.error->kind == PJ_ERR_NONE;
}
