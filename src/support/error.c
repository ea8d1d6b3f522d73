#include "src/support/error.h"

#include <stdarg.h>
#include <stdio.h>

static void record(pj_error *error, pj_error_kind kind, const char *field, const char *format,
                   va_list args)
{
    if (error->kind != PJ_ERR_NONE)
        return;
    error->kind = kind;
    snprintf(error->field, sizeof error->field, "%s", field);
    vsnprintf(error->message, sizeof error->message, format, args);
}

bool pj_reject(pj_error *error, const char *field, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record(error, PJ_ERR_REQUEST, field, format, args);
    va_end(args);
    return false;
}

bool pj_fail(pj_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record(error, PJ_ERR_INTERNAL, "", format, args);
    va_end(args);
    return false;
}
