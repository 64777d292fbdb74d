/* A naive contraction in double precision, which shares no code with the library. */
#ifndef TENON_TESTS_REFERENCE_H
#define TENON_TESTS_REFERENCE_H

#include "support/problem.h"

tenon_scalar test_multiply(tenon_scalar x, tenon_scalar y);

/* The problem's result on these tensors, in D's row-major order, for free(). `tensors` has NULL for
 * an absent operand. */
tenon_scalar *test_reference(const test_problem *problem, test_tensor *const *tensors);

#endif
