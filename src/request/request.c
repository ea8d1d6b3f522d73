#include "src/request/request.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/support/json.h"

enum { MAX_OBJECTS = 1 << 20, OLDEST_PYTHON = 11, NEWEST_PYTHON = 14 };
static const int64_t max_exact = (int64_t)1 << 53;

static pj_object absent = {.id = -1, .kind = PJ_KIND_ABSENT};

bool pj_key_equal(pj_key a, pj_key b)
{
    return a.text && b.text ? strcmp(a.text, b.text) == 0
                            : a.text == b.text && a.number == b.number;
}

pj_object *pj_fact_about(const pj_object *object, pj_step step, pj_key key)
{
    pj_each (fact, object->facts)
        if (fact->step == step && pj_key_equal(fact->key, key))
            return fact->result;
    return NULL;
}

static pj_key read_key(pj_json json)
{
    if (cJSON_IsString(json.value))
        return (pj_key){.text = pj_json_string(json)};
    return (pj_key){.number = pj_json_given(json) ? pj_json_int(json, -max_exact, max_exact) : 0};
}

static pj_dtype read_dtype(const pj_json *object)
{
    pj_json json = pj_json_field(object, "dtype");
    const char *name = pj_json_string(json);
    pj_dtype dtype;
    if (pj_dtype_from_name(name, &dtype))
        return dtype;
    pj_json_reject(json, "\"%s\" is not a numeric dtype", name);
    return PJ_BOOL;
}

/* Reads an int64 or a float64 from a string, as its bits. */
static int64_t read_number(pj_json json, pj_dtype dtype)
{
    const char *text = pj_json_string(json);
    char *end;
    int64_t bits;
    errno = 0;
    if (dtype == PJ_I64) {
        bits = strtoll(text, &end, 10);
    } else {
        double value = strtod(text, &end);
        memcpy(&bits, &value, sizeof bits);
    }
    if (end == text || *end || (dtype == PJ_I64 && errno))
        pj_json_reject(json, "\"%s\" is not a %s", text, pj_dtypes[dtype].name);
    return bits;
}

static void read_scalar(const pj_json *json, pj_object *object)
{
    object->dtype = read_dtype(json);
    pj_json field = pj_json_field(json, "bytes");
    const char *text = pj_json_string(field);
    size_t size = (size_t)pj_dtypes[object->dtype].size;
    if (strlen(text) != 2 * size || strspn(text, "0123456789abcdefABCDEF") != 2 * size) {
        pj_json_reject(field, "expected %zu bytes in hexadecimal", size);
        return;
    }
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)object->bits)[i] =
            (uint8_t)strtol((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
}

static void read_array(const pj_json *json, pj_object *object)
{
    pj_json sizes = pj_json_field(json, "shape");
    pj_json strides = pj_json_field(json, "strides");
    object->dtype = read_dtype(json);
    object->writeable = pj_json_bool(pj_json_field(json, "writeable"));
    object->rank = pj_json_length(sizes, PJ_MAX_RANK);
    for (int axis = 0; axis < object->rank; axis++) {
        object->sizes[axis] = pj_json_int(pj_json_item(&sizes, axis), 0, max_exact);
        object->strides[axis] = pj_json_int(pj_json_item(&strides, axis), -max_exact, max_exact);
    }
}

static void read_container(pj_arena *arena, const pj_json *json, pj_object *object)
{
    pj_json keys = pj_json_field(json, "keys");
    pj_json examples = pj_json_field(json, "examples");
    object->length = pj_json_int(pj_json_field(json, "length"), 0, max_exact);
    if (pj_json_given(examples))
        pj_json_each (index, &examples)
            pj_push(arena, &object->examples, pj_json_int(index, 0, max_exact));
    if (!pj_json_given(keys))
        return;
    if (pj_json_length(keys, MAX_OBJECTS) != object->length) {
        pj_json_reject(keys, "expected as many keys as `length` says");
        return;
    }
    object->keys = pj_new_array(arena, pj_key, object->length);
    pj_json_each (key, &keys)
        object->keys[key.index] = read_key(key);
}

static void read_object(pj_arena *arena, const pj_request *request, const pj_json *json,
                        pj_object *object)
{
    pj_json value = pj_json_field(json, "value");
    pj_json type = pj_json_field(json, "type");
    object->id = json->index;
    object->kind = pj_json_choice(pj_json_field(json, "kind"), pj_kind_names, PJ_KIND_COUNT);
    object->type_name = pj_json_given(type) ? pj_json_string(type) : NULL;
    switch (object->kind) {
    case PJ_KIND_BOOL:
        object->bits[0] = pj_json_bool(value);
        break;
    case PJ_KIND_INT:
    case PJ_KIND_FLOAT:
        object->dtype = object->kind == PJ_KIND_INT ? PJ_I64 : PJ_F64;
        object->bits[0] = read_number(value, object->dtype);
        break;
    case PJ_KIND_COMPLEX:
        object->dtype = PJ_C128;
        object->bits[0] = read_number(pj_json_field(json, "real"), PJ_F64);
        object->bits[1] = read_number(pj_json_field(json, "imag"), PJ_F64);
        break;
    case PJ_KIND_BIGINT:
    case PJ_KIND_STR:
        object->text = pj_json_string(value);
        break;
    case PJ_KIND_NAMED:
        object->text = pj_json_string(pj_json_field(json, "name"));
        break;
    case PJ_KIND_SCALAR:
        read_scalar(json, object);
        break;
    case PJ_KIND_ARRAY:
        read_array(json, object);
        break;
    case PJ_KIND_DTYPE:
        object->dtype = read_dtype(json);
        break;
    case PJ_KIND_TUPLE:
    case PJ_KIND_LIST:
    case PJ_KIND_RECORD:
    case PJ_KIND_DICT:
        read_container(arena, json, object);
        break;
    case PJ_KIND_CODE:
        object->code = pj_code_read(arena, json->value, request->python_minor,
                                    pj_format(arena, "objects[%d]", json->index), json->error);
        break;
    default:
        break;
    }
}

static pj_object *read_reference(const pj_request *request, pj_json json, bool optional)
{
    if (optional && cJSON_IsNull(json.value))
        return &absent;
    int64_t index = pj_json_int(json, 0, request->object_count - 1);
    return pj_json_ok(json) ? &request->objects[index] : &absent;
}

static void read_fact(pj_arena *arena, const pj_request *request, const pj_json *json)
{
    pj_object *subject = read_reference(request, pj_json_item(json, 0), false);
    pj_fact fact = {.step = pj_json_choice(pj_json_item(json, 1), pj_step_names, PJ_STEP_COUNT)};
    fact.key = read_key(pj_json_item(json, 2));
    fact.result = read_reference(request, pj_json_item(json, 3), true);
    if (pj_json_ok(*json))
        pj_push(arena, &subject->facts, fact);
}

static pj_hint read_hint(const pj_json *json)
{
    pj_hint hint = {.kind =
                        pj_json_choice(pj_json_field(json, "kind"), pj_hint_names, PJ_HINT_COUNT)};
    hint.code = pj_json_string(pj_json_field(json, "code"));
    hint.offset = (int)pj_json_int(pj_json_field(json, "offset"), 0, INT32_MAX);
    return hint;
}

static int read_minor_version(pj_json json, const char *major, int oldest, int newest)
{
    const char *text = pj_json_string(json);
    long minor = strncmp(text, major, 2) == 0 ? strtol(text + 2, NULL, 10) : -1;
    if (minor < oldest || minor > newest)
        pj_json_reject(json, "version \"%s\" is not supported", text);
    return (int)minor;
}

static bool read_flag(pj_json json)
{
    return pj_json_given(json) && pj_json_bool(json);
}

/* The frame must be one that the function's code can be in. */
static void check_frame(const pj_request *request, const pj_json *root)
{
    const pj_object *code = pj_fact_about(request->function, PJ_STEP_CODE, (pj_key){0});
    int depth;
    if (request->function->kind != PJ_KIND_FUNCTION || !code || code->kind != PJ_KIND_CODE)
        pj_json_reject(pj_json_field(root, "function"), "expected a function with a `code` fact");
    else if (strcmp(code->code->digest, request->key) != 0)
        pj_json_reject(pj_json_field(root, "key"), "expected the digest of the function's code");
    else if (pj_code_find(code->code, request->offset, &depth) < 0)
        pj_json_reject(pj_json_field(root, "offset"), "no fragment can start at %d",
                       request->offset);
    else if (request->slots.count != code->code->variable_count + depth)
        pj_json_reject(pj_json_field(root, "slots"), "expected %d variables and %d stack items",
                       code->code->variable_count, depth);
}

pj_request *pj_request_read(pj_arena *arena, const cJSON *json, pj_error *error)
{
    pj_json root = pj_json_root(json, "", error);
    pj_json client = pj_json_field(&root, "client");
    pj_json objects = pj_json_field(&root, "objects");
    pj_json facts = pj_json_field(&root, "facts");
    pj_json slots = pj_json_field(&root, "slots");
    pj_json hints = pj_json_field(&root, "hints");

    pj_request *request = pj_new(arena, pj_request);
    request->python_minor =
        read_minor_version(pj_json_field(&client, "python"), "3.", OLDEST_PYTHON, NEWEST_PYTHON);
    request->numpy_minor = read_minor_version(pj_json_field(&client, "numpy"), "2.", 0, INT32_MAX);
    pj_json forced = pj_json_field(&client, "forced_exit");
    request->forced_exit = pj_json_given(forced) ? (int)pj_json_int(forced, 0, INT32_MAX) : -1;
    request->key = pj_json_string(pj_json_field(&root, "key"));
    request->offset = (int)pj_json_int(pj_json_field(&root, "offset"), 0, INT32_MAX);
    request->careful = read_flag(pj_json_field(&root, "careful"));
    request->debug = read_flag(pj_json_field(&root, "debug"));
    request->object_count = pj_json_length(objects, MAX_OBJECTS);
    request->objects = pj_new_array(arena, pj_object, request->object_count);
    pj_json_each (object, &objects)
        read_object(arena, request, &object, &request->objects[object.index]);
    request->function = read_reference(request, pj_json_field(&root, "function"), false);
    pj_json_length(facts, INT32_MAX);
    pj_json_each (fact, &facts)
        read_fact(arena, request, &fact);
    pj_json_length(slots, MAX_OBJECTS);
    pj_json_each (slot, &slots)
        pj_push(arena, &request->slots, read_reference(request, slot, true));
    if (pj_json_given(hints) && pj_json_length(hints, MAX_OBJECTS))
        pj_json_each (hint, &hints)
            pj_push(arena, &request->hints, read_hint(&hint));
    if (pj_json_ok(root))
        check_frame(request, &root);
    return pj_json_ok(root) ? request : NULL;
}
