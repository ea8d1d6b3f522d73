/* HTTP with JSON replies: libmicrohttpd, driven by the libuv loop. */
#pragma once

#include <cJSON.h>
#include <microhttpd.h>
#include <stdbool.h>
#include <sys/types.h>
#include <uv.h>

#include "daemon/message.h"

enum { PJ_MAX_BODY_MEGABYTES = 16 };

/* One request. It lasts until it has been answered. */
typedef struct pj_exchange {
    const char *method, *path;
    pj_bytes body; /* with a NUL after it */
    uid_t peer;
    struct pj_exchange *next; /* for the handler's use */
} pj_exchange;

typedef struct pj_http {
    /* Answers the exchange, at once or later. */
    void (*handle)(struct pj_http *http, pj_exchange *exchange);
    /* Called whenever the last open exchange has ended. */
    void (*on_quiet)(struct pj_http *http);
    void *context;

    int open_exchanges;
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_timer_t timer;
} pj_http;

/* Takes the listening socket. The caller has set the first three fields. */
bool pj_http_start(pj_http *http, uv_loop_t *loop, int socket);
/* Every exchange that reached the handler must have been answered. */
void pj_http_stop(pj_http *http);

/* Takes the JSON. */
void pj_http_reply(pj_exchange *exchange, unsigned status, cJSON *json);
/* `field` is NULL if no part of the request is to blame. */
void pj_http_refuse(pj_exchange *exchange, unsigned status, const char *field, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));
