/* Cancelling while groups and blocks are planned. The library's clock is this test's, and moves on
 * by 50 ms whenever it is read, so the host is asked as often as the planner looks at it. */
#include "session/fixture.h"

#include <time.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker sets the name
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    static long twentieths;
    twentieths += clock == CLOCK_MONOTONIC_COARSE; /* Check reads another */
    *time = (struct timespec){twentieths / 20, twentieths % 20 * 50000000};
    return 0;
}

enum { SIDE = 40, BLOCKS = SIDE * SIDE, PAIRS = SIDE * BLOCKS };
enum { GROUP, TWO_TENSORS, THREE_TENSORS, KINDS };

static int asked, stop_at;

static int32_t answer(void *unused) {
    (void)unused;
    return ++asked == stop_at;
}

/* Products of matrices that have all of their SIDE x SIDE blocks. */
static tenon_status plan_product(int kind, int stop) {
    static const tenon_operand *blocks[3 * BLOCKS];
    static int64_t sectors[3 * BLOCKS][2], members[PAIRS][3];
    test_tensor *block = test_tensor_describe(FLOAT64, "ij", INTS(2, 2), NULL);
    for (int i = 0; i < 3 * BLOCKS; i++) {
        blocks[i] = &block->operand;
        sectors[i][0] = i % BLOCKS / SIDE;
        sectors[i][1] = i % SIDE;
    }
    for (int i = 0; i < PAIRS; i++) {
        members[i][0] = i / SIDE;
        members[i][1] = i % BLOCKS;
        members[i][2] = i / BLOCKS * SIDE + i % SIDE;
    }
    const tenon_group_spec group = {sizeof group, 2,      PAIRS,  members[0], "ik,kj",
                                    blocks,       BLOCKS, blocks, BLOCKS,     NULL};
    const tenon_blocks_spec sparse = {sizeof sparse,
                                      kind == TWO_TENSORS ? 2 : 3,
                                      kind == TWO_TENSORS ? "ik,kj" : "ik,kl,lj",
                                      INTS(2, 2, 2),
                                      INTS(BLOCKS, BLOCKS, BLOCKS),
                                      blocks,
                                      sectors[0],
                                      FLOAT64};
    const tenon_call_options options = {.size = sizeof options, .cancel = answer};
    tenon_plan *plan = NULL;
    asked = 0;
    stop_at = stop;
    const tenon_status status = kind == GROUP
                                    ? tenon_plan_group(session, &group, &plan, &options)
                                    : tenon_plan_blocks(session, &sparse, &plan, &options);
    ck_assert(!status == (plan != NULL));
    tenon_plan_destroy(plan);
    test_tensor_free(block);
    return status;
}

/* Under the limit, a cancelled plan that kept its memory would soon leave none. */
START_TEST(planning_asks_in_each_pass_over_the_pairs_and_stops_at_any_answer) {
    enum { ITERATIONS = 5, MOST_UNASKED_PAIRS = 5000 };
    ASSERT_OK(plan_product(_i, 0));
    const int questions = asked;
    ck_assert_int_ge(questions, ITERATIONS * PAIRS / MOST_UNASKED_PAIRS);
    reopen_session((tenon_session_options){.memory_limit = "100M"});
    for (int stop = 1; stop <= questions; stop += 1 + questions / 50) {
        ASSERT_REFUSED(plan_product(_i, stop), TENON_ERROR_CANCELLED, "cancelled");
        ck_assert_int_eq(asked, stop);
    }
    ASSERT_OK(plan_product(_i, 0));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cancelled planning");
    tcase_add_loop_test(case_with_session(suite),
                        planning_asks_in_each_pass_over_the_pairs_and_stops_at_any_answer, 0,
                        KINDS);
    return suite;
}
