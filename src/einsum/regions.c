#include "einsum/regions.h"

#include "einsum/chains.h"
#include "plan/blocking/split.h"

/* Turns a step's problem into that of one split, whose result is compact and of the compute type.
 * Returns its elements. */
static int64_t divert_to_split(tn_problem *problem) {
    int64_t old[TN_MAX_AXES];
    problem->stored[TN_D] = problem->dtype;
    return tn_make_compact(problem, TN_D, old);
}

/* A body on its way. */
typedef struct fused {
    const tn_region *region;
    const tn_body *body;
    tn_fusion fusion;
    tn_open_loop loop;
    tn_place *splits; /* for each of its steps that has some: their value, and their pitch */
} fused;

/* Only the fused loop itself moves through the splits. Not inlined, like the others here that have
 * a problem, to keep its frame out of the recursion. */
static __attribute__((noinline)) void emit_split(tn_emitter *e, fused *f, int step) {
    tn_problem problem;
    tn_value *operands[TN_PROBLEM_OPERANDS];
    tn_start_step(e, f->body->nodes[step], &problem, operands);
    divert_to_split(&problem);
    f->loop.moves.of[TN_D] = f->splits[step];
    e->loop->open.sum = operands[TN_C] = operands[TN_D] = f->splits[step].value;
    tn_lower(&e->builder, &problem, operands, 0, e->target);
}

/* Returns how many of these steps it has taken. */
static __attribute__((noinline)) int emit_chain(tn_emitter *e, const int32_t *nodes, int most) {
    /* Only a step of its own copies an input that the output overlaps. */
    const bool copies = nodes[most - 1] == e->steps->output && e->conditions & TN_ANY_OVERLAP;
    const int count = tn_chain_length(e->steps, nodes, most - copies);
    const int32_t last = nodes[count - 1];
    if (e->steps->terms[last].is_local)
        tn_add_result(e, last);
    if (count == 1)
        tn_emit_step(e, last);
    else
        tn_emit_pass(e, last, tn_make_product_chain(e->work, e->steps, nodes, count));
    return count;
}

/* The loops over the region's labels from `level` on. That of the last makes these iterations. */
static void emit_levels(tn_emitter *e, fused *f, int level, tn_slice last,
                        tn_open_loop iterations) {
    const tn_region *region = f->region;
    if (level == region->labels.count) {
        for (int i = 0; i < f->body->count;) {
            if (f->splits[i].value)
                emit_split(e, f, i++);
            else
                i += emit_chain(e, f->body->nodes + i,
                                f->body == &region->backward ? 1 : f->body->count - i);
        }
        return;
    }
    const int32_t label = region->labels.label[level];
    tn_label_loop loop = {{.iterations = e->steps->extents[label]}, {label, 1}, true, e->loop};
    if (label == last.label)
        loop = (tn_label_loop){iterations, last, true, e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    e->loop = &loop;
    emit_levels(e, f, level + 1, last, iterations);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
}

/* One fused loop, over so many blocks of the last label from `first` on. Its splits follow those
 * that `f` counts, which it then counts too. */
static void emit_fused_loop(tn_emitter *e, fused *f, tn_slice last, int64_t first,
                            int64_t iterations, int64_t splits) {
    tn_fusion *fusion = TN_NEW(e->builder.arena, tn_fusion, 1);
    *fusion = f->fusion;
    fusion->splits = splits;
    f->loop = (tn_open_loop){.first = f->fusion.splits, .iterations = 1, .fusion = fusion};
    tn_begin_loop(&e->builder, &f->loop);
    f->loop.operation->starts_step = first == 0;
    emit_levels(e, f, 0, last, (tn_open_loop){.first = first, .iterations = iterations});
    tn_end_loop(&e->builder);
    f->fusion.splits += splits;
}

static __attribute__((noinline)) tn_place add_splits(tn_emitter *e, int32_t node, int64_t count) {
    tn_problem problem;
    tn_step_problem(e->steps, node, &problem);
    const int64_t pitch = tn_split_pitch(divert_to_split(&problem) * tn_dtype_bytes(problem.dtype));
    return (tn_place){tn_scratch_value(&e->builder, count, pitch), pitch};
}

static __attribute__((noinline)) void add_up_splits(tn_emitter *e, int32_t node, tn_place splits,
                                                    int64_t count) {
    const tn_term *term = &e->steps->terms[node];
    tn_problem split, sum;
    tn_step_problem(e->steps, node, &split);
    sum = (tn_problem){.dtype = split.dtype,
                       .stored = {[TN_A] = split.dtype, [TN_D] = split.stored[TN_D]},
                       .has_a = true};
    divert_to_split(&split);
    for (int i = 0; i < term->set.count; i++)
        sum.axes[sum.rank++] = (tn_label_axis){
            .extent = split.axes[i].extent,
            .stride = {[TN_A] = split.axes[i].stride[TN_D], [TN_D] = term->strides[i]}};
    sum.axes[sum.rank++] = (tn_label_axis){
        count, {[TN_A] = splits.offset / tn_dtype_bytes(sum.dtype)}, .summed = true};
    tn_finish_step(e, node, &sum,
                   (tn_value *[]){splits.value, NULL, e->values[node], e->values[node]});
}

/* A last block that is shorter gets a loop of its own, on the same layouts. */
void tn_emit_region(tn_emitter *e, tn_region *region, const tn_body *body) {
    const int count = region->forward.count;
    int32_t *numbers = TN_NEW(e->builder.arena, int32_t, count);
    for (int i = 0; i < count; i++)
        numbers[i] = region->forward.nodes[i] - e->steps->labels->graph.count;
    fused f = {region,
               body,
               {.levels = region->labels.count, .steps = numbers, .step_count = count},
               .splits = TN_NEW(e->work, tn_place, body->count)};
    const tn_slice last = {region->labels.label[region->labels.count - 1], region->block};
    const int64_t extent = e->steps->extents[last.label], iterations = extent / last.block;
    const int64_t splits = tn_min(body->splits, iterations);
    for (int i = 0; i < body->count; i++)
        f.splits[i] = tn_is_split(e->steps, body->nodes[i])
                          ? add_splits(e, body->nodes[i], splits + 1)
                          : (tn_place){NULL, 0};
    if (iterations)
        emit_fused_loop(e, &f, last, 0, iterations, splits);
    if (extent % last.block) {
        region->block = extent % last.block;
        emit_fused_loop(e, &f, last, iterations, 1, body->splits > 0);
        region->block = last.block;
    }
    for (int i = 0; i < body->count; i++)
        if (f.splits[i].value)
            add_up_splits(e, body->nodes[i], f.splits[i], f.fusion.splits);
}
