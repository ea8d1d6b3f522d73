/* From a fused graph to a shared object for this machine. */
#pragma once

#include "src/graph/graph.h"

typedef struct {
    const uint8_t *bytes; /* in the graph's arena */
    size_t size;
    int slot_count;
    int out_words;
} pj_image;

/* Once per process. */
bool pj_codegen_start(pj_error *error);

/* May add imports and exits to the graph. If `listing` is set, the optimised LLVM IR goes there. */
bool pj_codegen(pj_graph *graph, FILE *listing, pj_image *image, pj_error *error);
