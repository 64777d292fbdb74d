/* A product of one array with itself, of which half is computed and the rest mirrored. */
#include "session/plan.h"
#include "support/executors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* B has A's layout, with other labels. The extents are for a small round; 'k' is summed. */
static const struct {
    const char *a, *b, *d;
    int64_t shape[3];
} products[] = {
    {"ki", "kj", "ij", {70, 150}},        {"ik", "jk", "ji", {130, 90}},
    {"ki", "kj", "ij", {3000, 50}},       {"bik", "bjk", "ibj", {3, 100, 40}},
    {"kia", "kjb", "ijab", {60, 20, 24}}, {"ik", "jk", "ij", {40, 9000}},
};

typedef struct gram {
    test_tensor *a, *b, *twin, *d; /* `twin` is B in A's memory */
} gram;

static gram draw_gram(test_rng *rng, int which, DLDataType dtype) {
    const char *a = products[which].a, *b = products[which].b, *d = products[which].d;
    int64_t shape[3] = {0}, d_shape[4] = {0};
    for (size_t axis = 0; axis < strlen(a); axis++)
        shape[axis] =
            products[which].shape[axis] + test_between(rng, 0, products[which].shape[axis] / 3);
    for (size_t axis = 0; axis < strlen(d); axis++)
        d_shape[axis] = shape[strchr(a, d[axis]) ? strchr(a, d[axis]) - a : strchr(b, d[axis]) - b];
    const gram g = {test_tensor_new(dtype, a, shape, NULL), test_tensor_new(dtype, b, shape, NULL),
                    test_tensor_describe(dtype, b, shape, NULL),
                    test_tensor_new(dtype, d, d_shape, NULL)};
    for (int64_t i = 0; i < test_count(g.a); i++)
        test_set(
            g.a, i,
            (tenon_scalar){(double)test_between(rng, -2, 2), (double)test_between(rng, -2, 2)});
    memcpy(g.b->span, g.a->span, g.a->span_bytes);
    g.twin->dl.data = g.a->dl.data;
    g.twin->dl.byte_offset = g.a->dl.byte_offset;
    g.a->operand.flags = test_chance(rng, 40) ? TENON_CONJUGATE : 0;
    g.twin->operand.flags = g.b->operand.flags = test_chance(rng, 40) ? TENON_CONJUGATE : 0;
    return g;
}

static void free_gram(const gram *g) {
    test_tensor_free(g->a);
    test_tensor_free(g->b);
    test_tensor_free(g->twin);
    test_tensor_free(g->d);
}

static void run(const gram *g, const tenon_plan *plan, const test_tensor *b, tenon_scalar alpha,
                double beta) {
    test_fill(g->d, beta == 0 ? NAN : 1, 1);
    const void *inputs[] = {test_address(g->a, 0), test_address(b, 0)};
    const tenon_call_options options = {.size = sizeof options, .executor = &test_pthreads};
    ASSERT_OK(tenon_plan_run(plan, alpha, inputs, REAL(beta), test_address(g->d, 0), &options));
}

/* Returns whether half of the work was enough. */
static bool compare(const gram *g, tenon_session *session, tenon_scalar alpha, double beta) {
    const tenon_operand *inputs[] = {&g->a->operand, &g->b->operand};
    const tenon_einsum_spec spec = {.size = sizeof spec, .count = 2, .inputs = inputs};
    tenon_plan *plan;
    ASSERT_OK(tenon_plan_einsum(session, &spec, &g->d->operand, &plan));
    const tn_alternative *before = plan->alternatives;
    run(g, plan, g->b, alpha, beta);
    char *expected = memcpy(test_allocate(g->d->span_bytes, 1), g->d->span, g->d->span_bytes);
    run(g, plan, g->twin, alpha, beta);
    const int64_t bytes = g->d->dl.dtype.bits / 8;
    for (int64_t i = 0; i < test_count(g->d); i++) {
        const tenon_scalar want = test_load(g->d->dl.dtype, expected + i * bytes),
                           got = test_get(g->d, i);
        if (got.re != want.re || got.im != want.im)
            ck_abort_msg("element %lld of %s", (long long)i, test_plan_info(plan).description);
    }
    const tn_alternative *after = plan->alternatives;
    const bool halved = after != before && after->compiled.schedule.main->tiled->half;
    free(expected);
    tenon_plan_destroy(plan);
    return halved;
}

START_TEST(one_array_gives_what_two_equal_ones_do) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    const DLDataType dtype = test_dtypes[_i % TEST_DTYPES];
    for (int round = 0; round < test_rounds(2); round++) {
        test_rng rng = {test_seed(_i, round)};
        const gram g = draw_gram(&rng, _i / TEST_DTYPES, dtype);
        for (int i = 0; i < sessions.count; i++) {
            /* The result is not symmetric with these scalars. */
            ck_assert(!compare(&g, sessions.at[i], REAL(1), 2));
            if (dtype.code == kDLComplex)
                ck_assert(!compare(&g, sessions.at[i], (tenon_scalar){1, 2}, 0));
            compare(&g, sessions.at[i], REAL(-2), 0);
        }
        free_gram(&g);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(each_kind_of_gram_matrix_is_halved) {
    tenon_session *session = test_session(2, NULL, "packed");
    const gram g = draw_gram(&(test_rng){0}, _i, COMPLEX128);
    ck_assert(compare(&g, session, REAL(1), 0));
    free_gram(&g);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("symmetry");
    test_add_seeded(suite, one_array_gives_what_two_equal_ones_do, COUNT(products) * TEST_DTYPES);
    TCase *tcase = tcase_create("coverage");
    tcase_add_loop_test(tcase, each_kind_of_gram_matrix_is_halved, 0, COUNT(products));
    suite_add_tcase(suite, tcase);
    return suite;
}
