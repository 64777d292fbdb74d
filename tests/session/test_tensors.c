/* Pooled tensors, and copies of sub-byte dtypes. */
#include "session/fixture.h"

#include <string.h>

START_TEST(an_allocated_tensor_has_its_order_and_returns_to_the_pool) {
    for (int round = 0; round < 2; round++) {
        DLManagedTensor *t = NULL;
        ASSERT_OK(tenon_allocate(session, FLOAT32, 3, INTS(2, 3, 4), (int32_t[]){1, 2, 0}, &t));
        ck_assert(memcmp(t->dl_tensor.shape, INTS(2, 3, 4), 3 * sizeof(int64_t)) == 0);
        ck_assert(memcmp(t->dl_tensor.strides, INTS(12, 1, 3), 3 * sizeof(int64_t)) == 0);
        ck_assert_uint_eq((uintptr_t)t->dl_tensor.data % 64, 0);
        ck_assert_uint_ge(test_session_info(session).bytes_in_use, 96);
        t->deleter(t);
    }
    tenon_session_info info = test_session_info(session);
    ck_assert(info.bytes_in_use == 0 && info.pool_misses == 1 && info.pool_hits == 1);
}
END_TEST

START_TEST(allocate_refuses_what_cannot_be) {
    DLManagedTensor *t = NULL;
    reopen_session((tenon_session_options){.memory_limit = "1M"});
    ASSERT_REFUSED(tenon_allocate(session, FLOAT64, 1, INTS(1 << 20), NULL, &t), TENON_ERROR_MEMORY,
                   "memory limit");
    ASSERT_REFUSED(tenon_allocate(session, FLOAT64, 1, INTS(INT64_MAX), NULL, &t),
                   TENON_ERROR_ARGUMENT, "allocate: the byte size");
    ASSERT_REFUSED(tenon_allocate(session, FLOAT64, 1, INTS(2), (int32_t[]){1}, &t),
                   TENON_ERROR_ARGUMENT, "no permutation");
    ASSERT_REFUSED(tenon_allocate(session, FLOAT64, 65, INTS(2), NULL, &t), TENON_ERROR_ARGUMENT,
                   "over the limit");
    ck_assert_ptr_null(t);
}
END_TEST

START_TEST(a_materialized_tensor_is_column_major_and_outlives_its_session) {
    DLManagedTensor *t = NULL, *empty = NULL;
    ASSERT_OK(tenon_materialize(session, &filled("ij", INTS(2, 3), 0, 1)->operand, &t, NULL));
    ck_assert_uint_eq(test_session_info(session).materializations, 1);
    ASSERT_OK(tenon_materialize(session, &filled("ij", INTS(0, 3), 0, 1)->operand, &empty, NULL));
    close_session();
    session = NULL;
    const double expected[] = {0, 3, 1, 4, 2, 5};
    ck_assert_mem_eq(t->dl_tensor.data, expected, sizeof expected);
    ck_assert(memcmp(t->dl_tensor.strides, INTS(1, 2), 2 * sizeof(int64_t)) == 0);
    t->deleter(t);
    empty->deleter(empty);
}
END_TEST

static test_tensor *nibbles(unsigned char *data, const int64_t *strides) {
    test_tensor *t = over(NULL, "ij", INTS(3, 3), strides);
    t->dl.dtype = (DLDataType){kDLUInt, 4, 1};
    t->dl.data = data;
    return t;
}

START_TEST(a_sub_byte_copy_keeps_the_unused_bits_even_if_it_overlaps) {
    unsigned char m[] = {0x10, 0x32, 0x54, 0x76, 0x98, 0xBA, 0xDC};
    ASSERT_OK(
        tenon_copy(session, &nibbles(m, NULL)->operand, &nibbles(m + 1, NULL)->operand, NULL));
    ck_assert_mem_eq(m, "\x10\x10\x32\x54\x76\xB8\xDC", sizeof m);
}
END_TEST

START_TEST(a_sub_byte_copy_needs_equal_compact_layouts) {
    unsigned char x[8] = {1, 2, 3, 4, 0xF5}, y[8] = {0};
    const tenon_operand *columns = &nibbles(x, INTS(1, 3))->operand;
    ASSERT_REFUSED(tenon_copy(session, columns, &nibbles(y, NULL)->operand, NULL),
                   TENON_ERROR_DTYPE, "equal compact layouts");
    ASSERT_REFUSED(tenon_copy(session, &nibbles(x, INTS(4, 1))->operand,
                              &nibbles(y, INTS(4, 1))->operand, NULL),
                   TENON_ERROR_DTYPE, "equal compact layouts");
    ck_assert_mem_eq(y, (unsigned char[8]){0}, sizeof y);
    DLManagedTensor *t = NULL;
    ASSERT_REFUSED(tenon_materialize(session, &nibbles(x, NULL)->operand, &t, NULL),
                   TENON_ERROR_DTYPE, "materialize: the sub-byte dtype uint4");
    ck_assert_uint_eq(test_session_info(session).bytes_in_use, 0);
    ASSERT_OK(tenon_materialize(session, columns, &t, NULL));
    ck_assert_mem_eq(t->dl_tensor.data, "\1\2\3\4\5", 5);
    t->deleter(t);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("tensors");
    TCase *all = case_with_session(suite);
    tcase_add_test(all, an_allocated_tensor_has_its_order_and_returns_to_the_pool);
    tcase_add_test(all, allocate_refuses_what_cannot_be);
    tcase_add_test(all, a_materialized_tensor_is_column_major_and_outlives_its_session);
    tcase_add_test(all, a_sub_byte_copy_keeps_the_unused_bits_even_if_it_overlaps);
    tcase_add_test(all, a_sub_byte_copy_needs_equal_compact_layouts);
    return suite;
}
