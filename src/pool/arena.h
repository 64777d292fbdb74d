/* Memory for planning: many small pieces that are freed together. It comes from malloc, and counts
 * against a pool's memory limit. */
#ifndef TENON_POOL_ARENA_H
#define TENON_POOL_ARENA_H

#include "pool/pool.h"
#include "pool/pulse.h"

#include <setjmp.h>

typedef struct tn_arena {
    tn_pool *pool;
    /* Planning holds nothing but arenas, so when memory runs out it sets the message and simply
     * jumps here. */
    jmp_buf *out_of_memory;
    tn_pulse *pulse; /* of long loops that fill the arena, or NULL */
    struct tn_arena_chunk *chunks;
    char *next, *end;
    size_t bytes;
} tn_arena;

/* Uninitialized memory, aligned for any of the planner's structs. */
void *tn_arena_take(tn_arena *arena, size_t bytes);

#define TN_NEW(arena, type, count) ((type *)tn_arena_take(arena, sizeof(type) * (size_t)(count)))

/* `from` may be NULL if there are no bytes. */
void *tn_arena_copy(tn_arena *arena, const void *from, size_t bytes);

/* Zeroed memory. */
void *tn_arena_zeros(tn_arena *arena, size_t bytes);

/* Frees what was taken since the arena was a copy of `earlier`. */
void tn_arena_rewind(tn_arena *arena, const tn_arena *earlier);

/* Frees all that was taken, and leaves the arena empty. It may lie in its own memory. */
void tn_arena_clear(tn_arena *arena);

#endif
