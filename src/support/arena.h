/* Memory with the lifetime of one compilation. Passes never free. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

typedef struct pj_chunk pj_chunk;
typedef struct {
    pj_chunk *chunks;
    size_t used; /* bytes handed out so far */
} pj_arena;

/* Zeroed memory. Running out ends the worker, which fails only the request that it was serving. */
void *pj_alloc(pj_arena *arena, size_t bytes);
void *pj_copy(pj_arena *arena, const void *source, size_t bytes);
char *pj_format(pj_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *pj_vformat(pj_arena *arena, const char *format, va_list args);
void pj_arena_release(pj_arena *arena);

#define pj_new(arena, type) ((type *)pj_alloc(arena, sizeof(type)))
#define pj_new_array(arena, type, count) ((type *)pj_alloc(arena, sizeof(type) * (size_t)(count)))
#define pj_clone(arena, items, count) \
    ((__typeof__(&*(items)))pj_copy(arena, items, sizeof(__typeof__(*(items))) * (size_t)(count)))
#define pj_countof(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A growable array. Zeroed, it is empty. */
#define PJ_VEC(type)         \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

void *pj_grow(pj_arena *arena, void *items, int count, int *capacity, size_t item_size);

#define pj_push(arena, vec, ...)                                                          \
    do {                                                                                  \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                \
        (vec)->items = (__typeof__((vec)->items))pj_grow(                                 \
            arena, (void *)(vec)->items, (vec)->count, &(vec)->capacity, sizeof pushed_); \
        (vec)->items[(vec)->count++] = pushed_;                                           \
    } while (0)

/* Loops with `item` pointing at each element. The vector must not grow meanwhile. */
#define pj_each(item, vec)                                                                         \
    for (__typeof__((vec).items + 0) item = (vec).items; item && item < (vec).items + (vec).count; \
         item++)
