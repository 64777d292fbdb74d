/* Idle blocks are kept by size class, reused newest first and evicted oldest first. The lock is
 * not held while memory is mapped or unmapped. */
#include "pool/pool.h"

#include "base/arith.h"
#include "base/error.h"
#include "pool/lock.h"
#include "pool/pages.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Sixteen classes to each doubling round a size up by less than 1/16, or to a cache line. Fewer
 * would reuse more blocks among unequal sizes, but raise a network's peak. */
enum { STEP_BITS = 4, STEPS = 1 << STEP_BITS, MAX_BYTES_BITS = 60 };
enum { CLASSES = STEPS * MAX_BYTES_BITS };

/* So many of the newest idle bytes are warm: kept as they are. The pages of the others are offered
 * to the system, which takes them if it runs short. An offer takes a system call, so it should be
 * rare beside the work that filled the pages. Many threads fill more, and in no more time. */
enum { LEAST_WARM_BYTES = 32 << 20, WARM_BYTES_PER_THREAD = 2 << 20 };

/* Idle blocks of other sizes may raise the peak by this share of it, and by so many bytes. */
enum { SLACK_SHARE = 16, SLACK_BYTES = 16 << 20 };

typedef struct header {
    tn_link in_class, by_age; /* while the block is idle */
    tn_link among_warm;       /* while it is warm too */
    size_t bytes;
    int size_class;
    bool warm;
} header;
_Static_assert(sizeof(header) <= TN_HEADER_BYTES, "the header must fit before the block");

struct tn_pool {
    tn_lock lock;
    uint64_t idle_limit, memory_limit;
    uint64_t in_use, idle, charged; /* bytes; their sum never exceeds memory_limit */
    uint64_t warm;                  /* of the idle bytes */
    uint64_t peak, hits, misses;
    void (*reclaim)(void *context);
    void *reclaim_context;
    atomic_uint_fast64_t warm_limit, materializations;
    bool closed;
    tn_link by_age, warm_by_age, classes[CLASSES];
};

static header *header_of(void *block) {
    return (header *)((char *)block - TN_HEADER_BYTES);
}

static void *block_of(header *head) {
    return (char *)head + TN_HEADER_BYTES;
}

/* Rounds `bytes` up to the size of its class, and returns the class. */
static int round_to_class(size_t *bytes) {
    const size_t last_line = *bytes ? (*bytes - 1) / TN_CACHE_LINE : 0;
    const int shift = 63 - __builtin_clzll(last_line | STEPS) - STEP_BITS;
    const size_t steps = last_line >> shift;
    *bytes = ((steps + 1) << shift) * TN_CACHE_LINE;
    return shift * STEPS + (int)steps;
}

size_t tn_pool_block_bytes(size_t bytes) {
    round_to_class(&bytes);
    return bytes;
}

static void remove_warm(tn_pool *pool, header *head) {
    tn_list_remove(&head->among_warm);
    pool->warm -= head->bytes;
    head->warm = false;
}

/* The lock stays held, so that nobody takes a block while its pages are offered. */
static void add_warm(tn_pool *pool, header *head) {
    tn_list_push(&pool->warm_by_age, &head->among_warm);
    pool->warm += head->bytes;
    head->warm = true;
    while (pool->warm > pool->warm_limit) {
        header *oldest =
            (header *)((char *)pool->warm_by_age.previous - offsetof(header, among_warm));
        remove_warm(pool, oldest);
        tn_pages_offer(block_of(oldest), oldest->bytes);
    }
}

static void remove_idle(tn_pool *pool, header *head) {
    if (head->warm)
        remove_warm(pool, head);
    tn_list_remove(&head->in_class);
    tn_list_remove(&head->by_age);
    pool->idle -= head->bytes;
}

/* What the memory limit leaves, if every idle block goes. */
static uint64_t room(const tn_pool *pool) {
    return pool->memory_limit - pool->in_use - pool->charged;
}

/* The most that may lie idle. */
static uint64_t idle_room(const tn_pool *pool) {
    return room(pool) < pool->idle_limit ? room(pool) : pool->idle_limit;
}

/* Releases the lock and frees all but `keep` idle bytes. */
static void release_and_evict(tn_pool *pool, uint64_t keep) {
    tn_link evicted;
    tn_list_init(&evicted);
    while (pool->idle > keep) {
        header *oldest = (header *)((char *)pool->by_age.previous - offsetof(header, by_age));
        remove_idle(pool, oldest);
        tn_list_push(&evicted, &oldest->in_class);
    }
    tn_lock_release(&pool->lock);
    for (tn_link *link = evicted.next; link != &evicted;) {
        header *head = (header *)link;
        link = link->next;
        tn_pages_free(block_of(head), head->bytes);
    }
}

/* Releases the lock after a hold on the pool has ended, and frees the pool if it was the last. */
static void release_hold(tn_pool *pool) {
    const bool last = pool->closed && pool->in_use == 0 && pool->charged == 0;
    release_and_evict(pool, pool->idle_limit);
    if (last) {
        tn_lock_destroy(&pool->lock);
        free(pool);
    }
}

/* Adds `bytes` to `account` if the memory limit allows, and releases the lock. A request that
 * `insists` sets the message if it fails. */
static bool reserve_and_release(tn_pool *pool, uint64_t *account, size_t bytes, bool insists) {
    if (bytes <= room(pool)) {
        *account += bytes;
        release_and_evict(pool, idle_room(pool));
        return true;
    }
    const uint64_t held = pool->in_use + pool->charged;
    tn_lock_release(&pool->lock);
    if (insists)
        tn_set_message("needs %zu bytes on top of the %" PRIu64 " in use, but the memory limit "
                       "(TENON_MEMORY_LIMIT) is %" PRIu64 " bytes",
                       bytes, held, pool->memory_limit);
    return false;
}

static void count_and_release(tn_pool *pool, uint64_t *counter) {
    ++*counter;
    if (pool->in_use > pool->peak)
        pool->peak = pool->in_use;
    tn_lock_release(&pool->lock);
}

static void *out_of_memory(size_t bytes) {
    tn_set_message("out of memory: the system refused %zu bytes", bytes);
    return NULL;
}

/* The idle block that is nearest in size, within a factor of four, if both are mapped. */
static header *find_donor(const tn_pool *pool, int size_class) {
    const int least = round_to_class(&(size_t){TN_MAPPED_BYTES});
    for (int i = 1; size_class >= least && i <= 4 * STEPS; i++) {
        const int other = size_class + (i % 2 ? (i + 1) / 2 : -i / 2);
        if (other >= least && other < CLASSES && !tn_list_empty(&pool->classes[other]))
            return (header *)pool->classes[other].previous;
    }
    return NULL;
}

/* Idle blocks give way to a new one that would raise the peak, and one of them hands its pages on.
 */
static void *get_pages(tn_pool *pool, size_t bytes, int size_class) {
    tn_lock_acquire(&pool->lock);
    const uint64_t peak = pool->peak > pool->in_use ? pool->peak : pool->in_use;
    const uint64_t keep = peak - pool->in_use + peak / SLACK_SHARE + SLACK_BYTES;
    header *donor = pool->idle > keep ? find_donor(pool, size_class) : NULL;
    if (donor)
        remove_idle(pool, donor);
    release_and_evict(pool, keep);
    return donor ? tn_pages_reuse(block_of(donor), donor->bytes, bytes) : tn_pages_get(bytes);
}

/* A new block, for `bytes` that are already counted as in use. */
static void *allocate(tn_pool *pool, size_t bytes, int size_class, bool insists) {
    void *block = get_pages(pool, bytes, size_class);
    if (!block) {
        tn_lock_acquire(&pool->lock);
        release_and_evict(pool, 0);
        block = tn_pages_get(bytes);
    }
    tn_lock_acquire(&pool->lock);
    if (!block) {
        pool->in_use -= bytes;
        tn_lock_release(&pool->lock);
        return insists ? out_of_memory(bytes) : NULL;
    }
    count_and_release(pool, &pool->misses);
    *header_of(block) = (header){.bytes = bytes, .size_class = size_class};
    tn_pages_poison(block, bytes);
    return block;
}

tn_pool *tn_pool_create(uint64_t idle_limit, uint64_t memory_limit) {
    tn_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return out_of_memory(sizeof *pool);
    pool->idle_limit = idle_limit;
    pool->memory_limit = memory_limit;
    pool->warm_limit = LEAST_WARM_BYTES;
    tn_list_init(&pool->by_age);
    tn_list_init(&pool->warm_by_age);
    for (int i = 0; i < CLASSES; i++)
        tn_list_init(&pool->classes[i]);
    tn_lock_init(&pool->lock, NULL, NULL);
    return pool;
}

void tn_pool_set_threads(tn_pool *pool, int threads) {
    pool->warm_limit = (uint64_t)tn_max(LEAST_WARM_BYTES, (int64_t)threads * WARM_BYTES_PER_THREAD);
}

void tn_pool_set_reclaim(tn_pool *pool, void (*reclaim)(void *context), void *context) {
    pool->reclaim = reclaim;
    pool->reclaim_context = context;
}

void tn_pool_make_room(tn_pool *pool, size_t bytes) {
    if (!pool->reclaim || pool->memory_limit == UINT64_MAX)
        return;
    tn_lock_acquire(&pool->lock);
    const bool is_short = bytes > room(pool);
    tn_lock_release(&pool->lock);
    if (is_short)
        pool->reclaim(pool->reclaim_context);
}

void tn_pool_close(tn_pool *pool) {
    if (!pool)
        return;
    tn_lock_acquire(&pool->lock);
    pool->closed = true;
    pool->idle_limit = 0;
    release_hold(pool);
}

static void *take(tn_pool *pool, size_t bytes, bool insists) {
    if (bytes >> MAX_BYTES_BITS)
        return insists ? out_of_memory(bytes) : NULL;
    size_t rounded = bytes;
    const int size_class = round_to_class(&rounded);
    void *block = NULL;
    if (insists)
        tn_pool_make_room(pool, rounded);
    tn_lock_acquire(&pool->lock);
    if (!tn_list_empty(&pool->classes[size_class])) {
        header *newest = (header *)pool->classes[size_class].next;
        remove_idle(pool, newest);
        pool->in_use += rounded;
        count_and_release(pool, &pool->hits);
        block = block_of(newest);
    } else if (reserve_and_release(pool, &pool->in_use, rounded, insists)) {
        block = allocate(pool, rounded, size_class, insists);
    }
    if (block)
        tn_pages_unpoison(block, bytes);
    return block;
}

void *tn_pool_take(tn_pool *pool, size_t bytes) {
    return take(pool, bytes, true);
}

void *tn_pool_try_take(tn_pool *pool, size_t bytes) {
    return take(pool, bytes, false);
}

void tn_pool_give(tn_pool *pool, void *block) {
    if (!block)
        return;
    header *head = header_of(block);
    const size_t bytes = head->bytes;
    tn_pages_poison(block, bytes);
    const bool warm = bytes <= pool->warm_limit;
    if (!warm)
        tn_pages_offer(block, bytes);
    tn_lock_acquire(&pool->lock);
    pool->in_use -= bytes;
    const bool kept = bytes <= pool->idle_limit;
    if (kept) {
        tn_list_push(&pool->classes[head->size_class], &head->in_class);
        tn_list_push(&pool->by_age, &head->by_age);
        pool->idle += bytes;
        if (warm)
            add_warm(pool, head);
    }
    release_hold(pool);
    if (!kept)
        tn_pages_free(block, bytes);
}

bool tn_pool_charge(tn_pool *pool, size_t bytes) {
    tn_lock_acquire(&pool->lock);
    return reserve_and_release(pool, &pool->charged, bytes, true);
}

void tn_pool_refund(tn_pool *pool, size_t bytes) {
    tn_lock_acquire(&pool->lock);
    pool->charged -= bytes;
    release_hold(pool);
}

void tn_pool_trim(tn_pool *pool) {
    tn_lock_acquire(&pool->lock);
    pool->peak = pool->in_use;
    release_and_evict(pool, 0);
}

void tn_pool_count_materializations(tn_pool *pool, int count) {
    atomic_fetch_add_explicit(&pool->materializations, count, memory_order_relaxed);
}

tn_pool_counters tn_pool_read_counters(tn_pool *pool) {
    tn_lock_acquire(&pool->lock);
    const tn_pool_counters counters = {.bytes_in_use = pool->in_use,
                                       .bytes_idle = pool->idle,
                                       .bytes_peak = pool->peak,
                                       .hits = pool->hits,
                                       .misses = pool->misses,
                                       .materializations = pool->materializations};
    tn_lock_release(&pool->lock);
    return counters;
}
