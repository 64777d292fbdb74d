/* Plans as a host holds them, and the cache behind them. */
#include "session/fixture.h"
#include "session/session.h"
#include "threads/process.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Sums `extent` ones, with a plan that no other extent shares. */
static bool sums_ones(int64_t extent) {
    double one = 1, sum = 0;
    int64_t stride = 0;
    DLTensor in = {&one, {kDLCPU, 0}, 1, FLOAT64, &extent, &stride, 0};
    DLTensor out = {&sum, {kDLCPU, 0}, 0, FLOAT64, NULL, NULL, 0};
    tenon_operand x = {.size = sizeof x, .tensor = &in}, y = {.size = sizeof y, .tensor = &out};
    return !tenon_einsum(session, REAL(1), SPEC("i->", &x), REAL(0), &y, NULL) &&
           sum == (double)extent;
}

START_TEST(a_plan_copies_its_descriptors_and_outlives_its_session) {
    test_tensor *a = over(NULL, "ik", INTS(2, 2), NULL), *b = over(NULL, "k", INTS(2), NULL);
    test_tensor *c = over(NULL, "", NULL, NULL), *d = over(NULL, "i", INTS(2), NULL);
    tenon_plan *plan = NULL;
    ASSERT_OK(
        tenon_plan_contract(session, &a->operand, &b->operand, &c->operand, &d->operand, &plan));
    close_session();
    session = NULL;
    double matrix[] = {1, 2, 3, 4}, vector[] = {1, 1}, bias = 10;
    const void *inputs[] = {matrix, vector, &bias};
    ASSERT_OK(tenon_plan_run(plan, REAL(1), inputs, REAL(1), vector, NULL));
    ck_assert(vector[0] == 13 && vector[1] == 17);
    ck_assert_ptr_nonnull(strstr(test_plan_info(plan).description, "float64 (2,2) (2) () -> (2)"));

    inputs[2] = NULL;
    ASSERT_REFUSED(tenon_plan_run(plan, REAL(1), inputs, REAL(1), vector, NULL),
                   TENON_ERROR_ARGUMENT, "plan_run: c: the data is NULL");
    inputs[2] = &bias;
    ASSERT_REFUSED(tenon_plan_run(plan, REAL(1), inputs, REAL(1), (char *)vector + 4, NULL),
                   TENON_ERROR_ARGUMENT, "misaligned");
    ck_assert(vector[0] == 13 && vector[1] == 17);
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(an_open_output_gets_a_shape_and_a_dense_layout) {
    test_tensor *a = filled("bik", INTS(1, 2, 3), 1, 0), *b = filled("bkj", INTS(5, 3, 4), 2, 0);
    test_tensor *open = over(NULL, "bij", INTS(0, 0, 0), NULL);
    open->operand.flags = TENON_ANY_LAYOUT;
    open->dl.shape = NULL;
    tenon_plan *plan = NULL;
    ASSERT_OK(tenon_plan_einsum(session, SPEC(_i ? "...ik,...kj" : NULL, &a->operand, &b->operand),
                                _i == 2 ? NULL : &open->operand, &plan));
    tenon_plan_info info = test_plan_info(plan);
    ck_assert_int_eq(info.rank, 3);
    ck_assert(info.shape[0] == 5 && info.shape[1] == 2 && info.shape[2] == 4);
    test_tensor *out = keep(test_tensor_new(FLOAT64, "bij", info.shape, info.strides));
    ck_assert_uint_eq(out->span_bytes, 40 * sizeof(double));
    const void *inputs[] = {a->dl.data, b->dl.data};
    ASSERT_OK(tenon_plan_run(plan, REAL(1), inputs, REAL(0), out->dl.data, NULL));
    ASSERT_FILLED(out, 6, 0);
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(an_open_output_gets_the_layout_that_is_asked_for) {
    const tenon_operand *x = &over(NULL, "ijk", INTS(2, 3, 4), NULL)->operand;
    tenon_einsum_spec *spec = SPEC("ijk->jki", x);
    const int64_t strides[][3] = {{4, 1, 12}, {1, 3, 12}, {8, 2, 1}};
    tenon_plan *plan = NULL;
    for (; spec->output_layout <= TENON_ROW_MAJOR; spec->output_layout++) {
        ASSERT_OK(tenon_plan_einsum(session, spec, NULL, &plan));
        ck_assert(
            !memcmp(test_plan_info(plan).strides, strides[spec->output_layout], sizeof *strides));
        tenon_plan_destroy(plan);
    }
    ASSERT_REFUSED(tenon_plan_einsum(session, spec, NULL, &plan), TENON_ERROR_ARGUMENT,
                   "output_layout is 3");
}
END_TEST

START_TEST(an_open_shape_needs_every_label_in_an_input) {
    const tenon_operand *a = &over(NULL, "i", INTS(2), NULL)->operand;
    test_tensor *d = over(NULL, "ij", INTS(2, 3), INTS(0, 0));
    tenon_plan *plan = NULL;
    d->operand.flags = TENON_ANY_LAYOUT;
    ASSERT_OK(tenon_plan_contract(session, a, NULL, NULL, &d->operand, &plan));
    ck_assert_int_eq(test_plan_info(plan).shape[1], 3);
    d->dl.shape = NULL;
    ASSERT_REFUSED(tenon_plan_contract(session, a, NULL, NULL, &d->operand, &plan),
                   TENON_ERROR_ARGUMENT, "the label 106 ('j') of axis 1 is in no input");
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(new_data_hits_the_cache_and_any_new_descriptor_misses) {
    test_tensor *x = filled("ij", INTS(2, 2), 0, 1), *y = filled("ij", INTS(2, 2), 0, 0);
    ASSERT_OK(einsum(SPEC(NULL, &x->operand), y));
    ASSERT_OK(einsum(SPEC(NULL, &y->operand), x));
    ck_assert_uint_eq(test_session_info(session).plan_hits, 1);
    y->labels[0] = 'j';
    y->labels[1] = 'i';
    ASSERT_OK(einsum(SPEC(NULL, &x->operand), y));
    ck_assert(test_get(y, 1).re == 2);
    ASSERT_OK(einsum(SPEC("ij    ->ij", &x->operand), y));
    ck_assert(test_get(y, 1).re == 1);
    ASSERT_OK(einsum(SPEC("ij    ->ji", &x->operand), y));
    ck_assert(test_get(y, 1).re == 2);
    ASSERT_OK(
        einsum(SPEC("ij    ->ji", &over(x->dl.data, "ij", x->shape, INTS(1, 2))->operand), y));
    ck_assert(test_get(y, 1).re == 1);
    ck_assert_uint_eq(test_session_info(session).plan_misses, 5);
}
END_TEST

START_TEST(a_full_cache_drops_the_least_recently_used_plan) {
    for (int extent = 2; extent < TN_CACHE_PLANS + 100; extent++)
        ck_assert(sums_ones(1) && sums_ones(extent));
    tn_cache_counters counters = tn_cache_read_counters(&session->cache);
    ck_assert_uint_le(counters.plans, TN_CACHE_PLANS);
    ck_assert_uint_eq(counters.misses, TN_CACHE_PLANS + 99);
    ck_assert(sums_ones(2));
    ck_assert_uint_eq(test_session_info(session).plan_misses, counters.misses + 1);
    ASSERT_OK(tenon_session_trim(session));
    ck_assert_uint_eq(tn_cache_read_counters(&session->cache).bytes, 0);
}
END_TEST

START_TEST(cached_plans_keep_to_a_part_of_the_memory_limit_and_yield_it) {
    enum { LIMIT = 1 << 20 };
    reopen_session((tenon_session_options){.memory_limit = "1M"});
    for (int extent = 1; extent < 500; extent++)
        ck_assert(sums_ones(extent));
    size_t bytes = tn_cache_read_counters(&session->cache).bytes;
    ck_assert(bytes > LIMIT / 16 && bytes <= LIMIT / 8);
    ck_assert(!tn_pool_charge(session->pool, LIMIT - LIMIT / 16));
    ASSERT_REFUSED(tenon_session_trim(NULL), TENON_ERROR_ARGUMENT, "NULL");
    DLManagedTensor *tensor = NULL;
    ASSERT_OK(tenon_allocate(session, FLOAT64, 1, INTS((LIMIT - LIMIT / 16) / 8), NULL, &tensor));
    ck_assert_ptr_nonnull(strstr(tenon_last_error(), "NULL")); /* this call did not fail */
    tensor->deleter(tensor);
}
END_TEST

static atomic_int failures;

static void *churn(void *unused) {
    for (int i = 0; i < TN_CACHE_PLANS + 4000; i++)
        failures += !sums_ones(1 + i * 7 % (TN_CACHE_PLANS + 200));
    return unused;
}

START_TEST(a_full_cache_serves_many_threads) {
    ASSERT_OK(tenon_session_set_threads(session, 1)); /* ThreadSanitizer cannot follow libgomp */
    on_threads(4, churn, NULL);
    ck_assert_int_eq(failures, 0);
    ck_assert_uint_gt(test_session_info(session).plan_misses, TN_CACHE_PLANS + 200);
}
END_TEST

START_TEST(the_cache_serves_many_threads_through_trims_and_forks) {
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, NULL), 0);
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!sums_ones(3));
        int outcome = -1;
        ck_assert(waitpid(child, &outcome, 0) == child && outcome == 0);
        ASSERT_OK(tenon_session_trim(session));
    }
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
    ck_assert_int_eq(failures, 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("plans");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, an_open_output_gets_a_shape_and_a_dense_layout, 0, 3);
    tcase_add_test(all, a_plan_copies_its_descriptors_and_outlives_its_session);
    tcase_add_test(all, an_open_output_gets_the_layout_that_is_asked_for);
    tcase_add_test(all, an_open_shape_needs_every_label_in_an_input);
    tcase_add_test(all, new_data_hits_the_cache_and_any_new_descriptor_misses);
    tcase_add_test(all, a_full_cache_drops_the_least_recently_used_plan);
    tcase_add_test(all, cached_plans_keep_to_a_part_of_the_memory_limit_and_yield_it);
    TCase *threads = case_with_session(suite);
    tcase_set_tags(threads, "threads");
    tcase_add_test(threads, a_full_cache_serves_many_threads);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_test(all, the_cache_serves_many_threads_through_trims_and_forks);
    return suite;
}
