/* Products of bfloat16 with data that a CPU's dot products would flush, or take without a flag. */
#include "session/fixture.h"
#include "support/product.h"
#include "support/random.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#define BFLOAT16 ((DLDataType){kDLBfloat, 16, 1})

/* For a value that the tensor's dtype holds. */
static void set(test_tensor *t, int64_t element, float value) {
    const size_t bytes = t->dl.dtype.bits / 8;
    memcpy(test_address(t, element), (char *)&value + sizeof value - bytes, bytes);
}

static void fill(test_tensor *t, float value) {
    for (int64_t i = 0, count = test_count(t); i < count; i++)
        set(t, i, value);
}

/* Its output is of float32. */
static test_product new_product(DLDataType dtype, const char *equation, const int64_t *extents) {
    test_product p = test_product_new(dtype, equation, extents);
    test_product wide = test_product_new(FLOAT32, equation, extents);
    test_tensor *narrow = p.d;
    p.d = wide.d;
    wide.d = narrow;
    test_product_free(&wide);
    return p;
}

static double sum_of(const test_tensor *t) {
    double sum = 0;
    for (int64_t i = 0, count = test_count(t); i < count; i++)
        sum += test_get(t, i).re;
    return sum;
}

/* The extents are in the order in which the labels first come. */
static const struct {
    const char *equation;
    int64_t extents[4], uses[2]; /* of an element of each input */
} products[] = {
    {"ik,kj->ij", {70, 66, 50}, {50, 70}},       {"ik,jk->ij", {301, 1100, 90}, {90, 301}},
    {"ki,kj->ji", {1300, 45, 210}, {210, 45}},   {"ik,k->i", {333, 502}, {1, 333}},
    {"bik,bjk->bij", {9, 33, 64, 35}, {35, 33}}, {"ikl,ljk->ij", {65, 7, 38, 61}, {61, 65}}};

START_TEST(one_subnormal_number_anywhere_counts) {
    test_product p = new_product(BFLOAT16, products[_i].equation, products[_i].extents);
    test_sessions sessions = test_sessions_new(TEST_EACH_BUDGET);
    for (int input = 0; input < 2; input++) {
        test_tensor *own = input ? p.b : p.a;
        fill(own, 0);
        fill(input ? p.a : p.b, 0x1p50F);
        for (int round = 0; round < 4 * sessions.count; round++) {
            test_rng rng = {test_seed(_i, round)};
            const int64_t last = test_count(own) - 1;
            const int64_t at = round < sessions.count ? last : test_between(&rng, 0, last);
            set(own, at, 0x1p-130F);
            ASSERT_OK(tenon_contract(sessions.at[round % sessions.count], REAL(1), &p.a->operand,
                                     &p.b->operand, REAL(0), NULL, &p.d->operand, NULL));
            ck_assert_msg(sum_of(p.d) == 0x1p-80 * (double)products[_i].uses[input],
                          "element %lld of input %d", (long long)at, input);
            set(own, at, 0);
        }
    }
    test_sessions_free(&sessions);
    test_product_free(&p);
}
END_TEST

enum { SIDE = 128 };

static test_product new_square(DLDataType dtype, float a, float b) {
    test_product p = new_product(dtype, "ik,kj->ij", INTS(SIDE, SIDE, SIDE));
    fill(p.a, a);
    fill(p.b, b);
    return p;
}

START_TEST(groups_and_gradients_keep_subnormal_numbers) {
    test_product p = new_square(BFLOAT16, 0x1p-130F, 0x1p126F);
    const tenon_group_spec group = {sizeof group,
                                    2,
                                    1,
                                    INTS(0, 1, 0),
                                    "ik,kj",
                                    OPERANDS(&p.a->operand, &p.b->operand),
                                    2,
                                    OPERANDS(&p.d->operand),
                                    1,
                                    NULL};
    ASSERT_OK(tenon_group(session, REAL(1), &group, REAL(0), NULL));
    ASSERT_FILLED(p.d, SIDE / 16.0, 0);

    /* B serves as the cotangent too. */
    tenon_plan *plan = NULL;
    fill(p.d, 0);
    ASSERT_OK(tenon_plan_gradients(session, SPEC("ik,kj", &p.a->operand, &p.b->operand),
                                   &p.b->operand, OPERANDS(NULL, &p.d->operand), NULL, &plan,
                                   NULL));
    ASSERT_OK(tenon_plan_run_all(plan, REAL(1),
                                 (const void *[]){p.a->dl.data, p.b->dl.data, p.b->dl.data, NULL},
                                 REAL(0), (void *[]){NULL, p.d->dl.data}, NULL));
    ASSERT_FILLED(p.d, SIDE / 16.0, 0);
    tenon_plan_destroy(plan);
    test_product_free(&p);
}
END_TEST

/* Products that overflow, underflow, are subnormal, have no value, and are ordinary. */
static const float factors[][2] = {{0x1p70F, 0x1p70F}, {0x1p-80F, 0x1p-80F}, {0x1p-65F, 0x1p-65F},
                                   {INFINITY, 0},      {0x1p56F, 0x1p56F},   {0x1p-56F, 0x1p-56F}};

START_TEST(values_and_flags_are_those_of_float32) {
    reopen_session((tenon_session_options){.threads = 1});
    int flags[2];
    double values[2];
    for (int i = 0; i < 2; i++) {
        test_product p = new_square(i ? BFLOAT16 : FLOAT32, factors[_i][0], factors[_i][1]);
        feclearexcept(FE_ALL_EXCEPT);
        ASSERT_OK(multiply(p.a, p.b, p.d, NULL));
        flags[i] = fetestexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
        values[i] = sum_of(p.d);
        test_product_free(&p);
    }
    ck_assert_int_eq(flags[1], flags[0]);
    ck_assert(values[1] == values[0] || (isnan(values[1]) && isnan(values[0])));
}
END_TEST

/* Which blocks come after the odd one depends on the threads, so it must change no other's bits. */
START_TEST(an_odd_number_changes_no_bit_of_other_rows) {
    test_product p = new_square(BFLOAT16, 0, 0);
    test_rng rng = {test_seed(0, 0)};
    for (int64_t i = 0; i < 2L * SIDE * SIDE; i++)
        set(i % 2 ? p.a : p.b, i / 2,
            ldexpf((float)test_between(&rng, -255, 255), (int)test_between(&rng, -12, 12)));
    static unsigned char before[sizeof(float[SIDE][SIDE])];
    fesetround(_i ? FE_UPWARD : FE_TONEAREST);
    ASSERT_OK(multiply(p.a, p.b, p.d, NULL));
    memcpy(before, p.d->dl.data, sizeof before);
    set(p.a, 0, 0x1p-130F);
    ASSERT_OK(multiply(p.a, p.b, p.d, NULL));
    fesetround(FE_TONEAREST);
    const size_t row = sizeof(float[SIDE]);
    ck_assert(memcmp(before + row, test_address(p.d, SIDE), sizeof before - row) == 0);
    test_product_free(&p);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("bfloat16");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, one_subnormal_number_anywhere_counts, 0, COUNT(products));
    tcase_add_test(all, groups_and_gradients_keep_subnormal_numbers);
    tcase_add_loop_test(all, values_and_flags_are_those_of_float32, 0, COUNT(factors));
    tcase_add_loop_test(all, an_odd_number_changes_no_bit_of_other_rows, 0, 2);
    return suite;
}
