#include "protocol/layout.h"

enum { STRIDED_BIT = 2, UNIT_BIT = 4, REPEATED_SHIFT = 8, ORDER_SHIFT = 16, AXIS_BITS = 4 };

static uint64_t magnitude(int64_t stride)
{
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

static bool is_contiguous(int rank, const int64_t *sizes, const int64_t *strides, int item_size,
                          bool fortran)
{
    uint64_t expected = (uint64_t)item_size;
    bool contiguous = true;
    for (int i = 0; i < rank; i++) {
        int axis = fortran ? i : rank - 1 - i;
        if (sizes[axis] == 0)
            return true;
        contiguous &= sizes[axis] == 1 || (uint64_t)strides[axis] == expected;
        expected *= (uint64_t)sizes[axis];
    }
    return contiguous;
}

static void sort_axes(int rank, const int64_t *strides, int *order)
{
    for (int axis = 0; axis < rank; axis++) {
        int at = axis;
        for (; at > 0 && magnitude(strides[order[at - 1]]) < magnitude(strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

pj_layout pj_layout_of(int rank, const int64_t *sizes, const int64_t *strides, int item_size)
{
    if (is_contiguous(rank, sizes, strides, item_size, false))
        return PJ_LAYOUT_C;
    if (is_contiguous(rank, sizes, strides, item_size, true))
        return PJ_LAYOUT_F;
    int order[PJ_MAX_RANK] = {0};
    sort_axes(rank, strides, order);
    pj_layout layout = STRIDED_BIT | (strides[order[rank - 1]] == item_size ? UNIT_BIT : 0);
    for (int i = 0; i < rank; i++) {
        layout |= (pj_layout)order[i] << (ORDER_SHIFT + AXIS_BITS * i);
        layout |= (pj_layout)(strides[i] == 0) << (REPEATED_SHIFT + i);
    }
    return layout;
}

pj_strided pj_layout_unpack(pj_layout layout, int rank)
{
    pj_strided strided = {.repeated = (layout >> REPEATED_SHIFT) & ((1 << PJ_MAX_RANK) - 1),
                          .unit = !(layout & STRIDED_BIT) || (layout & UNIT_BIT)};
    for (int i = 0; i < rank; i++) {
        if (layout & STRIDED_BIT)
            strided.order[i] = (int)(layout >> (ORDER_SHIFT + AXIS_BITS * i)) % (1 << AXIS_BITS);
        else
            strided.order[i] = layout == PJ_LAYOUT_C ? i : rank - 1 - i;
    }
    return strided;
}

bool pj_elements_are_distinct(int rank, const int64_t *sizes, const int64_t *strides, int item_size)
{
    int order[PJ_MAX_RANK] = {0};
    sort_axes(rank, strides, order);
    uint64_t extent = (uint64_t)item_size;
    bool distinct = true;
    for (int i = rank - 1; i >= 0; i--) {
        int axis = order[i];
        if (sizes[axis] == 0)
            return true;
        distinct &= sizes[axis] == 1 || magnitude(strides[axis]) >= extent;
        extent += magnitude(strides[axis]) * (uint64_t)(sizes[axis] - 1);
    }
    return distinct;
}
