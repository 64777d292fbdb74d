/* The layouts of a network's intermediates, and of an output that the caller leaves open. */
#ifndef TENON_EINSUM_LAYOUTS_H
#define TENON_EINSUM_LAYOUTS_H

#include "einsum/steps.h"
#include "kernels/target.h"

/* Sets the strides that are open. Each step's volume is within its limit. `sequence` is NULL if
 * there is no intermediate. For an open output, `output_order` gets its labels, fastest first, by
 * their index in its set. The trials leave `arena` empty. */
void tn_lay_out_steps(tn_steps *steps, const tn_sequence *sequence, const tn_target *target,
                      tn_arena *arena, int *output_order);

#endif
