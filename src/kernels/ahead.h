/* Prefetching the next box while a microkernel works on this one. A box is many short stretches,
 * which hardware prefetchers do not follow. The microkernel asks for a few cache lines at regular
 * points of its work, called turns. */
#ifndef TENON_KERNELS_AHEAD_H
#define TENON_KERNELS_AHEAD_H

#include "base/arith.h"

#include <stddef.h>

/* An offset into each cache line of a box, in rising order. Empty if prefetching would not pay. */
typedef struct tn_lines {
    int64_t count;
    const int64_t *offset;
} tn_lines;

/* The lines that are still to be asked for, in a list with an entry per operand. */
typedef struct tn_ahead {
    const char *base;
    const int64_t *line, *end;
    int64_t per_turn;
    struct tn_ahead *next;
} tn_ahead;

/* Puts `entry` before `list`, to spread the lines of the box at `base` over so many turns. */
static inline tn_ahead *tn_ahead_add(tn_ahead *list, tn_ahead *entry, const tn_lines *lines,
                                     const char *base, int64_t turns) {
    *entry = (tn_ahead){base, lines->offset, lines->offset + lines->count,
                        tn_ceil_div(lines->count, turns), list};
    return entry;
}

/* Takes one turn. */
static inline void tn_fetch_ahead(tn_ahead *list) {
    for (; list; list = list->next) {
        const int64_t *line = list->line;
        const int64_t *stop = line + tn_min(list->per_turn, list->end - line);
        for (; line < stop; line++)
            __builtin_prefetch(list->base + *line, 0, 2);
        list->line = line;
    }
}

#endif
