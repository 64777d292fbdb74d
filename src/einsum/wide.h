/* An expression's product in long double, whose exponent has 15 bits: the last resort where an
 * intermediate leaves the range of double. It takes the plan's steps and slices, with plain loops.
 */
#ifndef TENON_EINSUM_WIDE_H
#define TENON_EINSUM_WIDE_H

#include "einsum/compiler.h"
#include "schedule/arguments.h"

/* For a settled expression of two or more factors. `product` is a row-major tensor of the output's
 * shape, in float64 or complex128. */
tenon_status tn_multiply_wide(tn_compiler *compiler, const tn_expression *expression,
                              const tn_arguments *arguments, double *product);

#endif
