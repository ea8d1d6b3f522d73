#include "daemon/body.h"

#include <string.h>

#include "protocol/paths.h"
#include "protocol/target.h"
#include "src/support/arena.h"

static void reject_syntax(const char *text, const char *fault, pj_error *error)
{
    int line = 1;
    const char *line_start = text;
    for (const char *next = text; next < fault; next++) {
        if (*next == '\n') {
            line++;
            line_start = next + 1;
        }
    }
    pj_reject(error, "body", "the body is not valid JSON, near line %d, column %d", line,
              (int)(fault - line_start) + 1);
}

cJSON *pj_body_parse(pj_bytes body, pj_error *error)
{
    const char *end = body.data;
    cJSON *json = cJSON_ParseWithLengthOpts(body.data, body.size + 1, &end, true);
    if (cJSON_IsObject(json))
        return json;
    if (json || body.size == 0)
        pj_reject(error, "body", "the body must be a JSON object");
    else
        reject_syntax(body.data, end, error);
    cJSON_Delete(json);
    return NULL;
}

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

bool pj_body_has_source(const cJSON *json)
{
    return member(json, "source") != NULL;
}

const char *pj_body_foreign_build(const cJSON *json)
{
    const char *build = cJSON_GetStringValue(member(member(json, "client"), "build"));
    return build && strcmp(build, pj_build_id) != 0 ? build : NULL;
}

/* `field` is a path that ends in the member's name. */
static pj_bytes read_text(const cJSON *object, const char *field, pj_error *error)
{
    const char *dot = strrchr(field, '.');
    const char *text = cJSON_GetStringValue(member(object, dot ? dot + 1 : field));
    if (!text)
        pj_reject(error, field, "%s must be a string", field);
    return pj_text_bytes(text);
}

/* Asked once, because a virtual machine traps the question. */
static pj_bytes processor(void)
{
    static char identity[PJ_CPU_IDENTITY_SIZE];
    if (!*identity)
        pj_cpu_identity(identity);
    return pj_text_bytes(identity);
}

bool pj_body_site(const cJSON *json, pj_digest *site, pj_error *error)
{
    const cJSON *client = member(json, "client"), *offset = member(json, "offset");
    if (!cJSON_IsObject(client))
        return pj_reject(error, "client",
                         "client must be an object with build, python and numpy "
                         "(only a request with source needs none)");
    static const char *const client_fields[] = {"client.build", "client.python", "client.numpy"};
    pj_bytes parts[pj_countof(client_fields) + 3];
    int count = 0;
    for (int i = 0; i < pj_countof(client_fields); i++)
        parts[count++] = read_text(client, client_fields[i], error);
    parts[count++] = read_text(json, "key", error);
    if (!cJSON_IsNumber(offset) || offset->valueint < 0 || offset->valueint != offset->valuedouble)
        return pj_reject(error, "offset", "offset must be a whole number, 0 or more");
    parts[count++] = (pj_bytes){&offset->valueint, sizeof offset->valueint};
    parts[count++] = processor();
    *site = pj_digest_parts(parts, count);
    return error->kind == PJ_ERR_NONE;
}

pj_digest pj_source_site(pj_bytes body)
{
    pj_bytes parts[] = {pj_text_bytes(pj_build_id), processor(), body};
    return pj_digest_parts(parts, pj_countof(parts));
}
