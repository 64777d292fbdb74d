/* Tensors past 32-bit indices, and a long run. */
#include "support/mix.h"
#include "support/product.h"
#include "threads/process.h"

#include <math.h>
#include <stdatomic.h>
#include <sys/mman.h>

static const int64_t rows = 46349, columns = 46337; /* 2^31 + 189,965 elements */

/* Small integers, with periods that no power of two shares. */
static float value_at(int64_t row, int64_t column) {
    return (float)(row % 7 + column % 11);
}

static test_tensor *huge(const char *labels, int64_t height, int64_t width) {
    test_tensor *t = test_tensor_new(FLOAT32, labels, INTS(height, width), NULL);
    madvise(t->memory, t->memory_bytes, MADV_HUGEPAGE);
    return t;
}

static test_tensor *huge_input(void) {
    test_tensor *t = huge("ij", rows, columns);
    ck_assert_int_gt(test_count(t), INT64_C(1) << 31);
    float *data = t->dl.data;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            *data++ = value_at(i, j);
    return t;
}

static void assert_scaled(const test_tensor *t, bool transposed, float factor) {
    const float *data = t->dl.data;
    int64_t wrong = 0;
    for (int64_t i = 0; i < t->shape[0]; i++)
        for (int64_t j = 0; j < t->shape[1]; j++)
            wrong += *data++ != factor * (transposed ? value_at(j, i) : value_at(i, j));
    ck_assert_int_eq(wrong, 0);
}

static void assert_little_scratch(tenon_session *session) {
    const uint64_t peak = test_session_info(session).bytes_peak;
    printf("scratch: %llu bytes\n", (unsigned long long)peak);
    ck_assert_uint_le(peak, 32 << 20);
    tenon_session_destroy(session);
}

START_TEST(a_transposition_and_an_axpby) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_tensor *x = huge_input(), *y = huge("ji", columns, rows);
    test_product_run(&(test_product){x, NULL, y}, session, 1, 0);
    assert_scaled(y, true, 1);
    y->shape[0] = rows;
    y->shape[1] = y->strides[0] = columns;
    ASSERT_OK(tenon_axpby(session, REAL(2), &x->operand, REAL(0), &y->operand, NULL));
    ASSERT_OK(tenon_axpby(session, REAL(3), &x->operand, REAL(-1), &y->operand, NULL));
    assert_scaled(y, false, 1);
    assert_little_scratch(session);
}
END_TEST

/* Column n of B picks out one row or column of A, the last ones among them. */
START_TEST(a_contraction_over_either_axis_of_a_huge_input) {
    enum { PICKS = 24 };
    tenon_session *session = test_session(2, NULL, NULL);
    test_tensor *a = huge_input();
    for (int over_rows = 0; over_rows < 2; over_rows++) {
        const int64_t terms = a->shape[!over_rows], kept = a->shape[over_rows];
        test_tensor *b = huge(over_rows ? "in" : "jn", terms, PICKS);
        test_tensor *d = huge(over_rows ? "jn" : "in", kept, PICKS);
        for (int64_t n = 0; n < PICKS; n++)
            test_set(b, (terms - 1 - n * n * 80) * PICKS + n, REAL(1));
        test_product_run(&(test_product){a, b, d}, session, 1, 0);
        int64_t wrong = 0;
        for (int64_t e = 0; e < kept * PICKS; e++) {
            const int64_t n = e % PICKS, picked = terms - 1 - n * n * 80;
            wrong += test_get(d, e).re !=
                     (over_rows ? value_at(picked, e / PICKS) : value_at(e / PICKS, picked));
        }
        ck_assert_int_eq(wrong, 0);
    }
    assert_little_scratch(session);
}
END_TEST

START_TEST(a_contraction_into_a_huge_output) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p = {huge("ik", rows, 2), huge("jk", columns, 2), huge("ij", rows, columns)};
    test_fill(p.a, 1, 0);
    test_fill(p.b, 1, 0);
    for (int64_t i = 0; i < rows; i++)
        test_set(p.a, 2 * i, REAL(value_at(i, 0)));
    for (int64_t j = 0; j < columns; j++)
        test_set(p.b, 2 * j + 1, REAL(value_at(0, j)));
    test_product_run(&p, session, 1, 0);
    assert_scaled(p.d, false, 1);
    assert_little_scratch(session);
}
END_TEST

static const struct {
    const char *equation;
    int64_t extents[4]; /* the first grows */
} usual[] = {{"i->i", {16000000}},
             {"bac->cba", {400, 200, 200}},
             {"ik,kj->ij", {1000, 1000, 1000}},
             {"kj,ik->ij", {1000, 1000, 1000}},
             {"jk,ik->ij", {1000, 1000, 1000}},
             {"ki,kj->ij", {1000, 1000, 1000}},
             {"bak,kj->bja", {480, 168, 168, 24}}};

/* Returns the peak of scratch, and the best time of a few runs in `seconds`. */
static uint64_t measure(int which, int64_t factor, double *seconds) {
    int64_t extents[4];
    memcpy(extents, usual[which].extents, sizeof extents);
    extents[0] *= factor;
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p = test_product_new(FLOAT64, usual[which].equation, extents);
    test_fill(p.a, 1, 0);
    if (p.b)
        test_fill(p.b, 1, 0);
    *seconds = INFINITY;
    for (int run = 0; run < 7; run++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        test_product_run(&p, session, 2, p.b ? 0 : 0.5);
        clock_gettime(CLOCK_MONOTONIC, &end);
        *seconds = fmin(*seconds, (double)(end.tv_sec - start.tv_sec) +
                                      (double)(end.tv_nsec - start.tv_nsec) * 1e-9);
    }
    const uint64_t peak = test_session_info(session).bytes_peak;
    test_product_free(&p);
    tenon_session_destroy(session);
    return peak;
}

/* The times are only reported, as a busy machine could fail any bound on them. */
START_TEST(ten_times_the_work_takes_no_more_scratch) {
    double seconds[2];
    const uint64_t small = measure(_i, 1, &seconds[0]), large = measure(_i, 10, &seconds[1]);
    printf("%s: %.1f times as long, scratch from %llu to %llu bytes\n", usual[_i].equation,
           seconds[1] / seconds[0], (unsigned long long)small, (unsigned long long)large);
    ck_assert_uint_le(large, small + small / 4 + 65536);
}
END_TEST

enum { SOAK_MINUTES = 10, CALLERS = 8 };
static atomic_bool over;
static atomic_long calls, failures, seeds;

static void *call_until_over(void *session) {
    test_rng rng = {(uint64_t)seeds++};
    for (; !over; calls++)
        failures += !test_mixed_call(session, &rng, 8 << test_between(&rng, 0, 5));
    return NULL;
}

/* The callers' own tensors come and go, so a minute's size is the least of its samples. */
static long resident_kib_over_a_minute(void) {
    long least = process_status("VmRSS:");
    for (int i = 0; i < 600; i++) {
        usleep(100000);
        const long now = process_status("VmRSS:");
        least = now < least ? now : least;
    }
    return least;
}

START_TEST(resident_memory_stays_flat) {
    tenon_session *session = NULL;
    const tenon_session_options options = {
        .size = sizeof options, .threads = 4, .pool_limit = "16M"};
    ASSERT_OK(tenon_session_create(&options, &session));
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_until_over, session), 0);
    long kib[SOAK_MINUTES];
    for (int minute = 0; minute < SOAK_MINUTES; minute++) {
        kib[minute] = resident_kib_over_a_minute();
        printf("minute %d: %ld KiB, %ld threads, %ld calls\n", minute + 1, kib[minute],
               thread_count(), (long)calls);
        (void)fflush(stdout);
    }
    over = true;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(failures, 0);
    /* The pool and the plan cache fill in the first minutes. */
    ck_assert_int_lt(kib[SOAK_MINUTES - 1] - kib[2], 4096);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("scale");
    TCase *large = tcase_create("huge"), *soak = tcase_create("soak");
    tcase_add_test(large, a_transposition_and_an_axpby);
    tcase_add_test(large, a_contraction_over_either_axis_of_a_huge_input);
    tcase_add_test(large, a_contraction_into_a_huge_output);
    tcase_add_loop_test(large, ten_times_the_work_takes_no_more_scratch, 0, COUNT(usual));
    tcase_set_timeout(soak, 120 * SOAK_MINUTES);
    tcase_add_test(soak, resident_memory_stays_flat);
    suite_add_tcase(suite, large);
    suite_add_tcase(suite, soak);
    return suite;
}
