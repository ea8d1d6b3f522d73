/* Results are computed block by block into buffers, and written back once nothing will read what
 * they replace. Where every source is the target shifted a little, as in a stencil, that is one
 * block later, so the buffers stay in the cache. Otherwise it is after the last block. */
#include "client/native/overlap.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 32 * 1024,
    BANDS_PER_THREAD = 4,
    FEW_BLOCKS = 2,
    RING = 2, /* buffers for the blocks of a band, other than its first */
};

typedef struct {
    intptr_t low, high;
} extent;

static extent extent_of(const pj_overlap *overlap, const pj_region *region)
{
    extent bytes = {(intptr_t)region->data, (intptr_t)region->data + region->item_size};
    for (int axis = 0; axis < overlap->rank; axis++) {
        int64_t reach = (overlap->sizes[axis] - 1) * region->strides[axis];
        *(reach < 0 ? &bytes.low : &bytes.high) += reach;
    }
    return bytes;
}

static bool has_target_strides(const pj_overlap *overlap, const pj_region *source)
{
    bool same = source->item_size == overlap->target.item_size;
    for (int axis = 0; axis < overlap->rank; axis++)
        same &= source->strides[axis] == overlap->target.strides[axis];
    return same;
}

/* As two columns of a matrix do: every stride is a multiple of the last, and they lie between. */
static bool interleaves(const pj_overlap *overlap, int64_t shift)
{
    const pj_region *target = &overlap->target;
    int64_t period = llabs(target->strides[overlap->rank - 1]);
    if (period <= target->item_size)
        return false;
    for (int axis = 0; axis < overlap->rank - 1; axis++)
        if (target->strides[axis] % period)
            return false;
    shift = llabs(shift) % period;
    return shift >= target->item_size && period - shift >= target->item_size;
}

static bool is_hazard(const pj_overlap *overlap, extent written, const pj_region *source)
{
    extent read = extent_of(overlap, source);
    if (read.high <= written.low || written.high <= read.low)
        return false;
    int64_t shift = read.low - written.low;
    return !has_target_strides(overlap, source) || (shift != 0 && !interleaves(overlap, shift));
}

bool pj_has_hazard(const pj_overlap *overlap)
{
    extent written = extent_of(overlap, &overlap->target);
    for (int i = 0; i < overlap->source_count; i++)
        if (is_hazard(overlap, written, &overlap->sources[i]))
            return true;
    return false;
}

/* Whether the target's addresses rise all through its loops. */
static bool ascends(const pj_overlap *overlap)
{
    int64_t span = overlap->target.item_size;
    for (int64_t axis = overlap->rank - 1; axis >= 0; axis--) {
        if (overlap->target.strides[axis] < span)
            return false;
        span += overlap->target.strides[axis] * (overlap->sizes[axis] - 1);
    }
    return true;
}

/* How many bytes from the element being written a read can be; -1 if there is no such bound. */
static int64_t reach_of(const pj_overlap *overlap)
{
    extent written = extent_of(overlap, &overlap->target);
    int64_t reach = 0;
    for (int i = 0; i < overlap->source_count; i++) {
        const pj_region *source = &overlap->sources[i];
        if (!is_hazard(overlap, written, source))
            continue;
        if (!has_target_strides(overlap, source))
            return -1;
        reach = pj_clamp(llabs((intptr_t)source->data - (intptr_t)overlap->target.data), reach,
                         INT64_MAX);
    }
    return ascends(overlap) ? reach : -1;
}

/* A band is a run of blocks that one thread takes in order. Its first and last blocks are read by
 * its neighbours, so they wait until every band is done. */
typedef struct {
    pj_grid grid;
    int64_t band_blocks, bands;
    int64_t block_bytes;
    char *buffers;
} plan;

/* Blocks so long that no read passes over a whole one, or else bands of one block. */
static plan plan_blocks(const pj_launch *launch, int threads)
{
    const pj_overlap *overlap = launch->overlap;
    int64_t item_size = overlap->target.item_size;
    int64_t reach = reach_of(overlap);
    int64_t points = pj_clamp(pj_divide_up(reach, item_size), BLOCK_BYTES / item_size, INT64_MAX);
    plan p = {.band_blocks = 1};
    if (launch->rows == 1)
        p.grid = pj_grid_of(launch, 1, points);
    else
        p.grid = pj_grid_of(launch, pj_divide_up(points, launch->columns), launch->columns);
    if (reach >= 0)
        p.band_blocks = pj_divide_up(p.grid.count, threads > 1 ? threads * BANDS_PER_THREAD : 1);
    p.bands = pj_divide_up(p.grid.count, p.band_blocks);
    p.block_bytes = p.grid.rows * p.grid.columns * item_size;
    return p;
}

static int64_t buffers_per_band(const plan *p)
{
    return pj_clamp(p->band_blocks, 1, 1 + RING);
}

static char *buffer_of(const plan *p, int64_t block)
{
    int64_t place = block % p->band_blocks;
    int64_t buffer = place == 0 ? 0 : 1 + (place - 1) % RING;
    return p->buffers + (block / p->band_blocks * buffers_per_band(p) + buffer) * p->block_bytes;
}

static inline void scatter(char *to, int64_t stride, const char *from, size_t size, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * stride, from + i * (int64_t)size, size);
}

static void copy_run(char *to, int64_t stride, const char *from, int64_t size, int64_t count)
{
    if (stride == size)
        memcpy(to, from, (size_t)(size * count));
    else if (size == sizeof(double))
        scatter(to, stride, from, sizeof(double), count);
    else if (size == sizeof(float))
        scatter(to, stride, from, sizeof(float), count);
    else if (size == 1)
        scatter(to, stride, from, 1, count);
    else
        scatter(to, stride, from, (size_t)size, count);
}

static void write_back(const pj_job *job, int64_t block)
{
    const plan *p = job->plan;
    const pj_overlap *overlap = job->launch->overlap;
    const pj_region *target = &overlap->target;
    int64_t inner = overlap->rank - 1;
    pj_task task;
    pj_select_block(job->launch, &p->grid, block, &task);
    int64_t count = task.columns.end - task.columns.begin;
    const char *from = buffer_of(p, block);
    for (int64_t row = task.rows.begin; row < task.rows.end; row++) {
        char *to = target->data + task.columns.begin * target->strides[inner];
        int64_t rest = row;
        for (int64_t axis = inner - 1; axis > 0; rest /= overlap->sizes[axis--])
            to += rest % overlap->sizes[axis] * target->strides[axis];
        copy_run(to + rest * target->strides[0], target->strides[inner], from, target->item_size,
                 count);
        from += count * target->item_size;
    }
}

static pj_span blocks_of(const plan *p, int64_t band)
{
    return (pj_span){band * p->band_blocks,
                     pj_clamp((band + 1) * p->band_blocks, 0, p->grid.count)};
}

static void compute_band(const pj_job *job, int64_t band, pj_task *task)
{
    const plan *p = job->plan;
    pj_span blocks = blocks_of(p, band);
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
        pj_select_block(job->launch, &p->grid, block, task);
        task->detour = buffer_of(p, block);
        job->launch->body(job->launch->arguments, task);
        if (block - 1 > blocks.begin)
            write_back(job, block - 1);
    }
}

static void finish_band(const pj_job *job, int64_t band, pj_task *task)
{
    (void)task;
    pj_span blocks = blocks_of(job->plan, band);
    write_back(job, blocks.begin);
    if (blocks.end - 1 > blocks.begin)
        write_back(job, blocks.end - 1);
}

bool pj_run_with_detours(pj_job *job)
{
    plan p = plan_blocks(job->launch, job->threads);
    p.buffers = malloc((size_t)(p.bands * buffers_per_band(&p) * p.block_bytes));
    if (!p.buffers)
        return false;
    job->plan = &p;
    job->work = compute_band;
    pj_job_run(job, 0, p.bands);
    job->work = finish_band;
    /* Two small blocks of each band are not worth waking threads for. */
    job->threads = p.band_blocks > FEW_BLOCKS ? 1 : job->threads;
    pj_job_run(job, 0, p.bands);
    job->plan = NULL;
    free(p.buffers);
    return true;
}
