/* The baseline's permutation: y = alpha*x + beta*y, in cache-sized tiles, on OpenMP threads. */
#ifndef TENON_BENCH_PERMUTE_H
#define TENON_BENCH_PERMUTE_H

#include "measure/workload.h"

typedef struct permutation permutation;

/* x has the labels of y, or some of them. Free the result with free. */
permutation *new_permutation(const bench_case *c, const view *x, const view *y, tenon_scalar alpha,
                             tenon_scalar beta);
void run_permutation(const permutation *p, int threads);

/* Whether both sides are one stretch in the same order, which cblas_?axpby then handles. */
bool is_contiguous(const permutation *p);

/* Lists `labels` from the fastest to the slowest in `v`, and returns how many there are. */
int order_labels(const view *v, label_set labels, int *order);

#endif
