/* Code for the kernels that src/fuse plans. */
#pragma once

#include "src/codegen/fragment.h"

/* Emits a KERNEL node where the fragment's builder stands. */
void pj_emit_kernel(pj_fragment_state *f, const pj_node *node);
