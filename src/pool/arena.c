#include "pool/arena.h"

#include "base/arith.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* A small plan fits in the first chunk, and pays little for outgrowing it. Later ones grow with the
 * arena, up to a point. */
enum {
    FIRST_CHUNK_BYTES = 4096,
    SMALLEST_CHUNK_BYTES = 2048,
    LARGEST_CHUNK_BYTES = 32 << 10,
    GROWTH_SHARE = 8,
    ALIGNMENT = 8,
    BEAT_BYTES = 1024, /* of fresh pages */
};

typedef struct tn_arena_chunk {
    struct tn_arena_chunk *previous;
} tn_arena_chunk;

static char *add_chunk(tn_arena *arena, size_t bytes) {
    bytes += sizeof(tn_arena_chunk);
    tn_pool_make_room(arena->pool, bytes);
    if (!tn_pool_charge(arena->pool, bytes))
        longjmp(*arena->out_of_memory, 1);
    tn_arena_chunk *chunk = malloc(bytes);
    if (!chunk) {
        tn_pool_refund(arena->pool, bytes);
        tn_set_message("out of memory: the system refused %zu bytes for the plan", bytes);
        longjmp(*arena->out_of_memory, 1);
    }
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->bytes += bytes;
    return (char *)(chunk + 1);
}

void *tn_arena_take(tn_arena *arena, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        const size_t chunk =
            (size_t)tn_max(arena->next ? SMALLEST_CHUNK_BYTES : FIRST_CHUNK_BYTES,
                           tn_min((int64_t)arena->bytes / GROWTH_SHARE, LARGEST_CHUNK_BYTES));
        if (bytes > chunk / 2)
            return add_chunk(arena, bytes);
        arena->next = add_chunk(arena, chunk);
        arena->end = arena->next + chunk;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void *tn_arena_copy(tn_arena *arena, const void *from, size_t bytes) {
    void *to = tn_arena_take(arena, bytes);
    return bytes ? memcpy(to, from, bytes) : to;
}

void *tn_arena_zeros(tn_arena *arena, size_t bytes) {
    char *zeros = tn_arena_take(arena, bytes);
    for (size_t at = 0; at < bytes; at += BEAT_BYTES) {
        memset(zeros + at, 0, bytes - at < BEAT_BYTES ? bytes - at : BEAT_BYTES);
        tn_beat(arena->pulse, 1);
    }
    return zeros;
}

void tn_arena_rewind(tn_arena *arena, const tn_arena *earlier) {
    tn_arena old = *arena;
    *arena = *earlier;
    while (old.chunks != earlier->chunks) {
        tn_arena_chunk *previous = old.chunks->previous;
        free(old.chunks);
        old.chunks = previous;
    }
    if (old.bytes > earlier->bytes)
        tn_pool_refund(old.pool, old.bytes - earlier->bytes);
}

void tn_arena_clear(tn_arena *arena) {
    tn_arena_rewind(arena, &(tn_arena){.pool = arena->pool,
                                       .out_of_memory = arena->out_of_memory,
                                       .pulse = arena->pulse});
}
