#include "einsum/layouts.h"

#include "plan/lower/lower.h"
#include "plan/problem/output_order.h"

#include <string.h>

enum {
    /* An intermediate with fewer elements is cheap to read in any layout. */
    LARGE_INTERMEDIATE = 8192,
    /* A leading stretch of this many elements serves the step that writes it. */
    LEADING_STRETCH = 32,
    /* The writer's choice; then three of the reader's, with and without that stretch. */
    CANDIDATES = 7,
};

static void set_layout(const tn_tree *tree, tn_node *node, const int *order) {
    int64_t stride = 1;
    for (int i = 0; i < node->set.count; i++) {
        node->strides[order[i]] = stride;
        stride *= tree->graph->labels[node->set.label[order[i]]].extent;
    }
}

void tn_layout_for_writer(tn_tree *tree, int32_t node, int *order) {
    if (node == tree->root && !tree->expression->open_layout)
        return;
    tn_problem problem;
    tn_tree_problem(tree, node, &problem);
    tn_best_output_order(&problem, order);
    set_layout(tree, &tree->nodes[node], order);
}

/* Keeps the first `kept` of the axes, and sorts the others by their group in the step that reads
 * the node, with the group `first` before the other two. */
static void group_axes(const tn_tree *tree, const tn_node *node, const int *axes, int kept,
                       int first, int *order) {
    static const int sequence[] = {TN_M, TN_K, TN_G};
    const tn_node *reader = &tree->nodes[node->reader];
    const tn_node *x = &tree->nodes[reader->factors.x],
                  *other = x == node ? &tree->nodes[reader->factors.y] : x;
    memcpy(order, axes, (size_t)kept * sizeof *order);
    for (int turn = -1, count = kept; turn < 3; turn++) {
        for (int i = kept; i < node->set.count; i++) {
            const int32_t label = node->set.label[axes[i]];
            const int group = tn_set_find(reader->set, label) < 0  ? TN_K
                              : tn_set_find(other->set, label) < 0 ? TN_M
                                                                   : TN_G;
            if (turn < 0 ? group == first : group != first && group == sequence[turn])
                order[count++] = axes[i];
        }
    }
}

/* Adds the reader's candidates to the writer's, which is the first. Returns how many differ. */
static int list_candidates(const tn_tree *tree, const tn_node *node,
                           int orders[CANDIDATES][TENON_MAX_RANK]) {
    static const int firsts[] = {TN_M, TN_K, TN_G};
    int leading = 0, count = 1;
    while (leading < node->set.count && node->strides[orders[0][leading]] < LEADING_STRETCH)
        leading++;
    for (int trial = 1; trial < CANDIDATES; trial++) {
        group_axes(tree, node, orders[0], trial % 2 * leading, firsts[(trial - 1) / 2],
                   orders[count]);
        bool fresh = true;
        for (int i = 0; i < count; i++)
            fresh &= memcmp(orders[i], orders[count], (size_t)node->set.count * sizeof(int)) != 0;
        count += fresh;
    }
    return count;
}

static double step_cycles(const tn_tree *tree, int32_t node, const tn_target *target,
                          tn_arena *arena) {
    tn_problem problem;
    tn_tree_problem(tree, node, &problem);
    return tn_problem_cycles(arena, &problem, target);
}

void tn_layout_for_both(tn_tree *tree, int32_t node, const tn_target *target, tn_arena *arena) {
    tn_node *own = &tree->nodes[node];
    int orders[CANDIDATES][TENON_MAX_RANK] = {0}, readers_order[TENON_MAX_RANK], best = 0;
    tn_layout_for_writer(tree, node, orders[0]);
    const int count = own->size < LARGE_INTERMEDIATE ? 1 : list_candidates(tree, own, orders);
    double least = 0;
    for (int i = 0; count > 1 && i < count; i++) {
        set_layout(tree, own, orders[i]);
        tn_layout_for_writer(tree, own->reader, readers_order);
        const double cycles =
            step_cycles(tree, own->reader, target, arena) + step_cycles(tree, node, target, arena);
        if (i == 0 || cycles < least) {
            best = i;
            least = cycles;
        }
    }
    set_layout(tree, own, orders[best]);
}
