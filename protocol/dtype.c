#include "protocol/dtype.h"

#include <string.h>

#define AS_INFO(id, ...) [PJ_##id] = {__VA_ARGS__},
const pj_dtype_info pj_dtypes[PJ_DTYPE_COUNT] = {PJ_DTYPES(AS_INFO)};

bool pj_dtype_from_name(const char *name, pj_dtype *dtype)
{
    for (*dtype = 0; *dtype < PJ_DTYPE_COUNT; ++*dtype)
        if (strcmp(pj_dtypes[*dtype].name, name) == 0)
            return true;
    return false;
}

bool pj_dtype_from_code(char code, pj_dtype *dtype)
{
    for (*dtype = 0; *dtype < PJ_DTYPE_COUNT; ++*dtype)
        if (pj_dtypes[*dtype].code == code)
            return true;
    return false;
}
