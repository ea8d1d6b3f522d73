/* Compiled code, kept in SQLite. A store that cannot be read or written only misses. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "daemon/digest.h"

enum { PJ_VARIANTS_PER_SITE = 16 };

typedef struct pj_store pj_store;

typedef struct {
    pj_digest handle;  /* from pj_variant_handle */
    pj_digest site;    /* the fragment, and everything about the machine that its code depends on */
    pj_digest request; /* the latest one that gave this variant */
    pj_bytes parts[PJ_PART_COUNT];
} pj_variant;

typedef enum { PJ_BY_HANDLE, PJ_BY_SITE, PJ_BY_REQUEST, PJ_INDEX_COUNT } pj_store_index;

/* The variant's bytes last until the visitor returns. */
typedef void pj_variant_visitor(const pj_variant *variant, void *context);

pj_digest pj_variant_handle(const pj_variant *variant);

/* Keeps the code in memory if the folder is unusable. */
pj_store *pj_store_open(const char *folder);
void pj_store_close(pj_store *store);

/* Makes the variant its site's newest, and drops the oldest past PJ_VARIANTS_PER_SITE. */
void pj_store_put(pj_store *store, uid_t owner, const pj_variant *variant);
/* Visits the owner's matching variants, newest first, and returns their number. */
int pj_store_find(pj_store *store, uid_t owner, pj_store_index index, const char *digest,
                  pj_variant_visitor *visit, void *context);
bool pj_store_delete(pj_store *store, uid_t owner, const char *handle);
