/* Greedy fusion in program order. Open groups never depend on each other, and one is closed, where
 * the block then stands, when something outside it needs a member or would disturb what it reads.
 * Every member becomes an EMPTY node, which is pruned unless a kernel stores to it. */
#include "src/fuse/fuse.h"

#include <string.h>

#include "src/fuse/group.h"
#include "src/graph/scalar.h"

typedef struct {
    pj_graph *graph;
    pj_block *block;
    pj_member *members; /* by node id */
    PJ_VEC(pj_group *) open;
    int snapshot; /* the id of the newest so far */
} fuser;

static pj_member *member_of(const fuser *f, pj_node *array)
{
    return &f->members[pj_root(array)->id];
}

static void count_uses_in(const fuser *f, pj_node *const *values, int count)
{
    for (int i = 0; i < count; i++)
        member_of(f, values[i])->uses++;
}

static void count_exit_uses(const fuser *f, const pj_exit *exit)
{
    count_uses_in(f, exit->snapshot->values.items, exit->snapshot->values.count);
}

static void count_uses(const fuser *f, const pj_block *block)
{
    pj_each (node, block->nodes) {
        if ((*node)->op != PJ_OP_VIEW)
            count_uses_in(f, (*node)->args, (*node)->arg_count);
        if (pj_can_leave(f->graph, *node))
            count_exit_uses(f, (*node)->exit);
    }
    if (block->ending == PJ_JUMP)
        count_uses_in(f, block->arguments.items, block->arguments.count);
    if (block->ending == PJ_LEAVE)
        count_exit_uses(f, block->exit);
}

static void forget(fuser *f, const pj_group *group)
{
    int kept = 0;
    pj_each (open, f->open)
        if (*open != group)
            f->open.items[kept++] = *open;
    f->open.count = kept;
}

static void flush(fuser *f, pj_group *group)
{
    if (!group)
        return;
    forget(f, group);
    pj_node *kernel = pj_group_close(group);
    if (kernel)
        pj_append_to(f->graph, f->block, kernel);
}

static void flush_array(fuser *f, pj_node *array)
{
    if (array->sort == PJ_ARRAY)
        flush(f, member_of(f, array)->place.group);
}

static bool may_read(const pj_group *group, pj_node *array)
{
    pj_each (term, group->kernel.terms)
        if ((*term)->kind == PJ_TERM_READ && pj_may_alias((*term)->node, array))
            return true;
    return false;
}

/* Closes the groups, other than `spared`, that may read `written`; or all, if that is NULL. */
static void flush_readers(fuser *f, pj_node *written, const pj_group *spared)
{
    for (int i = 0; i < f->open.count;) {
        pj_group *group = f->open.items[i];
        if (group != spared && (!written || may_read(group, written)))
            flush(f, group);
        else
            i++;
    }
}

/* For each axis of an array, finds the axis of its member's space that it runs over, or -1. False
 * if some view on the way does more than rearrange and repeat axes. */
static bool trace_axes(const pj_member *member, const pj_node *array, int *axes)
{
    int rank = array->shape->rank;
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = pj_is_value(array->shape->sizes[axis], 1) ? -1 : axis;
    for (; array->op == PJ_OP_VIEW; array = array->args[0]) {
        if (array->dtype != member->array->dtype || (!array->source_axes && array->shape->rank) ||
            !pj_is_value(array->args[1], 0))
            return false;
        for (int axis = 0; axis < rank; axis++)
            axes[axis] =
                axes[axis] < 0 || !array->source_axes ? -1 : array->source_axes[axes[axis]];
    }
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = axes[axis] < 0 ? -1 : member->place.axes[axes[axis]];
    return true;
}

/* Fills and index ranges are cheaper to compute again, in any group, than to read. */
static bool is_free(const pj_member *member, const pj_node *operand)
{
    int axes[PJ_MAX_RANK];
    if (member->term->kind == PJ_TERM_SCALAR)
        return operand->dtype == member->term->dtype;
    return member->term->kind == PJ_TERM_POSITION && trace_axes(member, operand, axes);
}

/* Where something of this shape would lie in the group of an operand, if it can join that. */
static bool place_beside(const pj_member *member, const pj_node *operand, const pj_shape *shape,
                         pj_place *place)
{
    const pj_group *group = member->place.group;
    *place = (pj_place){member->place.group, shape->rank, .per_row = member->place.per_row};
    if (pj_group_is_full(group) || !trace_axes(member, operand, place->axes))
        return false;
    unsigned covered = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (pj_is_value(shape->sizes[axis], 1)) {
            place->axes[axis] = -1;
            continue;
        }
        if (place->axes[axis] < 0) {
            if (!place->per_row || !pj_group_can_repeat(group))
                return false;
            place->axes[axis] = group->order[group->kernel.rank - 1];
            place->per_row = false;
            if (shape->sizes[axis] != group->kernel.sizes[place->axes[axis]])
                return false;
        }
        covered |= 1U << place->axes[axis];
    }
    return (covered | (place->per_row ? group->kernel.reduced : 0)) ==
           (1U << group->kernel.rank) - 1;
}

static bool is_fold(const pj_node *node)
{
    return node->op == PJ_OP_REDUCE || node->op == PJ_OP_ARG_REDUCE;
}

/* The shape whose every element a node visits. */
static const pj_shape *domain_of(const pj_node *node)
{
    return is_fold(node) || node->op == PJ_OP_ASSIGN ? node->args[0]->shape : node->shape;
}

static unsigned reduced_axes(const pj_node *fold, const pj_place *place)
{
    unsigned reduced = 0;
    for (int axis = 0; axis < place->rank; axis++)
        if (place->axes[axis] >= 0 && (fold->axes >> axis & 1))
            reduced |= 1U << place->axes[axis];
    return reduced;
}

static bool would_clobber(const pj_term *write, const pj_term *term)
{
    return term->kind == PJ_TERM_READ && pj_may_alias(term->node, write->node) &&
           !pj_same_elements(term, write);
}

static bool suits_assignment(const fuser *f, const pj_node *node, const pj_place *place)
{
    const pj_group *group = place->group;
    if (member_of(f, node->args[0])->place.group)
        return true;
    if (f->graph->careful && node->commits && pj_group_has_site(group))
        return false;
    /* The launcher can work round an overlap, but not in a reduction. */
    pj_term write = pj_term_access(place, PJ_TERM_WRITE, node->args[0]);
    pj_each (term, group->kernel.terms)
        if (group->kernel.reduced && would_clobber(&write, *term))
            return false;
    return true;
}

/* A float product goes one element at a time, since another order may meet 0 * inf. */
static bool runs_alone(const pj_node *node)
{
    return node->op == PJ_OP_REDUCE && node->prim == PJ_PRIM_MULTIPLY && pj_is_inexact(node->dtype);
}

static bool suits(const fuser *f, const pj_node *node, const pj_place *place)
{
    if (node->op == PJ_OP_ASSIGN)
        return suits_assignment(f, node, place);
    if (!is_fold(node))
        return !place->per_row || node->prim != PJ_PRIM_UFUNC;
    unsigned reduced = place->group->kernel.reduced;
    return !place->per_row && !runs_alone(node) &&
           (!reduced || reduced == reduced_axes(node, place));
}

static bool same_place(const pj_place *a, const pj_place *b)
{
    return a->per_row == b->per_row &&
           memcmp(a->axes, b->axes, sizeof a->axes[0] * (size_t)a->rank) == 0;
}

/* Joins the groups of a node's operands, and returns one that is in the way, if there is any. */
static pj_group *try_to_place(fuser *f, const pj_node *node, pj_place *place)
{
    place->group = NULL;
    for (int i = 0; i < node->arg_count; i++) {
        pj_node *operand = node->args[i];
        if (operand->sort != PJ_ARRAY)
            continue;
        const pj_member *member = member_of(f, operand);
        pj_group *group = member->place.group;
        bool is_target = node->op == PJ_OP_ASSIGN && i == 0;
        if (!group || (!is_target && is_free(member, operand)))
            continue;
        pj_place beside;
        if (!place_beside(member, operand, domain_of(node), &beside))
            return group;
        if (!place->group)
            *place = beside;
        else if (group == place->group && !same_place(place, &beside))
            return group;
        else if (group != place->group && !pj_group_merge(place, &beside))
            return beside.per_row && !place->per_row ? place->group : group;
        else if (group != place->group)
            forget(f, group);
    }
    return place->group && !suits(f, node, place) ? place->group : NULL;
}

static pj_place place_node(fuser *f, const pj_node *node)
{
    pj_place place;
    for (pj_group *obstacle; (obstacle = try_to_place(f, node, &place));)
        flush(f, obstacle);
    if (!place.group) {
        place = pj_group_new(f->graph, domain_of(node));
        pj_push(f->graph->arena, &f->open, place.group);
    } else if (!place.group->kernel.reduced) {
        pj_group_follow(&place, domain_of(node));
    }
    if (node->exit)
        place.group->exit = node->exit;
    return place;
}

static pj_term *scalar_term(const pj_place *place, pj_node *scalar)
{
    pj_term term = {.kind = PJ_TERM_SCALAR, .dtype = scalar->dtype, .node = scalar};
    return pj_group_add(place->group, term);
}

static pj_term *position_term(const pj_place *place, int axis)
{
    pj_node *strides[PJ_MAX_RANK] = {0};
    strides[axis] = pj_int(place->group->graph, 1);
    return pj_group_add(place->group, pj_term_at(place, PJ_TERM_POSITION, strides));
}

static pj_term *operand_term(const fuser *f, const pj_place *place, pj_node *operand)
{
    if (operand->sort != PJ_ARRAY)
        return scalar_term(place, operand);
    pj_member *member = member_of(f, operand);
    if (!member->place.group)
        return pj_group_add(place->group, pj_term_access(place, PJ_TERM_READ, operand));
    member->uses--;
    if (!is_free(member, operand))
        return member->term;
    if (member->term->kind == PJ_TERM_SCALAR)
        return scalar_term(place, member->term->node);
    int axes[PJ_MAX_RANK];
    pj_node *strides[PJ_MAX_RANK] = {0};
    trace_axes(member, operand, axes);
    for (int axis = 0; axis < place->rank; axis++)
        strides[axis] = axes[axis] < 0 ? NULL : member->term->strides[axes[axis]];
    return pj_group_add(place->group, pj_term_at(place, PJ_TERM_POSITION, strides));
}

/* A term keeps a copy of its operation, since the node itself becomes an allocation. */
static pj_term operation_term(const fuser *f, const pj_place *place, const pj_node *node)
{
    pj_term term = {.kind = is_fold(node) ? PJ_TERM_FOLD : PJ_TERM_MAP,
                    .dtype = node->dtype,
                    .node = pj_copy(f->graph->arena, node, sizeof *node),
                    .per_row = place->per_row || is_fold(node)};
    for (int i = 0; i < node->arg_count; i++)
        pj_push(f->graph->arena, &term.args, operand_term(f, place, node->args[i]));
    return term;
}

/* A fold of one element is that element, except that a sum starts from positive zero. */
static pj_term *single_fold(const fuser *f, const pj_place *place, pj_term fold)
{
    if (fold.node->op == PJ_OP_ARG_REDUCE)
        return scalar_term(place, pj_int(f->graph, 0));
    if (fold.node->prim != PJ_PRIM_ADD)
        return fold.args.items[0];
    pj_node *operands[] = {fold.node->args[0], pj_const(f->graph, fold.dtype, (int64_t[2]){0})};
    pj_push(f->graph->arena, &fold.args, scalar_term(place, operands[1]));
    *fold.node = (pj_node){.op = PJ_OP_MAP,
                           .dtype = fold.dtype,
                           .prim = PJ_PRIM_ADD,
                           .ufunc = "numpy.add",
                           .args = pj_clone(f->graph->arena, operands, 2),
                           .arg_count = 2};
    fold.kind = PJ_TERM_MAP;
    fold.per_row = false;
    return pj_group_add(place->group, fold);
}

/* Also moves `place` from the operand to the result. */
static pj_term *fold_term(const fuser *f, pj_place *place, const pj_node *node)
{
    pj_term fold = operation_term(f, place, node);
    unsigned reduced = reduced_axes(node, place);
    pj_term *term;
    if (reduced) {
        if (node->op == PJ_OP_ARG_REDUCE)
            pj_push(f->graph->arena, &fold.args, position_term(place, __builtin_ctz(node->axes)));
        /* Folding a row value that is broadcast takes another pass over the row. */
        fold.phase = fold.args.items[0]->phase + fold.args.items[0]->per_row;
        place->group->kernel.reduced = reduced;
        term = pj_group_add(place->group, fold);
    } else {
        term = single_fold(f, place, fold);
    }
    bool keeps_axes = node->shape->rank == place->rank;
    int rank = 0;
    for (int axis = 0; axis < place->rank; axis++)
        if (!(node->axes >> axis & 1))
            place->axes[rank++] = place->axes[axis];
        else if (keeps_axes)
            place->axes[rank++] = -1;
    place->rank = rank;
    place->per_row = reduced != 0;
    return term;
}

static void make_allocation(pj_node *node)
{
    node->op = PJ_OP_EMPTY;
    node->arg_count = 0;
    node->index = 0;
    node->site = NULL;
}

static void fuse_array(fuser *f, pj_node *node)
{
    pj_place place = place_node(f, node);
    pj_term *term;
    if (is_fold(node))
        term = fold_term(f, &place, node);
    else if (node->op == PJ_OP_IOTA)
        term = position_term(&place, node->index);
    else if (node->prim == PJ_PRIM_COPY)
        term = operand_term(f, &place, node->args[0]);
    else
        term = pj_group_add(place.group, operation_term(f, &place, node));

    pj_member *member = member_of(f, node);
    *member = (pj_member){node, place, term, member->uses};
    pj_push(f->graph->arena, &place.group->members, member);
    bool alone = runs_alone(node);
    make_allocation(node);
    pj_append_to(f->graph, f->block, node);
    if (alone)
        flush(f, place.group);
}

static void fuse_assignment(fuser *f, const pj_node *node)
{
    pj_node *target = node->args[0];
    if (node->commits)
        flush_array(f, target);
    pj_place place = place_node(f, node);
    pj_group *group = place.group;
    pj_term *value = operand_term(f, &place, node->args[1]);
    pj_member *member = member_of(f, target);
    if (member->place.group) { /* all of an array that is not in memory yet: just a new value */
        member->uses--;
        member->term = value;
        return;
    }
    pj_term write = pj_term_access(&place, PJ_TERM_WRITE, target);
    if (value->kind == PJ_TERM_READ && pj_same_elements(value, &write))
        return;
    pj_each (term, group->kernel.terms)
        (*term)->overlaps = would_clobber(&write, *term);
    pj_push(f->graph->arena, &write.args, value);
    group->kernel.target = pj_group_add(group, write);
    group->kernel.terms.count--;
    group->commits = node->commits;
    flush_readers(f, node->commits ? NULL : target, group);
    flush(f, group);
}

static void lower_product(fuser *f, pj_node *node)
{
    pj_node *args[] = {node->args[0], node->args[1], node};
    pj_node *kernel = pj_node_new(f->graph, PJ_OP_KERNEL, PJ_VOID, PJ_BOOL, 3, args);
    kernel->kernel = pj_new(f->graph->arena, pj_kernel);
    kernel->kernel->product = pj_clone(f->graph->arena, node, 1);
    kernel->exit = node->exit;
    make_allocation(node);
    pj_append_to(f->graph, f->block, node);
    pj_append_to(f->graph, f->block, kernel);
}

static void pass_through(fuser *f, pj_node *node)
{
    if (node->commits || node->op == PJ_OP_CALL)
        flush_readers(f, NULL, NULL);
    for (int i = 0; i < node->arg_count && node->op != PJ_OP_VIEW; i++)
        flush_array(f, node->args[i]);
    if (node->op == PJ_OP_STORE)
        flush_readers(f, node->args[0], NULL);
    if (node->op == PJ_OP_MATMUL)
        lower_product(f, node);
    else
        pj_append_to(f->graph, f->block, node);
}

static void fuse_node(fuser *f, pj_node *node)
{
    /* A newer snapshot holds members, and would not replay the events of open groups. */
    if (pj_can_leave(f->graph, node) && node->exit->snapshot->id > f->snapshot) {
        flush_readers(f, NULL, NULL);
        f->snapshot = node->exit->snapshot->id;
    }
    bool computed = node->op == PJ_OP_MAP || node->op == PJ_OP_IOTA || is_fold(node);
    if (node->op == PJ_OP_ASSIGN)
        fuse_assignment(f, node);
    else if (computed && node->sort == PJ_ARRAY)
        fuse_array(f, node);
    else
        pass_through(f, node);
}

void pj_fuse(pj_graph *graph)
{
    fuser f = {graph, .members = pj_new_array(graph->arena, pj_member, graph->nodes.count)};
    pj_each (block, graph->blocks)
        count_uses(&f, *block);
    pj_each (block, graph->blocks) {
        pj_nodes nodes = (*block)->nodes;
        f.block = *block;
        f.block->nodes = (pj_nodes){0};
        f.snapshot = -1;
        pj_each (node, nodes)
            fuse_node(&f, *node);
        flush_readers(&f, NULL, NULL);
    }
    pj_graph_prune(graph);
}
