/* A product of any magnitude. It is tried in ever more careful ways, until one has lost nothing. */
#ifndef TENON_SESSION_SCALED_H
#define TENON_SESSION_SCALED_H

#include "schedule/arguments.h"
#include "session/plan.h"

/* A row-major tensor of the output's shape, in a block of the pool. */
typedef struct tn_product_apart {
    void *data;
    tn_dtype dtype;
    tn_scalar alpha; /* that is still to be applied */
} tn_product_apart;

/* For an expression that is no sum. If the arguments ask for an exponent, the product is the
 * mantissa. The thread's exceptions are left as rounding it raises them. */
tenon_status tn_multiply_scaled(const tenon_plan *plan, const tn_arguments *arguments,
                                tn_team *team, tn_product_apart *product);

#endif
