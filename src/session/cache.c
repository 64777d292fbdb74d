/* The plan cache: a chained hash table and a list by last use, under one spin lock. */
#include "session/cache.h"

#include "session/plan.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

/* The part of a memory limit that cached plans may take. */
enum { LIMIT_SHARE = 8 };

/* A waiter spins, then yields, and then sleeps, in case it outranks the thread it waits for. */
enum { SPINS = 200, YIELDS = 50, SLEEP_NANOSECONDS = 50000 };

/* One more than the number of forks that led to this process. A held lock has this value, so one
 * with another was taken by a thread that only the parent has. */
static unsigned generation = 1;

static void count_fork(void) {
    generation++;
}

static void watch_forks(void) {
    (void)pthread_atfork(NULL, NULL, count_fork);
}

void tn_cache_init(tn_cache *cache, uint64_t memory_limit) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    uint64_t share = memory_limit / LIMIT_SHARE;
    cache->byte_limit = share < TN_CACHE_BYTES ? share : TN_CACHE_BYTES;
}

static void forget_all(tn_cache *cache) {
    memset(cache->buckets, 0, sizeof cache->buckets);
    cache->newest = cache->oldest = NULL;
    cache->counters.plans = cache->counters.bytes = 0;
}

static bool try_lock(tn_cache *cache, unsigned seen) {
    return atomic_compare_exchange_strong_explicit(&cache->lock, &seen, generation,
                                                   memory_order_acquire, memory_order_relaxed);
}

__attribute__((noinline)) static void wait_for_lock(tn_cache *cache) {
    for (int tries = 0;; tries += tries < SPINS + YIELDS) {
        unsigned seen = atomic_load_explicit(&cache->lock, memory_order_relaxed);
        if (seen != generation && try_lock(cache, seen)) {
            /* The fork may have caught the table half changed: leak its plans. */
            if (seen)
                forget_all(cache);
            return;
        }
        if (tries == SPINS + YIELDS)
            (void)nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
        else if (tries >= SPINS)
            (void)sched_yield();
    }
}

void tn_cache_lock(tn_cache *cache) {
    if (!try_lock(cache, 0))
        wait_for_lock(cache);
}

void tn_cache_unlock(tn_cache *cache) {
    atomic_store_explicit(&cache->lock, 0, memory_order_release);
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

static void unlist(tn_cache *cache, tenon_plan *plan) {
    *(plan->newer ? &plan->newer->older : &cache->newest) = plan->older;
    *(plan->older ? &plan->older->newer : &cache->oldest) = plan->newer;
}

static void list_as_newest(tn_cache *cache, tenon_plan *plan) {
    plan->newer = NULL;
    plan->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = plan;
    cache->newest = plan;
}

tenon_plan *tn_cache_find(tn_cache *cache, const tn_request *request, const tn_key *key) {
    tn_cache_lock(cache);
    tenon_plan *plan = search(cache, request, key);
    if (plan) {
        atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
        if (plan != cache->newest) {
            unlist(cache, plan);
            list_as_newest(cache, plan);
        }
        cache->counters.hits++;
    } else {
        cache->counters.misses++;
    }
    tn_cache_unlock(cache);
    return plan;
}

/* Evicts plans until at most `plans` and `bytes` are left, unlocks, and only then frees them. */
static bool shrink_and_unlock(tn_cache *cache, size_t plans, size_t bytes) {
    tenon_plan *evicted = NULL;
    while (cache->oldest && (cache->counters.plans > plans || cache->counters.bytes > bytes)) {
        tenon_plan *plan = cache->oldest, **link = bucket(cache, &plan->key);
        while (*link != plan)
            link = &(*link)->next;
        *link = plan->next;
        unlist(cache, plan);
        cache->counters.plans--;
        cache->counters.bytes -= plan->bytes;
        plan->next = evicted;
        evicted = plan;
    }
    tn_cache_unlock(cache);
    bool any = evicted != NULL;
    while (evicted) {
        tenon_plan *plan = evicted;
        evicted = plan->next;
        tn_plan_release(plan);
    }
    return any;
}

void tn_cache_insert(tn_cache *cache, const tn_request *request, tenon_plan *plan) {
    tn_cache_lock(cache);
    if (plan->bytes <= cache->byte_limit && !search(cache, request, &plan->key)) {
        atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
        plan->next = *bucket(cache, &plan->key);
        *bucket(cache, &plan->key) = plan;
        list_as_newest(cache, plan);
        cache->counters.plans++;
        cache->counters.bytes += plan->bytes;
    }
    shrink_and_unlock(cache, TN_CACHE_PLANS, cache->byte_limit);
}

bool tn_cache_clear(tn_cache *cache) {
    tn_cache_lock(cache);
    return shrink_and_unlock(cache, 0, 0);
}

void tn_cache_close(tn_cache *cache) {
    tn_cache_lock(cache);
    cache->byte_limit = 0;
    shrink_and_unlock(cache, 0, 0);
}

tn_cache_counters tn_cache_read_counters(tn_cache *cache) {
    tn_cache_lock(cache);
    tn_cache_counters counters = cache->counters;
    tn_cache_unlock(cache);
    return counters;
}
