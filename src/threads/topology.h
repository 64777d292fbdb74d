/* The CPUs, caches and memory that the process may use. Nothing here fails: what cannot be found
 * out gets a modest default. The first call in a process takes some milliseconds. */
#ifndef TENON_THREADS_TOPOLOGY_H
#define TENON_THREADS_TOPOLOGY_H

#include "threads/machine.h"

#include <stdint.h>

typedef struct tn_topology {
    /* The default budget, 1 to TENON_MAX_THREADS: the physical cores in the affinity mask (or in
     * OpenMP's places), capped by the cgroup CPU quota. OMP_NUM_THREADS plays no part. */
    int threads;
    int64_t l2_bytes, l3_bytes; /* the size of one cache of each level; never 0 */
    const char *vendor;         /* these two are as in tn_machine */
    int family;
    uint64_t memory_bytes; /* the least of physical memory, the cgroup limit and ulimit */
    bool limits_mappings;  /* ulimit does, so even pages that are given back count */
} tn_topology;

/* Looks at the calling thread's affinity and the limits afresh: call it once per session. */
tn_topology tn_topology_read(void);

/* tn_topology_read for a process on `cpus` of `machine` whose /proc and /sys lie under `root`. */
tn_topology tn_topology_of(const tn_machine *machine, const tn_cpus *cpus, const char *root);

#endif
