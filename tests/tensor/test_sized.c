/* Structs of an older header, each of which ends where a guard page begins. */
#include "session/fixture.h"
#include "tensor/sized.h"

static void *older(const void *given, uint32_t size) {
    test_tensor *room = keep(test_tensor_new((DLDataType){kDLUInt, 8, 1}, "i", INTS(size), NULL));
    memcpy(room->span, given, size);
    return memcpy(room->span, &size, sizeof size);
}

START_TEST(a_smaller_struct_is_read_to_its_own_end) {
    test_tensor *x = filled("i", INTS(3), 1, 1), *y = filled("i", INTS(3), 0, 0);
    const tenon_einsum_spec *spec = older(SPEC("i->i", older(&x->operand, 40)), 40);
    const tenon_call_options *options = older(&(tenon_call_options){.max_threads = 1}, 32);
    ASSERT_OK(tenon_einsum(session, REAL(2), spec, REAL(0), older(&y->operand, 40), options));
    ASSERT_FILLED(y, 2, 2);
}
END_TEST

START_TEST(a_size_that_no_release_had_is_refused) {
    const test_tensor *x = filled("i", INTS(3), 1, 1);
    ASSERT_REFUSED(tenon_inspect(older(&x->operand, 32), TENON_READ, NULL), TENON_ERROR_ARGUMENT,
                   "tenon_operand.size is 32");
    ASSERT_REFUSED(tenon_inspect(older(&x->operand, 44), TENON_READ, NULL), TENON_ERROR_ARGUMENT,
                   "tenon_operand.size is 44");
}
END_TEST

START_TEST(a_smaller_struct_is_written_to_its_own_end) {
    typedef struct grown {
        uint32_t size, first;
        uint64_t added;
    } grown;
    uint32_t *given = older(&(grown){0}, 8);
    ASSERT_OK(tn_sized_write(given, TN_SIZED(grown, first, added), &(grown){0, 5, 6}));
    ck_assert(given[0] == 8 && given[1] == 5);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("sized structs");
    TCase *all = case_with_session(suite);
    tcase_add_test(all, a_smaller_struct_is_read_to_its_own_end);
    tcase_add_test(all, a_size_that_no_release_had_is_refused);
    tcase_add_test(all, a_smaller_struct_is_written_to_its_own_end);
    return suite;
}
