/* Emits a fragment's function, block by block. */
#include "src/codegen/codegen.h"

#include <assert.h>

#include "src/codegen/arithmetic.h"
#include "src/codegen/kernel/kernel.h"
#include "src/codegen/rotate.h"
#include "src/codegen/state.h"
#include "src/codegen/target.h"

enum { SPECULATION_COST = 8 };

static void emit_input(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    LLVMValueRef address = pj_emit_word(e, f->in, node->index);
    if (node->sort == PJ_SCALAR) {
        pj_lanes number = pj_emit_load(e, node->dtype, 1, address, NULL);
        if (node->dtype == PJ_I64 && node->high < INT64_MAX)
            pj_set_metadata(e, number.real, "range", 2,
                            (LLVMValueRef[]){pj_i64(e, node->low), pj_i64(e, node->high + 1)});
        pj_define_scalar(f, node, number);
        return;
    }
    pj_value value = {.parts = {LLVMBuildLoad2(e->builder, pj_pointer_type(e), address, "")}};
    if (node->sort == PJ_ARRAY) {
        value.parts[PJ_DATA] =
            LLVMBuildLoad2(e->builder, pj_pointer_type(e), pj_emit_word(e, address, 1), "");
        value.parts[PJ_WHOLE] = pj_i64(e, 1);
    }
    if (f->lifetimes.slots[node->id] >= 0)
        pj_hold(f, f->lifetimes.slots[node->id], value.parts[PJ_OWNER]);
    pj_define(f, node, value);
}

static LLVMValueRef element_address(pj_fragment_state *f, const pj_node *access)
{
    return pj_emit_offset(&f->e, pj_fragment_data(f, access->args[0]),
                          pj_fragment_scalar(f, access->args[1]).real);
}

static void emit_call(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    int slot = f->lifetimes.slots[node->id];
    if (slot < 0)
        slot = f->lifetimes.slot_count++;
    pj_settle_events(f, NULL);
    pj_write_arguments(f, node);
    LLVMValueRef address = pj_slot_address(f, slot);
    LLVMValueRef done =
        pj_emit_runtime(e, call, pj_int_type(e, 64), e->run, pj_i64(e, node->index), address);
    pj_fragment_exit_if(f, LLVMBuildIsNull(e->builder, done, ""), node->exit);
    pj_define(f, node, (pj_value){.parts = {pj_slot_owner(f, slot)}});
}

static void emit_match(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    LLVMValueRef object = pj_value_of(f, node->args[0]).parts[PJ_OWNER];
    LLVMValueRef matched =
        pj_emit_runtime(e, match, pj_int_type(e, 64), e->run, pj_i64(e, node->index), object);
    pj_define(f, node, (pj_value){.parts = {LLVMBuildIsNotNull(e->builder, matched, "")}});
}

static void emit_raise(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    if (!node->site)
        return;
    LLVMBasicBlockRef join = pj_emit_rarely_taken(f, pj_fragment_scalar(f, node->args[0]).real);
    pj_fragment_raise(f, node->site, pj_i64(e, node->index), node->exit);
    pj_emit_rejoin(e, join);
}

static void emit_node(pj_fragment_state *f, const pj_node *node)
{
    pj_emitter *e = &f->e;
    LLVMValueRef carried = f->carried[node->id];
    switch (node->op) {
    case PJ_OP_INPUT:
        emit_input(f, node);
        break;
    case PJ_OP_MAP:
        assert(node->sort == PJ_SCALAR);
        pj_emit_scalar_with_site(f, node);
        break;
    case PJ_OP_EMPTY:
        pj_emit_empty(f, node);
        break;
    case PJ_OP_ADDRESS:
        pj_define(
            f, node,
            (pj_value){.parts = {LLVMBuildPtrToInt(e->builder, pj_fragment_data(f, node->args[0]),
                                                   pj_int_type(e, 64), "")}});
        break;
    case PJ_OP_LOAD:
        pj_define_scalar(
            f, node,
            pj_emit_load(e, node->dtype, 1, carried ? carried : element_address(f, node), NULL));
        break;
    case PJ_OP_STORE:
        pj_emit_store(e, pj_fragment_scalar(f, node->args[2]), element_address(f, node), NULL);
        if (carried)
            pj_emit_store(e, pj_fragment_scalar(f, node->args[2]), carried, NULL);
        break;
    case PJ_OP_CHECK:
        pj_settle_events(f, node->exit);
        pj_fragment_exit_if(
            f, LLVMBuildNot(e->builder, pj_fragment_scalar(f, node->args[0]).real, ""), node->exit);
        break;
    case PJ_OP_RAISE:
        emit_raise(f, node);
        break;
    case PJ_OP_CALL:
        emit_call(f, node);
        break;
    case PJ_OP_MATCH:
        emit_match(f, node);
        break;
    case PJ_OP_RECURSE:
        pj_emit_recursion(f, node);
        break;
    case PJ_OP_POLL:
        pj_emit_poll(f, node);
        break;
    default:
        assert(node->op == PJ_OP_KERNEL);
        pj_settle_events(f, NULL);
        pj_emit_kernel(f, node);
    }
}

static void emit_jump(pj_fragment_state *f, const pj_block *block)
{
    const pj_block *target = block->targets[0];
    for (int i = 0; i < block->arguments.count; i++)
        pj_write_param(f, target->params.items[i], pj_value_of(f, block->arguments.items[i]));
    pj_pass_references(f, block);
    if (target->loop && target->loop->header == target && target->id > block->id)
        pj_enter_loop(f, target->loop);
    LLVMValueRef jump = LLVMBuildBr(f->e.builder, f->blocks[target->id]);
    if (target->id <= block->id && pj_is_innermost(f->graph, target->loop))
        pj_align_loop(&f->e, jump);
}

static void emit_branch(pj_fragment_state *f, const pj_block *block)
{
    LLVMValueRef condition = pj_fragment_scalar(f, block->condition).real;
    LLVMBasicBlockRef yes = f->blocks[block->targets[0]->id], no = f->blocks[block->targets[1]->id];
    if (f->strips[block->id].stop)
        pj_emit_strip_test(f, block);
    else if (block->loop && block->loop->header != block &&
             pj_is_unexpected(block->targets[0]) != pj_is_unexpected(block->targets[1]))
        pj_emit_biased_branch(&f->e, condition, yes, no,
                              pj_is_unexpected(block->targets[0]) ? no : yes);
    else
        LLVMBuildCondBr(f->e.builder, condition, yes, no);
}

static void emit_nodes(pj_fragment_state *f, const pj_block *block)
{
    pj_each (node, block->nodes) {
        if (pj_floats(*node) || f->hoisted[(*node)->id])
            continue;
        /* Operands come first, because the node's own code may branch. */
        pj_nodes operands = pj_operands_of(f->graph->arena, *node);
        pj_each (operand, operands)
            pj_value_of(f, *operand);
        emit_node(f, *node);
        pj_release(f, &f->lifetimes.after[(*node)->id]);
    }
    pj_each (node, f->schedule.floating[block->id])
        pj_value_of(f, *node);
    pj_settle_events(f, NULL);
}

static bool is_cheap_to_speculate(const pj_fragment_state *f, const pj_block *arm)
{
    int cost = 0;
    pj_each (node, f->schedule.floating[arm->id])
        cost += (*node)->op == PJ_OP_MAP ? pj_map_cost(*node) : 1;
    pj_each (each, arm->nodes) {
        const pj_node *node = *each;
        if (node->op == PJ_OP_MAP && node->site && pj_is_float(node->dtype))
            cost += 1 + pj_map_cost(node);
        else if (!pj_floats(node) && node->op != PJ_OP_CHECK && node->op != PJ_OP_RAISE)
            return false;
    }
    return arm->ending == PJ_JUMP && cost <= SPECULATION_COST;
}

/* Two short arms that meet again become selects, which cannot be mispredicted. LLVM would do that
 * itself, but for their checks, so both are run ahead of the branch and left empty. */
static bool runs_arms_early(const pj_fragment_state *f, const pj_block *block)
{
    return block && block->loop && block->ending == PJ_BRANCH &&
           is_cheap_to_speculate(f, block->targets[0]) &&
           is_cheap_to_speculate(f, block->targets[1]) &&
           block->targets[0]->targets[0] == block->targets[1]->targets[0];
}

static void emit_arms(pj_fragment_state *f, const pj_block *block)
{
    f->taken = pj_fragment_scalar(f, block->condition).real;
    for (int side = 0; side < 2; side++) {
        f->block = block->targets[side];
        emit_nodes(f, f->block);
        f->taken = side ? NULL : LLVMBuildNot(f->e.builder, f->taken, "");
    }
    f->block = block;
}

static void emit_block(pj_fragment_state *f, const pj_block *block)
{
    f->block = block;
    f->e.inline_math = block->loop && f->strips[block->loop->header->id].vectorised;
    LLVMPositionBuilderAtEnd(f->e.builder, f->blocks[block->id]);
    pj_each (param, block->params)
        pj_define(f, *param, pj_read_param(f, *param));
    pj_release(f, &f->lifetimes.at_start[block->id]);
    const pj_block *above = f->schedule.dominators[block->id];
    if (!runs_arms_early(f, above) || (above->targets[0] != block && above->targets[1] != block))
        emit_nodes(f, block);
    if (runs_arms_early(f, block))
        emit_arms(f, block);
    if (block->ending == PJ_JUMP)
        emit_jump(f, block);
    else if (block->ending == PJ_BRANCH)
        emit_branch(f, block);
    else
        pj_take_exit(f, block->exit);
}

static void start_function(pj_fragment_state *f)
{
    pj_emitter *e = &f->e;
    LLVMTypeRef pointer = pj_pointer_type(e);
    e->function = LLVMAddFunction(e->module, PJ_ENTRY_SYMBOL,
                                  LLVMFunctionType(pj_int_type(e, 64), &pointer, 1, false));
    pj_add_attribute(e, e->function, LLVMAttributeFunctionIndex, "nounwind");
    e->run = LLVMGetParam(e->function, 0);
    if (f->graph->recursive_words)
        pj_start_recursion(f);
    pj_each (block, f->graph->blocks)
        f->blocks[(*block)->id] = pj_emit_block(e, "block");
    LLVMPositionBuilderAtEnd(e->builder, f->blocks[0]);
    pj_each (block, f->graph->blocks)
        pj_declare_params(f, *block);
    if (!f->in) {
        pj_start_budget(f);
        f->in = pj_emit_run_member(e, offsetof(pj_run, in));
    }
    f->out = pj_emit_run_member(e, offsetof(pj_run, out));
    f->slots = pj_emit_run_member(e, offsetof(pj_run, slots));
}

static void emit_fragment(const pj_emitter *e, pj_image *image)
{
    pj_graph *graph = e->graph;
    pj_arena *arena = graph->arena;
    pj_count_loops(graph);
    pj_schedule schedule = pj_schedule_graph(graph);
    pj_fragment_state f = {.e = *e,
                           .graph = graph,
                           .schedule = schedule,
                           .lifetimes = pj_plan_lifetimes(graph),
                           .values = pj_new_array(arena, pj_value, graph->nodes.count),
                           .variables = pj_new_array(arena, pj_value, graph->nodes.count),
                           .blocks = pj_new_array(arena, LLVMBasicBlockRef, graph->blocks.count),
                           .landings = pj_new_array(arena, pj_landing, graph->snapshots.count),
                           .hoisted = pj_new_array(arena, bool, graph->nodes.count),
                           .carried = pj_new_array(arena, LLVMValueRef, graph->nodes.count),
                           .strips = pj_new_array(arena, pj_strip, graph->blocks.count)};
    start_function(&f);
    pj_each (block, graph->blocks)
        emit_block(&f, *block);
    pj_emit_landings(&f);
    image->slot_count = f.lifetimes.slot_count;
    image->out_words = f.out_words;
}

static bool has_loops(const pj_graph *graph)
{
    pj_each (block, graph->blocks)
        if ((*block)->loop)
            return true;
    return graph->recursive_words;
}

bool pj_codegen_start(pj_error *error)
{
    return pj_target_start(error);
}

bool pj_codegen(pj_graph *graph, FILE *listing, pj_image *image, pj_error *error)
{
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(context, !listing);
    pj_emitter e = {.graph = graph,
                    .target = pj_host_target(),
                    .context = context,
                    .module = pj_target_module(context),
                    .builder = LLVMCreateBuilderInContext(context)};
    emit_fragment(&e, image);
    bool ok = pj_target_compile(e.module, has_loops(graph), listing, graph->arena, image, error);
    LLVMDisposeBuilder(e.builder);
    LLVMDisposeModule(e.module);
    LLVMContextDispose(context);
    return ok;
}
