/* How much memory a plan needs beyond its operands. */
#include "support/product.h"

#include <string.h>

enum { SIDE = 2048, LIMIT = 32 << 20 };

/* Left to itself, the generic ISA may use the blas engine, which copies whole operands. */
static test_sessions sessions_without_blas(void) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    ck_assert_str_eq(test_session_info(sessions.at[0]).isa, "generic");
    tenon_session_destroy(sessions.at[0]);
    sessions.at[0] = test_session(2, "generic", "packed");
    return sessions;
}

/* Writes permutation number `index` of `labels`. */
static void permute(const char *labels, int index, char *result) {
    int count = (int)strlen(labels);
    memcpy(result, labels, (size_t)count + 1);
    for (int i = 0; i < count; index /= count - i, i++) {
        int j = i + index % (count - i);
        char label = result[j];
        result[j] = result[i];
        result[i] = label;
    }
}

/* A product of side SIDE with the labels of A, B and D in each of these orders. A capital has
 * extent `minor`, and its small letter the rest of the side. */
static void check_scratch(tenon_session *session, const char *const *labels, const int *orders,
                          int64_t minor) {
    char permuted[3][5];
    test_tensor *tensors[3];
    for (int i = 0; i < 3; i++) {
        int64_t shape[4];
        permute(labels[i], orders[i], permuted[i]);
        for (int j = 0; permuted[i][j]; j++)
            shape[j] = permuted[i][j] < 'a' ? minor : SIDE / minor;
        tensors[i] = test_tensor_describe(FLOAT64, permuted[i], shape, NULL);
    }
    test_product p = {tensors[0], tensors[1], tensors[2]};
    tenon_plan *plan = test_product_plan(&p, session);
    tenon_plan_info info = test_plan_info(plan);
    if (info.scratch_bytes >= LIMIT || info.flops != 2.0 * SIDE * SIDE * SIDE)
        ck_abort_msg("%s,%s->%s with capitals of %d takes %.1f MiB for %g flops on %s: %s",
                     permuted[0], permuted[1], permuted[2], (int)minor,
                     (double)info.scratch_bytes / (1 << 20), info.flops,
                     test_session_info(session).isa, info.description);
    tenon_plan_destroy(plan);
    test_product_free(&p);
}

START_TEST(a_large_product_needs_under_32_mib_however_it_is_transposed) {
    static const char *const labels[] = {"mk", "kn", "mn"};
    test_sessions sessions = sessions_without_blas();
    for (int i = 0; i < sessions.count; i++)
        for (int j = 0; j < 8; j++)
            check_scratch(sessions.at[i], labels, (int[]){j % 2, j / 2 % 2, j / 4}, 1);
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(a_large_product_needs_under_32_mib_however_its_split_axes_are_permuted) {
    enum { ORDERS = 24 };
    static const char *const labels[] = {"mMkK", "kKnN", "mMnN"};
    static const int64_t minors[] = {32, 2};
    test_sessions sessions = sessions_without_blas();
    for (int i = 0; i < sessions.count; i++) {
        for (int j = 0; j < ORDERS * ORDERS * ORDERS; j++)
            check_scratch(sessions.at[i], labels,
                          (int[]){j % ORDERS, j / ORDERS % ORDERS, j / ORDERS / ORDERS},
                          minors[_i]);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(a_large_permuted_product_runs_within_32_mib) {
    test_sessions sessions = sessions_without_blas();
    tenon_session *session = sessions.at[sessions.count - 1];
    test_product p = test_product_new(FLOAT64, "mKMk,NknK->nMNm", INTS(64, 32, 32, 64, 32, 64));
    test_fill(p.a, 1, 0);
    test_fill(p.b, 3, 0);
    test_product_run(&p, session, 1, 0);
    ASSERT_FILLED(p.d, 3 * SIDE, 0);
    ck_assert_uint_lt(test_session_info(session).bytes_peak, LIMIT);
    ck_assert_uint_eq(test_session_info(session).materializations, 0);
    test_product_free(&p);
    test_sessions_free(&sessions);
}
END_TEST

/* For a product of side 1000 in which the label `grown` has this extent. */
static uint64_t scratch_with(tenon_session *session, DLDataType dtype, const char *equation,
                             char grown, int64_t extent) {
    int64_t e[3] = {1000, 1000, 1000};
    e[grown == equation[0] ? 0 : grown == equation[1] ? 1 : 2] = extent;
    test_product p = test_product_describe(dtype, equation, e);
    tenon_plan *plan = test_product_plan(&p, session);
    const uint64_t bytes = test_plan_info(plan).scratch_bytes;
    tenon_plan_destroy(plan);
    test_product_free(&p);
    return bytes;
}

/* From this extent to a hundred times as much. */
static void assert_flat(DLDataType dtype, const char *equation, char grown, int64_t extent) {
    test_sessions sessions = sessions_without_blas();
    for (int i = 0; i < sessions.count; i++) {
        const uint64_t first = scratch_with(sessions.at[i], dtype, equation, grown, extent);
        ck_assert_uint_lt(first, LIMIT);
        for (int64_t factor = 10; factor <= 100; factor *= 10)
            ck_assert_uint_le(scratch_with(sessions.at[i], dtype, equation, grown, factor * extent),
                              first + first / 4);
    }
    test_sessions_free(&sessions);
}

static const char *const transposed[] = {"mk,kn->mn", "km,kn->mn", "mk,nk->mn", "km,nk->mn"};

START_TEST(scratch_stays_flat_as_the_output_grows) {
    for (int64_t extent = 1000; extent <= 10000; extent *= 10) {
        assert_flat(FLOAT64, transposed[_i], 'm', extent);
        assert_flat(FLOAT64, transposed[_i], 'n', extent);
    }
}
END_TEST

/* Before the first partial result, and after it. */
START_TEST(scratch_stays_flat_as_the_sum_grows) {
    assert_flat(FLOAT64, "mk,kn->mn", 'k', 1000);
    assert_flat(FLOAT64, "mk,kn->mn", 'k', 10000);
    assert_flat(FLOAT64, "mk,kn->mn", 'k', 10000000);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("scratch");
    TCase *tcase = tcase_create("large product");
    tcase_add_test(tcase, a_large_product_needs_under_32_mib_however_it_is_transposed);
    tcase_add_loop_test(
        tcase, a_large_product_needs_under_32_mib_however_its_split_axes_are_permuted, 0, 2);
    tcase_add_test(tcase, a_large_permuted_product_runs_within_32_mib);
    tcase_add_loop_test(tcase, scratch_stays_flat_as_the_output_grows, 0, COUNT(transposed));
    tcase_add_test(tcase, scratch_stays_flat_as_the_sum_grows);
    suite_add_tcase(suite, tcase);
    return suite;
}
