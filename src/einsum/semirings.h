/* The operations of a step in another semiring. */
#ifndef TENON_EINSUM_SEMIRINGS_H
#define TENON_EINSUM_SEMIRINGS_H

#include "einsum/sides.h"

/* These spoil the sides. With `overlaps`, an input may overlap D. */
void tn_lower_in_semiring(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                          bool overlaps);

/* Takes the adjoint of a maximum or a minimum back through its step. */
void tn_lower_trace(const tn_frame *frame, tn_axes axes, tn_side sides[TN_VISIT_OPERANDS]);

/* As tn_start_marginals, or else tn_add_marginals. */
void tn_lower_marginals(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                        bool starts);

#endif
