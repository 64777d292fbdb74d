#include "plan/lower/temporary.h"

#include "kernels/micro.h"
#include "plan/model/model.h"

#include <string.h>

enum {
    /* An output this many times smaller than an input costs little to write twice. */
    SMALL_OUTPUT = 4,
    /* A smaller temporary would reuse the inputs less, and give fewer workers a share. */
    TEMPORARY_BYTES = 4 << 20,
    /* Where every element is used so often, the order of D matters less than that pieces would
     * reuse the inputs less, and give many workers less to share. */
    AMPLE_REUSE = 512,
    /* With fewer in each part, adding up the parts would take back too much of the gain. */
    LEAST_SPLIT_TERMS = 32,
};

static bool is_constant(const tn_axis *axis) {
    return !axis->stride[TN_A] && !axis->stride[TN_B];
}

int64_t tn_divert_output(tn_nest *nest, const tn_axis_list *order, bool drop_constant,
                         tn_nest *rest) {
    tn_nest_start(rest, nest->dtype);
    tn_nest_store(rest, TN_D, nest->stored[TN_D]);
    tn_nest_store(nest, TN_D, nest->dtype);
    rest->origin[TN_D] = nest->origin[TN_D];
    rest->alone = nest->alone;
    rest->loop_bytes = nest->loop_bytes;
    rest->whole_bytes[TN_D] = nest->whole_bytes[TN_D];
    nest->origin[TN_D] = 0;
    nest->whole_bytes[TN_D] = 0;
    int64_t elements = 1;
    for (int i = 0; i < order->count; i++) {
        tn_axis *axis = &nest->axes[order->axis[i]];
        const bool drop = drop_constant && is_constant(axis);
        tn_nest_add(rest, axis->extent, drop ? 0 : elements, 0, axis->stride[TN_D]);
        axis->stride[TN_D] = elements;
        axis->extent = drop ? 1 : axis->extent;
        elements *= axis->extent;
    }
    tn_nest_squeeze(nest);
    return elements;
}

int64_t tn_divert_input(tn_nest *nest, int input, const tn_axis_list *kept, tn_nest *part) {
    tn_nest_start(part, nest->dtype);
    tn_nest_store(part, TN_A, nest->stored[input]);
    part->origin[TN_A] = nest->origin[input];
    part->alone = nest->alone;
    part->whole_bytes[TN_A] = nest->whole_bytes[input];
    int64_t strides[TN_NEST_RANK] = {0}, elements = 1;
    for (int i = 0; i < kept->count; i++) {
        strides[kept->axis[i]] = elements;
        elements *= nest->axes[kept->axis[i]].extent;
    }
    for (int i = 0; i < nest->rank; i++) {
        tn_axis *axis = &nest->axes[i];
        const bool summed = !strides[i] && !axis->stride[TN_D] && !axis->stride[TN_B - input];
        if (strides[i] || summed)
            tn_nest_add(part, axis->extent, axis->stride[input], 0, strides[i]);
        axis->stride[input] = strides[i];
        axis->extent = summed ? 1 : axis->extent;
    }
    tn_nest_squeeze(nest);
    tn_nest_store(nest, input, nest->dtype);
    nest->origin[input] = 0;
    nest->whole_bytes[input] = 0;
    return elements;
}

void tn_order_by_inputs(const tn_nest *nest, int first, tn_axis_list *order) {
    const int large = tn_nest_elements(nest, TN_A) >= tn_nest_elements(nest, TN_B) ? TN_A : TN_B;
    const int leads[] = {large, TN_B - large, TN_D};
    uint64_t taken = 0;
    order->count = 0;
    if (first >= 0)
        tn_append_axis(order, first);
    for (int i = 0; i < TN_OPERANDS; i++) {
        tn_axis_list own;
        tn_nest_order(nest, leads[i], &own);
        for (int j = 0; j < own.count; j++) {
            if (nest->axes[own.axis[j]].stride[TN_D] && !(taken >> own.axis[j] & 1))
                tn_append_axis(order, own.axis[j]);
            taken |= (uint64_t)1 << own.axis[j];
        }
    }
}

bool tn_repeats_sums(const tn_nest *nest) {
    int64_t repeats = 1;
    for (const tn_axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++)
        if (axis->stride[TN_D] && is_constant(axis))
            repeats *= axis->extent;
    const int64_t volume = tn_nest_volume(nest), saved = volume - volume / repeats;
    return saved - tn_nest_elements(nest, TN_D) >= TN_OPERATION_TERMS;
}

/* The inputs' own order may be better, if D is no larger than they are. Where neither input is
 * reused and they differ in their fastest summed axis, the temporary keeps one of the two, since
 * only an axis of the output can be transposed to. */
bool tn_find_reordering(const tn_nest *nest, tn_axis_list *order) {
    const int64_t outputs = tn_nest_elements(nest, TN_D);
    const int64_t a = tn_nest_elements(nest, TN_A), b = tn_nest_elements(nest, TN_B);
    const int64_t most = tn_max(a, b) / SMALL_OUTPUT;
    if (tn_max(a, b) < TN_REORDERING_ELEMENTS || outputs > tn_max(a, b))
        return false;
    if (outputs > TEMPORARY_BYTES / tn_dtype_bytes(nest->dtype) &&
        tn_nest_volume(nest) / AMPLE_REUSE >= tn_max(a, b))
        return false;
    tn_axis_list own, fast[TN_INPUTS];
    tn_order_by_inputs(nest, -1, order);
    tn_nest_order(nest, TN_D, &own);
    if (memcmp(order->axis, own.axis, (size_t)own.count) != 0)
        return true;
    if (tn_nest_volume(nest) > SMALL_OUTPUT * tn_min(a, b))
        return false;
    for (int input = 0; input < TN_INPUTS; input++) {
        tn_nest_order(nest, input, &fast[input]);
        if (nest->axes[fast[input].axis[0]].stride[TN_D])
            return false;
    }
    const int64_t extents[] = {nest->axes[fast[TN_A].axis[0]].extent,
                               nest->axes[fast[TN_B].axis[0]].extent};
    int kept = extents[TN_B] > extents[TN_A];
    kept ^= outputs * extents[kept] > most / SMALL_OUTPUT;
    tn_order_by_inputs(nest, fast[kept].axis[0], order);
    return fast[TN_A].axis[0] != fast[TN_B].axis[0] && outputs * extents[kept] <= most;
}

bool tn_find_lane_split(const tn_nest *nest, int lanes, int *axis, int64_t *count) {
    tn_axis_list order;
    tn_nest_order(nest, TN_A, &order);
    if (order.count < 2 || tn_nest_volume(nest) < TN_REORDERING_ELEMENTS)
        return false;
    const tn_axis *fast = &nest->axes[order.axis[0]], *next = &nest->axes[order.axis[1]];
    const int64_t parts = (int64_t)TN_MAX_TILE_ROWS * lanes / fast->extent;
    *axis = order.axis[1];
    *count = parts;
    return parts > 1 && fast->stride[TN_A] == 1 && fast->stride[TN_D] &&
           next->stride[TN_A] == fast->extent && !next->stride[TN_D] &&
           next->extent >= parts * LEAST_SPLIT_TERMS &&
           tn_nest_elements(nest, TN_D) * parts <= TEMPORARY_BYTES / tn_dtype_bytes(nest->dtype);
}

/* Halving the largest group keeps a piece square, which reuses the inputs most. Halving the group's
 * slowest axis in the larger of its operands keeps the runs long, unless that is a short and
 * fast one in D. */
int tn_find_piece(const tn_nest *nest, int64_t *blocksize) {
    int64_t blocksizes[TN_NEST_RANK], size[TN_K] = {1, 1, 1};
    tn_axis_list axes[TN_K];
    for (int group = 0; group < TN_K; group++) {
        const int input = group == TN_N ? TN_B : TN_A;
        const bool by_input = tn_nest_elements(nest, input) > tn_nest_elements(nest, TN_D);
        tn_axis_list all;
        tn_nest_group_order(nest, group, by_input ? input : TN_D, &all);
        axes[group].count = 0;
        for (int turn = 0; turn < 2 * all.count; turn++) {
            const int axis = all.axis[turn % all.count];
            const int64_t extent = nest->axes[axis].extent;
            const bool is_short = extent * tn_stride_bytes(nest, axis, TN_D) < TN_SHORT_RUN_BYTES;
            if (is_constant(&nest->axes[axis]) || is_short != (turn < all.count))
                continue;
            tn_append_axis(&axes[group], axis);
            size[group] *= blocksizes[axis] = extent;
        }
    }
    int first = -1;
    while (size[TN_G] * size[TN_M] * size[TN_N] > TEMPORARY_BYTES / tn_dtype_bytes(nest->dtype)) {
        int group = size[TN_N] > size[TN_M] ? TN_N : TN_M;
        group = size[TN_G] >= size[group] ? TN_G : group;
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the largest group has an axis
        const int axis = axes[group].axis[axes[group].count - 1];
        size[group] /= blocksizes[axis];
        size[group] *= blocksizes[axis] = tn_ceil_div(blocksizes[axis], 2);
        axes[group].count -= blocksizes[axis] == 1;
        first = first < 0 ? axis : first;
        *blocksize = blocksizes[first];
    }
    return first;
}
