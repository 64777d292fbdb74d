/* Dealing a block's elements into vectors: how each one lies in an operand, and what that costs. */
#ifndef TENON_PLAN_TABLES_VECTORS_H
#define TENON_PLAN_TABLES_VECTORS_H

#include "kernels/program.h"
#include "plan/model/prices.h"
#include "plan/tables/tables.h"

/* No vector crosses from one run of elements into the next. A run's last vector overlaps
 * the one before if `overlap` allows, and is short otherwise. */
typedef struct tn_vectors {
    int lanes;
    int64_t run;
    bool overlap;
    /* If above 1, the vectors lie in a pattern that recurs after so many. */
    int period;
} tn_vectors;

/* After how many of a walk's vectors their forms recur in any operand. 0 if that is too late, or
 * if no vector crosses from one index of the last axis to the next, which then had better be a row.
 */
int tn_vector_period(const tn_walk *walk, const tn_vectors *vectors);

/* `row_run` is how many rows of the pass that reads the vectors lie side by side in the
 * operand, or 0 if no pass reads them. */
tn_table tn_vector_table(tn_arena *arena, const tn_walk *walk, int operand,
                         const tn_vectors *vectors, int64_t row_run);

/* Whether the vectors are best read 16 bytes' worth of rows at a time. */
bool tn_is_transposed(const tn_walk *walk, int operand, const tn_vectors *vectors, int64_t row_run);

/* How most of an operand's vectors are read, and the mean cycles for each. */
typedef struct tn_reading {
    tn_access access;
    double cycles;
} tn_reading;

tn_reading tn_choose_reading(const tn_prices *prices, const tn_walk *walk, int operand,
                             const tn_vectors *vectors, int64_t row_run);

/* For each vector, beyond what a whole one takes. */
double tn_write_cycles(const tn_prices *prices, const tn_walk *walk, int operand,
                       const tn_vectors *vectors);

#endif
