/* Groups and block-sparse tensors, beside one einsum for each product. */
#include "session/fixture.h"
#include "support/random.h"

#include <stdlib.h>

enum { OUTPUTS = 5, MEMBERS = 12, SECTORS = 3, BLOCKS = SECTORS * SECTORS };

/* Of small whole numbers, in either order, and flush against a guard page at either end. */
static test_tensor *draw_matrix(test_rng *rng, DLDataType dtype, int64_t rows, int64_t columns) {
    const int64_t strides[] = {1, rows};
    test_tensor *t = test_tensor_place(dtype, 2, INTS(rows, columns),
                                       test_chance(rng, 50) ? strides : INTS(columns, 1),
                                       test_chance(rng, 50), 0);
    for (int64_t i = 0; i < test_count(t); i++)
        test_set(
            t, i,
            (tenon_scalar){(double)test_between(rng, -2, 2), (double)test_between(rng, -2, 2)});
    return t;
}

static int64_t draw_extent(test_rng *rng) {
    return test_chance(rng, 5) ? 0 : test_log_between(rng, 1, test_chance(rng, 5) ? 150 : 36);
}

static void assert_equal(const test_tensor *t, const test_tensor *expected, uint64_t seed) {
    for (int64_t i = 0; i < test_count(expected); i++) {
        const tenon_scalar x = test_get(t, i), y = test_get(expected, i);
        if (x.re != y.re || x.im != y.im)
            ck_abort_msg("seed %llu: element %lld differs", (unsigned long long)seed, (long long)i);
    }
}

static void free_all(test_tensor **list, int count) {
    while (count > 0)
        test_tensor_free(list[--count]);
}

static void check_group(tenon_session *own, DLDataType dtype, uint64_t seed) {
    test_rng rng = {seed};
    test_tensor *in[2 * MEMBERS], *out[OUTPUTS], *expected[OUTPUTS];
    const tenon_operand *inputs[2 * MEMBERS], *outputs[OUTPUTS];
    int64_t members[MEMBERS][3];
    const tenon_scalar alpha = REAL(test_between(&rng, 1, 2)),
                       beta = REAL(test_between(&rng, 0, 2));
    for (int i = 0; i < OUTPUTS; i++) {
        const int64_t rows = draw_extent(&rng), columns = draw_extent(&rng);
        out[i] = draw_matrix(&rng, dtype, rows, columns);
        expected[i] = draw_matrix(&rng, dtype, rows, columns);
        outputs[i] = &out[i]->operand;
        ASSERT_OK(tenon_axpby(own, beta, outputs[i], REAL(0), &expected[i]->operand, NULL));
    }
    for (int64_t i = 0; i < MEMBERS; i++) {
        const int64_t which = test_between(&rng, 0, OUTPUTS - 1), terms = draw_extent(&rng);
        in[2 * i] = draw_matrix(&rng, dtype, out[which]->shape[0], terms);
        in[2 * i + 1] = draw_matrix(&rng, dtype, terms, out[which]->shape[1]);
        for (int side = 0; side < 2; side++) {
            in[2 * i + side]->operand.flags = test_chance(&rng, 30) ? TENON_CONJUGATE : 0;
            inputs[members[i][side] = 2 * i + side] = &in[2 * i + side]->operand;
        }
        members[i][2] = which;
        ASSERT_OK(tenon_einsum(own, alpha, SPEC("ik,kj", inputs[2 * i], inputs[2 * i + 1]), REAL(1),
                               &expected[which]->operand, NULL));
    }
    const tenon_group_spec spec = {sizeof spec, 2,         MEMBERS, members[0], "ik,kj",
                                   inputs,      COUNT(in), outputs, OUTPUTS,    NULL};
    ASSERT_OK(tenon_group(own, alpha, &spec, beta, NULL));
    for (int i = 0; i < OUTPUTS; i++)
        assert_equal(out[i], expected[i], seed);
    free_all(in, COUNT(in));
    free_all(out, OUTPUTS);
    free_all(expected, OUTPUTS);
}

START_TEST(a_group_is_the_sum_of_its_members) {
    test_sessions sessions = test_sessions_new(TEST_EACH_BUDGET);
    for (int round = 0; round < test_rounds(60); round++)
        check_group(sessions.at[round % sessions.count], test_dtypes[_i], test_seed(_i, round));
    test_sessions_free(&sessions);
}
END_TEST

/* Runs a plan of blocks, and adds each block of the result to its place in `sum`. */
static void run_blocks(const tenon_plan *plan, const void *const *inputs, DLDataType dtype,
                       test_tensor **sum) {
    const tenon_plan_info info = test_plan_info(plan);
    test_tensor *results[BLOCKS];
    void *outputs[BLOCKS];
    ck_assert_int_le(info.block_count, BLOCKS);
    for (int64_t i = 0; i < info.block_count; i++) {
        results[i] = test_tensor_new(dtype, "ij", info.shape + 2 * i, info.strides + 2 * i);
        outputs[i] = results[i]->dl.data;
    }
    ASSERT_OK(tenon_plan_run_all(plan, REAL(1), inputs, REAL(0), outputs, NULL));
    for (int64_t i = 0; i < info.block_count; i++) {
        const test_tensor *place = sum[info.sectors[2 * i] * SECTORS + info.sectors[2 * i + 1]];
        ASSERT_OK(
            tenon_axpby(session, REAL(1), &results[i]->operand, REAL(1), &place->operand, NULL));
    }
    free_all(results, (int)info.block_count);
}

/* A chain of three matrices, each with about half of its blocks. */
static void check_blocks(DLDataType dtype, uint64_t seed) {
    test_rng rng = {seed};
    int64_t extents[SECTORS], counts[3] = {0}, sectors[3 * BLOCKS][2];
    for (int i = 0; i < SECTORS; i++)
        extents[i] = draw_extent(&rng);
    test_tensor *in[3 * BLOCKS], *sum[BLOCKS], *zeros[BLOCKS];
    const tenon_operand *blocks[3 * BLOCKS];
    const void *inputs[3 * BLOCKS];
    int count = 0;
    for (int i = 0; i < 3 * BLOCKS; i++) {
        const int row = i % BLOCKS / SECTORS, column = i % SECTORS;
        if (i < BLOCKS) {
            sum[i] = test_tensor_new(dtype, "ij", INTS(extents[row], extents[column]), NULL);
            zeros[i] = test_tensor_new(dtype, "ij", sum[i]->shape, NULL);
        }
        if (test_chance(&rng, 50))
            continue;
        in[count] = draw_matrix(&rng, dtype, extents[row], extents[column]);
        blocks[count] = &in[count]->operand;
        inputs[count] = in[count]->dl.data;
        sectors[count][0] = row;
        sectors[count++][1] = column;
        counts[i / BLOCKS]++;
    }
    for (int64_t a = 0; a < counts[0]; a++)
        for (int64_t b = counts[0]; b < count - counts[2]; b++)
            for (int64_t c = count - counts[2]; c < count; c++)
                if (sectors[a][1] == sectors[b][0] && sectors[b][1] == sectors[c][0])
                    ASSERT_OK(tenon_einsum(
                        session, REAL(-1), SPEC("ik,kl,lj", blocks[a], blocks[b], blocks[c]),
                        REAL(1), &sum[sectors[a][0] * SECTORS + sectors[c][1]]->operand, NULL));
    const tenon_blocks_spec spec = {sizeof spec, 3,      "ik,kl,lj", INTS(2, 2, 2),
                                    counts,      blocks, sectors[0], dtype};
    tenon_plan *plan = NULL;
    ASSERT_OK(tenon_plan_blocks(session, &spec, &plan, NULL));
    run_blocks(plan, inputs, dtype, sum);
    for (int i = 0; i < BLOCKS; i++)
        assert_equal(sum[i], zeros[i], seed);
    tenon_plan_destroy(plan);
    free_all(in, count);
    free_all(sum, BLOCKS);
    free_all(zeros, BLOCKS);
}

START_TEST(blocks_give_the_products_of_those_that_match) {
    open_session();
    for (int round = 0; round < test_rounds(40); round++)
        check_blocks(test_dtypes[_i], test_seed(_i, round));
    close_session();
}
END_TEST

START_TEST(a_bad_group_is_refused_whole) {
    test_tensor *x = filled("i", INTS(3), 1, 0), *y = filled("i", INTS(3), 7, 0);
    test_tensor *other = filled("i", INTS(4), 7, 0);
    int64_t members[] = {0, 0, 0, 1};
    const tenon_operand *outputs[] = {&y->operand, &other->operand};
    tenon_group_spec spec = {sizeof spec,           1, 2,       members, NULL,
                             OPERANDS(&x->operand), 1, outputs, 2,       NULL};
#define REFUSED(status, text)                                                                      \
    ASSERT_REFUSED(tenon_group(session, REAL(1), &spec, REAL(0), NULL), TENON_ERROR_##status, text)
    REFUSED(SHAPE, "member 1");
    members[3] = 2;
    REFUSED(INDEX, "member 1: it names output 2, but there are 2");
    members[3] = 1;
    outputs[1] = &over((double *)y->dl.data + 2, "i", INTS(3), INTS(-1))->operand;
    REFUSED(OUTPUT, "output 1");
    outputs[1] = &x->operand;
    REFUSED(OUTPUT, "input 0");
    outputs[1] = NULL;
    REFUSED(ARGUMENT, "output 1");
    spec.count = TENON_MAX_MEMBERS + 1;
    REFUSED(ARGUMENT, "the count of members is 16777217");
    spec.factors = 0;
    REFUSED(ARGUMENT, "a member has 0 inputs");
    ASSERT_REFUSED(tenon_group(session, REAL(1), NULL, REAL(0), NULL), TENON_ERROR_ARGUMENT,
                   "NULL");
    ASSERT_FILLED(x, 1, 0);
    ASSERT_FILLED(y, 7, 0);
}
END_TEST

START_TEST(bad_blocks_are_refused) {
    const tenon_operand *blocks[] = {&filled("i", INTS(3), 1, 0)->operand,
                                     &filled("i", INTS(4), 1, 0)->operand};
    int64_t ranks[] = {1, 1}, counts[] = {1, 1};
    tenon_blocks_spec spec = {sizeof spec, 2, "i,i", ranks, counts, blocks, INTS(9, 9), FLOAT64};
    tenon_plan *plan = NULL;
#undef REFUSED
#define REFUSED(status, text)                                                                      \
    ASSERT_REFUSED(tenon_plan_blocks(session, &spec, &plan, NULL), TENON_ERROR_##status, text)
    REFUSED(SHAPE, "input 1");
    spec.sectors = INTS(9, 9, 9);
    ranks[1] = 2;
    REFUSED(SHAPE, "input 1 has the rank 1, but its tensor has 2");
    counts[1] = -1;
    REFUSED(ARGUMENT, "tensor 1: the count of blocks is -1");
    spec.subscripts = NULL;
    REFUSED(ARGUMENT, "subscripts");
    ck_assert_ptr_null(plan);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("groups");
    test_add_seeded(suite, a_group_is_the_sum_of_its_members, TEST_DTYPES);
    test_add_seeded(suite, blocks_give_the_products_of_those_that_match, TEST_DTYPES);
    TCase *all = case_with_session(suite);
    tcase_add_test(all, a_bad_group_is_refused_whole);
    tcase_add_test(all, bad_blocks_are_refused);
    return suite;
}
