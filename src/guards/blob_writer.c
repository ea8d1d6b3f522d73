#include "src/guards/blob_writer.h"

#include <string.h>

#define AS_OPERANDS(id, operands) [PJ_I_##id] = (operands),
static const char *const operand_letters[PJ_INSTRUCTION_COUNT] = {PJ_INSTRUCTIONS(AS_OPERANDS)};

static void append(pj_arena *arena, pj_words *words, const void *source, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(int64_t)) {
        int64_t word = 0;
        memcpy(&word, (const char *)source + done,
               bytes - done < sizeof word ? bytes - done : sizeof word);
        pj_push(arena, words, word);
    }
}

static void append_record(pj_arena *arena, pj_words *words, int op, int count,
                          const int64_t *operands)
{
    pj_push(arena, words, op | (int64_t)count << PJ_RECORD_SHIFT);
    append(arena, words, operands, sizeof *operands * (size_t)count);
}

pj_program *pj_program_new(pj_blob *blob)
{
    pj_program *program = pj_new(blob->arena, pj_program);
    program->index = blob->programs.count;
    pj_push(blob->arena, &blob->programs, program);
    return program;
}

void pj_instruct_with(pj_blob *blob, pj_program *program, pj_instruction op, int count,
                      const int64_t *operands)
{
    append_record(blob->arena, &program->words, op, count, operands);
}

pj_ref pj_define_with(pj_blob *blob, pj_program *program, pj_instruction op, int count,
                      const int64_t *operands)
{
    pj_ref result = program->registers++ + (program->index ? PJ_LOCAL_REGISTERS : 0);
    pj_push(blob->arena, &program->words, op | (int64_t)(count + 1) << PJ_RECORD_SHIFT);
    pj_push(blob->arena, &program->words, result);
    append(blob->arena, &program->words, operands, sizeof *operands * (size_t)count);
    return result;
}

pj_ref pj_constant(pj_blob *blob, pj_const_op op, int count, const int64_t *operands)
{
    pj_words record = {0};
    append_record(blob->arena, &record, op, count, operands);
    pj_each (known, blob->constants)
        if (known->count == record.count &&
            memcmp(known->items, record.items, sizeof(int64_t) * (size_t)record.count) == 0)
            return ~(known - blob->constants.items);
    pj_push(blob->arena, &blob->constants, record);
    return ~(pj_ref)(blob->constants.count - 1);
}

pj_ref pj_text_constant(pj_blob *blob, pj_const_op op, const char *text)
{
    pj_words words = {0};
    pj_push(blob->arena, &words, (int64_t)strlen(text));
    append(blob->arena, &words, text, strlen(text));
    return pj_constant(blob, op, words.count, words.items);
}

pj_ref pj_key_constant(pj_blob *blob, pj_key key)
{
    return key.text ? pj_text_constant(blob, PJ_CONST_STR, key.text)
                    : pj_constant(blob, PJ_CONST_INT, 1, &key.number);
}

pj_ref pj_number_constant(pj_blob *blob, pj_dtype dtype, const int64_t bits[2])
{
    if (dtype == PJ_C128)
        return pj_constant(blob, PJ_CONST_COMPLEX, 2, bits);
    return pj_constant(blob,
                       dtype == PJ_BOOL  ? PJ_CONST_BOOL
                       : dtype == PJ_I64 ? PJ_CONST_INT
                                         : PJ_CONST_FLOAT,
                       1, bits);
}

bool *pj_blob_programs_used(const pj_blob *blob, const pj_graph *graph)
{
    bool *used = pj_new_array(blob->arena, bool, blob->programs.count);
    used[0] = true;
    pj_each (block, graph->blocks) {
        pj_each (node, (*block)->nodes) {
            if ((*node)->site)
                used[(*node)->site->program] = true;
            if ((*node)->op == PJ_OP_CALL || (*node)->op == PJ_OP_MATCH)
                used[(*node)->index] = true;
        }
    }
    return used;
}

static void write_program(pj_arena *arena, pj_words *out, const pj_program *program,
                          int64_t first_local)
{
    pj_push(arena, out, program->words.count);
    for (int at = 0; at < program->words.count;) {
        int64_t head = program->words.items[at++];
        const char *letter = operand_letters[head & ((1 << PJ_RECORD_SHIFT) - 1)];
        pj_push(arena, out, head);
        for (int64_t left = head >> PJ_RECORD_SHIFT; left > 0; left--) {
            int64_t operand = program->words.items[at++];
            bool is_local = (*letter == 'd' || *letter == 'v') && operand >= PJ_LOCAL_REGISTERS;
            pj_push(arena, out, is_local ? operand - PJ_LOCAL_REGISTERS + first_local : operand);
            letter += letter[1] != '*';
        }
    }
}

static int64_t text_index(pj_blob *blob, pj_const_op op, const char *text)
{
    return ~pj_text_constant(blob, op, text ? text : "");
}

static pj_words write_tables(pj_blob *blob, const pj_graph *graph, bool *used)
{
    pj_words words = {0};
    pj_each (each, graph->exits) {
        const pj_exit *exit = *each;
        pj_blob_exit record = {.kind = exit->kind,
                               .program = exit->snapshot->program,
                               .reason = text_index(blob, PJ_CONST_STR, exit->reason),
                               .patience = exit->patience,
                               .hint = exit->hint,
                               .code = text_index(blob, PJ_CONST_STR, exit->code),
                               .offset = exit->offset};
        if (record.program >= 0)
            used[record.program] = true;
        append(blob->arena, &words, &record, sizeof record);
    }
    pj_each (import, graph->imports) {
        pj_blob_loop record = {text_index(blob, PJ_CONST_NAMED, import->ufunc),
                               text_index(blob, PJ_CONST_STR, import->types)};
        append(blob->arena, &words, &record, sizeof record);
    }
    return words;
}

/* Native code has no use for an exit whose node was optimised away, but its recipe is checked. */
static int words_for_exits(const pj_graph *graph, int most)
{
    pj_each (exit, graph->exits) {
        int words = 0;
        pj_each (value, (*exit)->snapshot->values)
            words += pj_word_count(*value);
        most = words > most ? words : most;
    }
    return most;
}

pj_words pj_blob_write(pj_blob *blob, const pj_graph *graph, bool *used, int out_words,
                       int slot_count)
{
    pj_words tables = write_tables(blob, graph, used);
    int entry_registers = blob->programs.items[0]->registers;
    int local_registers = 0;
    for (int i = 1; i < blob->programs.count; i++)
        if (used[i] && blob->programs.items[i]->registers > local_registers)
            local_registers = blob->programs.items[i]->registers;
    pj_blob_header header = {.magic = PJ_BLOB_MAGIC,
                             .version = PJ_BLOB_VERSION,
                             .constant_count = blob->constants.count,
                             .program_count = blob->programs.count,
                             .exit_count = graph->exits.count,
                             .loop_count = graph->imports.count,
                             .entry_registers = entry_registers,
                             .register_count = entry_registers + local_registers,
                             .in_words = blob->in_words,
                             .out_words = words_for_exits(graph, out_words),
                             .slot_count = slot_count};
    pj_words out = {0};
    append(blob->arena, &out, &header, sizeof header);
    pj_each (constant, blob->constants)
        append(blob->arena, &out, constant->items, sizeof(int64_t) * (size_t)constant->count);
    pj_each (program, blob->programs)
        write_program(blob->arena, &out, used[(*program)->index] ? *program : &(pj_program){0},
                      entry_registers);
    append(blob->arena, &out, tables.items, sizeof(int64_t) * (size_t)tables.count);
    return out;
}
