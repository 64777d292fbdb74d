/* The few instructions that threads need and C cannot name. */
#ifndef TENON_THREADS_CPU_H
#define TENON_THREADS_CPU_H

#include <stdint.h>

/* A thread's floating-point mode is its rounding, flushing of subnormals and trap masks.
 * tn_cpu_relax is the body of a spin loop. */
#if defined(__x86_64__)
#include <xmmintrin.h>

enum { TN_MXCSR_RAISED = 0x3f }; /* the exceptions seen so far, which are no part of the mode */

static inline uint64_t tn_float_mode(void) {
    return _mm_getcsr() & ~(unsigned)TN_MXCSR_RAISED;
}

static inline void tn_set_float_mode(uint64_t mode) {
    _mm_setcsr((_mm_getcsr() & TN_MXCSR_RAISED) | (unsigned)mode);
}

static inline void tn_cpu_relax(void) {
    _mm_pause();
}

#elif defined(__aarch64__)

static inline uint64_t tn_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void tn_set_float_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

/* Most cores run `yield` as a no-op; `isb` pauses about as long as x86's `pause`. */
static inline void tn_cpu_relax(void) {
    __asm__ volatile("isb");
}

#else
#error "Tenon runs on x86-64 and AArch64"
#endif
#endif
