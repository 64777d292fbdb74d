/* What a schedule takes from the pool, and what it does when there is too little. */
#include "session/fixture.h"
#include "support/executors.h"
#include "support/product.h"

#include <stdio.h>

static void reopen_with_limit(int threads, uint64_t bytes) {
    char text[32];
    (void)snprintf(text, sizeof text, "%llu", (unsigned long long)bytes);
    reopen_session((tenon_session_options){.threads = threads, .memory_limit = text});
}

START_TEST(a_product_that_fits_on_one_thread_fits_on_many) {
    test_product p = test_product_new(FLOAT64, "ki,kj->ij", INTS(1500, 1500, 1500));
    test_fill(p.a, 1, 0);
    test_fill(p.b, 2, 0);
    reopen_session(
        (tenon_session_options){.threads = 16, .memory_limit = "8M", .engine = "packed"});
    tenon_plan *plan = test_product_plan(&p, session);
    ck_assert_uint_gt(test_plan_info(plan).scratch_bytes, 8 << 20);
    tenon_plan_destroy(plan);
    test_shuffler host;
    test_shuffler_start(&host, 1);
    ASSERT_OK(multiply(p.a, p.b, p.d, &host.options));
    ASSERT_FILLED(p.d, 3000, 0);
    ck_assert_uint_gt(host.most_tasks, 0);
    ck_assert_uint_lt(host.most_tasks, 16);
    ck_assert_uint_le(test_session_info(session).bytes_peak, 8 << 20);
    test_product_free(&p);
}
END_TEST

static int32_t count_steps(void *steps) {
    ++*(int *)steps;
    return 0;
}

START_TEST(a_chain_fails_before_any_step_or_fits_whatever_the_threads) {
    const tenon_operand *x = &filled("ij", INTS(200, 200), 1, 0)->operand;
    test_tensor *out = filled("ij", INTS(200, 200), 7, 0);
    int failures = 0, successes = 0;
    for (uint64_t limit = 1500; limit < 1500000; limit += limit / 2) {
        tenon_status first = TENON_OK;
        for (int threads = 1; threads <= 16; threads *= 16) {
            int steps = 0;
            const tenon_call_options options = {
                .size = sizeof options, .cancel = count_steps, .cancel_context = &steps};
            reopen_with_limit(threads, limit);
            test_fill(out, 7, 0);
            const tenon_status status =
                tenon_einsum(session, REAL(1), SPEC("ab,bc,cd,de", x, x, x, x), REAL(0),
                             &out->operand, &options);
            first = threads == 1 ? status : first;
            ck_assert_int_eq(status, first);
            ck_assert(status ? steps == 0 : steps >= 3);
            ck_assert_uint_le(test_session_info(session).bytes_peak, limit);
            ASSERT_FILLED(out, status ? 7 : 200 * 200 * 200, 0);
        }
        failures += first != TENON_OK;
        successes += first == TENON_OK;
    }
    ck_assert(failures > 0 && successes > 3);
}
END_TEST

/* Sizes that rise and fall would leave holes between values that were placed one after another. */
START_TEST(a_chain_takes_little_more_than_its_two_largest_neighbours) {
    enum { ROWS = 4096 }; /* too few for the steps to be fused */
    static const int64_t widths[] = {7, 10, 9, 8, 10, 3, 12, 2};
    const tenon_operand *inputs[COUNT(widths)];
    int32_t path[2 * COUNT(widths)];
    for (int i = 0; i < COUNT(widths); i++) {
        const char labels[] = {(char)('a' + i), (char)('b' + i), 0};
        inputs[i] = &over(NULL, labels, INTS(i ? widths[i - 1] : ROWS, widths[i]), NULL)->operand;
        path[2 * i] = 0;
        path[2 * i + 1] = i ? COUNT(widths) - 1 - i : 1;
    }
    const tenon_einsum_spec spec = {.size = sizeof spec,
                                    .count = COUNT(widths),
                                    .inputs = inputs,
                                    .path = path,
                                    .path_steps = COUNT(widths) - 1};
    tenon_plan *plan = NULL;
    reopen_with_limit(2, 2 << 20);
    ASSERT_OK(
        tenon_plan_einsum(session, &spec, &over(NULL, "ai", INTS(ROWS, 2), NULL)->operand, &plan));
    const uint64_t bytes = test_plan_info(plan).scratch_bytes;
    ck_assert(bytes >= sizeof(double[ROWS][19]) && bytes < sizeof(double[ROWS][22]));
    tenon_plan_destroy(plan);
}
END_TEST

/* Plans the spec, and frees the plan that it had. */
static tenon_plan_info plan_anew(const tenon_einsum_spec *spec, tenon_plan **plan) {
    tenon_plan *made = NULL;
    ASSERT_OK(tenon_plan_einsum(session, spec, NULL, &made));
    tenon_plan_destroy(*plan);
    return test_plan_info(*plan = made);
}

START_TEST(a_given_path_takes_no_more_memory_than_the_same_path_found) {
    const int64_t *shape = INTS(2994, 2994, 7, 7);
    const tenon_operand *windows =
        &keep(test_tensor_describe(FLOAT32, "ijkl", shape, INTS(3000, 1, 3000, 1)))->operand;
    const tenon_operand *weights = &keep(test_tensor_describe(FLOAT32, "ij", shape, NULL))->operand;
    tenon_einsum_spec *spec = SPEC("ijkl,ij,ijkl->kl", windows, weights, windows);
    tenon_plan *plan = NULL;
    const uint64_t bytes = plan_anew(spec, &plan).scratch_bytes;
    spec->flags = TENON_ORDER_ONLY;
    spec->path = plan_anew(spec, &plan).path;
    spec->path_steps = 2;
    spec->flags = 0;
    ck_assert_uint_eq(plan_anew(spec, &plan).scratch_bytes, bytes);
    ck_assert_uint_lt(bytes, 40000000);
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(free_slices_are_taken_unless_a_path_comes_with_its_own) {
    const tenon_operand *x = &over(NULL, "ni", INTS(25000, 48), NULL)->operand;
    const tenon_operand *forms = &over(NULL, "kij", INTS(64, 48, 48), NULL)->operand;
    tenon_einsum_spec *spec = SPEC("ni,kij,nj->nk", x, forms, x);
    tenon_plan *plan = NULL;
    const tenon_plan_info found = plan_anew(spec, &plan);
    ck_assert_uint_lt(found.scratch_bytes, 45000000);
    const int32_t path[] = {found.path[0], found.path[1], found.path[2], found.path[3]};
    spec->path = path;
    spec->path_steps = 2;
    ck_assert_uint_eq(plan_anew(spec, &plan).scratch_bytes, found.scratch_bytes);

    tenon_slice slice = {0, 0, 12500};
    spec->slices = &slice;
    spec->slice_count = 1;
    const tenon_plan_info halved = plan_anew(spec, &plan);
    ck_assert(halved.slice_count == 1 && halved.slices[0].block == 12500);
    slice.block = 25000;
    const tenon_plan_info whole = plan_anew(spec, &plan);
    ck_assert(whole.slice_count == 0 && whole.cost * 1.01 >= found.cost);
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(planning_counts_against_the_limit) {
    enum { MOST = 200 };
    const tenon_operand *x = &filled("i", INTS(2), 1, 0)->operand, *inputs[MOST];
    for (int i = 0; i < MOST; i++)
        inputs[i] = x;
    tenon_einsum_spec spec = {.size = sizeof spec, .count = MOST, .inputs = inputs};
    test_tensor *out = filled("i", INTS(2), 7, 0);
    reopen_with_limit(1, 100000);
    ASSERT_REFUSED(einsum(&spec, out), TENON_ERROR_MEMORY, "memory limit");
    ASSERT_FILLED(out, 7, 0);
    spec.count = MOST / 20;
    ASSERT_OK(einsum(&spec, out));
    ASSERT_FILLED(out, 1, 0);
}
END_TEST

/* Each of these outputs is several pieces, and some of them uneven. */
START_TEST(a_real_factor_takes_no_temporary_as_large_as_the_output) {
    static const struct {
        const char *equation;
        int64_t extents[4];
    } products[] = {{"ik,kj->ij", {1201, 3, 1003}},
                    {"bik,bkj->jbi", {7, 301, 2, 499}},
                    {"i,j->ij", {3, 400001}}};
    test_product p = test_product_new(COMPLEX128, products[_i].equation, products[_i].extents);
    test_product real = test_product_new(FLOAT64, products[_i].equation, products[_i].extents);
    for (int64_t i = 0; i < test_count(p.a); i++) {
        test_set(p.a, i, REAL((double)(i % 13)));
        test_set(real.a, i, REAL((double)(i % 13)));
    }
    for (int64_t i = 0; i < test_count(p.b); i++)
        test_set(p.b, i, (tenon_scalar){(double)(i % 7), (double)(i % 5)});
    test_fill(p.d, 0, 1);
    real.a->operand.as_dtype = COMPLEX128;
    ASSERT_OK(tenon_contract(session, (tenon_scalar){0, 2}, &real.a->operand, &p.b->operand,
                             REAL(3), NULL, &p.d->operand, NULL));
    ck_assert_uint_lt(test_session_info(session).bytes_peak, p.d->span_bytes / 3);
    ASSERT_OK(tenon_contract(session, (tenon_scalar){0, -2}, &p.a->operand, &p.b->operand, REAL(1),
                             NULL, &p.d->operand, NULL));
    ASSERT_FILLED(p.d, 0, 3);
    test_product_free(&p);
    test_product_free(&real);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("memory of schedules");
    TCase *all = case_with_session(suite);
    tcase_add_test(all, a_product_that_fits_on_one_thread_fits_on_many);
    tcase_add_test(all, a_chain_fails_before_any_step_or_fits_whatever_the_threads);
    tcase_add_test(all, a_chain_takes_little_more_than_its_two_largest_neighbours);
    tcase_add_test(all, a_given_path_takes_no_more_memory_than_the_same_path_found);
    tcase_add_test(all, free_slices_are_taken_unless_a_path_comes_with_its_own);
    tcase_add_test(all, planning_counts_against_the_limit);
    tcase_add_loop_test(all, a_real_factor_takes_no_temporary_as_large_as_the_output, 0, 3);
    return suite;
}
