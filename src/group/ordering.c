/* Branch and bound. Each branch takes the pairs that are left in the order of their cost, so the
 * first order that it completes is the greedy one. */
#include "group/ordering.h"

#include "plan/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* For more, one greedy order would be too much work. */
    MOST_TENSORS = 32,
    /* Work counts the blocks and pairs that are hashed, each of which takes as long as so many
     * multiply-adds. */
    WORK_FMAS = 500,
    LEAST_WORK = 20000,
    MOST_WORK = 10000000,
};

typedef struct searcher {
    tn_arena *arena;
    tn_sectors *sectors;
    int count;
    tn_structure nodes[2 * MOST_TENSORS];
    uint64_t left; /* a bit for each node that is no factor yet */
    tn_pair steps[MOST_TENSORS];
    tn_pair *best;
    double least, work;
} searcher;

typedef struct option {
    double cost;
    tn_pair pair;
} option;

static int compare_options(const void *first, const void *second) {
    const option *x = first, *y = second;
    if (x->cost != y->cost)
        return x->cost < y->cost ? -1 : 1;
    return x->pair.x != y->pair.x ? x->pair.x - y->pair.x : x->pair.y - y->pair.y;
}

/* Without that of writing the result. */
static double match(searcher *s, tn_pair pair, tn_matching *m) {
    tn_match(s->arena, s->sectors, &s->nodes[pair.x], &s->nodes[pair.y], m);
    s->work += (double)(m->x->count + m->y->count + 1);
    return m->pairs > TENON_MAX_MEMBERS ? INFINITY : m->multiply_adds + m->pairs * TN_MEMBER_FMAS;
}

static void count_step(searcher *s, int step, int change) {
    const tn_pair pair = s->steps[step];
    tn_count_holders(s->sectors, &s->nodes[pair.x], -change);
    tn_count_holders(s->sectors, &s->nodes[pair.y], -change);
    tn_count_holders(s->sectors, &s->nodes[s->count + step], change);
    s->left ^= UINT64_C(1) << pair.x | UINT64_C(1) << pair.y | UINT64_C(1) << (s->count + step);
}

/* Makes a step's result, and returns its cost. Unless that is infinite, count_step must undo it. */
static double take_step(searcher *s, int step, tn_pair pair) {
    tn_matching m;
    const double cost = match(s, pair, &m);
    int64_t *labels = TN_NEW(s->arena, int64_t, m.x->rank + m.y->rank);
    tn_structure *result = &s->nodes[s->count + step];
    *result =
        (tn_structure){.rank = tn_kept_labels(s->sectors, m.x, m.y, labels), .labels = labels};
    if (!isfinite(cost) || result->rank > TENON_MAX_RANK)
        return INFINITY;
    tn_list_result(s->arena, &m, result, NULL);
    s->work += m.pairs;
    s->steps[step] = pair;
    count_step(s, step, 1);
    return fmin(cost + TN_WRITE_COST * tn_structure_size(s->sectors, result), TN_HOPELESS);
}

static double price(searcher *s, const tn_pair *pairs, int step) {
    const double cost = step < s->count - 1 ? take_step(s, step, pairs[step]) : 0;
    if (step == s->count - 1 || !isfinite(cost))
        return cost;
    const double rest = price(s, pairs, step + 1);
    count_step(s, step, -1);
    return cost + rest;
}

static bool has_time(const searcher *s) {
    return s->work < fmin(LEAST_WORK + s->least / WORK_FMAS, MOST_WORK);
}

static int list_options(searcher *s, option *options) {
    const tn_arena before = *s->arena;
    int count = 0;
    for (uint64_t xs = s->left; xs; xs &= xs - 1) {
        for (uint64_t ys = xs & (xs - 1); ys && has_time(s); ys &= ys - 1) {
            const tn_pair pair = {__builtin_ctzll(xs), __builtin_ctzll(ys)};
            tn_matching m;
            options[count++] = (option){match(s, pair, &m), pair};
            tn_arena_rewind(s->arena, &before);
        }
    }
    qsort(options, (size_t)count, sizeof *options, compare_options);
    return count;
}

static void branch(searcher *s, int step, double spent) {
    if (step == s->count - 1) {
        s->least = spent;
        memcpy(s->best, s->steps, (size_t)step * sizeof *s->best);
        return;
    }
    const int left = s->count - step;
    option *options = TN_NEW(s->arena, option, left * (left - 1) / 2);
    const int count = list_options(s, options);
    const tn_arena before = *s->arena;
    for (int i = 0; i < count && spent + options[i].cost < s->least && has_time(s); i++) {
        const double cost = take_step(s, step, options[i].pair);
        if (spent + cost < s->least)
            branch(s, step + 1, spent + cost);
        if (isfinite(cost))
            count_step(s, step, -1);
        tn_arena_rewind(s->arena, &before);
    }
}

void tn_improve_order(tn_arena *arena, tn_sectors *sectors, const tn_structure *tensors, int count,
                      tn_pair *pairs) {
    if (count < 3 || count > MOST_TENSORS)
        return;
    const tn_arena before = *arena;
    searcher s = {.arena = arena,
                  .sectors = sectors,
                  .count = count,
                  .left = (UINT64_C(1) << count) - 1,
                  .best = pairs};
    memcpy(s.nodes, tensors, (size_t)count * sizeof *tensors);
    s.least = price(&s, pairs, 0);
    s.work = 0;
    tn_arena_rewind(arena, &before);
    branch(&s, 0, 0);
    tn_arena_rewind(arena, &before);
}
