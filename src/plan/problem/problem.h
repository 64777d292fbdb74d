/* One call as a loop nest over checked tensors: what the planner is given. */
#ifndef TENON_PLAN_PROBLEM_PROBLEM_H
#define TENON_PLAN_PROBLEM_PROBLEM_H

#include "base/dtype.h"
#include "kernels/loops.h"
#include "tenon.h"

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
    bool summed; /* D lacks the label */
} tn_label_axis;

/* D = alpha*op(A)*op(B) + beta*op(C), or with `copy`, D = op(A) with no arithmetic but conversion.
 * D addresses no element twice, and the product of all extents is below TN_VOLUME_LIMIT. */
typedef struct tn_problem {
    tn_dtype dtype;
    bool has_b;
    bool has_c; /* otherwise C is D, and its strides are not read */
    bool conjugate[TN_PROBLEM_OPERANDS];
    bool real[2]; /* A or B, but not both, is real although the dtype is complex */
    bool cold[2]; /* A or B comes from memory, however small it is */
    bool copy;
    tn_dtype source_dtype; /* of A in a copy */
    int opaque_bytes;      /* of an element, in a copy between TN_OPAQUE tensors */
    int rank;
    tn_label_axis axes[TN_MAX_AXES];
} tn_problem;

/* The data of one run: each pointer is the address of element 0. No input overlaps D, but for C,
 * and A in a problem with no B, no C and no summed label, which may be exactly D's own view. */
typedef struct tn_arguments {
    const void *a, *b, *c; /* `b` and `c` are read only if the problem has them */
    void *d;
    tenon_scalar alpha, beta; /* a copy ignores them */
} tn_arguments;

#endif
