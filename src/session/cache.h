/* A session's plans, found by request. When it is full, the least recently used one goes. Every
 * function but tn_cache_init may be called from many threads at once, and in a forked child. */
#ifndef TENON_SESSION_CACHE_H
#define TENON_SESSION_CACHE_H

#include "pool/lock.h"
#include "session/request.h"

#include <stdatomic.h>

enum { TN_CACHE_PLANS = 16384, TN_CACHE_BYTES = 64 << 20, TN_CACHE_BUCKET_BITS = 15 };

/* The start of a plan: all that the cache knows of it. */
typedef struct tn_cache_entry {
    tn_link by_use;              /* first, so that a link is its entry */
    struct tn_cache_entry *next; /* in its bucket */
    tn_key key;
    const uint64_t *key_words;
    atomic_long references;
    size_t bytes;
    void (*destroy)(struct tn_cache_entry *entry);
} tn_cache_entry;

static inline void tn_cache_entry_release(tn_cache_entry *entry) {
    if (atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) == 1)
        entry->destroy(entry);
}

typedef struct tn_cache_counters {
    uint64_t hits, misses;
    size_t plans, bytes;
} tn_cache_counters;

typedef struct tn_cache {
    tn_lock lock;
    size_t byte_limit;
    tn_cache_counters counters;
    tn_link by_use; /* the most recent first */
    tn_cache_entry *buckets[1 << TN_CACHE_BUCKET_BITS];
} tn_cache;

/* For a cache that is all zeros. It keeps to a small part of the session's limits. */
void tn_cache_init(tn_cache *cache, uint64_t pool_limit, uint64_t memory_limit);

/* A new reference to the request's entry; or NULL, with the key completed. */
tn_cache_entry *tn_cache_find(tn_cache *cache, const tn_request *request, tn_key *key);

/* Takes a reference of its own, unless the plan is too large or another thread was quicker. */
void tn_cache_insert(tn_cache *cache, const tn_request *request, tn_cache_entry *entry);

/* Drops every plan. */
void tn_cache_clear(tn_cache *cache);

/* Drops every plan, and keeps none from now on. */
void tn_cache_close(tn_cache *cache);

tn_cache_counters tn_cache_read_counters(tn_cache *cache);

#endif
