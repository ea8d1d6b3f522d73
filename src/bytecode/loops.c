/* Finds natural loops, and an order in which capture can meet each instruction after all of its
 * forward predecessors and finish each loop before what follows it. */
#include "src/bytecode/passes.h"

typedef enum { EDGE_FORWARD, EDGE_BACK, EDGE_DROPPED } edge_kind;

/* Edges are numbered 2 * source + (0 to fall through, 1 to jump). */
typedef struct {
    edge_kind kind;
    int next_in; /* the next edge with the same destination, or -1 */
} flow_edge;

typedef struct {
    int first_in;  /* an edge that leads here, or -1 */
    int edges_out; /* how many the search has followed */
    bool visited, on_path;
    int walk;    /* the last backward walk that came here */
    int loop;    /* the header of the innermost loop around this, itself aside; or -1 */
    bool heads;  /* a loop */
    int waiting; /* forward edges that come from instructions without an order yet */
} flow_node;

typedef struct {
    pj_code *code;
    flow_node *nodes;
    flow_edge *edges;
    int *preorder, reachable;
    int *work; /* room for every node */
    int walks;
} flow;

/* A depth-first search, which takes each edge to a node on its path for a back edge. */
static void search(flow *f)
{
    int depth = 0;
    f->work[depth++] = f->preorder[f->reachable++] = 0;
    f->nodes[0].visited = f->nodes[0].on_path = true;
    while (depth) {
        int index = f->work[depth - 1];
        flow_node *node = &f->nodes[index];
        if (node->edges_out == 2) {
            node->on_path = false;
            depth--;
            continue;
        }
        int edge = 2 * index + node->edges_out;
        int next = pj_successor(f->code, index, node->edges_out++);
        if (next < 0)
            continue;
        flow_node *to = &f->nodes[next];
        f->edges[edge] = (flow_edge){to->on_path ? EDGE_BACK : EDGE_FORWARD, to->first_in};
        to->first_in = edge;
        if (!to->visited) {
            to->visited = to->on_path = true;
            f->work[depth++] = f->preorder[f->reachable++] = next;
        }
    }
}

/* Lists in `work` the header, then the nodes that reach `latch` without passing it. */
static int walk_back(flow *f, int header, int latch)
{
    int count = 0;
    f->work[count++] = header;
    f->nodes[header].walk = f->nodes[latch].walk = ++f->walks;
    if (latch != header)
        f->work[count++] = latch;
    for (int i = 1; i < count; i++)
        for (int edge = f->nodes[f->work[i]].first_in; edge >= 0; edge = f->edges[edge].next_in) {
            flow_node *from = &f->nodes[edge / 2];
            if (f->edges[edge].kind != EDGE_DROPPED && from->walk != f->walks) {
                from->walk = f->walks;
                f->work[count++] = edge / 2;
            }
        }
    return count;
}

/* Leaves to CPython the group that holds an edge into the middle of a cycle. */
static void drop_edge(flow *f, int edge)
{
    pj_instr *instr = &f->code->instrs.items[edge / 2];
    f->edges[edge].kind = EDGE_DROPPED;
    while (!instr->starts)
        instr--;
    instr->op = PJ_BC_OPAQUE;
    instr->name = "a jump into a loop";
}

static void drop_irreducible_edges(flow *f)
{
    for (int edge = 0; edge < 2 * f->code->instrs.count; edge++) {
        if (f->edges[edge].kind != EDGE_BACK)
            continue;
        int header = pj_successor(f->code, edge / 2, edge % 2);
        walk_back(f, header, edge / 2);
        if (header != 0 && f->nodes[0].walk == f->walks)
            drop_edge(f, edge);
    }
}

/* Preorder meets outer headers first, so that inner loops have the last word. */
static void mark_loops(flow *f)
{
    for (int i = 0; i < f->reachable; i++) {
        int index = f->preorder[i];
        flow_node *node = &f->nodes[index];
        int edges_in = index == 0;
        for (int edge = node->first_in; edge >= 0; edge = f->edges[edge].next_in) {
            edges_in++;
            node->waiting += f->edges[edge].kind == EDGE_FORWARD;
            if (f->edges[edge].kind != EDGE_BACK)
                continue;
            node->heads = true;
            for (int member = walk_back(f, index, edge / 2) - 1; member > 0; member--)
                f->nodes[f->work[member]].loop = index;
        }
        f->code->instrs.items[index].joins = edges_in > 1;
    }
}

/* Removes from the `ready` nodes in `work` the earliest that lies directly in `loop`, or gives -1.
 */
static int take_ready(flow *f, int *ready, int loop)
{
    int best = -1;
    for (int i = 0; i < *ready; i++)
        if (f->nodes[f->work[i]].loop == loop && (best < 0 || f->work[i] < f->work[best]))
            best = i;
    if (best < 0)
        return -1;
    int index = f->work[best];
    f->work[best] = f->work[--*ready];
    return index;
}

static void assign_order(flow *f)
{
    pj_instr *instrs = f->code->instrs.items;
    int ready = 0, order = 0, loop = -1;
    f->work[ready++] = 0;
    while (order < f->reachable || loop >= 0) {
        int index = take_ready(f, &ready, loop);
        if (index < 0) {
            instrs[loop].loop_end = order - 1;
            loop = f->nodes[loop].loop;
            continue;
        }
        instrs[index].order = order++;
        if (f->nodes[index].heads)
            loop = index;
        for (int edge = 0; edge < 2; edge++) {
            int next = pj_successor(f->code, index, edge);
            if (next >= 0 && f->edges[2 * index + edge].kind == EDGE_FORWARD &&
                --f->nodes[next].waiting == 0)
                f->work[ready++] = next;
        }
    }
}

void pj_code_find_loops(pj_arena *arena, pj_code *code)
{
    int count = code->instrs.count;
    flow f = {.code = code,
              .nodes = pj_new_array(arena, flow_node, count),
              .edges = pj_new_array(arena, flow_edge, 2 * count),
              .preorder = pj_new_array(arena, int, count),
              .work = pj_new_array(arena, int, count)};
    for (int i = 0; i < count; i++)
        f.nodes[i].first_in = f.nodes[i].loop = -1;
    search(&f);
    drop_irreducible_edges(&f);
    mark_loops(&f);
    assign_order(&f);
}
