/* The order in which one worker goes through its share of a contraction's boxes.
 *
 * The loops are, from the outside in: batch boxes and splits; chunks of M, of N and of K; then the
 * boxes in those chunks, of M, of K and of N. */
#ifndef TENON_KERNELS_POSITION_H
#define TENON_KERNELS_POSITION_H

#include "kernels/boxes.h"

/* Counts boxes in each group. */
typedef struct tn_position {
    int64_t begin[TN_GROUPS], end[TN_GROUPS]; /* of the share; K's follow from the split */
    int64_t at[TN_GROUPS], chunk[TN_GROUPS];  /* the box, and the first of its chunk */
    int64_t round, split;
    tn_spot spot[TN_GROUPS];
} tn_position;

static inline int64_t tn_box_number(const tn_tiled *tiled, int group, int64_t box) {
    return tiled->half && group != TN_K ? tn_folded_box(box, tiled->loops[group].boxes) : box;
}

static inline void tn_move_to_box(const tn_tiled *tiled, tn_position *p, int group, int64_t box) {
    if (p->at[group] != box)
        p->spot[group] = tn_locate(&tiled->loops[group], tn_box_number(tiled, group, box));
    p->at[group] = box;
}

static inline void tn_start_chunk(const tn_tiled *tiled, tn_position *p, int64_t m, int64_t n,
                                  int64_t k) {
    tn_move_to_box(tiled, p, TN_M, p->chunk[TN_M] = m);
    tn_move_to_box(tiled, p, TN_N, p->chunk[TN_N] = n);
    tn_move_to_box(tiled, p, TN_K, p->chunk[TN_K] = k);
}

static inline void tn_start_batch(const tn_tiled *tiled, tn_position *p, int64_t index) {
    const int64_t sum_boxes = tiled->loops[TN_K].boxes, shares = tiled->rounds * tiled->splits;
    p->at[TN_G] = index;
    p->split = 0;
    p->begin[TN_K] = 0;
    p->end[TN_K] = sum_boxes;
    if (shares > 1) {
        p->split = index % tiled->splits;
        index /= tiled->splits;
        const int64_t share = p->round * tiled->splits + p->split;
        p->begin[TN_K] = tn_share_start(sum_boxes, shares, share);
        p->end[TN_K] = tn_share_start(sum_boxes, shares, share + 1);
    }
    p->spot[TN_G] = tn_locate(&tiled->loops[TN_G], index);
    tn_start_chunk(tiled, p, p->begin[TN_M], p->begin[TN_N], p->begin[TN_K]);
}

/* Moves to the next product; false after the last. */
static inline bool tn_advance(const tn_tiled *tiled, tn_position *p) {
    const int64_t *chunk = p->chunk;
    const int64_t m_stop = tn_min(chunk[TN_M] + tiled->m_chunk, p->end[TN_M]);
    const int64_t n_stop = tn_min(chunk[TN_N] + tiled->n_chunk, p->end[TN_N]);
    const int64_t k_stop = tn_min(chunk[TN_K] + tiled->k_chunk, p->end[TN_K]);
    if (p->at[TN_N] + 1 < n_stop) {
        tn_move_to_box(tiled, p, TN_N, p->at[TN_N] + 1);
    } else if (p->at[TN_K] + 1 < k_stop) {
        tn_move_to_box(tiled, p, TN_N, chunk[TN_N]);
        tn_move_to_box(tiled, p, TN_K, p->at[TN_K] + 1);
    } else if (p->at[TN_M] + 1 < m_stop) {
        tn_move_to_box(tiled, p, TN_N, chunk[TN_N]);
        tn_move_to_box(tiled, p, TN_K, chunk[TN_K]);
        tn_move_to_box(tiled, p, TN_M, p->at[TN_M] + 1);
    } else if (k_stop < p->end[TN_K]) {
        tn_start_chunk(tiled, p, chunk[TN_M], chunk[TN_N], k_stop);
    } else if (n_stop < p->end[TN_N]) {
        tn_start_chunk(tiled, p, chunk[TN_M], n_stop, p->begin[TN_K]);
    } else if (m_stop < p->end[TN_M]) {
        tn_start_chunk(tiled, p, m_stop, p->begin[TN_N], p->begin[TN_K]);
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
    return tn_ceil_div(tiled->loops[group].boxes, group == TN_K ? tiled->splits : 1);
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
    const int64_t chunk[TN_GROUPS] = {1, tiled->m_chunk, tiled->n_chunk, tiled->k_chunk};
    for (int group = TN_M; resumes && group < TN_GROUPS; group++) {
        p->chunk[group] = p->begin[group] + digit[group] / chunk[group] * chunk[group];
        tn_move_to_box(tiled, p, group, p->begin[group] + digit[group]);
    }
}

#endif
