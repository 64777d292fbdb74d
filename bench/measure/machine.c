/* Measures the FMA peak and the bandwidth, with the widest vectors that the CPU has. */
#include "measure/machine.h"

#include "base/memory.h"
#include "kernels/features.h"
#include "measure/timing.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon.h>

#if defined(__x86_64__)
#include <immintrin.h>

#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx512f")))
#define VECTOR __m512d
#define FMA _mm512_fmadd_pd
#define CHAINS 24
#include "measure/machine.inc"

#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR __m256d
#define FMA _mm256_fmadd_pd
#define CHAINS 12
#include "measure/machine.inc"

#define BASIC_UNIT "sse2"
#define VECTOR __m128d
#define FMA(a, b, c) ((a) * (b) + (c))
#define CHAINS 14
#else
#include <arm_neon.h>

#define BASIC_UNIT "neon"
#define VECTOR float64x2_t
#define FMA(a, b, c) vfmaq_f64(a, b, c) /* the same work, with the chain in the addend */
#define CHAINS 24
#endif

#define NAME(name) name##_basic
#define TARGET
#include "measure/machine.inc"

static const struct {
    const char *name;
    double (*spin)(int passes);
    void (*sweep)(const void *from, void *to, size_t bytes);
} units[] = {
    {BASIC_UNIT, spin_basic, sweep_basic},
#if defined(__x86_64__)
    {"avx2", spin_avx2, sweep_avx2},
    {"avx512", spin_avx512, sweep_avx512},
#endif
};

/* A run of either probe lasts about a millisecond or more, which dwarfs waking the threads. */
enum { SPIN_PASSES = 500000, SWEEP_BYTES = 32 << 20, LEAST_BYTES = 16 << 10, PAGE = 4096 };
#define PEAK_SECONDS 0.15
#define BANDWIDTH_SECONDS 0.04

typedef struct probe {
    int threads;
    double flops; /* done by one run */
    char *data;   /* for each thread, x and then y */
    size_t bytes; /* of one thread's x */
    size_t passes;
} probe;

vector_unit widest_unit(void) {
    if (tn_cpu_has(TN_CPU_AVX512))
        return UNIT_AVX512;
    if (tn_cpu_has(TN_CPU_AVX2))
        return UNIT_AVX2;
    return UNIT_BASIC;
}

const char *widest_unit_name(void) {
    return units[widest_unit()].name;
}

const char *cpu_name(void) {
    static char name[128] = "unnamed CPU";
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (file) {
        char line[256];
        while (fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", name) != 1)
            continue;
        fclose(file);
    }
    return name;
}

static void run_spin(void *context) {
    probe *p = context;
    double flops = 0;
#pragma omp parallel num_threads(p->threads) reduction(+ : flops)
    flops += units[widest_unit()].spin(SPIN_PASSES);
    p->flops = flops;
}

double peak_flops(int threads) {
    static double known[TENON_MAX_THREADS + 1];
    if (known[threads] == 0) {
        probe p = {.threads = threads};
        job j = {.run = run_spin, .context = &p};
        time_jobs(&j, 1, PEAK_SECONDS);
        known[threads] = p.flops / j.seconds;
    }
    return known[threads];
}

static void run_sweep(void *context) {
    const probe *p = context;
#pragma omp parallel for num_threads(p->threads) schedule(static)
    for (int thread = 0; thread < p->threads; thread++) {
        char *x = p->data + 2 * p->bytes * (size_t)thread;
        for (size_t pass = 0; pass < p->passes; pass++)
            units[widest_unit()].sweep(x, x + p->bytes, p->bytes);
    }
}

static double measure_bandwidth(int threads, size_t bytes) {
    probe p = {.threads = threads, .bytes = (bytes / 2 / (size_t)threads + PAGE - 1) / PAGE * PAGE};
    p.passes = (SWEEP_BYTES + p.bytes - 1) / p.bytes;
    p.data = new_buffer(2 * p.bytes * (size_t)threads);
    /* Each thread touches its pages first, which puts them on its NUMA node. */
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; thread++)
        memset(p.data + 2 * p.bytes * (size_t)thread, 0, 2 * p.bytes);
    job j = {.run = run_sweep, .context = &p};
    time_jobs(&j, 1, BANDWIDTH_SECONDS);
    free(p.data);
    return 3.0 * (double)(p.bytes * p.passes) * threads / j.seconds;
}

double bandwidth(int threads, double bytes) {
    static double known[TENON_MAX_THREADS + 1][32];
    int power = ilogb(fmin(fmax(bytes, LEAST_BYTES), MEMORY_BYTES));
    if (known[threads][power] == 0)
        known[threads][power] = measure_bandwidth(threads, (size_t)1 << power);
    /* A budget allows fewer threads, and on a busy machine one may be faster than several. */
    return threads == 1 ? known[1][power] : fmax(known[threads][power], bandwidth(1, bytes));
}
