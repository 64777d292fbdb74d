#include "plan/tables/staging.h"

#include "base/promotion.h"

/* To convert one element, and to do so where the ISA has a table for its dtype. */
static const double ELEMENT_CYCLES = 0.5, NARROW_ELEMENT_CYCLES = 0.15;

static int64_t longest_blocksize(tn_cut cut) {
    return tn_max(cut.blocksize, cut.last);
}

void tn_staged_nest(const tn_nest *nest, unsigned direct, const tn_cut *cuts, tn_nest *seen,
                    tn_strided *room) {
    tn_nest_copy(seen, nest, room);
    for (int operand = 0; operand <= nest->inputs; operand++) {
        if (!tn_is_staged(nest, direct, operand))
            continue;
        tn_axis_list order;
        tn_nest_order(nest, operand, &order);
        int64_t stride = 1;
        for (int i = 0; i < order.count; i++) {
            const int axis = order.axis[i];
            seen->of[operand].stride[axis] = stride;
            stride *= cuts ? longest_blocksize(cuts[axis]) : nest->extent[axis];
        }
        tn_nest_store(seen, operand, nest->dtype);
    }
}

double tn_staging_cycles(const tn_nest *nest, unsigned direct, int operand, tn_isa isa) {
    if (!tn_is_staged(nest, direct, operand))
        return 0;
    const bool has_table = tn_narrow_kernels(isa, nest->of[operand].stored, nest->dtype);
    return (double)tn_nest_elements(nest, operand) *
           (has_table ? NARROW_ELEMENT_CYCLES : ELEMENT_CYCLES);
}

/* Finds an axis's group, and its bit in that group's variants. */
static void find_edge(tn_grouping blocks, int axis, tn_staged_axis *staged) {
    const tn_axis_list *groups = blocks.groups;
    for (int group = 0; group < blocks.count; group++) {
        for (int i = 0, bit = 1; i < groups[group].count; i++) {
            const tn_cut *cut = &blocks.cuts[groups[group].axis[i]];
            const int edge = cut->last == cut->blocksize ? 0 : bit;
            if (groups[group].axis[i] == axis) {
                staged->group = group;
                staged->edge = edge;
            }
            bit += edge;
        }
    }
}

const tn_staging *tn_describe_blocks(tn_arena *arena, const tn_nest *nest, int operand,
                                     tn_grouping blocks, tn_isa isa) {
    const tn_cut *cuts = blocks.cuts;
    tn_axis_list order;
    tn_nest_order(nest, operand, &order);
    tn_staging *made =
        tn_arena_take(arena, sizeof *made + (size_t)order.count * sizeof *made->axes);
    const tn_dtype stored = nest->of[operand].stored,
                   meeting = tn_meeting_type(nest->dtype, stored);
    *made = (tn_staging){.stored = stored,
                         .compute = nest->dtype,
                         .narrow = tn_narrow_kernels(isa, stored, nest->dtype),
                         .second = nest->of[operand].second,
                         .meeting = meeting,
                         .scaler = tn_kernels_for(isa, meeting)};
    int64_t bytes = tn_dtype_bytes(nest->dtype);
    for (int i = 0; i < order.count; i++) {
        const int axis = order.axis[i];
        if (longest_blocksize(cuts[axis]) == 1)
            continue;
        tn_staged_axis *staged = &made->axes[made->rank++];
        *staged = (tn_staged_axis){.blocksize = cuts[axis].blocksize,
                                   .last = cuts[axis].last,
                                   .stride = tn_stride_bytes(nest, axis, operand),
                                   .buffer_stride = bytes};
        find_edge(blocks, axis, staged);
        bytes *= longest_blocksize(cuts[axis]);
    }
    made->bytes = tn_round_up(bytes, TN_CACHE_LINE);
    return made;
}
