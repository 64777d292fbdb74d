#include "plan/problem/nest.h"

#include <stddef.h>
#include <string.h>

void tn_nest_start(tn_nest *nest, tn_dtype dtype) {
    memset(nest, 0, offsetof(tn_nest, axes));
    nest->dtype = dtype;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        tn_nest_store(nest, operand, dtype);
}

void tn_nest_copy(tn_nest *to, const tn_nest *from) {
    memcpy(to, from, offsetof(tn_nest, axes) + (size_t)from->rank * sizeof(tn_axis));
}

void tn_nest_add(tn_nest *nest, int64_t extent, int64_t a, int64_t b, int64_t d) {
    if (extent != 1)
        nest->axes[nest->rank++] = (tn_axis){extent, {a, b, d}};
}

void tn_nest_squeeze(tn_nest *nest) {
    const int rank = nest->rank;
    nest->rank = 0;
    for (int i = 0; i < rank; i++)
        if (nest->axes[i].extent > 1)
            nest->axes[nest->rank++] = nest->axes[i];
}

static void flip_if_falling(tn_nest *nest, tn_axis *axis) {
    const int64_t *s = axis->stride;
    if ((s[TN_D] ? s[TN_D] : s[TN_A] ? s[TN_A] : s[TN_B]) >= 0)
        return;
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        nest->origin[operand] += (axis->extent - 1) * axis->stride[operand] * nest->bytes[operand];
        axis->stride[operand] = -axis->stride[operand];
    }
}

static bool follows(const tn_axis *inner, const tn_axis *outer) {
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        int64_t next;
        if (__builtin_mul_overflow(inner->stride[operand], inner->extent, &next) ||
            next != outer->stride[operand])
            return false;
    }
    return true;
}

void tn_nest_normalize(tn_nest *nest) {
    for (int i = 0; i < nest->rank; i++)
        flip_if_falling(nest, &nest->axes[i]);
    for (int inner = 0; inner < nest->rank; inner++) {
        for (int outer = 0; outer < nest->rank; outer++) {
            if (outer == inner || !follows(&nest->axes[inner], &nest->axes[outer]))
                continue;
            nest->axes[inner].extent *= nest->axes[outer].extent;
            nest->rank--;
            memmove(&nest->axes[outer], &nest->axes[outer + 1],
                    (size_t)(nest->rank - outer) * sizeof(tn_axis));
            inner -= outer < inner;
            outer = -1;
        }
    }
}

static void exchange(void *pair, size_t bytes) {
    char first[sizeof(int64_t)];
    memcpy(first, pair, bytes);
    memcpy(pair, (char *)pair + bytes, bytes);
    memcpy((char *)pair + bytes, first, bytes);
}

#define EXCHANGE(pair) exchange(pair, sizeof *(pair))

void tn_nest_swap_inputs(tn_nest *nest) {
    EXCHANGE(nest->stored), EXCHANGE(nest->bytes), EXCHANGE(nest->conjugate), EXCHANGE(nest->cold);
    EXCHANGE(nest->origin), EXCHANGE(nest->second), EXCHANGE(nest->whole_bytes);
    for (int i = 0; i < nest->rank; i++)
        EXCHANGE(nest->axes[i].stride);
}

void tn_nest_separate_parts(tn_nest *nest) {
    int64_t is_complex[TN_OPERANDS];
    nest->dtype = tn_part_dtype(nest->dtype);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        is_complex[operand] = tn_is_complex(nest->stored[operand]);
        tn_nest_store(nest, operand, tn_part_dtype(nest->stored[operand]));
        for (int i = 0; i < nest->rank; i++)
            nest->axes[i].stride[operand] *= 1 + is_complex[operand];
    }
    tn_nest_add(nest, 2, is_complex[TN_A], is_complex[TN_B], 1);
}

/* With no group, the axes that the lead has. */
void tn_nest_group_order(const tn_nest *nest, int group, int lead, tn_axis_list *order) {
    uint64_t keys[TN_NEST_RANK];
    order->count = 0;
    for (int axis = 0; axis < nest->rank; axis++) {
        keys[axis] = tn_stride_key(nest->axes[axis].stride[lead]);
        if (group < 0 ? nest->axes[axis].stride[lead] != 0
                      : tn_group_of(&nest->axes[axis]) == group)
            tn_insert_axis(order, axis, keys);
    }
}

void tn_nest_order(const tn_nest *nest, int operand, tn_axis_list *order) {
    tn_nest_group_order(nest, -1, operand, order);
}

int64_t tn_nest_elements(const tn_nest *nest, int operand) {
    int64_t count = 1;
    for (int i = 0; i < nest->rank; i++)
        count *= nest->axes[i].stride[operand] ? nest->axes[i].extent : 1;
    return count;
}

int64_t tn_nest_volume(const tn_nest *nest) {
    int64_t count = 1;
    for (int i = 0; i < nest->rank; i++)
        count *= nest->axes[i].extent;
    return count;
}

double tn_nest_reach(const tn_nest *nest, int operand) {
    const double bytes = (double)tn_nest_elements(nest, operand) * nest->bytes[operand];
    return bytes > nest->whole_bytes[operand] ? bytes : nest->whole_bytes[operand];
}

void tn_nest_totals(const tn_nest *nest, int64_t total[TN_GROUPS]) {
    for (int group = 0; group < TN_GROUPS; group++)
        total[group] = 1;
    for (int i = 0; i < nest->rank; i++)
        total[tn_group_of(&nest->axes[i])] *= nest->axes[i].extent;
}
