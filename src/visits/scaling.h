/* Keeping a network's intermediates in range. Each has one exponent, and is multiplied by a power
 * of two when it strays far from 1, which changes no digit. */
#ifndef TENON_VISITS_SCALING_H
#define TENON_VISITS_SCALING_H

#include "visits/visit.h"

typedef struct tn_scale {
    int64_t exponent;
    double lost;  /* to underflow, at most, in units of DBL_MIN */
    bool is_zero; /* exactly, so that its exponent means nothing */
} tn_scale;

/* Those of one run. They start as zeros, but that the root is zero. */
typedef struct tn_scales {
    /* Each tensor is measured and brought to 1, and what it loses is counted. Otherwise a few of
     * its elements stand for all, and any exception spoils the run. */
    bool measures;
    bool is_spoilt;
    int32_t root;
    tn_scalar factor; /* of the next term of a sum over slices */
    tn_scale of[];    /* by node */
} tn_scales;

/* Before a step that a loop repeats: gives D an exponent that suits the next term too, and sets
 * the factor. The root's visit has all of D. */
tn_visit_fn tn_align;

/* After each step, and after a factor is copied. If it was aligned, D's node stands for A's. */
tn_visit_fn tn_rescale;

/* These take so many adjacent elements of a compute type. The first gives the largest finite part.
 */
double tn_largest_part(tn_dtype dtype, const void *data, int64_t count);
void tn_scale_by_power(tn_dtype dtype, void *data, int64_t count, int64_t exponent);

/* Divides them by their largest finite modulus, and returns its logarithm to base 10. */
double tn_strip_exponent(tn_dtype dtype, void *data, int64_t count);

#endif
