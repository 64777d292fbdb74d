/* libtenon_tapp.so, against the loop nest that defines a product. */
#include "support/random.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>
#include <tapp.h>

enum { A, B, C, D, TENSORS, LABELS = 5, BATCHES = 2 };

#define ASSERT_EXPLAINED(call, text) assert_explained((call), (text), __LINE__)

static void assert_explained(TAPP_error error, const char *text, int line) {
    char message[600];
    const size_t length = TAPP_explain_error(error, sizeof message, message);
    ck_assert_msg(!TAPP_check_success(error) && strstr(message, text), "line %d: %s", line,
                  message);
    ck_assert_uint_eq(length, strlen(message));
    ck_assert_uint_eq(length, TAPP_explain_error(error, 0, NULL));
}

typedef struct trial {
    int64_t extent[LABELS];
    TAPP_datatype type[TENSORS];
    TAPP_element_op op[TENSORS];
    test_tensor *tensor[BATCHES][TENSORS];
    TAPP_tensor_info info[TENSORS];
} trial;

static tenon_scalar draw_value(test_rng *rng, TAPP_datatype type) {
    return (tenon_scalar){(double)test_between(rng, -2, 2),
                          type >= TAPP_C32 ? (double)test_between(rng, -2, 2) : 0};
}

/* Labels may repeat in any tensor; C has those of D. Strides have any order, sign and gap. */
static void draw_tensor(test_rng *rng, trial *t, int which, const char *labels) {
    const int rank = (int)strlen(labels);
    int64_t shape[LABELS], strides[LABELS], stride = 1;
    int order[LABELS];
    test_shuffle(rng, rank, order);
    for (int i = 0; i < rank; i++) {
        shape[order[i]] = t->extent[labels[order[i]] - 'a'];
        strides[order[i]] = test_chance(rng, 25) ? -stride : stride;
        stride = stride * shape[order[i]] + test_between(rng, 0, 1);
    }
    for (int batch = 0; batch < BATCHES; batch++) {
        test_tensor *x = t->tensor[batch][which] =
            test_tensor_new(test_dtypes[t->type[which]], labels, shape, strides);
        for (int64_t i = 0; i < test_count(x); i++)
            test_set(x, i, draw_value(rng, t->type[which]));
    }
    ck_assert_int_eq(TAPP_create_tensor_info(&t->info[which], t->type[which], rank, shape, strides),
                     0);
}

static void draw_trial(test_rng *rng, trial *t) {
    const bool mixed = test_chance(rng, 50);
    char labels[LABELS + 1] = "";
    for (int i = 0; i < LABELS; i++)
        t->extent[i] = test_between(rng, 1, 4);
    for (int i = 0; i < TENSORS; i++) {
        t->type[i] = mixed || i == 0 ? (int)test_between(rng, TAPP_F32, TAPP_C64) : t->type[0];
        t->op[i] = (int)test_between(rng, TAPP_IDENTITY, TAPP_CONJUGATE);
        const int64_t rank = test_between(rng, 0, 4);
        for (int axis = 0; i != D && axis <= rank; axis++)
            labels[axis] = (char)(axis < rank ? 'a' + test_between(rng, 0, LABELS - 1) : 0);
        draw_tensor(rng, t, i, labels);
    }
}

static double complex as_complex(tenon_scalar x, TAPP_element_op op) {
    return x.re + (op == TAPP_CONJUGATE ? -x.im : x.im) * I;
}

static int64_t element_at(const test_tensor *x, const int64_t *index) {
    int64_t element = 0;
    for (int axis = 0; axis < x->dl.ndim; axis++)
        element = element * x->shape[axis] + index[x->labels[axis] - 'a'];
    return element;
}

/* What D should become. Elements off its diagonals stay as they are. */
static double complex *reference(const trial *t, test_tensor *const x[TENSORS], tenon_scalar alpha,
                                 tenon_scalar beta) {
    int64_t extent[LABELS] = {1, 1, 1, 1, 1}, index[LABELS], terms = 1;
    for (int i = 0; i < TENSORS; i++)
        for (int axis = 0; axis < x[i]->dl.ndim; axis++)
            extent[x[i]->labels[axis] - 'a'] = x[i]->shape[axis];
    for (int label = 0; label < LABELS; label++)
        terms *= extent[label];
    double complex *d = test_allocate((size_t)test_count(x[D]), sizeof *d);
    bool *started = test_allocate((size_t)test_count(x[D]), sizeof *started);
    for (int64_t term = 0; term < terms; term++) {
        double complex value[D];
        for (int64_t label = 0, rest = term; label < LABELS; rest /= extent[label++])
            index[label] = rest % extent[label];
        for (int i = 0; i < D; i++)
            value[i] = as_complex(test_get(x[i], element_at(x[i], index)), t->op[i]);
        const int64_t at = element_at(x[D], index);
        d[at] += as_complex(alpha, 0) * value[A] * value[B] +
                 (started[at] ? 0 : as_complex(beta, 0) * value[C]);
        started[at] = true;
    }
    for (int64_t i = 0; i < test_count(x[D]); i++) {
        const tenon_scalar sum = {creal(d[i]), t->type[D] >= TAPP_C32 ? cimag(d[i]) : 0};
        d[i] = started[i] ? as_complex(sum, t->op[D]) : as_complex(test_get(x[D], i), 0);
    }
    free(started);
    return d;
}

static void *data_of(const test_tensor *x) {
    return (char *)x->dl.data + x->dl.byte_offset;
}

START_TEST(random_products_match_the_loop_nest) {
    for (int round = 0; round < test_rounds(1500); round++) {
        const unsigned long long seed = test_seed(_i, round);
        test_rng rng = {seed};
        trial t;
        draw_trial(&rng, &t);
        test_tensor **x = t.tensor[0];
        TAPP_tensor_product plan;
        ck_assert_int_eq(TAPP_create_tensor_product(&plan, 0, t.op[A], t.info[A], x[A]->labels,
                                                    t.op[B], t.info[B], x[B]->labels, t.op[C],
                                                    t.info[C], x[C]->labels, t.op[D], t.info[D],
                                                    x[D]->labels, (int)test_between(&rng, -1, 1)),
                         0);
        const tenon_scalar alpha = draw_value(&rng, t.type[D]), beta = draw_value(&rng, t.type[D]);
        double scalars[2][2];
        test_store(x[D]->dl.dtype, scalars[0], alpha);
        test_store(x[D]->dl.dtype, scalars[1], beta);
        double complex *expected[BATCHES];
        const void *inputs[D][BATCHES];
        void *outputs[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++) {
            expected[batch] = reference(&t, t.tensor[batch], alpha, beta);
            for (int i = 0; i < D; i++)
                inputs[i][batch] = data_of(t.tensor[batch][i]);
            outputs[batch] = data_of(t.tensor[batch][D]);
        }
        const void **c = beta.re == 0 && beta.im == 0 ? NULL : inputs[C];
        ck_assert_int_eq(TAPP_execute_batched_product(plan, 0, NULL, BATCHES, scalars[0], inputs[A],
                                                      inputs[B], scalars[1], c, outputs),
                         0);
        for (int batch = 0; batch < BATCHES; batch++) {
            for (int64_t i = 0; i < test_count(x[D]); i++)
                if (as_complex(test_get(t.tensor[batch][D], i), 0) != expected[batch][i])
                    ck_abort_msg("seed %llu: element %lld is wrong", seed, (long long)i);
            free(expected[batch]);
        }
        for (int i = 0; i < BATCHES * TENSORS; i++)
            test_tensor_free(t.tensor[i / TENSORS][i % TENSORS]);
        for (int i = 0; i < TENSORS; i++)
            TAPP_destroy_tensor_info(t.info[i]);
        TAPP_destroy_tensor_product(plan);
    }
}
END_TEST

static TAPP_tensor_info vector(TAPP_datatype type, int64_t extent, int64_t stride) {
    TAPP_tensor_info info;
    ck_assert_int_eq(TAPP_create_tensor_info(&info, type, 1, &extent, &stride), 0);
    return info;
}

/* D = A*B + C, element by element, with C laid out as D. The infos go before the plan is used. */
static TAPP_error create(TAPP_tensor_product *plan, TAPP_tensor_info a, TAPP_element_op op,
                         TAPP_tensor_info d, TAPP_prectype precision) {
    const int64_t *i = INTS('i');
    const TAPP_error error =
        TAPP_create_tensor_product(plan, 0x5EED, op, a, i, 0, a, i, 0, d, i, 0, d, i, precision);
    TAPP_destroy_tensor_info(a);
    TAPP_destroy_tensor_info(d);
    return error;
}

START_TEST(a_careless_program_gets_its_result) {
    TAPP_handle handle;
    TAPP_executor executor;
    TAPP_status status;
    TAPP_tensor_product plan;
    ck_assert_int_eq(TAPP_create_handle(&handle) | TAPP_create_executor(&executor), 0);
    ck_assert_int_eq(
        create(&plan, vector(TAPP_F32, 2, 1), 0, vector(TAPP_F64, 2, 1), TAPP_DEFAULT_PREC), 0);
    ck_assert_int_eq(TAPP_destroy_handle(handle), 0);
    const float a[] = {3, 4097};
    double d[] = {10, 20}, one = 1;
    ck_assert_int_eq(TAPP_execute_product(plan, executor, &status, &one, a, a, &one, d, d), 0);
    ck_assert(d[0] == 19 && d[1] == 4097.0 * 4097 + 20); /* which float32 cannot hold */
    ck_assert_int_eq(TAPP_destroy_status(status) | TAPP_destroy_executor(executor) |
                         TAPP_destroy_tensor_product(plan),
                     0);
}
END_TEST

/* 2*A*A + 0.5*D, for an A of 3 and -1, and a D of 4 and 8. */
START_TEST(half_precision_goes_with_scalars_of_its_own_type) {
    static const struct {
        TAPP_datatype type;
        TAPP_prectype precision;
        uint16_t alpha, beta, a[2], d[2], expected[2];
    } cases[] = {{TAPP_F16,
                  TAPP_F16F16_ACCUM_F32,
                  0x4000,
                  0x3800,
                  {0x4200, 0xbc00},
                  {0x4400, 0x4800},
                  {0x4d00, 0x4600}},
                 {TAPP_BF16,
                  TAPP_DEFAULT_PREC,
                  0x4000,
                  0x3f00,
                  {0x4040, 0xbf80},
                  {0x4080, 0x4100},
                  {0x41a0, 0x40c0}}};
    for (int i = 0; i < COUNT(cases); i++) {
        TAPP_tensor_product plan;
        uint16_t d[] = {cases[i].d[0], cases[i].d[1]};
        ck_assert_int_eq(create(&plan, vector(cases[i].type, 2, 1), 0, vector(cases[i].type, 2, 1),
                                cases[i].precision),
                         0);
        ck_assert_int_eq(TAPP_execute_product(plan, 0, NULL, &cases[i].alpha, cases[i].a,
                                              cases[i].a, &cases[i].beta, d, d),
                         0);
        ck_assert_mem_eq(d, cases[i].expected, sizeof d);
        TAPP_destroy_tensor_product(plan);
    }
}
END_TEST

START_TEST(an_info_can_be_changed_and_read) {
    TAPP_tensor_info info = vector(TAPP_F16, 5, 2);
    int64_t extents[2], strides[2];
    ck_assert_int_eq(TAPP_set_nmodes(info, 2) | TAPP_set_strides(info, INTS(1, 9)), 0);
    ASSERT_EXPLAINED(TAPP_set_extents(info, INTS(3, -1)), "mode 1 has the negative extent -1");
    ASSERT_EXPLAINED(TAPP_set_nmodes(info, 65), "the number of modes is 65");
    TAPP_get_extents(info, extents);
    TAPP_get_strides(info, strides);
    ck_assert(TAPP_get_nmodes(info) == 2 && extents[0] == 5 && extents[1] == 1 && strides[1] == 9);
    TAPP_destroy_tensor_info(info);
}
END_TEST

START_TEST(a_product_follows_its_infos_and_outlives_them) {
    const double x[] = {1, 2, 3, 4}, one = 1, zero = 0;
    const int64_t *i = INTS('i');
    double dot = 0;
    TAPP_tensor_info left = 0, right = 0, scalar = 0;
    TAPP_tensor_product plan = 0;
    ck_assert_int_eq(TAPP_create_tensor_info(&left, TAPP_F64, 1, INTS(4), INTS(1)) |
                         TAPP_create_tensor_info(&right, TAPP_F64, 1, INTS(4), INTS(1)) |
                         TAPP_create_tensor_info(&scalar, TAPP_F64, 0, NULL, NULL),
                     0);
    ck_assert_int_eq(TAPP_create_tensor_product(&plan, 0, 0, left, i, 0, right, i, 0, scalar, NULL,
                                                0, scalar, NULL, TAPP_DEFAULT_PREC),
                     0);
#define EXECUTE() TAPP_execute_product(plan, 0, NULL, &one, x, x, &zero, NULL, &dot)
    ck_assert(!EXECUTE() && dot == 30);
    ck_assert(!TAPP_set_extents(left, INTS(2)) && EXECUTE() == 1 && dot == 30);
    ck_assert(!TAPP_set_extents(right, INTS(2)) && !EXECUTE() && dot == 5);
    ck_assert(!TAPP_set_strides(right, INTS(2)) && !EXECUTE() && dot == 7);
    ck_assert_int_eq(TAPP_set_nmodes(left, 2), 0);
    ASSERT_EXPLAINED(EXECUTE(), "A: it now has 2 modes, but the product has 1 labels");
    ck_assert_int_eq(TAPP_set_nmodes(left, 0), 0);
    TAPP_destroy_tensor_info(left);
    TAPP_destroy_tensor_info(right);
    TAPP_destroy_tensor_info(scalar);
    ck_assert(!EXECUTE() && dot == 4);
#undef EXECUTE
    TAPP_destroy_tensor_product(plan);
}
END_TEST

START_TEST(invalid_products_are_explained_and_write_nothing) {
    TAPP_tensor_product plan;
    TAPP_tensor_info info;
    double a[] = {1, 2}, d[] = {7, 7}, one = 1;
    ASSERT_EXPLAINED(TAPP_create_tensor_info(&info, 9, 0, NULL, NULL), "datatype 9");
    ASSERT_EXPLAINED(create(&plan, info, 0, vector(1, 2, 1), -1),
                     "A: the tensor info was never created");
    ASSERT_EXPLAINED(create(&plan, vector(1, 2, 1), 0, vector(1, 2, 1), 3), "precision 3");
    ASSERT_EXPLAINED(create(&plan, vector(1, 2, 1), 2, vector(1, 2, 1), -1), "element op 2");
    ASSERT_EXPLAINED(create(&plan, vector(1, 3, 1), 0, vector(1, 2, 1), -1), "has extent 3");
    ASSERT_EXPLAINED(create(&plan, vector(1, 2, 1), 0, vector(1, 2, 0), -1), "twice");
    ASSERT_EXPLAINED(TAPP_execute_product(plan, 0, NULL, &one, a, a, &one, d, d), "never created");
    ASSERT_EXPLAINED(TAPP_attr_set(0, 3, a), "key 3");

    ck_assert_int_eq(create(&plan, vector(1, 2, 1), 0, vector(1, 2, 1), -1), 0);
    const void *inputs[] = {a, a}, *c[] = {d, NULL};
    ASSERT_EXPLAINED(TAPP_execute_batched_product(plan, 0, NULL, 2, &one, inputs, inputs, &one, c,
                                                  (void *[]){d, d}),
                     "C of product 1");
    const TAPP_error error = TAPP_execute_product(plan, 0, NULL, NULL, a, a, &one, d, d);
    char cut[6];
    ck_assert_uint_eq(TAPP_explain_error(error, sizeof cut, cut), 5);
    ck_assert_str_eq(cut, "alpha");
    ck_assert(d[0] == 7 && d[1] == 7);
    TAPP_destroy_tensor_product(plan);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("TAPP");
    TCase *tcase = tcase_create("objects and errors");
    test_add_seeded(suite, random_products_match_the_loop_nest, 1);
    tcase_add_test(tcase, a_careless_program_gets_its_result);
    tcase_add_test(tcase, half_precision_goes_with_scalars_of_its_own_type);
    tcase_add_test(tcase, an_info_can_be_changed_and_read);
    tcase_add_test(tcase, a_product_follows_its_infos_and_outlives_them);
    tcase_add_test(tcase, invalid_products_are_explained_and_write_nothing);
    suite_add_tcase(suite, tcase);
    return suite;
}
