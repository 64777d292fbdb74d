/* Strides, offsets and aliasing that have broken other tensor libraries. */
#include "cases/fixture.h"

#include <math.h>

static tenon_status axpby(double alpha, double beta) {
    return tenon_axpby(session, REAL(alpha), &p.a->operand, REAL(beta), &p.d->operand, NULL);
}

/* The slice [1:4, 1:5, 2:5] of a (5, 6, 7) array. It is written `shift` elements further on
 * than it is read. */
static void scale_slice_over_itself(int shift) {
    enum { START = 42 + 7 + 2 };
    test_tensor *array = test_tensor_new(FLOAT64, "ijk", INTS(5, 6, 7), NULL);
    p.a = test_tensor_new(FLOAT64, "j", INTS(4), NULL);
    p.b = test_tensor_describe(FLOAT64, "ijk", INTS(3, 4, 3), array->strides);
    p.d = test_tensor_describe(FLOAT64, "ijk", INTS(3, 4, 3), array->strides);
    p.b->dl.data = test_address(array, START);
    p.d->dl.data = test_address(array, START + shift);
    test_fill(array, 0, 1);
    test_fill(p.a, 2, 1);
    test_product_run(&p, session, 1, 0);
    for (int at = 0; at < test_count(array); at++) {
        int i = at / 42 - 1, j = at / 7 % 6 - 1, k = at % 7 - 2 - shift;
        bool inside = i >= 0 && i < 3 && j >= 0 && j < 4 && k >= 0 && k < 3;
        ck_assert_double_eq(test_get(array, at).re, inside ? (2 + j) * (at - shift) : at);
    }
    test_tensor_free(array);
}

START_TEST(a_product_may_be_written_over_its_input) {
    use_engine(_i);
    scale_slice_over_itself(0);
}
END_TEST

START_TEST(a_product_may_be_written_over_part_of_its_input) {
    use_engine(_i);
    scale_slice_over_itself(1);
}
END_TEST

START_TEST(negative_strides_mix_with_an_extent_of_1) {
    use_engine(_i);
    p.a = test_tensor_new(FLOAT64, "a", INTS(1), INTS(-1));
    p.b = test_tensor_new(FLOAT64, "bca", INTS(3, 2, 1), INTS(1, 3, 6));
    p.d = test_tensor_new(FLOAT64, "bc", INTS(3, 2), INTS(-1, -3));
    test_fill(p.a, 5, 0);
    test_fill(p.b, 1, 1);
    test_product_run(&p, session, 1, 0);
    ASSERT_FILLED(p.d, 5, 5);
}
END_TEST

START_TEST(axpby_into_a_corner_leaves_the_rest) {
    use_engine(_i);
    p.a = test_tensor_new(FLOAT64, "ijk", INTS(3, 3, 3), NULL);
    test_tensor *array = p.b = test_tensor_new(FLOAT64, "ijk", INTS(5, 5, 5), NULL);
    p.d = test_tensor_describe(FLOAT64, "ijk", INTS(3, 3, 3), array->strides);
    p.d->dl.data = array->dl.data;
    test_fill(p.a, 1, 0);
    test_fill(array, 0, 1);
    ASSERT_OK(axpby(1, 10));
    for (int at = 0; at < test_count(array); at++) {
        bool inside = at / 25 < 3 && at / 5 % 5 < 3 && at % 5 < 3;
        ck_assert_double_eq(test_get(array, at).re, inside ? 1 + 10 * at : at);
    }
}
END_TEST

START_TEST(a_large_transpose_may_start_inside_a_cache_line) {
    enum { ROWS = 2048, COLUMNS = 4096 };
    use_engine(_i);
    p.a = test_tensor_new(FLOAT64, "ij", INTS(ROWS, COLUMNS), INTS(1, ROWS));
    p.d = test_tensor_place(FLOAT64, 2, INTS(ROWS, COLUMNS), NULL, true, 8);
    ck_assert_uint_eq((uintptr_t)p.d->dl.data % 64, 8);
    test_fill(p.a, 0, 1);
    ASSERT_OK(axpby(2, 0));
    ASSERT_FILLED(p.d, 0, 2);
}
END_TEST

START_TEST(offsets_past_32_bits_do_not_wrap) {
    use_engine(_i);
    test_tensor *sparse = p.a = test_tensor_new(FLOAT32, "i", INTS(3), INTS(-(1LL << 30) - 1));
    test_tensor *compact = p.d = test_tensor_new(FLOAT32, "i", INTS(3), NULL);
    test_tensor *dot = p.b = test_tensor_new(FLOAT32, "", NULL, NULL);
    test_fill(sparse, 1, 1);
    ASSERT_OK(axpby(2, 0));
    ASSERT_FILLED(compact, 2, 2);
    ASSERT_OK(tenon_copy(session, &compact->operand, &sparse->operand, NULL));
    ASSERT_FILLED(sparse, 2, 2);
    test_product_run(&(test_product){sparse, compact, dot}, session, 1, 0);
    ASSERT_FILLED(dot, 4 + 16 + 36, 0);
}
END_TEST

START_TEST(the_stride_of_an_axis_of_extent_1_is_ignored) {
    enum { LENGTH = 1024, COLUMNS = 5 };
    use_engine(_i);
    p = test_product_new(FLOAT64, "ik,kj->ij", INTS(LENGTH, 1, COLUMNS));
    test_fill(p.a, 0, 1);
    test_fill(p.b, 1, 1);
    for (int stride = 1; stride <= LENGTH; stride *= LENGTH) {
        p.a->strides[1] = stride;
        test_fill(p.d, NAN, 0);
        test_product_run(&p, session, 1, 0);
        for (int i = 0; i < LENGTH; i++)
            for (int j = 0; j < COLUMNS; j++)
                ck_assert_double_eq(test_get(p.d, i * COLUMNS + j).re, i * (j + 1));
    }
}
END_TEST

START_TEST(an_empty_tensor_may_have_any_strides_and_no_data) {
    use_engine(_i);
    p.a = test_tensor_describe(FLOAT64, "ijk", INTS(0, 0, 0), INTS(INT64_MAX, -3, 0));
    p.d = test_tensor_describe(FLOAT64, "ijk", INTS(0, 0, 0), INTS(0, 0, INT64_MIN));
    tenon_tensor_info info = {.size = sizeof info};
    ASSERT_OK(tenon_inspect(&p.d->operand, TENON_WRITE, &info));
    ck_assert_int_eq(info.count, 0);
    ck_assert_uint_eq(info.layout, TENON_COLUMN_MAJOR | TENON_ROW_MAJOR | TENON_DENSE);
    ASSERT_OK(axpby(2, 3));
    ASSERT_OK(tenon_copy(session, &p.a->operand, &p.d->operand, NULL));
    test_product_run(&p, session, 2, 3);
}
END_TEST

START_TEST(byte_offset_counts) {
    use_engine(_i);
    p.a = test_tensor_new(FLOAT32, "i", INTS(4), NULL);
    p.d = test_tensor_new(FLOAT32, "i", INTS(3), NULL);
    test_fill(p.a, 0, 1);
    p.a->shape[0] = 3;
    p.a->dl.byte_offset = 4;
    ASSERT_OK(axpby(1, 0));
    ASSERT_FILLED(p.d, 1, 1);
}
END_TEST

START_TEST(read_only_is_fine_on_an_input_and_refused_on_an_output) {
    use_engine(_i);
    p = test_product_new(FLOAT64, "i->i", INTS(5));
    test_fill(p.a, 1, 1);
    p.a->operand.flags = TENON_READ_ONLY;
    ASSERT_OK(axpby(1, 0));
    ASSERT_FILLED(p.d, 1, 1);
    p.d->operand.flags = TENON_READ_ONLY;
    ASSERT_REFUSED(axpby(2, 0), TENON_ERROR_OUTPUT, "read-only");
    ASSERT_FILLED(p.d, 1, 1);
}
END_TEST

Suite *test_suite(void) {
    const TTest *tests[] = {a_product_may_be_written_over_its_input,
                            a_product_may_be_written_over_part_of_its_input,
                            negative_strides_mix_with_an_extent_of_1,
                            axpby_into_a_corner_leaves_the_rest,
                            offsets_past_32_bits_do_not_wrap,
                            the_stride_of_an_axis_of_extent_1_is_ignored,
                            an_empty_tensor_may_have_any_strides_and_no_data,
                            byte_offset_counts,
                            read_only_is_fine_on_an_input_and_refused_on_an_output};
    Suite *suite = suite_create("strides");
    add_cases(suite, tests, COUNT(tests), TEST_ENGINES);
    add_cases(suite, &a_large_transpose_may_start_inside_a_cache_line, 1, 1);
    return suite;
}
