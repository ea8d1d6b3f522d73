/* Raw memory for arrays, with freed blocks kept for reuse. All of it needs the GIL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A block is a header of this size, for its user, and then data aligned to the same size. */
enum { PJ_BLOCK_HEADER = 64 };

/* NULL when memory has run out. `capacity` gets the size of the data, at least `bytes`. */
void *pj_block_allocate(size_t bytes, bool zeroed, size_t *capacity);
void pj_block_release(void *block, size_t capacity);
