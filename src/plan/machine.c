#include "plan/machine.h"

double tn_jump_bytes(double tensor_bytes) {
    return tensor_bytes <= TN_L1_BYTES ? 0 : tensor_bytes <= TN_L2_BYTES ? 48 : 160;
}

double tn_fetch_cycles(double bytes, double tensor_bytes, double run_bytes) {
    const double bytes_per_cycle = tensor_bytes <= TN_L1_BYTES   ? 256
                                   : tensor_bytes <= TN_L2_BYTES ? 48
                                   : tensor_bytes <= TN_L3_BYTES ? 20
                                                                 : 7;
    return bytes * (1 + tn_jump_bytes(tensor_bytes) / run_bytes) / bytes_per_cycle;
}
