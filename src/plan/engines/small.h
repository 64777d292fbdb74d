/* Whether a nest suits the microkernel for small products, and how that would see it. */
#ifndef TENON_PLAN_ENGINES_SMALL_H
#define TENON_PLAN_ENGINES_SMALL_H

#include "kernels/small.h"
#include "kernels/target.h"
#include "plan/problem/nest.h"

enum {
    /* Each operand of a nest that is tried has at most so many elements. */
    TN_MOST_SMALL_ELEMENTS = 1 << 20,
    /* That one lane adds before its total goes to D. Rounding errors grow with them. */
    TN_SMALL_TERMS = 512,
};

/* The kernel sums along one axis, so a sum over several is so many products. */
typedef struct tn_small_plan {
    tn_small_shape shape;
    tn_small_strides strides;
    bool swapped; /* the nest's inputs are */
    int count;
    int64_t offset[TN_SMALL_PRODUCTS][TN_INPUTS]; /* bytes from the nest's origin */
    double cycles;
} tn_small_plan;

/* False if the nest has no such form, or the tiled engines would be faster by enough to be worth
 * their planning. Normalizes the nest, and may swap its inputs. */
bool tn_plan_small(tn_nest *nest, const tn_target *target, tn_small_plan *plan);

#endif
