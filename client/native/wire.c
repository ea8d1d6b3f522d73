#include "client/native/wire.h"

#include <cJSON.h>
#include <limits.h>
#include <sodium.h>

#include "client/native/jitted.h"
#include "protocol/paths.h"

static PyObject *from_json(const cJSON *json);

static PyObject *children_from_json(const cJSON *json, PyObject *container)
{
    for (const cJSON *child = json->child; container && child; child = child->next) {
        PyObject *value = from_json(child);
        if (!value || (cJSON_IsArray(json) ? PyList_Append(container, value)
                                           : PyDict_SetItemString(container, child->string, value)))
            Py_CLEAR(container);
        Py_XDECREF(value);
    }
    return container;
}

static PyObject *from_json(const cJSON *json)
{
    if (cJSON_IsString(json))
        return PyUnicode_DecodeUTF8(json->valuestring, (Py_ssize_t)strlen(json->valuestring),
                                    "replace");
    if (cJSON_IsNumber(json))
        return json->valuedouble == floor(json->valuedouble)
                   ? PyLong_FromDouble(json->valuedouble)
                   : PyFloat_FromDouble(json->valuedouble);
    if (cJSON_IsBool(json))
        return PyBool_FromLong(cJSON_IsTrue(json));
    if (cJSON_IsNull(json))
        return Py_NewRef(Py_None);
    return children_from_json(json, cJSON_IsArray(json) ? PyList_New(0) : PyDict_New());
}

static PyObject *read_json(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &text, &size) < 0)
        return NULL;
    cJSON *json = cJSON_ParseWithLength(text, (size_t)size);
    PyObject *value = json ? from_json(json) : PyErr_Format(PyExc_ValueError, "it is not JSON");
    cJSON_Delete(json);
    return value;
}

static cJSON *to_json(PyObject *value);

static cJSON *sequence_to_json(PyObject *sequence)
{
    cJSON *json = cJSON_CreateArray();
    for (Py_ssize_t i = 0; json && i < PySequence_Fast_GET_SIZE(sequence); i++) {
        if (!cJSON_AddItemToArray(json, to_json(PySequence_Fast_GET_ITEM(sequence, i)))) {
            cJSON_Delete(json);
            return NULL;
        }
    }
    return json;
}

static cJSON *dict_to_json(PyObject *dict)
{
    cJSON *json = cJSON_CreateObject();
    PyObject *key, *value;
    for (Py_ssize_t position = 0; json && PyDict_Next(dict, &position, &key, &value);) {
        const char *name = PyUnicode_AsUTF8(key);
        if (!name || !cJSON_AddItemToObjectCS(json, name, to_json(value))) {
            cJSON_Delete(json);
            return NULL;
        }
    }
    return json;
}

static cJSON *to_json(PyObject *value)
{
    if (value == Py_None)
        return cJSON_CreateNull();
    if (PyBool_Check(value))
        return cJSON_CreateBool(value == Py_True);
    if (PyLong_Check(value)) {
        /* cJSON would round a number through a double. */
        char digits[24];
        snprintf(digits, sizeof digits, "%ld", PyLong_AsLong(value));
        return PyErr_Occurred() ? NULL : cJSON_CreateRaw(digits);
    }
    if (PyList_Check(value) || PyTuple_Check(value))
        return sequence_to_json(value);
    if (PyDict_Check(value))
        return dict_to_json(value);
    const char *text = PyUnicode_AsUTF8(value);
    return text ? cJSON_CreateStringReference(text) : NULL;
}

static PyObject *write_json(PyObject *Py_UNUSED(module), PyObject *value)
{
    cJSON *json = to_json(value);
    char *text = json ? cJSON_PrintUnformatted(json) : NULL;
    PyObject *bytes = text ? PyBytes_FromString(text) : NULL;
    cJSON_free(text);
    cJSON_Delete(json);
    return bytes || PyErr_Occurred() ? bytes : PyErr_NoMemory();
}

static PyObject *read_base64(PyObject *Py_UNUSED(module), PyObject *string)
{
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(string, &length);
    PyObject *bytes = text ? PyBytes_FromStringAndSize(NULL, length) : NULL;
    if (!bytes)
        return NULL;
    size_t size;
    if (sodium_base642bin((unsigned char *)PyBytes_AS_STRING(bytes), (size_t)length, text,
                          (size_t)length, NULL, &size, NULL, sodium_base64_VARIANT_ORIGINAL) < 0) {
        Py_DECREF(bytes);
        return PyErr_Format(PyExc_ValueError, "it is not base64");
    }
    return _PyBytes_Resize(&bytes, (Py_ssize_t)size) < 0 ? NULL : bytes;
}

static PyObject *socket_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    char path[PATH_MAX];
    if (!pj_socket_path(path, sizeof path))
        return PyErr_Format(pj_error, "the path of the daemon's socket is too long");
    return PyUnicode_DecodeFSDefault(path);
}

PyMethodDef pj_wire_functions[] = {
    {"read_json", read_json, METH_O, NULL},
    {"write_json", write_json, METH_O, NULL},
    {"read_base64", read_base64, METH_O, NULL},
    {"socket_path", socket_path, METH_NOARGS, NULL},
    {0},
};
