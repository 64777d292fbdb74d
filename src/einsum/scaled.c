#include "einsum/scaled.h"

#include "visits/scaling.h"
#include "visits/wide.h"

static tn_step_fn lower_wide;

static void lower_wide(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS]) {
    axes = tn_sum_private_axes(frame, axes, sides, lower_wide, TN_WIDE);
    tn_lower_visit(frame, (tn_visit){.name = "wide product", .run = tn_multiply_wide}, axes, sides,
                   TN_OPERANDS);
}

static tn_visit *add_visit(const tn_frame *frame, tn_visit_fn *run, tn_axes axes, const tn_side *d,
                           tn_pair factors, int32_t node) {
    const tn_visit kind = {.name = "scaling", .run = run, .node = {factors.x, factors.y, node}};
    return tn_lower_visit(frame, kind, axes, (tn_side[]){{0}, {0}, *d}, TN_OPERANDS);
}

/* The output is compact and starts as zeros, so that all its blocks can be scaled at any time. */
static void align_output(const tn_frame *frame, int64_t terms, const tn_steps *steps) {
    tn_frame whole = *frame;
    whole.rank = 1;
    whole.extent[0] = tn_output_of(steps->expression)->layout.count;
    const tn_side output = {tn_output_value(frame->builder, 0), frame->dtype, .stride = {1}};
    add_visit(&whole, tn_align, 1, &output, steps->terms[steps->output].factors, steps->output)
        ->terms = terms;
}

void tn_lower_scaled(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                     const tn_steps *steps, int32_t node) {
    if (steps->expression->scaling == TN_EACH_ELEMENT) {
        lower_wide(frame, axes, sides);
        return;
    }
    const tn_pair factors = steps->terms[node].factors, none = {-1, -1};
    const tn_side *d = &sides[TN_D];
    for (int input = 0; steps->expression->scaling == TN_MEASURED && input < TN_INPUTS; input++) {
        const int32_t factor = input ? factors.y : factors.x;
        tn_side *x = &sides[input];
        if (factor < 0 || !tn_is_factor(steps, factor))
            continue;
        tn_copy_side(frame, x, tn_product_dtype(steps->expression, tn_is_complex(x->stored)));
        add_visit(frame, tn_rescale, tn_axes_of(frame, x), x, none, factor);
    }
    tn_builder *builder = frame->builder;
    const bool is_output = node == steps->output;
    const bool aligns = is_output ? builder->loop != NULL : tn_is_summed(builder, d->value);
    if (aligns && is_output)
        align_output(frame, tn_volume_of(frame, axes & ~tn_axes_of(frame, d)), steps);
    else if (aligns)
        add_visit(frame, tn_align, axes, d, factors, node);
    const tn_operation *before = builder->schedule->last;
    tn_lower_sides(frame, frame->target, axes, &sides[TN_A], &sides[TN_B], d);
    for (tn_operation *added = builder->schedule->last; aligns && added != before;
         added = added->previous)
        if (added->place[TN_D].value == d->value)
            added->coefficient = 0;
    add_visit(frame, tn_rescale, axes, d, aligns ? (tn_pair){node, -1} : factors, node);
}
