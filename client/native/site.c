#include "client/native/site.h"

#include <string.h>

#include "client/native/digest.h"

#if PY_VERSION_HEX < 0x030c0000
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

typedef struct {
    PyObject *key;
    Py_ssize_t length;
    pj_site *sites[]; /* by instruction */
} code_extra;

static Py_ssize_t extra_index;

static void free_site(pj_site *site)
{
    for (int i = 0; i < site->count; i++)
        pj_variant_release(site->variants[i]);
    Py_XDECREF(site->hints);
    Py_XDECREF(site->stored);
    Py_XDECREF(site->job);
    PyMem_Free((void *)site->variants);
    PyMem_Free(site);
}

static void free_extra(void *pointer)
{
    code_extra *extra = pointer;
    if (!extra)
        return;
    for (Py_ssize_t i = 0; i < extra->length; i++)
        if (extra->sites[i])
            free_site(extra->sites[i]);
    Py_XDECREF(extra->key);
    PyMem_Free(extra);
}

int pj_site_init(void)
{
    extra_index = PyUnstable_Eval_RequestCodeExtraIndex(free_extra);
    if (extra_index < 0)
        PyErr_SetString(PyExc_ImportError, "code objects have no room left for pijit's data");
    return extra_index < 0 ? -1 : 0;
}

static code_extra *existing_extra(PyCodeObject *code)
{
    void *extra = NULL;
    PyUnstable_Code_GetExtra((PyObject *)code, extra_index, &extra);
    return extra;
}

static code_extra *attach_extra(PyCodeObject *code)
{
    PyObject *key = pj_digest_code(code);
    /* Hashing can start a collection, and so let another thread get here first. */
    if (!key || existing_extra(code)) {
        Py_XDECREF(key);
        return key ? existing_extra(code) : NULL;
    }
    Py_ssize_t length = Py_SIZE(code);
    code_extra *extra = PyMem_Calloc(1, sizeof *extra + (size_t)length * sizeof(pj_site *));
    if (!extra || PyUnstable_Code_SetExtra((PyObject *)code, extra_index, extra) < 0) {
        Py_DECREF(key);
        PyMem_Free(extra);
        PyErr_NoMemory();
        return NULL;
    }
    extra->key = key;
    extra->length = length;
    return extra;
}

static code_extra *extra_of(PyCodeObject *code)
{
    code_extra *extra = existing_extra(code);
    return extra ? extra : attach_extra(code);
}

PyObject *pj_code_key(PyCodeObject *code)
{
    code_extra *extra = extra_of(code);
    return extra ? extra->key : NULL;
}

pj_site *pj_site_at(PyCodeObject *code, int offset)
{
    code_extra *extra = extra_of(code);
    if (!extra)
        return NULL;
    pj_site **site = &extra->sites[offset / PJ_CODE_UNIT];
    if (!*site && !(*site = PyMem_Calloc(1, sizeof **site)))
        PyErr_NoMemory();
    return *site;
}

bool pj_site_add(pj_site *site, pj_variant *variant)
{
    size_t size = (size_t)(site->count + 1) * sizeof(pj_variant *);
    pj_variant **variants = (pj_variant **)PyMem_Realloc((void *)site->variants, size);
    if (!variants) {
        pj_variant_release(variant);
        PyErr_NoMemory();
        return false;
    }
    site->variants = variants;
    variants[site->count++] = variant;
    site->loads++;
    pj_site_promote(site, variant);
    return true;
}

bool pj_site_has(const pj_site *site, PyObject *handle)
{
    for (int i = 0; i < site->count; i++)
        if (PyUnicode_Compare(site->variants[i]->handle, handle) == 0)
            return true;
    return false;
}

static int position_of(const pj_site *site, const pj_variant *variant)
{
    int position = site->count - 1;
    while (position >= 0 && site->variants[position] != variant)
        position--;
    return position;
}

void pj_site_promote(pj_site *site, pj_variant *variant)
{
    for (int i = position_of(site, variant); i > 0; i--) {
        site->variants[i] = site->variants[i - 1];
        site->variants[i - 1] = variant;
    }
}

void pj_site_drop(pj_site *site, pj_variant *variant)
{
    int position = position_of(site, variant);
    if (position < 0)
        return;
    for (site->count--; position < site->count; position++)
        site->variants[position] = site->variants[position + 1];
    pj_variant_release(variant);
}
