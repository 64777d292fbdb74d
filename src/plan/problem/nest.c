#include "plan/problem/nest.h"

#include <stddef.h>
#include <string.h>

/* Skips the strides of axes that the nest lacks, which are most of the bytes. */
static size_t operand_size(const tn_nest *nest) {
    return offsetof(tn_strided, stride) + (size_t)nest->rank * sizeof(int64_t);
}

tn_strided *tn_nest_start_operand(tn_nest *nest, int operand, tn_dtype stored) {
    memset(&nest->of[operand], 0, operand_size(nest));
    tn_nest_store(nest, operand, stored);
    return &nest->of[operand];
}

void tn_nest_start(tn_nest *nest, tn_dtype dtype) {
    memset(nest, 0, offsetof(tn_nest, summer));
    nest->dtype = dtype;
    nest->inputs = TN_INPUTS;
    nest->of = nest->pair;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        tn_nest_start_operand(nest, operand, dtype);
}

void tn_nest_copy(tn_nest *to, const tn_nest *from, tn_strided *room) {
    memcpy(to, from, offsetof(tn_nest, extent) + (size_t)from->rank * sizeof(int64_t));
    to->of = room ? room : to->pair;
    for (int i = 0; i <= from->inputs; i++)
        memcpy(&to->of[i], &from->of[i], operand_size(from));
}

int tn_nest_add_axis(tn_nest *nest, int64_t extent, int summer) {
    nest->extent[nest->rank] = extent;
    nest->summer[nest->rank] = (uint8_t)summer;
    for (int i = 0; i <= nest->inputs; i++)
        nest->of[i].stride[nest->rank] = 0;
    return nest->rank++;
}

void tn_nest_add(tn_nest *nest, int64_t extent, int64_t a, int64_t b, int64_t d) {
    if (extent == 1)
        return;
    const int axis = tn_nest_add_axis(nest, extent, 0);
    for (int i = 0; i < TN_OPERANDS; i++)
        nest->of[i].stride[axis] = (int64_t[]){a, b, d}[i];
}

void tn_nest_squeeze(tn_nest *nest) {
    int kept = 0;
    for (int axis = 0; axis < nest->rank; axis++) {
        nest->extent[kept] = nest->extent[axis];
        nest->summer[kept] = nest->summer[axis];
        for (int i = 0; i <= nest->inputs; i++)
            nest->of[i].stride[kept] = nest->of[i].stride[axis];
        kept += nest->extent[axis] > 1;
    }
    nest->rank = kept;
}

static void flip_if_falling(tn_nest *nest, int axis) {
    int64_t stride = tn_nest_output(nest)->stride[axis];
    for (int i = 0; !stride && i < nest->inputs; i++)
        stride = nest->of[i].stride[axis];
    for (tn_strided *x = nest->of; stride < 0 && x <= tn_nest_output(nest); x++) {
        x->origin += (nest->extent[axis] - 1) * x->stride[axis] * x->bytes;
        x->stride[axis] = -x->stride[axis];
    }
}

static bool follows(const tn_nest *nest, int inner, int outer) {
    bool all = inner != outer && nest->summer[inner] == nest->summer[outer];
    for (int i = 0; all && i <= nest->inputs; i++) {
        int64_t next;
        all = !__builtin_mul_overflow(nest->of[i].stride[inner], nest->extent[inner], &next) &&
              next == nest->of[i].stride[outer];
    }
    return all;
}

void tn_nest_normalize(tn_nest *nest) {
    for (int axis = 0; axis < nest->rank; axis++)
        flip_if_falling(nest, axis);
    for (int inner = 0; inner < nest->rank; inner++) {
        for (int outer = 0; outer < nest->rank; outer++) {
            if (!follows(nest, inner, outer))
                continue;
            nest->extent[inner] *= nest->extent[outer];
            nest->extent[outer] = 1;
            tn_nest_squeeze(nest);
            inner -= outer < inner;
            outer = -1;
        }
    }
}

void tn_nest_swap_inputs(tn_nest *nest) {
    tn_strided first;
    memcpy(&first, &nest->of[TN_A], operand_size(nest));
    memcpy(&nest->of[TN_A], &nest->of[TN_B], operand_size(nest));
    memcpy(&nest->of[TN_B], &first, operand_size(nest));
}

void tn_nest_separate_parts(tn_nest *nest) {
    int64_t is_complex[TN_OPERANDS];
    nest->dtype = tn_part_dtype(nest->dtype);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        is_complex[operand] = tn_is_complex(nest->of[operand].stored);
        tn_nest_store(nest, operand, tn_part_dtype(nest->of[operand].stored));
        for (int i = 0; i < nest->rank; i++)
            nest->of[operand].stride[i] *= 1 + is_complex[operand];
    }
    tn_nest_add(nest, 2, is_complex[TN_A], is_complex[TN_B], 1);
}

/* With no group, the axes that the lead has. */
void tn_nest_group_order(const tn_nest *nest, int group, int lead, tn_axis_list *order) {
    uint64_t keys[TN_NEST_RANK];
    order->count = 0;
    for (int axis = 0; axis < nest->rank; axis++) {
        keys[axis] = tn_stride_key(nest->of[lead].stride[axis]);
        if (group < 0 ? nest->of[lead].stride[axis] != 0 : tn_group_of(nest, axis) == group)
            tn_insert_axis(order, axis, keys);
    }
}

void tn_nest_order(const tn_nest *nest, int operand, tn_axis_list *order) {
    tn_nest_group_order(nest, -1, operand, order);
}

int64_t tn_nest_elements(const tn_nest *nest, int operand) {
    int64_t count = 1;
    for (int i = 0; i < nest->rank; i++)
        count *= nest->of[operand].stride[i] ? nest->extent[i] : 1;
    return count;
}

int64_t tn_nest_volume(const tn_nest *nest) {
    int64_t count = 1;
    for (int i = 0; i < nest->rank; i++)
        count *= nest->extent[i];
    return count;
}

int64_t tn_nest_products(const tn_nest *nest, int term) {
    int64_t count = 1;
    for (int i = 0; i < nest->rank; i++)
        count *= !tn_nest_output(nest)->stride[i] && nest->summer[i] == term ? nest->extent[i] : 1;
    return count;
}

double tn_nest_reach(const tn_nest *nest, int operand) {
    const double bytes = tn_nest_bytes(nest, operand);
    return bytes > nest->of[operand].whole_bytes ? bytes : nest->of[operand].whole_bytes;
}

void tn_nest_totals(const tn_nest *nest, int64_t total[TN_GROUPS]) {
    for (int group = 0; group < TN_GROUPS; group++)
        total[group] = 1;
    for (int i = 0; i < nest->rank; i++)
        total[tn_group_of(nest, i)] *= nest->extent[i];
}
