#include "order/searcher.h"

#include "threads/watch.h"

#include <math.h>

enum {
    COST_PER_WORK = 15,       /* what a run gets through while the search does one unit */
    LEAST_TENSOR_WORK = 1500, /* for each tensor: about what planning its step takes */
    POLLING_WORK = 2000000,
};

void tn_search_begin(tn_searcher *searcher, tenon_stage stage) {
    searcher->spent = searcher->polled = 0;
    tn_begin_stage(searcher->team, stage, INFINITY);
    for (int i = 0; i < searcher->graph->label_count; i++) {
        tn_graph_label *label = &searcher->graph->labels[i];
        label->log = tn_log_of((double)tn_max(label->extent, 1));
    }
}

tn_work tn_search_budget(const tn_searcher *searcher, tenon_effort effort, double cost) {
    /* The most in all, and for each two tensors: more finds nothing in a small network. */
    static const struct {
        double all, pair;
    } most[] = {[TENON_EFFORT_QUICK] = {7e6, 6e4},
                [TENON_EFFORT_AUTO] = {1.1e9, 6e4},
                [TENON_EFFORT_HIGH] = {1.6e10, 4e5}};
    const double tensors = searcher->graph->count - searcher->given;
    const double work = fmin(most[effort].all, most[effort].pair * tensors * tensors);
    if (effort == TENON_EFFORT_HIGH)
        return (tn_work)work;
    return (tn_work)fmin(work, fmax(cost / COST_PER_WORK, LEAST_TENSOR_WORK * tensors));
}

bool tn_search_is_cancelled(tn_searcher *searcher) {
    if (searcher->spent - searcher->polled < POLLING_WORK)
        return false;
    searcher->team->done = (double)(searcher->polled = searcher->spent);
    return tn_team_poll(searcher->team, 0);
}

bool tn_search_chains(tn_searcher *searcher, const tn_chain *chains, int count) {
    searcher->team->done = (double)searcher->spent;
    for (int i = 0; i < count; i++)
        searcher->spent += chains[i].work;
    searcher->team->ahead = (double)searcher->spent - searcher->team->done;
    return tn_run_chains(searcher->trial, searcher->team, chains, count) &&
           !tn_search_is_cancelled(searcher);
}

bool tn_search_end(const tn_searcher *searcher) {
    if (searcher->polled)
        tn_end_stage(searcher->team);
    return true;
}
