/* The plan cache: a chained hash table and a list by last use, under one lock. */
#include "session/cache.h"

#include "session/plan.h"

/* The part of a memory limit that cached plans may take. */
enum { LIMIT_SHARE = 8 };

void tn_cache_init(tn_cache *cache, uint64_t memory_limit) {
    uint64_t share = memory_limit / LIMIT_SHARE;
    cache->byte_limit = share < TN_CACHE_BYTES ? share : TN_CACHE_BYTES;
    tn_lock_init(&cache->lock, NULL, NULL);
    tn_list_init(&cache->by_use);
}

static tenon_plan **bucket(tn_cache *cache, const tn_key *key) {
    return &cache->buckets[key->hash >> (64 - TN_CACHE_BUCKET_BITS)];
}

static tenon_plan *search(tn_cache *cache, const tn_request *request, const tn_key *key) {
    tenon_plan *plan = *bucket(cache, key);
    while (plan && !(plan->key.hash == key->hash && plan->key.words == key->words &&
                     tn_request_matches(request, key, plan->key_words)))
        plan = plan->next;
    return plan;
}

tenon_plan *tn_cache_find(tn_cache *cache, const tn_request *request, const tn_key *key) {
    tn_lock_acquire(&cache->lock);
    tenon_plan *plan = search(cache, request, key);
    if (plan) {
        atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
        tn_list_remove(&plan->by_use);
        tn_list_push(&cache->by_use, &plan->by_use);
        cache->counters.hits++;
    } else {
        cache->counters.misses++;
    }
    tn_lock_release(&cache->lock);
    return plan;
}

/* Evicts plans until at most `plans` and `bytes` are left, unlocks, and only then frees them. */
static bool shrink_and_unlock(tn_cache *cache, size_t plans, size_t bytes) {
    tenon_plan *evicted = NULL;
    while (cache->counters.plans > plans || cache->counters.bytes > bytes) {
        tenon_plan *plan = (tenon_plan *)cache->by_use.previous;
        for (tenon_plan **link = bucket(cache, &plan->key); *link; link = &(*link)->next)
            if (*link == plan) {
                *link = plan->next;
                break;
            }
        tn_list_remove(&plan->by_use);
        cache->counters.plans--;
        cache->counters.bytes -= plan->bytes;
        plan->next = evicted;
        evicted = plan;
    }
    tn_lock_release(&cache->lock);
    bool any = evicted != NULL;
    while (evicted) {
        tenon_plan *plan = evicted;
        evicted = plan->next;
        tn_plan_release(plan);
    }
    return any;
}

void tn_cache_insert(tn_cache *cache, const tn_request *request, tenon_plan *plan) {
    tn_lock_acquire(&cache->lock);
    if (plan->bytes <= cache->byte_limit && !search(cache, request, &plan->key)) {
        atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
        plan->next = *bucket(cache, &plan->key);
        *bucket(cache, &plan->key) = plan;
        tn_list_push(&cache->by_use, &plan->by_use);
        cache->counters.plans++;
        cache->counters.bytes += plan->bytes;
    }
    shrink_and_unlock(cache, TN_CACHE_PLANS, cache->byte_limit);
}

bool tn_cache_clear(tn_cache *cache) {
    tn_lock_acquire(&cache->lock);
    return shrink_and_unlock(cache, 0, 0);
}

void tn_cache_close(tn_cache *cache) {
    tn_lock_acquire(&cache->lock);
    cache->byte_limit = 0;
    shrink_and_unlock(cache, 0, 0);
}

tn_cache_counters tn_cache_read_counters(tn_cache *cache) {
    tn_lock_acquire(&cache->lock);
    tn_cache_counters counters = cache->counters;
    tn_lock_release(&cache->lock);
    return counters;
}
