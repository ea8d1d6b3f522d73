/* One compiled form of a fragment: its guard blob, verified and bound to this process, and its
 * native image. */
#pragma once

#include "client/native/api.h"
#include "protocol/abi.h"
#include "protocol/blob.h"

typedef struct {
    pj_instruction code;
    int count;
    const int64_t *operands;
    PyObject *matched;   /* IS_NAMED: the last object that passed */
    Py_ssize_t position; /* the key step: for pj_find_key */
} pj_op;

typedef struct {
    pj_op *ops, *end;
    int64_t register_end; /* one past the last register that it writes */
} pj_program;

typedef struct {
    int references;
    PyObject *handle;
    pj_blob_header header;
    PyObject **constants;
    pj_program *programs;
    const pj_blob_exit *exits;
    int64_t *exit_uses;
    pj_ufunc_loop *loops;
    pj_fragment fragment;  /* NULL without an image */
    Py_ssize_t hint_count; /* how many of its site's hints it was compiled with */
    void *library;
    PyObject *blob; /* the bytes that `exits` and operands point into */
    pj_op *ops;
    int64_t op_count;
} pj_variant;

extern const char *const pj_instruction_names[PJ_INSTRUCTION_COUNT];

/* NULL with a ValueError set if the blob is damaged, or names something that is not here. */
pj_variant *pj_variant_read(PyObject *handle, PyObject *blob);

/* Empty bytes mean that there is no image. Returns false with an exception set on failure. */
bool pj_variant_load_image(pj_variant *variant, PyObject *image);

void pj_variant_free(pj_variant *variant);

static inline void pj_variant_release(pj_variant *variant)
{
    if (--variant->references == 0)
        pj_variant_free(variant);
}
