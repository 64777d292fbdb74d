/* What inspect, element and the dim order helpers report. */
#include "support/support.h"

#define ORDER(...) ((const int32_t[]){__VA_ARGS__})

static double memory[256];

/* A view that starts in the middle of `memory`. */
static test_tensor *view(DLDataType dtype, const char *labels, const int64_t *shape,
                         const int64_t *strides) {
    test_tensor *t = test_tensor_describe(dtype, labels, shape, strides);
    t->dl.data = memory + 128;
    return t;
}

static tenon_tensor_info inspect_and_free(test_tensor *t) {
    tenon_tensor_info info = {.size = sizeof info};
    ASSERT_OK(tenon_inspect(&t->operand, TENON_READ, &info));
    test_tensor_free(t);
    return info;
}

enum { COLUMNS = TENON_COLUMN_MAJOR | TENON_DENSE, ROWS = TENON_ROW_MAJOR | TENON_DENSE };

static const struct {
    int64_t shape[3], strides[3];
    uint32_t layout;
    int32_t order[3];
    int64_t begin, end;
} layouts[] = {
    {{2, 3, 4}, {1, 2, 6}, COLUMNS, {0, 1, 2}, 0, 192},
    {{2, 3, 4}, {12, 4, 1}, ROWS, {2, 1, 0}, 0, 192},
    {{2, 3, 4}, {3, 1, 6}, TENON_DENSE, {1, 0, 2}, 0, 192},
    {{1, 5, 1}, {INT64_MIN, 1, 77}, COLUMNS | ROWS, {0, 1, 2}, 0, 40},
    {{2, 0, 4}, {INT64_MAX, -5, 0}, COLUMNS | ROWS, {0, 1, 2}, 0, 0},
    {{2, 3, 4}, {1, 2, 7}, 0, {0}, 0, 216},
    {{2, 3, 4}, {1, -2, 6}, 0, {0}, -32, 160},
    {{2, 3, 4}, {1, 0, 2}, 0, {0}, 0, 64},
};

START_TEST(inspect_reports_sizes_span_and_order) {
    const int64_t *shape = layouts[_i].shape;
    tenon_tensor_info info = inspect_and_free(view(FLOAT64, "abc", shape, layouts[_i].strides));
    ck_assert_int_eq(info.count, shape[0] * shape[1] * shape[2]);
    ck_assert_int_eq(info.bytes, 8 * info.count);
    ck_assert_int_eq(info.span_begin, layouts[_i].begin);
    ck_assert_int_eq(info.span_end, layouts[_i].end);
    ck_assert_uint_eq(info.layout, layouts[_i].layout);
    ck_assert_mem_eq(info.order, layouts[_i].order, sizeof layouts[_i].order);
}
END_TEST

START_TEST(null_strides_are_row_major) {
    test_tensor *t = view(FLOAT32, "ab", INTS(2, 3), NULL);
    t->dl.strides = NULL;
    ck_assert_uint_eq(inspect_and_free(t).layout, ROWS);
}
END_TEST

START_TEST(sub_byte_sizes_round_up) {
    tenon_tensor_info info = inspect_and_free(view((DLDataType){kDLInt, 4, 1}, "a", INTS(5), NULL));
    ck_assert_int_eq(info.bytes, 3);
    ck_assert_int_eq(info.span_end, 3);
}
END_TEST

START_TEST(pinned_host_memory_and_part_alignment_are_accepted) {
    test_tensor *t = view(COMPLEX128, "a", INTS(2), NULL);
    t->dl.device.device_type = kDLCUDAHost;
    t->dl.byte_offset = (uintptr_t)t->dl.data % 16 ? 0 : 8;
    ck_assert_int_eq(inspect_and_free(t).bytes, 32);
}
END_TEST

START_TEST(a_larger_info_gets_a_zero_tail_and_a_smaller_one_is_refused) {
    test_tensor *t = view(FLOAT64, "", NULL, NULL);
    struct {
        tenon_tensor_info info;
        int64_t tail;
    } larger = {{.size = sizeof larger}, -1};
    ASSERT_OK(tenon_inspect(&t->operand, TENON_WRITE, &larger.info));
    ck_assert(larger.info.size == sizeof larger && larger.info.count == 1 && larger.tail == 0);
    larger.info.size = 8;
    ASSERT_REFUSED(tenon_inspect(&t->operand, TENON_READ, &larger.info), TENON_ERROR_ARGUMENT,
                   "tenon_tensor_info.size is 8");
    ASSERT_REFUSED(tenon_inspect(&t->operand, 2, NULL), TENON_ERROR_ARGUMENT, "access is 2");
    test_tensor_free(t);
}
END_TEST

START_TEST(element_checks_dtype_access_and_bounds) {
    test_tensor *t = view(FLOAT64, "ab", INTS(2, 3), INTS(-10, 2));
    const tenon_operand *x = &t->operand;
    void *address = NULL;
    t->dl.byte_offset = 8;
    t->operand.flags = TENON_READ_ONLY;
    ASSERT_OK(tenon_element(x, TENON_READ, FLOAT64, INTS(1, -1), &address));
    ASSERT_REFUSED(tenon_element(x, TENON_READ, FLOAT64, INTS(0, 3), &address), TENON_ERROR_INDEX,
                   "element: x: the index 3 is out of range for axis 1, of extent 3");
    ASSERT_REFUSED(tenon_element(x, TENON_READ, FLOAT64, INTS(-3, 0), &address), TENON_ERROR_INDEX,
                   "index -3");
    ASSERT_REFUSED(tenon_element(x, TENON_READ, FLOAT32, INTS(0, 0), &address), TENON_ERROR_DTYPE,
                   "float64, but float32");
    ASSERT_REFUSED(tenon_element(x, TENON_WRITE, FLOAT64, INTS(0, 0), &address), TENON_ERROR_OUTPUT,
                   "read-only");
    ASSERT_REFUSED(tenon_element(x, TENON_READ, FLOAT64, NULL, &address), TENON_ERROR_ARGUMENT,
                   "index is NULL");
    t->dl.dtype = (DLDataType){kDLUInt, 4, 1};
    ASSERT_REFUSED(tenon_element(x, TENON_READ, t->dl.dtype, INTS(0, 0), &address),
                   TENON_ERROR_DTYPE, "has no address");
    ck_assert_ptr_eq(address, memory + 128 + 1 - 10 + 4);
    test_tensor_free(t);
}
END_TEST

START_TEST(a_dim_order_gives_strides_unless_it_is_no_permutation) {
    int64_t strides[3];
    ASSERT_OK(tenon_order_strides(3, INTS(2, 3, 4), ORDER(1, 2, 0), strides));
    ASSERT_REFUSED(tenon_order_strides(3, INTS(2, 3, 4), ORDER(0, 1, 1), strides),
                   TENON_ERROR_ARGUMENT, "no permutation of 0 to 2: entry 2 is 1");
    ASSERT_REFUSED(tenon_order_strides(3, INTS(2, 3, 4), ORDER(0, 3, 1), strides),
                   TENON_ERROR_ARGUMENT, "entry 1 is 3");
    ASSERT_REFUSED(tenon_order_strides(3, INTS(2, INT64_MAX, 4), NULL, strides),
                   TENON_ERROR_ARGUMENT, "overflows at axis 1");
    ck_assert_mem_eq(strides, INTS(12, 1, 3), sizeof strides);
}
END_TEST

START_TEST(a_dim_order_is_checked_against_the_strides_that_matter) {
    ASSERT_OK(tenon_order_check(3, INTS(2, 1, 4), ORDER(2, 1, 0), INTS(4, 99, 1)));
    ASSERT_OK(tenon_order_check(2, INTS(2, 0), ORDER(0, 1), INTS(7, 7)));
    ASSERT_OK(tenon_order_check(2, INTS(2, 3), ORDER(1, 0), NULL));
    ASSERT_REFUSED(tenon_order_check(2, INTS(2, 3), ORDER(0, 1), INTS(3, 1)), TENON_ERROR_ARGUMENT,
                   "contradicts the strides: it gives axis 0 the stride 1, not 3");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("inspect");
    TCase *all = tcase_create("all");
    tcase_add_loop_test(all, inspect_reports_sizes_span_and_order, 0, COUNT(layouts));
    tcase_add_test(all, null_strides_are_row_major);
    tcase_add_test(all, sub_byte_sizes_round_up);
    tcase_add_test(all, pinned_host_memory_and_part_alignment_are_accepted);
    tcase_add_test(all, a_larger_info_gets_a_zero_tail_and_a_smaller_one_is_refused);
    tcase_add_test(all, element_checks_dtype_access_and_bounds);
    tcase_add_test(all, a_dim_order_gives_strides_unless_it_is_no_permutation);
    tcase_add_test(all, a_dim_order_is_checked_against_the_strides_that_matter);
    suite_add_tcase(suite, all);
    return suite;
}
