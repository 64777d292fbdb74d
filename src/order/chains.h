/* Improving several orders at once, on a call's threads. Each is a chain of moves that depends on
 * its own fields alone, so the outcome is the same on any number of threads. */
#ifndef TENON_ORDER_CHAINS_H
#define TENON_ORDER_CHAINS_H

#include "order/graph.h"
#include "threads/budget.h"

enum { TN_MOST_CHAINS = 8, TN_COLDEST = 14 };

/* Work is counted in labels looked at, and other things by what they take in comparison. One unit
 * takes one to two nanoseconds. */
typedef int64_t tn_work;

typedef struct tn_chain {
    const tn_graph *graph;
    tn_pair *pairs;       /* a whole order, which is replaced. It may get worse. */
    int kept;             /* its first steps, which stay */
    double most_elements; /* a larger intermediate is charged heavily */
    tn_work work;
    double inverse_temperature; /* at the start, as tn_anneal_once has it. The chain cools from
                                   there. */
    uint64_t seed;
} tn_chain;

/* Leaves `arena` empty. False if the team's `cancel` said so. */
bool tn_run_chains(tn_arena *arena, tn_team *team, const tn_chain *chains, int count);

#endif
