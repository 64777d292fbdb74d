/* The terms of a sum as loop nests: which have little arithmetic, and which are one product. */
#ifndef TENON_EINSUM_TERMS_H
#define TENON_EINSUM_TERMS_H

#include "einsum/labels.h"

/* One label whose extent is not 1. */
typedef struct tn_summand_axis {
    int64_t extent;
    int64_t output;    /* the output's axis, or -1 if it is summed */
    int factors;       /* of its term */
    int64_t strides[]; /* in each of those */
} tn_summand_axis;

typedef enum tn_summand_kind {
    TN_NO_PRODUCTS, /* it sums over nothing */
    TN_LIGHT,       /* it has so little arithmetic that it joins a pass */
    TN_HEAVY
} tn_summand_kind;

typedef struct tn_summand {
    tn_summand_kind kind;
    int first; /* of its factors, among the sum's */
    bool sums;
    /* None for a term with more factors than a pass takes. Those of terms that are one product
     * match, one by one. */
    int rank;
    tn_summand_axis **axes;
    int original; /* the first term that is the same product, which may be itself */
    bool repeats; /* there are two or more of those */
} tn_summand;

/* Checks each term's labels. `summands` has room for all. */
tenon_status tn_read_summands(tn_arena *arena, const tn_expression *sum, tn_summand *summands);

#endif
