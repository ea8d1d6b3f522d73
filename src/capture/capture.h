/* Turns bytecode into a graph by interpreting it over abstract values. */
#pragma once

#include "src/guards/trace.h"

/* The pruned graph of the fragment that starts at the request's frame. It is void if `guards`
 * then holds needs. */
pj_graph *pj_capture_fragment(pj_arena *arena, const pj_request *request, pj_guards *guards);
