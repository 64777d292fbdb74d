/* The ends of the backward pass in another semiring. A gradient there depends on the output, so the
 * tape has a copy of it. */
#ifndef TENON_EINSUM_DERIVATIVES_H
#define TENON_EINSUM_DERIVATIVES_H

#include "einsum/emitter.h"

/* The last operation of the forward pass. */
void tn_record_output(tn_emitter *e);

/* Gives the root its value in the tape at this offset, and its adjoint from the cotangent. */
void tn_start_derivatives(tn_emitter *e, int64_t offset);

/* In place of the adjoints' steps, for a maximum or a minimum. */
void tn_emit_trace(tn_emitter *e, int32_t node);

/* Turns a factor's adjoint in TENON_LOG into its gradient. */
void tn_emit_marginals(tn_emitter *e, int32_t factor);

#endif
