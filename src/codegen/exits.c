/* The ways out of a fragment, and how values are handed to recipes. */
#include "src/codegen/arithmetic.h"
#include "src/codegen/state.h"

static LLVMBasicBlockRef landing_for(pj_fragment_state *f, const pj_exit *exit)
{
    pj_emitter *e = &f->e;
    pj_landing *landing = &f->landings[exit->snapshot->id];
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder);
    if (!landing->block) {
        landing->block = pj_emit_block(e, "exit");
        landing->time = f->time;
        LLVMPositionBuilderAtEnd(e->builder, landing->block);
        landing->exit_id = LLVMBuildPhi(e->builder, pj_int_type(e, 64), "");
        LLVMPositionBuilderAtEnd(e->builder, from);
    }
    landing->dominator = pj_common_dominator(&f->schedule, landing->dominator, f->block);
    LLVMValueRef id = pj_i64(e, exit->id);
    LLVMAddIncoming(landing->exit_id, &id, &from, 1);
    return landing->block;
}

void pj_take_exit(pj_fragment_state *f, const pj_exit *exit)
{
    LLVMBuildBr(f->e.builder, landing_for(f, exit));
}

void pj_fragment_exit_if(pj_fragment_state *f, LLVMValueRef condition, const pj_exit *exit)
{
    if (LLVMIsNull(condition))
        return;
    LLVMBasicBlockRef next = pj_emit_rarely_taken(f, condition);
    pj_take_exit(f, exit);
    LLVMPositionBuilderAtEnd(f->e.builder, next);
}

LLVMBasicBlockRef pj_emit_rarely_taken(pj_fragment_state *f, LLVMValueRef condition)
{
    LLVMBasicBlockRef join = pj_emit_rarely(&f->e, condition);
    if (f->taken) {
        LLVMBasicBlockRef taken = pj_emit_block(&f->e, "taken");
        LLVMBuildCondBr(f->e.builder, f->taken, taken, join);
        LLVMPositionBuilderAtEnd(f->e.builder, taken);
    }
    return join;
}

/* Writes a list of values to `out`. */
typedef struct {
    pj_fragment_state *f;
    const pj_landing *landing; /* NULL for a call, whose operands are all at hand */
    pj_value *local;           /* by node: what this landing has computed for itself */
    int *stamps;               /* by node: equal to `stamp` where `local` is valid */
    int stamp, words;
} writer;

static bool is_at_hand(const writer *w, const pj_node *node)
{
    const pj_value *value = &w->f->values[node->id];
    if (!w->landing || !pj_floats(node))
        return true;
    return node->op != PJ_OP_VIEW && value->block && value->time < w->landing->time &&
           pj_common_dominator(&w->f->schedule, value->block, w->landing->dominator) ==
               value->block;
}

static pj_value move_to_heap(pj_fragment_state *f, const pj_node *array)
{
    pj_emitter *e = &f->e;
    int slot = f->lifetimes.slots[array->id];
    pj_value value = f->values[array->id];
    LLVMValueRef bytes = pj_i64(e, pj_small_bytes(array)),
                 data = pj_allocate(f, slot, bytes, false);
    LLVMBasicBlockRef next = pj_emit_block(e, "allocated");
    if (!f->out_of_memory)
        f->out_of_memory = pj_emit_block(e, "out_of_memory");
    pj_emit_biased_branch(e, LLVMBuildIsNull(e->builder, data, ""), f->out_of_memory, next, next);
    LLVMPositionBuilderAtEnd(e->builder, next);
    LLVMBuildMemCpy(e->builder, data, 1, value.parts[PJ_DATA], 1, bytes);
    value.parts[PJ_OWNER] = pj_slot_owner(f, slot);
    value.parts[PJ_DATA] = data;
    return value;
}

static pj_value fetch(writer *w, const pj_node *node)
{
    bool on_stack = node->op == PJ_OP_EMPTY && w->f->lifetimes.on_stack[node->id];
    if (!on_stack && (node->op == PJ_OP_CONST || is_at_hand(w, node)))
        return pj_value_of(w->f, node);
    if (w->stamps[node->id] == w->stamp)
        return w->local[node->id];
    pj_value operands[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; !on_stack && i < node->arg_count; i++)
        operands[i] = fetch(w, node->args[i]);
    w->stamps[node->id] = w->stamp;
    w->local[node->id] =
        on_stack ? move_to_heap(w->f, node) : pj_compute_floating(w->f, node, operands);
    return w->local[node->id];
}

static void write_word(writer *w, LLVMValueRef word)
{
    LLVMBuildStore(w->f->e.builder, word, pj_emit_word(&w->f->e, w->f->out, w->words++));
}

static void write_value(writer *w, const pj_node *node)
{
    pj_emitter *e = &w->f->e;
    pj_value value = fetch(w, node);
    if (node->sort == PJ_SCALAR) {
        pj_emit_store(e, pj_lanes_of(node, value), pj_emit_word(e, w->f->out, w->words), NULL);
        w->words += pj_word_count(node);
        return;
    }
    write_word(w, value.parts[PJ_OWNER]);
    if (node->sort != PJ_ARRAY)
        return;
    write_word(w, value.parts[PJ_DATA]);
    write_word(w, value.parts[PJ_WHOLE]);
    for (int axis = 0; axis < node->shape->rank; axis++)
        write_word(w, fetch(w, node->shape->sizes[axis]).parts[PJ_REAL]);
    for (int axis = 0; axis < node->shape->rank; axis++)
        write_word(w, fetch(w, node->shape->strides[axis]).parts[PJ_REAL]);
}

static void reserve_words(pj_fragment_state *f, int words)
{
    if (words > f->out_words)
        f->out_words = words;
}

static void write_values(writer *w, pj_node *const *values, int count)
{
    w->words = 0;
    w->stamp++;
    for (int i = 0; i < count; i++)
        write_value(w, values[i]);
    reserve_words(w->f, w->words);
}

void pj_write_arguments(pj_fragment_state *f, const pj_node *call)
{
    write_values(&(writer){.f = f}, call->args, call->arg_count);
}

static writer new_writer(pj_fragment_state *f, const pj_landing *landing)
{
    pj_graph *graph = f->graph;
    return (writer){.f = f,
                    .landing = landing,
                    .local = pj_new_array(graph->arena, pj_value, graph->nodes.count),
                    .stamps = pj_new_array(graph->arena, int, graph->nodes.count)};
}

void pj_leave_here(pj_fragment_state *f, const pj_snapshot *snapshot, LLVMValueRef exit_id)
{
    pj_landing here = {.dominator = f->block, .time = f->time};
    writer w = new_writer(f, &here);
    write_values(&w, snapshot->values.items, snapshot->values.count);
    LLVMBuildRet(f->e.builder, exit_id);
}

void pj_emit_landings(pj_fragment_state *f)
{
    writer w = new_writer(f, NULL);
    pj_each (snapshot, f->graph->snapshots) {
        /* Its recipe is in the blob, and must fit, even if no code leaves through it. */
        int words = 0;
        pj_each (value, (*snapshot)->values)
            words += pj_word_count(*value);
        reserve_words(f, words);
        w.landing = &f->landings[(*snapshot)->id];
        if (!w.landing->block)
            continue;
        LLVMPositionBuilderAtEnd(f->e.builder, w.landing->block);
        write_values(&w, (*snapshot)->values.items, (*snapshot)->values.count);
        LLVMBuildRet(f->e.builder, w.landing->exit_id);
    }
    if (f->out_of_memory) {
        LLVMPositionBuilderAtEnd(f->e.builder, f->out_of_memory);
        LLVMBuildRet(f->e.builder, pj_i64(&f->e, PJ_OUT_OF_MEMORY));
    }
}
