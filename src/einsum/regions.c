#include "einsum/regions.h"

#include "einsum/fusion.h"
#include "einsum/links.h"

/* Turns a step's problem into that of one split, whose result is compact and of the compute type.
 * Returns its elements. */
static int64_t divert_to_split(tn_problem *problem) {
    int64_t old[TN_MAX_AXES];
    problem->stored[TN_D] = problem->dtype;
    return tn_make_compact(problem, TN_D, old);
}

/* Only the fused loop itself moves through the splits. Not inlined, like the others here that have
 * a problem, to keep its frame out of the recursion. */
static __attribute__((noinline)) void emit_split(tn_emitter *e, int32_t node, tn_value *splits) {
    tn_problem problem;
    tn_value *operands[TN_PROBLEM_OPERANDS];
    tn_start_step(e, node, &problem, operands);
    divert_to_split(&problem);
    operands[TN_C] = operands[TN_D] = splits;
    tn_lower(&e->builder, &problem, operands, 0, e->target);
}

/* A region on its way, with the results of its splits if it has any. */
typedef struct fused {
    tn_region *region;
    tn_fusion fusion;
    tn_value *splits;
    int64_t split_bytes;
} fused;

/* Returns how many of these steps it has taken. */
static __attribute__((noinline)) int emit_links(tn_emitter *e, const int32_t *nodes, int count) {
    /* Copying an input that the output overlaps would come between two links. */
    const bool copies = nodes[count - 1] == e->steps->output && e->conditions & TN_ANY_OVERLAP;
    tn_links links;
    tn_find_links(e->steps, nodes, count - copies, &links);
    for (int i = 0; i < links.count; i++) {
        tn_problem problem;
        tn_value *operands[TN_PROBLEM_OPERANDS];
        if (tn_is_local(e->steps, nodes[i]))
            tn_add_result(e, nodes[i]);
        tn_start_step(e, nodes[i], &problem, operands);
        tn_link_problem(e->steps, &links, i, &problem);
        tn_finish_step(e, nodes[i], &problem, operands);
    }
    return links.count;
}

/* The loops over the region's labels from `level` on. That of the last makes these passes. */
static void emit_levels(tn_emitter *e, const fused *f, int level, tn_slice last,
                        tn_open_loop passes) {
    const tn_region *region = f->region;
    if (level == region->labels.count) {
        for (int i = 0, end = region->count - region->sums; i < end;)
            i += emit_links(e, region->nodes + i, end - i);
        if (region->sums)
            emit_split(e, tn_region_root(region), f->splits);
        return;
    }
    const int32_t label = region->labels.label[level];
    tn_label_loop loop = {{.passes = e->steps->extents[label]}, {label, 1}, true, e->loop};
    if (label == last.label)
        loop = (tn_label_loop){passes, last, true, e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    e->loop = &loop;
    emit_levels(e, f, level + 1, last, passes);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
}

/* One fused loop, over so many blocks of the last label from `first` on. Its splits follow those
 * that `f` counts, which it then counts too. */
static void emit_fused_loop(tn_emitter *e, fused *f, tn_slice last, int64_t first, int64_t passes,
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
static __attribute__((noinline)) void add_splits(tn_emitter *e, fused *f, int64_t count) {
    const int32_t root = tn_region_root(f->region);
    tn_problem problem;
    tn_step_problem(e->steps, root, &problem);
    const int64_t elements = divert_to_split(&problem);
    /* Workers do not share cache lines. */
    f->split_bytes = tn_round_up(elements * tn_dtype_bytes(problem.dtype), TN_CACHE_LINE);
    f->splits = tn_scratch_value(&e->builder, count, f->split_bytes);
}

static __attribute__((noinline)) void add_up_splits(tn_emitter *e, const fused *f) {
    const int32_t root = tn_region_root(f->region);
    const tn_term *term = &e->steps->terms[root];
    tn_problem split, sum;
    tn_step_problem(e->steps, root, &split);
    sum = (tn_problem){.dtype = split.dtype,
                       .stored = {[TN_A] = split.dtype, [TN_D] = split.stored[TN_D]},
                       .has_a = true};
    divert_to_split(&split);
    for (int i = 0; i < term->set.count; i++)
        sum.axes[sum.rank++] = (tn_label_axis){
            .extent = split.axes[i].extent,
            .stride = {[TN_A] = split.axes[i].stride[TN_D], [TN_D] = term->strides[i]}};
    sum.axes[sum.rank++] = (tn_label_axis){
        f->fusion.splits, {[TN_A] = f->split_bytes / tn_dtype_bytes(sum.dtype)}, true};
    tn_finish_step(e, root, &sum,
                   (tn_value *[]){f->splits, NULL, e->values[root], e->values[root]});
}

/* A last block that is shorter gets a loop of its own, on the same layouts. */
void tn_emit_region(tn_emitter *e, tn_region *region) {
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
