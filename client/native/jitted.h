/* The callable that pijit.jit returns. */
#pragma once

#include "client/native/api.h"
#include "client/native/report.h"

typedef struct {
    PyObject base;
    vectorcallfunc vectorcall;
    PyObject *function;
    bool strict, background;
    pj_stats stats;
    PyObject *dict, *weak_references;
} pj_jitted;

/* The second is a subtype for callables that always run plain. */
extern PyTypeObject pj_jitted_type, pj_plain_type;

extern PyObject *pj_error, *pj_graph_break_error;

int pj_jitted_init(void);
