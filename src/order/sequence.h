/* The sequence in which a tree's steps run, the loops over its sliced labels, and what that takes.
 *
 * A label's loop is at home in the step that sums it, or in the last if the output has it. It holds
 * that step and those below whose results have the label. The others are done before it, once. */
#ifndef TENON_ORDER_SEQUENCE_H
#define TENON_ORDER_SEQUENCE_H

#include "order/tree.h"
#include "tenon.h"

enum {
    /* Labels whose last block is shorter. Each doubles the operations in its loop. */
    TN_MOST_UNEVEN = 3,
};

typedef struct tn_slice {
    int32_t label;
    int64_t block; /* indices in one iteration: fewer than the extent */
} tn_slice;

/* Of two loops with one home, the earlier is the outer. */
typedef struct tn_slicing {
    int count;
    tn_slice of[TENON_MAX_SLICES];
} tn_slicing;

typedef enum tn_event_kind { TN_STEP, TN_BEGIN_LOOP, TN_END_LOOP } tn_event_kind;

typedef struct tn_event {
    tn_event_kind kind;
    int32_t node; /* the step's result, or the loop's home */
    int slice;    /* of a loop */
    double bytes; /* of the intermediates that are alive meanwhile */
} tn_event;

typedef struct tn_placed_step {
    double size; /* of its result, which has one block of each sliced label */
    double cost; /* in all iterations */
    int element_bytes;

    uint64_t sliced, homed; /* a bit for each slice that its result has, or that is at home here */
    int loop;               /* the innermost around it, or -1 */
    int32_t next;           /* among the results that are made just before the same loop */
    double rise;            /* the most bytes that making it takes, less those of the result */
} tn_placed_step;

typedef struct tn_sequence {
    const tn_tree *tree;
    tn_placed_step *steps; /* by node */
    tn_event *events, *stack;
    int event_count;
    int64_t *extents; /* for each label, in one iteration */
    int8_t *slices;   /* for each label: its index in the slicing, or -1 */

    double cost; /* of the steps, and of reading far factors again */
    double multiply_adds;
    double longest;    /* step, in multiply-adds of all its iterations */
    double peak_bytes; /* of the intermediates */
    double largest;    /* intermediate, in elements */
    int64_t work;      /* of arranging it: the labels looked at */
} tn_sequence;

/* For a whole tree that has not been edited. */
void tn_sequence_start(tn_arena *arena, const tn_tree *tree, tn_sequence *sequence);

/* Arranges the steps so that few bytes are alive at once. It may be called again and again. */
void tn_sequence_arrange(tn_sequence *sequence, const tn_slicing *slicing);

/* Days of work in one step, which is refused. That also bounds how deeply loops nest. */
static inline bool tn_is_endless(const tn_sequence *sequence) {
    return sequence->longest >= 0x1p56;
}

/* Whether the event's node is alive from here on. A sum over iterations is, from the beginning of
 * its outermost loop. */
static inline bool tn_starts_result(const tn_sequence *sequence, const tn_event *event) {
    const uint64_t homed = sequence->steps[event->node].homed;
    return !homed || (event->kind == TN_BEGIN_LOOP && event->slice == __builtin_ctzll(homed));
}

#endif
