/* Making one schedule a part of another. */
#ifndef TENON_SCHEDULE_SPLICE_H
#define TENON_SCHEDULE_SPLICE_H

#include "schedule/builder.h"

/* A place that each iteration of the innermost open loop moves by `step` bytes. */
typedef struct tn_moving_place {
    tn_place first;
    int64_t step;
} tn_moving_place;

/* What a part's inputs, output and scalars become. */
typedef struct tn_splice {
    const tn_moving_place *inputs;
    tn_moving_place output;
    tn_scalars scalars;  /* in place of TN_BOTH_SCALARS */
    int32_t coefficient; /* of the operations that had those */
} tn_splice;

/* Takes over the operations of a part that has one output and no C. It has no fused loop of its own
 * if the builder is in one. */
void tn_add_part(tn_builder *builder, const tn_schedule *part, const tn_splice *splice);

#endif
