/* A kernel's body: a function for the launcher to call, or code in the fragment itself. */
#pragma once

#include "protocol/launch.h"
#include "src/codegen/kernel/events.h"
#include "src/codegen/kernel/nest.h"

typedef struct {
    const pj_events *events;
    pj_function function; /* its emitter is the one to use, in either case */
    pj_task_values task;

    LLVMValueRef arguments; /* NULL for code in the fragment */
    PJ_VEC(LLVMValueRef) passed;
    PJ_VEC(LLVMValueRef) received;
} pj_body;

/* The values of a pj_launch's fields. */
typedef struct {
    LLVMValueRef rows, columns, depth, cost, scratch_bytes, partial_bytes, overlap;
    int64_t flags;
} pj_launch_values;

/* Starts a body for this launch, in the fragment if `in_place`, where its extents are constants. */
void pj_body_begin(pj_body *body, const pj_events *events, const pj_launch_values *launch,
                   bool in_place);
/* A value of the fragment, for use in the body. Call it before the body's first branch. */
LLVMValueRef pj_body_import(pj_body *body, LLVMValueRef value);
/* Goes back to the fragment, runs the body and acts on its events. */
void pj_body_end(pj_body *body, const pj_launch_values *launch);

/* Stores a word at a byte offset. */
void pj_set_field(pj_emitter *e, LLVMValueRef record, size_t offset, LLVMValueRef value);
