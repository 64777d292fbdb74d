/* The memory of one program: many small pieces that are freed together. */
#ifndef TENON_PLAN_ARENA_H
#define TENON_PLAN_ARENA_H

#include <setjmp.h>
#include <stddef.h>

typedef struct tn_arena {
    struct tn_arena_chunk *chunks;
    char *next, *end;
    size_t bytes;
    /* Planning holds nothing but the arena, so when memory runs out it simply jumps here. */
    jmp_buf *out_of_memory;
} tn_arena;

/* Uninitialized memory, aligned for any of the planner's structs. */
void *tn_arena_take(tn_arena *arena, size_t bytes);

#define TN_NEW(arena, type, count) ((type *)tn_arena_take(arena, sizeof(type) * (size_t)(count)))

/* Takes the arena by value, since it may lie in its own memory. */
void tn_arena_free(tn_arena arena);

#endif
