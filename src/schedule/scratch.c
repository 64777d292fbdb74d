/* Values are stacked up from both ends of the block, and the workers' buffers lie in between. An
 * operation reads from one end and writes to the other. In a tree of products the values at each
 * end then die in the reverse order of their birth, so no hole is left, and the block is as large
 * as the most that is alive at once. In other graphs a dead value waits for those above it. */
#include "schedule/scratch.h"

/* The value behind an operand, if it is in scratch. */
static tn_value *scratch_value(const tn_operation *operation, int operand) {
    tn_value *value = operation->place[operand].value;
    return value && value->kind == TN_SCRATCH_VALUE ? value : NULL;
}

/* Going backwards, the first operation to use a value is its last reader. */
static void find_lifetimes(const tn_schedule *schedule) {
    for (const tn_operation *operation = schedule->last; operation;
         operation = operation->previous) {
        for (int operand = TN_D; operand >= 0; operand--) {
            tn_value *value = scratch_value(operation, operand);
            if (value && !value->last) {
                value->last = operation->number;
                value->at_end = !operation->place[TN_D].value->at_end;
            }
            if (value)
                value->first = operation->number;
        }
    }
}

/* Calls `visit` on the scratch values of an operation, or of a loop's whole body. */
static void visit_values(const tn_operation *operation,
                         void (*visit)(tn_value *value, const tn_operation *operation,
                                       tn_value **tops),
                         tn_value **tops) {
    for (const tn_operation *part = operation; part != operation->last->next; part = part->next)
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            if (scratch_value(part, operand))
                visit(scratch_value(part, operand), operation, tops);
}

/* A value that a loop shares with what comes before or after it lives through all its passes. */
static void keep_through_loop(tn_value *value, const tn_operation *loop, tn_value **tops) {
    (void)tops;
    if (value->first <= loop->number || value->last > loop->last->number) {
        value->first = (int)tn_min(value->first, loop->number);
        value->last = (int)tn_max(value->last, loop->last->number);
    }
}

/* The bytes from its end of the block to the far side of a value, which may be NULL. */
static int64_t height(const tn_value *top) {
    if (!top)
        return 0;
    return tn_min(top->at_end ? -top->offset : top->offset + top->bytes, TN_TOO_MANY_BYTES);
}

static void place_if_born(tn_value *value, const tn_operation *operation, tn_value **tops) {
    if (value->first != operation->number)
        return;
    value->first = 0; /* once is enough */
    value->below = tops[value->at_end];
    value->offset = value->at_end ? -height(value->below) - value->bytes : height(value->below);
    tops[value->at_end] = value;
}

void tn_place_scratch(tn_schedule *schedule) {
    tn_value *tops[2] = {NULL, NULL}; /* of the stacks at the start and at the end */
    find_lifetimes(schedule);
    for (const tn_operation *loop = schedule->first; loop; loop = loop->next)
        if (tn_is_loop(loop))
            visit_values(loop, keep_through_loop, tops);
    for (tn_operation *operation = schedule->first; operation; operation = operation->next) {
        for (int end = 0; end < 2; end++)
            while (tops[end] && tops[end]->last < operation->number)
                tops[end] = tops[end]->below;
        visit_values(operation, place_if_born, tops);
        operation->buffers_offset = height(tops[0]);
        operation->held_bytes = height(tops[0]) + height(tops[1]);
        schedule->least_scratch =
            tn_max(schedule->least_scratch, operation->held_bytes + operation->worker_bytes);
        schedule->scratch_grows |= operation->worker_bytes > 0 && !operation->alone;
    }
}

int64_t tn_scratch_for(const tn_schedule *schedule, int threads) {
    int64_t most = schedule->least_scratch;
    if (!schedule->scratch_grows || threads == 1)
        return most;
    for (const tn_operation *operation = schedule->first; operation; operation = operation->next) {
        if (!operation->worker_bytes || operation->alone)
            continue;
        const int workers = operation->map ? tn_map_workers(operation->map, threads)
                                           : tn_tiled_workers(operation->tiled, threads);
        most = tn_max(most, operation->held_bytes + workers * operation->worker_bytes);
    }
    return most;
}
