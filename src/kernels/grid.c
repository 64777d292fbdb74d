#include "kernels/grid.h"

/* Items are halved up to so many times more, to let a fast worker relieve a slow one, as long as
 * each keeps this many cycles and the estimate rises by less than this share. */
enum { EXTRA_HALVINGS = 4, EXTRA_ITEM_CYCLES = 200000 };
static const double extra_cost = 1.01;

/* The time of a worker that has the largest items. Each item brings in its own boxes of A and B. */
static double makespan(const tn_tiled *tiled, const tn_grid *grid, int workers) {
    double boxes[TN_K], all = 1;
    for (int group = 0; group < TN_K; group++) {
        const int64_t range = tn_grid_range(tiled, group);
        boxes[group] = (double)tn_ceil_div(range, grid->parts[group]);
        all *= (double)range;
    }
    const double sum_boxes = (double)tiled->loops[TN_K].boxes / (double)tiled->slices;
    const double fetch =
        boxes[TN_M] * tiled->fetch_cycles[TN_A] + boxes[TN_N] * tiled->fetch_cycles[TN_B];
    const double item = tiled->cycles / all * boxes[TN_M] * boxes[TN_N] + fetch * sum_boxes;
    return boxes[TN_G] * item * (double)tn_ceil_div(tn_grid_items(grid), workers);
}

/* Cuts the range that gains most into `factor` times as many parts. */
static tn_grid refine(const tn_tiled *tiled, tn_grid grid, int factor, int workers, double *time) {
    tn_grid best = grid;
    for (int group = 0; group < TN_K; group++) {
        tn_grid trial = grid;
        trial.parts[group] = tn_min(grid.parts[group] * factor, tn_grid_range(tiled, group));
        if (trial.parts[group] == grid.parts[group])
            continue;
        const double trial_time = makespan(tiled, &trial, workers);
        if (trial_time < *time) {
            *time = trial_time;
            best = trial;
        }
    }
    return best;
}

tn_grid tn_grid_choose(const tn_tiled *tiled, int workers) {
    tn_grid grid = {{1, 1, 1}};
    double time = makespan(tiled, &grid, workers);
    for (int left = workers, factor = 2; left > 1;) {
        if (left % factor) {
            factor++;
            continue;
        }
        grid = refine(tiled, grid, factor, workers, &time);
        left /= factor;
    }
    const double bound = time * extra_cost;
    for (int i = 0; i < EXTRA_HALVINGS; i++) {
        if (tiled->cycles < 2.0 * EXTRA_ITEM_CYCLES * (double)tn_grid_items(&grid))
            break;
        time = bound;
        grid = refine(tiled, grid, 2, workers, &time);
    }
    return grid;
}
