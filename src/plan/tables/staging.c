#include "plan/tables/staging.h"

#include "plan/model/model.h"

static int64_t longest_block(tn_cut cut) {
    return tn_max(cut.block, cut.last);
}

void tn_staged_nest(const tn_nest *nest, const tn_cut *cuts, tn_nest *seen) {
    tn_nest_copy(seen, nest);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        if (!tn_nest_converts(nest, operand))
            continue;
        tn_order order;
        tn_nest_order(nest, operand, &order);
        int64_t stride = 1;
        for (int i = 0; i < order.count; i++) {
            const int axis = order.axis[i];
            seen->axes[axis].stride[operand] = stride;
            stride *= cuts ? longest_block(cuts[axis]) : nest->axes[axis].extent;
        }
        tn_nest_store(seen, operand, nest->dtype);
    }
}

/* Finds an axis's group, and its bit in that group's variants. */
static void find_edge(const tn_cut *cuts, const tn_order *groups, int group_count, int axis,
                      tn_staged_axis *staged) {
    for (int group = 0; group < group_count; group++) {
        for (int i = 0, bit = 1; i < groups[group].count; i++) {
            const tn_cut *cut = &cuts[groups[group].axis[i]];
            const int edge = cut->last == cut->block ? 0 : bit;
            if (groups[group].axis[i] == axis) {
                staged->group = group;
                staged->edge = edge;
            }
            bit += edge;
        }
    }
}

double tn_make_staging(tn_arena *arena, const tn_nest *nest, const tn_cut *cuts,
                       const tn_order *groups, int group_count,
                       const tn_staging *staging[TN_OPERANDS]) {
    double elements = 0;
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        staging[operand] = NULL;
        if (!tn_nest_converts(nest, operand))
            continue;
        tn_order order;
        tn_nest_order(nest, operand, &order);
        tn_staging *made =
            tn_arena_take(arena, sizeof *made + (size_t)order.count * sizeof *made->axes);
        *made = (tn_staging){.stored = nest->stored[operand], .compute = nest->dtype};
        int64_t bytes = tn_dtype_bytes(nest->dtype);
        for (int i = 0; i < order.count; i++) {
            const int axis = order.axis[i];
            if (longest_block(cuts[axis]) == 1)
                continue;
            tn_staged_axis *staged = &made->axes[made->rank++];
            *staged = (tn_staged_axis){.block = cuts[axis].block,
                                       .last = cuts[axis].last,
                                       .stride = tn_stride_bytes(nest, axis, operand),
                                       .buffer_stride = bytes};
            find_edge(cuts, groups, group_count, axis, staged);
            bytes *= longest_block(cuts[axis]);
        }
        made->bytes = tn_round_up(bytes, TN_CACHE_LINE);
        staging[operand] = made;
        elements += (double)tn_nest_elements(nest, operand);
    }
    return elements * tn_model.staging.element_cycles;
}
