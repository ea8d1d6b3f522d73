/* The graph as text. */
#include <inttypes.h>

#include "src/graph/scalar.h"

static void print_value(const pj_node *node, FILE *out)
{
    if (!pj_is_const(node))
        fprintf(out, "%%%d", node->id);
    else if (node->dtype == PJ_I64)
        fprintf(out, "%" PRId64, node->bits[0]);
    else if (node->dtype == PJ_F64)
        fprintf(out, "float64(%.17g)", pj_double_of(node->bits[0]));
    else
        fprintf(out, "%s(%#" PRIx64 ")", pj_dtypes[node->dtype].name, node->bits[0]);
}

static void print_values(const char *open, pj_node *const *values, int count, const char *close,
                         FILE *out)
{
    fputs(open, out);
    for (int i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        print_value(values[i], out);
    }
    fputs(close, out);
}

static void print_exit(const pj_exit *exit, FILE *out)
{
    static const char *const kinds[] = {"return", "miss", "break", "transfer", "replay", "plain"};
    fputs(kinds[exit->kind], out);
    print_values("(", exit->snapshot->values.items, exit->snapshot->values.count, ")", out);
    if (exit->reason)
        fprintf(out, " \"%s\"", exit->reason);
}

static void print_node(const pj_node *node, FILE *out)
{
    fputs("  ", out);
    if (node->sort != PJ_VOID)
        fprintf(out, "%%%d = ", node->id);
    if (node->op != PJ_OP_MAP)
        fputs(pj_ops[node->op].name, out);
    if (node->op == PJ_OP_MAP)
        fputs(node->prim == PJ_PRIM_UFUNC ? node->ufunc : pj_prims[node->prim].name, out);
    else if (node->op == PJ_OP_REDUCE || node->op == PJ_OP_ARG_REDUCE)
        fprintf(out, ".%s<%#x>", pj_prims[node->prim].name, node->axes);
    else if (node->op == PJ_OP_INPUT || node->op == PJ_OP_CALL || node->op == PJ_OP_MATCH)
        fprintf(out, "<%d>", node->index);
    print_values(node->arg_count ? " " : "", node->args, node->arg_count, "", out);
    if (node->sort != PJ_VOID)
        fprintf(out, " : %s", node->sort == PJ_OBJECT ? "object" : pj_dtypes[node->dtype].name);
    if (node->shape) {
        print_values("[", node->shape->sizes, node->shape->rank, "]", out);
        print_values(" by [", node->shape->strides, node->shape->rank, "]", out);
    }
    if (node->op == PJ_OP_CHECK) {
        fputs(" else ", out);
        print_exit(node->exit, out);
    }
    fprintf(out, "%s%s\n", node->site ? " warns" : "", node->commits ? " commits" : "");
}

static void print_ending(const pj_block *block, FILE *out)
{
    if (block->ending == PJ_JUMP) {
        fprintf(out, "  jump b%d", block->targets[0]->id);
        print_values("(", block->arguments.items, block->arguments.count, ")", out);
    } else if (block->ending == PJ_BRANCH) {
        print_values("  branch ", &block->condition, 1, "", out);
        fprintf(out, ", b%d, b%d", block->targets[0]->id, block->targets[1]->id);
    } else if (block->ending == PJ_LEAVE) {
        fputs("  ", out);
        print_exit(block->exit, out);
    }
    fputc('\n', out);
}

void pj_graph_print(const pj_graph *graph, FILE *out)
{
    pj_each (each, graph->blocks) {
        const pj_block *block = *each;
        fprintf(out, "b%d:", block->id);
        if (block->loop)
            fprintf(out, " in loop b%d", block->loop->header->id);
        fputc('\n', out);
        pj_each (param, block->params)
            print_node(*param, out);
        pj_each (node, block->nodes)
            print_node(*node, out);
        print_ending(block, out);
    }
}
