#include "kernels/grid.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

/* More items than workers let a fast worker relieve a slow one. So items are halved up to
 * EXTRA_HALVINGS times, while each keeps EXTRA_ITEM_CYCLES and the estimated time grows by a factor
 * below `extra_cost`. Smaller items must save time. */
enum { EXTRA_HALVINGS = 4, EXTRA_ITEM_CYCLES = 100000 };
enum { MOST_ITEMS = 512 }; /* bounds the time of the search */
enum { FIELD_BITS = 16 };  /* of last_grid, which has the workers and then the parts */
static const double extra_cost = 1.01;

/* The time of a worker that has the largest items. Each item brings in its own blocks of A and B.
 */
static double makespan(const tn_tiled *tiled, const tn_grid *grid, int workers) {
    double blocks[TN_K], all = 1;
    for (int group = 0; group < TN_K; group++) {
        const int64_t range = tn_grid_range(tiled, group);
        blocks[group] = fmin((double)tn_ceil_div(range, grid->parts[group]) / tiled->fill[group],
                             (double)range);
        all *= (double)range;
    }
    /* Splits differ in length, unless their number divides the sum's blocks. */
    const double sum_blocks = (double)tiled->loops[TN_K].blocks, splits = (double)tiled->splits;
    const double iterations = ceil(blocks[TN_G] * sum_blocks / splits);
    const double product = tiled->cycles * splits / (all * sum_blocks);
    const double fetch =
        blocks[TN_M] * tiled->fetch_cycles[TN_A] + blocks[TN_N] * tiled->fetch_cycles[TN_B];
    const double item = iterations * (product * blocks[TN_M] * blocks[TN_N] + fetch);
    return item * (double)tn_ceil_div(tn_grid_items(grid), workers);
}

typedef struct search {
    const tn_tiled *tiled;
    int workers;
    tn_grid best;
    double time;
} search;

/* The next count of parts that makes the largest part smaller. */
static int64_t more_parts(int64_t range, int64_t parts) {
    const int64_t largest = tn_ceil_div(range, parts);
    return largest == 1 ? INT64_MAX : tn_ceil_div(range, largest - 1);
}

/* Looks for a better grid of at most so many items. */
static void try_grids(search *s, int64_t items) {
    const int64_t g_range = tn_grid_range(s->tiled, TN_G), m_range = tn_grid_range(s->tiled, TN_M),
                  n_range = tn_grid_range(s->tiled, TN_N);
    for (int64_t g = 1; g <= items; g = more_parts(g_range, g)) {
        for (int64_t m = 1; m <= items / g; m = more_parts(m_range, m)) {
            const tn_grid grid = {{g, m, tn_min(n_range, items / g / m)}};
            const double time = makespan(s->tiled, &grid, s->workers);
            if (time < s->time &&
                2 * tn_grid_items(&grid) > tn_min(items, g_range * m_range * n_range)) {
                s->best = grid;
                s->time = time;
            }
        }
    }
}

static tn_grid search_grid(const tn_tiled *tiled, int workers) {
    search s = {tiled, workers, {{1, 1, 1}}, DBL_MAX};
    try_grids(&s, workers);
    double least = s.time;
    for (int64_t items = 2 * (int64_t)workers; items <= tn_max(MOST_ITEMS, 2 * workers);
         items *= 2) {
        const double cycles = tiled->cycles / (double)items;
        if (items > (int64_t)workers << EXTRA_HALVINGS || cycles < TN_CYCLES_PER_WORKER)
            break;
        s.time =
            cycles < EXTRA_ITEM_CYCLES ? least / (extra_cost * extra_cost) : least * extra_cost;
        try_grids(&s, items);
        if (makespan(tiled, &s.best, workers) < least)
            least = s.time;
    }
    return s.best;
}

/* With many workers the search would take as long as a part of their work. */
tn_grid tn_grid_choose(const tn_tiled *tiled, int workers) {
    _Atomic uint64_t *last = (_Atomic uint64_t *)&tiled->last_grid;
    uint64_t fields = atomic_load_explicit(last, memory_order_relaxed);
    tn_grid grid;
    if ((uint16_t)fields == workers) {
        for (int group = 0; group < TN_K; group++)
            grid.parts[group] = (uint16_t)(fields >>= FIELD_BITS);
        return grid;
    }
    grid = search_grid(tiled, workers);
    fields = (uint64_t)workers;
    for (int group = 0; group < TN_K; group++)
        fields |= (uint64_t)grid.parts[group] << FIELD_BITS * (group + 1);
    atomic_store_explicit(last, fields, memory_order_relaxed);
    return grid;
}
