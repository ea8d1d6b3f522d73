#include "src/support/json.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_path(const pj_json *json, char *path, size_t size)
{
    if (json->parent)
        append_path(json->parent, path, size);
    size_t used = strlen(path);
    if (json->key)
        snprintf(path + used, size - used, "%s%s", used ? "." : "", json->key);
    else
        snprintf(path + used, size - used, "[%d]", json->index);
}

bool pj_json_reject(pj_json json, const char *format, ...)
{
    char path[sizeof json.error->field] = "";
    char message[sizeof json.error->message];
    append_path(&json, path, sizeof path);
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return pj_reject(json.error, path, "%s", message);
}

static bool expect(pj_json json, bool holds, const char *what)
{
    return holds ||
           pj_json_reject(json, "%s %s", json.value ? "must be" : "is missing; expected", what);
}

pj_json pj_json_root(const cJSON *value, const char *path, pj_error *error)
{
    return (pj_json){.value = value, .key = path, .error = error};
}

pj_json pj_json_field(const pj_json *object, const char *key)
{
    pj_json field = {.parent = object, .key = key, .error = object->error};
    if (expect(*object, cJSON_IsObject(object->value), "an object"))
        field.value = cJSON_GetObjectItemCaseSensitive(object->value, key);
    return field;
}

pj_json pj_json_item(const pj_json *array, int index)
{
    pj_json item = {.parent = array, .index = index, .error = array->error};
    if (expect(*array, cJSON_IsArray(array->value), "an array"))
        item.value = cJSON_GetArrayItem(array->value, index);
    return item;
}

pj_json pj_json_next(pj_json item)
{
    item.value = item.value ? item.value->next : NULL;
    item.index++;
    return item;
}

bool pj_json_bool(pj_json json)
{
    return expect(json, cJSON_IsBool(json.value), "true or false") && cJSON_IsTrue(json.value);
}

int64_t pj_json_int(pj_json json, int64_t min, int64_t max)
{
    if (!expect(json, cJSON_IsNumber(json.value), "an integer"))
        return min;
    double number = json.value->valuedouble;
    if (number >= -0x1p53 && number <= 0x1p53) {
        int64_t integer = (int64_t)number;
        if ((double)integer == number && integer >= min && integer <= max)
            return integer;
    }
    pj_json_reject(json, "must be an integer from %" PRId64 " to %" PRId64 ", not %.17g", min, max,
                   number);
    return min;
}

const char *pj_json_string(pj_json json)
{
    return expect(json, cJSON_IsString(json.value), "a string") ? json.value->valuestring : "";
}

int pj_json_choice(pj_json json, const char *const *names, int count)
{
    const char *name = pj_json_string(json);
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    pj_json_reject(json, "has the unknown value \"%.64s\"", name);
    return 0;
}

int pj_json_length(pj_json array, int max)
{
    if (!expect(array, cJSON_IsArray(array.value), "an array"))
        return 0;
    int length = cJSON_GetArraySize(array.value);
    if (length <= max)
        return length;
    pj_json_reject(array, "has %d items, and the limit is %d", length, max);
    return 0;
}
