#include "daemon/http.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/system.h"

enum {
    MAX_BODY_BYTES = PJ_MAX_BODY_MEGABYTES << 20,
    IDLE_CONNECTION_SECONDS = 600,
    REPLY_BYTES_GUESS = 32 * 1024,
};

typedef struct {
    pj_exchange exchange; /* first, so that either pointer converts to the other */
    pj_http *http;
    struct MHD_Connection *connection;
    FILE *upload; /* collects the body in `received` */
    char *received;
    size_t uploaded;
    bool suspended;
    unsigned status;
    struct MHD_Response *response;
} transfer;

static void run(pj_http *http);

static void on_timer(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(poll->data);
}

static void run(pj_http *http)
{
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG milliseconds;
    if (MHD_get_timeout(http->daemon, &milliseconds) == MHD_YES)
        uv_timer_start(&http->timer, on_timer, milliseconds, 0);
}

void pj_http_reply(pj_exchange *exchange, unsigned status, cJSON *json)
{
    transfer *self = (transfer *)exchange;
    char *text = pj_allocated(cJSON_PrintBuffered(json, REPLY_BYTES_GUESS, false));
    cJSON_Delete(json);
    size_t size = strlen(text);
    text[size++] = '\n'; /* in place of the NUL, for terminals */
    self->status = status;
    self->response =
        pj_allocated(MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(self->response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    if (self->suspended) {
        MHD_resume_connection(self->connection);
        uv_timer_start(&self->http->timer, on_timer, 0, 0);
    }
}

/* A message may quote a request, or be cut inside a character, and a reply must be UTF-8. */
static void add_mended_text(cJSON *object, const char *name, const char *text)
{
    char *rest = cJSON_GetStringValue(cJSON_AddStringToObject(object, name, text));
    while (rest && *rest) {
        int length = mblen(rest, MB_CUR_MAX);
        if (length > 0)
            rest += length;
        else
            *rest++ = '?';
    }
}

void pj_http_refuse(pj_exchange *exchange, unsigned status, const char *field, const char *format,
                    ...)
{
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    cJSON *reply = cJSON_CreateObject(), *error = cJSON_AddObjectToObject(reply, "error");
    add_mended_text(error, "message", message);
    if (field)
        add_mended_text(error, "field", field);
    pj_http_reply(exchange, status, reply);
}

static void refuse_size(transfer *self)
{
    pj_http_refuse(&self->exchange, MHD_HTTP_CONTENT_TOO_LARGE, "body",
                   "the body is larger than the limit of %d MiB", PJ_MAX_BODY_MEGABYTES);
}

static transfer *open_transfer(pj_http *http, struct MHD_Connection *connection, const char *method,
                               const char *path)
{
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return NULL;
    transfer *self = pj_allocated(calloc(1, sizeof *self));
    self->exchange = (pj_exchange){.method = method, .path = path, .peer = peer.uid};
    self->http = http;
    self->connection = connection;
    self->upload = pj_allocated(open_memstream(&self->received, &self->exchange.body.size));
    http->open_exchanges++;

    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtoull(length, NULL, 10) > MAX_BODY_BYTES)
        refuse_size(self);
    return self;
}

static void dispatch(transfer *self)
{
    fflush(self->upload);
    self->exchange.body.data = self->received;
    if (self->uploaded > MAX_BODY_BYTES)
        refuse_size(self);
    else
        self->http->handle(self->http, &self->exchange);
    if (!self->response) {
        self->suspended = true;
        MHD_suspend_connection(self->connection);
    }
}

/* Called for the headers, for each piece of the body, at its end, and after a suspension. */
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state)
{
    (void)version;
    transfer *self = *state;
    if (!self) {
        self = *state = open_transfer(http, connection, method, path);
        if (!self)
            return MHD_NO;
    } else if (*piece_size) {
        self->uploaded += *piece_size;
        if (self->uploaded <= MAX_BODY_BYTES)
            fwrite(piece, 1, *piece_size, self->upload);
        *piece_size = 0;
    } else if (!self->response) {
        dispatch(self);
    }
    return self->response ? MHD_queue_response(connection, self->status, self->response) : MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    pj_http *http = context;
    transfer *self = *state;
    if (!self)
        return;
    if (self->response)
        MHD_destroy_response(self->response);
    fclose(self->upload);
    free(self->received);
    free(self);
    if (--http->open_exchanges == 0)
        http->on_quiet(http);
}

bool pj_http_start(pj_http *http, uv_loop_t *loop, int socket)
{
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_NOTIFY_COMPLETED, on_completed, http,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_CONNECTION_SECONDS, MHD_OPTION_END);
    if (!http->daemon)
        return false;
    uv_timer_init(loop, &http->timer);
    uv_poll_init(loop, &http->poll,
                 MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    http->poll.data = http->timer.data = http;
    uv_poll_start(&http->poll, UV_READABLE, on_readable);
    return true;
}

void pj_http_stop(pj_http *http)
{
    MHD_run(http->daemon); /* sends the last answers */
    uv_close((uv_handle_t *)&http->poll, NULL);
    uv_close((uv_handle_t *)&http->timer, NULL);
    MHD_stop_daemon(http->daemon);
}
