/* Dealing a box's elements into vectors: how each one lies in an operand, and what that costs. */
#ifndef TENON_PLAN_TABLES_VECTORS_H
#define TENON_PLAN_TABLES_VECTORS_H

#include "plan/tables/tables.h"

/* No vector crosses from one stretch of elements into the next. A stretch's last vector overlaps
 * the one before if `overlap` allows, and is short otherwise. */
typedef struct tn_vectors {
    int lanes;
    int64_t stretch;
    bool overlap;
    /* If above 1, the vectors lie in a pattern that recurs after so many. A table then lists them
     * out of turn, so that TN_ALIKE_VECTORS of one form follow each other. */
    int period;
} tn_vectors;

enum { TN_ALIKE_VECTORS = 32 };

/* After how many of a walk's vectors their forms recur in any operand. 0 if that is too late, or
 * if no vector crosses from one index of the last axis to the next, which then had better be a row.
 */
int tn_vector_period(const tn_walk *walk, const tn_vectors *vectors);

/* `row_stretch` is how many rows of the move that reads the vectors lie side by side in the
 * operand, or 0 if no move reads them. */
tn_table tn_vector_table(tn_arena *arena, const tn_walk *walk, int operand,
                         const tn_vectors *vectors, int64_t row_stretch);

/* Returns a table's vectors, less most of those that it lists again. The table becomes that
 * of a panel which holds them side by side. */
tn_table tn_drop_repeats(tn_arena *arena, tn_table *table, int64_t vector_bytes);

/* Cycles for each vector that a move reads from an operand, or that is written to one. */
double tn_read_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors,
                      int64_t row_stretch);
double tn_write_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors);

/* The same for a factor that is read where it lies. Infinite unless all of a period's vectors lie
 * near. */
double tn_near_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors);

#endif
