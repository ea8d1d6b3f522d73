#include "src/support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 64 * 1024, FIRST_CAPACITY = 4 };

struct pj_chunk {
    pj_chunk *next;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
};

void *pj_alloc(pj_arena *arena, size_t bytes)
{
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    pj_chunk *chunk = arena->chunks;
    if (!chunk || chunk->capacity - chunk->used < bytes) {
        size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk) {
            fputs("pijit: the compiler ran out of memory\n", stderr);
            abort();
        }
        chunk->next = arena->chunks;
        chunk->capacity = capacity;
        arena->chunks = chunk;
    }
    void *memory = chunk->bytes + chunk->used;
    chunk->used += bytes;
    arena->used += bytes;
    return memory;
}

void *pj_copy(pj_arena *arena, const void *source, size_t bytes)
{
    void *memory = pj_alloc(arena, bytes);
    return bytes ? memcpy(memory, source, bytes) : memory;
}

char *pj_vformat(pj_arena *arena, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = pj_alloc(arena, size);
    vsnprintf(text, size, format, args);
    return text;
}

char *pj_format(pj_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = pj_vformat(arena, format, args);
    va_end(args);
    return text;
}

void *pj_grow(pj_arena *arena, void *items, int count, int *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count < FIRST_CAPACITY ? FIRST_CAPACITY : 2 * count;
    void *grown = pj_alloc(arena, item_size * (size_t)*capacity);
    return count ? memcpy(grown, items, item_size * (size_t)count) : grown;
}

void pj_arena_release(pj_arena *arena)
{
    while (arena->chunks) {
        pj_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    arena->used = 0;
}
