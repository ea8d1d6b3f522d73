#include "client/native/digest.h"

#include <marshal.h>
#include <sodium.h>

enum { DIGEST_BYTES = 16 };

/* Later versions record which objects are shared or interned, which varies between processes. */
enum { MARSHAL_VERSION = 2 };

typedef crypto_generichash_state hasher;

static bool add_object(hasher *state, PyObject *object);

static void add_number(hasher *state, int64_t number)
{
    crypto_generichash_update(state, (const unsigned char *)&number, sizeof number);
}

static bool hash_object(PyObject *object, unsigned char digest[DIGEST_BYTES])
{
    hasher state;
    crypto_generichash_init(&state, NULL, 0, DIGEST_BYTES);
    bool ok = add_object(&state, object);
    crypto_generichash_final(&state, digest, DIGEST_BYTES);
    return ok;
}

static bool add_marshalled(hasher *state, PyObject *object)
{
    PyObject *bytes = PyMarshal_WriteObjectToString(object, MARSHAL_VERSION);
    if (!bytes)
        return false;
    crypto_generichash_update(state, (const unsigned char *)PyBytes_AS_STRING(bytes),
                              (size_t)PyBytes_GET_SIZE(bytes));
    Py_DECREF(bytes);
    return true;
}

static bool add_items(hasher *state, char tag, PyObject *const *items, Py_ssize_t count)
{
    add_number(state, tag);
    add_number(state, count);
    if (Py_EnterRecursiveCall(" while hashing code"))
        return false;
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = add_object(state, items[i]);
    Py_LeaveRecursiveCall();
    return ok;
}

/* A set's order depends on the hash seed, so its items are combined by addition. */
static bool add_set(hasher *state, PyObject *set)
{
    PyObject *items = PySequence_Tuple(set);
    unsigned char sum[DIGEST_BYTES] = {0}, digest[DIGEST_BYTES];
    bool ok = items != NULL;
    for (Py_ssize_t i = 0; ok && i < PyTuple_GET_SIZE(items); i++) {
        ok = hash_object(PyTuple_GET_ITEM(items, i), digest);
        sodium_add(sum, digest, DIGEST_BYTES);
    }
    Py_XDECREF(items);
    add_number(state, '>');
    crypto_generichash_update(state, sum, DIGEST_BYTES);
    return ok;
}

static bool add_code(hasher *state, PyCodeObject *code)
{
    PyObject *instructions = PyCode_GetCode(code);
    if (!instructions)
        return false;
    PyObject *parts[] = {instructions,
                         code->co_consts,
                         code->co_names,
                         code->co_exceptiontable,
                         code->co_localsplusnames,
                         code->co_localspluskinds};
    bool ok = add_items(state, 'c', parts, Py_ARRAY_LENGTH(parts));
    Py_DECREF(instructions);
    add_number(state, code->co_flags);
    add_number(state, code->co_argcount);
    add_number(state, code->co_posonlyargcount);
    add_number(state, code->co_kwonlyargcount);
    add_number(state, code->co_stacksize);
    return ok;
}

static bool is_literal(PyObject *object)
{
    return object == Py_None || object == Py_Ellipsis || PyBool_Check(object) ||
           PyLong_CheckExact(object) || PyFloat_CheckExact(object) ||
           PyComplex_CheckExact(object) || PyUnicode_CheckExact(object) ||
           PyBytes_CheckExact(object);
}

static bool add_object(hasher *state, PyObject *object)
{
    if (is_literal(object))
        return add_marshalled(state, object);
    if (PyTuple_CheckExact(object))
        return add_items(state, '(', PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object));
    if (PyCode_Check(object))
        return add_code(state, (PyCodeObject *)object);
    if (PyFrozenSet_CheckExact(object))
        return add_set(state, object);
    if (PySlice_Check(object)) {
        PySliceObject *slice = (PySliceObject *)object;
        return add_items(state, ':', (PyObject *[]){slice->start, slice->stop, slice->step}, 3);
    }
    /* code.replace can plant any object among the constants. Such code is equal to no other. */
    int64_t unique;
    randombytes_buf(&unique, sizeof unique);
    add_number(state, unique);
    return true;
}

PyObject *pj_digest_code(PyCodeObject *code)
{
    unsigned char digest[DIGEST_BYTES];
    char text[2 * DIGEST_BYTES + 1];
    if (!hash_object((PyObject *)code, digest))
        return NULL;
    return PyUnicode_InternFromString(sodium_bin2hex(text, sizeof text, digest, sizeof digest));
}
