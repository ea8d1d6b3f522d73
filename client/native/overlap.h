/* Assignments whose target shares memory with what they read. */
#pragma once

#include "client/native/tasks.h"

/* Whether writing the target directly could change an element that is yet to be read. */
bool pj_has_hazard(const pj_overlap *overlap);

/* Runs the job's kernel as if it read everything first. False, with nothing written, if memory ran
 * out. */
bool pj_run_with_detours(pj_job *job);
