/* The fragment's function under construction, shared by the files that emit it. */
#pragma once

#include "src/codegen/fragment.h"
#include "src/codegen/lifetimes.h"
#include "src/codegen/schedule.h"

enum { PJ_REAL, PJ_IMAG };
/* An object has only an owner. `whole` is 1 for an array that is its owner; for a view, it is
 * negative and says which node made it. */
enum { PJ_OWNER, PJ_DATA, PJ_WHOLE, PJ_PART_COUNT };

typedef struct {
    LLVMValueRef parts[PJ_PART_COUNT];
    const pj_block *block; /* where it was computed; NULL if it has not been */
    int time;
} pj_value;

/* The block that writes out one snapshot, for all the exits that share it. */
typedef struct {
    LLVMBasicBlockRef block;
    LLVMValueRef exit_id;      /* a phi */
    const pj_block *dominator; /* of all the ways there */
    int time;                  /* of the first */
} pj_landing;

/* A scalar operation whose result has yet to be tested for events. */
typedef struct {
    const pj_node *node;
    bool covered; /* if it is not finite, neither is a later one */
} pj_untested;

/* A counted innermost loop runs in strips, and polls between them. */
typedef struct {
    LLVMBasicBlockRef start;
    LLVMValueRef stop; /* the address of where the counter ends; NULL if the loop is short */
    bool vectorised;
} pj_strip;

struct pj_fragment_state {
    pj_emitter e;
    pj_graph *graph;
    pj_schedule schedule;
    pj_lifetimes lifetimes;
    LLVMValueRef in, out, slots;

    const pj_block *block; /* being emitted */
    LLVMValueRef
        taken; /* if set, the block runs ahead of its branch, and counts only if this i1 holds */
    int time;  /* counts the values computed */
    pj_value *values;    /* by node */
    pj_value *variables; /* by parameter: the address of each part */
    LLVMBasicBlockRef *blocks;
    pj_landing *landings; /* by snapshot */
    pj_strip *strips;     /* by header */
    bool *hoisted;        /* by node: a check that has been made for a whole strip */
    LLVMValueRef
        *carried; /* by load or store: the variable that takes its value to the next round */
    PJ_VEC(pj_untested) untested;

    LLVMValueRef budget;        /* the address of the work that may be done before the next poll */
    LLVMValueRef poller, noter; /* functions for cold paths, made when first needed */
    LLVMBasicBlockRef out_of_memory;
    int out_words;
};

/* values.c */
/* Computes a node that floats where the builder stands, unless that has been done. */
pj_value pj_value_of(pj_fragment_state *f, const pj_node *node);
/* Computes a node that floats from the values of its operands. */
pj_value pj_compute_floating(pj_fragment_state *f, const pj_node *node, const pj_value *operands);
void pj_define(pj_fragment_state *f, const pj_node *node, pj_value value);
void pj_define_scalar(pj_fragment_state *f, const pj_node *node, pj_lanes value);
pj_lanes pj_lanes_of(const pj_node *node, pj_value value);
void pj_declare_params(pj_fragment_state *f, const pj_block *block);
pj_value pj_read_param(pj_fragment_state *f, const pj_node *param);
void pj_write_param(pj_fragment_state *f, const pj_node *param, pj_value value);

/* slots.c */
LLVMValueRef pj_slot_address(pj_fragment_state *f, int slot);
LLVMValueRef pj_slot_owner(pj_fragment_state *f, int slot);
void pj_hold(pj_fragment_state *f, int slot, LLVMValueRef owner);
void pj_release(pj_fragment_state *f, const pj_slots *slots);
/* Gives the buffer's data, or NULL. */
LLVMValueRef pj_allocate(pj_fragment_state *f, int slot, LLVMValueRef bytes, bool zeroed);
void pj_emit_empty(pj_fragment_state *f, const pj_node *node);
/* Has the slots of the target's parameters keep the jump's arguments alive. */
void pj_pass_references(pj_fragment_state *f, const pj_block *block);

/* exits.c */
/* As pj_emit_rarely, but only if the block being emitted counts. */
LLVMBasicBlockRef pj_emit_rarely_taken(pj_fragment_state *f, LLVMValueRef condition);
void pj_take_exit(pj_fragment_state *f, const pj_exit *exit);
/* Writes a call's arguments to `out`. */
void pj_write_arguments(pj_fragment_state *f, const pj_node *call);
/* Returns the int64 `exit_id` from here, with the snapshot's values as they are now. */
void pj_leave_here(pj_fragment_state *f, const pj_snapshot *snapshot, LLVMValueRef exit_id);
void pj_emit_landings(pj_fragment_state *f);

/* scalars.c */
void pj_emit_scalar_with_site(pj_fragment_state *f, const pj_node *node);
/* Reports the events of untested operations, unless leaving by `exit` would run them again. */
void pj_settle_events(pj_fragment_state *f, const pj_exit *exit);
/* Starts a function for cold paths, across which its callers keep their integer registers. */
pj_function pj_emit_cold_function(pj_fragment_state *f, const char *name, LLVMTypeRef type);

/* loops.c */
/* Emits what comes before a loop's header. */
void pj_enter_loop(pj_fragment_state *f, const pj_loop *loop);
void pj_emit_poll(pj_fragment_state *f, const pj_node *poll);
/* Counts work, and polls when enough has been done. */
void pj_emit_weighted_poll(pj_fragment_state *f, const pj_node *poll, int64_t weight);
/* The branch that ends the header of a loop in strips. */
void pj_emit_strip_test(pj_fragment_state *f, const pj_block *header);
void pj_start_budget(pj_fragment_state *f);

/* recursion.c */
/* Turns the entry function into a call of an inner one, which the emitter then stands for. */
void pj_start_recursion(pj_fragment_state *f);
void pj_emit_recursion(pj_fragment_state *f, const pj_node *call);
