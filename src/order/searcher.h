/* What the search for an order and that for slices share: the effort, and the host's hooks. */
#ifndef TENON_ORDER_SEARCHER_H
#define TENON_ORDER_SEARCHER_H

#include "order/chains.h"

typedef struct tn_searcher {
    tn_arena *arena; /* for what lasts as long as the search */
    tn_arena *trial; /* is left empty */
    tn_team *team;
    tn_graph *graph;
    int given;            /* the first steps of the order, which are not the search's to choose */
    double most_elements; /* a larger intermediate is avoided, at almost any cost */
    tenon_effort effort;
    tn_work spent;
    tn_work polled; /* what was spent when the host was last told */
} tn_searcher;

void tn_search_begin(tn_searcher *searcher, tenon_stage stage);

/* The work that is worth spending in all, if the best order so far has this cost. */
tn_work tn_search_budget(const tn_searcher *searcher, tenon_effort effort, double cost);

/* Reports the progress and asks the host, if enough has been spent since that was last done. */
bool tn_search_is_cancelled(tn_searcher *searcher);

/* tn_run_chains, with their work counted. */
bool tn_search_chains(tn_searcher *searcher, const tn_chain *chains, int count);

/* Returns true. */
bool tn_search_end(const tn_searcher *searcher);

#endif
