#include "daemon/variants.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system.h"

struct pj_compilation {
    pj_job job; /* first, so that either pointer converts to the other */
    pj_server *server;
    pj_digest site, request;
    pj_exchange *waiters; /* never empty, and all of one user */
    pj_compilation *next;
};

static void add_base64(cJSON *object, const char *name, pj_bytes bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.size, sodium_base64_VARIANT_ORIGINAL);
    char *text = pj_allocated(malloc(size));
    sodium_bin2base64(text, size, bytes.data, bytes.size, sodium_base64_VARIANT_ORIGINAL);
    cJSON_AddStringToObject(object, name, text);
    free(text);
}

static cJSON *summarise(const pj_variant *variant)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "handle", variant->handle.hex);
    add_base64(json, "guards", variant->parts[PJ_PART_GUARDS]);
    return json;
}

static void send_variant(pj_exchange *exchange, const pj_variant *variant, bool cached)
{
    cJSON *reply = summarise(variant);
    add_base64(reply, "image", variant->parts[PJ_PART_IMAGE]);
    cJSON_AddBoolToObject(reply, "cached", cached);
    if (variant->parts[PJ_PART_GRAPH].size) {
        cJSON_AddStringToObject(reply, "graph", variant->parts[PJ_PART_GRAPH].data);
        cJSON_AddStringToObject(reply, "llvm", variant->parts[PJ_PART_LLVM].data);
    }
    pj_http_reply(exchange, MHD_HTTP_OK, reply);
}

static void add_summary(const pj_variant *variant, void *list)
{
    cJSON_AddItemToArray(list, summarise(variant));
}

void pj_variants_list(pj_server *server, pj_exchange *exchange, const pj_digest *site)
{
    server->counters.lookups++;
    cJSON *reply = cJSON_CreateObject();
    pj_store_find(server->store, exchange->peer, PJ_BY_SITE, site->hex, add_summary,
                  cJSON_AddArrayToObject(reply, "variants"));
    pj_http_reply(exchange, MHD_HTTP_OK, reply);
}

static void send_stored(const pj_variant *variant, void *exchange)
{
    send_variant(exchange, variant, true);
}

bool pj_variants_recall(pj_server *server, pj_exchange *exchange, pj_store_index index,
                        const char *digest)
{
    int found = pj_store_find(server->store, exchange->peer, index, digest, send_stored, exchange);
    server->counters.cache_hits += found;
    return found;
}

static void deliver_code(pj_compilation *compilation, const pj_message *answer)
{
    pj_variant variant = {.site = compilation->site, .request = compilation->request};
    memcpy(variant.parts, answer->parts, sizeof variant.parts);
    variant.handle = pj_variant_handle(&variant);
    pj_store_put(compilation->server->store, compilation->waiters->peer, &variant);
    /* Only the request that started the job, which is last, caused a compilation. */
    for (pj_exchange *waiter = compilation->waiters; waiter; waiter = waiter->next)
        send_variant(waiter, &variant, waiter->next != NULL);
}

static void deliver_other(pj_exchange *waiter, const pj_message *answer)
{
    const char *text = answer->parts[0].data;
    if (answer->kind == PJ_MESSAGE_NEED) {
        cJSON *reply = cJSON_CreateObject();
        cJSON_AddRawToObject(reply, "need", text);
        pj_http_reply(waiter, MHD_HTTP_OK, reply);
    } else if (answer->kind == PJ_MESSAGE_REJECTED) {
        pj_http_refuse(waiter, MHD_HTTP_BAD_REQUEST, answer->parts[1].data, "%s", text);
    } else {
        pj_http_refuse(waiter, MHD_HTTP_INTERNAL_SERVER_ERROR, NULL, "%s", text);
    }
}

static void on_answer(pj_job *job, const pj_message *answer)
{
    pj_compilation *compilation = (pj_compilation *)job;
    pj_server *server = compilation->server;
    server->counters.compiles += answer->kind == PJ_MESSAGE_COMPILED;
    server->counters.needs += answer->kind == PJ_MESSAGE_NEED;
    server->counters.failures += answer->kind == PJ_MESSAGE_FAILED;
    if (answer->kind == PJ_MESSAGE_COMPILED)
        deliver_code(compilation, answer);
    else
        for (pj_exchange *waiter = compilation->waiters; waiter; waiter = waiter->next)
            deliver_other(waiter, answer);

    pj_compilation **link = &server->compilations;
    while (*link != compilation)
        link = &(*link)->next;
    *link = compilation->next;
    free(compilation);
}

void pj_variants_compile(pj_server *server, pj_exchange *exchange, const pj_digest *site,
                         const pj_digest *request)
{
    for (pj_compilation *other = server->compilations; other; other = other->next) {
        if (other->waiters->peer == exchange->peer &&
            strcmp(other->request.hex, request->hex) == 0) {
            server->counters.shared++;
            exchange->next = other->waiters;
            other->waiters = exchange;
            return;
        }
    }
    pj_compilation *compilation = pj_allocated(malloc(sizeof *compilation));
    *compilation = (pj_compilation){
        .job = {.request = exchange->body, .done = on_answer},
        .server = server,
        .site = *site,
        .request = *request,
        .waiters = exchange,
        .next = server->compilations,
    };
    server->compilations = compilation;
    pj_pool_submit(&server->pool, &compilation->job);
}
