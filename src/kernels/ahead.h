/* Prefetching the next block while a microkernel works on this one. A block is many short runs,
 * which hardware prefetchers do not follow. The microkernel asks for a few cache lines at regular
 * points of its work, called turns. */
#ifndef TENON_KERNELS_AHEAD_H
#define TENON_KERNELS_AHEAD_H

#include "base/arith.h"

#include <stddef.h>

/* An offset into each cache line of a block, in rising order. Empty if prefetching would not pay.
 */
typedef struct tn_lines {
    int64_t count;
    const int64_t *offset;
} tn_lines;

/* The lines that are still to be asked for, in a list with an entry per operand. */
typedef struct tn_ahead {
    const char *base;
    const int64_t *line, *end;
    int64_t burst;  /* the lines asked for at once ... */
    int64_t period; /* ... in one of so many turns */
    int64_t wait;   /* turns until the next burst */
    struct tn_ahead *next;
} tn_ahead;

/* Fewer lines at once would take less time than finding them does. */
enum { TN_BURST_LINES = 4 };

/* Puts `entry` before `list`, to spread the lines of the block at `base` over so many turns. */
static inline tn_ahead *tn_ahead_add(tn_ahead *list, tn_ahead *entry, const tn_lines *lines,
                                     const char *base, int64_t turns) {
    const int64_t period = tn_max(1, turns * TN_BURST_LINES / lines->count);
    *entry = (tn_ahead){base,
                        lines->offset,
                        lines->offset + lines->count,
                        tn_ceil_div(lines->count * period, turns),
                        period,
                        0,
                        list};
    return entry;
}

/* Takes one turn. */
static inline void tn_fetch_ahead(tn_ahead *list) {
    for (; list; list = list->next) {
        if (--list->wait >= 0)
            continue;
        list->wait += list->period;
        const int64_t *line = list->line;
        const int64_t *stop = line + tn_min(list->burst, list->end - line);
        for (; line < stop; line++)
            __builtin_prefetch(list->base + *line, 0, 2);
        list->line = line;
    }
}

#endif
