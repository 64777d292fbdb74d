/* The clock by which a host is asked whether to cancel. */
#ifndef TENON_BASE_CLOCK_H
#define TENON_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Nanoseconds of a monotonic clock that is quick to read, and moves in steps of milliseconds. */
static inline int64_t tn_coarse_clock(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
