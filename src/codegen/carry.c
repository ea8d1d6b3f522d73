#include "src/codegen/carry.h"

/* The round's last store to the load's memory, if every round makes it, and after the load. */
static const pj_node *last_store(const pj_affine *a, const pj_node *load)
{
    const pj_node *last = NULL;
    bool loaded = false;
    pj_each (block, a->f->graph->blocks) {
        for (int i = 0; (*block)->loop == a->loop && i < (*block)->nodes.count; i++) {
            const pj_node *node = (*block)->nodes.items[i];
            loaded |= node == load;
            if (node->op != PJ_OP_STORE || !pj_may_alias(node->args[0], load->args[0]))
                continue;
            if (!loaded)
                return NULL;
            last = node;
        }
    }
    return last && pj_runs_every_round(a, last->block) ? last : NULL;
}

static bool carry(pj_affine *a, const pj_node *load)
{
    pj_fragment_state *f = a->f;
    pj_emitter *e = &f->e;
    const pj_node *array = load->args[0], *offset = load->args[1], *store = last_store(a, load);
    int64_t slope = 0, difference = 0;
    if (!store || store->args[0] != array || store->args[2]->dtype != load->dtype ||
        !pj_is_invariant(a, array) || !pj_slope_of(a, offset, &slope) ||
        !pj_difference_of(store->args[1], offset, &difference) || difference != slope)
        return false;
    if (!f->carried[store->id]) {
        LLVMTypeRef part = pj_lanes_type(e, load->dtype == PJ_BOOL ? PJ_U8 : load->dtype, 1);
        f->carried[store->id] = pj_emit_alloca(e, LLVMArrayType2(part, 2));
    }
    f->carried[load->id] = f->carried[store->id];
    LLVMValueRef address =
        pj_emit_offset(e, pj_fragment_data(f, array), pj_value_in(a, offset, PJ_FIRST_ROUND));
    pj_emit_store(e, pj_emit_load(e, load->dtype, 1, address, NULL), f->carried[load->id], NULL);
    return true;
}

/* The first value is loaded early, so nothing that is left before the load may be guarding it. */
bool pj_carry_stores(pj_affine *a)
{
    bool any = false;
    pj_each (each, a->f->graph->blocks) {
        const pj_block *block = *each;
        if (block->loop != a->loop || block == a->loop->header)
            continue;
        pj_each (node, block->nodes) {
            if ((*node)->op == PJ_OP_CHECK && !a->f->hoisted[(*node)->id])
                return any;
            if ((*node)->op == PJ_OP_LOAD && pj_runs_every_round(a, block))
                any |= carry(a, *node);
        }
        if (pj_breaks_out(block))
            break;
    }
    return any;
}
