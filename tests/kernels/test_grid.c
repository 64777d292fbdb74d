/* How the blocks of a contraction are shared out. */
#include "kernels/grid.h"
#include "support/support.h"

/* The grid for two workers, of a product too short to be cut further. */
static tn_grid grid_for(int64_t column_blocks, int64_t sum_blocks) {
    tn_tiled tiled = {.splits = 2, .cycles = 100000, .fetch_cycles = {10, 10}, .fill = {1, 1, 1}};
    tiled.loops[TN_G].blocks = tiled.loops[TN_M].blocks = 1;
    tiled.loops[TN_N].blocks = column_blocks;
    tiled.loops[TN_K].blocks = sum_blocks;
    return tn_grid_choose(&tiled, 2);
}

START_TEST(two_workers_divide_whichever_of_splits_and_columns_is_more_even) {
    ck_assert_int_eq(grid_for(9, 4).parts[TN_G], 2); /* 2:2 against 5:4 */
    ck_assert_int_eq(grid_for(9, 3).parts[TN_N], 2); /* 2:1 against 5:4 */
    ck_assert_int_eq(grid_for(3, 7).parts[TN_G], 2); /* 4:3 against 2:1 */
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("grid");
    TCase *tcase = tcase_create("sharing");
    tcase_add_test(tcase, two_workers_divide_whichever_of_splits_and_columns_is_more_even);
    suite_add_tcase(suite, tcase);
    return suite;
}
