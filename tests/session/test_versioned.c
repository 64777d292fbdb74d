/* DLPack 1's managed tensors. tests/python/test_dlpack.py trades them with NumPy. */
#include "session/fixture.h"
#include "tensor/versioned.h"

static tenon_status read_into(const tn_versioned *tensor, tenon_operand *operand) {
    *operand = (tenon_operand){.size = sizeof *operand};
    return tenon_read_versioned((const struct DLManagedTensorVersioned *)tensor, operand);
}

START_TEST(a_result_becomes_versioned_and_frees_its_block) {
    DLManagedTensor *copy = NULL;
    struct DLManagedTensorVersioned *made = NULL;
    ASSERT_OK(tenon_materialize(session, &filled("i", INTS(2), 3, 1)->operand, &copy, NULL));
    ASSERT_REFUSED(tenon_make_versioned(copy, NULL), TENON_ERROR_ARGUMENT, "NULL");
    ASSERT_OK(tenon_make_versioned(copy, &made));
    tn_versioned *tensor = (tn_versioned *)made;
    ck_assert(tensor->major == 1 && tensor->flags == 0);
    const double *values = tensor->tensor.data;
    ck_assert(values[0] == 3 && values[1] == 4);
    ck_assert_uint_gt(test_session_info(session).bytes_in_use, 0);
    tensor->deleter(tensor);
    ck_assert_uint_eq(test_session_info(session).bytes_in_use, 0);
}
END_TEST

START_TEST(an_empty_result_has_no_data) {
    DLManagedTensor *empty = NULL;
    ASSERT_OK(tenon_materialize(session, &filled("ij", INTS(0, 3), 0, 0)->operand, &empty, NULL));
    ck_assert_ptr_null(empty->dl_tensor.data);
    empty->deleter(empty);
}
END_TEST

START_TEST(a_read_only_tensor_is_read_and_never_written) {
    const test_tensor *x = filled("i", INTS(2), 3, 1), *y = filled("i", INTS(2), 0, 0);
    const tn_versioned tensor = {
        .major = 1, .minor = 9, .flags = TN_DLPACK_READ_ONLY, .tensor = x->dl};
    tenon_operand operand;
    ASSERT_OK(read_into(&tensor, &operand));
    ASSERT_REFUSED(tenon_copy(session, &y->operand, &operand, NULL), TENON_ERROR_OUTPUT,
                   "read-only");
    ASSERT_OK(tenon_copy(session, &operand, &y->operand, NULL));
    ASSERT_FILLED(y, 3, 1);
}
END_TEST

START_TEST(what_cannot_be_read_is_refused_by_name) {
    test_tensor *x = filled("i", INTS(2), 3, 1);
    tn_versioned tensor = {.major = 2, .flags = TN_DLPACK_IS_PADDED, .tensor = x->dl};
    tenon_operand operand;
    ASSERT_REFUSED(read_into(&tensor, &operand), TENON_ERROR_UNSUPPORTED, "DLPack 2.0");
    tensor.major = 1;
    tensor.tensor.dtype = (DLDataType){17, 4, 1};
    ASSERT_REFUSED(read_into(&tensor, &operand), TENON_ERROR_DTYPE,
                   "float4_e2m1fn is not supported with each element padded");
    ck_assert_ptr_null(operand.tensor);
    x->dl.dtype = (DLDataType){10, 8, 1};
    ASSERT_REFUSED(assign(x, x), TENON_ERROR_DTYPE, "x: the dtype float8_e4m3fn is not supported");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("versioned");
    TCase *all = case_with_session(suite);
    tcase_add_test(all, a_result_becomes_versioned_and_frees_its_block);
    tcase_add_test(all, an_empty_result_has_no_data);
    tcase_add_test(all, a_read_only_tensor_is_read_and_never_written);
    tcase_add_test(all, what_cannot_be_read_is_refused_by_name);
    return suite;
}
