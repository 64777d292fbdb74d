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
} tn_vectors;

/* `row_stretch` is how many rows of the move that reads the vectors lie side by side in the
 * operand, or 0 if no move reads them. */
tn_table tn_vector_table(tn_arena *arena, const tn_walk *walk, int operand,
                         const tn_vectors *vectors, int64_t row_stretch);

/* Cycles for each vector that a move reads from an operand, or that is written to one. */
double tn_read_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors,
                      int64_t row_stretch);
double tn_write_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors);

#endif
