/* A checked list of einsums over blocks, of which several may add into one output. */
#ifndef TENON_GROUP_MEMBERS_H
#define TENON_GROUP_MEMBERS_H

#include "schedule/group.h"
#include "tensor/layout.h"

/* A dense tensor without labels, and where it lies. */
typedef struct tn_block {
    tn_tensor_layout layout;
    tn_site site;
    bool conjugate;
} tn_block;

typedef struct tn_blocks {
    tn_block *of;
    int64_t count;
} tn_blocks;

typedef struct tn_members {
    tn_dtype dtype; /* these two are as in tn_expression */
    bool is_exact;
    int factors;
    int64_t count;
    tn_blocks inputs, outputs;
    /* For each member in turn: the numbers of its inputs and its output, and the labels of each.
     * With `same_labels`, those of the first member serve all. */
    const int64_t *numbers;
    const int64_t *const *labels;
    bool same_labels;
    const tn_scalar *coefficients; /* for each member, or NULL */
} tn_members;

/* One einsum. Each list has the factors, and then the output. */
typedef struct tn_member {
    int factors;
    const tn_block *const *blocks;
    const int64_t *const *labels;
    const tn_scalar *coefficient; /* or NULL for 1 */
} tn_member;

#endif
