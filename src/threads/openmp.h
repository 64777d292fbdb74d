/* Parallel regions, kept clear of the ways in which an OpenMP runtime can hurt its host. */
#ifndef TENON_THREADS_OPENMP_H
#define TENON_THREADS_OPENMP_H

#include "threads/os.h"

typedef void tn_task_fn(void *argument, uint64_t index);

/* The CPUs that the process may use: the calling thread's affinity, or OpenMP's places if it binds
 * threads, since it has then narrowed that affinity to a single place. */
tn_cpus tn_openmp_cpus(void);

/* Whether the calling thread is one of several in a parallel region. */
bool tn_openmp_in_parallel(void);

/* What a thread that leads regions knows of its team. It starts as zeros. */
typedef struct tn_leader {
    int helpers;     /* in the last region */
    int until_probe; /* regions */
} tn_leader;

/* The calling thread's record if it should lead regions itself, else NULL. Leading costs libgomp
 * two system calls a region, but in a host that uses OpenMP it shares one team instead of fighting
 * a spinning one for cores. The runtime keeps a team for every thread that has led one, so only one
 * of the host's threads does: the first fit one to ask, until it ends. */
tn_leader *tn_openmp_own_team(void);

/* Runs tasks 0 to count - 1 in a region that the calling thread leads, with task i on member i.
 * The region has `threads` members, or fewer if they cannot be started. Keep `threads` steady as
 * `count` varies: libgomp ends the threads that a smaller region leaves out. */
void tn_openmp_run(tn_leader *leader, int threads, int count, tn_task_fn *task, void *argument);

/* Whether OMP_WAIT_POLICY forbids spinning. */
bool tn_openmp_waits_passively(void);

#endif
