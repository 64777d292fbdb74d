/* The model: the nominal CPU that the planner reckons with. prices.h has what work costs.
 *
 * It is the same whatever the machine, because what the planner chooses decides the order of sums,
 * and so the bits of results. */
#ifndef TENON_PLAN_MODEL_MODEL_H
#define TENON_PLAN_MODEL_MODEL_H

enum {
    TN_L1_BYTES = 32 << 10,
    TN_L1_WAY_BYTES = 4096, /* addresses this far apart compete for one set of L1 */
    TN_PAGE_BYTES = 4096,   /* a hardware prefetcher looks no further */
    TN_L2_BYTES = 512 << 10,
    TN_L3_BYTES = 16 << 20,
    TN_PREFETCH_BYTES = 2 * TN_L2_BYTES, /* a smaller tensor is likely in a near cache already */
    TN_FAR_BYTES = TN_L3_BYTES / 2,      /* a larger one is likely in no cache */
    /* A stream is a sequence of addresses that a hardware prefetcher follows. So many at once are
     * followed well. */
    TN_STREAMS = 8,
    /* A shorter run is over before a prefetcher has picked it up. */
    TN_SHORT_RUN_BYTES = 1024,
    TN_ISSUE_WIDTH = 2, /* loads, and multiply-adds, of whole vectors in a cycle */
    TN_FMA_LATENCY = 4,
    TN_OPERATION_TERMS = 2048,      /* of sums, which one more operation must save */
    TN_REORDERING_ELEMENTS = 16384, /* in an input, from which a temporary is considered */
    TN_MEMBER_FMAS = 600,           /* that take as long as starting a member of a group */
};

#endif
