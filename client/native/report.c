#include "client/native/report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

pj_stats pj_process_stats;
bool pj_logging[PJ_LOG_TOPIC_COUNT];

void pj_report_init(void)
{
    static const char *const topics[PJ_LOG_TOPIC_COUNT] = {"breaks", "guards", "recompiles"};
    const char *wanted = getenv("PIJIT_LOG");
    for (int topic = 0; wanted && topic < PJ_LOG_TOPIC_COUNT; topic++)
        pj_logging[topic] = strstr(wanted, topics[topic]) != NULL;
}

#define AS_NAME(id, name) name,

PyObject *pj_stats_as_dict(const pj_stats *stats)
{
    static const char *const names[PJ_COUNTER_COUNT] = {PJ_COUNTERS(AS_NAME)};
    PyObject *dict = PyDict_New();
    for (int i = 0; dict && i < PJ_COUNTER_COUNT; i++) {
        PyObject *count = PyLong_FromLong(stats->counts[i]);
        if (!count || PyDict_SetItemString(dict, names[i], count) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(count);
    }
    return dict;
}

int pj_frame_line(const pj_frame *frame)
{
    int line = PyCode_Addr2Line(frame->code, frame->offset);
    return line < 0 ? frame->code->co_firstlineno : line;
}

void pj_log(pj_log_topic topic, const pj_frame *frame, const char *format, ...)
{
    if (!pj_logging[topic])
        return;
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = pj_or_absent(PyUnicode_FromFormatV(format, arguments));
    va_end(arguments);
    if (!message)
        return;
    PySys_FormatStderr("pijit: %U:%d: %U: %U\n", frame->code->co_filename, pj_frame_line(frame),
                       frame->code->co_qualname, message);
    Py_DECREF(message);
}
