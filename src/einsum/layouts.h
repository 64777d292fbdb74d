/* The layouts of a network's intermediates, and of an output that the caller leaves open. */
#ifndef TENON_EINSUM_LAYOUTS_H
#define TENON_EINSUM_LAYOUTS_H

#include "einsum/steps.h"
#include "kernels/target.h"

/* For all of these, each step's volume is within its limit, and trials leave `arena` empty. */

/* Gives a result whose strides are open the layout that is the cheapest to write. */
void tn_lay_out_for_writer(tn_steps *steps, int32_t node);

/* One worker's time for a step whose tensors have layouts, in all iterations of its region. */
double tn_step_cycles(const tn_steps *steps, int32_t node, const tn_target *target,
                      tn_arena *arena);

/* Improves on the writers' layouts, and sets those of the output that are open. `sequence` is NULL
 * if there is no intermediate. For an open output, `output_order` gets its labels, fastest first,
 * by their index in its set. */
void tn_lay_out_steps(tn_steps *steps, const tn_sequence *sequence, const tn_target *target,
                      tn_arena *arena, int *output_order);

#endif
