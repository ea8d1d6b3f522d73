/* The element types that native code handles. */
#pragma once

#include <stdbool.h>

/* id, NumPy name, kind letter, item size, NumPy type character */
#define PJ_DTYPES(X)                 \
    X(BOOL, "bool", 'b', 1, '?')     \
    X(I8, "int8", 'i', 1, 'b')       \
    X(U8, "uint8", 'u', 1, 'B')      \
    X(I16, "int16", 'i', 2, 'h')     \
    X(U16, "uint16", 'u', 2, 'H')    \
    X(I32, "int32", 'i', 4, 'i')     \
    X(U32, "uint32", 'u', 4, 'I')    \
    X(I64, "int64", 'i', 8, 'l')     \
    X(U64, "uint64", 'u', 8, 'L')    \
    X(F16, "float16", 'f', 2, 'e')   \
    X(F32, "float32", 'f', 4, 'f')   \
    X(F64, "float64", 'f', 8, 'd')   \
    X(C64, "complex64", 'c', 8, 'F') \
    X(C128, "complex128", 'c', 16, 'D')

#define PJ_AS_DTYPE(id, ...) PJ_##id,
typedef enum { PJ_DTYPES(PJ_AS_DTYPE) PJ_DTYPE_COUNT } pj_dtype;

typedef struct {
    const char *name;
    char kind;
    int size;
    char code;
} pj_dtype_info;

extern const pj_dtype_info pj_dtypes[PJ_DTYPE_COUNT];

bool pj_dtype_from_name(const char *name, pj_dtype *dtype);
bool pj_dtype_from_code(char code, pj_dtype *dtype);

static inline bool pj_is_integer(pj_dtype dtype)
{
    return pj_dtypes[dtype].kind == 'i' || pj_dtypes[dtype].kind == 'u';
}

static inline bool pj_is_signed(pj_dtype dtype)
{
    return pj_dtypes[dtype].kind == 'i';
}

static inline bool pj_is_float(pj_dtype dtype)
{
    return pj_dtypes[dtype].kind == 'f';
}

static inline bool pj_is_complex(pj_dtype dtype)
{
    return pj_dtypes[dtype].kind == 'c';
}

static inline bool pj_is_inexact(pj_dtype dtype)
{
    return pj_is_float(dtype) || pj_is_complex(dtype);
}

/* The type of a complex number's parts; any other type is its own. */
static inline pj_dtype pj_real_dtype(pj_dtype dtype)
{
    if (!pj_is_complex(dtype))
        return dtype;
    return dtype == PJ_C64 ? PJ_F32 : PJ_F64;
}
