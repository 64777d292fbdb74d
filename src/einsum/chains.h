/* Steps of a region that make one elementwise product of several factors, and so are one pass. */
#ifndef TENON_EINSUM_CHAINS_H
#define TENON_EINSUM_CHAINS_H

#include "einsum/steps.h"
#include "kernels/program.h"
#include "plan/problem/nest.h"

typedef struct tn_product_chain {
    tn_nest nest;
    int32_t factors[TN_PASS_INPUTS]; /* the node of each input */
} tn_product_chain;

/* How many of these steps, from the first on, make a chain; 1 if none do. */
int tn_chain_length(const tn_steps *steps, const int32_t *nodes, int count);

/* That of so many steps, which are more than one. It lies in `arena`. */
tn_product_chain *tn_make_product_chain(tn_arena *arena, const tn_steps *steps,
                                        const int32_t *nodes, int count);

#endif
