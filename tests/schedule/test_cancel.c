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

/* (A times B) times C, in that order. */
typedef struct chain {
    test_tensor *tensors[4];
    const tenon_operand *inputs[3];
    tenon_einsum_spec spec;
} chain;

static void make_chain(chain *c, const char *output, int64_t rows, int64_t columns, int64_t width) {
    static const int32_t path[] = {0, 1, 0, 1};
    c->tensors[0] = test_tensor_new(FLOAT64, "sd", INTS(rows, width), NULL);
    c->tensors[1] = test_tensor_new(FLOAT64, "td", INTS(columns, width), NULL);
    c->tensors[2] = *output == 's' ? test_tensor_new(FLOAT64, "te", INTS(columns, width), NULL)
                                   : test_tensor_new(FLOAT64, "se", INTS(rows, width), NULL);
    c->tensors[3] =
        test_tensor_new(FLOAT64, output, INTS(*output == 's' ? rows : columns, width), NULL);
    for (int i = 0; i < 4; i++)
        test_fill(c->tensors[i], 0.1, 1e-5);
    for (int i = 0; i < 3; i++)
        c->inputs[i] = &c->tensors[i]->operand;
    c->spec = (tenon_einsum_spec){
        .size = sizeof c->spec, .count = 3, .inputs = c->inputs, .path = path, .path_steps = 2};
}

static tenon_status run_chain(const chain *c, tenon_session *session,
                              const tenon_call_options *options) {
    tenon_plan *plan;
    ASSERT_OK(tenon_plan_einsum(session, &c->spec, &c->tensors[3]->operand, &plan));
    ck_assert_ptr_nonnull(strstr(test_plan_info(plan).description, "fused"));
    tenon_plan_destroy(plan);
    return tenon_einsum(session, REAL(1), &c->spec, REAL(0), &c->tensors[3]->operand, options);
}

static void free_chain(const chain *c) {
    for (int i = 0; i < 4; i++)
        test_tensor_free(c->tensors[i]);
}

/* The second sums the label that it loops over. */
START_TEST(a_fused_loop_is_asked_about_often_and_goes_on_to_the_same_bits) {
    tenon_session *session = test_session(3, NULL, NULL);
    chain c;
    host h;
    make_chain(&c, _i ? "te" : "se", 200001, 64, 4);
    ASSERT_OK(run_chain(&c, session, NULL));
    const test_tensor *d = c.tensors[3];
    void *expected = image_of(d);
    memset(d->span, 0xff, d->span_bytes);
    start_host(&h, 0, TENON_CANCEL_ANYTIME);
    h.options.executor = &test_pthreads;
    ASSERT_OK(run_chain(&c, session, &h.options));
    ck_assert(memcmp(expected, d->span, d->span_bytes) == 0);
    ck_assert_int_ge(h.asked, 10);
    ck_assert_int_le(h.longest_wait, 100);
    free(expected);
    free_chain(&c);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(long_fused_steps_can_be_stopped_with_the_output_untouched) {
    tenon_session *session = test_session(2, NULL, NULL);
    chain c;
    host h;
    make_chain(&c, "se", 60000, 2000, 32);
    const test_tensor *d = c.tensors[3];
    void *before = image_of(d);
    ASSERT_REFUSED(run_chain(&c, session, start_host(&h, 2, 0)), TENON_ERROR_CANCELLED,
                   "cancelled");
    ck_assert(memcmp(before, d->span, d->span_bytes) == 0);
    free(before);
    free_chain(&c);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(unknown_flags_are_refused) {
    tenon_session *session = test_session(1, NULL, NULL);
    test_product p = test_product_new(FLOAT64, "i->i", INTS(2));
    host h;
    ASSERT_REFUSED(run(&p, session, start_host(&h, 0, 12)), TENON_ERROR_UNSUPPORTED, "flags 0xc");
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
    tcase_add_loop_test(tcase, a_fused_loop_is_asked_about_often_and_goes_on_to_the_same_bits, 0,
                        2);
    tcase_add_test(tcase, long_fused_steps_can_be_stopped_with_the_output_untouched);
    tcase_add_test(tcase, unknown_flags_are_refused);
    suite_add_tcase(suite, tcase);
    return suite;
}
