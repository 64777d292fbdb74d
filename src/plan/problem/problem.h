/* One product as a loop nest over checked tensors: what the pair planner is given. */
#ifndef TENON_PLAN_PROBLEM_PROBLEM_H
#define TENON_PLAN_PROBLEM_PROBLEM_H

#include "base/dtype.h"
#include "kernels/loops.h"

/* Days of work for any CPU. It leaves the planner room to count bytes and to round up. */
#define TN_VOLUME_LIMIT (INT64_C(1) << 56)

/* After TN_A, TN_B and TN_D. */
enum { TN_C = TN_OPERANDS, TN_PROBLEM_OPERANDS };

/* Every axis of A, B and D may have a label of its own, and the planner may add a few. */
enum { TN_MAX_AXES = 3 * TENON_MAX_RANK + 4 };

/* One label. Strides count elements: 0 where an operand lacks the label, and the sum of the
 * axes' strides where it repeats it. */
typedef struct tn_label_axis {
    int64_t extent;
    int64_t stride[TN_PROBLEM_OPERANDS];
    bool summed;   /* D lacks the label */
    int32_t label; /* for its maker */
} tn_label_axis;

/* D = alpha*op(A)*op(B) + beta*op(C). The extents' product is above 0 and below
 * TN_VOLUME_LIMIT. D addresses no element twice. */
typedef struct tn_problem {
    tn_dtype dtype; /* the compute type, or TN_OPAQUE for a copy that keeps every bit */
    tn_dtype stored[TN_PROBLEM_OPERANDS];
    int opaque_bytes; /* of an element in such a copy */
    bool has_a;       /* otherwise there is no product at all */
    bool has_b;
    bool has_c; /* otherwise C is D, and its strides are not read */
    bool conjugate[TN_PROBLEM_OPERANDS];
    bool cold[TN_INPUTS]; /* A or B comes from memory, however small it is */
    /* An iteration of a fused loop is one worker's, and has a block of each operand that is not
     * local. These are the bytes of the whole of those, and 0 for the others. */
    bool alone;
    double whole_bytes[TN_OPERANDS];
    double loop_bytes; /* their sum over all of the loop's steps */
    int rank;
    tn_label_axis axes[TN_MAX_AXES];
} tn_problem;

/* Gives an operand compact strides in the same order, and returns its elements. `old` gets the
 * strides that it had. One of 0 stays, so nothing is broadcast. */
int64_t tn_make_compact(tn_problem *problem, int operand, int64_t *old);

/* Whether each element of an input is read for the element of D at the same place alone. The input
 * may then be D's own view. */
static inline bool tn_follows_output(const tn_problem *problem, int input) {
    if (problem->stored[input] != problem->stored[TN_D] ||
        (input != TN_C && (problem->has_b || problem->has_c)))
        return false;
    for (const tn_label_axis *axis = problem->axes; axis < problem->axes + problem->rank; axis++)
        if (axis->summed ? input != TN_C : axis->stride[input] != axis->stride[TN_D])
            return false;
    return true;
}

#endif
