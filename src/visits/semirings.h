/* The visits of the other semirings. All operands have one dtype, float32 or float64. */
#ifndef TENON_VISITS_SEMIRINGS_H
#define TENON_VISITS_SEMIRINGS_H

#include "visits/visit.h"

/* Follows a step's kernels. They raise the invalid exception where they may be wrong: at a NaN, at
 * infinities of both signs, and where a sum of exponentials has lost its digits. Only then does
 * this add up the terms one by one: for TENON_LOG those of each NaN in D, and else all. */
tn_visit_fn tn_mend;

/* Moves each element of D's adjoint to the adjoints of its first optimal term, if that is among
 * these. So the slices of a sum hand it on once between them. */
tn_visit_fn tn_trace_optimum;

/* For the marginals, whose adjoints are logarithms. The first sets D = log(alpha*A) - B from a
 * cotangent and a value, where alpha*A is positive. The second adds alpha*exp(A + B) to D. */
tn_visit_fn tn_start_marginals, tn_add_marginals;

#endif
