/* Semirings, exponents, parts and constants, as a C host asks for them. */
#include "session/fixture.h"

#include <fenv.h>
#include <math.h>

enum { N = 19, SLICINGS = 2 };

static const int32_t chain_path[] = {0, 1, 0, 1};
static const tenon_slice chain_slices[] = {{0, 1, 4}, {1, 1, 7}};

/* Small whole numbers, with many ties. */
static test_tensor *matrix(DLDataType dtype, const char *labels, int seed) {
    test_tensor *t = keep(test_tensor_new(dtype, labels, INTS(N, N), NULL));
    for (int i = 0; i < N * N; i++)
        test_set(t, i, REAL((i * i + seed * i) % 13 - 20));
    return t;
}

typedef struct chain {
    test_tensor *of[3], *out;
    const tenon_operand *inputs[3];
    const void *data[3];
    tenon_einsum_spec spec;
} chain;

static void make_chain(DLDataType dtype, bool is_sliced, chain *c) {
    static const char *const labels[] = {"ij", "jk", "kl"};
    for (int i = 0; i < 3; i++) {
        c->of[i] = matrix(dtype, labels[i], i + 1);
        c->inputs[i] = &c->of[i]->operand;
        c->data[i] = c->of[i]->dl.data;
    }
    c->out = matrix(dtype, "il", 0);
    c->spec = (tenon_einsum_spec){.size = sizeof c->spec,
                                  .count = 3,
                                  .inputs = c->inputs,
                                  .path = chain_path,
                                  .path_steps = 2,
                                  .slices = chain_slices,
                                  .slice_count = is_sliced ? 2 : 0};
}

static double element_of(const chain *c, int at) {
    const tenon_semiring semiring = c->spec.semiring;
    double sum = semiring == TENON_MAX_PLUS ? -INFINITY : semiring == TENON_MIN_PLUS ? INFINITY : 0;
    for (int jk = 0; jk < N * N; jk++) {
        const double x = test_get(c->of[0], at / N * N + jk / N).re, y = test_get(c->of[1], jk).re,
                     z = test_get(c->of[2], jk % N * N + at % N).re;
        sum = semiring == TENON_MAX_PLUS   ? fmax(sum, x + y + z)
              : semiring == TENON_MIN_PLUS ? fmin(sum, x + y + z)
                                           : sum + (semiring ? exp(x + y + z) : x * y * z);
    }
    return semiring == TENON_LOG ? log(sum) : sum;
}

static void check_output(const chain *c, double scale) {
    for (int at = 0; at < N * N; at++)
        if (!(fabs(test_get(c->out, at).re * scale / element_of(c, at) - 1) < 1e-6))
            ck_abort_msg("element %d is %g, not %g", at, test_get(c->out, at).re * scale,
                         element_of(c, at));
}

/* Variant `_i` has a slicing, a dtype and a semiring. */
static void make_variant(int variant, chain *c) {
    make_chain(variant / SLICINGS % 2 ? FLOAT64 : FLOAT32, variant % SLICINGS, c);
    c->spec.semiring = TENON_MAX_PLUS + variant / SLICINGS / 2;
}

START_TEST(a_chain_in_a_semiring) {
    chain c;
    make_variant(_i, &c);
    ck_assert_int_eq(feclearexcept(FE_ALL_EXCEPT), 0);
    ASSERT_OK(einsum(&c.spec, c.out));
    ck_assert_int_eq(fetestexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW), 0);
    check_output(&c, 1);
    ck_assert_int_eq(tenon_einsum(session, REAL(2), &c.spec, REAL(0), &c.out->operand, NULL),
                     TENON_ERROR_UNSUPPORTED);
}
END_TEST

/* Each output hands its cotangent on to one element of each input, or shares it out among them. */
START_TEST(its_gradients_add_up_to_the_cotangent) {
    chain c, gradients;
    make_variant(_i, &c);
    make_variant(_i, &gradients);
    tenon_plan *forward, *backward;
    tenon_plan_info info = {.size = sizeof info};
    ASSERT_OK(tenon_plan_gradients(session, &c.spec, &c.out->operand, gradients.inputs, &forward,
                                   &backward, NULL));
    ASSERT_OK(tenon_plan_query(forward, &info));
    void *tape =
        keep(test_tensor_new(FLOAT64, "t", INTS((int64_t)info.tape_bytes / 8), NULL))->dl.data;
    test_fill(gradients.out, -100, 1);
    ASSERT_OK(tenon_plan_run_all(forward, REAL(1), c.data, REAL(0),
                                 (void *[]){c.out->dl.data, tape}, NULL));
    ASSERT_OK(tenon_plan_run_all(
        backward, REAL(1),
        (const void *[]){c.data[0], c.data[1], c.data[2], gradients.out->dl.data, tape}, REAL(0),
        (void *const *)gradients.data, NULL));
    check_output(&c, 1);
    for (int i = 0; i < 3; i++) {
        double total = 0;
        for (int at = 0; at < N * N; at++)
            total += test_get(gradients.of[i], at).re;
        ck_assert_double_eq_tol(total, N * N * 80.0, 0.5);
    }
    tenon_plan_destroy(forward);
    tenon_plan_destroy(backward);
}
END_TEST

START_TEST(an_exponent_holds_what_the_dtype_cannot) {
    chain c, huge;
    make_chain(FLOAT64, _i % SLICINGS, &c);
    make_chain(FLOAT64, _i % SLICINGS, &huge);
    const int power = _i / SLICINGS % 2 ? 1000 : -1000;
    for (int at = 0; at < 3 * N * N; at++)
        test_set(huge.of[at % 3], at / 3, REAL(ldexp(test_get(c.of[at % 3], at / 3).re, power)));
    double exponent;
    const tenon_call_options options = {sizeof options, .exponent = &exponent};
    ASSERT_OK(tenon_einsum(session, REAL(1), &huge.spec, REAL(0), &c.out->operand, &options));
    check_output(&c, pow(10, exponent - 3 * power * log10(2)));
    ck_assert_int_eq(tenon_axpby(session, REAL(1), c.inputs[0], REAL(0), &c.out->operand, &options),
                     TENON_ERROR_UNSUPPORTED);
}
END_TEST

START_TEST(ranges_of_parts_add_up) {
    chain c;
    make_chain(FLOAT64, _i, &c);
    c.spec.least_parts = 6;
    tenon_plan *plan;
    tenon_plan_info info = {.size = sizeof info};
    ASSERT_OK(tenon_plan_einsum(session, &c.spec, &c.out->operand, &plan));
    ASSERT_OK(tenon_plan_query(plan, &info));
    ck_assert_int_ge(info.parts, 6);
    tenon_call_options options = {.size = sizeof options};
    for (; options.first_part < info.parts; options.first_part += options.part_count) {
        options.part_count = info.parts - options.first_part < 4 ? 1 : 4;
        ASSERT_OK(tenon_plan_run(plan, REAL(1), c.data, REAL(options.first_part > 0),
                                 c.out->dl.data, &options));
    }
    check_output(&c, 1);
    ck_assert_int_eq(tenon_plan_run(plan, REAL(1), c.data, REAL(0), c.out->dl.data, &options),
                     TENON_ERROR_INDEX);
    tenon_plan_destroy(plan);
}
END_TEST

/* Variant `_i` has a slicing, and the first of two constants. */
START_TEST(a_plan_keeps_its_constants) {
    chain c, lent;
    make_chain(FLOAT64, _i % SLICINGS, &c);
    make_chain(FLOAT64, _i % SLICINGS, &lent);
    const int32_t first = _i / SLICINGS, variable = first ? 0 : 2;
    lent.spec.constants = (const int32_t[]){first, first + 1};
    lent.spec.constant_count = 2;
    ck_assert_int_eq(einsum(&lent.spec, c.out), TENON_ERROR_UNSUPPORTED);
    tenon_plan *plan;
    tenon_plan_info info = {.size = sizeof info};
    ASSERT_OK(tenon_plan_einsum(session, &lent.spec, &c.out->operand, &plan));
    ASSERT_OK(tenon_plan_query(plan, &info));
    ck_assert_int_eq(info.folded->count, first ? 3 : 2);
    for (int i = 0; i < 3; i++)
        test_fill(lent.of[i], NAN, 0);
    const void *inputs[3] = {NULL};
    inputs[variable] = c.data[variable];
    ASSERT_OK(tenon_plan_run(plan, REAL(1), inputs, REAL(0), c.out->dl.data, NULL));
    check_output(&c, 1);
    tenon_plan_destroy(plan);
    lent.spec.constants = (const int32_t[]){1, 1};
    ck_assert_int_eq(tenon_plan_einsum(session, &lent.spec, &c.out->operand, &plan),
                     TENON_ERROR_ARGUMENT);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("networks");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, a_chain_in_a_semiring, 0, 6 * SLICINGS);
    tcase_add_loop_test(all, its_gradients_add_up_to_the_cotangent, 0, 6 * SLICINGS);
    tcase_add_loop_test(all, an_exponent_holds_what_the_dtype_cannot, 0, 2 * SLICINGS);
    tcase_add_loop_test(all, ranges_of_parts_add_up, 0, SLICINGS);
    tcase_add_loop_test(all, a_plan_keeps_its_constants, 0, 2 * SLICINGS);
    return suite;
}
