/* The operations of a step whose tensors have exponents. */
#ifndef TENON_EINSUM_SCALED_H
#define TENON_EINSUM_SCALED_H

#include "einsum/sides.h"
#include "einsum/steps.h"

/* Spoils the sides. */
void tn_lower_scaled(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                     const tn_steps *steps, int32_t node);

#endif
