#include "src/codegen/kernel/schedule.h"

#include "protocol/launch.h"
#include "src/codegen/kernel/fold.h"
#include "src/codegen/prim.h"
#include "src/graph/scalar.h"

enum {
    SMALL_POINTS = 128,
    SMALL_WIDTH = 16,         /* a small kernel takes a run of this length as one vector */
    LIGHT_WORK = 16,          /* in additions: below this, loop overhead and latency matter */
    STRIDED_WIDTH = 4,        /* for light work, where wider vectors only add shuffles */
    VECTORS_PER_SUM = 16,     /* as many additions in a row as NumPy's pairwise sum makes */
    VECTORS_PER_LOOK = 64,    /* at whether an `any` or `all` is decided */
    VECTORS_PER_SEARCH = 256, /* numbered in a byte */
    LONG_SEARCH = 64,
    APPLY_TILE = 1024,
    COLUMN_TILE = 2048,
    PICOSECONDS_PER_BYTE = 7, /* moved, or added */
    PICOSECONDS_PER_RUN = 1500,
};

static bool is_small(const pj_emitter *e, const pj_kernel *kernel)
{
    int64_t points = 1;
    for (int axis = 0; axis < kernel->rank; axis++) {
        const pj_node *size = kernel->sizes[axis];
        if (!pj_is_const(size) || size->bits[0] < 1 || size->bits[0] > SMALL_POINTS / points)
            return false;
        points *= size->bits[0];
    }
    /* One vector is read whole before it is written, so it may overlap. */
    bool overlaps = false;
    pj_each (term, kernel->terms)
        overlaps |= (*term)->overlaps;
    return !e->graph->careful && (!overlaps || (kernel->rank == 1 && points <= SMALL_WIDTH));
}

static bool is_strided(const pj_schedule *s, const pj_term *term)
{
    if (term->kind != PJ_TERM_READ && term->kind != PJ_TERM_WRITE)
        return false;
    const pj_node *stride = term->strides[s->inner];
    return !pj_is_value(stride, 0) && !pj_is_value(stride, pj_dtypes[term->dtype].size);
}

static bool is_computed_per_element(const pj_term *term)
{
    return term->kind == PJ_TERM_MAP && !term->per_row;
}

static void assign_steps(pj_schedule *s)
{
    pj_each (each, s->kernel->terms) {
        const pj_term *term = *each;
        pj_slot *slot = &s->slots[term->id];
        pj_each (arg, term->args)
            if ((*arg)->phase == term->phase && s->slots[(*arg)->id].step > slot->step)
                slot->step = s->slots[(*arg)->id].step;
        slot->applied =
            is_computed_per_element(term) && !s->is_small && !pj_map_is_inline(term->node);
        slot->step += slot->applied;
        if (term == s->kernel->target)
            slot->step = s->steps - 1;
        s->steps = slot->step >= s->steps ? slot->step + 1 : s->steps;
        s->phases = term->phase >= s->phases ? term->phase + 1 : s->phases;
    }
}

static bool crosses_passes(const pj_schedule *s, const pj_term *value, const pj_term *user)
{
    if (s->slots[user->id].applied && value->kind != PJ_TERM_SCALAR && value->kind != PJ_TERM_READ)
        return !value->per_row;
    return is_computed_per_element(value) &&
           (value->phase != user->phase || s->slots[value->id].step != s->slots[user->id].step);
}

static void bypass_lines(pj_schedule *s, pj_arena *arena)
{
    const pj_terms *terms = &s->kernel->terms;
    int *users = pj_new_array(arena, int, terms->count);
    pj_each (user, *terms)
        pj_each (arg, (*user)->args)
            users[(*arg)->id]++;
    pj_each (write, *terms) {
        if ((*write)->kind != PJ_TERM_WRITE || *write == s->kernel->target)
            continue;
        int value = (*write)->args.items[0]->id;
        if (s->slots[value].applied && users[value] == 1) {
            s->slots[value].direct = *write;
            s->slots[(*write)->id].bypassed = true;
        }
    }
}

static void assign_lines(pj_schedule *s, pj_arena *arena)
{
    const pj_terms *terms = &s->kernel->terms;
    bool *waits = pj_new_array(arena, bool, terms->count);
    bool *consumed = pj_new_array(arena, bool, terms->count);
    pj_each (user, *terms)
        pj_each (arg, (*user)->args) {
            waits[(*arg)->id] |= crosses_passes(s, *arg, *user);
            consumed[(*arg)->id] |= (*user)->kind == PJ_TERM_WRITE ||
                                    (pj_term_site(*user) && pj_is_float((*user)->dtype));
        }
    pj_each (each, *terms) {
        const pj_term *term = *each;
        pj_slot *slot = &s->slots[term->id];
        slot->kept = pj_term_site(term) && !consumed[term->id];
        slot->line = -1;
        if (term->kind == PJ_TERM_FOLD) {
            slot->partial = s->partial_bytes;
            s->partial_bytes += pj_fold_bytes(term, s->across);
        } else if (waits[term->id] || (slot->applied && !slot->direct)) {
            slot->line = s->line_bytes;
            s->line_bytes += pj_dtypes[term->dtype].size;
        }
    }
}

/* What the choice of a width and a cost rests on. */
typedef struct {
    int widest; /* item size */
    int work;   /* additions in inline code */
    int applied_work;
    int bytes;
    bool strided, sums, sequential;
} profile;

static int computed_size(pj_dtype dtype)
{
    return dtype == PJ_F16 ? 4 : pj_dtypes[pj_real_dtype(dtype)].size;
}

static profile profile_of(const pj_schedule *s)
{
    profile p = {.widest = 1};
    pj_each (each, s->kernel->terms) {
        const pj_term *term = *each;
        if (term->kind == PJ_TERM_FOLD) {
            p.work++;
            p.sums |= pj_fold_cascades(term) && s->across;
            p.sequential |= pj_fold_is_sequential(term, s->across);
        }
        if (term->per_row && s->across)
            continue;
        bool is_held =
            term->kind != PJ_TERM_SCALAR && !(term->kind == PJ_TERM_POSITION && s->numbers_vectors);
        if (is_held && computed_size(term->dtype) > p.widest)
            p.widest = computed_size(term->dtype);
        if (term->kind == PJ_TERM_MAP)
            *(s->slots[term->id].applied ? &p.applied_work : &p.work) += pj_map_cost(term->node);
        if (term->kind == PJ_TERM_READ || term->kind == PJ_TERM_WRITE)
            p.bytes += is_strided(s, term) ? 24 : pj_dtypes[term->dtype].size;
        p.strided |= is_strided(s, term);
    }
    return p;
}

static const pj_term *find_decider(const pj_schedule *s)
{
    const pj_term *found = NULL;
    pj_each (each, s->kernel->terms) {
        const pj_term *term = *each;
        if (term->kind == PJ_TERM_FOLD && (found || term->dtype != PJ_BOOL))
            return NULL;
        if (!term->per_row && (term->kind == PJ_TERM_WRITE || pj_term_site(term)))
            return NULL;
        found = term->kind == PJ_TERM_FOLD ? term : found;
    }
    return s->across && s->phases == 1 && !s->is_small ? found : NULL;
}

/* A lone axis may be any length on the next call; an inner one rarely changes much. */
static bool runs_are_below(const pj_schedule *s, int length)
{
    const pj_node *size = s->kernel->sizes[s->inner];
    return (pj_is_const(size) || (s->kernel->rank > 1 && size->has_example)) &&
           size->example < length;
}

static bool numbers_vectors(const pj_schedule *s)
{
    bool searches = false;
    pj_each (term, s->kernel->terms)
        searches |= (*term)->kind == PJ_TERM_FOLD && pj_fold_finds_position(*term);
    return searches && s->across && !s->is_small && !runs_are_below(s, LONG_SEARCH);
}

static int choose_width(const pj_emitter *e, const pj_schedule *s, const profile *p)
{
    const pj_node *size = s->kernel->sizes[s->inner];
    if (p->sequential && s->across)
        return 1;
    if (s->is_small && size->bits[0] <= SMALL_WIDTH)
        return (int)size->bits[0];
    int width = e->target->vector_bytes / p->widest;
    if (p->work <= LIGHT_WORK && p->strided && runs_are_below(s, 2 * STRIDED_WIDTH))
        return 1;
    if (p->work <= LIGHT_WORK && p->strided)
        width = width < STRIDED_WIDTH ? width : STRIDED_WIDTH;
    else if (p->work <= LIGHT_WORK && width < PJ_COLUMN_STEP && !runs_are_below(s, 4 * width))
        width *= 2;
    while (pj_is_const(size) && width > 1 && width / 2 >= size->bits[0])
        width /= 2;
    return width;
}

static int choose_tile(const pj_schedule *s, const profile *p)
{
    const pj_node *size = s->kernel->sizes[s->inner];
    if (s->is_small)
        return 0;
    if (p->sums && !(pj_is_const(size) && size->bits[0] <= s->width && s->row_rank == s->inner))
        return VECTORS_PER_SUM * s->width * (s->steps > 1 ? 2 : 1);
    if (s->numbers_vectors)
        return VECTORS_PER_SEARCH * s->width;
    if (s->steps > 1)
        return APPLY_TILE;
    if (s->decider)
        return VECTORS_PER_LOOK * s->width;
    return s->kernel->reduced && !s->across ? COLUMN_TILE : 0;
}

pj_schedule pj_schedule_kernel(const pj_emitter *e, const pj_kernel *kernel)
{
    pj_schedule s = {.kernel = kernel,
                     .slots = pj_new_array(e->graph->arena, pj_slot, kernel->terms.count),
                     .inner = kernel->rank - 1,
                     .across = pj_is_reduced(kernel, kernel->rank - 1),
                     .is_small = is_small(e, kernel),
                     .steps = 1};
    while (s.row_rank < s.inner && !pj_is_reduced(kernel, s.row_rank))
        s.row_rank++;
    assign_steps(&s);
    bypass_lines(&s, e->graph->arena);
    assign_lines(&s, e->graph->arena);
    s.numbers_vectors = numbers_vectors(&s);
    profile p = profile_of(&s);
    s.decider = find_decider(&s);
    s.width = choose_width(e, &s, &p);
    s.tile = choose_tile(&s, &p);
    s.divisible = kernel->reduced && s.phases == 1 && !p.sequential && !s.is_small;
    s.cost = PICOSECONDS_PER_BYTE * (p.bytes + (p.work + p.applied_work) * p.widest / 4);
    const pj_node *run = kernel->sizes[s.inner];
    if (kernel->rank > 1 && run->has_example && run->example > 0)
        s.cost += (int)(PICOSECONDS_PER_RUN / run->example);
    pj_each (term, kernel->terms)
        s.crossed |= !kernel->reduced && s.row_rank > 0 && is_strided(&s, *term) &&
                     pj_is_value((*term)->strides[s.inner - 1], pj_dtypes[(*term)->dtype].size);
    return s;
}
