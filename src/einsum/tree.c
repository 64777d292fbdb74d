#include "einsum/tree.h"

#include "plan/model/fetch.h"
#include "plan/problem/output_order.h"

#include <string.h>

enum {
    /* An intermediate with fewer elements is cheap to read in any layout. */
    LARGE_INTERMEDIATE = 8192,
    /* A leading run of this many elements serves the step that writes it. */
    LEADING_RUN = 32,
};

static int index_in(tn_label_set set, int32_t label) {
    for (int i = 0; i < set.count; i++)
        if (set.label[i] == label)
            return i;
    return -1;
}

/* Takes a node's strides from a term, adding up those of a repeated label. */
static void read_strides(const tn_graph *graph, const tn_term *term, tn_node *node) {
    memset(node->strides, 0, (size_t)node->set.count * sizeof *node->strides);
    for (int axis = 0; axis < term->layout.rank; axis++) {
        const int i = index_in(node->set, tn_graph_find(graph, term->labels[axis]));
        if (i >= 0)
            node->strides[i] += term->layout.strides[axis];
    }
}

void tn_tree_make(tn_arena *arena, const tn_network_spec *spec, const tn_graph *graph,
                  const tn_pair *pairs, tn_tree *tree) {
    const int count = graph->count;
    tn_node *nodes = TN_NEW(arena, tn_node, 2 * count - 1);
    double input_bytes = 0;
    for (int i = 0; i < count; i++)
        input_bytes += (double)spec->terms[i].layout.bytes;
    *tree = (tn_tree){spec, graph, nodes, 2 * count - 2, input_bytes > 2 * TN_PREFETCH_BYTES};
    int *holders = tn_graph_holders(arena, graph);
    for (int32_t tensor = 0; tensor <= tree->root; tensor++) {
        tn_node *node = &nodes[tensor];
        if (tensor < count) {
            const tn_term *term = &spec->terms[tensor];
            *node = (tn_node){.set = graph->inputs[tensor],
                              .dtype = term->layout.dtype,
                              .conjugate = term->conjugate};
        } else {
            *node = (tn_node){.factors = pairs[tensor - count]};
            tn_node *x = &nodes[node->factors.x], *y = &nodes[node->factors.y];
            int32_t *kept = TN_NEW(arena, int32_t, x->set.count + y->set.count);
            node->set = tn_set_product(graph, holders, x->set, y->set, kept, &node->volume);
            node->dtype = tn_is_complex(x->dtype) ? x->dtype : y->dtype;
            x->reader = y->reader = tensor;
            tn_set_replace(holders, x->set, y->set, node->set);
        }
        node->size = tn_set_size(graph, node->set);
        /* With more labels than this, its size alone has the network refused. */
        node->set.count = (int)tn_min(node->set.count, TENON_MAX_RANK);
        node->strides = TN_NEW(arena, int64_t, node->set.count);
        if (tensor < count)
            read_strides(graph, &spec->terms[tensor], node);
    }
}

/* The problem's first axes are the product's labels. Their strides in D are left as they are. */
static void state_problem(const tn_tree *tree, const tn_node *product, tn_problem *problem) {
    const tn_node *factors[TN_INPUTS] = {&tree->nodes[product->factors.x],
                                         &tree->nodes[product->factors.y]};
    int32_t labels[2 * TENON_MAX_RANK];
    tn_label_set all = {0, labels};
    memset(problem, 0, offsetof(tn_problem, axes));
    problem->dtype = problem->source_dtype = product->dtype;
    problem->has_b = true;
    for (; all.count < product->set.count; all.count++) {
        labels[all.count] = product->set.label[all.count];
        problem->axes[all.count] =
            (tn_label_axis){.extent = tree->graph->labels[labels[all.count]].extent};
    }
    for (int input = 0; input < TN_INPUTS; input++) {
        const tn_node *factor = factors[input];
        problem->conjugate[input] = factor->conjugate;
        problem->cold[input] = tree->cold && factor < tree->nodes + tree->graph->count;
        problem->real[input] = factor->dtype != product->dtype;
        for (int i = 0; i < factor->set.count; i++) {
            const int32_t label = factor->set.label[i];
            int axis = index_in(all, label);
            if (axis < 0) {
                labels[axis = all.count++] = label;
                problem->axes[axis] =
                    (tn_label_axis){.extent = tree->graph->labels[label].extent, .summed = true};
            }
            problem->axes[axis].stride[input] = factor->strides[i];
        }
    }
    problem->rank = all.count;
}

/* `order` lists the labels by their index in the node's set, fastest first. */
static void set_layout(const tn_tree *tree, tn_node *node, const int *order) {
    int64_t stride = 1;
    for (int i = 0; i < node->set.count; i++) {
        node->strides[order[i]] = stride;
        stride *= tree->graph->labels[node->set.label[order[i]]].extent;
    }
}

/* Also sets `order` to that layout, unless the node is an output with strides of its own. */
static void set_cheapest_layout(const tn_tree *tree, tn_node *node, tn_problem *problem,
                                int *order) {
    state_problem(tree, node, problem);
    if (node == &tree->nodes[tree->root] && !tree->spec->open_layout) {
        read_strides(tree->graph, &tree->spec->terms[tree->spec->count], node);
        return;
    }
    tn_best_output_order(problem, order);
    set_layout(tree, node, order);
}

void tn_tree_start_layouts(tn_tree *tree) {
    tn_problem problem;
    int order[TENON_MAX_RANK];
    for (int32_t tensor = tree->graph->count; tensor <= tree->root; tensor++)
        set_cheapest_layout(tree, &tree->nodes[tensor], &problem, order);
}

/* For a problem that state_problem has made of the node. */
static tenon_status plan_node(const tn_tree *tree, const tn_node *node, tn_problem *problem,
                              tn_program **program) {
    for (int i = 0; i < node->set.count; i++)
        problem->axes[i].stride[TN_D] = node->strides[i];
    return tn_program_create(problem, tree->spec->target, program);
}

/* Plans the node in its present layout, and estimates writing and reading it so. */
static tenon_status try_layout(const tn_tree *tree, const tn_node *node, tn_problem *problem,
                               tn_program **program, double *cycles) {
    int order[TENON_MAX_RANK];
    tn_node *reader = &tree->nodes[node->reader];
    set_cheapest_layout(tree, reader, problem, order);
    tenon_status status = plan_node(tree, reader, problem, program);
    if (status)
        return status;
    *cycles = tn_program_cycles(*program);
    tn_program_destroy(*program);
    state_problem(tree, node, problem);
    status = plan_node(tree, node, problem, program);
    *cycles += status ? 0 : tn_program_cycles(*program);
    return status;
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
            const int group = index_in(reader->set, label) < 0  ? TN_K
                              : index_in(other->set, label) < 0 ? TN_M
                                                                : TN_G;
            if (turn < 0 ? group == first : group != first && group == sequence[turn])
                order[count++] = axes[i];
        }
    }
}

tenon_status tn_tree_plan(tn_tree *tree, int32_t tensor, tn_program **program) {
    static const int firsts[] = {TN_M, TN_K, TN_G};
    enum { TRIALS = 7 };
    tn_node *node = &tree->nodes[tensor];
    tn_problem problem;
    int orders[TRIALS][TENON_MAX_RANK] = {0};
    set_cheapest_layout(tree, node, &problem, orders[0]);
    if (node->size < LARGE_INTERMEDIATE)
        return plan_node(tree, node, &problem, program);

    /* The writer's choice; then the reader's, with and without the writer's leading run. */
    int leading = 0, best = -1;
    while (leading < node->set.count && node->strides[orders[0][leading]] < LEADING_RUN)
        leading++;
    double least = 0;
    *program = NULL;
    for (int trial = 0; trial < TRIALS; trial++) {
        if (trial > 0)
            group_axes(tree, node, orders[0], trial % 2 * leading, firsts[(trial - 1) / 2],
                       orders[trial]);
        bool fresh = true;
        for (int i = 0; i < trial; i++)
            fresh &= memcmp(orders[i], orders[trial], (size_t)node->set.count * sizeof(int)) != 0;
        if (!fresh)
            continue;
        tn_program *candidate = NULL;
        double cycles = 0;
        set_layout(tree, node, orders[trial]);
        const tenon_status status = try_layout(tree, node, &problem, &candidate, &cycles);
        if (status) {
            tn_program_destroy(*program);
            return status;
        }
        const bool better = best < 0 || cycles < least;
        tn_program_destroy(better ? *program : candidate);
        if (better) {
            *program = candidate;
            best = trial;
            least = cycles;
        }
    }
    set_layout(tree, node, orders[best]);
    return TENON_OK;
}
