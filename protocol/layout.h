/* What compiled code may assume about an array's strides. Sizes are never part of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PJ_MAX_RANK = 8 };

/* Packed into one integer, so that a guard is one comparison. Every other value is strided. */
typedef int64_t pj_layout;
enum { PJ_LAYOUT_C = 0, PJ_LAYOUT_F = 1 };

typedef struct {
    int order[PJ_MAX_RANK]; /* axes, from the largest absolute stride to the smallest */
    unsigned repeated;      /* a bit for each axis of stride 0 */
    bool unit;              /* the last axis of `order` has a stride of one item */
} pj_strided;

/* An array that is contiguous both ways is PJ_LAYOUT_C, and also passes a guard for PJ_LAYOUT_F. */
pj_layout pj_layout_of(int rank, const int64_t *sizes, const int64_t *strides, int item_size);
pj_strided pj_layout_unpack(pj_layout layout, int rank);

/* False when two elements may share memory. Native code writes to no such array. */
bool pj_elements_are_distinct(int rank, const int64_t *sizes, const int64_t *strides,
                              int item_size);
