/* The loops around a cache block.
 *
 * Every operation cuts its tensors into cache blocks, with a block size along each axis. Blocks
 * have the same shape, so one set of offset tables serves them all, but for those at the far edge
 * of an axis that its size does not divide. Each combination of such edges is a variant, with
 * tables of its own. */
#ifndef TENON_KERNELS_LOOPS_H
#define TENON_KERNELS_LOOPS_H

#include "base/scalar.h"

/* The operands of an operation. C, where there is one, has the layout of D. */
enum { TN_A, TN_B, TN_D, TN_OPERANDS };
enum { TN_INPUTS = 2 };

/* Groups of axes: batch, rows (of A and D), columns (of B and D), and the sum. */
enum { TN_G, TN_M, TN_N, TN_K, TN_GROUPS };

typedef struct tn_loop {
    int64_t count;
    const int64_t *stride; /* bytes, in each operand */
    int edge;              /* the variant's bit for the last iteration, or 0 */
} tn_loop;

typedef struct tn_loops {
    int64_t blocks;
    int depth;
    const tn_loop *loop; /* innermost first */
} tn_loops;

/* Sets a block's offset in so many operands, and returns its variant. */
static inline int tn_locate(const tn_loops *loops, int64_t block, int operands, int64_t *offset) {
    int variant = 0;
    for (int i = 0; i < operands; i++)
        offset[i] = 0;
    for (const tn_loop *loop = loops->loop; loop < loops->loop + loops->depth; loop++) {
        const int64_t outer = block < loop->count ? 0 : block / loop->count;
        const int64_t index = block - outer * loop->count;
        block = outer;
        variant |= index == loop->count - 1 ? loop->edge : 0;
        for (int i = 0; i < operands; i++)
            offset[i] += index * loop->stride[i];
    }
    return variant;
}

/* The data of one operation: D = alpha*A*B + beta*C. */
typedef struct tn_operands {
    const char *a, *b, *c;
    char *d;
    tn_scalar alpha, beta;
    struct tn_ahead *ahead; /* what the next iteration of a fused loop will need, or NULL */
} tn_operands;

#endif
