/* Choosing a box: a block for each axis, such that every operand is touched in long stretches and
 * reused often, within limits on size. */
#ifndef TENON_PLAN_BLOCKING_GROW_H
#define TENON_PLAN_BLOCKING_GROW_H

#include "plan/tables/tables.h"

typedef struct tn_growth {
    const tn_nest *nest;
    const tn_order *orders;      /* of each operand's axes, by rising stride */
    const uint8_t *group;        /* by axis */
    unsigned spans[TN_OPERANDS]; /* a bit for each group that an operand's box extends along */

    /* An operand costs `visit` for each element of each box, and `jump` for each stretch in it.
     * Both count the model's visits. */
    double visit[TN_OPERANDS], jump[TN_OPERANDS];

    /* Limits, in elements. A box exceeds them only to fill a tile or a cache line. */
    int64_t group_limit[TN_GROUPS], operand_limit[TN_OPERANDS], volume_limit;

    /* If not 0, the box first grows as the caches allow, with this limit on D and none on volume,
     * and then gives up columns to meet those two. A's panel is then as in any larger problem. */
    int64_t cached_output;

    /* The order in which the kernels walk each group, and the count of elements that they do best
     * on a multiple of. */
    const tn_order *walk[TN_GROUPS];
    int64_t tile[TN_GROUPS];
    int lanes_group, lanes; /* the group that vectors lie along, and their length */
} tn_growth;

/* Fills `cuts` and `block`, by axis. Each group has at most three axes that are cut unevenly. */
void tn_grow_box(const tn_growth *growth, tn_cut *cuts, int64_t *block);

/* The elements of an operand's box that follow each other with no cache line between unused, and
 * no element of another box, which would fetch the same lines again. */
int64_t tn_box_stretch(const tn_nest *nest, const tn_order *order, const int64_t *block,
                       int operand);

#endif
