/* The hashes that name sites, requests and compiled code. */
#pragma once

#include <cJSON.h>

#include "daemon/message.h"

enum { PJ_DIGEST_BYTES = 20 };

typedef struct {
    char hex[2 * PJ_DIGEST_BYTES + 1];
} pj_digest;

pj_digest pj_digest_parts(const pj_bytes *parts, int count);

/* Covers `scope` and the value, but not the value's white space. */
pj_digest pj_digest_json(const pj_digest *scope, const cJSON *json);
