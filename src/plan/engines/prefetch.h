/* Where the hardware's prefetchers fall short of a tiled product. */
#ifndef TENON_PLAN_ENGINES_PREFETCH_H
#define TENON_PLAN_ENGINES_PREFETCH_H

#include "plan/blocking/blocking.h"

/* Whether software should ask for the operand's next block. The nest has the operands as they lie.
 */
bool tn_needs_prefetch(const tn_nest *nest, const tn_blocking *blocking, const tn_tiling *tiling,
                       int operand, const tn_tuning *tuning);

#endif
