/* A group: many independent tasks as one operation. A task computes one tensor, by adding up its
 * parts in a fixed order, so workers share out tasks and need no lock. */
#ifndef TENON_SCHEDULE_GROUP_H
#define TENON_SCHEDULE_GROUP_H

#include "kernels/small.h"
#include "schedule/arguments.h"
#include "schedule/schedule.h"

typedef enum tn_site_kind { TN_IN_INPUT, TN_IN_OUTPUT, TN_IN_PLACE, TN_IN_ZERO } tn_site_kind;

/* Where a tensor begins: so many bytes into an input, an output, or a place of the operation. */
typedef struct tn_site {
    tn_site_kind kind;
    int32_t index;
    int64_t offset;
} tn_site;

typedef struct tn_sited_product {
    tn_site input[TN_INPUTS];
    tn_small_strides strides;
} tn_sited_product;

/* Either a routine, which is the schedule of one einsum, or some small products. */
typedef struct tn_part {
    tn_site d;
    const tn_schedule *routine;
    union {
        const tn_site *factors;
        const tn_sited_product *products;
    };
    const tn_scalar *coefficient; /* or NULL for 1 */
    int count;                    /* of the factors or products */
    bool adds;                    /* it is not its task's first */
    /* Of the first small product's inputs and of D: the bytes that are worth prefetching. */
    uint16_t fetch[TN_OPERANDS];
    tn_small_shape shape;
} tn_part;

typedef struct tn_task {
    double start;  /* the estimated cycles of the tasks before it */
    int64_t first; /* part */
} tn_task;

typedef struct tn_group {
    int64_t count;        /* tasks */
    const tn_task *tasks; /* and one more, where the last ends */
    const tn_part *parts;
    /* So many tasks at the start are large enough for a team to work on each. They get smaller. */
    int64_t large;
    const tn_kernels *kernels;
    tn_dtype dtype;
    bool writes_output; /* the call's scalars apply to the tasks that do */
    int64_t worker_bytes;
} tn_group;

/* Runs a schedule in so much scratch. False if it is cancelled. */
typedef bool tn_routine_fn(const tn_schedule *routine, const tn_arguments *arguments, tn_team *team,
                           char *scratch, int64_t bytes);

typedef struct tn_group_run {
    const tn_arguments *arguments; /* with a list of the inputs' addresses */
    char *places[TN_OPERANDS];
    char *buffers;
    int64_t buffer_bytes;
    tn_routine_fn *run_routine;
} tn_group_run;

/* False if it is cancelled. */
bool tn_run_group(const tn_group *group, const tn_group_run *run, tn_team *team);

#endif
