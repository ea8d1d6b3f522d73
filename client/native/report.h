/* What the client tells its user: counters and log lines. */
#pragma once

#include "client/native/api.h"
#include "client/native/resume.h"

#define PJ_COUNTERS(X)              \
    X(NATIVE_CALLS, "native_calls") \
    X(PYTHON_CALLS, "python_calls") \
    X(COMPILES, "compiles")         \
    X(CACHE_HITS, "cache_hits")     \
    X(GUARD_MISSES, "guard_misses") \
    X(GRAPH_BREAKS, "graph_breaks")

#define PJ_AS_COUNTER(id, name) PJ_##id,
typedef enum { PJ_COUNTERS(PJ_AS_COUNTER) PJ_COUNTER_COUNT } pj_counter;

typedef struct {
    int64_t counts[PJ_COUNTER_COUNT];
} pj_stats;

typedef enum { PJ_LOG_BREAKS, PJ_LOG_GUARDS, PJ_LOG_RECOMPILES, PJ_LOG_TOPIC_COUNT } pj_log_topic;

extern pj_stats pj_process_stats;
extern bool pj_logging[PJ_LOG_TOPIC_COUNT];

/* Reads PIJIT_LOG. */
void pj_report_init(void);

static inline void pj_count(pj_stats *stats, pj_counter counter)
{
    stats->counts[counter]++;
    pj_process_stats.counts[counter]++;
}

PyObject *pj_stats_as_dict(const pj_stats *stats);

/* The source line that a frame is paused at. */
int pj_frame_line(const pj_frame *frame);

/* If the topic is on, writes a line about the frame. The format is PyUnicode_FromFormat's. */
void pj_log(pj_log_topic topic, const pj_frame *frame, const char *format, ...);
