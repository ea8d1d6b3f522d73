#include "daemon/routes.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "daemon/body.h"
#include "daemon/variants.h"
#include "protocol/paths.h"
#include "src/support/arena.h"

static void get_health(pj_server *server, pj_exchange *exchange)
{
    (void)server;
    cJSON *reply = cJSON_CreateObject();
    cJSON_AddStringToObject(reply, "status", "ok");
    cJSON_AddStringToObject(reply, "build", pj_build_id);
    cJSON_AddNumberToObject(reply, "pid", getpid());
    pj_http_reply(exchange, MHD_HTTP_OK, reply);
}

static void get_stats(pj_server *server, pj_exchange *exchange)
{
    cJSON *reply = cJSON_CreateObject();
#define ADD_COUNTER(name) cJSON_AddNumberToObject(reply, #name, (double)server->counters.name);
    PJ_COUNTERS(ADD_COUNTER)
    cJSON_AddNumberToObject(reply, "open_requests", server->http.open_exchanges - 1);
    cJSON_AddNumberToObject(reply, "workers", server->pool.worker_count);
    cJSON_AddNumberToObject(reply, "workers_lost", server->pool.losses);
    pj_http_reply(exchange, MHD_HTTP_OK, reply);
}

static void confirm(pj_exchange *exchange, const char *name)
{
    cJSON *reply = cJSON_CreateObject();
    cJSON_AddTrueToObject(reply, name);
    pj_http_reply(exchange, MHD_HTTP_OK, reply);
}

static void post_stop(pj_server *server, pj_exchange *exchange)
{
    if (exchange->peer != geteuid() && exchange->peer != 0) {
        pj_http_refuse(exchange, MHD_HTTP_FORBIDDEN, NULL, "only pijitd's own user can stop it");
        return;
    }
    pj_server_stop(server);
    confirm(exchange, "stopping");
}

/* NULL if the request has been refused. */
static cJSON *read_body(pj_exchange *exchange, pj_digest *site)
{
    pj_error error = {0};
    cJSON *json = pj_body_parse(exchange->body, &error);
    if (pj_body_has_source(json)) {
        *site = pj_source_site(exchange->body);
        return json;
    }
    const char *foreign = pj_body_foreign_build(json);
    if (foreign)
        pj_http_refuse(exchange, MHD_HTTP_CONFLICT, "client.build",
                       "this pijitd is build %s and the client is build %s: run `pijit stop`, or "
                       "give each build its own PIJIT_SOCKET",
                       pj_build_id, foreign);
    else if (json && pj_body_site(json, site, &error))
        return json;
    else
        pj_http_refuse(exchange, MHD_HTTP_BAD_REQUEST, error.field, "%s", error.message);
    cJSON_Delete(json);
    return NULL;
}

static void post_lookup(pj_server *server, pj_exchange *exchange)
{
    pj_digest site;
    cJSON *json = read_body(exchange, &site);
    if (json)
        pj_variants_list(server, exchange, &site);
    cJSON_Delete(json);
}

static void post_compile(pj_server *server, pj_exchange *exchange)
{
    pj_digest site;
    cJSON *json = read_body(exchange, &site);
    if (!json)
        return;
    pj_digest request = pj_digest_json(&site, json);
    cJSON_Delete(json);
    if (!pj_variants_recall(server, exchange, PJ_BY_REQUEST, request.hex))
        pj_variants_compile(server, exchange, &site, &request);
}

static const char *handle_in(const pj_exchange *exchange)
{
    return strrchr(exchange->path, '/') + 1;
}

static void refuse_handle(pj_exchange *exchange)
{
    pj_http_refuse(exchange, MHD_HTTP_NOT_FOUND, "handle", "no compiled code has the handle '%s'",
                   handle_in(exchange));
}

static void get_graph(pj_server *server, pj_exchange *exchange)
{
    if (!pj_variants_recall(server, exchange, PJ_BY_HANDLE, handle_in(exchange)))
        refuse_handle(exchange);
}

static void delete_graph(pj_server *server, pj_exchange *exchange)
{
    if (pj_store_delete(server->store, exchange->peer, handle_in(exchange)))
        confirm(exchange, "deleted");
    else
        refuse_handle(exchange);
}

static const struct {
    const char *method, *pattern;
    void (*serve)(pj_server *server, pj_exchange *exchange);
} routes[] = {
    {"POST", "/v1/lookup", post_lookup}, {"POST", "/v1/compile", post_compile},
    {"GET", "/v1/graphs/*", get_graph},  {"DELETE", "/v1/graphs/*", delete_graph},
    {"GET", "/v1/health", get_health},   {"GET", "/v1/stats", get_stats},
    {"POST", "/v1/stop", post_stop},
};

void pj_route(pj_server *server, pj_exchange *exchange)
{
    server->counters.requests++;
    const char *allowed = NULL;
    for (int i = 0; i < pj_countof(routes); i++) {
        if (fnmatch(routes[i].pattern, exchange->path, FNM_PATHNAME) != 0)
            continue;
        if (strcmp(routes[i].method, exchange->method) == 0) {
            routes[i].serve(server, exchange);
            return;
        }
        allowed = allowed ? allowed : routes[i].method;
    }
    if (allowed)
        pj_http_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "method",
                       "%s does not take %s: try %s", exchange->path, exchange->method, allowed);
    else
        pj_http_refuse(exchange, MHD_HTTP_NOT_FOUND, "path", "there is no route %s",
                       exchange->path);
}
