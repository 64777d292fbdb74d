/* A step as tensors over shared axes, from which one that takes several operations is put together.
 */
#ifndef TENON_EINSUM_SIDES_H
#define TENON_EINSUM_SIDES_H

#include "plan/lower/lower.h"
#include "plan/problem/nest.h"

typedef uint64_t tn_axes; /* a bit for each of a frame's */

/* The axes, whose extents are above 1. */
typedef struct tn_frame {
    tn_builder *builder;
    const tn_target *target; /* an ordinary one */
    tenon_semiring semiring;
    tn_dtype dtype;
    int rank;
    int64_t extent[TN_NEST_RANK];
    int32_t label[TN_NEST_RANK];
} tn_frame;

typedef struct tn_side {
    tn_value *value; /* NULL for an operand that is absent */
    tn_dtype stored;
    bool conjugate, cold;
    int64_t stride[TN_NEST_RANK]; /* in elements */
} tn_side;

/* Gives a frame the problem's axes, and reads A, B and D. Returns all axes. */
tn_axes tn_read_sides(tn_frame *frame, const tn_problem *problem, tn_value *const *values,
                      tn_side sides[TN_OPERANDS]);

/* Those along which it moves. */
tn_axes tn_axes_of(const tn_frame *frame, const tn_side *side);
int64_t tn_volume_of(const tn_frame *frame, tn_axes axes);

/* A compact tensor in scratch, with those of another's axes that are among `axes`, in its order. */
tn_side tn_new_side(const tn_frame *frame, const tn_side *like, tn_axes axes, tn_dtype dtype);

/* Whether the open loops add up a value. */
bool tn_is_summed(const tn_builder *builder, const tn_value *value);

/* D = A*B over these axes, by a target's kernels. B may be NULL or absent. */
void tn_lower_sides(const tn_frame *frame, const tn_target *target, tn_axes axes, const tn_side *a,
                    const tn_side *b, const tn_side *d);

/* Replaces a side by a compact copy in this dtype, which is conjugated as it was. */
void tn_copy_side(const tn_frame *frame, tn_side *side, tn_dtype dtype);

/* Adds a visit like `kind` over these axes, which is returned. It has so many of its operands. An
 * absent B is the semiring's one. */
tn_visit *tn_lower_visit(const tn_frame *frame, tn_visit kind, tn_axes axes, const tn_side *sides,
                         int count);

/* The axes that only this input of a pair sums. */
static inline tn_axes tn_private_axes(const tn_frame *frame, tn_axes axes,
                                      const tn_side sides[TN_OPERANDS], int input) {
    const tn_axes others =
        tn_axes_of(frame, &sides[TN_B - input]) | tn_axes_of(frame, &sides[TN_D]);
    return sides[TN_B].value ? axes & ~others : 0;
}

typedef void tn_step_fn(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS]);

/* Sums those first, by `step` and into this dtype. Returns the axes that are left. */
tn_axes tn_sum_private_axes(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                            tn_step_fn *step, tn_dtype dtype);

#endif
