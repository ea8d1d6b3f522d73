/* The LLVM values of a fragment's nodes. Parameters are variables, which LLVM turns into phis. */
#include <assert.h>

#include "src/codegen/arithmetic.h"
#include "src/codegen/state.h"

pj_emitter *pj_fragment_emitter(pj_fragment_state *f)
{
    return &f->e;
}

pj_lanes pj_lanes_of(const pj_node *node, pj_value value)
{
    return (pj_lanes){node->dtype, 1, value.parts[PJ_REAL], value.parts[PJ_IMAG]};
}

static pj_value value_of_lanes(pj_lanes lanes)
{
    return (pj_value){.parts = {lanes.real, lanes.imag}};
}

void pj_define(pj_fragment_state *f, const pj_node *node, pj_value value)
{
    value.block = f->block;
    value.time = f->time++;
    f->values[node->id] = value;
}

void pj_define_scalar(pj_fragment_state *f, const pj_node *node, pj_lanes value)
{
    pj_define(f, node, value_of_lanes(value));
}

pj_value pj_compute_floating(pj_fragment_state *f, const pj_node *node, const pj_value *operands)
{
    if (node->op == PJ_OP_VIEW) {
        LLVMValueRef data =
            pj_emit_offset(&f->e, operands[0].parts[PJ_DATA], operands[1].parts[PJ_REAL]);
        return (pj_value){.parts = {operands[0].parts[PJ_OWNER], data, pj_i64(&f->e, -node->id)}};
    }
    pj_lanes args[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < node->arg_count; i++)
        args[i] = pj_lanes_of(node->args[i], operands[i]);
    return value_of_lanes(pj_emit_map(&f->e, node, args));
}

pj_value pj_value_of(pj_fragment_state *f, const pj_node *node)
{
    if (node->op == PJ_OP_CONST)
        return value_of_lanes(pj_constant_lanes(&f->e, node, 1));
    if (f->values[node->id].block)
        return f->values[node->id];
    assert(pj_floats(node) && f->schedule.homes[node->id] == f->block);
    pj_value operands[PJ_MAX_OPERANDS] = {0};
    for (int i = 0; i < node->arg_count; i++)
        operands[i] = pj_value_of(f, node->args[i]);
    pj_define(f, node, pj_compute_floating(f, node, operands));
    return f->values[node->id];
}

pj_lanes pj_fragment_scalar(pj_fragment_state *f, const pj_node *node)
{
    return pj_lanes_of(node, pj_value_of(f, node));
}

LLVMValueRef pj_fragment_data(pj_fragment_state *f, const pj_node *array)
{
    return pj_value_of(f, array).parts[PJ_DATA];
}

void pj_declare_params(pj_fragment_state *f, const pj_block *block)
{
    pj_emitter *e = &f->e;
    pj_each (each, block->params) {
        const pj_node *param = *each;
        LLVMValueRef *parts = f->variables[param->id].parts;
        LLVMTypeRef type =
            param->sort == PJ_SCALAR ? pj_lanes_type(e, param->dtype, 1) : pj_pointer_type(e);
        parts[0] = pj_emit_alloca(e, type);
        if (param->sort == PJ_ARRAY || (param->sort == PJ_SCALAR && pj_is_complex(param->dtype)))
            parts[1] = pj_emit_alloca(e, type);
        if (param->sort == PJ_ARRAY)
            parts[PJ_WHOLE] = pj_emit_alloca(e, pj_int_type(e, 64));
    }
}

pj_value pj_read_param(pj_fragment_state *f, const pj_node *param)
{
    pj_value value = {0};
    LLVMValueRef *addresses = f->variables[param->id].parts;
    for (int i = 0; i < PJ_PART_COUNT && addresses[i]; i++)
        value.parts[i] =
            LLVMBuildLoad2(f->e.builder, LLVMGetAllocatedType(addresses[i]), addresses[i], "");
    return value;
}

void pj_write_param(pj_fragment_state *f, const pj_node *param, pj_value value)
{
    LLVMValueRef *addresses = f->variables[param->id].parts;
    for (int i = 0; i < PJ_PART_COUNT && addresses[i]; i++)
        LLVMBuildStore(f->e.builder, value.parts[i], addresses[i]);
}
