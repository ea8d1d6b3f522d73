/* Small services that every part of the daemon uses. */
#pragma once

#include <stdbool.h>

/* Writes one line to standard error. */
void pj_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns its argument, or ends the process if an allocation has given NULL. */
void *pj_allocated(void *memory) __attribute__((returns_nonnull));

/* Makes the missing folders above a file. Sets errno on failure. */
bool pj_make_parents(const char *path);
