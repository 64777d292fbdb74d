/* What the suites of this directory share: a session and operands that are freed after each test.
 */
#ifndef TENON_TESTS_CASES_FIXTURE_H
#define TENON_TESTS_CASES_FIXTURE_H

#include "support/product.h"

static tenon_session *session;
static test_product p;

/* Every test begins with this. `engine` is an index into test_engines. */
static void use_engine(int engine) {
    session = test_session(2, NULL, test_engines[engine]);
    p = (test_product){0};
}

static void tear_down(void) {
    test_product_free(&p);
    tenon_session_destroy(session);
}

/* Adds a test case whose tests each run with the first `engines` engines. */
static void add_cases(Suite *suite, const TTest *const *tests, int count, int engines) {
    TCase *tcase = tcase_create(engines == 1 ? "default engine" : "each engine");
    tcase_add_checked_fixture(tcase, NULL, tear_down);
    for (int i = 0; i < count; i++)
        tcase_add_loop_test(tcase, tests[i], 0, engines);
    suite_add_tcase(suite, tcase);
}

#endif
