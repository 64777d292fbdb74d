/* The machine that the planner reckons with. It is the same for every CPU with one ISA, because
 * what the planner chooses decides the order of sums, and so the bits of results. */
#ifndef TENON_PLAN_MACHINE_H
#define TENON_PLAN_MACHINE_H

#include <stdbool.h>

enum {
    TN_L1_BYTES = 32 << 10,
    TN_L2_BYTES = 512 << 10,
    TN_L3_BYTES = 16 << 20,
    TN_PREFETCH_BYTES = 2 * TN_L2_BYTES, /* a smaller tensor is likely near already */
    TN_FAR_BYTES = TN_L3_BYTES / 2,      /* a larger one is likely in no cache */
    TN_STREAMS = 8,      /* runs at once that the hardware's prefetchers follow well */
    TN_SHORT_RUN = 1024, /* bytes of a run that is over before they catch on */
};

/* Cycles to bring in `bytes` of a tensor of `tensor_bytes`, in runs of `run_bytes`. */
double tn_fetch_cycles(double bytes, double tensor_bytes, double run_bytes, bool streams);

/* What starting a run costs in such a tensor, as a number of bytes fetched. It costs more if the
 * tensor `streams`, with no arithmetic to hide the wait until the hardware's prefetcher catches on.
 */
double tn_jump_bytes(double tensor_bytes, bool streams);

#endif
