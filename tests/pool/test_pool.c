/* The buffer pool: reuse, limits, lifetime and concurrency. */
#include "base/error.h"
#include "pool/pool.h"
#include "threads/process.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static void cycle(tn_pool *pool, size_t bytes) {
    void *block = tn_pool_take(pool, bytes);
    ck_assert_ptr_nonnull(block);
    tn_pool_give(pool, block);
}

static uint64_t idle(tn_pool *pool) {
    return tn_pool_read_counters(pool).bytes_idle;
}

START_TEST(blocks_are_aligned_and_waste_at_most_a_sixteenth) {
    tn_pool *pool = tn_pool_create(64 * MIB, UINT64_MAX);
    for (size_t bytes = 0; bytes < 20 * MIB; bytes += 1 + bytes / 17) {
        char *block = tn_pool_take(pool, bytes);
        const uint64_t held = tn_pool_read_counters(pool).bytes_in_use;
        ck_assert_uint_ge(held, bytes);
        ck_assert_uint_le(held, bytes + (bytes < 1024 ? 64 : bytes / 16));
        ck_assert_uint_eq((uintptr_t)block % (bytes < 2 * MIB ? 64 : 2 * MIB), 0);
        memset(block, 1, bytes);
        tn_pool_give(pool, block);
    }
    tn_pool_close(pool);
}
END_TEST

START_TEST(a_returned_block_serves_the_next_request_of_its_class) {
    tn_pool *pool = tn_pool_create(MIB, UINT64_MAX);
    void *first = tn_pool_take(pool, 1000);
    void *second = tn_pool_take(pool, 1000);
    ck_assert_ptr_ne(first, second);
    tn_pool_give(pool, first);
    tn_pool_give(pool, second);
    ck_assert_ptr_eq(tn_pool_take(pool, 1024), second);
    tn_pool_count_materializations(pool, 3);

    const tn_pool_counters counters = tn_pool_read_counters(pool);
    ck_assert_uint_eq(counters.hits, 1);
    ck_assert_uint_eq(counters.misses, 2);
    ck_assert_uint_eq(counters.bytes_in_use, 1024);
    ck_assert_uint_eq(counters.bytes_idle, 1024);
    ck_assert_uint_eq(counters.bytes_peak, 2048);
    ck_assert_uint_eq(counters.materializations, 3);
    tn_pool_give(pool, second);
    tn_pool_close(pool);
}
END_TEST

START_TEST(the_oldest_idle_block_makes_room) {
    tn_pool *pool = tn_pool_create(12 * KIB, UINT64_MAX);
    cycle(pool, 4 * KIB);
    cycle(pool, 2 * KIB);
    cycle(pool, 8 * KIB);
    ck_assert_uint_eq(idle(pool), 10 * KIB);
    tn_pool_close(pool);
}
END_TEST

START_TEST(an_oversized_block_is_freed_alone) {
    tn_pool *pool = tn_pool_create(MIB, UINT64_MAX);
    cycle(pool, KIB);
    cycle(pool, 2 * MIB);
    ck_assert_uint_eq(idle(pool), KIB);
    tn_pool_close(pool);
}
END_TEST

START_TEST(the_memory_limit_covers_blocks_in_use_idle_and_charged) {
    tn_pool *pool = tn_pool_create(MIB, 16 * KIB);
    cycle(pool, 8 * KIB);
    ck_assert(tn_pool_charge(pool, 4 * KIB));
    ck_assert_ptr_null(tn_pool_take(pool, 14 * KIB));
    ck_assert_ptr_nonnull(strstr(tn_last_error(), "TENON_MEMORY_LIMIT"));
    ck_assert_uint_eq(idle(pool), 8 * KIB);

    void *block = tn_pool_take(pool, 12 * KIB);
    ck_assert_ptr_nonnull(block);
    ck_assert_uint_eq(idle(pool), 0);
    ck_assert(!tn_pool_charge(pool, 1));
    tn_pool_refund(pool, 4 * KIB);
    cycle(pool, 4 * KIB);
    tn_pool_give(pool, block);
    tn_pool_close(pool);
}
END_TEST

START_TEST(a_refused_request_leaves_no_trace) {
    static const size_t sizes[] = {(size_t)1 << 58, ((size_t)1 << 60) - 1, SIZE_MAX};
    tn_pool *pool = tn_pool_create(MIB, UINT64_MAX);
    ck_assert_ptr_null(tn_pool_take(pool, sizes[_i]));
    ck_assert_ptr_nonnull(strstr(tn_last_error(), "out of memory"));
    cycle(pool, KIB);
    ck_assert_uint_eq(tn_pool_read_counters(pool).bytes_peak, KIB);
    tn_pool_close(pool);
}
END_TEST

START_TEST(idle_blocks_are_given_up_when_the_system_is_short) {
    tn_pool *pool = tn_pool_create(512 * MIB, UINT64_MAX);
    cycle(pool, 256 * MIB);
    limit_address_space(64 * MIB);
    cycle(pool, 128 * MIB);
    ck_assert_uint_eq(idle(pool), 128 * MIB);
    tn_pool_close(pool);
}
END_TEST

/* 1 or 0; -1 if it is not mapped. */
static int resident(void *page) {
    unsigned char state;
    return mincore(page, 1, &state) == 0 ? state & 1 : -1;
}

START_TEST(pages_come_on_first_touch_and_go_on_trim) {
    tn_pool *pool = tn_pool_create(64 * MIB, UINT64_MAX);
    char *block = tn_pool_take(pool, 8 * MIB);
    ck_assert_int_eq(resident(block), 0);
    *block = 1;
    tn_pool_give(pool, block);
    ck_assert_int_eq(resident(block), 1);
    tn_pool_trim(pool);
    ck_assert_int_eq(resident(block), -1);
    ck_assert_uint_eq(idle(pool), 0);
    ck_assert_uint_eq(tn_pool_read_counters(pool).bytes_peak, 0);
    tn_pool_close(pool);
}
END_TEST

/* The pages that the system may take back without writing them anywhere. */
static long offered_kib(void) {
    return number_in("/proc/self/smaps_rollup", "LazyFree:");
}

START_TEST(the_buffers_of_many_threads_keep_their_pages) {
    const size_t bytes = 96 * MIB;
    tn_pool *pool = tn_pool_create(512 * MIB, UINT64_MAX);
    tn_pool_set_threads(pool, 64);
    tn_pool_give(pool, memset(tn_pool_take(pool, bytes), 1, bytes));
    ck_assert_int_lt(offered_kib(), 1 << 10);
    tn_pool_close(pool);
}
END_TEST

/* One large block, or many that are large together. */
START_TEST(all_but_the_newest_idle_pages_are_offered_to_the_system) {
    const int count = _i ? 40 : 1;
    const size_t bytes = 160 * MIB / count;
    tn_pool *pool = tn_pool_create(512 * MIB, UINT64_MAX);
    char *blocks[40];
    for (int i = 0; i < count; i++)
        blocks[i] = memset(tn_pool_take(pool, bytes), 1, bytes);
    for (int i = 0; i < count; i++)
        tn_pool_give(pool, blocks[i]);
    ck_assert_int_gt(offered_kib(), 120 << 10);
    ck_assert_int_lt(offered_kib(), _i ? 130 << 10 : 161 << 10);
    ck_assert_ptr_eq(tn_pool_take(pool, bytes), blocks[count - 1]);
    tn_pool_give(pool, blocks[count - 1]);
    tn_pool_close(pool);
}
END_TEST

START_TEST(a_block_outlives_the_owner_of_its_pool) {
    tn_pool *pool = tn_pool_create(64 * MIB, UINT64_MAX);
    char *block = tn_pool_take(pool, 4 * MIB);
    tn_pool_close(pool);
    *block = 1;
    tn_pool_give(pool, block);
    ck_assert_int_eq(resident(block), -1);
}
END_TEST

#ifdef TEST_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>

START_TEST(idle_blocks_and_slack_are_poisoned) {
    tn_pool *pool = tn_pool_create(MIB, UINT64_MAX);
    char *block = tn_pool_take(pool, 1000);
    ck_assert_ptr_eq(__asan_region_is_poisoned(block, 1024), block + 1000);
    tn_pool_give(pool, block);
    ck_assert(__asan_address_is_poisoned(block));
    tn_pool_close(pool);
}
END_TEST
#endif

static atomic_int clashes;

static void *churn(void *pool) {
    static atomic_int threads;
    const char mark = (char)++threads;
    for (int i = 0; i < 5000; i++) {
        const size_t bytes = 1 + (size_t)i * 7919 % (16 * KIB);
        volatile char *block = tn_pool_take(pool, bytes);
        block[0] = block[bytes - 1] = mark;
        clashes += idle(pool) > 64 * KIB || block[0] != mark || block[bytes - 1] != mark;
        tn_pool_give(pool, (char *)block);
    }
    return NULL;
}

START_TEST(threads_share_one_limit_and_no_block) {
    tn_pool *pool = tn_pool_create(64 * KIB, UINT64_MAX);
    on_threads(8, churn, pool);
    const tn_pool_counters counters = tn_pool_read_counters(pool);
    ck_assert_int_eq(clashes, 0);
    ck_assert_uint_eq(counters.hits + counters.misses, 40000);
    ck_assert_uint_eq(counters.bytes_in_use, 0);
    tn_pool_close(pool);
}
END_TEST

static atomic_bool stop;

static bool serves(void *pool) {
    void *block = tn_pool_take(pool, MIB);
    tn_pool_give(pool, block);
    return block;
}

static void *keep_busy(void *pool) {
    while (!stop)
        serves(pool);
    return NULL;
}

START_TEST(a_child_can_use_a_pool_that_was_busy_at_the_fork) {
    tn_pool *pool = tn_pool_create(64 * MIB, UINT64_MAX);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_busy, pool), 0);
    for (int i = 0; i < 50; i++)
        assert_in_child(serves, pool);
    stop = true;
    pthread_join(thread, NULL);
    tn_pool_close(pool);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("pool");
    tcase_add_test(tests, blocks_are_aligned_and_waste_at_most_a_sixteenth);
    tcase_add_test(tests, a_returned_block_serves_the_next_request_of_its_class);
    tcase_add_test(tests, the_oldest_idle_block_makes_room);
    tcase_add_test(tests, an_oversized_block_is_freed_alone);
    tcase_add_test(tests, the_memory_limit_covers_blocks_in_use_idle_and_charged);
    tcase_add_loop_test(tests, a_refused_request_leaves_no_trace, 0, 3);
    tcase_add_test(tests, idle_blocks_are_given_up_when_the_system_is_short);
    tcase_add_test(tests, pages_come_on_first_touch_and_go_on_trim);
    tcase_add_loop_test(tests, all_but_the_newest_idle_pages_are_offered_to_the_system, 0, 2);
    tcase_add_test(tests, the_buffers_of_many_threads_keep_their_pages);
    tcase_add_test(tests, a_block_outlives_the_owner_of_its_pool);
#ifdef TEST_ADDRESS_SANITIZER
    tcase_add_test(tests, idle_blocks_and_slack_are_poisoned);
#endif
    TCase *threads = tcase_create("threads");
    tcase_add_test(threads, threads_share_one_limit_and_no_block);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_test(tests, a_child_can_use_a_pool_that_was_busy_at_the_fork);
    Suite *suite = suite_create("pool");
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, threads);
    return suite;
}
