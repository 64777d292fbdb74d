/* A schedule: all that one call does, laid out before anything runs.
 *
 * It is a list of operations over values. An operation is one pass, tiled product, group or visit,
 * or a loop that repeats the operations after it. Workers share out each of the former in turn, or
 * else the iterations of a fused loop. Many threads may run one schedule at once. */
#ifndef TENON_SCHEDULE_SCHEDULE_H
#define TENON_SCHEDULE_SCHEDULE_H

#include "kernels/pass.h"
#include "kernels/target.h"
#include "kernels/tiled.h"
#include "visits/visit.h"

typedef enum tn_value_kind {
    TN_INPUT_VALUE,
    TN_OUTPUT_VALUE,
    TN_CONSTANT_VALUE,
    TN_SCRATCH_VALUE,
    TN_LOCAL_VALUE /* lives within one iteration of a fused loop, in its worker's part of the
                      scratch */
} tn_value_kind;

/* The memory of one tensor. How it is laid out is known to the operations that use it. */
typedef struct tn_value {
    tn_value_kind kind;
    int index;        /* which input or output */
    const void *data; /* of a constant */
    /* The offset is into the input or output. In scratch it is from the start, or from the end if
     * negative, and the value lives from one operation to another, by their numbers. */
    int64_t bytes, offset;
    int first, last;
    /* For placing it. */
    bool prefers_end;
    int turn;
    const struct tn_value *heir; /* what is being written when it dies */
    struct tn_value *below;
} tn_value;

/* Where an operand of an operation begins: so many bytes into a value. */
typedef struct tn_place {
    tn_value *value;
    int64_t offset;
} tn_place;

/* What an operation makes of the call's alpha and beta. X is the pass's or the product's result. */
typedef enum tn_scalars {
    TN_NO_SCALARS,     /* D = X */
    TN_BOTH_SCALARS,   /* D = alpha*X + beta*C */
    TN_BETA_AS_ALPHA,  /* D = beta*X */
    TN_ALPHA_AND_ADDS, /* D = alpha*X + D */
} tn_scalars;

/* The work is under 2^56, and all but a few loops at least double it: those of uneven slices, and a
 * fused one. */
enum { TN_MAX_LOOP_DEPTH = 64 };

/* What makes a loop fused. Its body is a perfect nest of so many `levels` of further loops, and the
 * iterations of the innermost are dealt out to workers, each of which does all operations of an
 * iteration. */
typedef struct tn_fusion {
    int levels;
    /* If not 0, the iterations are dealt into so many splits, whatever the workers. The fused
     * loop's own iteration is then the number of the split, and the first iteration of each does
     * not add. */
    int64_t splits;
    int64_t iterations;   /* of the whole nest */
    int64_t turns;        /* in one iteration, over which the next is prefetched; 0 if it is not */
    const int32_t *steps; /* of a network, by their place in its path */
    int step_count;
} tn_fusion;

typedef struct tn_operation {
    struct tn_operation *next;
    const tn_pass *pass; /* a loop has none of these four */
    const tn_tiled *tiled;
    const struct tn_group *group;
    const tn_visit *visit;
    /* A, B and D, and then a pass's further inputs, or a visit's adjoints. A pass may have no value
     * for B. */
    tn_place *place;
    int places;
    tn_value *c; /* is laid out as D */
    tn_scalars scalars;
    int64_t factor;      /* of X, beside them */
    int32_t coefficient; /* another, by its place in the run's list; or -1 */
    bool starts_step;    /* of a network: the host is asked whether to cancel */
    bool regroups;       /* see tn_schedule */
    bool alone;          /* one worker is faster than several */
    bool by_rounds;      /* the innermost loop's index is the tiled product's round */

    /* For each of the loops around it, the outermost first: the bytes that it moves each operand
     * by. Bit i of `adds` is set if the later iterations of loop i add to D. */
    int depth;
    int64_t *strides;
    uint64_t adds;

    /* In a fused loop: the cache lines of each operand that are fetched an iteration ahead. */
    tn_lines lines[TN_OPERANDS];

    /* Each worker's buffers follow each other from `buffers_offset` on. Values take `held_bytes` of
     * the scratch meanwhile. */
    int64_t worker_bytes, buffers_offset, held_bytes;

    /* A loop makes so many iterations over the operations from the next to `last`. Any other
     * operation is its own last. */
    int64_t first_iteration, iterations;
    struct tn_operation *last;
    const tn_fusion *fusion; /* or NULL */
    int64_t parts; /* in one iteration, if the loop is in the nest that makes them; or else 0 */

    double cycles; /* an estimate, for one worker and one iteration; of a fused loop, for all
                      iterations */
    double flops;  /* of all iterations */
    bool is_product;
    tn_engine engine;
    int number;
    struct tn_operation *previous;
} tn_operation;

static inline bool tn_is_loop(const tn_operation *operation) {
    return !operation->pass && !operation->tiled && !operation->group && !operation->visit;
}

static inline int tn_place_of_input(int input) {
    return input + (input >= TN_D);
}

/* Of a pass or a tiled product. */
static inline bool tn_writes_output(const tn_operation *operation) {
    return operation->place[TN_D].value && operation->place[TN_D].value->kind == TN_OUTPUT_VALUE;
}

static inline int tn_fused_workers(const tn_operation *loop, int limit) {
    const tn_fusion *fusion = loop->fusion;
    return tn_workers_for(loop->cycles, fusion->splits ? fusion->splits : fusion->iterations,
                          limit);
}

/* The buffers of as many of these threads as it has work for. It is no plain loop. */
static inline int64_t tn_buffer_bytes(const tn_operation *operation, int threads) {
    if (operation->tiled)
        return tn_tiled_scratch(operation->tiled, threads);
    if (operation->group)
        return operation->worker_bytes * tn_workers_for(operation->cycles, threads, threads);
    return operation->worker_bytes * (operation->pass ? tn_pass_workers(operation->pass, threads)
                                                      : tn_fused_workers(operation, threads));
}

/* The next operation that is not within this one, if that is a fused loop. */
static inline tn_operation *tn_next_shared(const tn_operation *operation) {
    return (operation->fusion ? operation->last : operation)->next;
}

typedef struct tn_schedule {
    tn_operation *first, *last; /* NULL if there is nothing to do */
    int64_t least_scratch;      /* bytes, with one worker */
    bool scratch_grows;         /* with more workers */
    bool uses_blas;
    bool could_halve;     /* its work, if two inputs were one array */
    bool is_resliced;     /* for lack of memory, so it has other parts than its plan */
    int64_t parts;        /* 0 if it has no slices */
    int materializations; /* inputs that are copied whole */
    double cycles, flops;
    const tn_operation *main; /* the one that does most of the work */

    /* It has intermediates that the expression does not ask for, and which may leave the range of
     * their dtype though the result does not: products of some factors, or sums of one. */
    bool regroups;
    bool regroups_late;               /* after it has begun to write the output */
    const tn_operation *first_writer; /* of the output, or the outermost loop around that */
} tn_schedule;

#endif
