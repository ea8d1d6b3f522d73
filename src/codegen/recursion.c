/* A fragment that calls itself is an inner function of its inputs, its depth and the work that may
 * be done before the next poll. */
#include "src/codegen/arithmetic.h"
#include "src/codegen/state.h"

enum { RUN, IN, DEPTH, BUDGET, PARAMETER_COUNT };
/* Deeper calls are left to CPython, which knows its own limit. */
enum { MAX_DEPTH = 500, CALL_WEIGHT = 16 };

void pj_start_recursion(pj_fragment_state *f)
{
    pj_emitter *e = &f->e;
    LLVMTypeRef pointer = pj_pointer_type(e), word = pj_int_type(e, 64);
    LLVMTypeRef type = LLVMFunctionType(word, (LLVMTypeRef[]){pointer, pointer, word, pointer},
                                        PARAMETER_COUNT, false);
    LLVMValueRef inner = LLVMAddFunction(e->module, "recursive", type);
    LLVMSetLinkage(inner, LLVMInternalLinkage);
    pj_add_attribute(e, inner, LLVMAttributeFunctionIndex, "nounwind");

    LLVMPositionBuilderAtEnd(e->builder, pj_emit_block(e, "start"));
    pj_start_budget(f);
    LLVMValueRef args[] = {e->run, pj_emit_run_member(e, offsetof(pj_run, in)), pj_i64(e, 0),
                           f->budget};
    LLVMBuildRet(e->builder, pj_emit_call(e, inner, PARAMETER_COUNT, args));

    e->function = inner;
    e->run = LLVMGetParam(inner, RUN);
    f->in = LLVMGetParam(inner, IN);
    f->budget = LLVMGetParam(inner, BUDGET);
}

void pj_emit_recursion(pj_fragment_state *f, const pj_node *call)
{
    pj_emitter *e = &f->e;
    LLVMValueRef depth = LLVMGetParam(e->function, DEPTH);
    pj_settle_events(f, NULL);
    pj_fragment_exit_if(f, pj_emit_test(e, depth, LLVMIntSGE, MAX_DEPTH), call->exit);
    pj_emit_weighted_poll(f, call, CALL_WEIGHT);

    LLVMTypeRef words = LLVMArrayType2(pj_int_type(e, 64), (uint64_t)f->graph->recursive_words);
    LLVMValueRef in = pj_emit_alloca(e, words);
    LLVMBuildMemCpy(e->builder, in, sizeof(int64_t), f->in, sizeof(int64_t), LLVMSizeOf(words));
    for (int i = 0; i < call->arg_count; i += 2)
        pj_emit_store(e, pj_fragment_scalar(f, call->args[i + 1]),
                      pj_emit_word(e, in, call->args[i]->bits[0]), NULL);
    LLVMValueRef args[] = {e->run, in, LLVMBuildAdd(e->builder, depth, pj_i64(e, 1), ""),
                           f->budget};
    LLVMValueRef taken = pj_emit_call(e, e->function, PARAMETER_COUNT, args);

    LLVMValueRef failed = LLVMConstInt(pj_int_type(e, 1), true, false);
    pj_each (exit, f->graph->exits)
        if ((*exit)->kind == PJ_EXIT_RETURN)
            failed = LLVMBuildAnd(e->builder, failed,
                                  pj_emit_test(e, taken, LLVMIntNE, (*exit)->id), "");
    pj_fragment_exit_if(f, failed, call->exit);
    pj_define_scalar(f, call, pj_emit_load(e, call->dtype, 1, f->out, NULL));
}
