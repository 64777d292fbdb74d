/* A move is judged by the ratio of its two steps' costs, new to old, and not by their share of the
 * whole. So cheap parts of the tree settle as well as costly ones, which a later move may need. */
#include "order/anneal.h"

/* An element beyond the most that is allowed costs so much, and more the further beyond. */
enum { OVERSIZE_COST = 1024 };

typedef struct tn_label_state {
    tn_log log;
    uint32_t stamp;
} label_state;

typedef struct tn_node_state {
    tn_log size;
    double volume, written; /* what its step costs */
} node_state;

static double write_cost(const tn_annealer *a, tn_log size) {
    if (size <= a->most_size)
        return TN_WRITE_COST * tn_power_of(size);
    return OVERSIZE_COST * tn_power_of(2 * size - a->most_size);
}

/* Stamps a set's labels, and returns the size of those that did not have the stamp. */
static inline tn_log stamp_set(label_state *labels, tn_label_set set, uint32_t stamp) {
    tn_log size = 0;
    for (int i = 0; i < set.count; i++) {
        label_state *label = &labels[set.label[i]];
        size += label->log & -(label->stamp != stamp);
        label->stamp = stamp;
    }
    return size;
}

void tn_annealer_refresh(tn_annealer *a) {
    const tn_tree *tree = a->tree;
    for (int32_t node = 0; node < tree->count; node++) {
        const tn_pair factors = tree->nodes[node].factors;
        node_state *own = &a->nodes[node];
        own->size = stamp_set(a->labels, tree->nodes[node].set, ++a->stamp);
        if (tn_is_leaf(tree, node))
            continue;
        const tn_log x = stamp_set(a->labels, tree->nodes[factors.x].set, ++a->stamp);
        const double share = tn_share_of_run(tree->nodes[node].is_constant);
        own->volume =
            share * tn_power_of(x + stamp_set(a->labels, tree->nodes[factors.y].set, a->stamp));
        own->written = node == tn_tree_root(tree) ? TN_WRITE_COST * tn_power_of(own->size)
                                                  : share * write_cost(a, own->size);
    }
}

tn_annealer tn_annealer_start(tn_arena *arena, tn_tree *tree, double most_elements, uint64_t seed) {
    tn_annealer a = {.tree = tree,
                     .most_size = tn_log_of(most_elements),
                     .random = seed,
                     .labels = TN_NEW(arena, label_state, tree->graph->label_count),
                     .nodes = TN_NEW(arena, node_state, tree->count),
                     .spare = TN_NEW(arena, int32_t, 2 * tree->room + 1)};
    for (int i = 0; i < tree->graph->label_count; i++)
        a.labels[i] = (label_state){tree->graph->labels[i].log, 0};
    tn_annealer_refresh(&a);
    return a;
}

/* The product of two sets, as it is being made. */
typedef struct product {
    int count;
    tn_log size, volume;
} product;

/* Adds a set to the product, which keeps the labels that have the stamp `wanted`. */
static inline void add_set(label_state *labels, tn_label_set set, uint32_t wanted, int32_t *kept,
                           product *p) {
    for (int i = 0; i < set.count; i++) {
        const label_state label = labels[set.label[i]];
        kept[p->count] = set.label[i];
        p->count += label.stamp == wanted;
        p->size += label.log & -(label.stamp == wanted);
        p->volume += label.log & -(label.stamp != wanted + 1);
        labels[set.label[i]].stamp = wanted + 1;
    }
}

/* The logarithm of the ratio by which a move may raise the cost: exponentially distributed, with a
 * mean of 1 before `warmth` scales it. A straight line stands in for the logarithm's fraction. */
static tn_log tolerance(uint32_t random, float warmth) {
    const int zeros = __builtin_clz(random | 1);
    const uint32_t fraction = ~(random << zeros << 1) >> (32 - TN_LOG_BITS);
    return (tn_log)((float)((uint32_t)zeros * TN_LOG_ONE + fraction) * warmth);
}

int64_t tn_anneal_once(tn_annealer *a, int32_t first, double inverse_temperature) {
    tn_node *nodes = a->tree->nodes;
    const float warmth = (float)(0.693 / inverse_temperature);
    int64_t work = 0;
    if (a->stamp > UINT32_MAX / 2) {
        for (int i = 0; i < a->tree->graph->label_count; i++)
            a->labels[i].stamp = 0;
        a->stamp = 0;
    }
    for (int32_t top = a->tree->count - 1; top >= first; top--) {
        const uint64_t random = tn_random(&a->random);
        const tn_pair pair = nodes[top].factors;
        const bool left = pair.y < first || (pair.x >= first && random >> 63);
        const int32_t middle = left ? pair.x : pair.y, c = left ? pair.y : pair.x;
        if (middle < first)
            continue;
        const tn_pair inner = nodes[middle].factors;
        const int32_t stays = random >> 62 & 1 ? inner.x : inner.y, b = inner.x + inner.y - stays;

        /* The new middle keeps what the top or b has. */
        const uint32_t wanted = (a->stamp += 2) - 1;
        const tn_log top_volume = stamp_set(a->labels, nodes[top].set, wanted) +
                                  stamp_set(a->labels, nodes[b].set, wanted);
        product p = {0, 0, 0};
        add_set(a->labels, nodes[stays].set, wanted, a->spare, &p);
        add_set(a->labels, nodes[c].set, wanted, a->spare, &p);
        work +=
            nodes[top].set.count + nodes[b].set.count + nodes[stays].set.count + nodes[c].set.count;

        node_state *upper = &a->nodes[top], *lower = &a->nodes[middle];
        const bool is_constant = tn_are_constant(a->tree, (tn_pair){stays, c});
        const double share = tn_share_of_run(is_constant);
        const node_state next = {p.size, share * tn_power_of(p.volume),
                                 share * write_cost(a, p.size)};
        const double volume = tn_share_of_run(nodes[top].is_constant) * tn_power_of(top_volume);
        const double before = upper->volume + lower->volume + lower->written;
        if (volume + next.volume + next.written >
                before * tn_power_of(tolerance((uint32_t)random, warmth)) ||
            p.count > a->tree->room)
            continue;
        memcpy(nodes[middle].set.label, a->spare, (size_t)p.count * sizeof *a->spare);
        nodes[middle].set.count = p.count;
        nodes[middle].factors = (tn_pair){stays, c};
        nodes[middle].is_constant = is_constant;
        nodes[top].factors = (tn_pair){middle, b};
        *lower = next;
        upper->volume = volume;
    }
    return work;
}

double tn_annealer_step_cost(const tn_annealer *annealer, int32_t node) {
    return annealer->nodes[node].volume + annealer->nodes[node].written;
}

double tn_annealer_cost(const tn_annealer *annealer) {
    double cost = 0;
    for (int32_t node = annealer->tree->graph->count; node < annealer->tree->count; node++)
        cost += tn_annealer_step_cost(annealer, node);
    return cost;
}
