#include "einsum/memory.h"

#include "base/error.h"
#include "schedule/execute.h"

#include <math.h>

enum {
    /* This part is set aside: of the process's memory, for all that Tenon does not know of, and of
     * a network's, for its workers' buffers. No more is spent on speed, or on gathering the output.
     */
    SPARE_SHARE = 8,
    MOST_BUFFER_BYTES = 8 << 20,
    STEP_BYTES = 4096, /* of a plan, roughly */
    TRIALS = 12,
    SEARCHING_TRIALS = 3, /* the later ones keep the steps */
    /* Intermediates of this size are not worth the planning that it takes to shrink them. */
    SMALL_BYTES = 32 << 20,
};

/* What is left beside the operands. An output that is left open may come from the pool, as may
 * gradients. */
static double soft_limit(const tn_compiling *c, bool new_output) {
    const tn_compiler *compiler = c->compiler;
    const tn_tensor *output = tn_output_of(c->expression);
    double operands = 0;
    for (const tn_tensor *tensor = c->expression->tensors; tensor <= output; tensor++)
        operands += fmin((double)tensor->layout.bytes,
                         (double)(tensor->layout.span.end - tensor->layout.span.begin));
    const tn_gradients *gradients = c->expression->gradients;
    double pooled = new_output ? (double)tn_pool_block_bytes((size_t)output->layout.bytes) : 0;
    for (int i = 0; gradients && i < c->expression->factors; i++) {
        const size_t bytes = gradients->of[i].rank < 0 ? 0 : (size_t)gradients->of[i].bytes;
        operands += (double)bytes;
        pooled += bytes ? (double)tn_pool_block_bytes(bytes) : 0;
    }
    const double process = (double)compiler->memory_bytes * (1 - 1.0 / SPARE_SHARE) - operands;
    return fmin(process, (double)compiler->memory_limit - pooled);
}

/* The bytes in which loops at the last step would gather the output, or 0 if they would write it.
 * Gathering lets the call be cancelled to the end, and rounds a converted output only once. */
static double gathered_bytes(const tn_compiling *c) {
    const tn_tensor_layout *output = &tn_output_of(c->expression)->layout;
    const double bytes = (double)output->count * tn_dtype_bytes(c->expression->dtype);
    if (c->expression->scaling)
        return 0;
    const bool must = output->dtype != c->expression->dtype || c->conditions & TN_ANY_OVERLAP;
    return must || bytes <= tn_hard_limit(c->compiler) / SPARE_SHARE ? bytes : 0;
}

/* What a run takes from the pool with one worker, and the tape that is held meanwhile. */
static double run_bytes(const tn_compiled *compiled) {
    const double bytes = (double)tn_pooled_bytes(&compiled->schedule, 1);
    const tn_backward *backward = compiled->backward;
    if (!backward)
        return bytes;
    return fmax(bytes, (double)tn_pooled_bytes(&backward->schedule, 1)) +
           (backward->tape_bytes ? (double)tn_pool_block_bytes((size_t)backward->tape_bytes) : 0);
}

/* Tries a low-memory schedule if the fastest takes more than the limit. `bytes` gets what the plan
 * and a run of it take from the pool. */
static tenon_status lower_to_fit(tn_compiling *c, bool gathers, double limit, double *bytes) {
    tn_compiler *compiler = c->compiler;
    const tn_arena before = compiler->kept;
    const double spare = c->expression->factors > 2 ? tn_hard_limit(compiler) / SPARE_SHARE : 0;
    for (compiler->target.low_memory = false;; compiler->target.low_memory = true) {
        const tenon_status status = tn_lower_steps(c, true, gathers, (int64_t)spare);
        const double plan_bytes = (double)compiler->kept.bytes * 1.25; /* it has no path yet */
        *bytes = run_bytes(c->compiled) + plan_bytes;
        if (status || *bytes <= limit || compiler->target.low_memory)
            return status;
        tn_arena_rewind(&compiler->kept, &before);
    }
}

static tenon_status lower(tn_compiling *c, double limit, double *bytes) {
    const tn_sequence *sequence = &c->order.sequence;
    if (tn_is_endless(sequence))
        return tn_fail(
            TENON_ERROR_SHAPE,
            "a step of the network has %.4g multiply-adds, which overflows the limit of 2^56",
            sequence->longest);
    const bool loops = sequence->steps[tn_tree_root(&c->order.tree)].homed;
    return lower_to_fit(c, loops && gathered_bytes(c) > 0, limit, bytes);
}

static tn_room room_within(const tn_compiling *c, double limit, double elements) {
    const double plan_bytes = (double)STEP_BYTES * c->labels.graph.count;
    const double left = limit - gathered_bytes(c) - fmin(plan_bytes, limit / 2);
    return (tn_room){.bytes = left - fmin(left / SPARE_SHARE, MOST_BUFFER_BYTES),
                     .elements = elements,
                     .cost = INFINITY,
                     .even = plan_bytes * (1 << TN_MOST_UNEVEN) > limit / SPARE_SHARE};
}

/* The order tells what the intermediates take, but only the schedule what the steps add to that. So
 * one that turns out too large is sliced anew from `given` on, in less room. */
static tenon_status lower_within(tn_compiling *c, double limit, const tn_slicing *given,
                                 double elements) {
    tn_arena *kept = &c->compiler->kept;
    const tn_arena before = *kept;
    const tn_sequence *sequence = &c->order.sequence;
    tn_room room = room_within(c, limit, elements);
    double needed = sequence->peak_bytes;
    for (int trial = 0; trial < TRIALS; trial++) {
        if (sequence->peak_bytes <= limit) {
            double bytes = 0;
            const tenon_status status = lower(c, limit, &bytes);
            if (status || bytes <= limit)
                return status;
            tn_arena_rewind(kept, &before);
            needed = trial ? needed : bytes;
            const double peak = sequence->peak_bytes;
            room.bytes = fmin(room.bytes, fmax(peak * 0.95 - (bytes - limit), peak / 2));
        }
        tn_set_slicing(&c->order, given);
        const tenon_status status =
            room.bytes > 0 ? tn_fit_order(&c->order, room, trial >= SEARCHING_TRIALS) : TENON_OK;
        if (status)
            return status;
        if (!tn_fits(sequence, room))
            break;
    }
    return tn_fail(TENON_ERROR_MEMORY,
                   "the network needs %.4g bytes at once in this order, but only %.4g may be used, "
                   "and no slices were found that make it fit",
                   needed, limit);
}

/* The most that a schedule's values take at once. Those of fused steps do not count. */
static int64_t held_bytes(const tn_schedule *schedule) {
    int64_t most = 0;
    for (const tn_operation *operation = schedule->first; operation; operation = operation->next)
        most = tn_max(most, operation->held_bytes);
    return most;
}

/* Slices a lowered network further, where that saves memory and takes no time. An order's cost
 * cannot tell: it knows nothing of strides, fusion, or operands that each iteration reads again. So
 * the schedules' cycles decide, which may rise with a few iterations and fall again with more.
 * `empty` is the arena without the schedule. */
static tenon_status thin_schedule(tn_compiling *c, const tn_arena *empty, double limit) {
    const tn_schedule *schedule = &c->compiled->schedule;
    const tn_sequence *sequence = &c->order.sequence;
    const double most_cycles = 1.04 * schedule->cycles;
    tn_room room = {0, TN_HOPELESS, 1.01 * sequence->cost, false};
    tn_slicing best = c->order.slicing;
    bool is_best = true;
    double bytes = 0;
    for (int64_t held = held_bytes(schedule); held > SMALL_BYTES; held = held_bytes(schedule)) {
        room.bytes = 0.3 * sequence->peak_bytes;
        tenon_status status = tn_fit_order(&c->order, room, true);
        if (status)
            return status;
        if (!tn_fits(sequence, room))
            break;
        tn_arena_rewind(&c->compiler->kept, empty);
        status = lower(c, limit, &bytes);
        if (status)
            return status;
        const bool saves = held_bytes(schedule) < held - held / 4;
        is_best = saves && schedule->cycles <= most_cycles && bytes <= limit;
        if (is_best)
            best = c->order.slicing;
        if (!saves)
            break;
    }
    if (is_best)
        return TENON_OK;
    tn_set_slicing(&c->order, &best);
    tn_arena_rewind(&c->compiler->kept, empty);
    return lower(c, limit, &bytes);
}

/* For a plan that has its slices already. */
static tenon_status lower_settled(tn_compiling *c) {
    const tn_slicing own = c->order.slicing, *now = &c->order.slicing;
    const tenon_status status =
        lower_within(c, tn_hard_limit(c->compiler), &(tn_slicing){0}, TN_HOPELESS);
    bool is_resliced = own.count != now->count;
    for (int i = 0; !is_resliced && i < own.count; i++)
        is_resliced = own.of[i].label != now->of[i].label || own.of[i].block != now->of[i].block;
    c->compiled->schedule.is_resliced = is_resliced;
    return status;
}

static tenon_status divide_schedule(tn_compiling *c, const tn_arena *empty, double limit,
                                    double elements) {
    const tenon_status status =
        tn_divide_order(&c->order, c->expression->order_options.least_parts);
    const tn_slicing given = c->order.slicing;
    tn_arena_rewind(&c->compiler->kept, empty);
    return status ? status : lower_within(c, limit, &given, elements);
}

static tenon_status lower_network(tn_compiling *c, bool new_output) {
    const tn_expression *expression = c->expression;
    const tn_order_options *order_options = &expression->order_options;
    const double hard = tn_hard_limit(c->compiler), soft = soft_limit(c, new_output);
    if (expression->is_settled)
        return lower_settled(c);
    const tn_slicing given = c->order.slicing;
    const tn_arena empty = c->compiler->kept;
    /* A path with slices may be a plan's own, which must come out the same again. */
    const bool thins = !order_options->path_steps || !order_options->slice_count;
    double elements =
        order_options->max_elements ? (double)order_options->max_elements : TN_HOPELESS;
    tenon_status status = tn_narrow_order(&c->order, &elements);
    if (!status && thins)
        status = tn_thin_order(&c->order);
    if (status)
        return status;
    double limit = soft > 0 && soft < hard ? soft : hard;
    status = lower_within(c, limit, &given, elements);
    if (status == TENON_ERROR_MEMORY && limit < hard)
        status = lower_within(c, limit = hard, &given, elements);
    if (!status && order_options->least_parts > 1)
        return divide_schedule(c, &empty, limit, elements);
    /* Gradients would compute the sliced steps twice. */
    return status || !thins || expression->gradients ? status : thin_schedule(c, &empty, limit);
}

tenon_status tn_lower_product(tn_compiling *c, bool new_output) {
    if (c->expression->factors > 2)
        return lower_network(c, new_output);
    const size_t output = (size_t)tn_output_of(c->expression)->layout.bytes;
    const double pooled = new_output ? (double)tn_pool_block_bytes(output) : 0;
    return lower_to_fit(c, false, (double)c->compiler->memory_limit - pooled, &(double){0});
}
