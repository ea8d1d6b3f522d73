#include "protocol/trace.h"

#include <string.h>

#define AS_NAME(id, name) name,
const char *const pj_kind_names[PJ_KIND_COUNT] = {PJ_KINDS(AS_NAME)};
const char *const pj_step_names[PJ_STEP_COUNT] = {PJ_STEPS(AS_NAME)};
const char *const pj_hint_names[PJ_HINT_COUNT] = {PJ_HINTS(AS_NAME)};

int pj_name_index(const char *const *names, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}
