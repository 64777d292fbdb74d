/* From an einsum of block-sparse tensors to its schedule, which has a group for each step. */
#ifndef TENON_GROUP_NETWORK_H
#define TENON_GROUP_NETWORK_H

#include "einsum/compiler.h"
#include "group/members.h"

typedef struct tn_sparse_network {
    const tenon_blocks_spec *spec; /* checked */
    tn_blocks inputs;              /* of each tensor in turn */
    /* It has the compute type, and for the output its dtype. It gets the path. */
    tn_expression *expression;

    /* The result. Each list has `rank` entries for each block. */
    int rank;
    tn_blocks outputs;
    int64_t *sectors, *shapes, *strides;
} tn_sparse_network;

tenon_status tn_compile_sparse(tn_compiler *compiler, tn_sparse_network *network,
                               tn_schedule *schedule);

#endif
