/* Products in which each element has an exponent of its own: the last resort, where the elements of
 * one tensor lie too far apart for any one scale. */
#ifndef TENON_VISITS_WIDE_H
#define TENON_VISITS_WIDE_H

#include "visits/visit.h"

/* D is of TN_WIDE. A and B have that or any dtype with arithmetic. */
tn_visit_fn tn_multiply_wide;

/* The exponent of the largest finite element, or 0. */
int64_t tn_largest_exponent(const tn_wide *elements, int64_t count);

/* Overwrites the elements with those of float64 or complex128, times 2^exponent. */
void tn_narrow(tn_wide *elements, int64_t count, tn_dtype dtype, int64_t exponent);

#endif
