#include "daemon/body.h"

#include <string.h>

#include "protocol/paths.h"
#include "protocol/target.h"
#include "src/support/arena.h"
#include "src/support/json.h"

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

/* Asked once, because a virtual machine traps the question. */
static pj_bytes processor(void)
{
    static char identity[PJ_CPU_IDENTITY_SIZE];
    if (!*identity)
        pj_cpu_identity(identity);
    return pj_text_bytes(identity);
}

static pj_bytes read_text(const pj_json *object, const char *key)
{
    return pj_text_bytes(pj_json_string(pj_json_field(object, key)));
}

bool pj_body_site(const cJSON *json, pj_digest *site, pj_error *error)
{
    pj_json root = pj_json_root(json, "", error), client = pj_json_field(&root, "client");
    if (!pj_json_given(client))
        return pj_reject(error, "client", "the request has neither client nor source");
    pj_bytes build = read_text(&client, "build");
    pj_bytes python = read_text(&client, "python");
    pj_bytes numpy = read_text(&client, "numpy");
    pj_bytes key = read_text(&root, "key");
    int64_t offset = pj_json_int(pj_json_field(&root, "offset"), 0, INT32_MAX);
    pj_json forced = pj_json_field(&client, "forced_exit");
    int64_t numbers[] = {offset, pj_json_given(forced) ? pj_json_int(forced, 0, INT32_MAX) : -1};
    pj_bytes parts[] = {build, python, numpy, key, {numbers, sizeof numbers}, processor()};
    *site = pj_digest_parts(parts, pj_countof(parts));
    return pj_json_ok(root);
}

pj_digest pj_source_site(pj_bytes body)
{
    pj_bytes parts[] = {pj_text_bytes(pj_build_id), processor(), body};
    return pj_digest_parts(parts, pj_countof(parts));
}
