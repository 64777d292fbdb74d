/* Many callers in one session's pool and plan cache at once. ThreadSanitizer runs this, so helpers
 * come from pthreads, or from a crew of one, which needs no OpenMP region. */
#include "support/executors.h"
#include "support/mix.h"
#include "threads/process.h"

#include <stdatomic.h>

enum { CALLERS = 6, LARGEST = 96 };

static const tenon_session_options settings[] = {
    {.threads = 5, .executor = &test_pthreads},
    {.threads = 5, .executor = &test_pthreads, .pool_limit = "100K", .memory_limit = "16M"},
    {.threads = 5, .executor = &test_pthreads, .engine = "packed", .isa = "generic"},
    {.threads = 2, .bind = "cores"},
};

static atomic_int wrong, seeds;

static void *call_and_meddle(void *session) {
    test_rng rng = {(uint64_t)seeds++};
    for (int round = 0; round < test_rounds(150); round++) {
        tenon_session_info info = {.size = sizeof info};
        wrong += !test_mixed_call(session, &rng, LARGEST);
        wrong += tenon_session_query(session, &info) || info.bytes_idle > info.pool_limit;
        if (test_chance(&rng, 2))
            wrong += tenon_session_trim(session);
        if (test_chance(&rng, 10))
            wrong += tenon_session_set_threads(session, test_chance(&rng, 20));
    }
    return NULL;
}

START_TEST(callers_share_a_session_through_trims_and_new_budgets) {
    tenon_session_options options = settings[_i];
    options.size = sizeof options;
    tenon_session *session = NULL;
    ASSERT_OK(tenon_session_create(&options, &session));
    on_threads(CALLERS, call_and_meddle, session);
    ck_assert_int_eq(wrong, 0);
    const tenon_session_info info = test_session_info(session);
    ck_assert_uint_eq(info.bytes_in_use, 0);
    ck_assert_uint_gt(info.plan_hits, 0);
    ck_assert_uint_gt(info.pool_hits, 0);
    tenon_session_destroy(session);
}
END_TEST

typedef struct heirs {
    tenon_session *session;
    tenon_plan *plans[CALLERS];
    DLManagedTensor *tensors[CALLERS];
    atomic_int next;
} heirs;

enum { SIDE = 200 };

/* The first destroys the session. The overlap makes a run plan a copy, and use the pool. */
static void *use_and_free(void *context) {
    heirs *h = context;
    const int own = h->next++;
    if (own == 0)
        tenon_session_destroy(h->session);
    double *data = h->tensors[own]->dl_tensor.data;
    for (int i = 0; i < SIDE * SIDE; i++)
        data[i] = i;
    wrong += tenon_plan_run(h->plans[own], REAL(1), (const void *[]){data}, REAL(0), data, NULL);
    wrong += data[1] != SIDE || data[SIDE] != 1;
    tenon_plan_destroy(h->plans[own]);
    h->tensors[own]->deleter(h->tensors[own]);
    return NULL;
}

START_TEST(plans_and_tensors_are_used_and_freed_while_their_session_goes) {
    test_tensor *x = test_tensor_describe(FLOAT64, "ij", INTS(SIDE, SIDE), NULL);
    test_tensor *y = test_tensor_describe(FLOAT64, "ji", INTS(SIDE, SIDE), NULL);
    for (int round = 0; round < test_rounds(20); round++) {
        heirs h = {0};
        const tenon_session_options options = {
            .size = sizeof options, .threads = 3, .executor = &test_pthreads};
        ASSERT_OK(tenon_session_create(&options, &h.session));
        for (int i = 0; i < CALLERS; i++) {
            ASSERT_OK(
                tenon_plan_contract(h.session, &x->operand, NULL, NULL, &y->operand, &h.plans[i]));
            ASSERT_OK(tenon_allocate(h.session, FLOAT64, 2, x->shape, NULL, &h.tensors[i]));
        }
        on_threads(CALLERS, use_and_free, &h);
    }
    ck_assert_int_eq(wrong, 0);
    test_tensor_free(x);
    test_tensor_free(y);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("callers");
    TCase *tcase = tcase_create("one session");
    tcase_add_loop_test(tcase, callers_share_a_session_through_trims_and_new_budgets, 0,
                        COUNT(settings));
    tcase_add_test(tcase, plans_and_tensors_are_used_and_freed_while_their_session_goes);
    suite_add_tcase(suite, tcase);
    return suite;
}
