#include "src/fuse/group.h"

#include <string.h>

#include "src/graph/scalar.h"

enum {
    MAX_TERMS = 192,        /* bounds the time that LLVM spends on one loop */
    MAX_CACHED_ROW = 65536, /* elements */
};

pj_place pj_group_new(pj_graph *graph, const pj_shape *shape)
{
    pj_group *group = pj_new(graph->arena, pj_group);
    group->graph = graph;
    pj_place place = {.group = group, .rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        place.axes[axis] = pj_is_value(shape->sizes[axis], 1) ? -1 : group->kernel.rank++;
        if (place.axes[axis] >= 0)
            group->kernel.sizes[place.axes[axis]] = shape->sizes[axis];
    }
    pj_group_follow(&place, shape);
    return place;
}

void pj_group_follow(const pj_place *place, const pj_shape *shape)
{
    int count = 0;
    for (int i = 0; i < shape->rank; i++)
        if (place->axes[shape->order[i]] >= 0)
            place->group->order[count++] = place->axes[shape->order[i]];
}

bool pj_group_can_repeat(const pj_group *group)
{
    const pj_kernel *kernel = &group->kernel;
    int inner = group->order[kernel->rank - 1];
    const pj_node *size = kernel->sizes[inner];
    if (kernel->reduced != 1U << inner)
        return false;
    /* Threads share out whole rows, and a lone row may be long on the next call. */
    if (kernel->rank == 1 && !pj_is_const(size))
        return false;
    return !size->has_example || size->example <= MAX_CACHED_ROW;
}

bool pj_group_has_site(const pj_group *group)
{
    pj_each (term, group->kernel.terms)
        if (pj_term_site(*term))
            return true;
    return false;
}

/* Pairs off the reduced axes of two groups, which the places of a row value say nothing about. */
static bool match_reduced_axes(const pj_group *into, const pj_group *from, int *moves)
{
    for (int i = 0; i < from->kernel.rank; i++) {
        int axis = from->order[i];
        if (!pj_is_reduced(&from->kernel, axis))
            continue;
        moves[axis] = into->order[i];
        if (!pj_is_reduced(&into->kernel, moves[axis]) ||
            into->kernel.sizes[moves[axis]] != from->kernel.sizes[axis])
            return false;
    }
    return true;
}

static void move_contents(pj_group *into, pj_group *from, const int *moves)
{
    pj_arena *arena = into->graph->arena;
    pj_each (term, from->kernel.terms) {
        pj_term before = **term;
        for (int axis = 0; axis < from->kernel.rank; axis++)
            (*term)->strides[moves[axis]] = before.strides[axis];
        pj_push(arena, &into->kernel.terms, *term);
    }
    pj_each (member, from->members) {
        pj_place *place = &(*member)->place;
        place->group = into;
        for (int axis = 0; axis < place->rank; axis++)
            place->axes[axis] = place->axes[axis] < 0 ? -1 : moves[place->axes[axis]];
        pj_push(arena, &into->members, *member);
    }
}

bool pj_group_merge(const pj_place *into, const pj_place *from)
{
    pj_kernel *first = &into->group->kernel;
    const pj_kernel *second = &from->group->kernel;
    if (into->per_row != from->per_row || first->rank != second->rank ||
        first->terms.count + second->terms.count > MAX_TERMS)
        return false;

    int moves[PJ_MAX_RANK] = {0};
    for (int axis = 0; axis < from->rank; axis++)
        if (from->axes[axis] >= 0)
            moves[from->axes[axis]] = into->axes[axis];
    if (from->per_row && !match_reduced_axes(into->group, from->group, moves))
        return false;
    unsigned reduced = 0;
    for (int axis = 0; axis < second->rank; axis++)
        reduced |= (unsigned)pj_is_reduced(second, axis) << moves[axis];
    if (reduced && first->reduced) {
        int inner = second->rank - 1;
        if (reduced != first->reduced ||
            moves[from->group->order[inner]] != into->group->order[inner])
            return false;
    } else if (reduced) {
        first->reduced = reduced;
        for (int i = 0; i < second->rank; i++)
            into->group->order[i] = moves[from->group->order[i]];
    }
    move_contents(into->group, from->group, moves);
    return true;
}

bool pj_group_is_full(const pj_group *group)
{
    return group->kernel.terms.count > MAX_TERMS;
}

pj_term *pj_group_add(pj_group *group, pj_term term)
{
    pj_each (arg, term.args) {
        int phase = (*arg)->phase + ((*arg)->per_row && !term.per_row);
        term.phase = phase > term.phase ? phase : term.phase;
    }
    pj_term *added = pj_clone(group->graph->arena, &term, 1);
    pj_push(group->graph->arena, &group->kernel.terms, added);
    return added;
}

pj_term pj_term_at(const pj_place *place, pj_term_kind kind, pj_node *const *strides)
{
    pj_term term = {.kind = kind, .dtype = PJ_I64, .per_row = place->per_row};
    for (int axis = 0; axis < PJ_MAX_RANK; axis++)
        term.strides[axis] = pj_int(place->group->graph, 0);
    for (int axis = 0; axis < place->rank; axis++)
        if (place->axes[axis] >= 0 && strides[axis])
            term.strides[place->axes[axis]] = strides[axis];
    return term;
}

pj_term pj_term_access(const pj_place *place, pj_term_kind kind, pj_node *array)
{
    pj_term term = pj_term_at(place, kind, array->shape->strides);
    term.dtype = array->dtype;
    term.node = array;
    return term;
}

static const pj_node *without_plain_views(const pj_node *array)
{
    while (array->op == PJ_OP_VIEW && pj_is_value(array->args[1], 0))
        array = array->args[0];
    return array;
}

static bool same_start(const pj_node *a, const pj_node *b)
{
    a = without_plain_views(a);
    b = without_plain_views(b);
    return a == b || (a->op == PJ_OP_VIEW && b->op == PJ_OP_VIEW && a->args[1] == b->args[1] &&
                      same_start(a->args[0], b->args[0]));
}

bool pj_same_elements(const pj_term *a, const pj_term *b)
{
    return a->dtype == b->dtype && same_start(a->node, b->node) &&
           memcmp((const void *)a->strides, (const void *)b->strides, sizeof a->strides) == 0;
}
