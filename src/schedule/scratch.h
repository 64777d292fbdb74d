/* Where a schedule's intermediate values and its workers' buffers lie in one block of scratch. */
#ifndef TENON_SCHEDULE_SCRATCH_H
#define TENON_SCHEDULE_SCRATCH_H

#include "schedule/schedule.h"

/* More than any machine has. Sizes stop here, so that their sums cannot overflow. */
#define TN_TOO_MANY_BYTES (INT64_C(1) << 60)

/* Gives each value its offset, and each operation that of its workers' buffers. Values may take up
 * to `spare_bytes` where that is faster than taking the least. */
void tn_place_scratch(tn_schedule *schedule, int64_t spare_bytes);

/* The bytes with which every operation can use as many of these threads as it has work for. */
int64_t tn_scratch_for(const tn_schedule *schedule, int threads);

#endif
