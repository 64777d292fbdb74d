/* Combines the hardware with the limits on the process. */
#include "threads/topology.h"

#include "base/arith.h"
#include "threads/cgroup.h"
#include "threads/openmp.h"

tn_topology tn_topology_of(const tn_machine *machine, const tn_cpus *cpus, const char *root) {
    const int64_t cores = tn_max(tn_machine_cores(machine, cpus, TN_ANY_NODE, NULL), 1);
    const int64_t memory = tn_min(tn_os_physical_memory(), tn_os_mapping_limit());
    return (tn_topology){.threads = (int)tn_min(cores, tn_cgroup_cpus(root)),
                         .l2_bytes = machine->l2_bytes,
                         .l3_bytes = machine->l3_bytes,
                         .vendor = machine->vendor,
                         .family = machine->family,
                         .limits_mappings = tn_os_mapping_limit() < INT64_MAX,
                         .memory_bytes = (uint64_t)tn_min(memory, tn_cgroup_memory(root))};
}

tn_topology tn_topology_read(void) {
    const tn_cpus cpus = tn_openmp_cpus();
    return tn_topology_of(tn_this_machine(), &cpus, "");
}
