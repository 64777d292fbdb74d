#include "order/tree.h"

#include <string.h>

static void start(tn_arena *arena, const tn_graph *graph, tn_tree *tree) {
    *tree = (tn_tree){.graph = graph,
                      .nodes = TN_NEW(arena, tn_node, 2 * graph->count),
                      .count = graph->count,
                      .holders = TN_NEW(arena, int, graph->label_count),
                      .marks = TN_NEW(arena, int8_t, graph->label_count)};
    for (int i = 0; i < graph->label_count; i++) {
        tree->holders[i] = graph->labels[i].holders + graph->labels[i].in_output;
        tree->marks[i] = 0;
    }
    for (int i = 0; i < graph->count; i++) {
        const tn_label_set all = graph->inputs[i];
        tn_label_set set = {0, TN_NEW(arena, int32_t, all.count)};
        for (int j = 0; j < all.count; j++)
            if (tree->holders[all.label[j]] > 1)
                set.label[set.count++] = all.label[j];
        tree->nodes[i] = (tn_node){set, {-1, -1}, 0, graph->is_constant[i]};
        tree->widest = (int)tn_max(tree->widest, set.count);
    }
}

tn_label_set tn_tree_product(const tn_tree *tree, tn_pair pair, int32_t *kept, double *volume) {
    const tn_label_set sets[] = {tree->nodes[pair.x].set, tree->nodes[pair.y].set};
    int count = 0;
    *volume = 1;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < sets[side].count; i++)
            tree->marks[sets[side].label[i]]++;
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < sets[side].count; i++) {
            const int32_t label = sets[side].label[i];
            if (!tree->marks[label])
                continue;
            *volume = tn_times(*volume, (double)tree->graph->labels[label].extent);
            if (tree->holders[label] > tree->marks[label])
                kept[count++] = label;
            tree->marks[label] = 0;
        }
    }
    return (tn_label_set){count, kept};
}

static void count_holders(tn_tree *tree, int32_t node, int change) {
    const tn_label_set set = tree->nodes[node].set;
    for (int i = 0; i < set.count; i++)
        tree->holders[set.label[i]] += change;
}

int32_t tn_tree_join(tn_arena *arena, tn_tree *tree, tn_pair pair) {
    int32_t kept[2 * TN_MOST_NODE_LABELS];
    double volume;
    const int count =
        (int)tn_min(tn_tree_product(tree, pair, kept, &volume).count, TN_MOST_NODE_LABELS);
    int32_t *labels = TN_NEW(arena, int32_t, count);
    memcpy(labels, kept, (size_t)count * sizeof *labels);
    tree->nodes[tree->count] =
        (tn_node){{count, labels}, pair, volume, tn_are_constant(tree, pair)};
    tree->widest = (int)tn_max(tree->widest, count);
    count_holders(tree, pair.x, -1);
    count_holders(tree, pair.y, -1);
    count_holders(tree, tree->count, 1);
    return tree->count++;
}

void tn_tree_make(tn_arena *arena, const tn_graph *graph, const tn_pair *pairs, int steps,
                  tn_tree *tree) {
    start(arena, graph, tree);
    for (int i = 0; i < steps; i++)
        tn_tree_join(arena, tree, pairs[i]);
}

void tn_tree_widen(tn_arena *arena, tn_tree *tree, int32_t first, int room) {
    tree->room = (int)tn_min(room, TN_MOST_NODE_LABELS);
    int32_t *labels = TN_NEW(arena, int32_t, (int64_t)(tree->count - first) * tree->room);
    for (int32_t node = first; node < tree->count; node++, labels += tree->room) {
        tn_label_set *set = &tree->nodes[node].set;
        set->label = memcpy(labels, set->label, (size_t)set->count * sizeof *labels);
    }
}

double tn_tree_volume(const tn_tree *tree, int32_t node) {
    int32_t kept[2 * TN_MOST_NODE_LABELS];
    double volume;
    tn_tree_product(tree, tree->nodes[node].factors, kept, &volume);
    return volume;
}

void tn_tree_pairs(const tn_tree *tree, int kept, int32_t *work, tn_pair *pairs) {
    const int32_t first = tree->graph->count, settled = first + kept;
    int32_t *number = work, *stack = work + tree->count;
    for (int32_t node = 0; node < settled; node++)
        number[node] = node;
    /* Numbers fall from the root on, so a result's is above its factors'. */
    int depth = 0;
    int32_t next = tree->count;
    for (stack[depth++] = tn_tree_root(tree); depth > 0;) {
        const int32_t node = stack[--depth];
        if (node < settled)
            continue;
        number[node] = --next;
        stack[depth++] = tree->nodes[node].factors.x;
        stack[depth++] = tree->nodes[node].factors.y;
    }
    for (int32_t node = first; node < tree->count; node++) {
        const tn_pair factors = tree->nodes[node].factors;
        pairs[number[node] - first] = tn_sorted_pair(number[factors.x], number[factors.y]);
    }
}
