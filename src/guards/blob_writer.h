/* Assembles the programs of a guard blob; protocol/blob.h gives the format. */
#pragma once

#include "src/graph/graph.h"
#include "src/request/request.h"

typedef PJ_VEC(int64_t) pj_words;

typedef struct {
    int index;
    pj_words words;
    int registers;
} pj_program;

typedef struct {
    pj_arena *arena;
    PJ_VEC(pj_words) constants;
    PJ_VEC(pj_program *) programs; /* the first is the entry guard */
    int in_words;
} pj_blob;

/* A register or a constant. Registers of programs other than the first are numbered from
 * PJ_LOCAL_REGISTERS until the blob is written, as the entry guard may yet grow. */
typedef int64_t pj_ref;
enum { PJ_LOCAL_REGISTERS = 1 << 30 };

pj_program *pj_program_new(pj_blob *blob);

void pj_instruct_with(pj_blob *blob, pj_program *program, pj_instruction op, int count,
                      const int64_t *operands);
/* For an instruction that writes a register, which is returned. */
pj_ref pj_define_with(pj_blob *blob, pj_program *program, pj_instruction op, int count,
                      const int64_t *operands);

#define PJ_WORDS(...)                                   \
    pj_countof(((int64_t[]){__VA_ARGS__})), (int64_t[]) \
    {                                                   \
        __VA_ARGS__                                     \
    }
#define pj_instruct(blob, program, op, ...) \
    pj_instruct_with(blob, program, op, PJ_WORDS(__VA_ARGS__))
#define pj_define(blob, program, op, ...) pj_define_with(blob, program, op, PJ_WORDS(__VA_ARGS__))

pj_ref pj_constant(pj_blob *blob, pj_const_op op, int count, const int64_t *operands);
pj_ref pj_text_constant(pj_blob *blob, pj_const_op op, const char *text);
pj_ref pj_key_constant(pj_blob *blob, pj_key key);
/* For a Python bool, int, float or complex. */
pj_ref pj_number_constant(pj_blob *blob, pj_dtype dtype, const int64_t bits[2]);

/* Which programs the graph can run, by index. Call it before fusion hides sites inside kernels. */
bool *pj_blob_programs_used(const pj_blob *blob, const pj_graph *graph);
pj_words pj_blob_write(pj_blob *blob, const pj_graph *graph, bool *used, int out_words,
                       int slot_count);
