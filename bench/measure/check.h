/* Whether a job computes its case correctly. */
#ifndef TENON_BENCH_CHECK_H
#define TENON_BENCH_CHECK_H

#include "measure/timing.h"
#include "measure/workload.h"

/* Resets the output, runs the job once and compares the result with a naive loop. If they differ
 * it says so on stderr, blaming `who`, and returns false. */
bool check_job(const workload *w, const job *j, const char *who);

#endif
