/* Sums logarithms, so that no product of ratios overflows. */
#include "report/tally.h"

#include <math.h>

void add_to_tally(tally *t, double ratio) {
    if (isnan(ratio))
        return;
    t->least = t->count ? fmin(t->least, ratio) : ratio;
    t->most = fmax(t->most, ratio);
    t->log_sum += log(ratio);
    t->count++;
}

double geomean(const tally *t) {
    return t->count ? exp(t->log_sum / t->count) : NAN;
}
