/* Turns each of CPython's instructions into a group of ours. */
#include "src/bytecode/passes.h"

#include <stdlib.h>
#include <string.h>

typedef struct translator translator;

typedef struct {
    const char *name;
    int first_minor, last_minor; /* the releases of Python 3 that have it */
    void (*translate)(translator *t);
    pj_opcode op; /* these two mean what `translate` says */
    int arg;
} opname;

struct translator {
    pj_arena *arena;
    pj_code *code;
    const pj_names *names;
    int minor;

    /* The instruction at hand. */
    const opname *opname;
    pj_json arg_json;
    int arg;

    /* Its group. */
    int offset;
    bool started;
    bool awaits_call; /* the next instruction belongs to it too */
    bool has_keywords;
};

static pj_instr *emit(translator *t, pj_opcode op, int arg)
{
    pj_push(t->arena, &t->code->instrs,
            (pj_instr){.op = op,
                       .arg = arg,
                       .target = -1,
                       .offset = t->offset,
                       .starts = !t->started,
                       .ends = op == PJ_BC_JUMP || op == PJ_BC_RETURN,
                       .depth = -1,
                       .order = -1,
                       .loop_end = -1});
    t->started = true;
    return &t->code->instrs.items[t->code->instrs.count - 1];
}

static bool check_arg(translator *t, bool holds)
{
    return holds ||
           pj_json_reject(t->arg_json, "%d is out of range for %s", t->arg, t->opname->name);
}

static void emit_named(translator *t, pj_opcode op, int index)
{
    if (check_arg(t, index < t->names->count))
        emit(t, op, 0)->name = t->names->items[index];
}

static void emit_variable(translator *t, pj_opcode op, int index)
{
    if (check_arg(t, index < t->code->variable_count))
        emit(t, op, index);
}

static pj_instr *emit_opaque(translator *t, int effect)
{
    pj_instr *instr = emit(t, PJ_BC_OPAQUE, effect);
    instr->name = t->opname->name;
    return instr;
}

/* Pairs the callable on top with a NULL, which went below it before 3.13. */
static void emit_null(translator *t)
{
    emit(t, PJ_BC_PUSH_NULL, 0);
    if (t->minor < 13)
        emit(t, PJ_BC_SWAP, 2);
}

/* The table's op and arg. */
static void fixed(translator *t)
{
    emit(t, t->opname->op, t->opname->arg);
}

/* The table's op, and CPython's argument: as it is, or as a flag, depth, name or variable. */
static void same(translator *t)
{
    emit(t, t->opname->op, t->arg);
}

static void flag(translator *t)
{
    if (check_arg(t, t->arg <= 1))
        same(t);
}

static void deep(translator *t)
{
    if (check_arg(t, t->arg >= 1))
        same(t);
}

static void named(translator *t)
{
    emit_named(t, t->opname->op, t->arg);
}

static void variable(translator *t)
{
    emit_variable(t, t->opname->op, t->arg);
}

/* The table's arg is the second op. */
static void two_variables(translator *t)
{
    emit_variable(t, t->opname->op, t->arg >> 4);
    emit_variable(t, (pj_opcode)t->opname->arg, t->arg & 15);
}

/* The target stays an offset until link_jumps. */
static void jump(translator *t)
{
    emit(t, t->opname->op, t->opname->arg)->target = t->arg;
}

static void sliced(translator *t)
{
    emit(t, PJ_BC_SLICE, 2);
    fixed(t);
}

/* The table's arg is the stack effect. */
static void opaque(translator *t)
{
    emit_opaque(t, t->opname->arg);
}

static void opaque_popping(translator *t)
{
    emit_opaque(t, t->opname->arg - t->arg);
}

static void raises(translator *t)
{
    emit_opaque(t, 0)->ends = true;
}

static void format_value(translator *t)
{
    emit_opaque(t, t->arg & 4 ? -1 : 0);
}

static void build_interpolation(translator *t)
{
    emit_opaque(t, -1 - (t->arg & 1));
}

static void send(translator *t)
{
    bool jump_pops = t->minor == 11;
    emit_opaque(t, -jump_pops)->target = t->arg;
    if (jump_pops)
        emit(t, PJ_BC_PUSH_NULL, 0);
}

static void load_const(translator *t)
{
    if (check_arg(t, t->arg < t->code->const_count))
        emit(t, PJ_BC_CONST, t->arg);
}

static void return_const(translator *t)
{
    load_const(t);
    emit(t, PJ_BC_RETURN, 0);
}

static void load_common_constant(translator *t)
{
    static const char *const names[] = {"builtins.AssertionError", "builtins.NotImplementedError",
                                        "builtins.tuple", "builtins.all", "builtins.any"};
    if (check_arg(t, t->arg < pj_countof(names)))
        emit(t, PJ_BC_NAMED, 0)->name = names[t->arg];
}

static void load_global(translator *t)
{
    emit_named(t, PJ_BC_GLOBAL, t->arg >> 1);
    if (t->arg & 1)
        emit_null(t);
}

static void load_method(translator *t)
{
    emit_named(t, PJ_BC_ATTR, t->arg);
    emit_null(t);
}

static void load_attr(translator *t)
{
    bool has_flag = t->minor >= 12;
    emit_named(t, PJ_BC_ATTR, t->arg >> has_flag);
    if (has_flag && (t->arg & 1))
        emit_null(t);
}

static void load_super_attr(translator *t)
{
    emit_named(t, PJ_BC_SUPER_ATTR, t->arg >> 2);
    if (t->arg & 1)
        emit_null(t);
}

/* A `with` is one group up to its call of __enter__, as before 3.14, and so one graph break. */
static void load_special(translator *t)
{
    static const char *const names[] = {"__enter__", "__exit__", "__aenter__", "__aexit__"};
    if (check_arg(t, t->arg < pj_countof(names)))
        emit(t, PJ_BC_SPECIAL, 0)->name = names[t->arg];
    emit_null(t);
    t->awaits_call = true;
}

/* manager -- its bound __exit__, the result of its __enter__ */
static void before_with(translator *t)
{
    emit(t, PJ_BC_COPY, 1);
    emit(t, PJ_BC_SPECIAL, 0)->name = "__enter__";
    emit(t, PJ_BC_SWAP, 2);
    emit(t, PJ_BC_SPECIAL, 0)->name = "__exit__";
    emit(t, PJ_BC_SWAP, 2);
    emit_null(t);
    emit(t, PJ_BC_CALL, 0);
}

static void binary_op(translator *t)
{
    /* CPython lists these, then their augmented forms, then since 3.14 the subscript. */
    static const pj_operator operators[] = {
        PJ_OPERATOR_ADD,         PJ_OPERATOR_AND,      PJ_OPERATOR_FLOOR_DIVIDE,
        PJ_OPERATOR_LEFT_SHIFT,  PJ_OPERATOR_MATMUL,   PJ_OPERATOR_MULTIPLY,
        PJ_OPERATOR_REMAINDER,   PJ_OPERATOR_OR,       PJ_OPERATOR_POWER,
        PJ_OPERATOR_RIGHT_SHIFT, PJ_OPERATOR_SUBTRACT, PJ_OPERATOR_DIVIDE,
        PJ_OPERATOR_XOR};
    int count = pj_countof(operators);
    if (t->minor >= 14 && t->arg == 2 * count)
        emit(t, PJ_BC_ITEM, 0);
    else if (check_arg(t, t->arg < 2 * count))
        emit(t, t->arg < count ? PJ_BC_BINARY : PJ_BC_INPLACE, (int)operators[t->arg % count]);
}

static void compare_op(translator *t)
{
    static const pj_operator operators[] = {PJ_OPERATOR_LESS,    PJ_OPERATOR_LESS_EQUAL,
                                            PJ_OPERATOR_EQUAL,   PJ_OPERATOR_NOT_EQUAL,
                                            PJ_OPERATOR_GREATER, PJ_OPERATOR_GREATER_EQUAL};
    int flag_bits = t->minor == 11 ? 0 : t->minor == 12 ? 4 : 5;
    if (check_arg(t, t->arg >> flag_bits < pj_countof(operators)))
        emit(t, PJ_BC_BINARY, (int)operators[t->arg >> flag_bits]);
    if (t->minor >= 13 && (t->arg & 16))
        emit(t, PJ_BC_TO_BOOL, 0);
}

static void intrinsic(translator *t)
{
    enum { UNARY_POSITIVE = 5, LIST_TO_TUPLE = 6 };
    if (t->arg == UNARY_POSITIVE)
        emit(t, PJ_BC_UNARY, PJ_OPERATOR_POSITIVE);
    else if (t->arg == LIST_TO_TUPLE)
        emit(t, PJ_BC_LIST_TO_TUPLE, 0);
    else
        emit_opaque(t, 0);
}

static void build_slice(translator *t)
{
    if (check_arg(t, t->arg == 2 || t->arg == 3))
        emit(t, PJ_BC_SLICE, t->arg);
}

static void make_function(translator *t)
{
    if (check_arg(t, t->arg < (t->minor < 13 ? 2 * PJ_FUNCTION_CLOSURE : 1)))
        emit(t, PJ_BC_FUNCTION, t->arg);
}

static void set_function_attribute(translator *t)
{
    if (check_arg(t, __builtin_popcount((unsigned)t->arg) == 1 && t->arg <= PJ_FUNCTION_ANNOTATE))
        emit(t, PJ_BC_FUNCTION_ATTR, t->arg);
}

static void precall(translator *t)
{
    t->awaits_call = true;
}

static void kw_names(translator *t)
{
    load_const(t);
    t->has_keywords = t->awaits_call = true;
}

static void call(translator *t)
{
    emit(t, t->has_keywords ? PJ_BC_CALL_KW : PJ_BC_CALL, t->arg);
    t->has_keywords = t->awaits_call = false;
}

static void call_ex(translator *t)
{
    emit(t, PJ_BC_CALL_EX, t->minor >= 14 || (t->arg & 1));
}

/* Sorted by name. */
static const opname opnames[] = {
    {"ASYNC_GEN_WRAP", 11, 11, opaque, PJ_BC_OPAQUE, 0},
    {"BEFORE_ASYNC_WITH", 11, 13, opaque, PJ_BC_OPAQUE, 1},
    {"BEFORE_WITH", 11, 13, .translate = before_with},
    {"BINARY_OP", 11, 14, .translate = binary_op},
    {"BINARY_SLICE", 12, 14, sliced, PJ_BC_ITEM, 0},
    {"BINARY_SUBSCR", 11, 13, fixed, PJ_BC_ITEM, 0},
    {"BUILD_CONST_KEY_MAP", 11, 13, same, PJ_BC_KEYED_DICT, 0},
    {"BUILD_INTERPOLATION", 14, 14, .translate = build_interpolation},
    {"BUILD_LIST", 11, 14, same, PJ_BC_LIST, 0},
    {"BUILD_MAP", 11, 14, same, PJ_BC_DICT, 0},
    {"BUILD_SET", 11, 14, opaque_popping, PJ_BC_OPAQUE, 1},
    {"BUILD_SLICE", 11, 14, .translate = build_slice},
    {"BUILD_STRING", 11, 14, opaque_popping, PJ_BC_OPAQUE, 1},
    {"BUILD_TEMPLATE", 14, 14, opaque, PJ_BC_OPAQUE, -1},
    {"BUILD_TUPLE", 11, 14, same, PJ_BC_TUPLE, 0},
    {"CALL", 11, 14, .translate = call},
    {"CALL_FUNCTION_EX", 11, 14, .translate = call_ex},
    {"CALL_INTRINSIC_1", 12, 14, .translate = intrinsic},
    {"CALL_INTRINSIC_2", 12, 14, opaque, PJ_BC_OPAQUE, -1},
    {"CALL_KW", 13, 14, same, PJ_BC_CALL_KW, 0},
    {"CHECK_EG_MATCH", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"CHECK_EXC_MATCH", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"CLEANUP_THROW", 12, 14, opaque, PJ_BC_OPAQUE, -1},
    {"COMPARE_OP", 11, 14, .translate = compare_op},
    {"CONTAINS_OP", 11, 14, flag, PJ_BC_IN, 0},
    {"CONVERT_VALUE", 13, 14, opaque, PJ_BC_OPAQUE, 0},
    {"COPY", 11, 14, deep, PJ_BC_COPY, 0},
    {"COPY_FREE_VARS", 11, 14, fixed, PJ_BC_FREE_VARS, 0},
    {"DELETE_ATTR", 11, 14, opaque, PJ_BC_OPAQUE, -1},
    {"DELETE_DEREF", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"DELETE_FAST", 11, 14, variable, PJ_BC_DELETE, 0},
    {"DELETE_GLOBAL", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"DELETE_NAME", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"DELETE_SUBSCR", 11, 14, opaque, PJ_BC_OPAQUE, -2},
    {"DICT_MERGE", 11, 14, deep, PJ_BC_DICT_MERGE, 0},
    {"DICT_UPDATE", 11, 14, deep, PJ_BC_DICT_UPDATE, 0},
    {"END_ASYNC_FOR", 11, 14, opaque, PJ_BC_OPAQUE, -2},
    {"END_FOR", 12, 14, fixed, PJ_BC_POP, 0},
    {"END_SEND", 12, 14, opaque, PJ_BC_OPAQUE, -1},
    {"FORMAT_SIMPLE", 13, 14, opaque, PJ_BC_OPAQUE, 0},
    {"FORMAT_VALUE", 11, 12, .translate = format_value},
    {"FORMAT_WITH_SPEC", 13, 14, opaque, PJ_BC_OPAQUE, -1},
    {"FOR_ITER", 11, 14, jump, PJ_BC_NEXT, 0},
    {"GET_AITER", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"GET_ANEXT", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"GET_AWAITABLE", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"GET_ITER", 11, 14, fixed, PJ_BC_ITER, 0},
    {"GET_LEN", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"GET_YIELD_FROM_ITER", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"IMPORT_FROM", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"IMPORT_NAME", 11, 14, opaque, PJ_BC_OPAQUE, -1},
    {"IMPORT_STAR", 11, 11, opaque, PJ_BC_OPAQUE, -1},
    {"IS_OP", 11, 14, flag, PJ_BC_IS, 0},
    {"JUMP_BACKWARD", 11, 14, jump, PJ_BC_JUMP, 0},
    {"JUMP_BACKWARD_NO_INTERRUPT", 11, 14, jump, PJ_BC_JUMP, 0},
    {"JUMP_FORWARD", 11, 14, jump, PJ_BC_JUMP, 0},
    {"JUMP_IF_FALSE_OR_POP", 11, 11, jump, PJ_BC_BRANCH_OR_POP, false},
    {"JUMP_IF_TRUE_OR_POP", 11, 11, jump, PJ_BC_BRANCH_OR_POP, true},
    {"KW_NAMES", 11, 12, .translate = kw_names},
    {"LIST_APPEND", 11, 14, deep, PJ_BC_APPEND, 0},
    {"LIST_EXTEND", 11, 14, deep, PJ_BC_EXTEND, 0},
    {"LIST_TO_TUPLE", 11, 11, fixed, PJ_BC_LIST_TO_TUPLE, 0},
    {"LOAD_ASSERTION_ERROR", 11, 13, .translate = load_common_constant},
    {"LOAD_ATTR", 11, 14, .translate = load_attr},
    {"LOAD_BUILD_CLASS", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"LOAD_CLASSDEREF", 11, 11, opaque, PJ_BC_OPAQUE, 1},
    {"LOAD_CLOSURE", 11, 12, variable, PJ_BC_LOAD, 0},
    {"LOAD_COMMON_CONSTANT", 14, 14, .translate = load_common_constant},
    {"LOAD_CONST", 11, 14, .translate = load_const},
    {"LOAD_DEREF", 11, 14, variable, PJ_BC_LOAD_CELL, 0},
    {"LOAD_FAST", 11, 14, variable, PJ_BC_LOAD, 0},
    {"LOAD_FAST_AND_CLEAR", 12, 14, variable, PJ_BC_TAKE, 0},
    {"LOAD_FAST_BORROW", 14, 14, variable, PJ_BC_LOAD, 0},
    {"LOAD_FAST_BORROW_LOAD_FAST_BORROW", 14, 14, two_variables, PJ_BC_LOAD, PJ_BC_LOAD},
    {"LOAD_FAST_CHECK", 12, 14, variable, PJ_BC_LOAD, 0},
    {"LOAD_FAST_LOAD_FAST", 13, 14, two_variables, PJ_BC_LOAD, PJ_BC_LOAD},
    {"LOAD_FROM_DICT_OR_DEREF", 12, 14, opaque, PJ_BC_OPAQUE, 0},
    {"LOAD_FROM_DICT_OR_GLOBALS", 12, 14, opaque, PJ_BC_OPAQUE, 0},
    {"LOAD_GLOBAL", 11, 14, .translate = load_global},
    {"LOAD_LOCALS", 12, 14, opaque, PJ_BC_OPAQUE, 1},
    {"LOAD_METHOD", 11, 11, .translate = load_method},
    {"LOAD_NAME", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"LOAD_SMALL_INT", 14, 14, same, PJ_BC_INT, 0},
    {"LOAD_SPECIAL", 14, 14, .translate = load_special},
    {"LOAD_SUPER_ATTR", 12, 14, .translate = load_super_attr},
    {"MAKE_CELL", 11, 14, variable, PJ_BC_MAKE_CELL, 0},
    {"MAKE_FUNCTION", 11, 14, .translate = make_function},
    {"MAP_ADD", 11, 14, deep, PJ_BC_DICT_ADD, 0},
    {"MATCH_CLASS", 11, 14, opaque, PJ_BC_OPAQUE, -2},
    {"MATCH_KEYS", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"MATCH_MAPPING", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"MATCH_SEQUENCE", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"NOP", 11, 14, fixed, PJ_BC_NOP, 0},
    {"NOT_TAKEN", 14, 14, fixed, PJ_BC_NOP, 0},
    {"POP_EXCEPT", 11, 14, opaque, PJ_BC_OPAQUE, -1},
    {"POP_ITER", 14, 14, fixed, PJ_BC_POP, 0},
    {"POP_JUMP_BACKWARD_IF_FALSE", 11, 11, jump, PJ_BC_BRANCH, false},
    {"POP_JUMP_BACKWARD_IF_NONE", 11, 11, jump, PJ_BC_BRANCH_NONE, true},
    {"POP_JUMP_BACKWARD_IF_NOT_NONE", 11, 11, jump, PJ_BC_BRANCH_NONE, false},
    {"POP_JUMP_BACKWARD_IF_TRUE", 11, 11, jump, PJ_BC_BRANCH, true},
    {"POP_JUMP_FORWARD_IF_FALSE", 11, 11, jump, PJ_BC_BRANCH, false},
    {"POP_JUMP_FORWARD_IF_NONE", 11, 11, jump, PJ_BC_BRANCH_NONE, true},
    {"POP_JUMP_FORWARD_IF_NOT_NONE", 11, 11, jump, PJ_BC_BRANCH_NONE, false},
    {"POP_JUMP_FORWARD_IF_TRUE", 11, 11, jump, PJ_BC_BRANCH, true},
    {"POP_JUMP_IF_FALSE", 12, 14, jump, PJ_BC_BRANCH, false},
    {"POP_JUMP_IF_NONE", 12, 14, jump, PJ_BC_BRANCH_NONE, true},
    {"POP_JUMP_IF_NOT_NONE", 12, 14, jump, PJ_BC_BRANCH_NONE, false},
    {"POP_JUMP_IF_TRUE", 12, 14, jump, PJ_BC_BRANCH, true},
    {"POP_TOP", 11, 14, fixed, PJ_BC_POP, 0},
    {"PRECALL", 11, 11, .translate = precall},
    {"PREP_RERAISE_STAR", 11, 11, opaque, PJ_BC_OPAQUE, -1},
    {"PRINT_EXPR", 11, 11, opaque, PJ_BC_OPAQUE, -1},
    {"PUSH_EXC_INFO", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"PUSH_NULL", 11, 14, fixed, PJ_BC_PUSH_NULL, 0},
    {"RAISE_VARARGS", 11, 14, .translate = raises},
    {"RERAISE", 11, 14, .translate = raises},
    {"RESUME", 11, 14, fixed, PJ_BC_NOP, 0},
    {"RETURN_CONST", 12, 13, .translate = return_const},
    {"RETURN_GENERATOR", 11, 14, fixed, PJ_BC_GENERATOR, 0},
    {"RETURN_VALUE", 11, 14, fixed, PJ_BC_RETURN, 0},
    {"SEND", 11, 14, .translate = send},
    {"SETUP_ANNOTATIONS", 11, 14, opaque, PJ_BC_OPAQUE, 0},
    {"SET_ADD", 11, 14, opaque, PJ_BC_OPAQUE, -1},
    {"SET_FUNCTION_ATTRIBUTE", 13, 14, .translate = set_function_attribute},
    {"SET_UPDATE", 11, 14, opaque, PJ_BC_OPAQUE, -1},
    {"STORE_ATTR", 11, 14, named, PJ_BC_STORE_ATTR, 0},
    {"STORE_DEREF", 11, 14, variable, PJ_BC_STORE_CELL, 0},
    {"STORE_FAST", 11, 14, variable, PJ_BC_STORE, 0},
    {"STORE_FAST_LOAD_FAST", 13, 14, two_variables, PJ_BC_STORE, PJ_BC_LOAD},
    {"STORE_FAST_STORE_FAST", 13, 14, two_variables, PJ_BC_STORE, PJ_BC_STORE},
    {"STORE_GLOBAL", 11, 14, named, PJ_BC_STORE_GLOBAL, 0},
    {"STORE_NAME", 11, 14, opaque, PJ_BC_OPAQUE, -1},
    {"STORE_SLICE", 12, 14, sliced, PJ_BC_STORE_ITEM, 0},
    {"STORE_SUBSCR", 11, 14, fixed, PJ_BC_STORE_ITEM, 0},
    {"SWAP", 11, 14, deep, PJ_BC_SWAP, 0},
    {"TO_BOOL", 13, 14, fixed, PJ_BC_TO_BOOL, 0},
    {"UNARY_INVERT", 11, 14, fixed, PJ_BC_UNARY, PJ_OPERATOR_INVERT},
    {"UNARY_NEGATIVE", 11, 14, fixed, PJ_BC_UNARY, PJ_OPERATOR_NEGATIVE},
    {"UNARY_NOT", 11, 14, fixed, PJ_BC_NOT, 0},
    {"UNARY_POSITIVE", 11, 11, fixed, PJ_BC_UNARY, PJ_OPERATOR_POSITIVE},
    {"UNPACK_EX", 11, 14, same, PJ_BC_UNPACK_STAR, 0},
    {"UNPACK_SEQUENCE", 11, 14, same, PJ_BC_UNPACK, 0},
    {"WITH_EXCEPT_START", 11, 14, opaque, PJ_BC_OPAQUE, 1},
    {"YIELD_VALUE", 11, 14, fixed, PJ_BC_YIELD, 0},
};

static int compare_opname(const void *name, const void *entry)
{
    return strcmp(name, ((const opname *)entry)->name);
}

static bool can_join_call(const opname *entry)
{
    return entry->translate == call || entry->translate == precall ||
           entry->translate == load_special || entry->op == PJ_BC_SWAP;
}

static bool translate_one(translator *t, const pj_json *json, int offset)
{
    pj_json name_json = pj_json_item(json, 1);
    const char *name = pj_json_string(name_json);
    t->opname = bsearch(name, opnames, pj_countof(opnames), sizeof(opname), compare_opname);
    if (!t->opname || t->minor < t->opname->first_minor || t->minor > t->opname->last_minor)
        return pj_json_reject(name_json, "\"%.64s\" is not an opcode of Python 3.%d", name,
                              t->minor);
    if (!t->awaits_call) {
        t->offset = offset;
        t->started = false;
    } else if (!can_join_call(t->opname)) {
        return pj_json_reject(name_json, "%s interrupts a call", name);
    }
    t->arg_json = pj_json_item(json, 2);
    t->arg = (int)pj_json_int(t->arg_json, 0, PJ_MAX_OFFSET);
    t->opname->translate(t);
    return pj_json_ok(*json);
}

/* Since 3.12 FOR_ITER points at an END_FOR, and since 3.13 another pop follows that. */
static int skip_loop_end(const translator *t, int index)
{
    int skipped = t->minor == 11 ? 0 : t->minor == 12 ? 1 : 2;
    if (index < 0 || index + skipped >= t->code->instrs.count)
        return -1;
    for (int i = index; i < index + skipped; i++)
        if (t->code->instrs.items[i].op != PJ_BC_POP)
            return -1;
    return index + skipped;
}

static bool link_jumps(const translator *t, const pj_json *instructions)
{
    pj_each (instr, t->code->instrs) {
        if (instr->target < 0)
            continue;
        int offset = instr->target;
        instr->target = pj_code_group(t->code, offset);
        if (instr->op == PJ_BC_NEXT)
            instr->target = skip_loop_end(t, instr->target);
        if (instr->target < 0)
            return pj_json_reject(*instructions, "the jump at offset %d cannot go to offset %d",
                                  instr->offset, offset);
    }
    return true;
}

bool pj_code_translate(pj_arena *arena, pj_code *code, const pj_json *instructions,
                       const pj_names *names, int python_minor)
{
    translator t = {.arena = arena, .code = code, .names = names, .minor = python_minor};
    pj_json_length(*instructions, PJ_MAX_INSTRUCTIONS);
    int offset = -1;
    pj_json_each (json, instructions) {
        offset =
            (int)pj_json_int(pj_json_item(&json, 0), offset + 1, offset < 0 ? 0 : PJ_MAX_OFFSET);
        if (!translate_one(&t, &json, offset))
            return false;
    }
    if (!code->instrs.count || t.awaits_call || !code->instrs.items[code->instrs.count - 1].ends)
        return pj_json_reject(*instructions, "must end with a return, a raise or a jump");
    return pj_json_ok(*instructions) && link_jumps(&t, instructions);
}
