/* The compiler's front door: a request in, a reply out. It knows nothing of sockets or storage. */
#pragma once

#include <cJSON.h>
#include <stdint.h>

#include "src/support/arena.h"
#include "src/support/error.h"

typedef struct {
    cJSON *need; /* if set, the caller owns it and nothing else is: the facts to send next time */
    const uint8_t *guards, *image;
    size_t guards_size, image_size; /* a fragment without native work has no image */
    const char *graph, *llvm;       /* listings, if the request says "debug": true */
} pj_compiled;

/* Once per process, with the embedded interpreter running and able to import NumPy. */
bool pj_compiler_start(pj_error *error);

/* The result's bytes and text live in `arena`. */
bool pj_compile(pj_arena *arena, const cJSON *request, pj_compiled *result, pj_error *error);
