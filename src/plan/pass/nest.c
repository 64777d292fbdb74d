#include "plan/pass/nest.h"

void tn_strided_start(tn_strided *operand, tn_dtype stored, tn_dtype compute) {
    operand->stored = tn_seen_dtype(stored, compute);
    operand->bytes = tn_dtype_bytes(stored);
    operand->conjugate = operand->cold = false;
    operand->opcode = 0;
    operand->whole_bytes = 0;
    operand->origin = 0;
}

int tn_pass_add_axis(tn_pass_nest *nest, int64_t extent, int summer) {
    nest->extent[nest->rank] = extent;
    nest->summer[nest->rank] = (int8_t)summer;
    for (int i = 0; i <= nest->inputs; i++)
        nest->of[i].stride[nest->rank] = 0;
    return nest->rank++;
}

static bool follows(const tn_pass_nest *nest, int inner, int outer) {
    bool all = inner != outer && nest->summer[inner] == nest->summer[outer];
    for (int i = 0; all && i <= nest->inputs; i++) {
        int64_t next;
        all = !__builtin_mul_overflow(nest->of[i].stride[inner], nest->extent[inner], &next) &&
              next == nest->of[i].stride[outer];
    }
    return all;
}

/* The last axis takes its place. */
static void drop_axis(tn_pass_nest *nest, int axis) {
    const int last = --nest->rank;
    nest->extent[axis] = nest->extent[last];
    nest->summer[axis] = nest->summer[last];
    for (int i = 0; i <= nest->inputs; i++)
        nest->of[i].stride[axis] = nest->of[i].stride[last];
}

void tn_pass_normalize(tn_pass_nest *nest) {
    for (int axis = 0; axis < nest->rank; axis++) {
        const bool falls = tn_pass_output(nest)->stride[axis] < 0;
        for (tn_strided *x = nest->of; falls && x <= tn_pass_output(nest); x++) {
            x->origin += (nest->extent[axis] - 1) * x->stride[axis] * x->bytes;
            x->stride[axis] = -x->stride[axis];
        }
    }
    for (int pair = 0; pair < nest->rank * nest->rank; pair++) {
        const int inner = pair / nest->rank, outer = pair % nest->rank;
        if (!follows(nest, inner, outer))
            continue;
        nest->extent[inner] *= nest->extent[outer];
        drop_axis(nest, outer);
        pair = -1;
    }
}

void tn_pass_from_pair(const tn_nest *pair, bool has_b, tn_strided *of, tn_pass_nest *nest) {
    nest->dtype = pair->dtype;
    nest->alone = pair->alone;
    nest->in_semiring = false;
    nest->loop_bytes = pair->loop_bytes;
    nest->coefficient = NULL;
    nest->inputs = 1 + has_b;
    nest->rank = pair->rank;
    nest->of = of;
    nest->term[0] = nest->term[1] = 0;
    for (int axis = 0; axis < pair->rank; axis++) {
        nest->extent[axis] = pair->axes[axis].extent;
        nest->summer[axis] = pair->axes[axis].stride[TN_D] ? -1 : 0;
    }
    for (int i = 0; i <= nest->inputs; i++) {
        const int operand = i < nest->inputs ? i : TN_D;
        of[i].stored = pair->stored[operand];
        of[i].bytes = pair->bytes[operand];
        of[i].conjugate = operand != TN_D && pair->conjugate[operand];
        of[i].cold = operand != TN_D && pair->cold[operand];
        of[i].whole_bytes = pair->whole_bytes[operand];
        of[i].opcode = 0;
        of[i].origin = 0;
        for (int axis = 0; axis < pair->rank; axis++)
            of[i].stride[axis] = pair->axes[axis].stride[operand];
    }
}

void tn_pass_as_pair(const tn_pass_nest *nest, int a, int b, tn_nest *pair) {
    const int of[TN_OPERANDS] = {a, b, nest->inputs};
    tn_nest_start(pair, nest->dtype);
    pair->alone = nest->alone;
    pair->bytes[TN_B] = (int)tn_max(1, pair->bytes[TN_B]); /* an opaque dtype tells no size */
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        if (of[operand] < 0)
            continue;
        pair->stored[operand] = nest->of[of[operand]].stored;
        pair->bytes[operand] = nest->of[of[operand]].bytes;
        pair->whole_bytes[operand] = nest->of[of[operand]].whole_bytes;
    }
    for (int axis = 0; axis < nest->rank; axis++)
        tn_nest_add(pair, nest->extent[axis], nest->of[a].stride[axis],
                    b < 0 ? 0 : nest->of[b].stride[axis], tn_pass_output(nest)->stride[axis]);
}

int64_t tn_pass_elements(const tn_pass_nest *nest, int operand) {
    int64_t count = 1;
    for (int axis = 0; axis < nest->rank; axis++)
        count *= nest->of[operand].stride[axis] ? nest->extent[axis] : 1;
    return count;
}

int64_t tn_pass_products(const tn_pass_nest *nest, int term) {
    int64_t count = 1;
    for (int axis = 0; axis < nest->rank; axis++)
        count *= nest->summer[axis] == term ? nest->extent[axis] : 1;
    return count;
}
