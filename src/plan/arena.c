#include "plan/arena.h"

#include <stdlib.h>

/* A small program fits in one chunk. */
enum { CHUNK_BYTES = 3072, ALIGNMENT = 8 };

typedef struct tn_arena_chunk {
    struct tn_arena_chunk *previous;
} tn_arena_chunk;

static char *add_chunk(tn_arena *arena, size_t bytes) {
    tn_arena_chunk *chunk = malloc(sizeof *chunk + bytes);
    if (!chunk)
        longjmp(*arena->out_of_memory, 1);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->bytes += sizeof *chunk + bytes;
    return (char *)(chunk + 1);
}

void *tn_arena_take(tn_arena *arena, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        if (bytes > CHUNK_BYTES / 2)
            return add_chunk(arena, bytes);
        arena->next = add_chunk(arena, CHUNK_BYTES);
        arena->end = arena->next + CHUNK_BYTES;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void tn_arena_free(tn_arena arena) {
    while (arena.chunks) {
        tn_arena_chunk *previous = arena.chunks->previous;
        free(arena.chunks);
        arena.chunks = previous;
    }
}
