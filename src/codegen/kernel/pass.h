/* Single loops along a kernel's innermost axis. */
#pragma once

#include "src/codegen/kernel/nest.h"

/* Runs the steps of a phase over a range that is not empty. */
void pj_emit_steps(pj_nest *n, int phase, pj_range range);
/* Computes and writes a phase's `per_row` terms: those of a range of columns, or of the one row if
 * the kernel folds across lanes. */
void pj_emit_row_terms(pj_nest *n, int phase, pj_range columns);
