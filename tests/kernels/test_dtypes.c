/* Half precision, integers and bool, against the same sums in float64. */
#include "session/fixture.h"
#include "support/product.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

#define DTYPE(code, bits) ((DLDataType){(code), (bits), 1})
enum { DLPACK_BOOL = 6 };

static const DLDataType dtypes[] = {{kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {DLPACK_BOOL, 8, 1},
                                    {kDLInt, 8, 1},    {kDLInt, 16, 1},    {kDLInt, 32, 1},
                                    {kDLInt, 64, 1},   {kDLUInt, 8, 1},    {kDLUInt, 16, 1},
                                    {kDLUInt, 32, 1},  {kDLUInt, 64, 1}};

/* With how many labels. Between them they have every kind of tile, and both kinds of map. */
static const struct {
    const char *text;
    int labels;
} equations[] = {{"ik,kj->ij", 3}, {"ki,jk->ji", 3}, {"ik,k->i", 2},      {"ki,k->i", 2},
                 {"ik,ik->i", 2},  {"ki,ki->i", 2},  {"ikb,jkb->ijb", 4}, {"ij,ij->ij", 2},
                 {"ij,i->ij", 2},  {"ij->i", 2},     {"ij->j", 2},        {"ijk->kij", 3},
                 {"i->i", 1}};

/* Small whole numbers, whose sums float32 holds. Few of bool are true, or every result would be. */
static void draw_data(test_rng *rng, test_tensor *t) {
    const int code = t->dl.dtype.code;
    test_tensor *wide = test_tensor_new(FLOAT64, "i", INTS(test_count(t)), NULL);
    for (int64_t i = 0; i < test_count(t); i++)
        ((double *)wide->span)[i] = code == DLPACK_BOOL
                                        ? test_chance(rng, 15)
                                        : (double)test_between(rng, code == kDLUInt ? 0 : -9, 9);
    DLTensor flat = wide->dl;
    flat.dtype = t->dl.dtype;
    flat.data = t->span;
    const tenon_operand target = {.size = sizeof target, .tensor = &flat, .as_dtype = FLOAT64};
    ASSERT_OK(tenon_axpby(session, REAL(1), &wide->operand, REAL(0), &target, NULL));
    test_tensor_free(wide);
}

static void count_as(const test_product *p, DLDataType dtype) {
    p->a->operand.as_dtype = p->d->operand.as_dtype = dtype;
    if (p->b)
        p->b->operand.as_dtype = dtype;
}

static void check_one(const test_sessions *sessions, DLDataType dtype, int round, uint64_t seed) {
    test_rng rng = {seed};
    const int which = round % COUNT(equations), labels = equations[which].labels;
    int64_t extents[4];
    for (int i = 0; i < labels; i++)
        extents[i] = test_log_between(&rng, 1,
                                      labels == 1   ? 20000
                                      : labels == 2 ? 700
                                      : labels == 3 ? 90
                                                    : 24);
    test_product p = test_product_new(dtype, equations[which].text, extents);
    draw_data(&rng, p.a);
    if (p.b)
        draw_data(&rng, p.b);
    draw_data(&rng, p.d);
    const bool is_bool = dtype.code == DLPACK_BOOL;
    const double alpha = is_bool || test_chance(&rng, 50) ? 1 : 3,
                 beta = (double)test_between(&rng, 0, is_bool ? 1 : 2);
    const size_t bytes = (size_t)test_count(p.d) * dtype.bits / 8;
    char *before = memcpy(test_allocate(2, bytes), p.d->span, bytes), *expected = before + bytes;
    count_as(&p, FLOAT64);
    test_product_run(&p, session, alpha, beta);
    memcpy(expected, p.d->span, bytes);
    count_as(&p, dtype);
    for (int i = 0; i < sessions->count; i++) {
        memcpy(p.d->span, before, bytes);
        test_product_run(&p, sessions->at[i], alpha, beta);
        const tenon_session_info info = test_session_info(sessions->at[i]);
        for (size_t at = 0; at < bytes; at++) {
            /* Whether a zero is negative depends on the engine. */
            const bool is_sign = (dtype.code == kDLFloat || dtype.code == kDLBfloat) && at % 2 &&
                                 !expected[at - 1] && !(expected[at] & 0x7f);
            if ((((char *)p.d->span)[at] ^ expected[at]) & (is_sign ? 0x7f : 0xff))
                ck_abort_msg("seed %llu, %s on %s with %s: byte %zu", (unsigned long long)seed,
                             equations[which].text, info.isa, info.engine, at);
        }
    }
    free(before);
    test_product_free(&p);
}

START_TEST(each_dtype_matches_float64_on_each_engine) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    open_session();
    for (int round = 0; round < COUNT(equations) * test_rounds(8); round++)
        check_one(&sessions, dtypes[_i], round, test_seed(_i, round));
    close_session();
    test_sessions_free(&sessions);
}
END_TEST

static test_tensor *vector(DLDataType dtype, const void *values, int64_t count) {
    test_tensor *t = keep(test_tensor_new(dtype, count ? "i" : "", &count, NULL));
    memcpy(t->span, values, (size_t)(count ? count : 1) * dtype.bits / 8);
    return t;
}

START_TEST(narrow_inputs_are_summed_into_a_wider_output) {
    const test_tensor *a = vector(DTYPE(kDLInt, 8), (int8_t[]){-128, 127, 100, 100}, 4);
    const test_tensor *b = vector(DTYPE(kDLUInt, 8), (uint8_t[]){255, 1, 200, 200}, 4);
    const test_tensor *d = vector(DTYPE(kDLInt, 32), &(int32_t){0}, 0);
    ASSERT_OK(multiply(a, b, d, NULL));
    ck_assert_int_eq(*(int32_t *)d->span, -128 * 255 + 127 + 40000);
    ASSERT_REFUSED(multiply(a, b, vector(DTYPE(kDLInt, 8), "", 0), NULL), TENON_ERROR_DTYPE,
                   "d: the dtype is int8, but that of b is uint8");
}
END_TEST

START_TEST(a_plan_with_no_output_promotes_its_inputs) {
    const test_tensor *a = vector(DTYPE(kDLFloat, 16), (uint16_t[]){0x4000}, 1);
    const test_tensor *b = vector(DTYPE(kDLBfloat, 16), (uint16_t[]){0x4040}, 1);
    tenon_plan *plan = NULL;
    float product = 0;
    ASSERT_OK(tenon_plan_einsum(session, SPEC("i,i", &a->operand, &b->operand), NULL, &plan));
    ASSERT_OK(
        tenon_plan_run(plan, REAL(1), (const void *[]){a->span, b->span}, REAL(0), &product, NULL));
    ck_assert_float_eq(product, 6);
    tenon_plan_destroy(plan);
    tenon_scalar sum;
    ASSERT_OK(tenon_vdot(session, &a->operand, &filled("i", INTS(1), 0.1, 0)->operand, &sum, NULL));
    ck_assert_double_eq(sum.re, 0.2);
}
END_TEST

START_TEST(integers_take_whole_scalars_and_wrap_them) {
    const test_tensor *x = vector(DTYPE(kDLUInt, 64), (uint64_t[]){UINT64_MAX - 1}, 1);
    const test_tensor *y = vector(DTYPE(kDLUInt, 64), (uint64_t[]){5}, 1);
    ASSERT_REFUSED(tenon_axpby(session, REAL(0.5), &x->operand, REAL(0), &y->operand, NULL),
                   TENON_ERROR_ARGUMENT, "alpha is 0.5, but the dtype uint64 takes whole numbers");
    ASSERT_OK(
        tenon_axpby(session, REAL(-3), &x->operand, REAL(0x1p64 + 0x1p12), &y->operand, NULL));
    ck_assert_uint_eq(*(uint64_t *)y->span, 6 + 5 * 4096);
    const test_tensor *flag = vector(DTYPE(DLPACK_BOOL, 8), "\1", 1);
    ASSERT_REFUSED(tenon_axpby(session, REAL(1), &flag->operand, REAL(-1), &flag->operand, NULL),
                   TENON_ERROR_ARGUMENT, "beta is -1, but the dtype bool takes 0 or 1");
    ASSERT_REFUSED(tenon_norm_squared(session, &x->operand, &(double){0}, NULL), TENON_ERROR_DTYPE,
                   "a sum of uint64 is not supported");
}
END_TEST

START_TEST(a_copy_does_safe_casts_alone_among_integers) {
    const test_tensor *x = vector(DTYPE(kDLInt, 8), (int8_t[]){-2, 3}, 2);
    const test_tensor *y = vector(DTYPE(kDLInt, 64), (int64_t[]){0, 0}, 2);
    ASSERT_OK(tenon_copy(session, &x->operand, &y->operand, NULL));
    ck_assert_mem_eq(y->span, ((int64_t[]){-2, 3}), 16);
    ASSERT_REFUSED(tenon_copy(session, &y->operand, &x->operand, NULL), TENON_ERROR_DTYPE,
                   "int64, which cannot be converted to y's int8");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("dtypes");
    test_add_seeded(suite, each_dtype_matches_float64_on_each_engine, COUNT(dtypes));
    TCase *all = case_with_session(suite);
    tcase_add_test(all, narrow_inputs_are_summed_into_a_wider_output);
    tcase_add_test(all, a_plan_with_no_output_promotes_its_inputs);
    tcase_add_test(all, integers_take_whole_scalars_and_wrap_them);
    tcase_add_test(all, a_copy_does_safe_casts_alone_among_integers);
    return suite;
}
