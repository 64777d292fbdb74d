#include "order/greedy.h"

#include <math.h>

enum {
    /* Partners looked at through one label, which thousands of tensors may have. */
    PARTNERS_PER_LABEL = 48,
    /* Absorbing a tensor takes at most so many multiply-adds for each element of the other. */
    ABSORBING_TERMS = 4,
};

/* In place of a rule. */
enum { ABSORBS = TN_RULES };

typedef struct candidate {
    double score; /* the least is best */
    tn_pair pair;
} candidate;

typedef struct greedy {
    tn_arena *arena;
    tn_tree *tree;
    int rule;
    double *size; /* of each node; 0 once it is a factor */
    int32_t *met; /* for each node, the latest offer that has looked at it */
    int32_t offers;
    int32_t **holder; /* for each label, the nodes that have it and are no factor yet */
    int *holder_count;
    candidate *heap;
    int heap_count;
    int64_t work, most_work;
} greedy;

static bool precedes(const candidate *p, const candidate *q) {
    if (p->score != q->score)
        return p->score < q->score;
    return p->pair.x != q->pair.x ? p->pair.x < q->pair.x : p->pair.y < q->pair.y;
}

static void push(greedy *g, candidate c) {
    int at = g->heap_count++;
    for (; at > 0 && precedes(&c, &g->heap[(at - 1) / 2]); at = (at - 1) / 2)
        g->heap[at] = g->heap[(at - 1) / 2];
    g->heap[at] = c;
}

static tn_pair pop(greedy *g) {
    const tn_pair first = g->heap[0].pair;
    const candidate last = g->heap[--g->heap_count];
    int at = 0;
    for (int child; (child = 2 * at + 1) < g->heap_count; at = child) {
        child += child + 1 < g->heap_count && precedes(&g->heap[child + 1], &g->heap[child]);
        if (!precedes(&g->heap[child], &last))
            break;
        g->heap[at] = g->heap[child];
    }
    g->heap[at] = last;
    return first;
}

/* False if the rule does not allow the pair. */
static bool score(const greedy *g, candidate *c) {
    int32_t kept[2 * TN_MOST_NODE_LABELS];
    double volume;
    const double size =
        tn_set_size(g->tree->graph, tn_tree_product(g->tree, c->pair, kept, &volume));
    const double x = g->size[c->pair.x], y = g->size[c->pair.y], larger = fmax(x, y);
    c->score = g->rule == TN_RULE_FREES     ? size - x - y
               : g->rule == TN_RULE_SHRINKS ? size / (x + y)
               : g->rule == TN_RULE_SMALL   ? size - (x + y) / 4
               : g->rule == TN_RULE_CHEAP   ? size / (x + y) * fmin(volume, 0x1p300)
               : g->rule == TN_RULE_SWEEPS  ? size
                                            : volume;
    return g->rule != ABSORBS || (size <= larger && volume <= ABSORBING_TERMS * larger);
}

/* A tensor's best partner among those that it shares a summed label with; -1 if it has none. */
static candidate best_partner(greedy *g, int32_t x) {
    candidate best = {0, {x, -1}};
    const tn_label_set set = g->tree->nodes[x].set;
    g->met[x] = ++g->offers;
    for (int i = 0; i < set.count; i++) {
        const int32_t label = set.label[i];
        const int count = g->holder_count[label], seen = (int)tn_min(count, PARTNERS_PER_LABEL);
        if (g->tree->graph->labels[label].in_output && g->rule != ABSORBS)
            continue;
        for (int j = 0, start = seen < count ? x : 0; j < seen; j++) {
            candidate c = {0, {x, g->holder[label][(start + j) % count]}};
            if (g->work > g->most_work && (best.pair.y >= 0 || g->rule == ABSORBS))
                return best;
            if (g->met[c.pair.y] == g->offers)
                continue;
            g->met[c.pair.y] = g->offers;
            g->work += set.count + g->tree->nodes[c.pair.y].set.count;
            if (score(g, &c) && (best.pair.y < 0 || precedes(&c, &best)))
                best = c;
        }
    }
    return best;
}

static void offer(greedy *g, int32_t x) {
    const candidate best = best_partner(g, x);
    if (best.pair.y >= 0)
        push(g, best);
}

static void enter(greedy *g, int32_t node) {
    const tn_label_set set = g->tree->nodes[node].set;
    g->size[node] = tn_set_size(g->tree->graph, set);
    for (int i = 0; i < set.count; i++)
        g->holder[set.label[i]][g->holder_count[set.label[i]]++] = node;
}

static void retire(greedy *g, int32_t node) {
    const tn_label_set set = g->tree->nodes[node].set;
    g->size[node] = 0;
    for (int i = 0; i < set.count; i++) {
        int32_t *holder = g->holder[set.label[i]];
        while (*holder != node)
            holder++;
        *holder = g->holder[set.label[i]][--g->holder_count[set.label[i]]];
    }
}

static int32_t join(greedy *g, tn_pair pair) {
    const int32_t node = tn_tree_join(g->arena, g->tree, pair);
    retire(g, pair.x);
    retire(g, pair.y);
    enter(g, node);
    return node;
}

/* Sets each node's entry to 0 if it is a factor already, and otherwise to 1. */
static double *list_open_nodes(tn_arena *arena, const tn_tree *tree) {
    double *open = TN_NEW(arena, double, 2 * tree->graph->count);
    for (int32_t node = 0; node < tree->count; node++) {
        open[node] = 1;
        if (!tn_is_leaf(tree, node))
            open[tree->nodes[node].factors.x] = open[tree->nodes[node].factors.y] = 0;
    }
    return open;
}

static greedy start(tn_arena *arena, tn_tree *tree, int rule, int64_t most_work) {
    const tn_graph *graph = tree->graph;
    greedy g = {.arena = arena,
                .tree = tree,
                .rule = rule,
                .most_work = most_work,
                .size = list_open_nodes(arena, tree),
                .met = TN_NEW(arena, int32_t, 2 * graph->count),
                .holder = TN_NEW(arena, int32_t *, graph->label_count),
                .holder_count = TN_NEW(arena, int, graph->label_count),
                .heap = TN_NEW(arena, candidate, graph->count)};
    memset(g.met, 0, 2 * (size_t)graph->count * sizeof *g.met);
    for (int i = 0; i < graph->label_count; i++) {
        g.holder[i] = TN_NEW(arena, int32_t, graph->labels[i].holders);
        g.holder_count[i] = 0;
    }
    for (int32_t node = 0; node < tree->count; node++)
        if (g.size[node] != 0)
            enter(&g, node);
    return g;
}

static void join_best_pairs(greedy *g) {
    for (int32_t node = 0; node < g->tree->count; node++)
        if (g->size[node] != 0)
            offer(g, node);
    while (g->heap_count > 0) {
        const tn_pair pair = pop(g);
        if (g->size[pair.x] != 0)
            offer(g, g->size[pair.y] == 0 ? pair.x : join(g, pair));
    }
}

/* Each connected part is swept from its first tensor. */
static void sweep(greedy *g) {
    const int32_t count = g->tree->count;
    for (int32_t first = 0; first < count; first++)
        for (int32_t node = first; g->size[node] != 0;) {
            const tn_pair pair = best_partner(g, node).pair;
            if (pair.y < 0)
                break;
            node = join(g, pair);
        }
}

int64_t tn_join_greedily(tn_arena *arena, tn_tree *tree, tn_rule rule, int64_t most_work) {
    greedy g = start(arena, tree, (int)rule, most_work);
    if (rule == TN_RULE_SWEEPS)
        sweep(&g);
    else
        join_best_pairs(&g);
    /* What is left shares no sum: the two smallest go first. */
    for (int32_t node = 0; node < tree->count; node++)
        if (g.size[node] != 0)
            push(&g, (candidate){g.size[node], {node, node}});
    while (g.heap_count > 1) {
        const int32_t x = pop(&g).x, y = pop(&g).x, node = join(&g, (tn_pair){x, y});
        push(&g, (candidate){g.size[node], {node, node}});
    }
    return g.work;
}

int64_t tn_simplify(tn_arena *arena, tn_tree *tree, int64_t most_work) {
    greedy g = start(arena, tree, ABSORBS, most_work);
    join_best_pairs(&g);
    return g.work;
}

void tn_join_as_written(tn_arena *arena, tn_tree *tree) {
    const double *open = list_open_nodes(arena, tree);
    for (int32_t node = 0, count = tree->count, product = -1; node < count; node++)
        if (open[node] != 0)
            product = product < 0 ? node : tn_tree_join(arena, tree, (tn_pair){product, node});
}
