/* What a session's helpers have saved it, and what waiting for them has cost.
 *
 * On a busy machine a helper can lose its core in the middle of an item, or before the barrier that
 * ends a region. The caller then waits for milliseconds, which no short operation wins back. So
 * once the waits have used up the savings, short operations do without helpers for a while. */
#ifndef TENON_THREADS_LEDGER_H
#define TENON_THREADS_LEDGER_H

#include "base/arith.h"

#include <stdatomic.h>
#include <stdbool.h>

enum {
    /* Helpers rest for so many times what they have lost, which bounds their share of the time. */
    TN_REST_PER_LOSS = 6,
    /* Savings count up to this. A lone stall on a quiet machine is shorter, and changes nothing. */
    TN_MOST_SAVED_NANOSECONDS = 24000000,
    /* A longer wait is a stall: a thread has lost its core. On such a machine the savings are
     * overstated, since the caller's own time has gaps too. So a stall counts several times. */
    TN_STALL_NANOSECONDS = 1000000,
    TN_STALL_WEIGHT = 3,
    /* No entry counts for more: the process may have been stopped meanwhile. */
    TN_MOST_LOST_NANOSECONDS = 48000000,
};

/* The time at which the rest ends, in nanoseconds of a monotonic clock. Savings move it into the
 * past. It starts as 0. An entry may get lost beside another thread's. */
typedef atomic_int_fast64_t tn_ledger;

static inline bool tn_helpers_rest(const tn_ledger *ledger, int64_t now) {
    return now < atomic_load_explicit(ledger, memory_order_relaxed);
}

static inline void tn_ledger_enter(tn_ledger *ledger, int64_t now, int64_t saved, int64_t waited) {
    const int64_t end = atomic_load_explicit(ledger, memory_order_relaxed);
    const int64_t earliest = now - TN_REST_PER_LOSS * (int64_t)TN_MOST_SAVED_NANOSECONDS;
    const int64_t weight = waited > TN_STALL_NANOSECONDS ? TN_STALL_WEIGHT : 1;
    const int64_t lost = tn_min(weight * waited - saved, TN_MOST_LOST_NANOSECONDS);
    atomic_store_explicit(ledger, tn_max(end, earliest) + TN_REST_PER_LOSS * lost,
                          memory_order_relaxed);
}

#endif
