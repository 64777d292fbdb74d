/* The two plans of an einsum with its gradients, as a host in C uses them. */
#include "session/fixture.h"

enum { INPUTS = 3 };

static const char *const terms[INPUTS] = {"ij", "jk", "kl"};
static const char *const gradient_of[INPUTS] = {"il,jk,kl->ij", "ij,il,kl->jk", "ij,jk,il->kl"};

static test_tensor *complex_matrix(const char *labels, int64_t rows, int64_t columns) {
    test_tensor *t = keep(test_tensor_new(COMPLEX128, labels, INTS(rows, columns), NULL));
    for (int64_t i = 0; i < test_count(t); i++)
        test_set(t, i, (tenon_scalar){(double)(i % 5) - 2, (double)(i % 3)});
    return t;
}

static void assert_einsum(const test_tensor *t, const tenon_einsum_spec *spec) {
    double norm = 1;
    ASSERT_OK(tenon_einsum(session, REAL(1), spec, REAL(-1), &t->operand, NULL));
    ASSERT_OK(tenon_norm_squared(session, &t->operand, &norm, NULL));
    ck_assert_double_eq(norm, 0);
}

/* The loop runs over the sets of gradients, the conventions, and with and without a tape. */
START_TEST(each_gradient_is_the_einsum_of_the_others_and_the_cotangent) {
    const bool adjoint = _i & 8, has_tape = _i & 16;
    const int64_t *extents = INTS(37, 5, 41, 6);
    test_tensor *in[INPUTS], *found[INPUTS];
    const tenon_operand *gradients[INPUTS];
    void *outputs[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        in[i] = complex_matrix(terms[i], extents[i], extents[i + 1]);
        found[i] = complex_matrix(terms[i], extents[i], extents[i + 1]);
        gradients[i] = _i >> i & 1 ? &found[i]->operand : NULL;
        outputs[i] = gradients[i] ? found[i]->dl.data : NULL;
    }
    test_tensor *value = complex_matrix("il", 37, 6), *cotangent = complex_matrix("il", 37, 6);
    tenon_einsum_spec *spec = SPEC(NULL, &in[0]->operand, &in[1]->operand, &in[2]->operand);
    spec->flags = adjoint ? TENON_ADJOINT : 0;
    tenon_plan *forward = NULL, *backward = NULL;
    ASSERT_OK(tenon_plan_gradients(session, spec, &value->operand, gradients,
                                   has_tape ? &forward : NULL, &backward, NULL));
    spec->flags = 0;
    const int64_t tape_bytes = (int64_t)test_plan_info(backward).tape_bytes;
    void *tape =
        keep(test_tensor_new(COMPLEX128, "t", INTS((tape_bytes + 15) / 16), NULL))->dl.data;
    const void *inputs[] = {in[0]->dl.data, in[1]->dl.data, in[2]->dl.data, cotangent->dl.data,
                            tape};
    if (has_tape) {
        void *const results[] = {value->dl.data, tape};
        ASSERT_OK(tenon_plan_run_all(forward, REAL(1), inputs, REAL(0), results, NULL));
        assert_einsum(value, spec);
        tenon_plan_destroy(forward);
    }
    ASSERT_OK(tenon_plan_run_all(backward, REAL(1), inputs, REAL(0), outputs, NULL));
    tenon_plan_destroy(backward);
    for (int i = 0; i < INPUTS; i++)
        in[i]->operand.flags = adjoint ? TENON_CONJUGATE : 0;
    for (int i = 0; i < INPUTS; i++) {
        const tenon_operand *factors[] = {&in[0]->operand, &in[1]->operand, &in[2]->operand};
        factors[i] = &cotangent->operand;
        if (gradients[i])
            assert_einsum(found[i], SPEC(gradient_of[i], factors[0], factors[1], factors[2]));
    }
}
END_TEST

START_TEST(misuse_is_refused) {
    test_tensor *x = filled("i", INTS(3), 1, 0), *y = filled("i", INTS(3), 7, 0);
    const tenon_operand *gradient = &filled("i", INTS(4), 0, 0)->operand;
    const tenon_einsum_spec *spec = SPEC("i,i", &x->operand, &x->operand);
    const tenon_operand *out = &filled("", NULL, 1, 0)->operand;
    tenon_plan *plan = NULL;
    ASSERT_REFUSED(
        tenon_plan_gradients(session, spec, out, OPERANDS(NULL, gradient), NULL, &plan, NULL),
        TENON_ERROR_SHAPE, "gradient 1: axis 0 has extent 4, but that of its input is 3");
    ASSERT_REFUSED(tenon_plan_gradients(session, spec, out, NULL, NULL, &plan, NULL),
                   TENON_ERROR_ARGUMENT, "NULL");
    ASSERT_OK(tenon_plan_gradients(session, spec, out, OPERANDS(&y->operand, &y->operand), NULL,
                                   &plan, NULL));
    const double one = 1;
    const void *inputs[] = {x->dl.data, x->dl.data, &one, NULL};
    void *const twice[] = {y->dl.data, y->dl.data};
    ASSERT_REFUSED(tenon_plan_run_all(plan, REAL(1), inputs, REAL(0), twice, NULL),
                   TENON_ERROR_OUTPUT, "output 1");
    ASSERT_REFUSED(tenon_plan_run_all(plan, REAL(2), inputs, REAL(0), twice, NULL),
                   TENON_ERROR_UNSUPPORTED, "alpha");
    ASSERT_REFUSED(tenon_plan_run(plan, REAL(1), inputs, REAL(0), y->dl.data, NULL),
                   TENON_ERROR_ARGUMENT, "plan_run_all");
    ASSERT_FILLED(y, 7, 0);
    tenon_plan_destroy(plan);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("gradients");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, each_gradient_is_the_einsum_of_the_others_and_the_cotangent, 0, 32);
    tcase_add_test(all, misuse_is_refused);
    return suite;
}
