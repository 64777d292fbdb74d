/* A session's buffer pool. Every function may be called from many threads at once. */
#ifndef TENON_POOL_POOL_H
#define TENON_POOL_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct tn_pool tn_pool;

typedef struct tn_pool_counters {
    uint64_t bytes_in_use, bytes_idle, bytes_peak;
    uint64_t hits, misses, materializations;
} tn_pool_counters;

/* `memory_limit` is UINT64_MAX for none. NULL, with the message set, if there is no memory. */
tn_pool *tn_pool_create(uint64_t idle_limit, uint64_t memory_limit);

/* For so many threads' buffers, more of the idle blocks keep their pages. */
void tn_pool_set_threads(tn_pool *pool, int threads);

/* Names the function that gives back what can be spared. Set it before the pool is shared. */
void tn_pool_set_reclaim(tn_pool *pool, void (*reclaim)(void *context), void *context);

/* Calls that function, with no lock held, if so many more bytes would pass the memory limit. */
void tn_pool_make_room(tn_pool *pool, size_t bytes);

/* Gives up the owner's hold: idle blocks go now, the pool itself when its last block is back and
 * its last charge refunded. NULL is ignored. */
void tn_pool_close(tn_pool *pool);

/* An uninitialized, 64-byte aligned block. NULL, with the message set, if it cannot be had even
 * after tn_pool_make_room. */
void *tn_pool_take(tn_pool *pool, size_t bytes);

/* The same for a caller that can do with less: it makes no room, and sets no message. */
void *tn_pool_try_take(tn_pool *pool, size_t bytes);

/* The size that a block of `bytes` is rounded up to. */
size_t tn_pool_block_bytes(size_t bytes);

/* Returns a block to the pool that it came from; NULL is ignored. */
void tn_pool_give(tn_pool *pool, void *block);

/* Counts memory held outside the pool, such as plans, against the memory limit. False, with the
 * message set, if it does not fit. */
bool tn_pool_charge(tn_pool *pool, size_t bytes);
void tn_pool_refund(tn_pool *pool, size_t bytes);

/* Frees the idle blocks and restarts the peak. */
void tn_pool_trim(tn_pool *pool);

void tn_pool_count_materializations(tn_pool *pool, int count);
tn_pool_counters tn_pool_read_counters(tn_pool *pool);

#endif
