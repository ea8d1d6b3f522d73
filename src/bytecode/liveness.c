/* Finds the variables that may yet be read at each instruction. */
#include "src/bytecode/passes.h"

#include <string.h>

static void set_bit(uint64_t *bits, int index)
{
    bits[index / 64] |= UINT64_C(1) << (index % 64);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* pandas and numexpr look up the names in an expression string among their caller's variables. */
static bool inspects_frame(const pj_instr *instr)
{
    static const char *const globals[] = {"locals",  "vars",       "dir",       "eval",
                                          "exec",    "breakpoint", "_getframe", "currentframe",
                                          "numexpr", "ne",         NULL};
    static const char *const attributes[] = {"_getframe", "currentframe", "f_locals", "set_trace",
                                             "query",     "eval",         NULL};
    return (instr->op == PJ_BC_GLOBAL && is_among(instr->name, globals)) ||
           (instr->op == PJ_BC_ATTR && is_among(instr->name, attributes));
}

static void find_always_live(pj_code *code, uint64_t *live)
{
    pj_each (instr, code->instrs) {
        code->inspects_frame |= inspects_frame(instr);
        if (instr->op == PJ_BC_MAKE_CELL || instr->op == PJ_BC_LOAD_CELL ||
            instr->op == PJ_BC_STORE_CELL)
            set_bit(live, instr->arg);
        /* super() takes the first argument from the frame. */
        if (instr->op == PJ_BC_GLOBAL && code->positional_count &&
            strcmp(instr->name, "super") == 0)
            set_bit(live, 0);
    }
    int first = code->inspects_frame ? 0 : code->variable_count - code->free_count;
    for (int i = first; i < code->variable_count; i++)
        set_bit(live, i);
}

/* One word of what is live before an instruction, from what is known to be live after it. */
static uint64_t live_before(const pj_code *code, int index, int word)
{
    const pj_instr *instrs = code->instrs.items;
    const pj_instr *instr = &instrs[index];
    uint64_t live = 0;
    for (int edge = 0; edge < 2; edge++) {
        int next = pj_successor(code, index, edge);
        if (next >= 0)
            live |= instrs[next].live[word];
    }
    bool reads = instr->op == PJ_BC_LOAD || instr->op == PJ_BC_TAKE || instr->op == PJ_BC_DELETE;
    if ((reads || instr->op == PJ_BC_STORE) && instr->arg / 64 == word) {
        uint64_t bit = UINT64_C(1) << (instr->arg % 64);
        live = reads ? live | bit : live & ~bit;
    }
    return instr->protected ? live | instrs[instr->handler].live[word] : live;
}

void pj_code_find_live(pj_arena *arena, pj_code *code)
{
    int words = code->variable_count / 64 + 1;
    uint64_t *always = pj_new_array(arena, uint64_t, words);
    find_always_live(code, always);

    uint64_t *sets = pj_new_array(arena, uint64_t, (size_t)words *(size_t)code->instrs.count);
    for (int i = 0; i < code->instrs.count; i++)
        code->instrs.items[i].live = &sets[(size_t)i * (size_t)words];
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = code->instrs.count - 1; i >= 0; i--) {
            uint64_t *set = &sets[(size_t)i * (size_t)words];
            for (int word = 0; word < words; word++) {
                uint64_t live = always[word] | live_before(code, i, word);
                changed |= live != set[word];
                set[word] = live;
            }
        }
    }
}
