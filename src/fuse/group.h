/* A group is a kernel that can still grow. Its members are the arrays that it computes. */
#pragma once

#include "src/fuse/plan.h"

typedef struct pj_group pj_group;

/* Where an array's elements lie in a group's space. Axes of constant size 1 have no part in it. */
typedef struct {
    pj_group *group;
    int rank;
    int axes[PJ_MAX_RANK]; /* for each axis of the array, that of the space, or -1 */
    bool per_row;          /* it covers only the axes that are kept */
} pj_place;

typedef struct {
    pj_node *array;
    pj_place place; /* its group is NULL once the array is in memory */
    pj_term *term;
    int uses; /* those that have not been served within a kernel */
} pj_member;

struct pj_group {
    pj_graph *graph;
    pj_kernel kernel; /* with its axes in no particular order */
    int order[PJ_MAX_RANK];
    PJ_VEC(pj_member *) members;
    pj_exit *exit;
    bool commits;
};

/* A new group whose space is this shape. */
pj_place pj_group_new(pj_graph *graph, const pj_shape *shape);
/* Makes the group's loops follow the memory order of an array that covers its space. */
void pj_group_follow(const pj_place *place, const pj_shape *shape);

/* Whether the group's rows are worth going over again while they are in the cache. */
bool pj_group_can_repeat(const pj_group *group);
bool pj_group_is_full(const pj_group *group);
bool pj_group_has_site(const pj_group *group);

/* Given two places of one array, moves everything in the second's group to the first's. False if
 * they do not fit together. */
bool pj_group_merge(const pj_place *into, const pj_place *from);

pj_term *pj_group_add(pj_group *group, pj_term term);
/* A term, not yet added, with the strides (NULL for 0) of an array that lies at this place. */
pj_term pj_term_at(const pj_place *place, pj_term_kind kind, pj_node *const *strides);
pj_term pj_term_access(const pj_place *place, pj_term_kind kind, pj_node *array);
/* Whether two accesses touch the same bytes at every point. */
bool pj_same_elements(const pj_term *a, const pj_term *b);

/* Returns the group's KERNEL node, in no block yet, or NULL if it has nothing to do. */
pj_node *pj_group_close(pj_group *group);
