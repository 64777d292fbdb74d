#include "plan/tables/conflicts.h"

/* With less, the lines that L1 loses come back from L2 in time. */
enum { LEAST_CONFLICTS = 16 };

int64_t tn_conflicts(int64_t stride) {
    return tn_max(1, tn_min(stride & -stride, TN_L1_WAY_BYTES) / TN_CACHE_LINE);
}

/* 0 along an axis of which the block has one index. */
static int64_t step_bytes(const tn_walk *walk, int depth, int operand) {
    const int axis = walk->axes->axis[depth];
    return walk->blocksize[axis] > 1 ? tn_abs(tn_stride_bytes(walk->nest, axis, operand)) : 0;
}

int tn_line_depth(const tn_walk *walk, int operand) {
    for (int depth = 0; depth < walk->axes->count; depth++) {
        const int64_t step = step_bytes(walk, depth, operand);
        if (step && step < TN_CACHE_LINE)
            return depth;
    }
    return walk->axes->count;
}

bool tn_is_conflicting(const tn_walk *walk, int depth, int operand, int64_t most) {
    int64_t lines = 1, steps = 0;
    for (int i = 0; i < depth && lines < most; i++) {
        const int64_t step = step_bytes(walk, i, operand);
        lines *= step ? walk->blocksize[walk->axes->axis[i]] : 1;
        steps |= step;
    }
    const int64_t conflicts = tn_conflicts(steps);
    return conflicts >= LEAST_CONFLICTS &&
           tn_min(lines, most) * conflicts * TN_CACHE_LINE >= TN_L1_BYTES;
}
