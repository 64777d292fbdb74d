/* Groups whose outputs and inputs are views of one array, with byte ranges that meet. */
#include "session/fixture.h"
#include "support/random.h"
#include "tensor/overlap.h"

enum { MOST = 2048, SIDE = 2 * MOST };

static int64_t comparisons;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker sets the names
__typeof__(tn_may_overlap) __real_tn_may_overlap, __wrap_tn_may_overlap;

bool __wrap_tn_may_overlap(const tn_tensor_layout *x_layout, const void *x,
                           const tn_tensor_layout *y_layout, const void *y) {
    comparisons++;
    return __real_tn_may_overlap(x_layout, x, y_layout, y);
}
// NOLINTEND(bugprone-reserved-identifier)

typedef struct view {
    int64_t first, shape[2], strides[2];
} view;

/* The first `outputs` views are the outputs, and the others inputs. With no member and a beta of 1,
 * the group checks them and does no more. */
static tenon_status check(view *views, int outputs, int count) {
    static double array[80 * SIDE];
    static DLTensor described[SIDE];
    static tenon_operand operands[SIDE];
    static const tenon_operand *list[SIDE];
    for (int i = 0; i < count; i++) {
        described[i] = (DLTensor){array + views[i].first, {kDLCPU, 0},      2, FLOAT64,
                                  views[i].shape,         views[i].strides, 0};
        operands[i] = (tenon_operand){.size = sizeof *operands, .tensor = &described[i]};
        list[i] = &operands[i];
    }
    const tenon_group_spec spec = {sizeof spec,     1,    0,       NULL, "ij", list + outputs,
                                   count - outputs, list, outputs, NULL};
    return tenon_group(session, REAL(1), &spec, REAL(1), NULL);
}

enum { COLUMNS, BLOCKS, TILES, BRICKS, REVERSED, STEPPED, FIBRES, PATTERNS };

/* One of SIDE views that share no element. */
static view view_of(int pattern, int64_t i) {
    switch (pattern) {
    case COLUMNS:
        return (view){i, {8, 1}, {SIDE, 1}};
    case BLOCKS:
        return (view){3 * i, {8, 3}, {3L * SIDE, 1}};
    case TILES:
        return (view){i / 1024 * 4 * SIDE + i % 1024 * 4, {4, 4}, {SIDE, 1}};
    case BRICKS: /* tiles, with their columns shifted down by 0 to 2 rows */
        return (view){(i / 256 * 4 + i % 256 % 3) * 1024 + i % 256 * 4, {4, 4}, {1024, 1}};
    case REVERSED:
        return (view){7L * SIDE + i, {1, 8}, {1, -SIDE}};
    case STEPPED:
        return (view){i, {8, 1}, {SIDE << i % 2, 1}};
    default: /* x[:, j, :, k] */
        return (view){i / 64 * 256 + i % 64, {4, 4}, {4L * SIDE, 64}};
    }
}

START_TEST(views_of_one_array_are_not_compared_pair_by_pair) {
    static view views[SIDE];
    for (int i = 0; i < SIDE; i++)
        views[i] = view_of(_i, i < MOST ? 2 * i : 2 * (i - MOST) + 1);
    for (int outputs = MOST; outputs <= SIDE; outputs += MOST) {
        comparisons = 0;
        ASSERT_OK(check(views, outputs, SIDE));
        ck_assert_int_le(comparisons, 4L * SIDE);
    }
    views[SIDE - 1] = views[700];
    ASSERT_REFUSED(check(views, MOST, SIDE), TENON_ERROR_OUTPUT,
                   "input 2047 may overlap output 700");
    ASSERT_REFUSED(check(views, SIDE, SIDE), TENON_ERROR_OUTPUT, "may overlap output");
}
END_TEST

enum { ROWS = 24, ROW = 60, VIEWS = 40 };

static view draw_view(test_rng *rng) {
    view v = {0};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t step = test_between(rng, 1, 2) * (axis ? 1 : ROW);
        const bool reversed = test_chance(rng, 20);
        v.shape[axis] = test_between(rng, 1, axis ? 2 : 6);
        v.strides[axis] = reversed ? -step : step;
        v.first += reversed ? (v.shape[axis] - 1) * step : 0;
    }
    v.first += test_between(rng, 0, ROW * ROWS / 2 - 4);
    return v;
}

/* Whether the view has an element that is written. */
static bool meets(bool *written, view v, bool writes) {
    bool found = false;
    for (int64_t i = 0; i < v.shape[0]; i++)
        for (int64_t j = 0; j < v.shape[1]; j++) {
            bool *own = written + v.first + i * v.strides[0] + j * v.strides[1];
            found |= *own;
            *own |= writes;
        }
    return found;
}

/* All views but one lie apart from the outputs. */
START_TEST(a_group_is_refused_just_if_an_output_shares_an_element) {
    for (int round = 0; round < test_rounds(2000); round++) {
        test_rng rng = {test_seed(0, round)};
        bool written[ROWS * ROW] = {false};
        view views[VIEWS];
        const int outputs = (int)test_between(&rng, 1, VIEWS);
        const int careless = (int)test_between(&rng, 0, VIEWS - 1);
        bool overlaps = false;
        for (int i = 0; i < VIEWS; i++) {
            do
                views[i] = draw_view(&rng);
            while (i != careless && meets(written, views[i], false));
            overlaps |= meets(written, views[i], i < outputs);
        }
        ck_assert_msg(check(views, outputs, VIEWS) == (overlaps ? TENON_ERROR_OUTPUT : TENON_OK),
                      "seed %llu", (unsigned long long)test_seed(0, round));
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("interleaved");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, views_of_one_array_are_not_compared_pair_by_pair, 0, PATTERNS);
    tcase_add_test(all, a_group_is_refused_just_if_an_output_shares_an_element);
    return suite;
}
