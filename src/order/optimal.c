#include "order/optimal.h"

#include <math.h>
#include <string.h>

enum { MOST_KINDS = 64 };

/* The product of a subset of the tensors. */
typedef struct tn_subset {
    uint64_t kinds; /* that it keeps */
    double size, cost;
    unsigned part; /* one of the two subsets that it is best made of */
} subset;

/* A part of the tree. Labels that the same tensors have act as one kind. Among their holders, bit i
 * stands for tensor i, and the bit after the last for all that lies outside. */
typedef struct part {
    int count;
    int32_t tensors[TN_MOST_OPTIMAL];
    int32_t steps[TN_MOST_OPTIMAL]; /* the nodes between them, the top one first */
    int step_count;
    double cost;        /* of those */
    unsigned variables; /* a bit for each tensor that is not constant */
    int kinds;
    unsigned holders[MOST_KINDS];
    double extent[MOST_KINDS];
} part;

tn_optimal tn_optimal_start(tn_arena *arena, tn_tree *tree, int tensors, double most_elements) {
    const size_t labels = (size_t)tree->graph->label_count;
    return (tn_optimal){tree, most_elements, tensors, TN_NEW(arena, subset, 1 << tensors),
                        memset(TN_NEW(arena, uint16_t, labels), 0, labels * sizeof(uint16_t))};
}

static double step_cost(const tn_tree *tree, int32_t node) {
    return tn_share_of_run(tree->nodes[node].is_constant) *
           (tn_tree_volume(tree, node) +
            TN_WRITE_COST * tn_set_size(tree->graph, tree->nodes[node].set));
}

static void find_part(const tn_optimal *o, int32_t top, int32_t first, part *p) {
    double costs[TN_MOST_OPTIMAL] = {step_cost(o->tree, top)};
    p->tensors[0] = top;
    p->count = 1;
    p->step_count = 0;
    p->cost = 0;
    while (p->count < o->tensors) {
        int costliest = 0;
        for (int i = 1; i < p->count; i++)
            costliest = costs[i] > costs[costliest] ? i : costliest;
        if (costs[costliest] == 0)
            return;
        const tn_pair factors = o->tree->nodes[p->tensors[costliest]].factors;
        p->steps[p->step_count++] = p->tensors[costliest];
        p->cost += costs[costliest];
        p->tensors[costliest] = factors.x;
        costs[costliest] = factors.x < first ? 0 : step_cost(o->tree, factors.x);
        p->tensors[p->count] = factors.y;
        costs[p->count++] = factors.y < first ? 0 : step_cost(o->tree, factors.y);
    }
}

/* Tensor `count` is the top node. */
static tn_label_set set_of(const tn_optimal *o, const part *p, int tensor) {
    return o->tree->nodes[tensor < p->count ? p->tensors[tensor] : p->steps[0]].set;
}

static void mark_holders(const tn_optimal *o, const part *p, bool clear) {
    for (int tensor = 0; tensor <= p->count; tensor++) {
        const tn_label_set set = set_of(o, p, tensor);
        for (int i = 0; i < set.count; i++)
            o->holders[set.label[i]] =
                clear ? 0 : (uint16_t)(o->holders[set.label[i]] | 1U << tensor);
    }
}

/* Whether the label is met for the first time at this tensor. */
static bool is_first_holder(unsigned holders, int tensor) {
    return __builtin_ctz(holders) == tensor;
}

static bool find_kinds(const tn_optimal *o, part *p) {
    p->kinds = 0;
    p->variables = 0;
    for (int tensor = 0; tensor < p->count; tensor++) {
        p->variables |= (unsigned)!o->tree->nodes[p->tensors[tensor]].is_constant << tensor;
        const tn_label_set set = set_of(o, p, tensor);
        for (int i = 0; i < set.count; i++) {
            const unsigned holders = o->holders[set.label[i]];
            if (!is_first_holder(holders, tensor))
                continue;
            int kind = 0;
            while (kind < p->kinds && p->holders[kind] != holders)
                kind++;
            if (kind == MOST_KINDS)
                return false;
            if (kind == p->kinds) {
                p->holders[kind] = holders;
                p->extent[p->kinds++] = 1;
            }
            p->extent[kind] *= (double)o->tree->graph->labels[set.label[i]].extent;
        }
    }
    return true;
}

static double times_kinds(const part *p, double size, uint64_t kinds) {
    for (; kinds; kinds &= kinds - 1)
        size = tn_times(size, p->extent[__builtin_ctzll(kinds)]);
    return size;
}

/* A subset that is of no use costs as much as the present order. */
static subset solve(const tn_optimal *o, const part *p, unsigned members) {
    const unsigned lowest = members & -members, others = members ^ lowest;
    subset best = {0, 0, others ? p->cost : 0, lowest};
    for (int kind = 0; kind < p->kinds; kind++)
        if (p->holders[kind] & members && p->holders[kind] & ~members)
            best.kinds |= (uint64_t)1 << kind;
    best.size = times_kinds(p, 1, best.kinds);
    const double share = tn_share_of_run(!(members & p->variables));
    const double written = share * TN_WRITE_COST * best.size;
    if (written >= p->cost || (best.size > o->most_elements && members + 1 != 1U << p->count))
        return best;
    for (unsigned some = others; some; some = (some - 1) & others) {
        const subset *x = &o->subsets[members ^ some], *y = &o->subsets[some];
        const double before = x->cost + y->cost + written;
        if (before + share * best.size >= best.cost)
            continue;
        const double cost = before + share * times_kinds(p, x->size, y->kinds & ~x->kinds);
        if (cost < best.cost) {
            best.cost = cost;
            best.part = some;
        }
    }
    return best;
}

/* Counts the labels that a subset's product keeps, and lists them unless `labels` is NULL. */
static int list_labels(const tn_optimal *o, const part *p, unsigned members, int32_t *labels) {
    int count = 0;
    for (unsigned left = members; left; left &= left - 1) {
        const tn_label_set set = set_of(o, p, __builtin_ctz(left));
        for (int i = 0; i < set.count; i++) {
            const unsigned holders = o->holders[set.label[i]];
            if (!(holders & ~members) || !is_first_holder(holders & members, __builtin_ctz(left)))
                continue;
            if (labels)
                labels[count] = set.label[i];
            count++;
        }
    }
    return count;
}

static bool has_room(const tn_optimal *o, const part *p, unsigned members) {
    const unsigned some = o->subsets[members].part;
    return !(members & (members - 1)) || (list_labels(o, p, members, NULL) <= o->tree->room &&
                                          has_room(o, p, some) && has_room(o, p, members ^ some));
}

/* Makes a subset's product in the next of the part's nodes, and returns that. */
static int32_t rebuild(const tn_optimal *o, const part *p, unsigned members, int *used) {
    if (!(members & (members - 1)))
        return p->tensors[__builtin_ctz(members)];
    const int32_t node = p->steps[(*used)++];
    tn_node *own = &o->tree->nodes[node];
    own->set.count = list_labels(o, p, members, own->set.label);
    own->factors.x = rebuild(o, p, members ^ o->subsets[members].part, used);
    own->factors.y = rebuild(o, p, o->subsets[members].part, used);
    own->is_constant = !(members & p->variables);
    return node;
}

double tn_reorder_below(const tn_optimal *optimal, int32_t node, int32_t first) {
    part p;
    find_part(optimal, node, first, &p);
    if (p.count < 3 || p.cost > sqrt(TN_HOPELESS))
        return 0;
    const unsigned everyone = (1U << p.count) - 1;
    double saved = 0;
    mark_holders(optimal, &p, false);
    if (find_kinds(optimal, &p)) {
        for (unsigned members = 1; members <= everyone; members++)
            optimal->subsets[members] = solve(optimal, &p, members);
        saved = p.cost - optimal->subsets[everyone].cost;
        if (saved > 0 && has_room(optimal, &p, everyone))
            rebuild(optimal, &p, everyone, &(int){0});
        else
            saved = 0;
    }
    mark_holders(optimal, &p, true);
    return saved;
}
