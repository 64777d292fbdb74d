/* Fatal errors, memory and pseudo-random numbers. */
#ifndef TENON_BENCH_UTIL_H
#define TENON_BENCH_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Both print one line and exit: `fail` with status 1, and `refuse`, for bad input, with status 2.
 * `where` names the input's file and line, or is NULL. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void refuse(const char *where, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces the status line if stderr is a terminal; "" clears it. */
void show_progress(const char *text);

/* These never return NULL. A buffer is aligned for vectors and, if large, lies in huge pages. */
void *new_buffer(size_t bytes);
void *resize(void *memory, size_t bytes);

/* Consecutive inputs give unrelated outputs. */
static inline uint64_t scramble(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

#endif
