/* A sliced network as a sum of parts that can be computed apart. A product is linear in each of its
 * steps' results, so the iterations of any nest of loops over summed labels are such parts. */
#ifndef TENON_ORDER_PARTS_H
#define TENON_ORDER_PARTS_H

#include "order/sequence.h"

typedef struct tn_parts {
    int64_t count;
    int64_t of[TENON_MAX_SLICES]; /* one iteration of each slice's loop; 0 outside the nest */
    double cost;                  /* of one share of them */
} tn_parts;

/* The nest has the costliest loop at each depth. Its parts are dealt into so many shares. */
tn_parts tn_find_parts(const tn_sequence *sequence, const tn_slicing *slicing, int64_t shares);

#endif
