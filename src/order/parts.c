#include "order/parts.h"

#include <math.h>

static const int64_t MOST_PARTS = INT64_C(1) << 53;

/* Its last entry stands for what is in no loop. */
typedef struct loops {
    double cost[TENON_MAX_SLICES + 1]; /* of all that is in it */
    int outer[TENON_MAX_SLICES + 1];   /* the next loop that sums */
} loops;

static void weigh_loops(const tn_sequence *s, const tn_slicing *slicing, loops *l) {
    int inner = TENON_MAX_SLICES;
    for (const tn_event *event = s->events; event < s->events + s->event_count; event++) {
        if (event->kind == TN_STEP) {
            l->cost[inner] += s->steps[event->node].cost;
        } else if (s->tree->graph->labels[slicing->of[event->slice].label].in_output) {
            l->outer[event->slice] = -1;
        } else if (event->kind == TN_BEGIN_LOOP) {
            l->outer[event->slice] = inner;
            inner = event->slice;
        } else {
            inner = l->outer[event->slice];
            l->cost[inner] += l->cost[event->slice];
        }
    }
}

tn_parts tn_find_parts(const tn_sequence *sequence, const tn_slicing *slicing, int64_t shares) {
    loops l = {{0}, {0}};
    weigh_loops(sequence, slicing, &l);
    tn_parts parts = {.count = 1};
    for (int outer = TENON_MAX_SLICES, inner; outer >= 0; outer = inner) {
        inner = -1;
        for (int i = 0; i < slicing->count; i++)
            if (l.outer[i] == outer && l.cost[i] > (inner < 0 ? 0 : l.cost[inner]))
                inner = i;
        const int64_t iterations =
            inner < 0 ? 1
                      : tn_ceil_div(sequence->tree->graph->labels[slicing->of[inner].label].extent,
                                    slicing->of[inner].block);
        inner = iterations > MOST_PARTS / parts.count ? -1 : inner;
        parts.cost += (l.cost[outer] - (inner < 0 ? 0 : l.cost[inner])) *
                      (double)tn_ceil_div(parts.count, shares) / (double)parts.count;
        if (inner < 0)
            break;
        for (int i = 0; i < slicing->count; i++)
            parts.of[i] *= iterations;
        parts.of[inner] = 1;
        parts.count *= iterations;
    }
    return parts;
}
