/* First orders come from several rules. Rounds of chains then improve them, each round longer than
 * the last, for as long as the best order's cost makes that worthwhile. */
#include "order/search.h"

#include "order/anneal.h"
#include "order/greedy.h"
#include "order/optimal.h"
#include "order/sequence.h"

#include <math.h>

enum {
    ALWAYS_OPTIMAL = 6, /* tensors */
    AS_WRITTEN = TN_RULES,
    MOST_STARTS = TN_RULES + 3,
    GOOD_STARTS = 4,
    CACHED_BYTES = 64 << 20,
    SIMPLER_SHARE = 8,    /* simplifying counts if it does away with this part of the tensors */
    POLISHING_SHARE = 16, /* of the work */
};

typedef struct order {
    tn_pair *pairs;
    int kept;       /* the given steps, and those of simplifying */
    double cost;    /* as `judge` has it */
    double largest; /* intermediate, in elements */
} order;

typedef struct search {
    tn_searcher *s;
    order starts[MOST_STARTS]; /* the cheapest first */
    int start_count;
    order best;
    int chains;   /* so far */
    int agreeing; /* the latest so many have ended at the cost of the best order before them */
} search;

static tn_work budget_for(const tn_searcher *s, double cost) {
    const tn_work budget = tn_search_budget(s, s->effort, cost);
    s->team->total = (double)budget;
    return budget;
}

static void copy_order(const search *h, order *to, const order *from) {
    memcpy(to->pairs, from->pairs, (size_t)(h->s->graph->count - 1) * sizeof *to->pairs);
    to->kept = from->kept;
    to->cost = from->cost;
    to->largest = from->largest;
}

static order new_order(const tn_searcher *s) {
    return (order){TN_NEW(s->arena, tn_pair, s->graph->count - 1), 0, INFINITY, 0};
}

/* Of two orders that cost about the same, the one that takes less memory is better: once that is
 * more than caches hold, twice as much counts as a sixth more cost. Leaves the trial arena empty.
 */
static void judge(tn_searcher *s, tn_tree *tree, order *own) {
    const tn_annealer annealer = tn_annealer_start(s->trial, tree, s->most_elements, 0);
    own->cost = tn_annealer_cost(&annealer);
    own->largest = 0;
    if (own->cost > CACHED_BYTES && own->cost < sqrt(TN_HOPELESS)) {
        tn_sequence sequence;
        tn_sequence_start(s->trial, tree, &sequence);
        tn_sequence_arrange(&sequence, &(tn_slicing){0});
        if (sequence.peak_bytes > CACHED_BYTES) {
            own->cost *= tn_power_of(tn_log_of(sequence.peak_bytes / CACHED_BYTES) * 2 / 9);
            own->largest = sequence.largest;
        }
    }
    s->spent += 100 * (tn_work)tree->count;
    tn_arena_clear(s->trial);
}

static void judge_pairs(tn_searcher *s, order *own) {
    tn_tree tree;
    tn_tree_make(s->trial, s->graph, own->pairs, s->graph->count - 1, &tree);
    judge(s, &tree, own);
}

/* In labels. Few networks come near it: those whose tensors share labels with hundreds of others.
 */
static int64_t greedy_limit(const tn_searcher *s) {
    return tn_max((int64_t)s->team->total / 64, 1000 * (int64_t)s->graph->count);
}

static void add_start(search *h, const order *prefix, int rule) {
    tn_searcher *s = h->s;
    tn_tree tree;
    order start = new_order(s);
    tn_tree_make(s->trial, s->graph, prefix->pairs, start.kept = prefix->kept, &tree);
    if (rule == AS_WRITTEN)
        tn_join_as_written(s->trial, &tree);
    else
        s->spent += 4 * tn_join_greedily(s->trial, &tree, rule, greedy_limit(s));
    s->spent += 100 * (tn_work)tree.count;
    tn_tree_pairs(&tree, start.kept, TN_NEW(s->trial, int32_t, 2 * tree.count), start.pairs);
    judge(s, &tree, &start);
    int at = h->start_count++;
    for (; at > 0 && h->starts[at - 1].cost > start.cost; at--)
        h->starts[at] = h->starts[at - 1];
    h->starts[at] = start;
}

static order simplified(tn_searcher *s, const order *given) {
    tn_tree tree;
    order prefix = new_order(s);
    tn_tree_make(s->trial, s->graph, given->pairs, given->kept, &tree);
    s->spent += 4 * tn_simplify(s->trial, &tree, greedy_limit(s));
    prefix.kept = tree.count - s->graph->count;
    for (int i = 0; i < prefix.kept; i++)
        prefix.pairs[i] = tree.nodes[s->graph->count + i].factors;
    tn_arena_clear(s->trial);
    return prefix;
}

static bool find_starts(search *h, const order *given) {
    tn_searcher *s = h->s;
    budget_for(s, 0);
    add_start(h, given, TN_RULE_SHRINKS);
    add_start(h, given, AS_WRITTEN);
    if (s->spent > budget_for(s, h->starts->cost) / 3)
        return true;
    const order simple = simplified(s, given);
    const int tensors = s->graph->count - given->kept, absorbed = simple.kept - given->kept;
    const bool simpler = absorbed * SIMPLER_SHARE >= tensors;
    for (int rule = !simpler; rule < TN_RULES + simpler; rule++) {
        if (s->spent > budget_for(s, h->starts->cost) / 3)
            break;
        if (tn_search_is_cancelled(s))
            return false;
        if (rule < TN_RULES)
            add_start(h, simpler ? &simple : given, rule);
        else /* it takes small tensors in as it goes, which may be better than before */
            add_start(h, given, TN_RULE_SWEEPS);
    }
    return true;
}

/* The work of one move at each node, roughly. */
static tn_work sweep_work(const search *h) {
    return 40 * tn_max(h->s->graph->count - h->best.kept, (h->s->graph->count - h->s->given) / 4);
}

/* Half of the chains begin with the best order, and the others with the best few first ones. A
 * short chain begins colder, as it would have no time to settle. Where memory counts, a third of
 * the chains keep below the best order's largest intermediate. */
static tn_chain start_chain(search *h, order *own, tn_work work) {
    static const double inverse_temperature[] = {2.5, 1, 1.2, 2};
    const int number = h->chains++;
    const bool narrows = h->best.largest > 0 && number % 3 == 2;
    const int start = number / 2 % (int)tn_min(h->start_count, GOOD_STARTS);
    copy_order(h, own, number % 2 ? &h->starts[start] : &h->best);
    if (own->kept > h->s->graph->count - 3) /* simplifying has left nothing to move */
        own->kept = h->s->given;
    return (tn_chain){.graph = h->s->graph,
                      .pairs = own->pairs,
                      .kept = own->kept,
                      .most_elements =
                          fmin(h->s->most_elements, narrows ? h->best.largest * 0.6 : INFINITY),
                      .work = work,
                      .inverse_temperature = inverse_temperature[number % 4] +
                                             30 * (double)sweep_work(h) / (double)work,
                      .seed = (uint64_t)number};
}

static bool run_round(search *h, order *orders, int count, tn_work work) {
    tn_chain chains[TN_MOST_CHAINS];
    for (int i = 0; i < count; i++)
        chains[i] = start_chain(h, &orders[i], work);
    if (!tn_search_chains(h->s, chains, count))
        return false;
    const double before = h->best.cost;
    for (int i = 0; i < count; i++) {
        judge_pairs(h->s, &orders[i]);
        h->agreeing = fabs(orders[i].cost - before) < before / 200 ? h->agreeing + 1 : 0;
        if (orders[i].cost < h->best.cost)
            copy_order(h, &h->best, &orders[i]);
    }
    return true;
}

/* The longest rounds take a third of the budget each. Chains that keep ending at the same cost have
 * most likely found the least. */
static bool improve(search *h) {
    tn_searcher *s = h->s;
    const int count = s->effort == TENON_EFFORT_HIGH    ? TN_MOST_CHAINS
                      : s->effort == TENON_EFFORT_QUICK ? 2
                                                        : 4;
    order orders[TN_MOST_CHAINS];
    for (int i = 0; i < count; i++)
        orders[i] = new_order(s);
    for (tn_work work = 40 * sweep_work(h); h->agreeing < 2 * count; work *= 3) {
        const tn_work budget = budget_for(s, h->best.cost);
        const tn_work left = (budget - budget / POLISHING_SHARE - s->spent) / count;
        work = tn_min(work, budget / count / 3);
        work = left < 2 * work ? left : work;
        if (work < 2 * sweep_work(h))
            break;
        if (!run_round(h, orders, count, work))
            return false;
    }
    return true;
}

/* A last, cold chain may undo steps of simplifying. */
static bool polish(search *h, tn_pair *pairs) {
    tn_searcher *s = h->s;
    order own = {.pairs = pairs};
    copy_order(h, &own, &h->best);
    if (!h->chains)
        return true;
    tn_chain chain = {.graph = s->graph,
                      .pairs = pairs,
                      .kept = s->given,
                      .most_elements = s->most_elements,
                      .work = s->spent / POLISHING_SHARE,
                      .inverse_temperature = TN_COLDEST};
    if (!tn_search_chains(s, &chain, 1))
        return false;
    judge_pairs(s, &own);
    if (own.cost >= h->best.cost)
        copy_order(h, &own, &h->best);
    return true;
}

static void find_optimum(const tn_searcher *s, tn_pair *pairs, int tensors) {
    tn_tree tree;
    tn_tree_make(s->arena, s->graph, pairs, s->given, &tree);
    const int32_t first = tree.count;
    tn_join_as_written(s->arena, &tree);
    if (tensors > 2) {
        tn_tree_widen(s->arena, &tree, first, tensors * tree.widest);
        const tn_optimal optimal = tn_optimal_start(s->arena, &tree, tensors, TN_HOPELESS);
        tn_reorder_below(&optimal, tn_tree_root(&tree), first);
    }
    tn_tree_pairs(&tree, s->given, TN_NEW(s->arena, int32_t, 2 * tree.count), pairs);
}

bool tn_search(tn_searcher *s, tn_pair *pairs) {
    const int tensors = s->graph->count - s->given;
    if (tensors == 1)
        return true;
    if (tensors <= (s->most_elements < TN_HOPELESS ? 2 : ALWAYS_OPTIMAL)) {
        find_optimum(s, pairs, tensors);
        return true;
    }
    search h = {.s = s, .best = new_order(s)};
    tn_search_begin(s, TENON_STAGE_SEARCH);
    if (!find_starts(&h, &(order){.pairs = pairs, .kept = s->given}))
        return false;
    copy_order(&h, &h.best, h.starts);
    return improve(&h) && polish(&h, pairs) && tn_search_end(s);
}
