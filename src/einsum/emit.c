#include "einsum/emit.h"

#include "einsum/fusion.h"

/* The loop over a sliced or fused label. */
typedef struct label_loop {
    tn_open_loop open;
    tn_slice slice;
    bool fused;
    struct label_loop *outer;
} label_loop;

typedef struct emitter {
    tn_builder builder;
    tn_steps *steps;
    const tn_network_order *order;
    tn_value **values; /* of the steps' results */
    double *sizes;     /* of those; a shorter last block keeps the layout of the others */
    label_loop *loop;  /* the innermost */
    tn_conditions conditions;
    const tn_target *target;
    tn_compiled *compiled;
} emitter;

static void add_result(emitter *e, int32_t node) {
    e->values[node] = node == e->steps->output
                          ? tn_output_value(&e->builder)
                          : tn_scratch_value(&e->builder, (int64_t)e->sizes[node],
                                             tn_dtype_bytes(e->steps->terms[node].stored));
}

/* Has the open loops move through an operand of the next step. */
static void set_moves(const emitter *e, int operand, int32_t node, tn_value *value) {
    const tn_term *term = &e->steps->terms[node];
    for (label_loop *loop = e->loop; loop; loop = loop->outer) {
        const bool has_all =
            loop->fused ? !tn_is_local(e->steps, node) : tn_is_whole(e->steps, node);
        const int i = has_all ? tn_set_find(term->set, loop->slice.label) : -1;
        const int64_t elements = i < 0 ? 0 : loop->slice.block * term->strides[i];
        loop->open.moves.of[operand] = (tn_place){value, elements * tn_dtype_bytes(term->stored)};
    }
}

static void note_late_inputs(const emitter *e, const tn_problem *problem,
                             tn_value *const *operands) {
    tn_compiled *compiled = e->compiled;
    const int all = e->loop ? e->steps->labels->graph.count : 0;
    if (compiled->late)
        return;
    compiled->late = TN_NEW(e->builder.arena, tn_late_input, all ? all : TN_PROBLEM_OPERANDS - 1);
    compiled->scales_c_alone = tn_scales_c_alone(problem);
    for (int i = 0; i < all; i++)
        compiled->late[compiled->late_count++] = (tn_late_input){i, TN_A, false};
    for (int i = 0; !all && i < TN_PROBLEM_OPERANDS; i++)
        if (operands[i] && operands[i]->kind == TN_INPUT_VALUE)
            compiled->late[compiled->late_count++] =
                (tn_late_input){operands[i]->input, i, tn_follows_output(problem, i)};
}

static void lower_step(emitter *e, int32_t node, tn_problem *problem, tn_value **operands) {
    const bool is_output = operands[TN_D]->kind == TN_OUTPUT_VALUE;
    set_moves(e, TN_D, node, operands[TN_D]);
    if (is_output)
        note_late_inputs(e, problem, operands);
    tn_lower(&e->builder, problem, operands, is_output ? e->conditions : 0, e->target);
}

/* Turns a step's problem into that of one split, whose result is compact and of the compute type.
 * Returns its elements. */
static int64_t divert_to_split(const tn_term *term, tn_problem *problem) {
    int64_t elements = 1;
    problem->stored[TN_D] = problem->dtype;
    for (int done = 0; done < term->set.count; done++) {
        /* In the order of the strides. */
        for (int i = 0; i < term->set.count; i++) {
            int before = 0;
            for (int j = 0; j < term->set.count; j++)
                before += tn_abs(term->strides[j]) < tn_abs(term->strides[i]) ||
                          (tn_abs(term->strides[j]) == tn_abs(term->strides[i]) && j < i);
            if (before == done) {
                problem->axes[i].stride[TN_D] = elements;
                elements *= problem->axes[i].extent;
            }
        }
    }
    return elements;
}

/* Its result goes to `splits`, unless that is NULL. Not inlined, to keep its frame out of the
 * recursion. */
static __attribute__((noinline)) void emit_step(emitter *e, int32_t node, tn_value *splits) {
    const tn_steps *steps = e->steps;
    const int32_t factors[TN_INPUTS] = {steps->terms[node].factors.x, steps->terms[node].factors.y};
    tn_value *operands[TN_PROBLEM_OPERANDS] = {NULL};
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++) {
        const int32_t factor = factors[input];
        operands[input] =
            tn_is_factor(steps, factor) ? tn_input_value(&e->builder, factor) : e->values[factor];
        set_moves(e, input, factor, operands[input]);
    }
    operands[TN_D] = splits ? splits : e->values[node];
    operands[TN_C] =
        problem.has_c ? tn_input_value(&e->builder, steps->labels->graph.count) : operands[TN_D];
    if (!splits) {
        lower_step(e, node, &problem, operands);
        return;
    }
    divert_to_split(&steps->terms[node], &problem);
    for (label_loop *loop = e->loop; loop; loop = loop->outer)
        loop->open.moves.of[TN_D] = (tn_place){NULL, 0};
    tn_lower(&e->builder, &problem, operands, 0, e->target);
}

/* A region on its way, with the results of its splits if it has any. */
typedef struct fused {
    tn_region *region;
    tn_fusion fusion;
    tn_value *splits;
    int64_t split_bytes;
} fused;

/* The loops over the region's labels from `level` on. That of the last makes these passes. */
static void emit_levels(emitter *e, const fused *f, int level, tn_slice last, tn_open_loop passes) {
    const tn_region *region = f->region;
    if (level == region->labels.count) {
        for (int i = 0; i < region->count - 1; i++) {
            add_result(e, region->nodes[i]);
            emit_step(e, region->nodes[i], NULL);
        }
        emit_step(e, tn_region_root(region), f->splits);
        return;
    }
    const int32_t label = region->labels.label[level];
    label_loop loop = {{.passes = e->steps->extents[label]}, {label, 1}, true, e->loop};
    if (label == last.label)
        loop = (label_loop){passes, last, true, e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    e->loop = &loop;
    emit_levels(e, f, level + 1, last, passes);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
}

/* One fused loop, over so many blocks of the last label from `first` on. Its splits follow those
 * that `f` counts, which it then counts too. */
static void emit_fused_loop(emitter *e, fused *f, tn_slice last, int64_t first, int64_t passes,
                            int64_t splits) {
    tn_fusion *fusion = TN_NEW(e->builder.arena, tn_fusion, 1);
    *fusion = f->fusion;
    fusion->splits = f->splits ? splits : 0;
    tn_open_loop loop = {.first = f->fusion.splits,
                         .passes = 1,
                         .moves.of[TN_D] = {f->splits, f->split_bytes},
                         .fusion = fusion};
    tn_begin_loop(&e->builder, &loop);
    loop.operation->starts_step = first == 0;
    emit_levels(e, f, 0, last, (tn_open_loop){.first = first, .passes = passes, .sum = f->splits});
    tn_end_loop(&e->builder);
    f->fusion.splits += fusion->splits;
}

/* Makes room for so many splits of the region's result. */
static __attribute__((noinline)) void add_splits(emitter *e, fused *f, int64_t count) {
    const int32_t root = tn_region_root(f->region);
    tn_problem problem;
    tn_step_problem(e->steps, root, &problem);
    const int64_t elements = divert_to_split(&e->steps->terms[root], &problem);
    /* Workers do not share cache lines. */
    f->split_bytes = tn_round_up(elements * tn_dtype_bytes(problem.dtype), TN_CACHE_LINE);
    f->splits = tn_scratch_value(&e->builder, count, f->split_bytes);
}

static __attribute__((noinline)) void add_up_splits(emitter *e, const fused *f) {
    const int32_t root = tn_region_root(f->region);
    const tn_term *term = &e->steps->terms[root];
    tn_problem split, sum;
    tn_step_problem(e->steps, root, &split);
    sum = (tn_problem){.dtype = split.dtype,
                       .stored = {[TN_A] = split.dtype, [TN_D] = split.stored[TN_D]},
                       .has_a = true};
    divert_to_split(term, &split);
    for (int i = 0; i < term->set.count; i++)
        sum.axes[sum.rank++] = (tn_label_axis){
            .extent = split.axes[i].extent,
            .stride = {[TN_A] = split.axes[i].stride[TN_D], [TN_D] = term->strides[i]}};
    sum.axes[sum.rank++] = (tn_label_axis){
        f->fusion.splits, {[TN_A] = f->split_bytes / tn_dtype_bytes(sum.dtype)}, true};
    lower_step(e, root, &sum, (tn_value *[]){f->splits, NULL, e->values[root], e->values[root]});
}

/* A last block that is shorter gets a loop of its own, on the same layouts. */
static void emit_region(emitter *e, tn_region *region) {
    int32_t *numbers = TN_NEW(e->builder.arena, int32_t, region->count);
    for (int i = 0; i < region->count; i++)
        numbers[i] = region->nodes[i] - e->steps->labels->graph.count;
    fused f = {region,
               {.levels = region->labels.count, .steps = numbers, .step_count = region->count},
               NULL,
               0};
    const tn_slice last = {region->labels.label[region->labels.count - 1], region->block};
    const int64_t extent = e->steps->extents[last.label], passes = extent / last.block;
    const int64_t splits = region->sums ? tn_region_splits(e->steps, region, passes) : 0;
    if (region->sums)
        add_splits(e, &f, splits + 1);
    if (passes)
        emit_fused_loop(e, &f, last, 0, passes, splits);
    if (extent % last.block) {
        region->block = extent % last.block;
        emit_fused_loop(e, &f, last, passes, 1, 1);
        region->block = last.block;
    }
    if (region->sums)
        add_up_splits(e, &f);
}

static const tn_event *emit_events(emitter *e, const tn_event *event);

/* The passes from `first` to before `end` of a loop. Returns the event that ends it. */
static const tn_event *emit_passes(emitter *e, const tn_event *begin, int64_t first, int64_t end) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const bool sums = !e->steps->labels->graph.labels[slice.label].in_output;
    label_loop loop = {
        {.first = first, .passes = end - first, .sum = sums ? e->values[begin->node] : NULL},
        slice,
        false,
        e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    e->loop = &loop;
    const tn_event *last = emit_events(e, begin + 1);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
    return last;
}

/* A last block that is shorter gets operations of its own, on the same layouts. */
static const tn_event *emit_loop(emitter *e, const tn_event *begin) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const int64_t extent = e->steps->whole_extents[slice.label], passes = extent / slice.block;
    const tn_event *last = emit_passes(e, begin, 0, passes);
    if (extent % slice.block) {
        e->steps->extents[slice.label] = extent % slice.block;
        emit_passes(e, begin, passes, passes + 1);
        e->steps->extents[slice.label] = slice.block;
    }
    return last;
}

/* Up to the end of the innermost loop or of the sequence, which it returns. */
static const tn_event *emit_events(emitter *e, const tn_event *event) {
    const tn_sequence *sequence = &e->order->sequence;
    for (; event < sequence->events + sequence->event_count && event->kind != TN_END_LOOP;
         event++) {
        tn_region *region = e->steps->terms[event->node].region;
        if (tn_is_local(e->steps, event->node))
            continue;
        if (tn_starts_result(sequence, event))
            add_result(e, event->node);
        if (event->kind != TN_STEP)
            event = emit_loop(e, event);
        else if (region)
            emit_region(e, region);
        else
            emit_step(e, event->node, NULL);
    }
    return event;
}

void tn_emit(tn_builder builder, tn_arena *work, tn_steps *steps, const tn_network_order *order,
             tn_conditions conditions, const tn_target *target, tn_compiled *compiled) {
    *compiled = (tn_compiled){0};
    builder.schedule = &compiled->schedule;
    emitter e = {.builder = builder,
                 .steps = steps,
                 .order = order,
                 .values = TN_NEW(work, tn_value *, steps->output + 1),
                 .sizes = TN_NEW(work, double, steps->output),
                 .conditions =
                     steps->gathers ? conditions & ~(tn_conditions)TN_ANY_OVERLAP : conditions,
                 .target = target,
                 .compiled = compiled};
    for (int32_t node = steps->labels->graph.count; node < steps->output; node++)
        e.sizes[node] = tn_term_size(steps, node);
    if (order)
        emit_events(&e, order->sequence.events);
    if (!order || steps->gathers) {
        add_result(&e, steps->output);
        emit_step(&e, steps->output, NULL);
    }
    tn_end_schedule(&e.builder);
}
