/* The best time of each job over alternating rounds. */
#include "measure/timing.h"

#include <math.h>
#include <stdint.h>
#include <time.h>

/* More rounds spread the noise better; fewer give a job longer to warm the caches and threads. */
enum { ROUNDS = 6, LEAST_ROUNDS = 2 };
/* Runs are timed in batches this long, so that reading the clock costs nothing. */
#define BATCH_SECONDS 1e-4

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void take_turn(job *j, double seconds) {
    double deadline = now() + seconds;
    for (int64_t runs = 1;;) {
        double start = now();
        for (int64_t i = 0; i < runs; i++)
            j->run(j->context);
        double end = now();
        if (end - start < BATCH_SECONDS) {
            runs *= 2;
            continue;
        }
        j->seconds = fmin(j->seconds, (end - start) / (double)runs);
        if (end >= deadline)
            return;
    }
}

void time_jobs(job *jobs, int count, double seconds) {
    int active = 0;
    for (int i = 0; i < count; i++) {
        jobs[i].seconds = NAN;
        active += jobs[i].run != 0;
    }
    double deadline = now() + seconds;
    for (int round = 0; round < LEAST_ROUNDS || now() < deadline; round++)
        for (int i = 0; i < count; i++)
            if (jobs[i].run)
                take_turn(&jobs[i], seconds / (ROUNDS * active));
}
