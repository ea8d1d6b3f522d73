/* An extension that lets test_resume.py call resume.h and cursor.h. Ellipsis stands for NULL. */
#include "client/native/cursor.h"
#include "client/native/resume.h"

static PyObject *call_without_arguments(void *callable)
{
    return PyObject_CallNoArgs(callable);
}

static pj_resume_outcome run(pj_frame *frame, int mode, PyObject *operand, PyObject **result)
{
    if (mode > PJ_RESUME_THROW)
        return pj_resume_caller(frame, call_without_arguments, operand, result);
    if (mode == PJ_RESUME_THROW)
        PyErr_SetObject((PyObject *)Py_TYPE(operand), operand);
    return pj_resume(frame, (pj_resume_mode)mode, result);
}

/* resume(function, offset, slots, mode, exception or callback) updates the list `slots`, and gives
 * (offset, None) at a stop or (None, value) at a return. */
static PyObject *resume(PyObject *Py_UNUSED(module), PyObject *args)
{
    pj_frame frame = {0};
    PyObject *slots, *operand = NULL, *result = NULL;
    int mode;
    if (!PyArg_ParseTuple(args, "O!iO!i|O", &PyFunction_Type, &frame.function, &frame.offset,
                          &PyList_Type, &slots, &mode, &operand))
        return NULL;
    frame.code = (PyCodeObject *)frame.function->func_code;
    frame.count = (int)PyList_GET_SIZE(slots);
    PyObject *storage[frame.count + pj_frame_capacity(frame.code) + 1];
    frame.slots = storage;
    for (int i = 0; i < frame.count; i++) {
        PyObject *slot = PyList_GET_ITEM(slots, i);
        storage[i] = slot == Py_Ellipsis ? NULL : Py_NewRef(slot);
    }
    PyList_SetSlice(slots, 0, frame.count, NULL);

    pj_resume_outcome outcome = run(&frame, mode, operand, &result);
    for (int i = 0; i < frame.count; i++) {
        PyList_Append(slots, storage[i] ? storage[i] : Py_Ellipsis);
        Py_XDECREF(storage[i]);
    }
    if (outcome == PJ_RESUME_STOPPED)
        return Py_BuildValue("iO", frame.offset, Py_None);
    return outcome == PJ_RESUME_RETURNED ? Py_BuildValue("ON", Py_None, result) : NULL;
}

/* The iterator comes in a list, which is its one holder. */
static PyObject *cursor(PyObject *Py_UNUSED(module), PyObject *holder)
{
    PyObject *found = pj_cursor_read(PyList_GET_ITEM(holder, 0), 1);
    return found ? found : Py_NewRef(Py_None);
}

static PyObject *iterator(PyObject *Py_UNUSED(module), PyObject *description)
{
    return pj_cursor_new_iterator(description);
}

static PyMethodDef methods[] = {
    {"resume", resume, METH_VARARGS, NULL},
    {"cursor", cursor, METH_O, NULL},
    {"iterator", iterator, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "resume_probe",
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit_resume_probe(void)
{
    return pj_resume_init() < 0 || pj_cursor_init() < 0 ? NULL : PyModule_Create(&definition);
}
