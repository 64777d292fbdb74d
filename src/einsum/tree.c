#include "einsum/tree.h"

#include "plan/model/model.h"

#include <math.h>
#include <string.h>

int tn_set_find(tn_label_set set, int32_t label) {
    for (int i = 0; i < set.count; i++)
        if (set.label[i] == label)
            return i;
    return -1;
}

void tn_tree_read_strides(const tn_tree *tree, const tn_tensor *tensor, tn_label_set set,
                          int64_t *strides) {
    memset(strides, 0, (size_t)set.count * sizeof *strides);
    for (int axis = 0; axis < tensor->layout.rank; axis++) {
        const int i = tn_set_find(set, tn_graph_find(tree->graph, tensor->labels[axis]));
        if (i >= 0)
            strides[i] += tensor->layout.strides[axis];
    }
}

static void finish_node(tn_arena *arena, const tn_tree *tree, tn_node *node) {
    node->size = tn_set_size(tree->graph, node->set);
    /* With more labels than this, its size alone has the network refused. */
    node->set.count = (int)tn_min(node->set.count, TENON_MAX_RANK);
    node->strides = TN_NEW(arena, int64_t, node->set.count);
    memset(node->strides, 0, (size_t)node->set.count * sizeof *node->strides);
}

static tn_label_set output_labels(tn_arena *arena, const tn_tree *tree) {
    const tn_tensor *output = tn_output_of(tree->expression);
    int32_t *labels = TN_NEW(arena, int32_t, output->layout.rank);
    int count = 0;
    for (int axis = 0; axis < output->layout.rank; axis++) {
        labels[count] = tn_graph_find(tree->graph, output->labels[axis]);
        count += tree->graph->labels[labels[count]].extent > 1;
    }
    return (tn_label_set){count, labels};
}

/* The product of real factors is real. */
static void make_intermediate(tn_arena *arena, const tn_tree *tree, int *holders, tn_node *node) {
    const tn_node *x = &tree->nodes[node->factors.x], *y = &tree->nodes[node->factors.y];
    const tn_dtype dtype = tree->expression->dtype;
    int32_t *kept = TN_NEW(arena, int32_t, x->set.count + y->set.count);
    double volume;
    node->set = tn_set_product(tree->graph, holders, x->set, y->set, kept, &volume);
    node->stored =
        tn_is_complex(x->stored) || tn_is_complex(y->stored) ? dtype : tn_part_dtype(dtype);
    tn_set_replace(holders, x->set, y->set, node->set);
}

void tn_tree_make(tn_arena *arena, const tn_expression *expression, const tn_graph *graph,
                  const tn_pair *pairs, tn_tree *tree) {
    const int count = graph->count;
    const int32_t root = pairs && count > 1 ? 2 * count - 2 : count;
    *tree = (tn_tree){expression, graph, TN_NEW(arena, tn_node, root + 1), root, false};
    double input_bytes = 0;
    for (int i = 0; i < count; i++) {
        const tn_tensor *factor = &expression->tensors[i];
        tn_node *leaf = &tree->nodes[i];
        *leaf = (tn_node){.set = graph->inputs[i], .stored = factor->layout.dtype};
        finish_node(arena, tree, leaf);
        tn_tree_read_strides(tree, factor, leaf->set, leaf->strides);
        input_bytes += (double)factor->layout.bytes;
    }
    tree->cold = input_bytes > 2 * TN_PREFETCH_BYTES;
    int *holders = tn_graph_holders(arena, graph);
    for (int32_t result = count; result <= root; result++) {
        tn_node *node = &tree->nodes[result];
        *node = (tn_node){.factors = pairs ? pairs[result - count] : (tn_pair){-1, -1}};
        if (result < root) {
            make_intermediate(arena, tree, holders, node);
        } else {
            node->set = output_labels(arena, tree);
            node->stored = tn_output_of(expression)->layout.dtype;
        }
        finish_node(arena, tree, node);
        if (node->factors.y >= 0)
            tree->nodes[node->factors.x].reader = tree->nodes[node->factors.y].reader = result;
    }
}

/* `labels` has the label of each of the problem's axes. */
static void add_factor(const tn_tree *tree, int32_t factor, int input, int32_t *labels,
                       tn_problem *problem) {
    const tn_node *node = &tree->nodes[factor];
    problem->stored[input] = node->stored;
    problem->conjugate[input] =
        tn_is_leaf(tree, factor) && tree->expression->tensors[factor].conjugate;
    for (int i = 0; i < node->set.count; i++) {
        const int32_t label = node->set.label[i];
        int axis = tn_set_find((tn_label_set){problem->rank, labels}, label);
        if (axis < 0) {
            labels[axis = problem->rank++] = label;
            problem->axes[axis] =
                (tn_label_axis){.extent = tree->graph->labels[label].extent, .summed = true};
        }
        problem->axes[axis].stride[input] = node->strides[i];
    }
}

static void add_c(const tn_tree *tree, tn_label_set set, tn_problem *problem) {
    const tn_tensor *c = &tree->expression->tensors[tree->expression->factors];
    int64_t strides[TENON_MAX_RANK];
    tn_tree_read_strides(tree, c, set, strides);
    for (int i = 0; i < set.count; i++)
        problem->axes[i].stride[TN_C] = strides[i];
    problem->has_c = true;
    problem->stored[TN_C] = c->layout.dtype;
    problem->conjugate[TN_C] = c->conjugate;
}

/* The sum of abs(A)^2 is a real one, over both parts of each element. */
static void square_parts(tn_problem *problem) {
    const bool parts = tn_is_complex(problem->dtype) && tn_is_complex(problem->stored[TN_A]);
    if (parts) {
        for (int i = 0; i < problem->rank; i++)
            problem->axes[i].stride[TN_A] = problem->axes[i].stride[TN_B] *= 2;
        problem->axes[problem->rank++] =
            (tn_label_axis){.extent = 2, .stride = {[TN_A] = 1, [TN_B] = 1}, .summed = true};
        problem->stored[TN_A] = problem->stored[TN_B] = tn_part_dtype(problem->stored[TN_A]);
    }
    problem->stored[TN_D] = problem->dtype = tn_part_dtype(problem->dtype);
}

void tn_tree_problem(const tn_tree *tree, int32_t node, tn_problem *problem) {
    const tn_node *result = &tree->nodes[node];
    const tn_expression *expression = tree->expression;
    const int32_t factors[TN_INPUTS] = {result->factors.x, result->factors.y};
    int32_t labels[TN_MAX_AXES];
    memset(problem, 0, offsetof(tn_problem, axes));
    problem->dtype = node == tree->root ? expression->dtype : result->stored;
    problem->opaque_bytes = expression->tensors->layout.type.bits / 8;
    problem->stored[TN_D] = result->stored;
    problem->has_a = factors[TN_A] >= 0;
    problem->has_b = factors[TN_B] >= 0;
    for (; problem->rank < result->set.count; problem->rank++) {
        const int32_t label = labels[problem->rank] = result->set.label[problem->rank];
        problem->axes[problem->rank] =
            (tn_label_axis){.extent = tree->graph->labels[label].extent,
                            .stride[TN_D] = result->strides[problem->rank]};
    }
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++) {
        add_factor(tree, factors[input], input, labels, problem);
        problem->cold[input] = tree->cold && node != tree->root && tn_is_leaf(tree, factors[input]);
    }
    if (node == tree->root && expression->has_c)
        add_c(tree, result->set, problem);
    if (expression->squares && problem->has_a)
        square_parts(problem);
}

/* None for a factor, or for the output. */
static double scratch_bytes(const tn_tree *tree, int32_t node) {
    if (tn_is_leaf(tree, node) || node == tree->root)
        return 0;
    return tree->nodes[node].size * tn_dtype_bytes(tree->nodes[node].stored);
}

/* Of each pair, the tensor whose making needs more memory beyond its own is made first. */
double tn_tree_order_steps(tn_arena *arena, const tn_tree *tree, int32_t *order) {
    const int count = tree->graph->count;
    order[0] = tree->root;
    if (tree->root == count)
        return 0;
    double *peak = TN_NEW(arena, double, tree->root + 1);
    tn_pair *in_turn = TN_NEW(arena, tn_pair, tree->root + 1);
    memset(peak, 0, (size_t)count * sizeof *peak);
    for (int32_t node = count; node <= tree->root; node++) {
        tn_pair pair = tree->nodes[node].factors;
        if (peak[pair.y] - scratch_bytes(tree, pair.y) > peak[pair.x] - scratch_bytes(tree, pair.x))
            pair = (tn_pair){pair.y, pair.x};
        in_turn[node] = pair;
        const double both = scratch_bytes(tree, pair.y) + scratch_bytes(tree, node);
        peak[node] = fmax(peak[pair.x], scratch_bytes(tree, pair.x) + fmax(peak[pair.y], both));
    }
    /* The list is filled from its end, so a result goes in before its factors. */
    int32_t *stack = TN_NEW(arena, int32_t, count);
    int depth = 0, at = count - 1;
    for (stack[depth++] = tree->root; depth > 0;) {
        const int32_t node = stack[--depth];
        if (tn_is_leaf(tree, node))
            continue;
        order[--at] = node;
        stack[depth++] = in_turn[node].x;
        stack[depth++] = in_turn[node].y;
    }
    return peak[tree->root];
}
