/* Matrix products. */
#pragma once

#include "src/codegen/fragment.h"

/* Emits a KERNEL node that stands for a MATMUL. */
void pj_emit_product(pj_fragment_state *f, const pj_node *node);
