/* Adds checked operations to a graph, for any front end.
 *
 * What cannot be compiled exactly is refused: the function returns NULL or false and `refusal`
 * says why. Functions that take nodes pass a NULL on. */
#pragma once

#include "src/graph/scalar.h"

typedef struct pj_builder pj_builder;

/* An entry integer that the guards tie to a constant or to an earlier word of `in`. */
typedef struct {
    int word;
    int equal_word; /* -1 if it is the constant */
    int64_t example, low, high;
    bool guessed;
} pj_equality;

typedef PJ_VEC(pj_equality) pj_equalities;

struct pj_builder {
    pj_graph *graph;
    const char *refusal;

    /* The front end's exit to its current snapshot; taken often, it gives `hint` for this place. */
    pj_exit *(*replay)(pj_builder *, pj_hint_kind hint, int patience, const char *reason);
    /* NULL if the current scope ignores all of these events. */
    const pj_site *(*site)(pj_builder *, const char *operation, unsigned events);
    pj_exit *miss, *wrong_guess;
    int snapshot_age; /* nodes with an id below this existed at the current snapshot */
    bool committed;   /* set by a write to one of them; the front end then takes a new snapshot */
    bool widened;     /* a guess made at this place has been wrong */
    bool may_guess;   /* no guess about entry values has been wrong */

    /* These outlive the graph: building it again with them gives simpler shapes. */
    pj_equalities *equalities;
};

void *pj_refuse(pj_builder *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* An int64 from word `word` of the entry guard's output, within bounds. */
pj_node *pj_entry_int(pj_builder *b, int word, int64_t example, int64_t low, int64_t high);

/* Carries on only if the condition holds; otherwise CPython takes over. */
bool pj_require(pj_builder *b, pj_node *condition, const char *reason);
/* The same, but failing on this call is no reason to refuse code that this call may not reach. */
bool pj_require_if_reached(pj_builder *b, pj_node *condition, const char *reason);
/* As pj_require, where the place has a slower form for when it is widened. */
bool pj_expect(pj_builder *b, pj_node *condition, const char *reason);
/* The value of a condition that later code relies on; `likely` is checked if nothing says more. */
bool pj_decide(pj_builder *b, pj_node *condition, bool likely);
/* Makes a constant of an int64 or float64 that depends on entry values alone. */
bool pj_pin(pj_builder *b, pj_node *value, int64_t *bits);
/* Specialises on an entry size, until a call has another. */
void pj_guess_size(pj_builder *b, pj_node *size);

/* Appends a node that is not pure scalar arithmetic. */
pj_node *pj_emit(pj_builder *b, pj_op op, pj_sort sort, pj_dtype dtype, int count,
                 pj_node *const *args);
pj_node *pj_emit_array(pj_builder *b, pj_op op, pj_dtype dtype, const pj_shape *shape, int count,
                       pj_node *const *args);
/* Marks a node that changes `target`, an array or an object. */
void pj_note_write(pj_builder *b, pj_node *node, pj_node *target);
void pj_raise_if(pj_builder *b, pj_node *condition, const char *operation, unsigned events);
