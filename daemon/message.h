/* What the server and a worker send each other, over the worker's descriptor PJ_WORKER_FD. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { PJ_WORKER_FD = 3 };

typedef struct {
    const void *data;
    size_t size;
} pj_bytes;

typedef enum {
    PJ_MESSAGE_REQUEST,  /* to a worker: the body of a compile request */
    PJ_MESSAGE_READY,    /* a worker's first message, unless that is FAILED */
    PJ_MESSAGE_NEED,     /* a JSON list */
    PJ_MESSAGE_COMPILED, /* each pj_part */
    PJ_MESSAGE_REJECTED, /* message, field */
    PJ_MESSAGE_FAILED,   /* message */
} pj_message_kind;

/* The listings are empty unless they were asked for. */
typedef enum { PJ_PART_GUARDS, PJ_PART_IMAGE, PJ_PART_GRAPH, PJ_PART_LLVM, PJ_PART_COUNT } pj_part;

typedef struct {
    pj_message_kind kind;
    pj_bytes parts[PJ_PART_COUNT];
} pj_message;

/* On the wire the parts follow this, each with a NUL after it. */
typedef struct {
    uint64_t kind;
    uint64_t sizes[PJ_PART_COUNT];
} pj_message_header;

/* NULL is the empty text. */
pj_bytes pj_text_bytes(const char *text);

/* The size of the whole message, header included. */
size_t pj_message_size(const pj_message_header *header);
/* The caller frees the result. */
pj_message_header *pj_message_encode(const pj_message *message);
/* The result points into the whole message that starts at `header`. */
pj_message pj_message_decode(const pj_message_header *header);
