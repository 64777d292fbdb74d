/* Plans of random problems: made without data, they run right, in the layout and the scratch that
 * they announce. */
#include "support/product.h"
#include "support/report.h"
#include "support/trial.h"

#include <string.h>

/* An input that is D's own view would follow D's layout, and may be copied. */
static test_problem draw_contraction(int variant, int round) {
    test_problem problem = test_variant_problem(variant, round);
    problem.call = TEST_CONTRACT;
    for (int i = 0; i < TEST_OPERANDS; i++)
        problem.views[i].is_output = false;
    return problem;
}

/* The descriptors are gone by the time the plan is returned. */
static tenon_plan *plan_of(const test_problem *problem, tenon_session *session, uint32_t d_flags) {
    DLTensor tensors[TEST_OPERANDS];
    tenon_operand operands[TEST_OPERANDS];
    const tenon_operand *given[TEST_OPERANDS];
    test_problem copy = *problem;
    for (int i = 0; i < TEST_OPERANDS; i++) {
        test_view *view = &copy.views[i];
        tensors[i] = (DLTensor){.device = {kDLCPU, 0},
                                .ndim = view->rank,
                                .dtype = view->dtype,
                                .shape = view->shape,
                                .strides = view->strides};
        operands[i] = (tenon_operand){.size = sizeof operands[i],
                                      .flags = view->conjugate ? TENON_CONJUGATE : 0,
                                      .tensor = &tensors[i],
                                      .labels = view->labels};
        given[i] = view->present ? &operands[i] : NULL;
    }
    operands[TEST_D].flags = d_flags;
    tenon_plan *plan = NULL;
    test_report_on(problem, session);
    if (tenon_plan_contract(session, given[TEST_A], given[TEST_B], given[TEST_C], given[TEST_D],
                            &plan) != TENON_OK)
        ck_abort_msg("refused: %s%s", tenon_last_error(), test_report());
    explicit_bzero(&copy, sizeof copy);
    return plan;
}

static void *origin(const test_tensor *t) {
    return t->dl.data ? (char *)t->dl.data + t->dl.byte_offset : NULL;
}

static void run_and_verify(const tenon_plan *plan, test_trial *trial, tenon_session *session) {
    const void *inputs[TEST_D];
    for (int i = 0, count = 0; i < TEST_D; i++)
        if (trial->tensors[i])
            inputs[count++] = origin(trial->tensors[i]);
    test_trial_reset(trial, session);
    if (tenon_plan_run(plan, trial->problem.alpha, inputs, trial->problem.beta,
                       origin(trial->tensors[TEST_D]), NULL) != TENON_OK)
        ck_abort_msg("refused: %s%s", tenon_last_error(), test_report());
    test_trial_verify(trial);
}

START_TEST(a_run_takes_no_more_scratch_than_its_plan_says) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int round = 0; round < test_variant_rounds(_i, 10); round++) {
        test_problem problem = draw_contraction(_i, round);
        test_trial *trial = test_trial_new(&problem, TEST_INTEGERS);
        for (int i = 0; i < sessions.count; i++) {
            ASSERT_OK(tenon_session_trim(sessions.at[i]));
            tenon_plan *plan = plan_of(&problem, sessions.at[i], 0);
            run_and_verify(plan, trial, sessions.at[i]);
            size_t taken = test_session_info(sessions.at[i]).bytes_peak;
            size_t announced = test_plan_info(plan).scratch_bytes;
            if (taken > announced)
                ck_abort_msg("took %zu bytes, not %zu%s", taken, announced, test_report());
            tenon_plan_destroy(plan);
        }
        test_trial_free(trial);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(any_layout_gives_a_dense_output_with_the_right_values) {
    tenon_session *session = test_session(2, NULL, NULL);
    for (int round = 0; round < test_variant_rounds(_i, 25); round++) {
        test_problem problem = draw_contraction(_i, round);
        test_view *d = &problem.views[TEST_D];
        tenon_plan *plan = plan_of(&problem, session, TENON_ANY_LAYOUT);
        tenon_plan_info info = test_plan_info(plan);
        ck_assert_int_eq(info.rank, d->rank);
        for (int i = 0; i < d->rank; i++) {
            ck_assert_int_eq(info.shape[i], d->shape[i]);
            d->strides[i] = info.strides[i];
        }
        test_trial *trial = test_trial_new(&problem, TEST_INTEGERS);
        tenon_tensor_info layout = {.size = sizeof layout};
        ASSERT_OK(tenon_inspect(test_trial_operand(trial, TEST_D), TENON_WRITE, &layout));
        ck_assert_msg(layout.layout & TENON_DENSE, "D has gaps%s", test_report());
        run_and_verify(plan, trial, session);
        test_trial_free(trial);
        tenon_plan_destroy(plan);
    }
    tenon_session_destroy(session);
}
END_TEST

START_TEST(any_layout_infers_the_shape_and_avoids_a_transpose) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p =
        test_product_describe(FLOAT64, _i ? "ijk,ijk->kij" : "ijk->kij", INTS(30, 40, 50));
    p.d->operand.flags = TENON_ANY_LAYOUT;
    p.d->dl.shape = p.d->dl.strides = NULL;
    tenon_plan *plan = test_product_plan(&p, session);
    tenon_plan_info info = test_plan_info(plan);
    ck_assert_int_eq(info.rank, 3);
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(info.shape[i], INTS(50, 30, 40)[i]);
        ck_assert_int_eq(info.strides[i], INTS(1, 2000, 50)[i]);
    }
    tenon_plan_destroy(plan);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("running plans");
    test_add_seeded(suite, a_run_takes_no_more_scratch_than_its_plan_says, TEST_VARIANTS);
    test_add_seeded(suite, any_layout_gives_a_dense_output_with_the_right_values, TEST_VARIANTS);
    TCase *tcase = tcase_create("layout");
    tcase_add_loop_test(tcase, any_layout_infers_the_shape_and_avoids_a_transpose, 0, 2);
    suite_add_tcase(suite, tcase);
    return suite;
}
