/* The bits of a whole network's result do not depend on the budget, the executor or the alignment
 * of pointers. Each is large enough to be cut differently at every budget. */
#include "support/executors.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TERMS = 8 };

static const struct {
    const char *terms[MOST_TERMS]; /* the output, then the inputs */
    int64_t extent;                /* of 'a'; each further label has one more */
} networks[] = {
    {{"ad", "ab", "bc", "cd"}, 230},        {{"efgh", "abcd", "ae", "bf", "cg", "dh"}, 17},
    {{"", "abc", "cde", "efa", "bdf"}, 22}, {{"db", "abc", "a", "cad", "bd", "cc"}, 90},
    {{"ac", "abc", "abc", "b"}, 70}, /* these two are fused */
    {{"bc", "abc", "a", "abc", "ab"}, 70},
};

typedef struct network {
    int count;
    test_tensor *terms[MOST_TERMS];
} network;

/* Each tensor lies `shift` parts of an element from its guard page. */
static network make_network(int which, DLDataType dtype, size_t shift) {
    network n = {0};
    test_rng rng = {(uint64_t)which};
    do {
        const char *labels = networks[which].terms[n.count];
        const int rank = (int)strlen(labels);
        int64_t shape[TENON_MAX_RANK] = {0};
        for (int axis = 0; axis < rank; axis++)
            shape[axis] = networks[which].extent + labels[axis] - 'a';
        test_tensor *t = n.terms[n.count] =
            test_tensor_place(dtype, rank, shape, NULL, false, shift * test_part_bytes(dtype));
        for (int axis = 0; axis < rank; axis++)
            t->labels[axis] = (unsigned char)labels[axis];
        for (int64_t i = 0, count = test_count(t); i < count; i++)
            test_set(t, i,
                     (tenon_scalar){(double)test_between(&rng, -999, 999) / 997,
                                    (double)test_between(&rng, -999, 999) / 997});
    } while (networks[which].terms[++n.count]);
    return n;
}

static const void *run(const network *n, tenon_session *session, int threads,
                       const tenon_call_options *options) {
    const tenon_operand *inputs[MOST_TERMS];
    for (int i = 1; i < n->count; i++)
        inputs[i - 1] = &n->terms[i]->operand;
    const tenon_einsum_spec spec = {.size = sizeof spec, .count = n->count - 1, .inputs = inputs};
    memset(n->terms[0]->span, 0xff, n->terms[0]->span_bytes);
    ASSERT_OK(tenon_session_set_threads(session, threads));
    ASSERT_OK(tenon_einsum(session, REAL(0.3), &spec, REAL(0), &n->terms[0]->operand, options));
    return n->terms[0]->span;
}

START_TEST(a_networks_bits_depend_on_the_problem_alone) {
    /* Each network meets a real and a complex dtype, and each dtype two networks. */
    const int which = _i / 2;
    const DLDataType dtype = test_dtypes[_i % 2 * 2 + (which + _i) % 2];
    network n = make_network(which, dtype, 0), moved = make_network(which, dtype, 3);
    const size_t bytes = n.terms[0]->span_bytes;
    void *expected = test_allocate(bytes, 1);
    test_shuffler host;
    test_shuffler_start(&host, (uint64_t)_i);
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (tenon_session **s = sessions.at; s < sessions.at + sessions.count; s++) {
        memcpy(expected, run(&n, *s, 1, NULL), bytes);
        for (int i = 0; i < TEST_BUDGETS; i++) {
            const int threads = test_budgets[i];
            const tenon_session_info info = test_session_info(*s);
            ck_assert_msg(memcmp(expected, run(&n, *s, threads, NULL), bytes) == 0 &&
                              memcmp(expected, run(&moved, *s, threads, &host.options), bytes) == 0,
                          "isa %s, engine %s, budget %d", info.isa, info.engine, threads);
        }
    }
    ck_assert_uint_gt(host.most_tasks, which ? 7 : 32);
    test_sessions_free(&sessions);
    free(expected);
    for (int i = 0; i < n.count; i++) {
        test_tensor_free(n.terms[i]);
        test_tensor_free(moved.terms[i]);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("same bits of networks");
    TCase *tcase = tcase_create("networks");
    tcase_add_loop_test(tcase, a_networks_bits_depend_on_the_problem_alone, 0, 2 * COUNT(networks));
    suite_add_tcase(suite, tcase);
    return suite;
}
