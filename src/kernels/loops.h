/* The loops around a box.
 *
 * Every engine cuts its tensors into boxes: a block of each axis. Boxes have the same shape, so one
 * set of offset tables serves them all, but for those at the far edge of an axis that its block
 * does not divide. Each combination of such edges is a variant, with tables of its own. */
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
    int64_t boxes;
    int depth;
    const tn_loop *loop; /* innermost first */
} tn_loops;

typedef struct tn_spot {
    int64_t offset[TN_OPERANDS];
    int variant;
} tn_spot;

static inline tn_spot tn_locate(const tn_loops *loops, int64_t box) {
    tn_spot spot = {{0}, 0};
    for (int level = 0; level < loops->depth; level++) {
        const tn_loop *loop = &loops->loop[level];
        int64_t index = box;
        if (box < loop->count) {
            box = 0;
        } else {
            index = box % loop->count;
            box /= loop->count;
        }
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            spot.offset[operand] += index * loop->stride[operand];
        spot.variant |= index == loop->count - 1 ? loop->edge : 0;
    }
    return spot;
}

/* The data of one operation: D = alpha*A*B + beta*C, with no B in a map. */
typedef struct tn_operands {
    const char *a, *b, *c;
    char *d;
    tn_scalar alpha, beta;
    struct tn_ahead *ahead; /* what the next pass of a fused loop will need, or NULL */
} tn_operands;

/* Below this many cycles of work for each, another worker can cost more than it saves: cores that
 * share no cache take some microseconds to hand a task and its data over. */
enum { TN_CYCLES_PER_WORKER = 20000 };

static inline int tn_workers_for(double cycles, int64_t items, int limit) {
    if (limit == 1 || cycles < 2 * TN_CYCLES_PER_WORKER)
        return 1;
    const double worthwhile = cycles / TN_CYCLES_PER_WORKER;
    const int workers = worthwhile < limit ? (int)worthwhile : limit;
    return items < workers ? (int)items : workers;
}

#endif
