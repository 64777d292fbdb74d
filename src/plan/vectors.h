/* Dealing a box's elements into vectors: how each one lies in an operand, and what that costs. */
#ifndef TENON_PLAN_VECTORS_H
#define TENON_PLAN_VECTORS_H

#include "plan/tables.h"

/* No vector crosses from one run of elements into the next. A run's last vector steps back over
 * the one before if `overlap` allows, and is short otherwise. */
typedef struct tn_vectors {
    int lanes;
    int64_t run;
    bool overlap;
} tn_vectors;

/* `row_run` is how many rows of the move that reads the vectors lie side by side in the operand,
 * or 0 if no move reads them. */
tn_table tn_vector_table(tn_arena *arena, const tn_walk *walk, int operand,
                         const tn_vectors *vectors, int64_t row_run);

/* Cycles for each vector that a move reads from an operand, or that is written to one. */
double tn_read_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors, int64_t row_run);
double tn_write_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors);

#endif
