/* Gets new variants for a site: from the daemon's store, or by having them compiled. */
#pragma once

#include "client/native/jitted.h"
#include "client/native/runtime.h"
#include "client/native/site.h"

typedef enum {
    PJ_SUPPLY_RAISED = -1, /* an exception is set */
    PJ_SUPPLY_NOTHING,     /* CPython must do the work */
    PJ_SUPPLY_STORED,      /* a stored variant, whose guard passes, has been added */
    PJ_SUPPLY_COMPILED,    /* a variant for this very state has been added */
} pj_supply;

/* May release the GIL. `compiled` is how often this state has had PJ_SUPPLY_COMPILED already. */
pj_supply pj_supply_variant(pj_jitted *jitted, pj_site *site, const pj_frame *frame, int compiled);

/* Adds the hint of an exit that has run out of patience, and drops its variant if that helps. */
void pj_supply_hint(pj_site *site, pj_variant *variant, const pj_blob_exit *exit,
                    const pj_frame *frame);

/* A tuple of the frame's slots, with pj_absent for those that are unbound. */
PyObject *pj_slots_as_tuple(const pj_frame *frame);

/* What stands for "absent" in Python. */
extern PyObject *pj_absent;
