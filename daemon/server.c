#include "daemon/server.h"

#include <signal.h>

#include "daemon/routes.h"
#include "src/support/arena.h"

enum { GRACE_MILLISECONDS = 5000 };

static void shut_down(pj_server *server)
{
    pj_pool_stop(&server->pool);
    pj_http_stop(&server->http);
    uv_close((uv_handle_t *)&server->exit_timer, NULL);
    for (int i = 0; i < pj_countof(server->signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
}

static void on_exit_timer(uv_timer_t *timer)
{
    pj_server *server = timer->data;
    if (server->stopping)
        shut_down(server);
    else if (server->http.open_exchanges == 0)
        pj_server_stop(server);
}

static void on_quiet(pj_http *http)
{
    pj_server *server = http->context;
    uint64_t idle_milliseconds = (uint64_t)(server->options->idle_seconds * 1000);
    if (server->stopping)
        uv_timer_start(&server->exit_timer, on_exit_timer, 0, 0);
    else if (idle_milliseconds)
        uv_timer_start(&server->exit_timer, on_exit_timer, idle_milliseconds, 0);
}

void pj_server_stop(pj_server *server)
{
    if (server->stopping)
        return;
    server->stopping = true;
    pj_listener_withdraw(&server->listener);
    uv_timer_start(&server->exit_timer, on_exit_timer,
                   server->http.open_exchanges ? GRACE_MILLISECONDS : 0, 0);
}

static void on_signal(uv_signal_t *handle, int signal)
{
    (void)signal;
    pj_server_stop(handle->data);
}

static void on_request(pj_http *http, pj_exchange *exchange)
{
    pj_route(http->context, exchange);
}

static void watch_signals(pj_server *server, uv_loop_t *loop)
{
    static const int numbers[] = {SIGTERM, SIGINT};
    for (int i = 0; i < pj_countof(numbers); i++) {
        uv_signal_init(loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, numbers[i]);
    }
}

bool pj_server_run(const pj_options *options, pj_error *error)
{
    uv_loop_t *loop = uv_default_loop();
    pj_server server = {
        .options = options,
        .http = {.handle = on_request, .on_quiet = on_quiet, .context = &server},
    };
    watch_signals(&server, loop);
    if (!pj_listener_open(&server.listener, options->socket, error))
        return false;
    if (!pj_http_start(&server.http, loop, server.listener.socket)) {
        pj_listener_withdraw(&server.listener);
        return pj_fail(error, "cannot serve HTTP on %s", options->socket);
    }
    pj_pool_start(&server.pool, loop, options);
    server.store = pj_store_open(options->cache_dir);
    uv_timer_init(loop, &server.exit_timer);
    server.exit_timer.data = &server;
    on_quiet(&server.http);

    uv_run(loop, UV_RUN_DEFAULT);
    pj_store_close(server.store);
    return uv_loop_close(loop) == 0 || pj_fail(error, "the event loop did not close");
}
