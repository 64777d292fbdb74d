/* Labels and degenerate shapes that have broken other tensor libraries. */
#include "cases/fixture.h"

#include <math.h>

static void einsum(const char *subscripts, double beta) {
    const tenon_operand *inputs[] = {&p.a->operand, p.b ? &p.b->operand : NULL};
    tenon_einsum_spec spec = {
        .size = sizeof spec, .count = p.b ? 2 : 1, .inputs = inputs, .subscripts = subscripts};
    ASSERT_OK(tenon_einsum(session, REAL(1), &spec, REAL(beta), &p.d->operand, NULL));
}

static void assert_starts_with(const int64_t *values, int count) {
    for (int i = 0; i < count; i++)
        ck_assert_double_eq(test_get(p.d, i).re, (double)values[i]);
}

static void make(const char *equation, const int64_t *extents, double first, double step) {
    p = test_product_new(FLOAT64, equation, extents);
    test_fill(p.a, first, step);
    if (p.b)
        test_fill(p.b, first, step);
    test_fill(p.d, NAN, 0);
}

START_TEST(an_extent_of_1_broadcasts_in_einsum) {
    use_engine(_i);
    make("ti,ui->t", INTS(10, 2, 1), 1, 0);
    einsum("t...i,ti->t...", 0);
    ASSERT_FILLED(p.d, 2, 0);
}
END_TEST

START_TEST(a_label_in_the_first_input_alone_is_summed) {
    use_engine(_i);
    make("obk,ijk->ioj", INTS(2, 4, 8, 2, 4), 0, 1);
    einsum("obk,ijk->ioj", 0);
    assert_starts_with(INTS(1904, 5872, 9840, 13808), 4);
}
END_TEST

START_TEST(a_full_contraction_fills_a_rank_0_output) {
    use_engine(_i);
    make("iB,iB->", INTS(500, 7), 1, 0);
    einsum("iB,iB->", 0);
    ASSERT_FILLED(p.d, 3500, 0);
}
END_TEST

START_TEST(an_empty_free_label_gives_an_empty_output) {
    use_engine(_i);
    make("ij,j->i", INTS(0, 3), 1, 0);
    const tenon_operand *inputs[] = {&p.a->operand, &p.b->operand};
    tenon_einsum_spec spec = {
        .size = sizeof spec, .count = 2, .inputs = inputs, .subscripts = "ij,j"};
    tenon_plan *plan = NULL;
    ASSERT_OK(tenon_plan_einsum(session, &spec, NULL, &plan));
    ck_assert_int_eq(test_plan_info(plan).rank, 1);
    ck_assert_int_eq(test_plan_info(plan).shape[0], 0);
    tenon_plan_destroy(plan);
    einsum("ij,j", 0);
}
END_TEST

START_TEST(a_sum_and_a_transpose_go_together) {
    use_engine(_i);
    make("ijk->ki", INTS(2, 3, 4), 0, 1);
    einsum("ijk->ki", 0);
    assert_starts_with(INTS(12, 48, 15, 51, 18, 54, 21, 57), 8);
}
END_TEST

START_TEST(an_empty_sum_leaves_beta_times_the_output) {
    use_engine(_i);
    make("jnbf,menf->jbme", INTS(2, 0, 6, 8, 2, 6), 1, 0);
    einsum("jnbf,menf->jbme", 0);
    ASSERT_FILLED(p.d, 0, 0);
    test_fill(p.d, 1, 0);
    einsum("jnbf,menf->jbme", 10);
    ASSERT_FILLED(p.d, 10, 0);
}
END_TEST

START_TEST(axes_of_extent_1_can_be_permuted) {
    use_engine(_i);
    make("abcdef->bacdfe", INTS(1, 1, 1, 2, 2, 2), 0, 1);
    test_product_run(&p, session, 1, 0);
    assert_starts_with(INTS(0, 2, 1, 3, 4, 6, 5, 7), 8);
}
END_TEST

/* Labels 0 to 19 are M, 20 to 39 K and 40 to 59 N. Every fifth has extent 2. */
START_TEST(a_contraction_may_have_60_labels) {
    enum { GROUP = 20, RANK = 2 * GROUP, SIDE = 16 };
    use_engine(_i);
    int64_t shape[RANK];
    for (int i = 0; i < RANK; i++)
        shape[i] = i % 5 ? 1 : 2;
    p.a = test_tensor_place(FLOAT64, RANK, shape, NULL, false, 0);
    p.b = test_tensor_place(FLOAT64, RANK, shape, NULL, false, 0);
    p.d = test_tensor_place(FLOAT64, RANK, shape, NULL, false, 0);
    for (int i = 0; i < RANK; i++) {
        p.b->labels[i] = GROUP + i;
        p.d->labels[i] = i < GROUP ? i : GROUP + i;
    }
    test_fill(p.a, 0, 1);
    for (int k = 0; k < SIDE; k++)
        test_set(p.b, k * SIDE + k, REAL(3));
    test_product_run(&p, session, 1, 0);
    ASSERT_FILLED(p.d, 0, 3);
}
END_TEST

/* A's axes are in the reverse order of D's, and B swaps the halves of D's first axis. So an
 * element's number has its bits reversed, and then one flipped. */
START_TEST(a_contraction_may_have_rank_30) {
    enum { RANK = 30, BITS = RANK / 2 };
    use_engine(_i);
    int64_t shape[RANK], reversed[RANK];
    for (int i = 0; i < RANK; i++)
        shape[i] = reversed[RANK - 1 - i] = i % 2 ? 1 : 2;
    p.a = test_tensor_place(FLOAT64, RANK, reversed, NULL, false, 0);
    p.b = test_tensor_place(FLOAT64, 2, INTS(2, 2), NULL, false, 0);
    p.d = test_tensor_place(FLOAT64, RANK, shape, NULL, false, 0);
    for (int i = 0; i < RANK; i++)
        p.a->labels[i] = RANK - 1 - i;
    p.a->labels[RANK - 1] = p.b->labels[1] = RANK;
    test_fill(p.a, 0, 1);
    test_set(p.b, 1, REAL(1));
    test_set(p.b, 2, REAL(1));
    test_product_run(&p, session, 1, 0);
    for (int i = 0; i < 1 << BITS; i++) {
        int source = 0;
        for (int bit = 0; bit < BITS; bit++)
            source = source << 1 | (i >> bit & 1);
        if (test_get(p.d, i).re != (source ^ 1))
            ck_abort_msg("element %d is %g, not %d", i, test_get(p.d, i).re, source ^ 1);
    }
}
END_TEST

Suite *test_suite(void) {
    const TTest *tests[] = {an_extent_of_1_broadcasts_in_einsum,
                            a_label_in_the_first_input_alone_is_summed,
                            a_full_contraction_fills_a_rank_0_output,
                            an_empty_free_label_gives_an_empty_output,
                            a_sum_and_a_transpose_go_together,
                            an_empty_sum_leaves_beta_times_the_output,
                            axes_of_extent_1_can_be_permuted,
                            a_contraction_may_have_60_labels,
                            a_contraction_may_have_rank_30};
    Suite *suite = suite_create("labels");
    add_cases(suite, tests, COUNT(tests), TEST_ENGINES);
    return suite;
}
