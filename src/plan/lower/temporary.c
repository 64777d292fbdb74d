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

/* Starts the nest that takes over an operand, as its own operand `role`. The first nest is left
 * with a temporary in its place, whose strides are yet to be set. */
static void take_over(tn_nest *nest, int operand, tn_nest *other, int role) {
    tn_strided *own = &nest->of[operand];
    tn_nest_start(other, nest->dtype);
    tn_nest_store(other, role, own->stored);
    other->alone = nest->alone;
    other->loop_bytes = nest->loop_bytes;
    other->of[role].origin = own->origin;
    other->of[role].whole_bytes = own->whole_bytes;
    tn_nest_store(nest, operand, nest->dtype);
    own->whole_bytes = 0;
    own->origin = 0;
}

int64_t tn_divert_output(tn_nest *nest, const tn_axis_list *order, bool drop_constant,
                         tn_nest *rest) {
    take_over(nest, TN_D, rest, TN_D);
    int64_t elements = 1, *stride = nest->of[TN_D].stride;
    for (const uint8_t *axis = order->axis; axis < order->axis + order->count; axis++) {
        const bool drop = drop_constant && tn_inputs_lack(nest, *axis);
        tn_nest_add(rest, nest->extent[*axis], drop ? 0 : elements, 0, stride[*axis]);
        stride[*axis] = elements;
        elements *= nest->extent[*axis] = drop ? 1 : nest->extent[*axis];
    }
    tn_nest_squeeze(nest);
    return elements;
}

int64_t tn_divert_input(tn_nest *nest, int input, const tn_axis_list *kept, tn_nest *part) {
    take_over(nest, input, part, TN_A);
    int64_t strides[TN_NEST_RANK] = {0}, elements = 1;
    for (int i = 0; i < kept->count; i++) {
        strides[kept->axis[i]] = elements;
        elements *= nest->extent[kept->axis[i]];
    }
    for (int i = 0; i < nest->rank; i++) {
        const bool summed = !strides[i] && tn_is_one_sided(nest, i, input);
        if (strides[i] || summed)
            tn_nest_add(part, nest->extent[i], nest->of[input].stride[i], 0, strides[i]);
        nest->of[input].stride[i] = strides[i];
        nest->extent[i] = summed ? 1 : nest->extent[i];
    }
    tn_nest_squeeze(nest);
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
            if (nest->of[TN_D].stride[own.axis[j]] && !(taken >> own.axis[j] & 1))
                tn_append_axis(order, own.axis[j]);
            taken |= (uint64_t)1 << own.axis[j];
        }
    }
}

bool tn_repeats_sums(const tn_nest *nest) {
    int64_t repeats = 1;
    for (int axis = 0; axis < nest->rank; axis++)
        if (nest->of[TN_D].stride[axis] && tn_inputs_lack(nest, axis))
            repeats *= nest->extent[axis];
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
        if (nest->of[TN_D].stride[fast[input].axis[0]])
            return false;
    }
    const int64_t extents[] = {nest->extent[fast[TN_A].axis[0]], nest->extent[fast[TN_B].axis[0]]};
    int kept = extents[TN_B] > extents[TN_A];
    kept ^= outputs * extents[kept] > most / SMALL_OUTPUT;
    tn_order_by_inputs(nest, fast[kept].axis[0], order);
    return fast[TN_A].axis[0] != fast[TN_B].axis[0] && outputs * extents[kept] <= most;
}

bool tn_find_lane_split(const tn_nest *nest, bool has_b, int lanes, int *axis, int64_t *count) {
    tn_axis_list order;
    tn_nest_order(nest, TN_A, &order);
    if (order.count < 2 || tn_nest_volume(nest) < TN_REORDERING_ELEMENTS)
        return false;
    const int fast = order.axis[0], next = *axis = order.axis[1];
    const int64_t *a = nest->of[TN_A].stride, *b = nest->of[has_b ? TN_B : TN_A].stride,
                  *d = nest->of[TN_D].stride;
    const int64_t parts = *count = (int64_t)TN_MAX_TILE_ROWS * lanes / nest->extent[fast];
    return parts > 1 && a[fast] == 1 && d[fast] && a[next] == nest->extent[fast] && !d[next] &&
           b[fast] == 1 && b[next] == a[next] && nest->extent[next] >= parts * LEAST_SPLIT_TERMS &&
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
            const int64_t extent = nest->extent[axis];
            const bool is_short = extent * tn_stride_bytes(nest, axis, TN_D) < TN_SHORT_RUN_BYTES;
            if (tn_inputs_lack(nest, axis) || is_short != (turn < all.count))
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
