#include "plan/machine.h"

double tn_jump_bytes(double tensor_bytes, bool streams) {
    if (streams && tensor_bytes > TN_L2_BYTES)
        return TN_SHORT_RUN;
    return tensor_bytes <= TN_L1_BYTES ? 0 : tensor_bytes <= TN_L2_BYTES ? 48 : 160;
}

double tn_fetch_cycles(double bytes, double tensor_bytes, double run_bytes, bool streams) {
    const double bytes_per_cycle = tensor_bytes <= TN_L1_BYTES   ? 256
                                   : tensor_bytes <= TN_L2_BYTES ? 48
                                   : tensor_bytes <= TN_L3_BYTES ? 20
                                                                 : 7;
    /* Short runs are prefetched by software, which bounds their cost. */
    const double most = tn_jump_bytes(tensor_bytes, false) + run_bytes / 2;
    const double full = tn_jump_bytes(tensor_bytes, streams), jump = full < most ? full : most;
    return bytes * (1 + jump / run_bytes) / bytes_per_cycle;
}
