/* The graph: one fragment in SSA form, over scalars, arrays and boxed objects.
 *
 * Control flow is structured. Blocks nest in loops and are listed in an order in which every jump
 * goes forward, or back to the header of a loop that encloses it. Within a block, nodes take
 * effect in order. Native code has one way out, an exit, which hands values to a recipe. */
#pragma once

#include <stdio.h>

#include "protocol/blob.h"
#include "protocol/layout.h"
#include "protocol/trace.h"
#include "src/graph/prim.h"
#include "src/support/arena.h"
#include "src/support/error.h"

typedef struct pj_node pj_node;
typedef struct pj_block pj_block;
typedef struct pj_loop pj_loop;
typedef struct pj_kernel pj_kernel; /* src/fuse */
typedef PJ_VEC(pj_node *) pj_nodes;

typedef enum { PJ_VOID, PJ_SCALAR, PJ_ARRAY, PJ_OBJECT } pj_sort;

/* An array's sizes and byte strides are int64 nodes. Scalar arithmetic is interned and products
 * have a normal form, so pj_mul(g, strides[i], sizes[i]) == strides[j] tests for contiguity. An
 * array that is computed has the strides that NumPy would give it, whether or not it is stored. */
typedef struct {
    int rank;
    pj_node *sizes[PJ_MAX_RANK];
    pj_node *strides[PJ_MAX_RANK];
    int order[PJ_MAX_RANK]; /* axes, from the outermost in memory to the innermost */
} pj_shape;

enum {
    PJ_FRESH = 1,  /* an array result has new, dense memory of its own */
    PJ_READS = 2,  /* array memory */
    PJ_WRITES = 4, /* array memory */
    PJ_PINNED = 8, /* runs even if its value is unused, as does any node with a site */
};

#define PJ_OPS(X)                                                                                  \
    X(CONST, "const", 0) /* `bits`; in no block */                                                 \
    X(PARAM, "param", 0) /* of a block */                                                          \
    /* () or (match, object): from word `index` of `in`. An array reads its object and data. */    \
    X(INPUT, "input", 0)                                                                           \
    /* (operands): `prim` of scalars, or of each element. Array operands have the result's sizes,  \
     * and scalars stand for every element. */                                                     \
    X(MAP, "map", PJ_FRESH | PJ_READS)                                                             \
    X(IOTA, "iota", PJ_FRESH)   /* int64: each element's position along axis `index` */            \
    X(EMPTY, "empty", PJ_FRESH) /* not initialised */                                              \
    /* (array, byte offset): the same memory under another shape, perhaps of another dtype. */     \
    X(VIEW, "view", 0)                                                                             \
    /* (array): `prim` (add, multiply, maximum, minimum, and, or) over `axes`, which the result    \
     * keeps with size 1 or lacks. An extremum is never of nothing. */                             \
    X(REDUCE, "reduce", PJ_FRESH | PJ_READS)                                                       \
    /* (array): as argmax or argmin, for `prim` maximum or minimum, over the one bit of `axes`. */ \
    X(ARG_REDUCE, "arg_reduce", PJ_FRESH | PJ_READS)                                               \
    /* (a, b): as np.matmul, of one dtype and one rank of 2 or more, with equal leading sizes.     \
     * The result lacks the row axis if bit 0 of `axes` is set, and the column axis for bit 1. */  \
    X(MATMUL, "matmul", PJ_FRESH | PJ_READS)                                                       \
    X(ADDRESS, "address", 0)                 /* (array): of its first element, as an int64 */      \
    X(LOAD, "load", PJ_READS)                /* (array, byte offset) */                            \
    X(STORE, "store", PJ_WRITES | PJ_PINNED) /* (array, byte offset, scalar) */                    \
    /* (array, scalar or array of its dtype and sizes): as if all were read before any write. */   \
    X(ASSIGN, "assign", PJ_READS | PJ_WRITES | PJ_PINNED)                                          \
    X(CHECK, "check", PJ_PINNED) /* (bool): takes `exit` if it is false */                         \
    X(RAISE, "raise", PJ_PINNED) /* (bool): if it is true, the events `index` occur at `site` */   \
    /* (values): runs recipe `index` on them, giving an object. It may read any array that has     \
     * been boxed, and write it if the node commits. Takes `exit` if the recipe raises. */         \
    X(CALL, "call", PJ_READS | PJ_PINNED)                                                          \
    X(MATCH, "match", 0)       /* (object): whether matcher `index` accepts it */                  \
    X(POLL, "poll", PJ_PINNED) /* first in a loop header: now and then, polls or takes `exit` */   \
    /* (word, scalar, ...): runs the fragment with these words of `in` replaced. Gives the one     \
     * value of the RETURN that it reaches, and takes `exit` if it leaves another way. */          \
    X(RECURSE, "recurse", PJ_READS | PJ_PINNED)                                                    \
    X(KERNEL, "kernel", PJ_READS | PJ_WRITES | PJ_PINNED) /* made by src/fuse */

#define PJ_AS_OP(id, ...) PJ_OP_##id,
typedef enum { PJ_OPS(PJ_AS_OP) PJ_OP_COUNT } pj_op;

typedef struct {
    const char *name;
    unsigned effects;
} pj_op_info;

extern const pj_op_info pj_ops[PJ_OP_COUNT];

/* A state that CPython can resume from: `values` go to `out`, in order and as the blob's GET_*
 * instructions read them (pj_word_count), and recipe `program` turns them into frames. */
typedef struct {
    int id;
    int program; /* -1 for the entry state */
    pj_nodes values;
} pj_snapshot;

typedef struct {
    int id; /* what the fragment returns */
    pj_exit_kind kind;
    pj_snapshot *snapshot;
    const char *reason;
    int patience;
    pj_hint_kind hint;
    const char *code;
    int offset;
} pj_exit;

/* Where events are reported. */
typedef struct {
    int program;     /* for pj_runtime's raise */
    unsigned events; /* those that the node can raise and its scope does not ignore */
} pj_site;

struct pj_node {
    int id;
    pj_op op;
    pj_sort sort;
    pj_dtype dtype;
    const pj_shape *shape; /* arrays */
    pj_node **args;
    int arg_count;

    pj_prim prim;
    const char *ufunc; /* MAP: the ufunc that computes it, such as "numpy.tan"; NULL if internal */
    int64_t bits[2];   /* CONST */
    int index;
    unsigned axes;
    /* VIEW: for each of its axes, the array's axis that it runs over in full, or -1 for one that is
     * new or broadcast. Set only if every element of the array is in the view. */
    const int *source_axes;
    pj_kernel *kernel;
    void *source; /* INPUT: what the front end knows it by */

    const pj_site *site; /* NULL if no event need be reported */
    /* Set on every node that is not pure scalar arithmetic. A node takes it if memory runs out or
     * careful code sees an event, which is right anywhere before the next node that commits. */
    pj_exit *exit;
    bool commits; /* changes what the current snapshot holds, so no older exit may follow it */

    /* The value on the call that is being compiled, for scalars that depend on entry values alone.
     * Other calls differ: use it to choose between strategies that are all correct. */
    bool has_example;
    int64_t example;
    int64_t low, high; /* bounds of an int64 scalar */

    pj_block *block;
    pj_node *next_interned;
};

typedef enum { PJ_OPEN, PJ_JUMP, PJ_BRANCH, PJ_LEAVE } pj_ending;

struct pj_block {
    int id;        /* position in the graph's list */
    pj_loop *loop; /* the innermost that holds it */
    /* An array parameter's sizes and strides are nodes from outside, or other parameters. */
    pj_nodes params;
    pj_nodes nodes;

    pj_ending ending;
    pj_block *targets[2]; /* JUMP: one. BRANCH: if true, if false; neither has parameters */
    pj_nodes arguments;   /* JUMP */
    pj_node *condition;   /* BRANCH */
    pj_exit *exit;        /* LEAVE */
};

struct pj_loop {
    pj_loop *parent;
    pj_block *header; /* entered by one jump from outside, and by the back edges */
    /* Set if the header ends in `counter < limit` (or >, for a negative step), the limit comes from
     * outside, and every back edge adds `step` to the counter, a parameter of the header. */
    pj_node *counter, *limit;
    int64_t step;
};

typedef struct {
    const char *ufunc;
    const char *types;
} pj_import;

typedef struct {
    pj_arena *arena;
    PJ_VEC(pj_block *) blocks; /* the first is the entry */
    pj_nodes nodes;            /* by id */
    PJ_VEC(pj_snapshot *) snapshots;
    PJ_VEC(pj_exit *) exits;
    PJ_VEC(pj_import) imports;
    pj_node **interned;

    pj_block *block;     /* where new nodes go */
    bool careful;        /* see protocol/abi.h */
    bool track_fp;       /* see PJ_HINT_TRACK_FP */
    int recursive_words; /* the size of `in`, if there is a RECURSE */
    int numpy_minor;     /* of the client's NumPy 2 */
} pj_graph;

pj_graph *pj_graph_new(pj_arena *arena);
pj_block *pj_block_new(pj_graph *graph, pj_loop *loop);
/* A node in no block yet. */
pj_node *pj_node_new(pj_graph *graph, pj_op op, pj_sort sort, pj_dtype dtype, int arg_count,
                     pj_node *const *args);
/* Appends it to the current block, and returns it. */
pj_node *pj_append(pj_graph *graph, pj_node *node);
pj_node *pj_append_to(pj_graph *graph, pj_block *block, pj_node *node);
pj_snapshot *pj_snapshot_new(pj_graph *graph, int program);
pj_exit *pj_exit_new(pj_graph *graph, pj_exit exit);
/* The index in pj_run's `loops` of an inner loop, given the dtypes of its inputs and output. */
int pj_import_loop(pj_graph *graph, const char *ufunc, int count, const pj_dtype *dtypes);

/* The array that a chain of views starts from. */
pj_node *pj_root(pj_node *array);
/* False only if the two arrays cannot share memory. */
bool pj_may_alias(pj_node *a, pj_node *b);
/* How many words of `out` a value takes. */
int pj_word_count(const pj_node *value);

/* What has been added since a mark can be taken back, leaving those nodes without a block. What
 * went to earlier blocks stays. */
typedef struct {
    int nodes, blocks;
    pj_block *block;
} pj_mark;

pj_mark pj_graph_mark(const pj_graph *graph);
void pj_graph_rewind(pj_graph *graph, pj_mark mark);

/* Whether native code can take the node's exit. The snapshots of other exits are not kept. */
bool pj_can_leave(const pj_graph *graph, const pj_node *node);
/* Removes unused nodes, parameters and exits. Sizes, strides and snapshots count as uses. */
void pj_graph_prune(pj_graph *graph);
/* Makes one of the places that can replay always do so. `number` wraps around. */
void pj_force_exit(pj_graph *graph, int number);
bool pj_graph_verify(const pj_graph *graph, pj_error *error);
void pj_graph_print(const pj_graph *graph, FILE *out);
