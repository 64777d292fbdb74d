/* Numbers lists of words in the order in which they are first seen. It lies in an arena, and
 * each lookup is a beat of that arena's pulse. */
#ifndef TENON_POOL_INDEX_H
#define TENON_POOL_INDEX_H

#include "pool/arena.h"

typedef struct tn_index_entry {
    const int64_t *words;
    uint32_t length, hash;
    union { /* is the owner's, and 0 at first */
        int64_t value;
        const void *pointer;
    };
} tn_index_entry;

/* It starts with its arena, and zeros. */
typedef struct tn_index {
    tn_arena *arena;
    tn_index_entry *entries; /* by number; they move when one is added */
    int64_t count, room;
    int32_t *slots; /* twice the room; each has a number plus 1, or 0 */
} tn_index;

/* The number of a list, or -1. */
int64_t tn_index_find(const tn_index *index, const int64_t *words, int length);

/* The same, but a new list is copied and gets the next number. */
int64_t tn_index_add(tn_index *index, const int64_t *words, int length);

#endif
