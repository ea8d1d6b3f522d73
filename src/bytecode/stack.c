/* Finds the depth of the stack at each instruction, and checks that it stays in bounds. */
#include "src/bytecode/passes.h"

/* An instruction reaches `pops` items down, and leaves `pushes` in their place. */
typedef struct {
    int pops, pushes;
} stack_effect;

static stack_effect effect_of(const pj_instr *instr, bool jumps)
{
    int arg = instr->arg;
    switch (instr->op) {
    case PJ_BC_NOP:
    case PJ_BC_DELETE:
    case PJ_BC_MAKE_CELL:
    case PJ_BC_FREE_VARS:
    case PJ_BC_JUMP:
    case PJ_BC_COUNT:
        break;
    case PJ_BC_CONST:
    case PJ_BC_INT:
    case PJ_BC_NAMED:
    case PJ_BC_PUSH_NULL:
    case PJ_BC_LOAD:
    case PJ_BC_TAKE:
    case PJ_BC_LOAD_CELL:
    case PJ_BC_GLOBAL:
    case PJ_BC_GENERATOR:
        return (stack_effect){0, 1};
    case PJ_BC_STORE:
    case PJ_BC_STORE_CELL:
    case PJ_BC_STORE_GLOBAL:
    case PJ_BC_POP:
    case PJ_BC_BRANCH:
    case PJ_BC_BRANCH_NONE:
    case PJ_BC_RETURN:
        return (stack_effect){1, 0};
    case PJ_BC_ATTR:
    case PJ_BC_UNARY:
    case PJ_BC_NOT:
    case PJ_BC_TO_BOOL:
    case PJ_BC_LIST_TO_TUPLE:
    case PJ_BC_ITER:
    case PJ_BC_SPECIAL:
    case PJ_BC_YIELD:
        return (stack_effect){1, 1};
    case PJ_BC_ITEM:
    case PJ_BC_BINARY:
    case PJ_BC_INPLACE:
    case PJ_BC_IS:
    case PJ_BC_IN:
    case PJ_BC_FUNCTION_ATTR:
        return (stack_effect){2, 1};
    case PJ_BC_STORE_ATTR:
        return (stack_effect){2, 0};
    case PJ_BC_SUPER_ATTR:
        return (stack_effect){3, 1};
    case PJ_BC_STORE_ITEM:
        return (stack_effect){3, 0};
    case PJ_BC_SLICE:
    case PJ_BC_TUPLE:
    case PJ_BC_LIST:
        return (stack_effect){arg, 1};
    case PJ_BC_DICT:
        return (stack_effect){2 * arg, 1};
    case PJ_BC_KEYED_DICT:
        return (stack_effect){arg + 1, 1};
    case PJ_BC_APPEND:
    case PJ_BC_EXTEND:
    case PJ_BC_DICT_UPDATE:
    case PJ_BC_DICT_MERGE:
        return (stack_effect){arg + 1, arg};
    case PJ_BC_DICT_ADD:
        return (stack_effect){arg + 2, arg};
    case PJ_BC_UNPACK:
        return (stack_effect){1, arg};
    case PJ_BC_UNPACK_STAR:
        return (stack_effect){1, (arg & 255) + 1 + (arg >> 8)};
    case PJ_BC_COPY:
        return (stack_effect){arg, arg + 1};
    case PJ_BC_SWAP:
        return (stack_effect){arg, arg};
    case PJ_BC_BRANCH_OR_POP:
        return (stack_effect){1, jumps};
    case PJ_BC_NEXT:
        return (stack_effect){1, jumps ? 0 : 2};
    case PJ_BC_CALL:
    case PJ_BC_CALL_KW:
        return (stack_effect){2 + arg + (instr->op == PJ_BC_CALL_KW), 1};
    case PJ_BC_CALL_EX:
        return (stack_effect){3 + arg, 1};
    case PJ_BC_FUNCTION:
        return (stack_effect){1 + __builtin_popcount((unsigned)arg), 1};
    case PJ_BC_OPAQUE:
        return arg < 0 ? (stack_effect){-arg, 0} : (stack_effect){0, arg};
    }
    return (stack_effect){0, 0};
}

bool pj_code_check_stack(pj_arena *arena, pj_code *code, const pj_json *instructions)
{
    pj_instr *instrs = code->instrs.items;
    int *pending = pj_new_array(arena, int, code->instrs.count);
    int pending_count = 1;
    instrs[0].depth = 0;
    while (pending_count) {
        int index = pending[--pending_count];
        const pj_instr *instr = &instrs[index];
        for (int edge = 0; edge < 2; edge++) {
            stack_effect effect = effect_of(instr, edge);
            int depth = instr->depth - effect.pops + effect.pushes;
            if (instr->depth < effect.pops || depth > code->stack_size)
                return pj_json_reject(
                    *instructions, "the stack %s at offset %d",
                    instr->depth < effect.pops ? "underflows" : "passes stack_size", instr->offset);
            int next = pj_successor(code, index, edge);
            if (next < 0 || instrs[next].depth == depth)
                continue;
            if (instrs[next].depth >= 0)
                return pj_json_reject(*instructions,
                                      "the stack is both %d and %d deep at offset %d",
                                      instrs[next].depth, depth, instrs[next].offset);
            instrs[next].depth = depth;
            pending[pending_count++] = next;
        }
    }
    return true;
}
