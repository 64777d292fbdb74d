/* OpenBLAS on the kernels made for this CPU, as the baseline. */
#ifndef TENON_BENCH_BLAS_H
#define TENON_BENCH_BLAS_H

#include "cases/case.h"

/* One of the strides is 1, and the other is a valid leading dimension. */
typedef struct matrix {
    char *data;
    int rows, columns;
    int row_stride, column_stride;
} matrix;

/* A scalar in the form that the routines of one dtype take. */
typedef union blas_scalar {
    float f32[2];
    double f64[2];
} blas_scalar;

/* Call it before Tenon can open OpenBLAS, since it may have to load the library twice. */
void open_blas(void);

/* Whether there is a baseline; the functions after blas_description need one. */
bool blas_usable(void);
/* The version and the kernels, or why there is no baseline. */
const char *blas_description(void);

blas_scalar to_blas_scalar(dtype type, tenon_scalar x);
void blas_set_threads(int threads);

/* c = alpha*a*b + beta*c for a column-major c: by GEMV if c is a vector, else by GEMM. */
void blas_product(dtype type, const blas_scalar *alpha, const matrix *a, const matrix *b,
                  const blas_scalar *beta, const matrix *c);
void blas_axpby(dtype type, int count, const blas_scalar *alpha, const void *x,
                const blas_scalar *beta, void *y);

/* c = a*b for compact column-major float64 matrices of order n: cblas_dgemm and nothing else. */
void blas_dgemm(int n, const double *a, const double *b, double *c);

#endif
