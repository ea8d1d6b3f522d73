/* Debugging requests: the worker plays the client for a function given as text. */
#pragma once

#include "daemon/message.h"
#include "src/compile.h"

/* As pj_compile, but the result is never a `need`. */
bool pj_compile_source(pj_arena *arena, pj_bytes body, pj_compiled *result, pj_error *error);
