/* What hosts ask of any call: strict labels, a pool that only schedules, and huge pages. */
#include "session/fixture.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

static test_tensor *ones(const char *labels, int64_t rows, int64_t columns) {
    test_tensor *t = keep(test_tensor_new(FLOAT64, labels, INTS(rows, columns), NULL));
    test_fill(t, 1, 0);
    return t;
}

static const struct {
    const char *subscripts, *labels[3], *refusal;
} equations[] = {
    {"ik,kj->ij", {"ik", "kj", "ij"}, NULL},
    {"kk,ij->ij", {"kk", "ij", "ij"}, NULL},
    {"...,...->...", {"ij", "ij", "ij"}, NULL},
    {"ik,lj->ij", {"ik", "lj", "ij"}, "input 0: the label 'k' of axis 1 is in no other"},
    {"ij,j\u03B1->ij", {"ij", "jk", "ij"}, "input 1: the label '\u03B1' of axis 1 is in no other"},
    {"ij,\u4E2Dj->ij", {"ij", "kj", "ij"}, "the label '\u4E2D' of axis 0"},
    {"ij,\U0001D6FCj->ij", {"ij", "kj", "ij"}, "the label '\U0001D6FC' of axis 0"},
    {NULL, {"ik", "ik", "ij"}, "out: the label 106 ('j') of axis 1 is in no other"},
};

static void expect(tenon_status status, const char *refusal) {
    ck_assert_int_eq(status, refusal ? TENON_ERROR_ARGUMENT : TENON_OK);
    ck_assert_msg(!refusal || strstr(tenon_last_error(), refusal), "%s", tenon_last_error());
}

/* The lenient call comes first, so its plan is in the cache. */
START_TEST(a_strict_call_refuses_a_label_that_one_axis_has) {
    const char *const *labels = equations[_i].labels, *text = equations[_i].subscripts;
    const tenon_operand *inputs[] = {&ones(labels[0], 3, 3)->operand,
                                     &ones(labels[1], 3, 3)->operand};
    const tenon_operand *out = &ones(labels[2], 3, 3)->operand;
    for (uint32_t flags = 0; flags <= TENON_STRICT; flags += TENON_STRICT) {
        const char *refusal = flags ? equations[_i].refusal : NULL;
        tenon_einsum_spec spec = {
            .size = sizeof spec, .count = 2, .inputs = inputs, .subscripts = text, .flags = flags};
        expect(tenon_einsum(session, REAL(1), &spec, REAL(0), out, NULL), refusal);
        const tenon_sum_spec sum = {sizeof sum,          1,    INTS(2), inputs,
                                    text ? &text : NULL, NULL, flags};
        expect(tenon_einsum_sum(session, &sum, REAL(0), out, NULL), refusal);
        tenon_plan *plan = NULL;
        spec.constants = (const int32_t[]){0};
        spec.constant_count = 1;
        expect(tenon_plan_einsum(session, &spec, out, &plan), refusal);
        tenon_plan_destroy(plan);
    }
}
END_TEST

typedef enum pool_kind { ON_THREADS, AT_ONCE, AFTER_THE_CALL, REFUSING, POOL_KINDS } pool_kind;

typedef struct errand {
    void (*task)(void *);
    void *argument;
    pthread_t thread;
} errand;

typedef struct pool {
    pool_kind kind;
    int count;
    errand errands[256];
} pool;

static void *run_errand(void *context) {
    const errand *e = context;
    e->task(e->argument);
    return NULL;
}

static int32_t schedule(void *context, void (*task)(void *), void *argument) {
    pool *p = context;
    ck_assert_int_lt(p->count, COUNT(p->errands));
    errand *e = &p->errands[p->count++];
    *e = (errand){.task = task, .argument = argument};
    if (p->kind == AT_ONCE)
        run_errand(e);
    if (p->kind == ON_THREADS)
        ck_assert_int_eq(pthread_create(&e->thread, NULL, run_errand, e), 0);
    return p->kind == REFUSING;
}

START_TEST(a_pool_that_only_schedules_may_be_late_or_refuse) {
    enum { N = 260 };
    test_tensor *a = ones("ik", N, N), *b = ones("kj", N, N), *d = ones("ij", N, N);
    pool p = {.kind = (pool_kind)_i};
    const tenon_executor executor = {sizeof executor, 4, &p, NULL, schedule};
    const tenon_session_options options = {
        .size = sizeof options, .threads = 4, .executor = &executor};
    tenon_session *own = NULL;
    ASSERT_OK(tenon_session_create(&options, &own));
    ASSERT_OK(
        tenon_contract(own, REAL(1), &a->operand, &b->operand, REAL(1), NULL, &d->operand, NULL));
    tenon_session_destroy(own);
    ck_assert_int_gt(p.count, 0);
    for (errand *e = p.errands; e < p.errands + p.count; e++)
        if (p.kind == ON_THREADS)
            pthread_join(e->thread, NULL);
        else if (p.kind == AFTER_THE_CALL)
            run_errand(e);
    for (int i = 0; i < N * N; i++)
        if (test_get(d, i).re != N + 1)
            ck_abort_msg("element %d is %g", i, test_get(d, i).re);
}
END_TEST

static struct {
    char *start;
    size_t bytes;
} advised;

int __real_madvise(void *start, size_t bytes, int advice);  // NOLINT(bugprone-reserved-identifier)
int __wrap_madvise(void *start, size_t bytes, int advice) { // NOLINT(bugprone-reserved-identifier)
    if (advice == MADV_HUGEPAGE && !advised.start) {
        advised.start = start;
        advised.bytes = bytes;
    }
    return __real_madvise(start, bytes, advice);
}

START_TEST(a_fresh_output_gets_huge_pages_within_its_bounds) {
    enum { ROWS = 1024, COLUMNS = 700 };
    test_tensor *x = ones("ij", ROWS, COLUMNS), *y = ones("ij", ROWS, COLUMNS);
    const tenon_call_options options = {.size = sizeof options, .flags = TENON_FRESH_OUTPUT};
    const char *data = y->dl.data;
    advised.start = NULL;
    ASSERT_OK(tenon_axpby(session, REAL(2), &x->operand, REAL(0), &y->operand, &options));
    ck_assert(advised.start >= data && advised.bytes >= 2 << 20);
    ck_assert(advised.start + advised.bytes <= data + sizeof(double) * ROWS * COLUMNS);
    ck_assert(test_get(y, ROWS * COLUMNS - 1).re == 2);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("hosts");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, a_strict_call_refuses_a_label_that_one_axis_has, 0, COUNT(equations));
    tcase_add_loop_test(all, a_pool_that_only_schedules_may_be_late_or_refuse, 0, POOL_KINDS);
    tcase_add_test(all, a_fresh_output_gets_huge_pages_within_its_bounds);
    return suite;
}
