/* What programs that were written for TAPP's reference implementation rely on. */
#include "support/support.h"

#include <tapp/attributes.h>
#include <tapp/datatype.h>
#include <tapp/error.h>
#include <tapp/executor.h>
#include <tapp/handle.h>
#include <tapp/product.h>
#include <tapp/status.h>
#include <tapp/tensor.h>

#include <string.h>

/* A, B, C and D, each as its labels and then a digit for each extent. */
static const struct {
    const char *tensors[4];
    TAPP_error error;
} products[] = {
    {{"ik23", "kj32", "ij22", "ij22"}, 0},   {{"ik23", "kj42", "ij22", "ij22"}, 1},
    {{"ik33", "kj32", "ij22", "ij22"}, 2},   {{"ik23", "kj33", "ij22", "ij22"}, 3},
    {{"ik23", "kj32", "ijl222", "ij22"}, 5}, {{"ik23", "kj32", "il22", "ij22"}, 6},
    {{"ik23", "kj32", "ij23", "ij22"}, 7},   {{"ii23", "kj32", "ij22", "ij22"}, 9},
    {{"ik23", "jj32", "ij22", "ij22"}, 10},  {{"ik23", "kj32", "i2", "ii23"}, 11},
};

static TAPP_error create(const char *const texts[4], int64_t d_stride, TAPP_tensor_product *plan) {
    TAPP_tensor_info infos[4];
    int64_t labels[4][3];
    for (int i = 0; i < 4; i++) {
        const int rank = (int)strlen(texts[i]) / 2;
        int64_t extents[3];
        for (int mode = 0; mode < rank; mode++) {
            labels[i][mode] = (unsigned char)texts[i][mode];
            extents[mode] = texts[i][rank + mode] - '0';
        }
        const int64_t strides[] = {1, i == 3 ? d_stride : 4, 16};
        ck_assert_int_eq(TAPP_create_tensor_info(&infos[i], TAPP_F64, rank, extents, strides), 0);
    }
    const TAPP_error error =
        TAPP_create_tensor_product(plan, 0, 0, infos[0], labels[0], 0, infos[1], labels[1], 0,
                                   infos[2], labels[2], 0, infos[3], labels[3], TAPP_DEFAULT_PREC);
    for (int i = 0; i < 4; i++)
        TAPP_destroy_tensor_info(infos[i]);
    return error;
}

static TAPP_error execute_in_place(TAPP_tensor_product plan, double beta) {
    const double inputs[64] = {3}, one = 1;
    double d[64] = {0};
    const TAPP_error error =
        TAPP_execute_product(plan, 0, NULL, &one, inputs, inputs, &beta, TAPP_IN_PLACE, d);
    ck_assert(d[0] == (error ? 0 : 9));
    TAPP_destroy_tensor_product(plan);
    return error;
}

START_TEST(creating_and_executing_give_the_reference_numbers) {
    TAPP_tensor_product plan;
    ck_assert_int_eq(create(products[_i].tensors, 4, &plan), products[_i].error);
    ck_assert_int_eq(execute_in_place(plan, 0), products[_i].error);
}
END_TEST

START_TEST(the_other_faults_have_them_too) {
    TAPP_tensor_product plan;
    TAPP_tensor_info info;
    ck_assert_int_eq(create(products->tensors, 1, &plan), 8);
    ck_assert_int_eq(create(products->tensors, 4, &plan), 0);
    ck_assert_int_eq(execute_in_place(plan, 1), 12);
    ck_assert_int_eq(TAPP_create_tensor_info(&info, TAPP_F32, -1, NULL, NULL), 13);
    ck_assert_int_eq(TAPP_create_tensor_info(&info, TAPP_F32, 1, INTS(-1), INTS(1)), 14);
    ck_assert_int_eq(TAPP_attr_clear(0, 7), 15);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("the TAPP standard");
    TCase *tcase = tcase_create("headers and errors");
    tcase_add_loop_test(tcase, creating_and_executing_give_the_reference_numbers, 0,
                        COUNT(products));
    tcase_add_test(tcase, the_other_faults_have_them_too);
    suite_add_tcase(suite, tcase);
    return suite;
}
