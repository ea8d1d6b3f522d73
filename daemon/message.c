#include "daemon/message.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/system.h"

pj_bytes pj_text_bytes(const char *text)
{
    return (pj_bytes){text, text ? strlen(text) : 0};
}

size_t pj_message_size(const pj_message_header *header)
{
    size_t size = sizeof *header;
    for (int i = 0; i < PJ_PART_COUNT; i++)
        size += header->sizes[i] + 1;
    return size;
}

pj_message_header *pj_message_encode(const pj_message *message)
{
    pj_message_header header = {.kind = message->kind};
    for (int i = 0; i < PJ_PART_COUNT; i++)
        header.sizes[i] = message->parts[i].size;
    pj_message_header *encoded = pj_allocated(calloc(1, pj_message_size(&header)));
    *encoded = header;
    char *cursor = (char *)(encoded + 1);
    for (int i = 0; i < PJ_PART_COUNT; i++) {
        if (header.sizes[i])
            memcpy(cursor, message->parts[i].data, header.sizes[i]);
        cursor += header.sizes[i] + 1;
    }
    return encoded;
}

pj_message pj_message_decode(const pj_message_header *header)
{
    pj_message message = {.kind = (pj_message_kind)header->kind};
    const char *cursor = (const char *)(header + 1);
    for (int i = 0; i < PJ_PART_COUNT; i++) {
        message.parts[i] = (pj_bytes){cursor, header->sizes[i]};
        cursor += header->sizes[i] + 1;
    }
    return message;
}
