#include "einsum/compiler.h"

#include "base/error.h"
#include "einsum/adjoints.h"
#include "einsum/backward.h"
#include "einsum/fusion.h"
#include "einsum/layouts.h"

#include <inttypes.h>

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

/* A fused loop writes the output from its first iteration on. That would spoil an input that it
 * overlaps, and keep the call from being cancelled, which matters if it is long and a copy costs
 * little. */
static bool should_gather(const tn_compiling *c, const tn_steps *steps, int64_t spare_bytes) {
    const double long_cycles = 5e8, cycles_per_byte = 8;
    const tn_body *body = &steps->terms[steps->output].region->forward;
    const double bytes = tn_term_size(steps, steps->output) * tn_dtype_bytes(c->expression->dtype);
    return c->conditions & TN_ANY_OVERLAP ||
           (!body->splits && bytes <= (double)spare_bytes && body->cycles > long_cycles &&
            body->cycles > cycles_per_byte * bytes);
}

tenon_status tn_lower_steps(tn_compiling *c, bool has_product, bool gathers, int64_t spare_bytes) {
    tn_compiler *compiler = c->compiler;
    const tn_arena before = compiler->work;
    tn_steps steps;
    tn_steps_make(&compiler->work, c->expression, &c->labels, has_product ? &c->order : NULL,
                  gathers, &steps);
    for (int32_t node = c->labels.graph.count; node <= steps.output; node++) {
        const tenon_status status = check_volume(&steps, node);
        if (status)
            return status;
    }
    const tn_network_order *order = has_product && c->labels.graph.count > 2 ? &c->order : NULL;
    for (int32_t node = c->labels.graph.count; node < steps.output; node++)
        tn_lay_out_for_writer(&steps, node);
    if (c->expression->gradients)
        tn_add_adjoints(&compiler->work, &steps, order && order->slicing.count);
    const tn_scaling_way scaling = c->expression->scaling;
    if (order && !compiler->target.low_memory && !scaling && !c->expression->semiring)
        tn_fuse_steps(&compiler->work, &compiler->trial, &steps, &order->sequence,
                      &compiler->target);
    if (steps.terms[steps.output].region && should_gather(c, &steps, spare_bytes)) {
        tn_arena_rewind(&compiler->work, &before);
        return tn_lower_steps(c, has_product, true, spare_bytes);
    }
    tn_lay_out_steps(&steps, order && scaling != TN_EACH_ELEMENT ? &order->sequence : NULL,
                     &compiler->target, &compiler->trial, c->output_order);
    *c->compiled = (tn_compiled){0};
    const tn_parts parts =
        order ? tn_find_parts(&order->sequence, &order->slicing, 1) : (tn_parts){0};
    const tn_emitter emitter = {.builder = {.arena = &compiler->kept, .spare_bytes = spare_bytes},
                                .steps = &steps,
                                .order = order,
                                .parts = &parts,
                                .conditions = c->conditions,
                                .target = &compiler->target,
                                .compiled = c->compiled};
    (c->expression->gradients ? tn_emit_with_gradients : tn_emit)(emitter, &compiler->work);
    c->compiled->schedule.parts = parts.count;
    tn_arena_rewind(&compiler->work, &before);
    return TENON_OK;
}
