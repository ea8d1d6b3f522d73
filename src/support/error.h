/* Errors are values: a failing function fills one in and returns false or NULL. */
#pragma once

#include <stdbool.h>

typedef enum {
    PJ_ERR_NONE,
    PJ_ERR_REQUEST,  /* the client's fault */
    PJ_ERR_INTERNAL, /* ours */
} pj_error_kind;

typedef struct {
    pj_error_kind kind;
    char field[128]; /* for PJ_ERR_REQUEST: a path such as "objects[2].dtype" */
    char message[512];
} pj_error;

/* Both return false, and keep the first error. */
bool pj_reject(pj_error *error, const char *field, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool pj_fail(pj_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
