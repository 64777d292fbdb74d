#include "einsum/compile.h"

#include "base/error.h"
#include "einsum/layouts.h"
#include "schedule/execute.h"
#include "tensor/order.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* This part of the memory is set aside: of the process's, for all that Tenon does not know of;
     * of a network's, for its workers' buffers; and at most that for speed, or for gathering its
     * output. */
    SPARE_SHARE = 8,
    MOST_BUFFER_BYTES = 8 << 20,
    FITTING_TRIALS = 8,
};

typedef struct compiling {
    tn_compiler *compiler;
    tn_expression *expression;
    tn_conditions conditions;
    tn_compiled *compiled;
    tn_labels labels;
    tn_network_order order;
    int output_order[TENON_MAX_RANK]; /* of an open output's labels */
} compiling;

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

static tenon_status check_volume(const tn_steps *steps, int32_t node) {
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    int64_t volume = 1;
    for (int i = 0; i < problem.rank; i++) {
        const int64_t extent = problem.axes[i].extent;
        if (__builtin_mul_overflow(volume, extent, &volume) || volume >= TN_VOLUME_LIMIT)
            return tn_fail(TENON_ERROR_SHAPE,
                           "the product of all extents overflows the limit of 2^56 in step %d, at "
                           "an extent of %" PRId64,
                           node - steps->labels->graph.count, extent);
    }
    return TENON_OK;
}

static double hard_limit(const tn_compiler *compiler) {
    return fmin((double)compiler->memory_limit, (double)compiler->memory_bytes);
}

/* `order` is NULL if there is no product. */
static tenon_status lower(compiling *c, const tn_network_order *order, bool gathers) {
    tn_compiler *compiler = c->compiler;
    tn_steps steps;
    tn_steps_make(&compiler->work, c->expression, &c->labels, order, gathers, &steps);
    for (int32_t node = c->labels.graph.count; node <= steps.output; node++) {
        const tenon_status status = check_volume(&steps, node);
        if (status)
            return status;
    }
    order = c->labels.graph.count > 2 ? order : NULL;
    tn_lay_out_steps(&steps, order ? &order->sequence : NULL, &compiler->target, &compiler->trial,
                     c->output_order);
    const double spare = order ? hard_limit(compiler) / SPARE_SHARE : 0;
    tn_emit((tn_builder){.arena = &compiler->kept, .spare_bytes = (int64_t)spare}, &compiler->work,
            &steps, order, c->conditions, &compiler->target, c->compiled);
    return TENON_OK;
}

/* What is left beside the operands. An output that is left open may come from the pool. */
static double soft_limit(const compiling *c, bool new_output) {
    const tn_compiler *compiler = c->compiler;
    const tn_tensor *output = tn_output_of(c->expression);
    double operands = 0;
    for (const tn_tensor *tensor = c->expression->tensors; tensor <= output; tensor++)
        operands += fmin((double)tensor->layout.bytes,
                         (double)(tensor->layout.span.end - tensor->layout.span.begin));
    const double process = (double)compiler->memory_bytes * (1 - 1.0 / SPARE_SHARE) - operands;
    const size_t pooled = new_output ? tn_pool_block_bytes((size_t)output->layout.bytes) : 0;
    return fmin(process, (double)compiler->memory_limit - (double)pooled);
}

/* The bytes in which loops at the last step would gather the output, or 0 if they would write it.
 * Gathering lets the call be cancelled to the end, and rounds a converted output only once. */
static double gathered_bytes(const compiling *c) {
    const tn_tensor_layout *output = &tn_output_of(c->expression)->layout;
    const double bytes = (double)output->count * tn_dtype_bytes(c->expression->dtype);
    const bool must = output->dtype != c->expression->dtype || c->conditions & TN_ANY_OVERLAP;
    return must || bytes <= hard_limit(c->compiler) / SPARE_SHARE ? bytes : 0;
}

static tenon_status refuse_bytes(double bytes, double limit) {
    return tn_fail(TENON_ERROR_MEMORY,
                   "the network needs %.4g bytes at once in this order, but only %.4g may be used, "
                   "and no slices were found that make it fit",
                   bytes, limit);
}

/* `bytes` gets what a run takes from the pool. */
static tenon_status lower_network(compiling *c, double *bytes) {
    const tn_sequence *sequence = &c->order.sequence;
    if (tn_is_endless(sequence))
        return tn_fail(
            TENON_ERROR_SHAPE,
            "a step of the network has %.4g multiply-adds, which overflows the limit of 2^56",
            sequence->longest);
    const bool loops = sequence->steps[tn_tree_root(&c->order.tree)].homed;
    const tenon_status status = lower(c, &c->order, loops && gathered_bytes(c) > 0);
    *bytes = status ? 0 : (double)tn_pooled_bytes(&c->compiled->schedule, 1);
    return status;
}

/* The order tells what the intermediates take, but only the schedule what a step adds to that. So
 * one that turns out too large is sliced further. */
static tenon_status lower_within(compiling *c, double limit) {
    tn_arena *kept = &c->compiler->kept;
    const tn_arena before = *kept;
    const tn_sequence *sequence = &c->order.sequence;
    const uint64_t max_elements = c->expression->wishes.max_elements;
    tn_room room = {limit, max_elements ? (double)max_elements : TN_HOPELESS};
    double needed = sequence->peak_bytes;
    for (int trial = 0; trial < FITTING_TRIALS; trial++) {
        tenon_status status = TENON_OK;
        if (!tn_fits(sequence, room)) {
            room.bytes = fmin(room.bytes, limit - fmin(limit / SPARE_SHARE, MOST_BUFFER_BYTES) -
                                              gathered_bytes(c));
            status = room.bytes > 0 ? tn_fit_order(&c->order, room, trial > 1) : TENON_OK;
        }
        if (!status && sequence->peak_bytes <= limit && sequence->largest > room.elements)
            return tn_fail(TENON_ERROR_MEMORY,
                           "the network needs an intermediate of %.4g elements in this order, but "
                           "only %.4g are "
                           "allowed, and no slices were found that make it fit",
                           sequence->largest, room.elements);
        if (!status && !tn_fits(sequence, room))
            break;
        double bytes = 0;
        status = status ? status : lower_network(c, &bytes);
        bytes += (double)kept->bytes;
        if (status || bytes <= limit)
            return status;
        tn_arena_rewind(kept, &before);
        needed = trial || needed > limit ? needed : bytes;
        room.bytes =
            fmin(sequence->peak_bytes * limit / bytes, sequence->peak_bytes * (trial ? 0.5 : 0.9));
    }
    return refuse_bytes(needed, limit);
}

static tenon_status compile_network(compiling *c, bool new_output) {
    if (c->expression->is_settled)
        return lower_network(c, &(double){0});
    const double hard = hard_limit(c->compiler), soft = soft_limit(c, new_output);
    const tn_slicing given = c->order.slicing;
    tenon_status status = c->expression->wishes.path_steps ? TENON_OK : tn_thin_order(&c->order);
    if (status)
        return status;
    if (c->order.sequence.peak_bytes > soft)
        tn_set_slicing(&c->order, &given);
    if (soft > 0 && soft < hard) {
        status = lower_within(c, soft);
        if (status != TENON_ERROR_MEMORY)
            return status;
        tn_set_slicing(&c->order, &given);
    }
    return lower_within(c, hard);
}

tenon_status tn_compile(tn_compiler *compiler, tn_expression *expression, tn_conditions conditions,
                        tn_compiled *compiled, tn_order_report *report) {
    const bool new_output = expression->open_layout;
    compiling c; /* its order needs no clearing */
    c.compiler = compiler;
    c.expression = expression;
    c.conditions = conditions;
    c.compiled = compiled;
    *compiled = (tn_compiled){0};
    compiler->target.without_blas = conditions & TN_BLAS_IS_UNSAFE;
    tenon_status status = tn_labels_read(&compiler->work, expression, &c.labels);
    if (!status && new_output)
        status = settle_shape(expression, &c.labels);
    if (!status)
        status = tn_find_order(&compiler->work, &compiler->trial, compiler->team, expression,
                               &c.labels, &c.order);
    if (!status && !expression->wishes.order_only && tn_output_of(expression)->layout.count > 0) {
        const bool has_product = !c.labels.empty && !(conditions & TN_ALPHA_IS_ZERO);
        status = has_product && expression->factors > 2
                     ? compile_network(&c, new_output)
                     : lower(&c, has_product ? &c.order : NULL, false);
        if (!status && expression->open_layout)
            status = settle_strides(expression, c.output_order);
    }
    if (!status && !expression->is_settled)
        tn_settle_order(&compiler->kept, &c.order, &c.labels, expression, report);
    return status;
}
