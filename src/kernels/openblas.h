/* OpenBLAS as a well-behaved guest: opened on first need, and called on one thread at a time. */
#ifndef TENON_KERNELS_OPENBLAS_H
#define TENON_KERNELS_OPENBLAS_H

#include "base/dtype.h"
#include <stdint.h>

typedef enum tn_blas_op { TN_BLAS_PLAIN, TN_BLAS_TRANSPOSE, TN_BLAS_ADJOINT } tn_blas_op;

/* C = op(A)*op(B), column-major. Every size is below 2^31. */
typedef struct tn_gemm {
    tn_dtype dtype;
    tn_blas_op op_a, op_b;
    int64_t m, n, k, lda, ldb, ldc;
    const void *a, *b;
    void *c;
} tn_gemm;

/* Opens OpenBLAS if no earlier call has. False if it is missing or unsafe to use in this process.
 */
bool tn_openblas_open(void);

/* Its name for the kernels that it runs; NULL until it is open. */
const char *tn_openblas_core(void);

/* How its kernels of this name suit this CPU: they need instructions that it lacks (or the name is
 * NULL), leave its vector units idle, or use them. */
typedef enum tn_blas_fit { TN_BLAS_UNUSABLE, TN_BLAS_FALLBACK, TN_BLAS_TUNED } tn_blas_fit;
tn_blas_fit tn_openblas_fit(const char *name);

/* One GEMM on the calling thread alone, after tn_openblas_open has succeeded. */
void tn_openblas_gemm(const tn_gemm *gemm);

#endif
