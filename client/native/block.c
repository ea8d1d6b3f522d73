#include "client/native/block.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Small blocks come in powers of two, from free lists. Large ones are mappings of huge pages.
 * Those between are left to malloc, which reuses them well. */
enum {
    SMALLEST_SHIFT = 6,
    LARGEST_SMALL_SHIFT = 17,
    BYTES_KEPT_PER_SIZE = 256 << 10,
    HUGE_PAGE = 2 << 20,
    SMALLEST_LARGE = 2 * HUGE_PAGE - PJ_BLOCK_HEADER,
    MAPPINGS_KEPT = 8,
    RESIDENT_BYTES_KEPT = 32 << 20,
};
static const size_t largest_small = (size_t)1 << LARGEST_SMALL_SHIFT;
static const size_t mapped_bytes_kept = (size_t)1 << 30;

static struct {
    void *first; /* each free block starts with the next */
    size_t bytes;
} free_lists[LARGEST_SMALL_SHIFT + 1];

/* Freed mappings, oldest first. The kernel must zero every fresh page, which costs more than most
 * kernels do; past the first few, it can still take these back when memory is short. */
static struct {
    void *block;
    size_t capacity;
} kept[MAPPINGS_KEPT];
static int kept_count;
static size_t kept_bytes;

static int shift_for(size_t bytes)
{
    return 64 - __builtin_clzll((bytes - (bytes > 0)) | ((1 << SMALLEST_SHIFT) - 1));
}

static void *allocate_small(size_t bytes, size_t *capacity)
{
    int shift = shift_for(bytes);
    *capacity = (size_t)1 << shift;
    void **block = free_lists[shift].first;
    if (!block)
        return aligned_alloc(PJ_BLOCK_HEADER, PJ_BLOCK_HEADER + *capacity);
    free_lists[shift].first = *block;
    free_lists[shift].bytes -= *capacity;
    return (void *)block;
}

static void release_small(void **block, size_t capacity)
{
    int shift = shift_for(capacity);
    if (free_lists[shift].bytes >= BYTES_KEPT_PER_SIZE) {
        free((void *)block);
        return;
    }
    *block = free_lists[shift].first;
    free_lists[shift].first = (void *)block;
    free_lists[shift].bytes += capacity;
}

static void *take_kept(int index)
{
    void *block = kept[index].block;
    kept_bytes -= kept[index].capacity;
    memmove(&kept[index], &kept[index + 1], (size_t)(--kept_count - index) * sizeof *kept);
    return block;
}

static void unmap_oldest(void)
{
    size_t capacity = kept[0].capacity;
    munmap(take_kept(0), PJ_BLOCK_HEADER + capacity);
}

static void *map_aligned(size_t size)
{
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)start % HUGE_PAGE;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, HUGE_PAGE - lead);
    madvise(start + lead, size, MADV_HUGEPAGE);
    return start + lead;
}

/* Zeroed blocks are always fresh, so that pages which are never touched cost nothing. */
static void *allocate_large(size_t bytes, bool zeroed, size_t *capacity)
{
    size_t size = (PJ_BLOCK_HEADER + bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    *capacity = size - PJ_BLOCK_HEADER;
    for (int i = kept_count - 1; i >= 0 && !zeroed; i--) {
        if (kept[i].capacity >= bytes && kept[i].capacity <= *capacity + *capacity / 8) {
            *capacity = kept[i].capacity;
            return take_kept(i);
        }
    }
    /* Give back as much as is taken, so that keeping blocks never raises the peak. */
    for (size_t before = kept_bytes; kept_count && before - kept_bytes < *capacity;)
        unmap_oldest();
    return map_aligned(size);
}

static void release_large(void *block, size_t capacity)
{
    if (capacity > mapped_bytes_kept) {
        munmap(block, PJ_BLOCK_HEADER + capacity);
        return;
    }
    while (kept_count == MAPPINGS_KEPT || kept_bytes + capacity > mapped_bytes_kept)
        unmap_oldest();
    if (kept_bytes + capacity > RESIDENT_BYTES_KEPT)
        madvise(block, PJ_BLOCK_HEADER + capacity, MADV_FREE);
    kept[kept_count].block = block;
    kept[kept_count++].capacity = capacity;
    kept_bytes += capacity;
}

void *pj_block_allocate(size_t bytes, bool zeroed, size_t *capacity)
{
    char *block;
    if (bytes <= largest_small) {
        block = allocate_small(bytes, capacity);
    } else if (bytes > PTRDIFF_MAX) {
        return NULL;
    } else if (bytes > SMALLEST_LARGE - PJ_BLOCK_HEADER) {
        return allocate_large(bytes, zeroed, capacity);
    } else {
        *capacity = (bytes + PJ_BLOCK_HEADER - 1) / PJ_BLOCK_HEADER * PJ_BLOCK_HEADER;
        block = aligned_alloc(PJ_BLOCK_HEADER, PJ_BLOCK_HEADER + *capacity);
    }
    if (block && zeroed)
        memset(block + PJ_BLOCK_HEADER, 0, bytes);
    return block;
}

void pj_block_release(void *block, size_t capacity)
{
    if (capacity <= largest_small)
        release_small((void **)block, capacity);
    else if (capacity >= SMALLEST_LARGE)
        release_large(block, capacity);
    else
        free(block);
}
