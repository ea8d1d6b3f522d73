/* Turns a finished group into a KERNEL node: what it stores, which terms count, and its loops. */
#include <string.h>

#include "src/fuse/group.h"
#include "src/graph/scalar.h"

enum { SHORT_RUN = 4, LONG_RUN = 64 };

static bool is_zero_fill(const pj_term *term)
{
    return term->kind == PJ_TERM_SCALAR && pj_is_value(term->node, 0) && term->node->bits[1] == 0;
}

static void store_members(pj_group *group)
{
    pj_each (each, group->members) {
        pj_member *member = *each;
        if (member->uses > 0 && is_zero_fill(member->term)) {
            member->array->index = 1;
        } else if (member->uses > 0) {
            pj_term write = pj_term_access(&member->place, PJ_TERM_WRITE, member->array);
            pj_push(group->graph->arena, &write.args, member->term);
            pj_group_add(group, write);
        }
        member->place.group = NULL;
    }
}

/* The target is written after all else, so that whatever reads it sees the old elements. */
static void put_target_last(pj_group *group)
{
    pj_term *target = group->kernel.target;
    pj_each (term, group->kernel.terms)
        if ((*term)->phase > target->phase)
            target->phase = (*term)->phase;
    pj_push(group->graph->arena, &group->kernel.terms, target);
}

static bool same_operation(const pj_term *a, const pj_term *b)
{
    const pj_node *x = a->node;
    const pj_node *y = b->node;
    bool same = x->op == y->op && x->prim == y->prim && a->args.count == b->args.count &&
                (x->prim != PJ_PRIM_UFUNC || strcmp(x->ufunc, y->ufunc) == 0) &&
                (x->site ? x->site->events : 0) == (y->site ? y->site->events : 0);
    for (int i = 0; same && i < a->args.count; i++)
        same = a->args.items[i] == b->args.items[i] &&
               (i >= x->arg_count || x->args[i]->sort == y->args[i]->sort);
    return same;
}

static bool same_term(const pj_term *a, const pj_term *b)
{
    if (a->kind != b->kind || a->dtype != b->dtype || a->per_row != b->per_row)
        return false;
    if (a->kind == PJ_TERM_READ)
        return pj_same_elements(a, b);
    return a->kind == PJ_TERM_SCALAR ? a->node == b->node
                                     : pj_term_is_operation(a) && same_operation(a, b);
}

static void number_terms(const pj_kernel *kernel)
{
    for (int i = 0; i < kernel->terms.count; i++)
        kernel->terms.items[i]->id = i;
}

/* Of two equal operations, the first reports the events of both. */
static void merge_equal_terms(pj_arena *arena, pj_kernel *kernel)
{
    pj_terms *terms = &kernel->terms;
    pj_term **first = pj_new_array(arena, pj_term *, terms->count);
    number_terms(kernel);
    int kept = 0;
    for (int i = 0; i < terms->count; i++) {
        pj_term *term = terms->items[i];
        pj_each (arg, term->args)
            *arg = first[(*arg)->id];
        for (int k = 0; k < kept && !first[i]; k++)
            first[i] = same_term(terms->items[k], term) ? terms->items[k] : NULL;
        if (!first[i])
            first[i] = terms->items[kept++] = term;
    }
    terms->count = kept;
}

static void drop_needless_terms(pj_arena *arena, pj_kernel *kernel)
{
    pj_terms *terms = &kernel->terms;
    bool *needed = pj_new_array(arena, bool, terms->count);
    number_terms(kernel);
    for (int i = terms->count - 1; i >= 0; i--) {
        const pj_term *term = terms->items[i];
        needed[i] |= term->kind == PJ_TERM_WRITE || pj_term_site(term);
        pj_each (arg, term->args)
            needed[(*arg)->id] |= needed[i];
    }
    int kept = 0;
    for (int i = 0; i < terms->count; i++)
        if (needed[i])
            terms->items[kept++] = terms->items[i];
    terms->count = kept;
    number_terms(kernel);
}

/* Leaves only the listed axes, in that order. */
static void select_axes(pj_kernel *kernel, const int *axes, int count)
{
    pj_kernel before = *kernel;
    kernel->rank = count;
    kernel->reduced = 0;
    for (int i = 0; i < count; i++) {
        kernel->sizes[i] = before.sizes[axes[i]];
        kernel->reduced |= (unsigned)pj_is_reduced(&before, axes[i]) << i;
    }
    pj_each (term, kernel->terms) {
        pj_term old = **term;
        for (int i = 0; i < count; i++)
            (*term)->strides[i] = old.strides[axes[i]];
    }
}

static bool continues_into_next(pj_graph *graph, const pj_kernel *kernel, int axis)
{
    if (pj_is_reduced(kernel, axis) != pj_is_reduced(kernel, axis + 1))
        return false;
    pj_each (term, kernel->terms)
        if (pj_term_has_strides(*term) &&
            (*term)->strides[axis] !=
                pj_mul(graph, (*term)->strides[axis + 1], kernel->sizes[axis + 1]))
            return false;
    return true;
}

static void collapse_axes(pj_graph *graph, pj_kernel *kernel)
{
    bool joins[PJ_MAX_RANK] = {0};
    for (int axis = 0; axis + 1 < kernel->rank; axis++)
        joins[axis] = continues_into_next(graph, kernel, axis);
    int axes[PJ_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (joins[axis])
            kernel->sizes[axis + 1] = pj_mul(graph, kernel->sizes[axis], kernel->sizes[axis + 1]);
        else
            axes[count++] = axis;
    }
    select_axes(kernel, axes, count);
}

/* The innermost axis stays where it is, for the sake of vectors and the cache. */
static void move_kept_axes_out(pj_kernel *kernel)
{
    int inner = kernel->rank - 1;
    int axes[PJ_MAX_RANK];
    int count = 0;
    for (int reduced = 0; reduced < 2; reduced++)
        for (int axis = 0; axis < inner; axis++)
            if (pj_is_reduced(kernel, axis) == reduced)
                axes[count++] = axis;
    axes[count++] = inner;
    select_axes(kernel, axes, count);
}

static bool is_costly(const pj_term *term)
{
    switch (term->kind == PJ_TERM_MAP ? term->node->prim : PJ_PRIM_COPY) {
    case PJ_PRIM_UFUNC:
    case PJ_PRIM_POWER:
    case PJ_PRIM_EXP:
    case PJ_PRIM_LOG:
    case PJ_PRIM_SIN:
    case PJ_PRIM_COS:
    case PJ_PRIM_TANH:
        return true;
    default:
        return false;
    }
}

/* For costly arithmetic, full vectors of scattered elements beat short ones of adjacent ones. */
static void turn_short_runs(pj_kernel *kernel)
{
    int inner = kernel->rank - 1;
    if (inner == 0 || !kernel->sizes[inner]->has_example ||
        kernel->sizes[inner]->example > SHORT_RUN)
        return;
    const pj_node *outer = kernel->sizes[inner - 1];
    bool pays = false;
    pj_each (term, kernel->terms) {
        if ((*term)->phase > 0)
            return;
        pays |= is_costly(*term) && (!outer->has_example || outer->example >= LONG_RUN);
    }
    int axes[PJ_MAX_RANK];
    for (int axis = 0; axis <= inner; axis++)
        axes[axis] = axis < inner - 1 ? axis : 2 * inner - 1 - axis;
    if (pays)
        select_axes(kernel, axes, kernel->rank);
}

static void arrange_loops(pj_group *group)
{
    pj_kernel *kernel = &group->kernel;
    if (kernel->rank == 0)
        kernel->sizes[kernel->rank++] = pj_int(group->graph, 1);
    select_axes(kernel, group->order, kernel->rank);
    collapse_axes(group->graph, kernel);
    turn_short_runs(kernel);
    move_kept_axes_out(kernel);
    collapse_axes(group->graph, kernel);
}

static void add_argument(pj_arena *arena, pj_nodes *args, pj_node *node)
{
    pj_each (arg, *args)
        if (*arg == node)
            return;
    if (!pj_is_const(node))
        pj_push(arena, args, node);
}

static void add_factors(pj_arena *arena, pj_nodes *args, pj_node *size)
{
    if (!pj_is_product(size)) {
        add_argument(arena, args, size);
        return;
    }
    add_factors(arena, args, size->args[0]);
    add_factors(arena, args, size->args[1]);
}

static pj_nodes arguments_of(pj_arena *arena, const pj_kernel *kernel)
{
    pj_nodes args = {0};
    pj_each (each, kernel->terms) {
        const pj_term *term = *each;
        if (term->node && !pj_term_is_operation(term))
            add_argument(arena, &args, term->node);
        for (int axis = 0; pj_term_has_strides(term) && axis < kernel->rank; axis++)
            add_argument(arena, &args, term->strides[axis]);
    }
    for (int axis = 0; axis < kernel->rank; axis++)
        add_factors(arena, &args, kernel->sizes[axis]);
    return args;
}

pj_node *pj_group_close(pj_group *group)
{
    store_members(group);
    if (group->kernel.target)
        put_target_last(group);
    merge_equal_terms(group->graph->arena, &group->kernel);
    drop_needless_terms(group->graph->arena, &group->kernel);
    if (group->kernel.terms.count == 0)
        return NULL;
    arrange_loops(group);

    pj_nodes args = arguments_of(group->graph->arena, &group->kernel);
    pj_node *node =
        pj_node_new(group->graph, PJ_OP_KERNEL, PJ_VOID, PJ_BOOL, args.count, args.items);
    node->kernel = &group->kernel;
    node->exit = group->exit;
    node->commits = group->commits;
    return node;
}
