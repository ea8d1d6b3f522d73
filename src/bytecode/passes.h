/* The steps of pj_code_read, in order. Errors name the field `instructions`. */
#pragma once

#include "src/bytecode/bytecode.h"
#include "src/support/json.h"

enum {
    PJ_MAX_INSTRUCTIONS = 1 << 17,
    PJ_MAX_OFFSET = 1 << 24, /* bounds an instruction's argument too */
    PJ_MAX_VARIABLES = 1 << 12,
    PJ_MAX_STACK = 1 << 16,
    PJ_GROUP_STACK = 2, /* how far a group may rise above CPython's own stack size */
};

typedef PJ_VEC(const char *) pj_names;

/* Fills `instrs` from CPython's instructions, with every index in range. */
bool pj_code_translate(pj_arena *arena, pj_code *code, const pj_json *instructions,
                       const pj_names *names, int python_minor);

/* The first instruction at or after `offset`, or the count of instructions. */
int pj_code_seek(const pj_code *code, int offset);

/* The start of the group at exactly `offset`, or -1. */
int pj_code_group(const pj_code *code, int offset);

/* Sets `depth`. */
bool pj_code_check_stack(pj_arena *arena, pj_code *code, const pj_json *instructions);

/* Sets `live` and `inspects_frame`. */
void pj_code_find_live(pj_arena *arena, pj_code *code);

/* Sets `order`, `loop_end` and `joins`. */
void pj_code_find_loops(pj_arena *arena, pj_code *code);

/* Where control goes without an exception: edge 0 falls through and edge 1 jumps. -1 for neither.
 */
static inline int pj_successor(const pj_code *code, int index, int edge)
{
    const pj_instr *instr = &code->instrs.items[index];
    if (edge)
        return instr->target;
    return instr->ends ? -1 : index + 1;
}
