#include "plan/model/fetch.h"

double tn_jump_bytes(double tensor_bytes, bool memory_bound) {
    if (memory_bound && tensor_bytes > TN_L2_BYTES)
        return tn_model.fetch.memory_bound_jump_bytes;
    return tensor_bytes <= TN_L1_BYTES   ? 0
           : tensor_bytes <= TN_L2_BYTES ? tn_model.fetch.l2_jump_bytes
                                         : tn_model.fetch.far_jump_bytes;
}

double tn_fetch_cycles(double bytes, double tensor_bytes, double stretch_bytes, bool memory_bound) {
    const double bytes_per_cycle = tensor_bytes <= TN_L1_BYTES   ? tn_model.fetch.l1_bytes_per_cycle
                                   : tensor_bytes <= TN_L2_BYTES ? tn_model.fetch.l2_bytes_per_cycle
                                   : tensor_bytes <= TN_L3_BYTES
                                       ? tn_model.fetch.l3_bytes_per_cycle
                                       : tn_model.fetch.memory_bytes_per_cycle;
    /* Short stretches are prefetched by software, which bounds their cost. */
    const double most =
        tn_jump_bytes(tensor_bytes, false) + stretch_bytes * tn_model.fetch.prefetched_jump_share;
    const double full = tn_jump_bytes(tensor_bytes, memory_bound), jump = full < most ? full : most;
    return bytes * (1 + jump / stretch_bytes) / bytes_per_cycle;
}
