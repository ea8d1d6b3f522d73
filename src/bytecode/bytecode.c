/* Reads the fields of a code description and runs the passes over it. */
#include "src/bytecode/passes.h"

/* CPython's co_flags. */
enum {
    CO_VARARGS = 0x4,
    CO_VARKEYWORDS = 0x8,
    CO_GENERATOR = 0x20,
    CO_COROUTINE = 0x80,
    CO_ITERABLE_COROUTINE = 0x100,
    CO_ASYNC_GENERATOR = 0x200,
};

static int read_count(const pj_json *object, const char *key, int max)
{
    return (int)pj_json_int(pj_json_field(object, key), 0, max);
}

static pj_names read_names(pj_arena *arena, const pj_json *object, const char *key, int max)
{
    pj_json array = pj_json_field(object, key);
    pj_names names = {0};
    pj_json_length(array, max);
    pj_json_each (item, &array)
        pj_push(arena, &names, pj_json_string(item));
    return names;
}

static void read_signature(pj_arena *arena, pj_code *code, const pj_json *json)
{
    int flags = read_count(json, "flags", INT32_MAX);
    code->has_varargs = flags & CO_VARARGS;
    code->has_varkeywords = flags & CO_VARKEYWORDS;
    code->is_async = flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR);
    code->is_generator = (flags & CO_GENERATOR) && !code->is_async;

    pj_names variables = read_names(arena, json, "variables", PJ_MAX_VARIABLES);
    code->variables = variables.items;
    code->variable_count = variables.count;
    code->free_count = read_count(json, "free_count", variables.count);
    code->positional_count = read_count(json, "argcount", variables.count);
    code->positional_only_count = read_count(json, "posonlyargcount", code->positional_count);
    code->keyword_only_count = read_count(json, "kwonlyargcount", variables.count);

    int needed = code->positional_count + code->keyword_only_count + code->has_varargs +
                 code->has_varkeywords + code->free_count;
    if (needed > variables.count)
        pj_json_reject(pj_json_field(json, "variables"),
                       "has %d names, but the parameters and free variables need %d",
                       variables.count, needed);
}

static bool read_handlers(pj_code *code, const pj_json *json)
{
    pj_json handlers = pj_json_field(json, "handlers");
    int covered = 0;
    pj_json_each (entry, &handlers) {
        int start = (int)pj_json_int(pj_json_item(&entry, 0), covered, PJ_MAX_OFFSET);
        covered = (int)pj_json_int(pj_json_item(&entry, 1), start, PJ_MAX_OFFSET);
        pj_json target = pj_json_item(&entry, 2);
        int handler = pj_code_group(code, (int)pj_json_int(target, 0, PJ_MAX_OFFSET));
        if (handler < 0)
            return pj_json_reject(target, "is not the offset of an instruction");
        for (int i = pj_code_seek(code, start), end = pj_code_seek(code, covered); i < end; i++) {
            code->instrs.items[i].protected = true;
            code->instrs.items[i].handler = handler;
        }
    }
    return pj_json_ok(handlers);
}

pj_code *pj_code_read(pj_arena *arena, const cJSON *value, int python_minor, const char *path,
                      pj_error *error)
{
    pj_json json = pj_json_root(value, path, error);
    pj_code *code = pj_new(arena, pj_code);
    code->digest = pj_json_string(pj_json_field(&json, "digest"));
    code->name = pj_json_string(pj_json_field(&json, "name"));
    read_signature(arena, code, &json);
    code->const_count = read_count(&json, "const_count", PJ_MAX_OFFSET);
    code->stack_size = read_count(&json, "stack_size", PJ_MAX_STACK) + PJ_GROUP_STACK;
    pj_names names = read_names(arena, &json, "names", PJ_MAX_INSTRUCTIONS);

    pj_json instructions = pj_json_field(&json, "instructions");
    if (!pj_code_translate(arena, code, &instructions, &names, python_minor) ||
        !read_handlers(code, &json) || !pj_code_check_stack(arena, code, &instructions))
        return NULL;
    pj_code_find_live(arena, code);
    pj_code_find_loops(arena, code);
    return code;
}

int pj_code_seek(const pj_code *code, int offset)
{
    int low = 0, high = code->instrs.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (code->instrs.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int pj_code_group(const pj_code *code, int offset)
{
    int index = pj_code_seek(code, offset);
    return index < code->instrs.count && code->instrs.items[index].offset == offset ? index : -1;
}

int pj_code_find(const pj_code *code, int offset, int *depth)
{
    int index = pj_code_group(code, offset);
    if (index < 0 || code->instrs.items[index].depth < 0)
        return -1;
    *depth = code->instrs.items[index].depth;
    return index;
}
