/* Reading a request's JSON, as far as the server needs to. The compiler checks the rest. */
#pragma once

#include <cJSON.h>

#include "daemon/digest.h"
#include "src/support/error.h"

/* A JSON object, which the caller owns, or NULL. The body has a NUL after it. */
cJSON *pj_body_parse(pj_bytes body, pj_error *error);

/* Whether this is a debugging request, with Python text in place of bytecode and facts. */
bool pj_body_has_source(const cJSON *json);

/* The build that the client names, if that is not ours. */
const char *pj_body_foreign_build(const cJSON *json);

/* Hashes `client`, `key` and `offset` with this machine's processor. */
bool pj_body_site(const cJSON *json, pj_digest *site, pj_error *error);
/* For a request with `source`, whose text is its own site. */
pj_digest pj_source_site(pj_bytes body);
