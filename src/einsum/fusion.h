/* Which steps of a network are fused, along which labels, and in what blocks. */
#ifndef TENON_EINSUM_FUSION_H
#define TENON_EINSUM_FUSION_H

#include "einsum/steps.h"
#include "kernels/target.h"

/* Puts steps into regions where the model says that it pays. The
 * intermediates have their writers' layouts, before and after. The regions lie in `arena`, and the
 * trials leave `trial` empty. */
void tn_fuse_steps(tn_arena *arena, tn_arena *trial, tn_steps *steps, const tn_sequence *sequence,
                   const tn_target *target);

/* The price of a fused loop whose work takes so many cycles, in so many operations in all. Its
 * workers share out so many items. */
double tn_fused_cycles(double cycles, double operations, double items);

#endif
