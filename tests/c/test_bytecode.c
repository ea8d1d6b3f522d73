#include "src/bytecode/bytecode.h"
#include "tests/c/suite.h"

#include <stdlib.h>
#include <string.h>

static pj_arena arena;
static pj_error error;
static cJSON *description;

static void release(void)
{
    cJSON_Delete(description);
    description = NULL;
    pj_arena_release(&arena);
    error = (pj_error){0};
}

/* From lines of "OPNAME [arg];". Offsets are line numbers, so that jumps are easy to follow. */
static cJSON *parse_listing(const char *listing)
{
    cJSON *instructions = cJSON_CreateArray();
    char *rest = pj_format(&arena, "%s", listing);
    for (char *line; (line = strtok_r(rest, ";", &rest));) {
        cJSON *instruction = cJSON_CreateArray();
        cJSON_AddItemToArray(instruction, cJSON_CreateNumber(cJSON_GetArraySize(instructions)));
        cJSON_AddItemToArray(instruction, cJSON_CreateString(strtok_r(line, " ", &line)));
        cJSON_AddItemToArray(instruction, cJSON_CreateNumber(strtod(line, NULL)));
        cJSON_AddItemToArray(instructions, instruction);
    }
    return instructions;
}

/* `changes` is JSON for the fields that differ from the usual ones; the first duplicate wins. */
static pj_code *read_code(int minor, const char *listing, const char *changes)
{
    release();
    description = cJSON_Parse(pj_format(
        &arena,
        "{%s%s\"digest\": \"d\", \"name\": \"f\", \"flags\": 3, \"argcount\": 2,"
        "\"posonlyargcount\": 0, \"kwonlyargcount\": 0, \"variables\": [\"a\", \"b\", \"c\"],"
        "\"free_count\": 0, \"names\": [\"g\", \"super\", \"locals\"], \"const_count\": 2,"
        "\"stack_size\": 4, \"handlers\": []}",
        changes, *changes ? "," : ""));
    cJSON_AddItemToObject(description, "instructions", parse_listing(listing));
    return pj_code_read(&arena, description, minor, "code", &error);
}

static pj_code *must_read(int minor, const char *listing, const char *changes)
{
    pj_code *code = read_code(minor, listing, changes);
    ck_assert_msg(code, "%s: %s", error.field, error.message);
    return code;
}

static const pj_instr *at(const pj_code *code, int offset)
{
    int depth;
    int index = pj_code_find(code, offset, &depth);
    ck_assert_int_ge(index, 0);
    return &code->instrs.items[index];
}

/* Groups are separated by semicolons. */
static const char *print_code(pj_code *code)
{
#define AS_NAME(id) #id,
    static const char *const names[] = {PJ_OPCODES(AS_NAME)};
    const char *text = "";
    pj_each (instr, code->instrs) {
        const char *separator = !*text ? "" : instr->starts ? "; " : ", ";
        text = pj_format(&arena, "%s%s%s", text, separator, names[instr->op]);
        if (instr->name)
            text = pj_format(&arena, "%s %s", text, instr->name);
        else if (instr->arg)
            text = pj_format(&arena, "%s %d", text, instr->arg);
        if (instr->target >= 0)
            text = pj_format(&arena, "%s to %d", text, code->instrs.items[instr->target].offset);
    }
    return text;
}

/* The offsets of groups in `order`, with each loop in brackets. */
static const char *print_order(pj_code *code)
{
    const char *text = "";
    for (int order = 0; order < code->instrs.count; order++) {
        pj_each (instr, code->instrs)
            if (instr->order == order && instr->starts)
                text = pj_format(&arena, "%s%s%s%d", text, *text ? " " : "",
                                 instr->loop_end >= 0 ? "[" : "", instr->offset);
        pj_each (instr, code->instrs)
            if (instr->loop_end == order)
                text = pj_format(&arena, "%s]", text);
    }
    return text;
}

static const char *print_live(const pj_code *code, int offset)
{
    const char *text = "";
    for (int i = 0; i < code->variable_count; i++)
        if (pj_is_live(at(code, offset), i))
            text = pj_format(&arena, "%s%s", text, code->variables[i]);
    return text;
}

static const struct {
    int minor;
    const char *listing, *expected;
} translations[] = {
    {11, "LOAD_FAST; LOAD_METHOD; LOAD_FAST 1; KW_NAMES 1; PRECALL 1; CALL 1; RETURN_VALUE",
     "LOAD; ATTR g, PUSH_NULL, SWAP 2; LOAD 1; CONST 1, CALL_KW 1; RETURN"},
    {13, "LOAD_FAST; LOAD_ATTR 1; LOAD_FAST 1; LOAD_CONST 1; CALL_KW 1; RETURN_VALUE",
     "LOAD; ATTR g, PUSH_NULL; LOAD 1; CONST 1; CALL_KW 1; RETURN"},
    {12, "LOAD_FAST; BEFORE_WITH; RETURN_VALUE",
     "LOAD; COPY 1, SPECIAL __enter__, SWAP 2, SPECIAL __exit__, SWAP 2, PUSH_NULL, SWAP 2, CALL; "
     "RETURN"},
    {14, "LOAD_FAST_BORROW; LOAD_SPECIAL 0; CALL; LOAD_SMALL_INT 7; BINARY_OP 26; RETURN_VALUE",
     "LOAD; SPECIAL __enter__, PUSH_NULL, CALL; INT 7; ITEM; RETURN"},
    {13, "LOAD_FAST_LOAD_FAST 1; COMPARE_OP 18; STORE_FAST_LOAD_FAST 34; RETURN_VALUE",
     "LOAD, LOAD 1; BINARY 13, TO_BOOL; STORE 2, LOAD 2; RETURN"},
    {12, "LOAD_FAST; FOR_ITER 4; POP_TOP; JUMP_BACKWARD 1; END_FOR; RETURN_CONST",
     "LOAD; NEXT to 5; POP; JUMP to 1; POP; CONST, RETURN"},
    {14, "LOAD_FAST; FOR_ITER 4; POP_TOP; JUMP_BACKWARD 1; END_FOR; POP_ITER; RAISE_VARARGS",
     "LOAD; NEXT to 6; POP; JUMP to 1; POP; POP; OPAQUE RAISE_VARARGS"},
    {11, "LOAD_FAST; LOAD_FAST; BUILD_SET 2; RETURN_VALUE", "LOAD; LOAD; OPAQUE BUILD_SET; RETURN"},
};

START_TEST(each_release_maps_to_one_instruction_set)
{
    pj_code *code = must_read(translations[_i].minor, translations[_i].listing, "");
    ck_assert_str_eq(print_code(code), translations[_i].expected);
}
END_TEST

START_TEST(only_reachable_groups_are_found)
{
    pj_code *code =
        must_read(11, "LOAD_GLOBAL 1; PRECALL; CALL; RETURN_VALUE; PUSH_EXC_INFO; RERAISE",
                  "\"handlers\": [[1, 3, 4, 0, false]]");
    int depth = 0;
    ck_assert_int_eq(pj_code_find(code, 1, &depth), 3);
    ck_assert_int_eq(depth, 2);
    ck_assert_int_eq(pj_code_find(code, 2, &depth), -1);
    ck_assert_int_eq(pj_code_find(code, 4, &depth), -1);
    ck_assert(!at(code, 0)->protected && at(code, 1)->protected && !at(code, 3)->protected);
}
END_TEST

START_TEST(code_that_leaves_a_loop_comes_after_it)
{
    pj_code *code = must_read(12,
                              "NOP; LOAD_FAST; POP_JUMP_IF_FALSE 4; RETURN_CONST;"
                              "LOAD_FAST; POP_JUMP_IF_FALSE 7; JUMP_BACKWARD 4;"
                              "LOAD_FAST; POP_JUMP_IF_FALSE 10; JUMP_BACKWARD 1;"
                              "LOAD_FAST; POP_JUMP_IF_FALSE 13; JUMP_BACKWARD 1; RETURN_CONST",
                              "");
    ck_assert_str_eq(print_order(code), "0 [1 2 [4 5 6] 7 8 9 10 11 12] 3 13");
    ck_assert(at(code, 1)->joins && at(code, 4)->joins && !at(code, 7)->joins);
}
END_TEST

START_TEST(a_cold_block_comes_before_the_code_that_it_rejoins)
{
    pj_code *code =
        must_read(12, "LOAD_FAST; POP_JUMP_IF_TRUE 3; RETURN_CONST; JUMP_BACKWARD 2", "");
    ck_assert_str_eq(print_order(code), "0 1 3 2");
}
END_TEST

START_TEST(a_jump_into_a_cycle_is_left_to_cpython)
{
    pj_code *code = must_read(12, "LOAD_FAST; POP_JUMP_IF_TRUE 3; NOP; NOP; JUMP_BACKWARD 2", "");
    ck_assert_int_eq(at(code, 4)->op, PJ_BC_OPAQUE);
    ck_assert_str_eq(print_order(code), "0 1 2 3 4");
}
END_TEST

START_TEST(loops_and_handlers_keep_variables_live)
{
    pj_code *code = must_read(12,
                              "LOAD_FAST; STORE_FAST 2; LOAD_FAST 2; POP_TOP; JUMP_BACKWARD 2;"
                              "LOAD_FAST 1; RETURN_VALUE",
                              "\"handlers\": [[0, 1, 5, 0, false]]");
    ck_assert_str_eq(print_live(code, 0), "ab");
    ck_assert_str_eq(print_live(code, 1), "");
    ck_assert_str_eq(print_live(code, 4), "c");
}
END_TEST

START_TEST(what_a_frame_can_reveal_stays_live)
{
    ck_assert_str_eq(print_live(must_read(12, "LOAD_GLOBAL 0; RETURN_VALUE", ""), 1), "");
    ck_assert_str_eq(print_live(must_read(12, "LOAD_GLOBAL 2; RETURN_VALUE", ""), 1), "a");
    ck_assert_str_eq(print_live(must_read(12, "LOAD_GLOBAL 4; RETURN_VALUE", ""), 1), "abc");
    pj_code *code = must_read(12, "MAKE_CELL 1; RETURN_CONST", "\"free_count\": 1");
    ck_assert_str_eq(print_live(code, 1), "bc");
}
END_TEST

static const struct {
    const char *listing, *changes, *field, *message;
} mistakes[] = {
    {"FROBNICATE", "", "code.instructions[0][1]", "not an opcode of Python 3.12"},
    {"NOP; PRECALL", "", "code.instructions[1][1]", "not an opcode of Python 3.12"},
    {"KW_NAMES; RETURN_CONST", "", "code.instructions[1][1]", "interrupts a call"},
    {"LOAD_FAST 3", "", "code.instructions[0][2]", "out of range"},
    {"LOAD_GLOBAL 6", "", "code.instructions[0][2]", "out of range"},
    {"RETURN_CONST 2", "", "code.instructions[0][2]", "out of range"},
    {"BINARY_OP 26", "", "code.instructions[0][2]", "out of range"},
    {"SWAP 0", "", "code.instructions[0][2]", "out of range"},
    {"NOP 0.5", "", "code.instructions[0][2]", "must be an integer"},
    {"", "", "code.instructions", "must end with"},
    {"NOP", "", "code.instructions", "must end with"},
    {"JUMP_FORWARD 9", "", "code.instructions", "cannot go to offset 9"},
    {"LOAD_FAST; FOR_ITER 2; RETURN_VALUE", "", "code.instructions", "cannot go to offset 2"},
    {"RETURN_VALUE", "", "code.instructions", "underflows"},
    {"LOAD_FAST; UNPACK_SEQUENCE 99; RETURN_VALUE", "", "code.instructions", "passes stack_size"},
    {"LOAD_FAST; JUMP_BACKWARD 0", "", "code.instructions", "both 0 and 1 deep"},
    {"RETURN_CONST", "\"instructions\": [7]", "code.instructions[0]", "must be an array"},
    {"RETURN_CONST", "\"instructions\": [[2, \"NOP\", 0]]", "code.instructions[0][0]", "0 to 0"},
    {"RETURN_CONST", "\"handlers\": [[0, 1, 5]]", "code.handlers[0][2]", "not the offset"},
    {"RETURN_CONST", "\"names\": [1]", "code.names[0]", "must be a string"},
    {"RETURN_CONST", "\"argcount\": \"2\"", "code.argcount", "must be an integer"},
    {"RETURN_CONST", "\"flags\": 15", "code.variables", "need 4"},
};

START_TEST(a_mistake_is_rejected_with_its_field)
{
    ck_assert_ptr_null(read_code(12, mistakes[_i].listing, mistakes[_i].changes));
    ck_assert_int_eq(error.kind, PJ_ERR_REQUEST);
    ck_assert_str_eq(error.field, mistakes[_i].field);
    ck_assert_msg(strstr(error.message, mistakes[_i].message), "%s", error.message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, each_release_maps_to_one_instruction_set, 0,
                        pj_countof(translations));
    tcase_add_test(tests, only_reachable_groups_are_found);
    tcase_add_test(tests, code_that_leaves_a_loop_comes_after_it);
    tcase_add_test(tests, a_cold_block_comes_before_the_code_that_it_rejoins);
    tcase_add_test(tests, a_jump_into_a_cycle_is_left_to_cpython);
    tcase_add_test(tests, loops_and_handlers_keep_variables_live);
    tcase_add_test(tests, what_a_frame_can_reveal_stays_live);
    tcase_add_loop_test(tests, a_mistake_is_rejected_with_its_field, 0, pj_countof(mistakes));
}
