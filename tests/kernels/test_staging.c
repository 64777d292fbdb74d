/* Operands that are stored in another dtype than the call computes in. */
#include "session/fixture.h"
#include "support/product.h"
#include "support/trial.h"

#include <string.h>

#define FLOAT16 ((DLDataType){kDLFloat, 16, 1})

/* A complex number would lose a part to a real compute type, which only an output's do not. */
static test_problem draw_mixed(int variant, int round) {
    test_problem p = test_variant_problem(variant, round);
    const bool is_complex = p.views[TEST_A].dtype.code == kDLComplex;
    test_rng rng = {p.seed + 1};
    p.call = p.call == TEST_COPY ? TEST_AXPBY : p.call;
    for (int i = TEST_D; i >= 0; i--) {
        const bool may_be_complex =
            is_complex || (i == TEST_D && !p.views[TEST_C].present && !p.views[TEST_A].is_output);
        p.views[i].dtype = p.views[i].is_output && i != TEST_D
                               ? p.views[TEST_D].dtype
                               : test_dtypes[test_between(&rng, 0, may_be_complex ? 3 : 1)];
    }
    return p;
}

START_TEST(any_mix_of_stored_dtypes_matches_the_reference) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int round = 0; round < test_variant_rounds(_i, 50); round++) {
        const test_problem problem = draw_mixed(_i, round);
        test_trial *trial = test_trial_new(&problem, TEST_INTEGERS);
        for (int i = 0; i < TEST_OPERANDS; i++)
            if (trial->tensors[i])
                trial->tensors[i]->operand.as_dtype = test_dtypes[_i % TEST_DTYPES];
        for (int i = 0; i < sessions.count; i++) {
            ASSERT_OK(tenon_session_set_threads(sessions.at[i], 1 + (i + round) % 3));
            test_trial_run(trial, sessions.at[i], NULL);
            test_trial_verify(trial);
        }
        test_trial_free(trial);
    }
    test_sessions_free(&sessions);
}
END_TEST

static void count_as(const test_product *p, DLDataType dtype) {
    p->a->operand.as_dtype = p->b->operand.as_dtype = p->d->operand.as_dtype = dtype;
}

/* Each element is 2^44 + 1 + ... + 1 - 2^44, which a sum in the output's own float32 would lose.
 * The products have several blocks in each group, or else splits. */
START_TEST(a_narrow_output_is_rounded_once) {
    static const int64_t extents[][3] = {{700, 1300, 900}, {5, 300000, 3}, {1, 6000000, 1}};
    const int64_t *e = extents[_i];
    test_product p = test_product_new(FLOAT32, "ik,kj->ij", e);
    test_fill(p.a, 1, 0);
    test_fill(p.b, 1, 0);
    for (int64_t i = 0; i < e[0]; i++) {
        test_set(p.a, i * e[1], REAL(0x1p44));
        test_set(p.a, i * e[1] + e[1] - 1, REAL(-0x1p44));
    }
    test_fill(p.d, 1, 0);
    count_as(&p, FLOAT64);
    test_product_run(&p, session, 1, 2);
    ASSERT_FILLED(p.d, (double)e[1], 0);
    test_product_free(&p);
}
END_TEST

START_TEST(rounds_add_up_in_the_compute_type) {
    test_product p = test_product_describe(FLOAT16, "ki,k->i", INTS(1 << 20, 1 << 22));
    tenon_plan *plan = test_product_plan(&p, session);
    const char *text = test_plan_info(plan).description, *rounds = strstr(text, "rounds of [");
    ck_assert_msg(rounds && strstr(text, "converted)") > strchr(rounds, ']'), "%s", text);
    tenon_plan_destroy(plan);
    test_product_free(&p);
}
END_TEST

START_TEST(a_wide_output_is_not_narrowed_before_beta_is_applied) {
    test_product p = test_product_new(FLOAT32, "ik,kj->ij", INTS(3, 4, 5));
    test_tensor *d = keep(test_tensor_new(COMPLEX128, "ij", INTS(3, 5), NULL));
    d->operand.as_dtype = FLOAT32;
    for (int alpha = 0; alpha < 2; alpha++) {
        test_set(d, 7, (tenon_scalar){16777217, 3});
        ASSERT_OK(tenon_contract(session, REAL(alpha), &p.a->operand, &p.b->operand,
                                 (tenon_scalar){0, 1}, NULL, &d->operand, NULL));
        ck_assert(test_get(d, 7).re == -3 && test_get(d, 7).im == 16777217);
    }
    test_product_free(&p);
}
END_TEST

START_TEST(a_bias_and_the_product_meet_before_a_narrow_output_is_rounded) {
    test_tensor *a = filled("i", INTS(3), -0x1p30, 0), *c = filled("", NULL, 0x1p30 + 1, 0);
    test_tensor *d = keep(test_tensor_new(FLOAT32, "i", INTS(3), NULL));
    d->operand.as_dtype = FLOAT64;
    ASSERT_OK(tenon_contract(session, REAL(1), &a->operand, NULL, REAL(1), &c->operand, &d->operand,
                             NULL));
    ASSERT_FILLED(d, 1, 0);
}
END_TEST

START_TEST(float16_is_summed_in_float32) {
    enum { ROWS = 4096, ONE = 0x3c00, FOUR_THOUSAND_NINETY_SIX = 0x6c00 };
    test_tensor *x = keep(test_tensor_new(FLOAT16, "ij", INTS(ROWS, 4), NULL));
    test_tensor *y = keep(test_tensor_new(FLOAT16, "j", INTS(4), NULL));
    for (int i = 0; i < 4 * ROWS; i++)
        ((uint16_t *)x->span)[i] = ONE;
    ASSERT_OK(einsum(SPEC("ij->j", &x->operand), y));
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(((uint16_t *)y->span)[i], FOUR_THOUSAND_NINETY_SIX);
    double sum = 0;
    ASSERT_OK(tenon_norm_squared(session, &y->operand, &sum, NULL));
    ck_assert_double_eq(sum, 4.0 * ROWS * ROWS);
}
END_TEST

START_TEST(a_materialized_operand_has_the_dtype_that_it_counts_as) {
    test_tensor *x = keep(test_tensor_new((DLDataType){kDLInt, 8, 1}, "i", INTS(2), NULL));
    memcpy(x->span, (int8_t[]){-3, 100}, 2);
    x->operand.as_dtype = FLOAT64;
    DLManagedTensor *copy = NULL;
    ASSERT_OK(tenon_materialize(session, &x->operand, &copy, NULL));
    ck_assert_mem_eq(copy->dl_tensor.data, ((double[]){-3, 100}), 16);
    copy->deleter(copy);
}
END_TEST

START_TEST(as_dtype_is_checked) {
    test_tensor *x = filled("i", INTS(2), 1, 0), *y = filled("i", INTS(2), 7, 0);
    x->operand.as_dtype = (DLDataType){kDLInt, 32, 1};
    ASSERT_REFUSED(assign(x, y), TENON_ERROR_DTYPE, "x: the dtype float64 cannot count as int32");
    x->operand.as_dtype = FLOAT32;
    ASSERT_REFUSED(assign(x, y), TENON_ERROR_DTYPE,
                   "float64 cannot count as float32 in a call of float64");
    x->operand.as_dtype = (DLDataType){kDLFloat, 128, 1};
    ASSERT_REFUSED(assign(x, y), TENON_ERROR_DTYPE, "x: as_dtype is float128; allowed: bool");
    x->operand.as_dtype = FLOAT64;
    x->dl.dtype = (DLDataType){kDLInt, 24, 1};
    ASSERT_REFUSED(assign(x, y), TENON_ERROR_DTYPE, "x: the dtype int24 is not supported");
    x->operand.reserved = 1;
    ASSERT_REFUSED(assign(x, y), TENON_ERROR_UNSUPPORTED, "byte 44 of the tenon_operand is set");
    ASSERT_FILLED(y, 7, 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("staging");
    test_add_seeded(suite, any_mix_of_stored_dtypes_matches_the_reference, TEST_VARIANTS);
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, a_narrow_output_is_rounded_once, 0, 3);
    tcase_add_test(all, rounds_add_up_in_the_compute_type);
    tcase_add_test(all, a_wide_output_is_not_narrowed_before_beta_is_applied);
    tcase_add_test(all, a_bias_and_the_product_meet_before_a_narrow_output_is_rounded);
    tcase_add_test(all, float16_is_summed_in_float32);
    tcase_add_test(all, a_materialized_operand_has_the_dtype_that_it_counts_as);
    tcase_add_test(all, as_dtype_is_checked);
    return suite;
}
