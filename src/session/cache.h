/* A session's plans, found by request. When it is full, the least recently used one goes. Every
 * function but tn_cache_init may be called from many threads at once, and in a forked child. */
#ifndef TENON_SESSION_CACHE_H
#define TENON_SESSION_CACHE_H

#include "pool/lock.h"
#include "session/request.h"

enum { TN_CACHE_PLANS = 1024, TN_CACHE_BYTES = 16 << 20, TN_CACHE_BUCKET_BITS = 11 };

typedef struct tn_cache_counters {
    uint64_t hits, misses;
    size_t plans, bytes;
} tn_cache_counters;

typedef struct tn_cache {
    tn_lock lock;
    size_t byte_limit;
    tn_cache_counters counters;
    tn_link by_use; /* the most recent first */
    tenon_plan *buckets[1 << TN_CACHE_BUCKET_BITS];
} tn_cache;

/* For a cache that is all zeros. It keeps to a small part of the session's memory limit. */
void tn_cache_init(tn_cache *cache, uint64_t memory_limit);

/* A new reference to the request's plan, or NULL. */
tenon_plan *tn_cache_find(tn_cache *cache, const tn_request *request, const tn_key *key);

/* Takes a reference of its own, unless the plan is too large or another thread was quicker. */
void tn_cache_insert(tn_cache *cache, const tn_request *request, tenon_plan *plan);

/* Drops every plan, and tells whether there were any. */
bool tn_cache_clear(tn_cache *cache);

/* Drops every plan, and keeps none from now on. */
void tn_cache_close(tn_cache *cache);

tn_cache_counters tn_cache_read_counters(tn_cache *cache);

#endif
