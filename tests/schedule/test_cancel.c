/* Cancelling inside one long operation. The library's clock is this test's, and moves on by a
 * millisecond whenever it is read, so every operation here is stopped and resumed many times. */
#include "support/executors.h"
#include "support/product.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static atomic_long milliseconds;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker sets the name
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    const long now = ++milliseconds;
    *time = (struct timespec){now / 1000, now % 1000 * 1000000};
    return 0;
}

typedef struct host {
    int asked, stop_at;
    long last, longest_wait; /* milliseconds */
    pthread_t thread;
    tenon_call_options options;
} host;

static int32_t answer(void *context) {
    host *h = context;
    ck_assert(pthread_equal(h->thread, pthread_self()));
    if (milliseconds - h->last > h->longest_wait)
        h->longest_wait = milliseconds - h->last;
    h->last = milliseconds;
    return ++h->asked == h->stop_at;
}

static const tenon_call_options *start_host(host *h, int stop_at, uint64_t flags) {
    *h = (host){.stop_at = stop_at, .last = milliseconds, .thread = pthread_self()};
    h->options = (tenon_call_options){
        .size = sizeof h->options, .cancel = answer, .cancel_context = h, .flags = flags};
    return &h->options;
}

static const struct {
    const char *equation;
    int64_t extents[4];
    bool converted; /* it is stored in float32 and computed in float64 */
} problems[] = {{"ik,kj->ij", {500, 1100, 450}, false},     {"ki,kj->ji", {1100, 530, 450}, true},
                {"bik,bjk->bij", {300, 90, 70, 50}, false}, {"ik,jk->ij", {30, 90000, 40}, false},
                {"ijk->kij", {200, 210, 190}, false},       {"ijk->jki", {200, 210, 190}, true}};

static test_product make_product(int which) {
    test_product p = test_product_new(problems[which].converted ? FLOAT32 : FLOAT64,
                                      problems[which].equation, problems[which].extents);
    test_tensor *all[] = {p.a, p.b, p.d};
    for (int i = 0; i < COUNT(all); i++) {
        for (int64_t j = 0, count = all[i] ? test_count(all[i]) : 0; j < count; j += 11)
            test_set(all[i], j, REAL((double)(j % 97) / 97));
        if (all[i])
            all[i]->operand.as_dtype = FLOAT64;
    }
    return p;
}

static tenon_status run(const test_product *p, tenon_session *session,
                        const tenon_call_options *options) {
    return tenon_contract(session, REAL(0.7), &p->a->operand, p->b ? &p->b->operand : NULL, REAL(0),
                          NULL, &p->d->operand, options);
}

static void *image_of(const test_tensor *t) {
    return memcpy(test_allocate(t->span_bytes, 1), t->span, t->span_bytes);
}

/* With the pthreads, the calling thread does none of the work. */
START_TEST(an_operation_is_asked_about_often_and_goes_on_to_the_same_bits) {
    tenon_session *session = test_session(1, NULL, NULL);
    test_product p = make_product(_i);
    ASSERT_OK(run(&p, session, NULL));
    void *expected = image_of(p.d);
    for (int way = 0; way < 3; way++) {
        host h;
        start_host(&h, 0, TENON_CANCEL_ANYTIME);
        h.options.executor = way == 2 ? &test_pthreads : NULL;
        ASSERT_OK(tenon_session_set_threads(session, 1 + 2 * way));
        memset(p.d->span, 0xff, p.d->span_bytes);
        ASSERT_OK(run(&p, session, &h.options));
        ck_assert(memcmp(expected, p.d->span, p.d->span_bytes) == 0);
        ck_assert_int_ge(h.asked, 3);
        ck_assert_int_le(h.longest_wait, 100);
        ck_assert_int_le(milliseconds - h.last, 100);
        ASSERT_REFUSED(run(&p, session, start_host(&h, 3, TENON_CANCEL_ANYTIME)),
                       TENON_ERROR_CANCELLED, "cancelled");
        ck_assert_int_eq(h.asked, 3);
        ck_assert_uint_eq(test_session_info(session).bytes_in_use, 0);
    }
    free(expected);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

/* The product with the long sum writes its splits first, and so can be stopped for longer. */
START_TEST(without_the_flag_the_output_is_untouched_or_whole) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p = make_product(_i);
    void *before = image_of(p.d);
    host h;
    int stop_at = 1;
    for (; run(&p, session, start_host(&h, stop_at, 0)) == TENON_ERROR_CANCELLED; stop_at *= 2)
        ck_assert(memcmp(before, p.d->span, p.d->span_bytes) == 0);
    ck_assert_int_gt(stop_at, problems[_i].extents[1] == 90000 ? 2 : 1);
    void *got = image_of(p.d);
    ASSERT_OK(run(&p, session, NULL));
    ck_assert(memcmp(got, p.d->span, p.d->span_bytes) == 0);
    free(before);
    free(got);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(unknown_flags_are_refused) {
    tenon_session *session = test_session(1, NULL, NULL);
    test_product p = test_product_new(FLOAT64, "i->i", INTS(2));
    host h;
    ASSERT_REFUSED(run(&p, session, start_host(&h, 0, 6)), TENON_ERROR_UNSUPPORTED, "flags 0x6");
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cancelling");
    TCase *tcase = tcase_create("long operations");
    tcase_add_loop_test(tcase, an_operation_is_asked_about_often_and_goes_on_to_the_same_bits, 0,
                        COUNT(problems));
    tcase_add_loop_test(tcase, without_the_flag_the_output_is_untouched_or_whole, 0,
                        COUNT(problems));
    tcase_add_test(tcase, unknown_flags_are_refused);
    suite_add_tcase(suite, tcase);
    return suite;
}
