#include "plan/run.h"

#include "kernels/tiled.h"

static tenon_scalar times_element(tenon_scalar alpha, tn_dtype dtype, const char *element,
                                  bool conjugate) {
    const bool single = tn_part_dtype(dtype) == TN_F32;
    const double re = single ? ((const float *)element)[0] : ((const double *)element)[0];
    if (!tn_is_complex(dtype))
        return (tenon_scalar){alpha.re * re, 0};
    const double stored = single ? ((const float *)element)[1] : ((const double *)element)[1];
    const double im = conjugate ? -stored : stored;
    if (alpha.im == 0)
        return (tenon_scalar){alpha.re * re, alpha.re * im};
    return (tenon_scalar){alpha.re * re - alpha.im * im, alpha.re * im + alpha.im * re};
}

/* `base` has the address of each buffer. */
static void run_step(const tn_step *step, int64_t round, const char *const *base,
                     const tn_arguments *arguments, tn_team *team, char *panels) {
    const tn_place *place = step->place;
    char *d = (char *)base[place[TN_D].buffer] + place[TN_D].offset;
    tn_operands data = {base[place[TN_A].buffer] + place[TN_A].offset,
                        base[place[TN_B].buffer] + place[TN_B].offset,
                        d,
                        d,
                        {1, 0},
                        {0, 0}};
    if (!step->next) {
        data.c = (const char *)arguments->c + place[TN_D].offset;
        data.alpha = arguments->alpha;
        data.beta = arguments->beta;
    }
    if (round > 0 && step->round_start) {
        data.c = d;
        data.beta = (tenon_scalar){1, 0};
    }
    if (step->tiled) {
        tn_tiled_run(step->tiled, step->tiled->rounds > 1 ? round : 0, &data, team, panels);
        return;
    }
    if (place[TN_B].buffer != TN_NOWHERE && !step->map->b_lies)
        data.alpha =
            times_element(data.alpha, step->map->conversion.to, data.b, step->map->conjugate[TN_B]);
    tn_map_run(step->map, &data, team);
}

void tn_run_steps(const tn_steps *steps, tn_dtype dtype, const tn_arguments *arguments,
                  tn_team *team, char *scratch) {
#define FOUR_ONES 1, 1, 1, 1
    static const float single_ones[TN_MAX_LANES] = {FOUR_ONES, FOUR_ONES, FOUR_ONES, FOUR_ONES};
    static const double double_ones[TN_MAX_LANES / 2] = {FOUR_ONES, FOUR_ONES};
    const void *ones = tn_part_dtype(dtype) == TN_F32 ? (const void *)single_ones : double_ones;
    const char *const base[TN_BUFFERS + 1] = {arguments->a, arguments->b, arguments->d,
                                              scratch,      ones,         ones};
    char *const panels = scratch + steps->temporary_bytes;
    for (const tn_step *step = steps->first; step; step = step->next) {
        run_step(step, 0, base, arguments, team, panels);
        const tn_step *start = step->round_start;
        for (int64_t round = 1; start && round < start->tiled->rounds; round++)
            for (const tn_step *again = start; again && again != step->next; again = again->next)
                run_step(again, round, base, arguments, team, panels);
    }
}
