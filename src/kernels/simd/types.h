/* The vector types of one ISA and dtype. The build sets REAL_BYTES, PARTS (2 if complex) and
 * INTEGER, and the ISA's header sets VECTOR_BYTES before it includes this one. */
#ifndef TENON_KERNELS_SIMD_TYPES_H
#define TENON_KERNELS_SIMD_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef IN_SEMIRING
#define IN_SEMIRING 0 /* other than the ordinary one */
#endif

/* Rolled kernels give the same results, slowly, and compile in a tenth of the time. Sanitizers need
 * them: unrolled for every shape, and then instrumented, the kernels take half an hour. */
#ifdef TN_ROLLED_KERNELS
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

/* For a loop whose count is a constant once its function is inlined. Given a number, Clang would
 * unroll by that before it knows the count, and take five times as long to compile. */
#if defined(TN_ROLLED_KERNELS)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#if INTEGER && REAL_BYTES == 4
typedef uint32_t real;
#elif INTEGER
typedef uint64_t real;
#elif REAL_BYTES == 4
typedef float real;
#else
typedef double real;
#endif

/* The macro completes the name of an x86 intrinsic. */
#if REAL_BYTES == 4
typedef int32_t real_bits;
#define OF_REALS(name) name##_ps
#else
typedef int64_t real_bits;
#define OF_REALS(name) name##_pd
#endif

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef real_bits vec_bits __attribute__((vector_size(VECTOR_BYTES)));

typedef int32_t vec_words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vec_unsigned_words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t packet __attribute__((vector_size(VECTOR_BYTES == 64 ? 32 : 16)));

/* 16 bytes of a vector: shuffles within one are cheap on every ISA. */
typedef real lane128 __attribute__((vector_size(16)));

#define REALS (VECTOR_BYTES / REAL_BYTES)
enum {
    ELEMENT_BYTES = REAL_BYTES * PARTS,
    LANES = VECTOR_BYTES / ELEMENT_BYTES,
    LANES128 = VECTOR_BYTES / 16,
    REALS_IN_128 = 16 / REAL_BYTES,
    ELEMENTS_IN_128 = 16 / ELEMENT_BYTES
};

/* f(i) for each real of a vector. */
#if REALS == 2
#define EACH_REAL(f) f(0), f(1)
#elif REALS == 4
#define EACH_REAL(f) f(0), f(1), f(2), f(3)
#elif REALS == 8
#define EACH_REAL(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define EACH_REAL(f)                                                                               \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), \
        f(15)
#endif

/* Real i of the result is real f(i) of x followed by y. */
#ifdef __clang__
#define SHUFFLE(x, y, f) __builtin_shufflevector(x, y, EACH_REAL(f))
#else
#define SHUFFLE(x, y, f) __builtin_shuffle(x, y, (vec_bits){EACH_REAL(f)})
#endif

/* Stores the first `bytes` of x: 0, 4, 8 or 12. */
INLINE void lane128_store_first(char *to, lane128 x, int bytes) {
    typedef int32_t words __attribute__((vector_size(16)));
    typedef int64_t halves __attribute__((vector_size(16)));
    if (bytes & 8) {
        const int64_t half = ((halves)x)[0];
        memcpy(to, &half, 8);
    }
    if (ELEMENT_BYTES == 4 && (bytes & 4)) {
        const int32_t word = bytes & 8 ? ((words)x)[2] : ((words)x)[0];
        memcpy(to + (bytes & 8), &word, 4);
    }
}

#endif
