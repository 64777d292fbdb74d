/* Blocks are halved one at a time, each time where that buys the most room for its cost, until the
 * order fits. Then rounds of chains follow: each gives up some slices, anneals the tree with the
 * others, and is made to fit again. */
#include "order/slicing.h"

#include "order/parts.h"

#include <math.h>

enum {
    CANDIDATES = 24,       /* labels that are tried for one halving */
    DIVISOR_TRIALS = 4096, /* for one block */
    NODE_WORK = 60,        /* of arranging a sequence, besides the labels */
    CHAINS = 4,
    ROUNDS = 24,
    AFRESH = 9,       /* one chain in so many gives up all slices */
    MOST_DROPPED = 3, /* slices, by the others */
};

typedef struct attempt {
    tn_pair *pairs;
    tn_slicing slicing;
    double cost; /* infinite if it does not fit */
} attempt;

typedef struct fitter {
    tn_searcher *searcher;
    tn_room room;
    const tn_slicing *given; /* stay, though their blocks may shrink */
    tn_sequence sequence;
    double *gain; /* for each label */
    bool cancelled;
} fitter;

static bool is_cancelled(fitter *f) {
    return f->cancelled = f->cancelled || tn_search_is_cancelled(f->searcher);
}

static double log_of_excess(double amount, double most) {
    return amount <= most ? 0
                          : 0.25 + tn_log_of(fmin(amount / most, TN_HOPELESS)) / (double)TN_LOG_ONE;
}

/* Arranges the sequence, and tells how far it is from fitting. Unlike the peak, that falls with any
 * step that gets closer. */
static double excess_with(fitter *f, const tn_slicing *slicing) {
    tn_sequence *s = &f->sequence;
    tn_sequence_arrange(s, slicing);
    f->searcher->spent += s->work + (tn_work)NODE_WORK * s->tree->count;
    double excess = 0;
    for (const tn_event *event = s->events; event < s->events + s->event_count; event++) {
        if (event->kind != TN_STEP)
            continue;
        excess += log_of_excess(event->bytes, f->room.bytes);
        if (event->node != tn_tree_root(s->tree))
            excess += log_of_excess(s->steps[event->node].size, f->room.elements);
    }
    return excess;
}

static int64_t extent_of(const fitter *f, int32_t label) {
    return f->searcher->graph->labels[label].extent;
}

static int count_uneven(const fitter *f, const tn_slicing *slicing) {
    int count = 0;
    for (int i = 0; i < slicing->count; i++)
        count += extent_of(f, slicing->of[i].label) % slicing->of[i].block != 0;
    return count;
}

/* Makes a label's block about half as long, and a divisor of the extent if one is near. */
static bool halve(const fitter *f, int32_t label, tn_slicing *slicing) {
    const int64_t extent = extent_of(f, label);
    int at = 0;
    while (at < slicing->count && slicing->of[at].label != label)
        at++;
    if (at == TENON_MAX_SLICES)
        return false;
    if (at == slicing->count)
        slicing->of[slicing->count++] = (tn_slice){label, extent};
    int64_t *block = &slicing->of[at].block, divisor = 1;
    if (*block == 1)
        return false;
    const int64_t half = *block / 2, fewest = (extent - 1) / half + 1;
    for (int64_t iterations = fewest;
         divisor == 1 && iterations < tn_min(extent, fewest + DIVISOR_TRIALS); iterations++)
        divisor = extent % iterations ? 1 : extent / iterations;
    *block -= half;
    if (2 * divisor > half || f->room.even || count_uneven(f, slicing) > TN_MOST_UNEVEN)
        *block = divisor;
    return true;
}

/* A label gains by each large intermediate that has it. */
static void weigh_labels(fitter *f) {
    const tn_sequence *s = &f->sequence;
    const tn_tree *tree = s->tree;
    memset(f->gain, 0, (size_t)tree->graph->label_count * sizeof *f->gain);
    for (int32_t node = tree->graph->count; node < tn_tree_root(tree); node++) {
        const tn_placed_step *step = &s->steps[node];
        const double share = fmax(step->size * step->element_bytes / f->room.bytes * 4,
                                  step->size / f->room.elements);
        const double weight = share < 1 ? share * share : 1 + log_of_excess(share, 1);
        for (int i = 0; i < tree->nodes[node].set.count; i++)
            f->gain[tree->nodes[node].set.label[i]] += weight;
    }
}

/* -1 if none is left. */
static int32_t take_heaviest(fitter *f) {
    int32_t best = 0;
    for (int32_t label = 1; label < f->searcher->graph->label_count; label++)
        best = f->gain[label] > f->gain[best] ? label : best;
    const bool found = f->gain[best] > 0;
    f->gain[best] = 0;
    return found ? best : -1;
}

/* The sequence is arranged for `slicing`, which has this excess. */
static bool halve_best(fitter *f, tn_slicing *slicing, double excess) {
    const double cost = f->sequence.cost;
    const tn_slicing before = *slicing;
    double best = -INFINITY;
    weigh_labels(f);
    for (int tried = 0, label; tried < CANDIDATES && (label = take_heaviest(f)) >= 0;) {
        tn_slicing trial = before;
        if (is_cancelled(f))
            return false;
        if (!halve(f, label, &trial))
            continue;
        tried++;
        const double gain = excess - excess_with(f, &trial), rise = f->sequence.cost / cost;
        /* Where no one label helps, as when it moves a large tensor out of a loop, the heaviest is
         * the best start. */
        const double worth = gain <= 0 ? -tried : gain / (0.02 + fmax(rise - 1, 0));
        if (worth > best) {
            best = worth;
            *slicing = trial;
        }
    }
    return best > -INFINITY;
}

static void drop(tn_slicing *slicing, int index) {
    slicing->count--;
    memmove(&slicing->of[index], &slicing->of[index + 1],
            (size_t)(slicing->count - index) * sizeof *slicing->of);
}

/* Keeps a change to a slicing that fits, if it still does and costs no more. */
static void keep_if_cheaper(fitter *f, attempt *a, const tn_slicing *trial) {
    if (excess_with(f, trial) == 0 && f->sequence.cost <= a->cost) {
        a->slicing = *trial;
        a->cost = f->sequence.cost;
    }
}

/* A later slice may have made an earlier one needless. Which loop is the outer matters too. */
static void tidy(fitter *f, attempt *a) {
    for (int i = a->slicing.count - 1; i >= f->given->count; i--) {
        tn_slicing trial = a->slicing;
        drop(&trial, i);
        keep_if_cheaper(f, a, &trial);
    }
    for (int i = a->slicing.count - 1; i > f->given->count; i--) {
        tn_slicing trial = a->slicing;
        trial.of[i] = a->slicing.of[i - 1];
        trial.of[i - 1] = a->slicing.of[i];
        keep_if_cheaper(f, a, &trial);
    }
}

/* Slices until the attempt fits, unless it comes to cost more than `most`. */
static void complete(fitter *f, attempt *a, double most) {
    tn_searcher *searcher = f->searcher;
    tn_tree tree;
    tn_tree_make(searcher->trial, searcher->graph, a->pairs, searcher->graph->count - 1, &tree);
    tn_sequence_start(searcher->trial, &tree, &f->sequence);
    a->cost = INFINITY;
    while (!is_cancelled(f)) {
        const double excess = excess_with(f, &a->slicing);
        if (f->sequence.cost > fmin(most, f->room.cost) || tn_is_endless(&f->sequence))
            break;
        if (excess == 0) {
            a->cost = f->sequence.cost;
            tidy(f, a);
            break;
        }
        if (!halve_best(f, &a->slicing, excess))
            break;
    }
    tn_arena_clear(searcher->trial);
}

static void copy_attempt(const fitter *f, attempt *to, const attempt *from) {
    memcpy(to->pairs, from->pairs, (size_t)(f->searcher->graph->count - 1) * sizeof *to->pairs);
    to->slicing = from->slicing;
    to->cost = from->cost;
}

/* Sets up a chain from the best attempt, on a graph whose sliced labels have one block each. */
static tn_chain start_chain(const fitter *f, attempt *a, tn_graph *sliced, uint64_t seed,
                            tn_work work) {
    const tn_searcher *searcher = f->searcher;
    const tn_graph *graph = searcher->graph;
    uint64_t random = seed;
    const int own = a->slicing.count - f->given->count;
    const int dropped = seed % AFRESH == 0 || a->cost == INFINITY
                            ? own
                            : (int)(tn_random(&random) % (uint64_t)(tn_min(own, MOST_DROPPED) + 1));
    for (int i = 0; i < dropped; i++)
        drop(&a->slicing, f->given->count + (int)(tn_random(&random) % (uint64_t)(own - i)));
    memcpy(sliced->labels, graph->labels, (size_t)graph->label_count * sizeof *graph->labels);
    for (int i = 0; i < a->slicing.count; i++) {
        tn_graph_label *label = &sliced->labels[a->slicing.of[i].label];
        label->log = tn_log_of((double)(label->extent = a->slicing.of[i].block));
    }
    int bytes = 0;
    for (int i = 0; i < graph->count; i++)
        bytes = (int)tn_max(bytes, graph->element_bytes[i]);
    /* Two or three of the largest intermediates are alive at once. */
    const double most = fmin(f->room.elements, f->room.bytes / bytes / (double)(2 + seed % 2));
    const bool charged = seed % AFRESH < 2 || tn_random(&random) % 2;
    return (tn_chain){.graph = sliced,
                      .pairs = a->pairs,
                      .kept = searcher->given,
                      .most_elements = charged ? fmax(most, 1) : TN_HOPELESS,
                      .work = work,
                      .inverse_temperature = 2 + (TN_COLDEST - 2) * tn_random_share(&random),
                      .seed = random};
}

static void improve(fitter *f, attempt *best, double unsliced_cost) {
    tn_searcher *s = f->searcher;
    attempt attempts[CHAINS];
    tn_graph graphs[CHAINS];
    tn_chain chains[CHAINS];
    for (int i = 0; i < CHAINS; i++) {
        attempts[i].pairs = TN_NEW(s->arena, tn_pair, s->graph->count - 1);
        graphs[i] = *s->graph;
        graphs[i].labels = TN_NEW(s->arena, tn_graph_label, s->graph->label_count);
    }
    for (uint64_t seed = 0; !f->cancelled && best->cost > unsliced_cost * 1.01;) {
        /* Even a quick search goes on while that may save more than it takes. */
        const double cost = fmin(best->cost, fmin(f->room.cost, 256 * unsliced_cost));
        const tn_work budget = tn_max(tn_search_budget(s, s->effort, cost),
                                      tn_search_budget(s, TENON_EFFORT_AUTO, cost - unsliced_cost));
        s->team->total = (double)budget;
        if (s->spent > budget && seed)
            return;
        for (int i = 0; i < CHAINS; i++) {
            copy_attempt(f, &attempts[i], best);
            chains[i] = start_chain(f, &attempts[i], &graphs[i], seed++, budget / CHAINS / ROUNDS);
        }
        f->cancelled = !tn_search_chains(s, chains, CHAINS);
        for (int i = 0; i < CHAINS; i++) {
            complete(f, &attempts[i], best->cost * 1.5);
            if (attempts[i].cost < best->cost)
                copy_attempt(f, best, &attempts[i]);
        }
    }
}

bool tn_fit(tn_searcher *searcher, tn_room room, tn_pair *pairs, tn_slicing *slicing) {
    const int steps = searcher->graph->count - 1;
    fitter f = {.searcher = searcher,
                .room = room,
                .given = slicing,
                .gain = TN_NEW(searcher->arena, double, searcher->graph->label_count)};
    attempt whole = {pairs, *slicing, 0}, best = {.pairs = TN_NEW(searcher->arena, tn_pair, steps)};
    tn_search_begin(searcher, TENON_STAGE_SLICE);
    f.room = (tn_room){TN_HOPELESS, TN_HOPELESS, INFINITY, false};
    complete(&f, &whole, INFINITY);
    if (whole.cost == INFINITY)
        return !f.cancelled;
    f.room = room;
    searcher->team->total = (double)tn_search_budget(searcher, searcher->effort, whole.cost);
    copy_attempt(&f, &best, &whole);
    complete(&f, &best, INFINITY);
    if (steps - searcher->given > 1)
        improve(&f, &best, whole.cost);
    if (best.cost < INFINITY) {
        memcpy(pairs, best.pairs, (size_t)steps * sizeof *pairs);
        *slicing = best.slicing;
    }
    return !f.cancelled && tn_search_end(searcher);
}

/* A label gains by the cost of each step that its loop would hold. */
static void weigh_for_parts(fitter *f, const tn_slicing *slicing) {
    const tn_tree *tree = f->sequence.tree;
    memset(f->gain, 0, (size_t)tree->graph->label_count * sizeof *f->gain);
    for (int32_t node = tree->graph->count; node < tree->count; node++) {
        const tn_pair pair = tree->nodes[node].factors;
        const tn_label_set sets[] = {tree->nodes[node].set, tree->nodes[pair.x].set,
                                     tree->nodes[pair.y].set};
        for (int side = 0; side < 3; side++)
            for (const int32_t *label = sets[side].label;
                 label < sets[side].label + sets[side].count; label++)
                if (!tree->graph->labels[*label].in_output &&
                    (!side || tn_set_find(*sets, *label) < 0))
                    f->gain[*label] += f->sequence.steps[node].cost / (side ? 2 : 1);
    }
    for (int i = 0; i < slicing->count; i++)
        f->gain[slicing->of[i].label] *= slicing->of[i].block > 1;
}

bool tn_slice_into_parts(tn_searcher *searcher, int64_t parts, tn_sequence *sequence,
                         tn_slicing *slicing) {
    fitter f = {.searcher = searcher,
                .room = {TN_HOPELESS, TN_HOPELESS, INFINITY, false},
                .sequence = *sequence,
                .gain = TN_NEW(searcher->arena, double, searcher->graph->label_count)};
    for (bool found = true; found && !is_cancelled(&f);) {
        const tn_slicing before = *slicing;
        excess_with(&f, &before);
        const tn_parts now = tn_find_parts(&f.sequence, &before, parts);
        double least = now.count < parts ? INFINITY : 0.95 * now.cost;
        weigh_for_parts(&f, &before);
        found = false;
        for (int tried = 0, label; tried < CANDIDATES && (label = take_heaviest(&f)) >= 0;
             tried++) {
            tn_slicing trial = before;
            if (!halve(&f, label, &trial))
                continue;
            excess_with(&f, &trial);
            const tn_parts own = tn_find_parts(&f.sequence, &trial, parts);
            if (own.cost < least && (own.count > now.count || own.cost < 0.95 * now.cost)) {
                found = true;
                least = own.cost;
                *slicing = trial;
            }
        }
    }
    tn_sequence_arrange(sequence, slicing);
    return !f.cancelled;
}
