/* Timing that is fair on a noisy machine. */
#ifndef TENON_BENCH_TIMING_H
#define TENON_BENCH_TIMING_H

typedef struct job {
    void (*run)(void *context);
    void *context;
    double seconds; /* the result: the best time of one run */
} job;

double now(void);

/* Times the jobs in alternating rounds, so that a slow spell of the machine falls on all of them.
 * Takes about `seconds` in all, but at least two rounds. Jobs whose `run` is NULL get NaN. */
void time_jobs(job *jobs, int count, double seconds);

#endif
