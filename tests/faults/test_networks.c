/* Each allocation of a random network fails in turn. */
#include "faults/shortage.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 15 };

/* A chain of matrices in any dtypes, whose output may be its last input. */
static int draw_chain(test_rng *rng, test_tensor **tensors) {
    const int count = (int)test_between(rng, 3, MOST_INPUTS);
    const int64_t side = test_log_between(rng, 2, 110);
    for (int i = 0; i <= count; i++) {
        const char labels[] = {(char)('a' + i % count), (char)('a' + (i < count ? i + 1 : i)), 0};
        tensors[i] = test_tensor_new(test_dtypes[test_between(rng, 0, TEST_DTYPES - 1)], labels,
                                     INTS(side, side), NULL);
        tensors[i]->operand.as_dtype = COMPLEX128;
        test_fill(tensors[i], 1 / (double)side, 1e-7);
    }
    if (test_chance(rng, 40)) {
        tensors[count - 1]->dl.dtype = tensors[count]->dl.dtype;
        tensors[count - 1]->dl.data = tensors[count]->dl.data;
    }
    return count;
}

START_TEST(a_network_that_fails_leaves_its_output_untouched) {
    ASSERT_REFUSED(tenon_session_trim(NULL), TENON_ERROR_ARGUMENT, "NULL"); /* makes its buffer */
    for (int round = 0; round < test_rounds(6); round++) {
        const unsigned long long seed = test_seed(_i, round);
        test_rng rng = {seed};
        test_tensor *tensors[MOST_INPUTS + 1];
        const tenon_operand *inputs[MOST_INPUTS];
        const tenon_einsum_spec spec = {
            .size = sizeof spec, .count = draw_chain(&rng, tensors), .inputs = inputs};
        for (int i = 0; i < spec.count; i++)
            inputs[i] = &tensors[i]->operand;
        const test_tensor *out = tensors[spec.count];
        void *before = memcpy(test_allocate(out->span_bytes, 1), out->span, out->span_bytes);
        tenon_status status = TENON_ERROR_MEMORY;
        int request = 0;
        for (; status; request++) {
            tenon_session *session = test_session(2, NULL, NULL);
            shortage_begin(request, true);
            status = tenon_einsum(session, REAL(2), &spec, REAL(3), &out->operand, NULL);
            shortage_end();
            tenon_session_destroy(session);
            const bool untouched = memcmp(before, out->span, out->span_bytes) == 0;
            ck_assert_msg(status == (untouched ? TENON_ERROR_MEMORY : TENON_OK) &&
                              shortage_all_returned(),
                          "seed %llu, request %d: status %d", seed, request, status);
        }
        ck_assert_int_gt(request, 2);
        free(before);
        for (int i = 0; i <= spec.count; i++)
            test_tensor_free(tensors[i]);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("faults in networks");
    test_add_seeded(suite, a_network_that_fails_leaves_its_output_untouched, 4);
    return suite;
}
