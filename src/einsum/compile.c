#include "einsum/compile.h"

#include "base/error.h"
#include "einsum/memory.h"
#include "tensor/order.h"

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
static tenon_status settle_shape(tn_expression *expression, const tn_labels *labels) {
    const tn_tensor *output = tn_output_of(expression);
    const int rank = output->layout.rank;
    int32_t order[TENON_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        expression->output_shape[axis] =
            labels->graph.labels[tn_label_number(labels, output->labels[axis])].extent;
        order[axis] = expression->output_layout == TENON_COLUMN_MAJOR ? axis : rank - 1 - axis;
    }
    expression->rules &= ~(unsigned)TN_LABELS_OPEN_SHAPE;
    expression->open_layout = !expression->output_layout && rank > 1 && !labels->empty;
    return lay_out_output(expression, order);
}

/* Takes the order of the output's labels. Axes of extent 1 come last. */
static tenon_status settle_strides(tn_expression *expression, const int *label_order) {
    const tn_tensor_layout *output = &tn_output_of(expression)->layout;
    int long_axes[TENON_MAX_RANK] = {0}, count = 0;
    int32_t order[TENON_MAX_RANK];
    for (int axis = 0, last = output->rank; axis < output->rank; axis++)
        if (output->shape[axis] > 1)
            long_axes[count++] = axis;
        else
            order[--last] = axis;
    for (int i = 0; i < count; i++)
        order[i] = long_axes[label_order[i]];
    expression->open_layout = false;
    return lay_out_output(expression, order);
}

static void take_product_alone(tn_arena *arena, tn_conditions conditions, tn_expression *e) {
    tn_tensor output = *tn_output_of(e);
    tn_tensor_layout *layout = &output.layout;
    int64_t *strides = TN_NEW(arena, int64_t, layout->rank), elements = 1;
    for (int axis = layout->rank - 1; axis >= 0; elements *= layout->shape[axis--])
        strides[axis] = layout->shape[axis] > 1 && layout->count ? elements : 0;
    e->scaling = conditions / TN_SCALED;
    e->dtype = conditions & TN_IN_DOUBLE ? tn_in_double(e->dtype) : e->dtype;
    layout->strides = strides;
    layout->dtype = tn_product_dtype(e, true);
    layout->bytes = layout->count * tn_dtype_bytes(layout->dtype);
    layout->span = (tn_span){0, layout->bytes};
    e->tensors = tn_arena_copy(arena, e->tensors, (size_t)(e->factors + 1) * sizeof *e->tensors);
    e->tensors[e->factors] = output;
    e->has_c = false;
    e->gradients = NULL;
}

tenon_status tn_compile(tn_compiler *compiler, tn_expression *expression, tn_conditions conditions,
                        tn_compiled *compiled, tn_order_report *report) {
    const bool new_output = expression->open_layout;
    if (conditions >= TN_SCALED)
        take_product_alone(&compiler->work, conditions, expression);
    tn_compiling c; /* its order needs no clearing */
    c.compiler = compiler;
    c.expression = expression;
    c.conditions = conditions;
    c.compiled = compiled;
    *compiled = (tn_compiled){0};
    compiler->target.without_blas = conditions & TN_BLAS_IS_UNSAFE || expression->semiring;
    compiler->target.same_factors = conditions & TN_SAME_FACTORS && !expression->semiring;
    tenon_status status = tn_labels_read(&compiler->work, expression, &c.labels);
    if (!status)
        tn_mark_far_factors(expression, tn_hard_limit(compiler), &c.labels);
    if (!status && new_output)
        status = settle_shape(expression, &c.labels);
    if (!status)
        status = tn_find_order(&compiler->work, &compiler->trial, compiler->team, expression,
                               &c.labels, &c.order);
    if (!status && expression->order_options.order_only && expression->factors > 2 &&
        expression->order_options.least_parts > 1)
        status = tn_divide_order(&c.order, expression->order_options.least_parts);
    const bool writes = tn_output_of(expression)->layout.count > 0 || expression->gradients;
    if (!status && !expression->order_options.order_only && writes) {
        status = c.labels.empty || conditions & TN_ALPHA_IS_ZERO
                     ? tn_lower_steps(&c, false, false, 0)
                     : tn_lower_product(&c, new_output);
        if (!status && expression->open_layout)
            status = settle_strides(expression, c.output_order);
    }
    if (!status && !expression->is_settled)
        tn_settle_order(&compiler->kept, &c.order, &c.labels, expression, report);
    return status;
}
