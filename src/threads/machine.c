/* The only user of hwloc. */
#include "threads/machine.h"

#include "tenon.h"
#include "threads/loader.h"
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>

/* Small enough for most CPUs: blocks sized for a cache that is not there cost more than the
 * reverse. */
enum { DEFAULT_L2_BYTES = 512 << 10, DEFAULT_L3_BYTES = 8 << 20 };

static int64_t cache_bytes(hwloc_topology_t topology, hwloc_obj_type_t level, int64_t fallback) {
    const struct hwloc_obj *cache = hwloc_get_obj_by_type(topology, level, 0);
    return cache && cache->attr->cache.size ? (int64_t)cache->attr->cache.size : fallback;
}

/* Writes the core or NUMA node of each CPU. Going backwards lets a CPU's ordinary memory win over
 * later nodes that are as near to it. */
static void mark_cpus(hwloc_topology_t topology, hwloc_obj_type_t type, int16_t *owners) {
    for (int i = hwloc_get_nbobjs_by_type(topology, type) - 1; i >= 0; i--) {
        const struct hwloc_obj *object = hwloc_get_obj_by_type(topology, type, i);
        const int first = hwloc_bitmap_first(object->cpuset);
        for (int cpu = first; cpu >= 0 && cpu < TN_MAX_CPUS;
             cpu = hwloc_bitmap_next(object->cpuset, cpu))
            owners[cpu] = (int16_t)(type == HWLOC_OBJ_CORE ? first : (int)object->os_index);
    }
}

static void read_family(hwloc_topology_t topology, tn_machine *machine) {
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    if (!package)
        return;
    const bool is_arm = hwloc_obj_get_info_by_name(package, "CPUImplementer");
    const char *vendor =
        hwloc_obj_get_info_by_name(package, is_arm ? "CPUImplementer" : "CPUVendor");
    const char *family =
        hwloc_obj_get_info_by_name(package, is_arm ? "CPUPart" : "CPUFamilyNumber");
    if (vendor && family) {
        (void)snprintf(machine->vendor, sizeof machine->vendor, "%s", vendor);
        machine->family = (int)strtol(family, NULL, 0);
    }
}

static void ask_hwloc(tn_machine *machine) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    /* The whole system, because the cpuset of the process may grow later. */
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM;
#if HWLOC_API_VERSION >= 0x00020500
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
    hwloc_topology_set_flags(topology, flags);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(topology) == 0) {
        mark_cpus(topology, HWLOC_OBJ_CORE, machine->core);
        mark_cpus(topology, HWLOC_OBJ_NUMANODE, machine->node);
        read_family(topology, machine);
        machine->l2_bytes = cache_bytes(topology, HWLOC_OBJ_L2CACHE, DEFAULT_L2_BYTES);
        machine->l3_bytes = cache_bytes(topology, HWLOC_OBJ_L3CACHE, DEFAULT_L3_BYTES);
    }
    hwloc_topology_destroy(topology);
}

static void guess(tn_machine *machine) {
    for (int cpu = 0; cpu < TN_MAX_CPUS; cpu++) {
        machine->core[cpu] = (int16_t)cpu;
        machine->node[cpu] = 0;
    }
    machine->vendor[0] = '\0';
    machine->family = 0;
    machine->l2_bytes = DEFAULT_L2_BYTES;
    machine->l3_bytes = DEFAULT_L3_BYTES;
}

void tn_machine_load(tn_machine *machine) {
    guess(machine);
    ask_hwloc(machine);
}

static tn_machine loaded, guessed;

static void load_this_machine(void) {
    tn_machine_load(&loaded);
}

static void guess_this_machine(void) {
    guess(&guessed);
}

const tn_machine *tn_this_machine(void) {
    static tn_load_state state; /* hwloc opens its plugins */
    if (tn_load_once(&state, load_this_machine))
        return &loaded;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guess_this_machine);
    return &guessed;
}

int tn_machine_cores(const tn_machine *machine, const tn_cpus *cpus, int node, int16_t *cores) {
    tn_cpus seen = {0};
    int count = 0;
    for (int cpu = 0; cpu < TN_MAX_CPUS && count < TENON_MAX_THREADS; cpu++) {
        if (!tn_cpus_has(cpus, cpu) || tn_cpus_has(&seen, machine->core[cpu]) ||
            (node != TN_ANY_NODE && machine->node[cpu] != node))
            continue;
        tn_cpus_add(&seen, machine->core[cpu]);
        if (cores)
            cores[count] = machine->core[cpu];
        count++;
    }
    return count;
}

tn_cpus tn_machine_core_cpus(const tn_machine *machine, const tn_cpus *cpus, int core) {
    tn_cpus chosen = {0};
    for (int cpu = 0; cpu < TN_MAX_CPUS; cpu++)
        if (machine->core[cpu] == core && tn_cpus_has(cpus, cpu))
            tn_cpus_add(&chosen, cpu);
    return chosen;
}
