/* Integer helpers. */
#ifndef TENON_BASE_ARITH_H
#define TENON_BASE_ARITH_H

#include <stdint.h>

enum { TN_CACHE_LINE = 64 };

static inline int64_t tn_min(int64_t x, int64_t y) {
    return x < y ? x : y;
}

static inline int64_t tn_max(int64_t x, int64_t y) {
    return x > y ? x : y;
}

static inline int64_t tn_abs(int64_t x) {
    return x < 0 ? -x : x;
}

/* For qsort and bsearch, on int64_t or on structs that begin with one. */
static inline int tn_compare_int64(const void *x, const void *y) {
    const int64_t first = *(const int64_t *)x, second = *(const int64_t *)y;
    return (first > second) - (first < second);
}

/* For x >= 0 and y > 0. */
static inline int64_t tn_ceil_div(int64_t x, int64_t y) {
    return x / y + (x % y != 0);
}

static inline int64_t tn_round_up(int64_t x, int64_t multiple) {
    return tn_ceil_div(x, multiple) * multiple;
}

/* Where share `index` starts when `total` things are dealt into `shares` even, contiguous shares.
 */
static inline int64_t tn_share_start(int64_t total, int64_t shares, int64_t index) {
    return total / shares * index + total % shares * index / shares;
}

#endif
