/* The schedules of an expression that has gradients. */
#ifndef TENON_EINSUM_BACKWARD_H
#define TENON_EINSUM_BACKWARD_H

#include "einsum/emitter.h"

/* As tn_emit, for steps of which none are fused. */
void tn_emit_with_gradients(tn_emitter e, tn_arena *work);

#endif
