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

/* How a walk's vectors lie in an operand. */
typedef struct scatter {
    double share;  /* of the vectors that are in pieces */
    int pieces;    /* in each of those */
    bool partial;  /* the others are short */
    bool elements; /* a piece is one element */
} scatter;

static scatter scatter_of(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const int64_t run = tn_walk_run(walk, operand), lanes = vectors->lanes;
    if (run >= vectors->run)
        return (scatter){0, 0, vectors->run < lanes, false};
    const int64_t common = tn_min(run & -run, lanes);
    const int64_t piece = tn_min(common, 16 / walk->nest->bytes[operand]);
    const double share = run < lanes ? 1 : (double)(lanes - common) / (double)run;
    return (scatter){share, (int)(lanes / piece), false, piece == 1};
}

double tn_read_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors,
                      int64_t row_run) {
    const scatter s = scatter_of(walk, operand, vectors);
    const int quad = 16 / walk->nest->bytes[operand];
    double gather = 0.7 + 0.65 * s.pieces;
    if (s.elements && quad > 1 && row_run >= quad)
        gather = 0.7 + 0.4 * s.pieces / quad + 0.25 * quad;
    return s.share * gather + (1 - s.share) * (s.partial ? 1.4 : 1.1);
}

double tn_write_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const scatter s = scatter_of(walk, operand, vectors);
    return s.share * (3 + 1.2 * s.pieces) + (1 - s.share) * (s.partial ? 5 : 1.2);
}
