/* Plans for problems as large as are allowed. UBSan sees whether their arithmetic overflows. */
#include "session/plan.h"
#include "support/product.h"
#include "support/random.h"

#include <math.h>

static const struct {
    const char *equation;
    int labels;
} problems[] = {{"i,i->", 1},        {"i->", 1},       {"i,i->i", 1},     {"ij->ji", 2},
                {"i,j->", 2},        {"i,j->ij", 2},   {"ik,k->i", 2},    {"ki,k->i", 2},
                {"ik,kj->ij", 3},    {"ki,jk->ji", 3}, {"ibk,kb->bi", 3}, {"ikb,kjb->ijb", 4},
                {"abkl,lcka->cb", 5}};

/* Extents whose product is near the limit, on either side of it. */
static double draw_extents(test_rng *rng, int labels, int64_t *extents) {
    int bits[TENON_MAX_RANK] = {0};
    for (int left = (int)test_between(rng, 54, 57), some; left > 0; left -= some)
        bits[test_between(rng, 0, labels - 1)] += some = (int)test_between(rng, 1, left);
    double volume = 1;
    for (int i = 0; i < labels; i++) {
        extents[i] = (INT64_C(1) << bits[i]) + (bits[i] ? test_between(rng, -1, 1) : 0);
        volume *= (double)extents[i];
    }
    return volume;
}

START_TEST(a_problem_is_planned_if_it_is_under_2_to_the_56) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int round = 0; round < test_rounds(200); round++) {
        const unsigned long long seed = test_seed(_i, round);
        test_rng rng = {seed};
        int64_t extents[TENON_MAX_RANK] = {0};
        const double volume = draw_extents(&rng, problems[_i].labels, extents);
        test_product p = test_product_describe(test_dtypes[seed / 1000 % TEST_DTYPES],
                                               problems[_i].equation, extents);
        for (int i = 0; i < sessions.count; i++) {
            tenon_plan *plan = NULL;
            const tenon_status status =
                tenon_plan_contract(sessions.at[i], &p.a->operand, p.b ? &p.b->operand : NULL, NULL,
                                    &p.d->operand, &plan);
            /* A double cannot tell the sides apart right at the limit. */
            ck_assert_msg(volume == 0x1p56 ||
                              status == (volume < 0x1p56 ? TENON_OK : TENON_ERROR_SHAPE),
                          "seed %llu: status %d, %s", seed, status, tenon_last_error());
            ck_assert(status || isfinite(test_plan_info(plan).flops));
            tenon_plan_destroy(plan);
        }
        test_product_free(&p);
    }
    test_sessions_free(&sessions);
}
END_TEST

/* An elementwise chain, all of whose labels slices or fused loops may cut. */
START_TEST(slices_and_fused_loops_nest_within_the_limit) {
    enum { RANK = 54, FACTORS = 3 };
    int64_t shape[RANK], strides[RANK];
    tenon_slice slices[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        shape[axis] = 2;
        strides[axis] = INT64_C(1) << (RANK - 1 - axis);
        slices[axis] = (tenon_slice){0, axis, 1};
    }
    const DLTensor tensor = {NULL, {kDLCPU, 0}, RANK, FLOAT64, shape, strides, 0};
    const tenon_operand factor = {.size = sizeof factor, .tensor = &tensor};
    tenon_session *session = test_session(1, NULL, NULL);
    for (int sliced = 20; sliced <= 36; sliced += 4) {
        const tenon_einsum_spec spec = {.size = sizeof spec,
                                        .count = FACTORS,
                                        .inputs =
                                            (const tenon_operand *[]){&factor, &factor, &factor},
                                        .subscripts = "...,...,...->...",
                                        .slices = slices,
                                        .slice_count = sliced};
        tenon_plan *plan = NULL;
        ASSERT_OK(tenon_plan_einsum(session, &spec, NULL, &plan));
        bool fused = false;
        for (const tn_operation *part = plan->usual.schedule.first; part; part = part->next) {
            ck_assert_int_le(part->depth, TN_MAX_LOOP_DEPTH);
            fused |= part->fusion != NULL;
        }
        ck_assert(fused);
        tenon_plan_destroy(plan);
    }
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("extremes");
    test_add_seeded(suite, a_problem_is_planned_if_it_is_under_2_to_the_56, COUNT(problems));
    TCase *loops = tcase_create("loops");
    tcase_add_test(loops, slices_and_fused_loops_nest_within_the_limit);
    suite_add_tcase(suite, loops);
    return suite;
}
