/* An einsum of three or more inputs, planned down to its last pair: a program for each earlier
 * pair, in an order that keeps few intermediates alive. The caller plans the last pair as it would
 * an einsum of two. */
#ifndef TENON_EINSUM_NETWORK_H
#define TENON_EINSUM_NETWORK_H

#include "einsum/path.h"
#include "kernels/tiled.h"
#include "plan/program.h"

typedef struct tn_network_step {
    tn_program *program;
    tn_pair inputs;
    int32_t result;
    size_t bytes; /* of the result */
} tn_network_step;

typedef struct tn_network {
    tn_arena arena;
    int count; /* inputs; the tensors with higher numbers are intermediates */
    int step_count;
    tn_network_step *steps;
    tn_pair last;                      /* -1 for both if an extent is 0, so that nothing is read */
    tn_term last_terms[TN_INPUTS + 1]; /* those two, and room for the output */
    int32_t *path;                     /* as tenon_einsum_spec has it */
    size_t *held;                      /* pooled bytes during each step, the last included */
    size_t bytes;                      /* that the network itself takes */
    double flops;
} tn_network;

typedef struct tn_network_spec {
    const tn_term *terms; /* the inputs, then the output; they outlive the network */
    int count;
    unsigned rules;
    bool open_layout;      /* the output's strides are yet to be chosen */
    int64_t *output_shape; /* is filled in, with TN_LABELS_OPEN_SHAPE */
    const int32_t *path;   /* checked */
    int path_steps;
    const tn_target *target;
    uint64_t memory_bytes; /* a network that needs more is refused */
} tn_network_spec;

tenon_status tn_network_create(const tn_network_spec *spec, tn_network **network);

/* NULL is ignored. */
void tn_network_destroy(tn_network *network);

/* The most that a run takes from the pool at once, with `last` as the last pair's program. */
size_t tn_network_peak(const tn_network *network, const tn_program *last, int threads);

/* The program with the most flops. */
const tn_program *tn_network_main_program(const tn_network *network, const tn_program *last);

/* Refuses a network that needs so many bytes at once, where `available` is less. */
tenon_status tn_network_check_fit(double bytes, uint64_t available);

#endif
