#include "daemon/digest.h"

#include <sodium.h>

typedef crypto_generichash_state hasher;

static void start(hasher *state)
{
    crypto_generichash_init(state, NULL, 0, PJ_DIGEST_BYTES);
}

static void add_raw(hasher *state, const void *data, size_t size)
{
    crypto_generichash_update(state, data, size);
}

/* The size goes first, so that no two sequences of parts give the same stream. */
static void add_part(hasher *state, pj_bytes part)
{
    uint32_t size = (uint32_t)part.size;
    add_raw(state, &size, sizeof size);
    add_raw(state, part.data, part.size);
}

static pj_digest finish(hasher *state)
{
    unsigned char bytes[PJ_DIGEST_BYTES];
    crypto_generichash_final(state, bytes, sizeof bytes);
    pj_digest digest;
    sodium_bin2hex(digest.hex, sizeof digest.hex, bytes, sizeof bytes);
    return digest;
}

pj_digest pj_digest_parts(const pj_bytes *parts, int count)
{
    hasher state;
    start(&state);
    for (int i = 0; i < count; i++)
        add_part(&state, parts[i]);
    return finish(&state);
}

static void add_json(hasher *state, const cJSON *json)
{
    const uint8_t type = (uint8_t)json->type, end = cJSON_Invalid;
    add_raw(state, &type, sizeof type);
    if (json->string)
        add_part(state, pj_text_bytes(json->string));
    if (cJSON_IsString(json))
        add_part(state, pj_text_bytes(json->valuestring));
    if (cJSON_IsNumber(json))
        add_raw(state, &json->valuedouble, sizeof json->valuedouble);
    for (const cJSON *child = json->child; child; child = child->next)
        add_json(state, child);
    add_raw(state, &end, sizeof end);
}

pj_digest pj_digest_json(const pj_digest *scope, const cJSON *json)
{
    hasher state;
    start(&state);
    add_part(&state, pj_text_bytes(scope->hex));
    add_json(&state, json);
    return finish(&state);
}
