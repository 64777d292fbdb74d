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
    int64_t stride[TN_OPERANDS]; /* bytes */
    int edge;                    /* the variant's bit for the last iteration, or 0 */
} tn_loop;

typedef struct tn_loops {
    int64_t blocks;
    int depth;
    const tn_loop *loop; /* innermost first */
} tn_loops;

typedef struct tn_spot {
    int64_t offset[TN_OPERANDS];
    int variant;
} tn_spot;

/* Takes a loop's index off the number of a block, and notes in `variant` if that is its edge. */
static inline int64_t tn_next_index(const tn_loop *loop, int64_t *block, int *variant) {
    int64_t index = *block;
    if (index < loop->count) {
        *block = 0;
    } else {
        index %= loop->count;
        *block /= loop->count;
    }
    *variant |= index == loop->count - 1 ? loop->edge : 0;
    return index;
}

static inline tn_spot tn_locate(const tn_loops *loops, int64_t block) {
    tn_spot spot = {{0}, 0};
    for (int level = 0; level < loops->depth; level++) {
        const tn_loop *loop = &loops->loop[level];
        const int64_t index = tn_next_index(loop, &block, &spot.variant);
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            spot.offset[operand] += index * loop->stride[operand];
    }
    return spot;
}

/* The data of one operation: D = alpha*A*B + beta*C. */
typedef struct tn_operands {
    const char *a, *b, *c;
    char *d;
    tn_scalar alpha, beta;
    struct tn_ahead *ahead; /* what the next iteration of a fused loop will need, or NULL */
} tn_operands;

#endif
