/* Allocation, and the references that a fragment holds. */
#include "src/codegen/arithmetic.h"
#include "src/codegen/state.h"

LLVMValueRef pj_slot_address(pj_fragment_state *f, int slot)
{
    return pj_emit_word(&f->e, f->slots, slot);
}

LLVMValueRef pj_slot_owner(pj_fragment_state *f, int slot)
{
    return LLVMBuildLoad2(f->e.builder, pj_pointer_type(&f->e), pj_slot_address(f, slot), "");
}

void pj_hold(pj_fragment_state *f, int slot, LLVMValueRef owner)
{
    LLVMValueRef address = pj_slot_address(f, slot);
    pj_emit_runtime(&f->e, hold, NULL, address, owner);
}

void pj_release(pj_fragment_state *f, const pj_slots *slots)
{
    pj_each (slot, *slots)
        pj_hold(f, *slot, LLVMConstNull(pj_pointer_type(&f->e)));
}

LLVMValueRef pj_allocate(pj_fragment_state *f, int slot, LLVMValueRef bytes, bool zeroed)
{
    pj_emitter *e = &f->e;
    LLVMValueRef address = pj_slot_address(f, slot);
    return pj_emit_runtime(e, allocate, pj_pointer_type(e), e->run, address, bytes,
                           pj_i64(e, zeroed));
}

/* Takes the exit if a size is negative or the product is too large. */
static LLVMValueRef checked_bytes(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    pj_lanes pair[] = {{PJ_I64, 1, pj_i64(e, pj_dtypes[node->dtype].size), NULL}, {0}};
    LLVMValueRef refused = pj_int_constant(pj_int_type(e, 1), 0);
    int64_t most = pj_dtypes[node->dtype].size;
    for (int axis = 0; axis < node->shape->rank; axis++) {
        const pj_node *size = node->shape->sizes[axis];
        pair[1] = pj_fragment_scalar(f, size);
        if (size->low < 0)
            refused =
                LLVMBuildOr(e->builder, pj_emit_test(e, pair[1].real, LLVMIntSLT, 0), refused, "");
        if (__builtin_mul_overflow(most, size->high, &most)) {
            most = INT64_MAX;
            LLVMValueRef wraps = pj_emit_prim(e, PJ_PRIM_MULTIPLY_WRAPS, PJ_BOOL, pair).real;
            refused = LLVMBuildOr(e->builder, wraps, refused, "");
        }
        pair[0] = pj_emit_prim(e, PJ_PRIM_MULTIPLY, PJ_I64, pair);
    }
    pj_fragment_exit_if(f, refused, node->exit);
    return pair[0].real;
}

void pj_emit_empty(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    bool zeroed = node->index == 1;
    pj_value array = {.parts = {[PJ_WHOLE] = pj_i64(e, 1)}};
    if (f->lifetimes.on_stack[node->id]) {
        int64_t bytes = pj_small_bytes(node);
        array.parts[PJ_DATA] = pj_emit_stack_buffer(e, bytes);
        if (zeroed)
            LLVMBuildMemSet(e->builder, array.parts[PJ_DATA], LLVMConstNull(pj_int_type(e, 8)),
                            pj_i64(e, bytes), 1);
    } else {
        int slot = f->lifetimes.slots[node->id];
        pj_settle_events(f, node->exit);
        array.parts[PJ_DATA] = pj_allocate(f, slot, checked_bytes(f, node), zeroed);
        pj_fragment_exit_if(f, LLVMBuildIsNull(e->builder, array.parts[PJ_DATA], ""), node->exit);
        array.parts[PJ_OWNER] = pj_slot_owner(f, slot);
    }
    pj_define(f, node, array);
}

static bool contains(const pj_slots *slots, int slot)
{
    pj_each (each, *slots)
        if (*each == slot)
            return true;
    return false;
}

/* Moves each source's reference to its target, and those that it displaces to the sources that are
 * left empty. So a loop that replaces an array alternates between two buffers. */
static void rotate(pj_fragment_state *f, pj_slots sources, pj_slots targets)
{
    pj_arena *arena = f->graph->arena;
    int moves = sources.count;
    for (int i = 0; i < moves; i++)
        if (!contains(&sources, targets.items[i]))
            pj_push(arena, &sources, targets.items[i]);
    for (int i = 0; i < moves; i++)
        if (!contains(&targets, sources.items[i]))
            pj_push(arena, &targets, sources.items[i]);
    LLVMValueRef *owners = pj_new_array(arena, LLVMValueRef, sources.count);
    for (int i = 0; i < sources.count; i++)
        owners[i] = pj_slot_owner(f, sources.items[i]);
    for (int i = 0; i < sources.count; i++)
        LLVMBuildStore(f->e.builder, owners[i], pj_slot_address(f, targets.items[i]));
}

void pj_pass_references(pj_fragment_state *f, const pj_block *block)
{
    pj_arena *arena = f->graph->arena;
    pj_lifetimes *lifetimes = &f->lifetimes;
    const pj_block *target = block->targets[0];
    pj_slots sources = {0}, targets = {0}, staying = {0}, spares = {0};
    for (int i = 0; i < block->arguments.count; i++)
        if (pj_root(block->arguments.items[i]) == target->params.items[i])
            pj_push(arena, &staying, lifetimes->slots[target->params.items[i]->id]);
    for (int i = 0; i < block->arguments.count; i++) {
        const pj_node *root = pj_root(block->arguments.items[i]), *param = target->params.items[i];
        int source = lifetimes->slots[root->id];
        if (source < 0 || root == param)
            continue;
        if (pj_is_live_at(lifetimes, root, target) || contains(&sources, source) ||
            contains(&staying, source)) {
            source = lifetimes->slot_count++;
            pj_hold(f, source, pj_value_of(f, root).parts[PJ_OWNER]);
            pj_push(arena, &spares, source);
        }
        pj_push(arena, &sources, source);
        pj_push(arena, &targets, lifetimes->slots[param->id]);
    }
    rotate(f, sources, targets);
    pj_release(f, &spares);
}
