/* Running a schedule: first all that can fail, then the arithmetic. */
#ifndef TENON_SCHEDULE_EXECUTE_H
#define TENON_SCHEDULE_EXECUTE_H

#include "base/error.h"
#include "pool/pool.h"
#include "schedule/arguments.h"
#include "schedule/schedule.h"

/* Scratch up to this size lies on the stack, which spares a small call the pool. */
enum { TN_STACK_SCRATCH = 8192 };

typedef struct tn_scratch {
    char *start;
    int64_t bytes;
    _Alignas(TN_CACHE_LINE) char stack[TN_STACK_SCRATCH];
} tn_scratch;

/* Takes all the memory that a run needs, in one block. If there is not enough for so many threads,
 * it takes less, and the run uses fewer. It fails only if there is not enough for one. */
tenon_status tn_prepare(const tn_schedule *schedule, int threads, tn_pool *pool,
                        tn_scratch *scratch);

static inline tenon_status tn_check_parts(const tn_schedule *schedule,
                                          const tn_arguments *arguments) {
    if (arguments->part_count && schedule->is_resliced)
        return tn_fail(TENON_ERROR_MEMORY, "this run needs more slices than its plan has, so it "
                                           "cannot compute just some of the plan's parts");
    return TENON_OK;
}

/* For a schedule that regroups, on a thread whose floating-point exceptions are clear. */
typedef struct tn_range_check {
    unsigned raised; /* gets the overflow and underflow of the operations that regroup */
    bool stops;      /* if there is any, the run ends there */
} tn_range_check;

/* Runs the operations, and gives the scratch back. It fails only if the team's `cancel` says so.
 * That is not asked once an output has been written to, unless `cancel_anytime`. `check` may be
 * NULL. */
tenon_status tn_execute(const tn_schedule *schedule, const tn_arguments *arguments, tn_team *team,
                        bool cancel_anytime, tn_range_check *check, tn_pool *pool,
                        tn_scratch *scratch);

/* The bytes that tn_prepare takes from the pool if it can. */
size_t tn_pooled_bytes(const tn_schedule *schedule, int threads);

#endif
