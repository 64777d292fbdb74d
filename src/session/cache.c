/* The plan cache: a chained hash table and a list by last use, under one lock. */
#include "session/cache.h"

/* The parts of the limits that cached plans may take. Only groups and huge networks fill that. */
enum { POOL_SHARE = 2, LIMIT_SHARE = 8 };

void tn_cache_init(tn_cache *cache, uint64_t pool_limit, uint64_t memory_limit) {
    const uint64_t idle = pool_limit / POOL_SHARE, share = memory_limit / LIMIT_SHARE;
    const uint64_t wanted = idle > TN_CACHE_BYTES ? idle : TN_CACHE_BYTES;
    cache->byte_limit = share < wanted ? share : wanted;
    tn_lock_init(&cache->lock, NULL, NULL);
    tn_list_init(&cache->by_use);
}

static tn_cache_entry **bucket(tn_cache *cache, const tn_key *key) {
    return &cache->buckets[key->hash >> (64 - TN_CACHE_BUCKET_BITS)];
}

static tn_cache_entry *search(tn_cache *cache, const tn_request *request, const tn_key *key) {
    tn_cache_entry *entry = *bucket(cache, key);
    while (entry &&
           !(entry->key.hash == key->hash && tn_request_matches(request, key, entry->key_words)))
        entry = entry->next;
    return entry;
}

/* A call that repeats the last one needs no hash. */
tn_cache_entry *tn_cache_find(tn_cache *cache, const tn_request *request, tn_key *key) {
    tn_lock_acquire(&cache->lock);
    tn_cache_entry *entry = cache->counters.plans ? (tn_cache_entry *)cache->by_use.next : NULL;
    if (!entry || !tn_request_matches(request, key, entry->key_words)) {
        tn_request_hash(request, key);
        entry = search(cache, request, key);
    }
    if (entry) {
        atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
        tn_list_remove(&entry->by_use);
        tn_list_push(&cache->by_use, &entry->by_use);
        cache->counters.hits++;
    } else {
        cache->counters.misses++;
    }
    tn_lock_release(&cache->lock);
    return entry;
}

/* Evicts plans until at most `plans` and `bytes` are left, unlocks, and only then frees them. */
static void shrink_and_unlock(tn_cache *cache, size_t plans, size_t bytes) {
    tn_cache_entry *evicted = NULL;
    while (cache->counters.plans > plans || cache->counters.bytes > bytes) {
        tn_cache_entry *entry = (tn_cache_entry *)cache->by_use.previous;
        for (tn_cache_entry **link = bucket(cache, &entry->key); *link; link = &(*link)->next)
            if (*link == entry) {
                *link = entry->next;
                break;
            }
        tn_list_remove(&entry->by_use);
        cache->counters.plans--;
        cache->counters.bytes -= entry->bytes;
        entry->next = evicted;
        evicted = entry;
    }
    tn_lock_release(&cache->lock);
    while (evicted) {
        tn_cache_entry *entry = evicted;
        evicted = entry->next;
        tn_cache_entry_release(entry);
    }
}

void tn_cache_insert(tn_cache *cache, const tn_request *request, tn_cache_entry *entry) {
    tn_lock_acquire(&cache->lock);
    if (entry->bytes <= cache->byte_limit && !search(cache, request, &entry->key)) {
        atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
        entry->next = *bucket(cache, &entry->key);
        *bucket(cache, &entry->key) = entry;
        tn_list_push(&cache->by_use, &entry->by_use);
        cache->counters.plans++;
        cache->counters.bytes += entry->bytes;
    }
    shrink_and_unlock(cache, TN_CACHE_PLANS, cache->byte_limit);
}

void tn_cache_clear(tn_cache *cache) {
    tn_lock_acquire(&cache->lock);
    shrink_and_unlock(cache, 0, 0);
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
