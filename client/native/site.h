/* The places where fragments start. They belong to a code object, so its closures share them and
 * they go when it goes. */
#pragma once

#include "client/native/variant.h"

enum { PJ_MOST_VARIANTS = 64 };

typedef struct {
    pj_variant **variants; /* the most recently used first */
    int count;
    int loads;        /* variants ever added, dropped ones too */
    PyObject *hints;  /* a list of (kind, code digest, offset), or NULL */
    PyObject *stored; /* a list of the store's (handle, blob) not yet loaded; NULL until asked */
    PyObject *job;    /* the list that a background compilation will put its outcome in */
    int64_t resting_until; /* after a failure, the daemon is left alone for a while */
} pj_site;

int pj_site_init(void);

/* Both give a pointer that lasts as long as the code, or NULL with an exception set. */
PyObject *pj_code_key(PyCodeObject *code);
pj_site *pj_site_at(PyCodeObject *code, int offset);

/* Takes the reference, and puts the variant first. Returns false with an exception set. */
bool pj_site_add(pj_site *site, pj_variant *variant);
bool pj_site_has(const pj_site *site, PyObject *handle);

/* Both do nothing if the variant has been dropped already. */
void pj_site_promote(pj_site *site, pj_variant *variant);
void pj_site_drop(pj_site *site, pj_variant *variant);
