/* The hardware as hwloc describes it, in a plain table. */
#ifndef TENON_THREADS_MACHINE_H
#define TENON_THREADS_MACHINE_H

#include "threads/os.h"

enum { TN_ANY_NODE = -1 };

typedef struct tn_machine {
    int16_t core[TN_MAX_CPUS]; /* of each CPU; a core goes by the number of its first CPU */
    int16_t node[TN_MAX_CPUS];
    int64_t l2_bytes, l3_bytes;
    char vendor[16]; /* as /proc/cpuinfo has these two on x86; otherwise empty and 0 */
    int family;
} tn_machine;

/* Asks hwloc. If that fails, every CPU is a core on node 0 and the caches have modest sizes. */
void tn_machine_load(tn_machine *machine);

/* This machine, loaded once per process. */
const tn_machine *tn_this_machine(void);

/* Counts the cores of `node` that have a CPU in `cpus`, up to TENON_MAX_THREADS, and lists them in
 * `cores` unless it is NULL. */
int tn_machine_cores(const tn_machine *machine, const tn_cpus *cpus, int node, int16_t *cores);

/* Those of `cpus` that belong to `core`. */
tn_cpus tn_machine_core_cpus(const tn_machine *machine, const tn_cpus *cpus, int core);

#endif
