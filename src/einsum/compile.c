#include "einsum/compile.h"

#include "base/error.h"
#include "einsum/layouts.h"
#include "schedule/execute.h"
#include "tensor/order.h"

#include <inttypes.h>

/* Makes the output compact in this dim order. */
static tenon_status lay_out_output(const tn_expression *expression, const int32_t *order) {
    tn_tensor *output = tn_output_of(expression);
    const DLTensor tensor = {.device = {kDLCPU, 0},
                             .ndim = output->layout.rank,
                             .dtype = output->layout.type,
                             .shape = expression->output_shape,
                             .strides = expression->output_strides};
    tenon_status status = tn_order_strides(tensor.ndim, tensor.shape, order, tensor.strides);
    status = status ? status : tn_layout_read(&tensor, expression->layout_strides, &output->layout);
    return tn_finish(output->name, status);
}

/* Gives an open output its extents, and checks its size. Its strides stay open only if the caller
 * has no wish, and there is a choice. */
static tenon_status settle_shape(tn_expression *expression, const tn_graph *graph) {
    const tn_tensor *output = tn_output_of(expression);
    const int rank = output->layout.rank;
    int32_t order[TENON_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        expression->output_shape[axis] =
            graph->labels[tn_graph_find(graph, output->labels[axis])].extent;
        order[axis] = expression->output_layout == TENON_COLUMN_MAJOR ? axis : rank - 1 - axis;
    }
    expression->rules &= ~(unsigned)TN_LABELS_OPEN_SHAPE;
    expression->open_layout = !expression->output_layout && rank > 1 && !graph->empty;
    return lay_out_output(expression, order);
}

/* Takes the output's strides from the root. Axes of extent 1 come last. */
static tenon_status settle_strides(tn_expression *expression, tn_tree *tree) {
    const tn_tensor_layout *output = &tn_output_of(expression)->layout;
    int best[TENON_MAX_RANK], long_axes[TENON_MAX_RANK] = {0}, count = 0;
    int32_t order[TENON_MAX_RANK];
    for (int axis = 0, last = output->rank; axis < output->rank; axis++)
        if (output->shape[axis] > 1)
            long_axes[count++] = axis;
        else
            order[--last] = axis;
    tn_layout_for_writer(tree, tree->root, best);
    for (int i = 0; i < count; i++)
        order[i] = long_axes[best[i]];
    expression->open_layout = false;
    return lay_out_output(expression, order);
}

/* The steps in which the factors are multiplied. Completes the expression's path. */
static const tn_pair *settle_path(tn_compiler *compiler, tn_expression *expression,
                                  const tn_graph *graph) {
    static const tn_pair alone = {0, -1}, with_itself = {0, 0};
    const int count = graph->count;
    if (count == 1)
        return expression->squares ? &with_itself : &alone;
    const tn_pair *pairs =
        tn_path_complete(&compiler->work, graph, expression->path, expression->path_steps);
    if (!expression->owns_path) {
        int32_t *path = TN_NEW(&compiler->kept, int32_t, 2 * (count - 1));
        tn_path_write(&compiler->work, pairs, count, path);
        expression->path = path;
        expression->path_steps = count - 1;
        expression->owns_path = true;
    }
    return pairs;
}

static tenon_status check_fit(double bytes, uint64_t available) {
    if (bytes <= (double)available)
        return TENON_OK;
    return tn_fail(TENON_ERROR_MEMORY,
                   "in this order of pairs the network needs %.4g bytes at once, but only %.4g may "
                   "be used",
                   bytes, (double)available);
}

static tenon_status check_volume(const tn_tree *tree, int32_t node) {
    tn_problem problem;
    tn_tree_problem(tree, node, &problem);
    int64_t volume = 1;
    for (int i = 0; i < problem.rank; i++) {
        const int64_t extent = problem.axes[i].extent;
        if (__builtin_mul_overflow(volume, extent, &volume) || volume >= TN_VOLUME_LIMIT)
            return tn_fail(TENON_ERROR_SHAPE,
                           "the product of all extents overflows the limit of 2^56 in step %d, at "
                           "an extent of %" PRId64,
                           node - tree->graph->count, extent);
    }
    return TENON_OK;
}

static void note_late_input(tn_compiled *compiled, const tn_problem *problem, int operand,
                            const tn_value *value) {
    if (value && value->kind == TN_INPUT_VALUE)
        compiled->late[compiled->late_count++] =
            (tn_late_input){value->input, operand, tn_follows_output(problem, operand)};
}

/* Appends the step that makes a node. `values` has those of the intermediates so far. */
static void lower_step(tn_builder *builder, const tn_tree *tree, int32_t node, tn_value **values,
                       tn_conditions conditions, const tn_target *target, tn_compiled *compiled) {
    const tn_node *result = &tree->nodes[node];
    const int32_t factors[TN_INPUTS] = {result->factors.x, result->factors.y};
    tn_value *operands[TN_PROBLEM_OPERANDS] = {NULL};
    tn_problem problem;
    tn_tree_problem(tree, node, &problem);
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++)
        operands[input] = tn_is_leaf(tree, factors[input]) ? tn_input_value(builder, factors[input])
                                                           : values[factors[input]];
    operands[TN_C] = operands[TN_D] = values[node] =
        node == tree->root
            ? tn_output_value(builder)
            : tn_scratch_value(builder, (int64_t)result->size, tn_dtype_bytes(result->stored));
    if (problem.has_c)
        operands[TN_C] = tn_input_value(builder, tree->graph->count);
    if (node == tree->root) {
        for (int operand = 0; operand < TN_PROBLEM_OPERANDS; operand++)
            note_late_input(compiled, &problem, operand, operands[operand]);
        compiled->scales_c_alone = tn_scales_c_alone(&problem);
    }
    tn_lower(builder, &problem, operands, node == tree->root ? conditions : 0, target);
}

static tenon_status lower_tree(tn_compiler *compiler, tn_expression *expression, tn_tree *tree,
                               tn_conditions conditions, tn_compiled *compiled) {
    const int first = tree->graph->count, steps = tree->root - first + 1;
    int32_t *order = TN_NEW(&compiler->work, int32_t, steps);
    tn_value **values = TN_NEW(&compiler->work, tn_value *, tree->root + 1);
    tenon_status status =
        check_fit(tn_tree_order_steps(&compiler->work, tree, order), compiler->memory_bytes);
    for (int32_t node = first; !status && node <= tree->root; node++)
        status = check_volume(tree, node);
    if (status)
        return status;

    /* A step's layout is tried with its reader, whose other factor needs some layout by then. */
    for (int32_t node = first; node < tree->root; node++)
        tn_layout_for_writer(tree, node, (int[TENON_MAX_RANK]){0});
    tn_builder builder = {.arena = &compiler->kept, .schedule = &compiled->schedule};
    for (int i = 0; !status && i < steps; i++) {
        if (order[i] != tree->root)
            tn_layout_for_both(tree, order[i], &compiler->target, &compiler->trial);
        else if (expression->open_layout)
            status = settle_strides(expression, tree);
        lower_step(&builder, tree, order[i], values, conditions, &compiler->target, compiled);
    }
    tn_end_schedule(&builder);
    if (status || steps == 1)
        return status;
    return check_fit((double)tn_pooled_bytes(&compiled->schedule, 1), compiler->memory_bytes);
}

tenon_status tn_compile(tn_compiler *compiler, tn_expression *expression, tn_conditions conditions,
                        tn_compiled *compiled) {
    tn_graph graph;
    tn_tree tree;
    *compiled = (tn_compiled){0};
    compiler->target.without_blas = conditions & TN_BLAS_IS_UNSAFE;
    tenon_status status = tn_graph_make(&compiler->work, expression, &graph);
    if (!status && expression->open_layout)
        status = settle_shape(expression, &graph);
    if (status)
        return status;
    const tn_pair *pairs = settle_path(compiler, expression, &graph);
    const tn_tensor *output = tn_output_of(expression);
    if (output->layout.count == 0)
        return TENON_OK;
    const bool has_product = !graph.empty && !(conditions & TN_ALPHA_IS_ZERO);
    tn_tree_make(&compiler->work, expression, &graph, has_product ? pairs : NULL, &tree);
    tn_tree_read_strides(&tree, output, tree.nodes[tree.root].set, tree.nodes[tree.root].strides);
    return lower_tree(compiler, expression, &tree, conditions, compiled);
}
