/* Recursion. A function without effects that returns a number calls its own fragment, with new
 * numbers among its inputs. If anything in there fails, the outermost call is replayed. */
#include "src/capture/objects.h"

static bool is_scalar(const pj_value *value)
{
    return value->node && value->node->sort == PJ_SCALAR;
}

static bool is_like(const pj_value *value, pj_kind kind, pj_dtype dtype)
{
    return is_scalar(value) && value->kind == kind && value->node->dtype == dtype;
}

bool pj_starts_own_fragment(const pj_capture *c)
{
    const pj_frame *frame = c->state.frame;
    pj_each (code, c->lessons->recursive_helpers)
        if (*code == frame->code && frame->caller && frame->pc == 0)
            return true;
    return false;
}

static bool add_argument(pj_capture *c, pj_trace *parameter, pj_value *value, pj_nodes *args)
{
    if (value->origin == parameter)
        return true;
    const pj_value *old = pj_look(c, pj_unseen(c, parameter));
    value = pj_look(c, value);
    if (!is_scalar(old) || old->kind == PJ_KIND_BOOL ||
        !is_like(value, old->kind, old->node->dtype))
        return false;
    pj_push(c->arena, args,
            pj_int(pj_graph_of(c), pj_trace_word(c->guards, parameter, PJ_I_PUT_NUMBER)));
    pj_push(c->arena, args, value->node);
    return true;
}

pj_value *pj_recurse(pj_capture *c, const pj_frame *callee, const pj_frame *active)
{
    pj_lessons *lessons = c->lessons;
    const pj_code *code = callee->code;
    if (active->caller && active->function == callee->function && callee->function->origin) {
        pj_push(c->arena, &lessons->recursive_helpers, code);
        c->is_void = true;
    }
    if (active->caller || active->function != callee->function || c->request->offset != 0 ||
        code->has_varargs || code->has_varkeywords)
        return pj_decline(c, "`%s` is recursive", code->name);
    if (!lessons->recurses) {
        lessons->recurses = c->is_void = true;
        lessons->equalities.count = 0;
    }
    pj_nodes args = {0};
    for (int i = 0; i < code->positional_count + code->keyword_only_count; i++)
        if (!add_argument(c, c->parameters[i], callee->slots[i], &args))
            return pj_decline(c, "`%s` calls itself with more than new numbers", code->name);
    if (!lessons->result_kind)
        return pj_decline(c, "`%s` is recursive and returns more than a number", code->name);
    pj_push(c->arena, &c->recursions, pj_resumable_place(c));
    pj_exit *exit =
        pj_replay_exit(&c->build, PJ_HINT_BREAK, 1, "a recursive call fails or goes very deep");
    pj_node *call =
        pj_emit(&c->build, PJ_OP_RECURSE, PJ_SCALAR, lessons->result_dtype, args.count, args.items);
    call->exit = exit;
    return lessons->result_kind == PJ_KIND_SCALAR ? pj_numeric(c, call) : pj_number(c, call);
}

pj_node *pj_recursive_result(pj_capture *c, pj_value *result)
{
    pj_lessons *lessons = c->lessons;
    if (!lessons->recurses)
        return NULL;
    result = pj_look(c, result);
    if (!lessons->result_kind && is_scalar(result)) {
        lessons->result_kind = result->kind;
        lessons->result_dtype = result->node->dtype;
        c->is_void = true;
    }
    bool fits = is_like(result, lessons->result_kind, lessons->result_dtype);
    c->returns_others |= !fits;
    return fits ? result->node : NULL;
}

static bool has_effects(const pj_capture *c)
{
    pj_each (access, c->accesses)
        if (access->written)
            return true;
    pj_each (block, pj_graph_of(c)->blocks)
        pj_each (node, (*block)->nodes)
            if ((*node)->op == PJ_OP_CALL || (pj_ops[(*node)->op].effects & PJ_WRITES) ||
                ((*node)->sort == PJ_ARRAY && (pj_ops[(*node)->op].effects & PJ_FRESH)))
                return true;
    return false;
}

void pj_check_recursion(pj_capture *c)
{
    pj_graph_of(c)->recursive_words = c->recursions.count ? c->guards->blob.in_words : 0;
    if (c->recursions.count && (c->returns_others || has_effects(c)))
        pj_each (place, c->recursions)
            pj_break_at(c, *place,
                        "a recursive function has effects, makes arrays or returns several types");
}
