/* The order in which one worker goes through its share of a contraction's blocks.
 *
 * The loops are, from the outside in: batch blocks and splits; superblocks of M, of N and of K;
 * then the blocks in those superblocks, of M, of K and of N. */
#ifndef TENON_KERNELS_POSITION_H
#define TENON_KERNELS_POSITION_H

#include "kernels/blocks.h"

/* Counts blocks in each group. */
typedef struct tn_position {
    int64_t begin[TN_GROUPS], end[TN_GROUPS];     /* of the share; K's follow from the split */
    int64_t at[TN_GROUPS], superblock[TN_GROUPS]; /* the block, and the first of its superblock */
    int64_t round, split;
    int64_t offset[TN_GROUPS][TN_OPERANDS];
    int variant[TN_GROUPS];
} tn_position;

static inline int64_t tn_block_number(const tn_tiled *tiled, int group, int64_t block) {
    return tiled->half && group != TN_K ? tn_alternated_block(block, tiled->loops[group].blocks)
                                        : block;
}

static inline void tn_move_to_block(const tn_tiled *tiled, tn_position *p, int group,
                                    int64_t block) {
    if (p->at[group] != block)
        p->variant[group] = tn_locate(&tiled->loops[group], tn_block_number(tiled, group, block),
                                      TN_OPERANDS, p->offset[group]);
    p->at[group] = block;
}

static inline void tn_start_superblock(const tn_tiled *tiled, tn_position *p, int64_t m, int64_t n,
                                       int64_t k) {
    tn_move_to_block(tiled, p, TN_M, p->superblock[TN_M] = m);
    tn_move_to_block(tiled, p, TN_N, p->superblock[TN_N] = n);
    tn_move_to_block(tiled, p, TN_K, p->superblock[TN_K] = k);
}

static inline void tn_start_batch(const tn_tiled *tiled, tn_position *p, int64_t index) {
    const int64_t sum_blocks = tiled->loops[TN_K].blocks, shares = tiled->rounds * tiled->splits;
    p->at[TN_G] = index;
    p->split = 0;
    p->begin[TN_K] = 0;
    p->end[TN_K] = sum_blocks;
    if (shares > 1) {
        p->split = index % tiled->splits;
        index /= tiled->splits;
        const int64_t share = p->round * tiled->splits + p->split;
        p->begin[TN_K] = tn_share_start(sum_blocks, shares, share);
        p->end[TN_K] = tn_share_start(sum_blocks, shares, share + 1);
    }
    p->variant[TN_G] = tn_locate(&tiled->loops[TN_G], index, TN_OPERANDS, p->offset[TN_G]);
    tn_start_superblock(tiled, p, p->begin[TN_M], p->begin[TN_N], p->begin[TN_K]);
}

/* Moves to the next product; false after the last. */
static inline bool tn_advance(const tn_tiled *tiled, tn_position *p) {
    const int64_t *superblock = p->superblock;
    const int64_t m_stop = tn_min(superblock[TN_M] + tiled->m_superblock, p->end[TN_M]);
    const int64_t n_stop = tn_min(superblock[TN_N] + tiled->n_superblock, p->end[TN_N]);
    const int64_t k_stop = tn_min(superblock[TN_K] + tiled->k_superblock, p->end[TN_K]);
    if (p->at[TN_N] + 1 < n_stop) {
        tn_move_to_block(tiled, p, TN_N, p->at[TN_N] + 1);
    } else if (p->at[TN_K] + 1 < k_stop) {
        tn_move_to_block(tiled, p, TN_N, superblock[TN_N]);
        tn_move_to_block(tiled, p, TN_K, p->at[TN_K] + 1);
    } else if (p->at[TN_M] + 1 < m_stop) {
        tn_move_to_block(tiled, p, TN_N, superblock[TN_N]);
        tn_move_to_block(tiled, p, TN_K, superblock[TN_K]);
        tn_move_to_block(tiled, p, TN_M, p->at[TN_M] + 1);
    } else if (k_stop < p->end[TN_K]) {
        tn_start_superblock(tiled, p, superblock[TN_M], superblock[TN_N], k_stop);
    } else if (n_stop < p->end[TN_N]) {
        tn_start_superblock(tiled, p, superblock[TN_M], n_stop, p->begin[TN_K]);
    } else if (m_stop < p->end[TN_M]) {
        tn_start_superblock(tiled, p, m_stop, p->begin[TN_N], p->begin[TN_K]);
    } else if (p->at[TN_G] + 1 < p->end[TN_G]) {
        tn_start_batch(tiled, p, p->at[TN_G] + 1);
    } else {
        return false;
    }
    return true;
}

/* A cursor is a position within its share as one number, with a digit for each group. It is 0 at
 * the start alone. */
static inline int64_t tn_cursor_radix(const tn_tiled *tiled, int group) {
    return tn_ceil_div(tiled->loops[group].blocks, group == TN_K ? tiled->splits : 1);
}

static inline int64_t tn_cursor_of(const tn_tiled *tiled, const tn_position *p) {
    int64_t cursor = p->at[TN_G] - p->begin[TN_G];
    for (int group = TN_M; group < TN_GROUPS; group++)
        cursor = cursor * tn_cursor_radix(tiled, group) + p->at[group] - p->begin[group];
    return cursor;
}

/* For a position that has its round, and its share of the first three groups. */
static inline void tn_start_at(const tn_tiled *tiled, tn_position *p, int64_t cursor) {
    int64_t digit[TN_GROUPS] = {0};
    const bool resumes = cursor != 0;
    for (int group = TN_K; resumes && group >= TN_M; group--) {
        digit[group] = cursor % tn_cursor_radix(tiled, group);
        cursor /= tn_cursor_radix(tiled, group);
    }
    p->at[TN_M] = p->at[TN_N] = p->at[TN_K] = -1;
    tn_start_batch(tiled, p, p->begin[TN_G] + cursor);
    const int64_t superblock[TN_GROUPS] = {1, tiled->m_superblock, tiled->n_superblock,
                                           tiled->k_superblock};
    for (int group = TN_M; resumes && group < TN_GROUPS; group++) {
        p->superblock[group] =
            p->begin[group] + digit[group] / superblock[group] * superblock[group];
        tn_move_to_block(tiled, p, group, p->begin[group] + digit[group]);
    }
}

#endif
