/* The loops around a box.
 *
 * Every engine cuts its tensors into boxes: a block of each axis. Boxes have the same shape, so one
 * set of offset tables serves them all, but for those at the far edge of an axis that its block
 * does not divide. Each combination of such edges is a variant, with tables of its own. */
#ifndef TENON_KERNELS_LOOPS_H
#define TENON_KERNELS_LOOPS_H

#include "tenon.h"

/* The operands of a step. C, where there is one, has the layout of D. */
enum { TN_A, TN_B, TN_D, TN_STEP_OPERANDS };

typedef struct tn_loop {
    int64_t count;
    int64_t step[TN_STEP_OPERANDS]; /* bytes */
    int edge;                       /* the variant's bit for the last iteration, or 0 */
} tn_loop;

typedef struct tn_loops {
    int64_t boxes;
    int depth;
    const tn_loop *loop; /* innermost first */
} tn_loops;

typedef struct tn_spot {
    int64_t offset[TN_STEP_OPERANDS];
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
        for (int operand = 0; operand < TN_STEP_OPERANDS; operand++)
            spot.offset[operand] += index * loop->step[operand];
        spot.variant |= index == loop->count - 1 ? loop->edge : 0;
    }
    return spot;
}

/* The data of one step: D = alpha*A*B + beta*C, with no B in a map. */
typedef struct tn_step_data {
    const char *a, *b, *c;
    char *d;
    tenon_scalar alpha, beta;
} tn_step_data;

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
