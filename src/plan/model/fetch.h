/* What the model charges for bringing a tensor in from the caches or from memory. */
#ifndef TENON_PLAN_MODEL_FETCH_H
#define TENON_PLAN_MODEL_FETCH_H

#include "plan/model/model.h"

#include <stdbool.h>

/* Cycles to bring in `bytes` of a tensor of `tensor_bytes`, in stretches of `stretch_bytes`. */
double tn_fetch_cycles(double bytes, double tensor_bytes, double stretch_bytes, bool memory_bound);

/* What a jump to a new stretch costs in such a tensor, as a number of bytes fetched. It costs more
 * if the tensor is `memory_bound`: no arithmetic hides the wait for the hardware's prefetcher. */
double tn_jump_bytes(double tensor_bytes, bool memory_bound);

#endif
