/* The few instructions that threads need and C cannot name. */
#ifndef TENON_THREADS_CPU_H
#define TENON_THREADS_CPU_H

#include <stdint.h>

/* A thread's floating-point mode is its rounding, flushing of subnormals and trap masks.
 * Its exceptions are those of the four below that its arithmetic has raised since they were last
 * cleared. tn_cpu_relax is the body of a spin loop. */
#if defined(__x86_64__)
#include <xmmintrin.h>

enum { TN_INVALID = 1, TN_DIVISION_BY_ZERO = 4, TN_OVERFLOW = 8, TN_UNDERFLOW = 16 };
enum { TN_MXCSR_RAISED = 0x3f }; /* the exceptions seen so far, which are no part of the mode */

static inline unsigned tn_float_status(void) {
    return _mm_getcsr();
}

static inline void tn_set_float_status(unsigned status) {
    _mm_setcsr(status);
}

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

enum { TN_INVALID = 1, TN_DIVISION_BY_ZERO = 2, TN_OVERFLOW = 4, TN_UNDERFLOW = 8 };

static inline unsigned tn_float_status(void) {
    uint64_t status;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
    return (unsigned)status;
}

static inline void tn_set_float_status(unsigned status) {
    __asm__ volatile("msr fpsr, %0" : : "r"((uint64_t)status) : "memory");
}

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

enum {
    TN_OUT_OF_RANGE = TN_OVERFLOW | TN_UNDERFLOW,
    TN_EXCEPTIONS = TN_OUT_OF_RANGE | TN_INVALID | TN_DIVISION_BY_ZERO
};

static inline unsigned tn_exceptions(void) {
    return tn_float_status() & TN_EXCEPTIONS;
}

/* Returns those that there were. It never traps. Writing is slow, and seldom needed. */
static inline unsigned tn_swap_exceptions(unsigned exceptions) {
    const unsigned status = tn_float_status(), old = status & TN_EXCEPTIONS;
    if (old != exceptions)
        tn_set_float_status(status ^ old ^ exceptions);
    return old;
}

static inline void tn_raise_exceptions(unsigned exceptions) {
    if (exceptions)
        tn_set_float_status(tn_float_status() | exceptions);
}

#endif
