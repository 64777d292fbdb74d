/* Making an order fit in memory, by loops over some of its labels. */
#ifndef TENON_ORDER_SLICING_H
#define TENON_ORDER_SLICING_H

#include "order/searcher.h"
#include "order/sequence.h"

typedef struct tn_room {
    double bytes;    /* for the intermediates that are alive at once */
    double elements; /* in one of them */
    double cost;     /* the most that fitting may come to */
    bool even;       /* every block divides its extent, which keeps the plan small */
} tn_room;

static inline bool tn_fits(const tn_sequence *sequence, tn_room room) {
    return sequence->peak_bytes <= room.bytes && sequence->largest <= room.elements;
}

/* Adds slices to those that it is given, and changes the steps that the searcher may, so that the
 * order fits at little cost. If it finds no way, it changes neither. False if the team's `cancel`
 * said so. */
bool tn_fit(tn_searcher *searcher, tn_room room, tn_pair *pairs, tn_slicing *slicing);

/* Adds slices of summed labels to an arranged sequence until it has so many parts, and then for as
 * long as that makes one of so many shares much cheaper. False as above. */
bool tn_slice_into_parts(tn_searcher *searcher, int64_t parts, tn_sequence *sequence,
                         tn_slicing *slicing);

#endif
