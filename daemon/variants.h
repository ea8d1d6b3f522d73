/* Answering with compiled code, from the store or from a worker. */
#pragma once

#include "daemon/server.h"

/* Replies with the handle and guards of each variant of a site. */
void pj_variants_list(pj_server *server, pj_exchange *exchange, const pj_digest *site);

/* Replies with a stored variant. False, and no reply, if there is none. */
bool pj_variants_recall(pj_server *server, pj_exchange *exchange, pj_store_index index,
                        const char *digest);

/* Replies once a worker has answered. Equal requests of one user share a job. */
void pj_variants_compile(pj_server *server, pj_exchange *exchange, const pj_digest *site,
                         const pj_digest *request);
