/* Choosing a cache block: a size along each axis, such that every operand is touched in long runs
 * and reused often, within limits on size. */
#ifndef TENON_PLAN_BLOCKING_GROW_H
#define TENON_PLAN_BLOCKING_GROW_H

#include "plan/tables/tables.h"

typedef struct tn_growth {
    const tn_nest *nest;
    const tn_axis_list *orders;  /* of each operand's axes, by rising stride */
    const uint8_t *group;        /* by axis */
    unsigned spans[TN_OPERANDS]; /* a bit for each group that an operand's block extends along */

    /* An operand costs `visit` for each element of each block, and `jump` for each run in it.
     * Both count visits: one reads one element once. */
    double visit[TN_OPERANDS], jump[TN_OPERANDS];

    /* Limits, in elements. A block exceeds them only to fill a tile or a cache line. */
    int64_t group_limit[TN_GROUPS], operand_limit[TN_OPERANDS], volume_limit;

    /* If not 0, the block first grows as the caches allow, with this limit on D and none on volume,
     * and then gives up columns to meet those two. A's panel is then as in any larger problem. */
    int64_t cached_output;

    /* The order in which the kernels walk each group, and the count of elements that they do best
     * on a multiple of. */
    const tn_axis_list *walk[TN_GROUPS];
    int64_t tile[TN_GROUPS];
    int lanes_group, lanes; /* the group that vectors lie along, and their length */
} tn_growth;

/* Fills `cuts` and `blocksize`, by axis. Each group has at most three axes that are cut unevenly.
 */
void tn_grow_block(const tn_growth *growth, tn_cut *cuts, int64_t *blocksize);

/* The elements of an operand's block that follow each other with no cache line between unused, and
 * no element of another block, which would fetch the same lines again. */
int64_t tn_block_run(const tn_nest *nest, const tn_axis_list *order, const int64_t *blocksize,
                     int operand);

#endif
