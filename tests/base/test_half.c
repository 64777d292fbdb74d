/* Every float16 and bfloat16, and every boundary between two. */
#include "base/half.h"
#include "support/support.h"

#include <math.h>

enum { INF = 0x7c00, SIGN = 0x8000 };

/* For a magnitude. Inf stands for the 2^16 that would come next. */
static double value_of(int half) {
    const int exponent = half >> 10, fraction = half & 1023;
    return exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
}

START_TEST(each_number_is_read_exactly_and_rounded_to_from_both_sides) {
    for (int half = 0; half < INF; half++) {
        const double value = value_of(half), tie = (value + value_of(half + 1)) / 2;
        if (tn_half_to_float(half) != value || tn_half_to_float(SIGN | half) != -value ||
            tn_half_from_double(-value) != (SIGN | half) ||
            tn_half_from_double(nextafter(tie, 0)) != half ||
            tn_half_from_double(tie) != half + half % 2 ||
            tn_half_from_double(nextafter(tie, INFINITY)) != half + 1)
            ck_abort_msg("0x%04x", half);
    }
}
END_TEST

START_TEST(each_bfloat16_is_rounded_to_from_both_sides) {
    enum { BFLOAT_INF = 0x7f80 };
    for (int half = 0; half < BFLOAT_INF; half++) {
        const double value = tn_bfloat_to_float(half);
        const double tie =
            (value + (half + 1 == BFLOAT_INF ? 0x1p128 : tn_bfloat_to_float(half + 1))) / 2;
        if (tn_bfloat_from_double(-value) != (SIGN | half) ||
            tn_bfloat_from_double(nextafter(tie, 0)) != half ||
            tn_bfloat_from_double(tie) != half + half % 2 ||
            tn_bfloat_from_double(nextafter(tie, INFINITY)) != half + 1)
            ck_abort_msg("0x%04x", half);
    }
    ck_assert(tn_bfloat_from_double(1e300) == BFLOAT_INF &&
              isnan(tn_bfloat_to_float(tn_bfloat_from_double(NAN))));
}
END_TEST

START_TEST(what_is_not_finite_stays_so) {
    ck_assert(tn_half_to_float(SIGN | INF) == -INFINITY && isnan(tn_half_to_float(INF + 1)));
    ck_assert(tn_half_from_double(1e300) == INF && tn_half_from_double(-INFINITY) == (SIGN | INF));
    ck_assert(isnan(tn_half_to_float(tn_half_from_double(NAN))) && !tn_half_from_double(1e-300));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("float16");
    TCase *tcase = tcase_create("conversions");
    tcase_add_test(tcase, each_number_is_read_exactly_and_rounded_to_from_both_sides);
    tcase_add_test(tcase, each_bfloat16_is_rounded_to_from_both_sides);
    tcase_add_test(tcase, what_is_not_finite_stays_so);
    suite_add_tcase(suite, tcase);
    return suite;
}
