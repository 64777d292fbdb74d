/* Inputs that overlap the output are read first, and copied only if they must be. */
#include "session/fixture.h"

#define ASSERT_MEMORY(memory, ...)                                                                 \
    ck_assert_mem_eq((memory), ((const double[]){__VA_ARGS__}), sizeof(memory))

static void assert_copies(uint64_t copies) {
    tenon_session_info info = test_session_info(session);
    ck_assert_uint_eq(info.materializations, copies);
    ck_assert_uint_eq(info.bytes_in_use, 0);
}

START_TEST(a_shifted_or_reversed_input_is_read_first) {
    double m[] = {1, 2, 3, 4, 5};
    ASSERT_OK(assign(over(m, "i", INTS(4), NULL), over(m + 1, "i", INTS(4), NULL)));
    ASSERT_MEMORY(m, 1, 1, 2, 3, 4);
    ASSERT_OK(tenon_copy(session, &over(m + 4, "i", INTS(5), INTS(-1))->operand,
                         &over(m, "i", INTS(5), NULL)->operand, NULL));
    ASSERT_MEMORY(m, 4, 3, 2, 1, 1);
    assert_copies(2);
    ck_assert_uint_gt(test_session_info(session).pool_hits, 0);
}
END_TEST

START_TEST(the_outputs_own_view_and_its_gaps_need_no_copy) {
    double m[] = {1, 2, 3, 4};
    const tenon_operand *y = &over(m, "i", INTS(2), INTS(2))->operand;
    const tenon_operand *gaps = &over(m + 1, "i", INTS(2), INTS(2))->operand;
    ASSERT_OK(tenon_axpby(session, REAL(2), y, REAL(1), y, NULL));
    ASSERT_OK(tenon_contract(session, REAL(1), gaps, gaps, REAL(2), y, y, NULL));
    ASSERT_MEMORY(m, 10, 2, 34, 4);
    assert_copies(0);
}
END_TEST

START_TEST(a_matrix_can_be_squared_in_place_by_a_plan) {
    double m[] = {1, 2, 3, 4};
    const tenon_operand *x = &over(m, "ij", INTS(2, 2), NULL)->operand;
    tenon_plan *plan = NULL;
    ASSERT_OK(tenon_plan_einsum(session, SPEC("ik,kj", x, x), x, &plan));
    ASSERT_OK(tenon_plan_run(plan, REAL(1), (const void *[]){m, m}, REAL(1), m, NULL));
    ASSERT_MEMORY(m, 8, 12, 18, 26);
    assert_copies(2);
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(c_may_be_the_transpose_or_a_row_of_the_output) {
    double m[] = {1, 2, 3, 4};
    const tenon_operand *a = &filled("", NULL, 10, 0)->operand;
    const tenon_operand *d = &over(m, "ij", INTS(2, 2), NULL)->operand;
    const tenon_operand *transpose = &over(m, "ji", INTS(2, 2), NULL)->operand;
    const tenon_operand *row = &over(m, "j", INTS(2), NULL)->operand;
    ASSERT_OK(tenon_contract(session, REAL(1), a, NULL, REAL(1), transpose, d, NULL));
    ASSERT_MEMORY(m, 11, 13, 12, 14);
    ASSERT_OK(tenon_contract(session, REAL(1), a, NULL, REAL(1), row, d, NULL));
    ASSERT_MEMORY(m, 21, 23, 21, 23);
    assert_copies(2);
}
END_TEST

START_TEST(an_input_that_is_not_read_is_not_copied) {
    double m[] = {1, 2, 3};
    const tenon_operand *x = &over(m, "i", INTS(2), NULL)->operand;
    const tenon_operand *y = &over(m + 1, "i", INTS(2), NULL)->operand;
    ASSERT_OK(tenon_axpby(session, REAL(0), x, REAL(2), y, NULL));
    ASSERT_MEMORY(m, 1, 4, 6);
    assert_copies(0);
}
END_TEST

START_TEST(a_copied_input_still_broadcasts) {
    double m[] = {2, 3, 4, 5};
    test_tensor *row = over(m, "ij", INTS(1, 2), NULL), *all = over(m, "ij", INTS(2, 2), NULL);
    ASSERT_OK(einsum(SPEC("ij,ij->ij", &row->operand, &all->operand), all));
    ASSERT_MEMORY(m, 4, 9, 8, 15);
    ASSERT_OK(assign(over(m + 1, "ij", INTS(2, 2), INTS(0, 1)), all));
    ASSERT_MEMORY(m, 9, 8, 9, 8);
}
END_TEST

START_TEST(a_copied_input_is_still_conjugated) {
    double m[] = {1, 2, 3, 4, 5, 6};
    test_tensor *x = over(m, "i", INTS(2), NULL), *y = over(m + 2, "i", INTS(2), NULL);
    x->dl.dtype = y->dl.dtype = COMPLEX128;
    x->operand.flags = TENON_CONJUGATE;
    ASSERT_OK(assign(x, y));
    ASSERT_MEMORY(m, 1, 2, 1, -2, 3, -4);
}
END_TEST

START_TEST(a_conversion_may_widen_in_place) {
    union {
        float narrow[3];
        double wide[3];
    } m = {{1, 2, 3}};
    test_tensor *x = over(m.wide, "i", INTS(3), NULL), *y = over(m.wide, "i", INTS(3), NULL);
    x->dl.dtype = FLOAT32;
    ASSERT_OK(tenon_copy(session, &x->operand, &y->operand, NULL));
    ASSERT_MEMORY(m.wide, 1, 2, 3);
}
END_TEST

START_TEST(a_copy_that_does_not_fit_leaves_the_output_untouched) {
    reopen_session((tenon_session_options){.memory_limit = "256K"});
    test_tensor *y = filled("ij", INTS(256, 256), 0, 1);
    ASSERT_REFUSED(assign(over(y->dl.data, "ij", y->shape, INTS(1, 256)), y), TENON_ERROR_MEMORY,
                   "memory limit");
    ASSERT_FILLED(y, 0, 1);
    assert_copies(0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("aliasing");
    TCase *all = case_with_session(suite);
    tcase_add_test(all, a_shifted_or_reversed_input_is_read_first);
    tcase_add_test(all, the_outputs_own_view_and_its_gaps_need_no_copy);
    tcase_add_test(all, a_matrix_can_be_squared_in_place_by_a_plan);
    tcase_add_test(all, c_may_be_the_transpose_or_a_row_of_the_output);
    tcase_add_test(all, an_input_that_is_not_read_is_not_copied);
    tcase_add_test(all, a_copied_input_still_broadcasts);
    tcase_add_test(all, a_copied_input_is_still_conjugated);
    tcase_add_test(all, a_conversion_may_widen_in_place);
    tcase_add_test(all, a_copy_that_does_not_fit_leaves_the_output_untouched);
    return suite;
}
