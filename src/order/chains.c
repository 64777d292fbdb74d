/* A chain anneals for most of its work, and then reorders the subtrees of its costliest steps. */
#include "order/chains.h"

#include "order/anneal.h"
#include "order/optimal.h"
#include "threads/team.h"

enum {
    MOVE_WORK = 12,       /* besides the labels */
    SPARE_LABELS = 8,     /* by which a set may outgrow the widest that the chain began with */
    REORDERING_SHARE = 8, /* of a chain's work */
    MOST_REORDERED = 10,  /* tensors at once */
    CYCLES_PER_WORK = 4,
    LEAST_SHARED_CYCLES = 1000000, /* less work is not worth waking a helper for */
};

typedef struct running {
    _Alignas(TN_CACHE_LINE) const tn_chain *chain;
    tn_tree tree;
    tn_annealer annealer;
    tn_optimal optimal;
    int32_t first; /* node that may change */
    tn_work done;
    /* The pass of reordering at hand: its next node, the cost before it, and what it has saved. */
    int32_t next;
    double cost, saved;
} running;

static void anneal(running *r, tn_work share) {
    const double progress = (double)r->done / (double)share, start = r->chain->inverse_temperature;
    const double inverse_temperature = start + (TN_COLDEST - start) * progress * progress;
    r->done += tn_anneal_once(&r->annealer, r->first, inverse_temperature) +
               (tn_work)MOVE_WORK * (r->tree.count - r->first);
}

static tn_work reordering_work(int tensors) {
    tn_work trials = 1;
    for (int i = 0; i < tensors; i++)
        trials *= 3;
    return 200 * tensors + trials;
}

/* Goes through the steps that cost more than half their share, again and again. Takes the next one,
 * and is false once the work is spent or a whole pass has saved next to nothing. */
static bool reorder(running *r) {
    if (r->next == r->tree.count) {
        if (r->saved < r->cost / 1000)
            return false;
        tn_annealer_refresh(&r->annealer);
        r->cost = tn_annealer_cost(&r->annealer);
        r->saved = 0;
        r->next = r->first;
        r->done += 4 * (tn_work)MOVE_WORK * r->tree.count;
    }
    const int32_t node = r->next++;
    if (2 * tn_annealer_step_cost(&r->annealer, node) * (r->tree.count - r->first) >= r->cost) {
        r->saved += tn_reorder_below(&r->optimal, node, r->first);
        r->done += reordering_work(r->optimal.tensors);
    }
    return r->done < r->chain->work;
}

static int64_t run_chain(void *context, int worker, int64_t item, int64_t cursor,
                         tn_deadline deadline) {
    (void)worker;
    (void)cursor;
    running *r = (running *)context + item;
    const tn_work share = r->chain->work - r->chain->work / REORDERING_SHARE;
    do {
        if (r->done < share)
            anneal(r, share);
        else if (!reorder(r))
            return 0;
    } while (!tn_is_past(deadline));
    return 1;
}

/* As many as let the chain's last share of work reach a hundred steps. */
static int tensors_to_reorder(tn_work work) {
    int tensors = 4;
    while (tensors < MOST_REORDERED && reordering_work(tensors + 1) * 1000 < work)
        tensors++;
    return tensors;
}

static void start(tn_arena *arena, const tn_chain *chain, running *r) {
    const tn_graph *graph = chain->graph;
    *r = (running){
        .chain = chain, .first = graph->count + chain->kept, .next = 2 * graph->count - 1};
    tn_tree_make(arena, graph, chain->pairs, graph->count - 1, &r->tree);
    tn_tree_widen(arena, &r->tree, r->first, r->tree.widest + SPARE_LABELS);
    r->annealer = tn_annealer_start(arena, &r->tree, chain->most_elements, chain->seed);
    r->optimal =
        tn_optimal_start(arena, &r->tree, tensors_to_reorder(chain->work), chain->most_elements);
}

bool tn_run_chains(tn_arena *arena, tn_team *team, const tn_chain *chains, int count) {
    running all[TN_MOST_CHAINS];
    double cycles = 0;
    for (int i = 0; i < count; i++) {
        start(arena, &chains[i], &all[i]);
        cycles += (double)chains[i].work * CYCLES_PER_WORK;
    }
    const int workers = cycles < LEAST_SHARED_CYCLES ? 1 : (int)tn_min(count, team->limit);
    const bool done = tn_team_run(team, workers, count, cycles, run_chain, all);
    int32_t *work = TN_NEW(arena, int32_t, 2 * all->tree.count);
    for (int i = 0; done && i < count; i++)
        tn_tree_pairs(&all[i].tree, chains[i].kept, work, chains[i].pairs);
    tn_arena_clear(arena);
    return done;
}
