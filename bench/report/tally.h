/* The geometric mean and the extremes of some ratios. */
#ifndef TENON_BENCH_TALLY_H
#define TENON_BENCH_TALLY_H

/* Zero it to begin. */
typedef struct tally {
    int count;
    double log_sum, least, most;
} tally;

/* NaN is not counted, and is the geometric mean of nothing. */
void add_to_tally(tally *t, double ratio);
double geomean(const tally *t);

#endif
