/* What each method and path does. docs/protocol.md describes them. */
#pragma once

#include "daemon/server.h"

void pj_route(pj_server *server, pj_exchange *exchange);
