/* A session's own OpenMP team, for callers that do not lead one. A thread started on first need
 * leads its regions and is itself the first helper; the caller works beside them. */
#ifndef TENON_THREADS_CREW_H
#define TENON_THREADS_CREW_H

#include "threads/openmp.h"

typedef struct tn_crew tn_crew;

/* The helpers run on `cpus`. If `core_count` is not 0, that of task i is pinned to cores[i], and
 * no run may have more threads than there are cores. NULL if there is no memory. */
tn_crew *tn_crew_create(const tn_cpus *cpus, const int16_t *cores, int core_count);

/* Ends its threads. */
void tn_crew_destroy(tn_crew *crew);

/* Reserves the crew for one tn_crew_run. False if it is taken, or its leader cannot be started. */
bool tn_crew_hire(tn_crew *crew);

/* Runs tasks 0 to count - 1 on a team of `threads`, the caller included, and frees the crew. */
void tn_crew_run(tn_crew *crew, int threads, int count, tn_task_fn *task, void *argument);

/* For a forked child, which has none of the crew's threads. */
void tn_crew_forget_threads(tn_crew *crew);

#endif
