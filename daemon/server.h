/* The daemon's state, and its life from start to graceful stop. */
#pragma once

#include "daemon/http.h"
#include "daemon/listener.h"
#include "daemon/pool.h"
#include "daemon/store.h"

#define PJ_COUNTERS(X)                                             \
    X(requests)                                                    \
    X(lookups)                                                     \
    X(compiles)   /* jobs that gave code */                        \
    X(needs)      /* jobs that asked for facts */                  \
    X(failures)   /* jobs that failed through no client's fault */ \
    X(cache_hits) /* replies with code from the store */           \
    X(shared)     /* requests that joined an equal one's job */

#define PJ_AS_COUNTER(name) int64_t name;

typedef struct pj_compilation pj_compilation;

typedef struct {
    const pj_options *options;
    pj_listener listener;
    pj_http http;
    pj_pool pool;
    pj_store *store;
    pj_compilation *compilations; /* those under way */
    struct {
        PJ_COUNTERS(PJ_AS_COUNTER)
    } counters;
    uv_timer_t exit_timer;
    uv_signal_t signals[2];
    bool stopping;
} pj_server;

/* Returns when the server has stopped. */
bool pj_server_run(const pj_options *options, pj_error *error);

/* Gives up the socket at once, and exits when the open requests have been answered. */
void pj_server_stop(pj_server *server);
