/* Running a schedule: first all that can fail, then the arithmetic. */
#ifndef TENON_SCHEDULE_EXECUTE_H
#define TENON_SCHEDULE_EXECUTE_H

#include "pool/pool.h"
#include "schedule/schedule.h"

/* The data of one run. No input that is read after the output's first write overlaps the output,
 * unless it is the output's own view and each element is read for itself alone. */
typedef struct tn_arguments {
    /* The address of element 0 of each input, or else the checked operands that have them. */
    const void *const *inputs;
    const tenon_operand *const *operands;
    void *output;
    tn_scalar alpha, beta;
} tn_arguments;

static inline const void *tn_input_address(const tn_arguments *arguments, int input) {
    if (arguments->inputs)
        return arguments->inputs[input];
    const DLTensor *tensor = arguments->operands[input]->tensor;
    return tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL;
}

/* Scratch up to this size lies on the stack, which spares a small call the pool. */
enum { TN_STACK_SCRATCH = 8192 };

typedef struct tn_scratch {
    char *start;
    int64_t bytes;
    _Alignas(TN_CACHE_LINE) char stack[TN_STACK_SCRATCH];
} tn_scratch;

/* Takes all the memory that a run needs, in one block. If there is not enough for so many threads,
 * it takes less, and the run uses fewer. It fails only if there is not enough for one. */
tenon_status tn_prepare(const tn_schedule *schedule, int threads, tn_pool *pool,
                        tn_scratch *scratch);

/* Runs the operations, and gives the scratch back. It fails only if the team's `cancel` says so.
 * That is not asked once the output has been written to, unless `cancel_anytime`. */
tenon_status tn_execute(const tn_schedule *schedule, const tn_arguments *arguments, tn_team *team,
                        bool cancel_anytime, tn_pool *pool, tn_scratch *scratch);

/* The bytes that tn_prepare takes from the pool if it can. */
size_t tn_pooled_bytes(const tn_schedule *schedule, int threads);

#endif
