/* A session for each test, and tensors that are freed when the test ends. */
#ifndef TENON_TESTS_SESSION_FIXTURE_H
#define TENON_TESTS_SESSION_FIXTURE_H

#include "support/support.h"

static tenon_session *session;
static test_tensor *tensors[32];
static int tensor_count;

static inline void open_session(void) {
    session = test_session(2, NULL, NULL);
}

static inline void close_session(void) {
    tenon_session_destroy(session);
    while (tensor_count > 0)
        test_tensor_free(tensors[--tensor_count]);
}

static inline void reopen_session(tenon_session_options options) {
    tenon_session_destroy(session);
    options.size = sizeof options;
    ASSERT_OK(tenon_session_create(&options, &session));
}

static inline TCase *case_with_session(Suite *suite) {
    TCase *all = tcase_create("all");
    tcase_add_checked_fixture(all, open_session, close_session);
    suite_add_tcase(suite, all);
    return all;
}

static inline test_tensor *keep(test_tensor *t) {
    ck_assert_int_lt(tensor_count, COUNT(tensors));
    return tensors[tensor_count++] = t;
}

/* A row-major float64 tensor whose element i is first + i*step. */
static inline test_tensor *filled(const char *labels, const int64_t *shape, double first,
                                  double step) {
    test_tensor *t = keep(test_tensor_new(FLOAT64, labels, shape, NULL));
    test_fill(t, first, step);
    return t;
}

/* A float64 view of the caller's memory. */
static inline test_tensor *over(double *data, const char *labels, const int64_t *shape,
                                const int64_t *strides) {
    test_tensor *t = keep(test_tensor_describe(FLOAT64, labels, shape, strides));
    t->dl.data = data;
    return t;
}

#define OPERANDS(...) ((const tenon_operand *const[]){__VA_ARGS__})
#define SPEC(subscripts, ...)                                                                      \
    (&(tenon_einsum_spec){sizeof(tenon_einsum_spec), COUNT(OPERANDS(__VA_ARGS__)),                 \
                          OPERANDS(__VA_ARGS__), (subscripts), NULL, 0})

/* y = x. */
static inline tenon_status assign(const test_tensor *x, const test_tensor *y) {
    return tenon_axpby(session, REAL(1), &x->operand, REAL(0), &y->operand, NULL);
}

/* d = a*b. */
static inline tenon_status multiply(const test_tensor *a, const test_tensor *b,
                                    const test_tensor *d, const tenon_call_options *options) {
    return tenon_contract(session, REAL(1), &a->operand, &b->operand, REAL(0), NULL, &d->operand,
                          options);
}

static inline tenon_status einsum(const tenon_einsum_spec *spec, const test_tensor *out) {
    return tenon_einsum(session, REAL(1), spec, REAL(0), &out->operand, NULL);
}

#endif
