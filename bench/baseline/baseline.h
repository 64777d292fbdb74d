/* The baseline: a case computed the usual way, by permuting into matrices and calling OpenBLAS. */
#ifndef TENON_BENCH_BASELINE_H
#define TENON_BENCH_BASELINE_H

#include "measure/workload.h"

typedef struct baseline baseline;

/* What the job call_baseline works on. */
typedef struct baseline_call {
    const baseline *b;
    int threads;
} baseline_call;

/* Decides and allocates everything, so that a run only computes. NULL if there is no usable
 * OpenBLAS or the case is beyond its 32-bit sizes. */
baseline *new_baseline(const workload *w);
void free_baseline(baseline *b);

/* "axpby", "permute", "gemm" or "permute+gemm". */
const char *baseline_name(const baseline *b);

void call_baseline(void *context);

#endif
