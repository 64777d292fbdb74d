#include "einsum/steps.h"

#include "plan/model/model.h"

#include <string.h>

void tn_read_strides(const tn_steps *steps, const tn_tensor *tensor, tn_label_set set,
                     int64_t *strides) {
    memset(strides, 0, (size_t)set.count * sizeof *strides);
    for (int axis = 0; axis < tensor->layout.rank; axis++) {
        const int i = tn_set_find(set, tn_label_number(steps->labels, tensor->labels[axis]));
        if (i >= 0)
            strides[i] += tensor->layout.strides[axis];
    }
}

static tn_term *start_term(tn_arena *arena, tn_steps *steps, int32_t node, tn_label_set set,
                           tn_dtype stored, tn_pair factors) {
    tn_term *term = &steps->terms[node];
    *term =
        (tn_term){set,
                  TN_NEW(arena, int64_t, set.count),
                  stored,
                  factors,
                  .reader = -1,
                  .is_whole = tn_is_factor(steps, node) || node >= steps->output - steps->gathers,
                  .gathers = node == steps->output && steps->gathers};
    for (int i = 0; i < set.count; i++)
        term->strides[i] = 0;
    const int32_t read[TN_INPUTS] = {factors.x, factors.y};
    for (int input = 0; input < TN_INPUTS && read[input] >= 0; input++) {
        steps->terms[read[input]].reader = node;
        term->conjugate[input] =
            tn_is_factor(steps, read[input]) && steps->expression->tensors[read[input]].conjugate;
    }
    return term;
}

static void add_factors(tn_arena *arena, tn_steps *steps) {
    const tn_graph *graph = &steps->labels->graph;
    double bytes = 0;
    for (int i = 0; i < graph->count; i++) {
        const tn_tensor *factor = &steps->expression->tensors[i];
        const tn_term *term =
            start_term(arena, steps, i, graph->inputs[i], factor->layout.dtype, (tn_pair){-1, -1});
        tn_read_strides(steps, factor, term->set, term->strides);
        bytes += (double)factor->layout.bytes;
    }
    steps->cold = bytes > TN_L3_BYTES;
}

/* Its labels are in the order of their numbers, so that no layout depends on how the tree was made.
 */
static void add_intermediate(tn_arena *arena, tn_steps *steps, const tn_tree *tree, int32_t node) {
    const tn_node *own = &tree->nodes[node];
    const tn_label_set set = {own->set.count, TN_NEW(arena, int32_t, own->set.count)};
    for (int i = 0; i < set.count; i++)
        tn_set_insert((tn_label_set){i, set.label}, own->set.label[i]);
    const bool any_complex = tn_is_complex(steps->terms[own->factors.x].stored) ||
                             tn_is_complex(steps->terms[own->factors.y].stored);
    start_term(arena, steps, node, set, tn_product_dtype(steps->expression, any_complex),
               own->factors);
}

static void add_output(tn_arena *arena, tn_steps *steps, tn_pair factors) {
    const tn_tensor *output = tn_output_of(steps->expression);
    tn_label_set set = {0, TN_NEW(arena, int32_t, output->layout.rank)};
    for (int axis = 0; axis < output->layout.rank; axis++) {
        set.label[set.count] = tn_label_number(steps->labels, output->labels[axis]);
        set.count += steps->whole_extents[set.label[set.count]] > 1;
    }
    const tn_term *term =
        start_term(arena, steps, steps->output, set, output->layout.dtype, factors);
    tn_read_strides(steps, output, set, term->strides);
}

void tn_steps_make(tn_arena *arena, const tn_expression *expression, const tn_labels *labels,
                   const tn_network_order *order, bool gathers, tn_steps *steps) {
    const tn_graph *graph = &labels->graph;
    const tn_tree *tree = order && graph->count > 1 ? &order->tree : NULL;
    const int32_t output = tree ? tn_tree_root(tree) + gathers : graph->count;
    *steps = (tn_steps){
        .expression = expression,
        .labels = labels,
        .terms = TN_NEW(arena, tn_term, expression->gradients ? 3 * (output + 1) : output + 1),
        .output = output,
        .gathers = gathers,
        .whole_extents = TN_NEW(arena, int64_t, graph->label_count),
        .extents = TN_NEW(arena, int64_t, graph->label_count)};
    for (int i = 0; i < graph->label_count; i++)
        steps->extents[i] = steps->whole_extents[i] = graph->labels[i].extent;
    for (int i = 0; tree && i < order->slicing.count; i++)
        steps->extents[order->slicing.of[i].label] = order->slicing.of[i].block;
    add_factors(arena, steps);
    for (int32_t node = graph->count; tree && node < output; node++)
        add_intermediate(arena, steps, tree, node);
    add_output(arena, steps,
               gathers ? (tn_pair){output - 1, -1}
               : tree  ? tree->nodes[output].factors
                       : (tn_pair){order ? 0 : -1, order && expression->squares ? 0 : -1});
}

/* Of a label in one iteration of a region's loop. The region may be NULL. */
static int64_t extent_in(const tn_steps *steps, const tn_region *region, int32_t label) {
    const int level = region ? tn_set_find(region->labels, label) : -1;
    if (level < 0)
        return steps->extents[label];
    return level < region->labels.count - 1 ? 1 : region->block;
}

int64_t tn_term_extent(const tn_steps *steps, int32_t node, int32_t label) {
    if (steps->terms[node].is_whole)
        return steps->whole_extents[label];
    return extent_in(steps, steps->terms[node].is_local ? steps->terms[node].region : NULL, label);
}

double tn_term_size(const tn_steps *steps, int32_t node) {
    const tn_label_set set = steps->terms[node].set;
    double size = 1;
    for (int i = 0; i < set.count; i++)
        size *= (double)tn_term_extent(steps, node, set.label[i]);
    return size;
}

double tn_region_iterations(const tn_steps *steps, const tn_region *region) {
    double iterations = region ? 1 / (double)region->block : 1;
    for (int i = 0; region && i < region->labels.count; i++)
        iterations *= (double)steps->extents[region->labels.label[i]];
    return iterations;
}

/* Of a label in the problem of a step. */
static int64_t step_extent(const tn_steps *steps, int32_t node, int32_t label) {
    return steps->terms[node].gathers ? steps->whole_extents[label]
                                      : extent_in(steps, steps->terms[node].region, label);
}

/* A tensor that every iteration reads in full stays in the caches, as does a split's partial
 * result. */
static double whole_bytes(const tn_steps *steps, const tn_region *region, int32_t node) {
    const tn_term *term = &steps->terms[node];
    bool moves = false;
    double bytes = tn_dtype_bytes(term->stored);
    for (int i = 0; i < term->set.count; i++) {
        moves |= tn_set_find(region->labels, term->set.label[i]) >= 0;
        bytes *= (double)steps->extents[term->set.label[i]];
    }
    return moves && !steps->terms[node].is_local ? bytes : 0;
}

static double loop_bytes(const tn_steps *steps, const tn_region *region) {
    double bytes = whole_bytes(steps, region, tn_region_root(region));
    for (int i = 0; i < region->forward.count; i++) {
        const tn_pair factors = steps->terms[region->forward.nodes[i]].factors;
        bytes += whole_bytes(steps, region, factors.x) + whole_bytes(steps, region, factors.y);
    }
    return bytes;
}

/* `labels` has the label of each of the problem's axes. */
static void add_factor(const tn_steps *steps, int32_t factor, int input, int32_t *labels,
                       int32_t node, tn_problem *problem) {
    const tn_term *term = &steps->terms[factor];
    problem->stored[input] = term->stored;
    problem->conjugate[input] = steps->terms[node].conjugate[input];
    for (int i = 0; i < term->set.count; i++) {
        const int32_t label = term->set.label[i];
        int axis = tn_set_find((tn_label_set){problem->rank, labels}, label);
        if (axis < 0) {
            labels[axis = problem->rank++] = label;
            problem->axes[axis] = (tn_label_axis){
                .extent = step_extent(steps, node, label), .label = label, .summed = true};
        }
        problem->axes[axis].stride[input] = term->strides[i];
    }
}

static void add_c(const tn_steps *steps, tn_label_set set, tn_problem *problem) {
    const tn_tensor *c = &steps->expression->tensors[steps->expression->factors];
    int64_t strides[TENON_MAX_RANK];
    tn_read_strides(steps, c, set, strides);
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

void tn_step_problem(const tn_steps *steps, int32_t node, tn_problem *problem) {
    const tn_term *result = &steps->terms[node];
    const tn_expression *expression = steps->expression;
    const int32_t factors[TN_INPUTS] = {result->factors.x, result->factors.y};
    int32_t labels[TN_MAX_AXES] = {0};
    memset(problem, 0, offsetof(tn_problem, axes));
    problem->dtype = node >= steps->output ? expression->dtype : tn_dtypes[result->stored].compute;
    problem->opaque_bytes = expression->tensors->layout.type.bits / 8;
    problem->stored[TN_D] = result->stored;
    problem->has_a = factors[TN_A] >= 0;
    problem->has_b = factors[TN_B] >= 0;
    for (; problem->rank < result->set.count; problem->rank++) {
        const int32_t label = labels[problem->rank] = result->set.label[problem->rank];
        problem->axes[problem->rank] =
            (tn_label_axis){.extent = step_extent(steps, node, label),
                            .stride[TN_D] = result->strides[problem->rank],
                            .label = label};
    }
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++) {
        add_factor(steps, factors[input], input, labels, node, problem);
        problem->cold[input] = steps->cold && node != steps->output &&
                               tn_is_factor(steps, factors[input]) && !result->region;
        if (result->region)
            problem->whole_bytes[input] = whole_bytes(steps, result->region, factors[input]);
        else if (expression->alone)
            problem->whole_bytes[input] = expression->tensors[factors[input]].whole_bytes;
    }
    problem->alone = result->region || expression->alone;
    problem->whole_bytes[TN_D] = tn_output_of(expression)->whole_bytes;
    if (result->region) {
        problem->whole_bytes[TN_D] = whole_bytes(steps, result->region, node);
        problem->loop_bytes = loop_bytes(steps, result->region);
    }
    if (node == steps->output && expression->has_c)
        add_c(steps, result->set, problem);
    if (expression->squares && problem->has_a)
        square_parts(problem);
}
