/* Products of an array with itself whose result is symmetric or Hermitian. Half of it is computed,
 * and passes mirror that. */
#ifndef TENON_PLAN_LOWER_SYMMETRY_H
#define TENON_PLAN_LOWER_SYMMETRY_H

#include "plan/blocking/blocking.h"

typedef struct tn_symmetry {
    uint8_t twin[TN_NEST_RANK]; /* for each axis: a row's column, a column's row, or else itself */
    int axis;                   /* the row axis that tn_half calls i */
    tn_half half;
} tn_symmetry;

/* Whether the result would be so if A and B began at one address, and that would save time. */
bool tn_find_symmetry(const tn_nest *nest, const tn_choice *choice, tn_symmetry *symmetry);

/* The part that is left out is mirrored in squares along the diagonal, whose sides double from the
 * grain on. This makes the nest for the whole squares of one side, or for the one that the edge
 * cuts. Both its A and its D lie in the product's D. False if there is no such square. */
bool tn_mirror_nest(const tn_nest *product, const tn_symmetry *symmetry, int64_t side, bool cut,
                    tn_nest *mirror);

#endif
