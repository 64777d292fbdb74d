/* Sums whose partial results would be too large to keep at once, and so are added up in rounds.
 * A's rows overlap, which makes gigabytes of terms out of megabytes of memory. */
#include "support/executors.h"
#include "support/product.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TERMS = 3100, PERIOD = 7, PITCH = 300 * PERIOD + 1 };

/* One slice to a round, and two. Copies of the result make the rounds add up in a temporary. */
static const struct {
    int64_t count, copies;
} outputs[] = {{150000 * PERIOD, 1}, {149000 * PERIOD, 1}, {150000 * PERIOD, 2}};

/* D[j, i] = sum over k of A[i + k*PITCH]*B[k]. */
static test_product correlation(int which) {
    const int64_t count = outputs[which].count;
    return (test_product){test_tensor_new(FLOAT32, "ki", INTS(TERMS, count), INTS(PITCH, 1)),
                          test_tensor_new(FLOAT32, "k", INTS(TERMS), NULL),
                          test_tensor_new(FLOAT32, "ji", INTS(outputs[which].copies, count), NULL)};
}

static void fill_inputs(const test_product *p, double unit) {
    float *a = (float *)p->a->span;
    for (size_t i = 0; i < p->a->span_bytes / sizeof *a; i++)
        a[i] = (float)(unit * (double)(i % PERIOD));
    for (int k = 0; k < TERMS; k++)
        test_set(p->b, k, REAL(1 + k % 5));
}

static void assert_has_rounds(const test_product *p, tenon_session *session) {
    tenon_plan *plan = test_product_plan(p, session);
    const char *description = test_plan_info(plan).description;
    ck_assert_msg(strstr(description, "rounds"), "%s", description);
    tenon_plan_destroy(plan);
}

static void assert_sums(const test_product *p, double alpha, double added) {
    double sums[PERIOD] = {0};
    for (int i = 0; i < PERIOD; i++)
        for (int k = 0; k < TERMS; k++)
            sums[i] += (i + k) % PERIOD * (1 + k % 5);
    for (int64_t i = 0, count = test_count(p->d); i < count; i++)
        if (test_get(p->d, i).re != alpha * sums[i % PERIOD] + added)
            ck_abort_msg("element %lld is %g", (long long)i, test_get(p->d, i).re);
}

START_TEST(each_term_and_the_scalars_count_once) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p = correlation(_i);
    test_tensor *c = test_tensor_new(FLOAT32, "ji", p.d->shape, NULL);
    assert_has_rounds(&p, session);
    fill_inputs(&p, 1);

    test_fill(p.d, NAN, 0);
    test_product_run(&p, session, 2, 0);
    assert_sums(&p, 2, 0);

    test_fill(c, 5, 0);
    test_fill(p.d, NAN, 0);
    ASSERT_OK(tenon_contract(session, REAL(-1), &p.a->operand, &p.b->operand, REAL(3), &c->operand,
                             &p.d->operand, NULL));
    assert_sums(&p, -1, 15);

    test_tensor_free(c);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_bits_depend_on_the_problem_alone) {
    tenon_session *session = test_session(1, NULL, NULL);
    test_product p = correlation(_i);
    assert_has_rounds(&p, session);
    fill_inputs(&p, 0.1);
    test_product_run(&p, session, 1, 0);
    void *expected = memcpy(test_allocate(p.d->span_bytes, 1), p.d->span, p.d->span_bytes);

    test_shuffler host;
    test_shuffler_start(&host, (uint64_t)_i);
    ASSERT_OK(tenon_session_set_threads(session, 7));
    ASSERT_OK(tenon_contract(session, REAL(1), &p.a->operand, &p.b->operand, REAL(0), NULL,
                             &p.d->operand, &host.options));
    ck_assert_uint_gt(host.most_tasks, 1);
    ck_assert(memcmp(expected, p.d->span, p.d->span_bytes) == 0);

    free(expected);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

/* Here even the slices of one round are many enough to be summed in rounds. */
START_TEST(rounds_do_not_nest) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p = test_product_describe(FLOAT32, "ki,k->i", INTS(1LL << 33, 1 << 21));
    tenon_plan *plan = test_product_plan(&p, session);
    const char *first = strstr(test_plan_info(plan).description, "rounds");
    ck_assert_ptr_nonnull(first);
    ck_assert_ptr_null(strstr(first + 1, "rounds"));
    tenon_plan_destroy(plan);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("rounds");
    TCase *tcase = tcase_create("long sums");
    tcase_add_loop_test(tcase, each_term_and_the_scalars_count_once, 0, COUNT(outputs));
    tcase_add_loop_test(tcase, the_bits_depend_on_the_problem_alone, 0, COUNT(outputs));
    tcase_add_test(tcase, rounds_do_not_nest);
    suite_add_tcase(suite, tcase);
    return suite;
}
