/* The abstract interpreter's state. Functions refuse as the builder's do (src/numpy/builder.h):
 * the instruction is then undone and left to CPython. */
#pragma once

#include "src/capture/value.h"
#include "src/numpy/numpy.h"

typedef struct pj_frame pj_frame;

struct pj_frame {
    const pj_frame *caller; /* suspended at its calling instruction, so never changed */
    pj_value *function, *code_object;
    const pj_code *code;
    int depth, activation;
    int pc;  /* an index into the code's instructions */
    int top; /* slots in use: variables, then the stack */
    pj_value **slots;
    /* CPython cannot resume in this frame, so nothing in it may commit or break. */
    bool atomic;
    bool is_operator; /* it may return NotImplemented */
    pj_value *result; /* if set, replaces the None that the call returns; absent pushes nothing */
    pj_value *generator; /* the one that this frame is running */
    int caller_peels;
};

/* One mutable place. A store to a real object waits here until an exit performs it. */
typedef struct {
    pj_value *owner;
    pj_key key;
    pj_value *value;
} pj_heap_entry;

typedef struct {
    const pj_heap_entry *entries; /* shared between states, so copied on write */
    int count;
} pj_heap;

typedef struct pj_resume pj_resume;

typedef struct {
    pj_frame *frame;
    pj_heap heap;
    pj_resume *resume; /* NULL after a commit, until the next instruction starts */
    pj_block *block;
    unsigned ignored; /* PJ_FP_* events, by np.errstate */
    int peels;        /* iterations run ahead of the loop that is being entered */
} pj_state;

/* Where a failed check goes back to. Its recipe is written when it is first needed. */
struct pj_resume {
    pj_state state;
    int age; /* the graph's node count at the time */
    pj_snapshot *snapshot;
    pj_exit *plain_exit;
};

typedef struct {
    pj_state state;
    bool backward;
} pj_edge;

typedef struct {
    pj_place place;
    const char *reason;
} pj_forced_break;

typedef struct {
    pj_trace *owner;
    pj_key key;
    bool any_key, written;
    pj_place place;
} pj_access;

/* What one pass over the function finds out for the next. */
typedef struct {
    pj_equalities equalities;
    PJ_VEC(pj_forced_break) breaks;
    PJ_VEC(pj_place) real_lists;    /* made here and grown in a loop */
    PJ_VEC(pj_trace *) grown_lists; /* came in, and are appended to */
    PJ_VEC(const pj_code *) recursive_helpers;
    bool recurses;       /* the fragment calls itself */
    pj_kind result_kind; /* if so, what it returns; absent until that is known */
    pj_dtype result_dtype;
    bool is_too_long;
} pj_lessons;

struct pj_capture {
    pj_builder build; /* first, so that its callbacks can find the rest */
    pj_arena *arena;
    const pj_request *request;
    pj_guards *guards;
    pj_lessons *lessons;
    int pass;

    pj_state state;
    PJ_VEC(pj_edge) pending;
    pj_loop *loop;
    int activations, steps;
    bool wants_unrolling;
    /* An instruction that meets objects of several sorts is captured once for each. */
    int sort;             /* the one that is being tried */
    pj_block *other_sort; /* where control goes if the object is not of it */
    bool is_void;         /* this pass has learnt something that makes its graph wrong */

    pj_value absent, none, entered;
    PJ_VEC(pj_value *) identities; /* one value for each real mutable object */
    PJ_VEC(pj_access) accesses;

    pj_trace **parameters; /* the entry frame's slots */
    PJ_VEC(pj_place) recursions;
    bool returns_others; /* something that a recursive call does not expect */
};

static inline pj_graph *pj_graph_of(const pj_capture *c)
{
    return c->build.graph;
}

static inline const pj_instr *pj_instr_of(const pj_frame *frame)
{
    return &frame->code->instrs.items[frame->pc];
}

static inline pj_place pj_place_of(const pj_frame *frame)
{
    return (pj_place){frame->code->digest, pj_instr_of(frame)->offset};
}

#define pj_decline(c, ...) pj_refuse(&(c)->build, __VA_ARGS__)

/* capture.c */

bool pj_same_place(pj_place a, pj_place b);
bool pj_is_hinted(const pj_capture *c, pj_hint_kind kind, pj_place place);
/* The current instruction, or the call that made its frame atomic. */
pj_place pj_resumable_place(const pj_capture *c);
/* Makes the next pass leave an instruction to CPython. This pass is then void. */
void pj_break_at(pj_capture *c, pj_place place, const char *reason);
void pj_break_outside(pj_capture *c, const char *reason);
/* NULL unless an earlier pass or a hint leaves this instruction to CPython. */
const char *pj_planned_break(const pj_capture *c, pj_place place);

/* heap.c */

pj_frame *pj_frame_copy(pj_capture *c, const pj_frame *frame);
pj_state pj_state_copy(pj_capture *c, const pj_state *state);
/* The heap's count if nothing has been stored there. */
int pj_heap_position(pj_heap heap, const pj_value *owner, pj_key key);
/* What has been stored at a place, or NULL. */
pj_value *pj_heap_find(pj_heap heap, const pj_value *owner, pj_key key);
void pj_heap_drop(pj_capture *c, pj_heap *heap, const pj_value *owner);
/* A place's value in `heap`: an entry of a real dict or list, a slot, or a cell's contents. */
pj_value *pj_heap_read(pj_capture *c, pj_heap heap, pj_value *owner, pj_key key);
pj_value *pj_read_place(pj_capture *c, pj_value *owner, pj_key key);
void pj_note_read(pj_capture *c, const pj_value *owner, pj_key key);
bool pj_write_place(pj_capture *c, pj_value *owner, pj_key key, pj_value *value);
/* For using a real container as a whole. False if a waiting store may change its shape. */
bool pj_use_whole(pj_capture *c, pj_value *owner, bool changes_it);
/* A new list, dict, cell, iterator or instance that native code never builds. */
pj_value *pj_virtual(pj_capture *c, pj_kind kind, pj_value *contents);
pj_value *pj_contents(const pj_capture *c, const pj_value *virtual);
/* Guards that what is written is not also reached another way. */
void pj_guard_aliasing(pj_capture *c);

/* flow.c */

/* Captures every path from the pending edges. */
void pj_follow_edges(pj_capture *c);
void pj_add_edge(pj_capture *c, pj_state state, int pc);
/* Ends the block in a branch, and returns the state where the condition is false. */
pj_state pj_fork(pj_capture *c, pj_node *condition);

/* join.c */

typedef struct {
    pj_nodes params, arguments;
    bool widened;
    const pj_value *culprit; /* after a failure: the object whose contents differ, if any */
} pj_fit;

/* Widens `general`, a state at the start of its block, so that it covers `incoming`. */
bool pj_absorb(pj_capture *c, pj_state *general, const pj_state *incoming, pj_fit *fit);

/* generators.c */

bool pj_can_snapshot(const pj_state *state);

/* recursion.c */

/* Whether the current frame is a new call of a recursive helper, which cannot be inlined. */
bool pj_starts_own_fragment(const pj_capture *c);
/* A call whose code is already running in the frame `active`. */
pj_value *pj_recurse(pj_capture *c, const pj_frame *callee, const pj_frame *active);
/* What a return hands to a recursive caller; NULL if there is none. */
pj_node *pj_recursive_result(pj_capture *c, pj_value *result);
/* At the end of a pass: makes breaks of recursive calls that could not be replayed. */
void pj_check_recursion(pj_capture *c);

/* interpret.c */

/* Runs the current state until it leaves, or has become pending edges. */
void pj_interpret(pj_capture *c);

/* recipe.c */

typedef struct {
    pj_capture *capture;
    pj_heap heap;
    pj_program *program;
    pj_nodes values;
    int words;
    PJ_VEC(struct pj_boxed) boxed;
} pj_recipe;

pj_recipe pj_recipe_new(pj_capture *c, pj_heap heap);
pj_ref pj_box(pj_recipe *recipe, pj_value *value);
/* Hands it over in `out`, even if the client has it already. */
pj_ref pj_box_scalar(pj_recipe *recipe, pj_kind kind, pj_node *node);
pj_ref pj_box_globals(pj_recipe *recipe, pj_value *function);
/* Runs the recipe at this point. */
pj_node *pj_run_recipe(pj_recipe *recipe);

/* exits.c */

void pj_take_snapshot(pj_capture *c);
pj_exit *pj_replay_exit(pj_builder *b, pj_hint_kind hint, int patience, const char *reason);
const pj_site *pj_warning_site(pj_builder *b, const char *operation, unsigned events);
/* These end the current block. */
void pj_leave(pj_capture *c, pj_exit_kind kind, const char *reason);
void pj_return(pj_capture *c, pj_value *result);
