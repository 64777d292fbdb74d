/* Einsums of many inputs, through the public calls. */
#include "support/random.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

enum { LABELS = 7, MOST_INPUTS = 16 };

typedef struct network {
    int count;
    int64_t extent[LABELS]; /* of 'a', 'b', ... */
    test_tensor *inputs[MOST_INPUTS], *out;
    const tenon_operand *operands[MOST_INPUTS];
    int32_t path[2 * MOST_INPUTS];
    tenon_einsum_spec spec;
} network;

static void add_input(network *n, test_tensor *input) {
    n->inputs[n->count] = input;
    n->operands[n->count++] = &input->operand;
    n->spec = (tenon_einsum_spec){
        .size = sizeof n->spec, .count = n->count, .inputs = n->operands, .path = n->path};
}

static void free_network(network *n) {
    for (int i = 0; i < n->count; i++)
        test_tensor_free(n->inputs[i]);
    test_tensor_free(n->out);
}

/* Entries of -1, 0 and 1 keep every product exact. */
static test_tensor *draw_tensor(test_rng *rng, const network *n, DLDataType dtype,
                                const char *labels) {
    int64_t shape[LABELS];
    for (size_t axis = 0; axis < strlen(labels); axis++)
        shape[axis] = n->extent[labels[axis] - 'a'];
    test_tensor *t = test_tensor_new(dtype, labels, shape, NULL);
    for (int64_t i = 0; i < test_count(t); i++)
        test_set(t, i,
                 (tenon_scalar){(double)test_between(rng, -1, 1),
                                dtype.code == kDLComplex ? (double)test_between(rng, -1, 1) : 0});
    return t;
}

static void draw_network(test_rng *rng, DLDataType dtype, network *n) {
    const DLDataType real = {kDLFloat, (uint8_t)(8 * test_part_bytes(dtype)), 1};
    char labels[LABELS + 1] = "";
    *n = (network){0};
    for (int i = 0; i < LABELS; i++)
        n->extent[i] = test_chance(rng, 2) ? 0 : test_between(rng, 1, 4);
    for (int64_t left = test_between(rng, 2, MOST_INPUTS - 1); left > 0; left--) {
        const int64_t rank = test_between(rng, 0, 4);
        for (int axis = 0; axis < rank; axis++)
            labels[axis] = (char)('a' + test_between(rng, 0, LABELS - 1));
        labels[rank] = '\0';
        test_tensor *input =
            draw_tensor(rng, n, left > 1 && test_chance(rng, 40) ? real : dtype, labels);
        input->operand.flags = test_chance(rng, 30) ? TENON_CONJUGATE : 0;
        add_input(n, input);
    }
    int order[LABELS];
    const int64_t rank = test_between(rng, 0, 3);
    test_shuffle(rng, LABELS, order);
    for (int axis = 0; axis < rank; axis++)
        labels[axis] = (char)('a' + order[axis]);
    labels[rank] = '\0';
    n->out = draw_tensor(rng, n, dtype, labels);
    n->spec.path_steps = test_chance(rng, 50) ? 0 : test_between(rng, 0, n->count - 1);
    for (int step = 0; step < n->spec.path_steps; step++) {
        int positions[MOST_INPUTS];
        test_shuffle(rng, n->count - step, positions);
        n->path[2 * step] = positions[0];
        n->path[2 * step + 1] = positions[1];
    }
}

static int64_t element_at(const test_tensor *t, const int64_t *index) {
    int64_t element = 0;
    for (int axis = 0; axis < t->dl.ndim; axis++)
        element = element * t->shape[axis] + index[t->labels[axis] - 'a'];
    return element;
}

static double complex value_of(const test_tensor *t, int64_t element) {
    const tenon_scalar x = test_get(t, element);
    return x.re + (t->operand.flags & TENON_CONJUGATE ? -x.im : x.im) * I;
}

/* 2*einsum + 3*out, by one loop over all labels. */
static double complex *reference(const network *n) {
    int64_t extent[LABELS], index[LABELS], terms = 1;
    for (int label = 0; label < LABELS; label++)
        extent[label] = 1;
    for (int i = 0; i <= n->count; i++) {
        const test_tensor *t = i < n->count ? n->inputs[i] : n->out;
        for (int axis = 0; axis < t->dl.ndim; axis++)
            extent[t->labels[axis] - 'a'] = t->shape[axis];
    }
    for (int label = 0; label < LABELS; label++)
        terms *= extent[label];
    double complex *sums = test_allocate((size_t)test_count(n->out) + 1, sizeof *sums);
    for (int64_t i = 0; i < test_count(n->out); i++)
        sums[i] = 3 * value_of(n->out, i);
    for (int64_t term = 0; term < terms; term++) {
        int64_t rest = term;
        for (int label = 0; label < LABELS; rest /= extent[label++])
            index[label] = rest % extent[label];
        double complex product = 2;
        for (int i = 0; i < n->count; i++)
            product *= value_of(n->inputs[i], element_at(n->inputs[i], index));
        sums[element_at(n->out, index)] += product;
    }
    return sums;
}

START_TEST(random_networks_match_one_naive_loop_and_keep_to_their_peak) {
    tenon_session *session = test_session(2, NULL, NULL);
    for (int round = 0; round < test_rounds(150); round++) {
        const unsigned long long seed = test_seed(_i, round);
        test_rng rng = {seed};
        network n;
        draw_network(&rng, test_dtypes[_i], &n);
        double complex *expected = reference(&n);
        tenon_plan *plan = NULL;
        ASSERT_OK(tenon_session_trim(session));
        ASSERT_OK(tenon_plan_einsum(session, &n.spec, &n.out->operand, &plan));
        ASSERT_OK(tenon_einsum(session, REAL(2), &n.spec, REAL(3), &n.out->operand, NULL));
        for (int64_t i = 0; i < test_count(n.out); i++)
            if (value_of(n.out, i) != expected[i])
                ck_abort_msg("seed %llu: element %lld is wrong", seed, (long long)i);
        const tenon_session_info info = test_session_info(session);
        ck_assert_msg(info.bytes_peak <= test_plan_info(plan).scratch_bytes, "seed %llu", seed);
        ck_assert_uint_eq(info.bytes_in_use, 0);
        tenon_plan_destroy(plan);
        free(expected);
        free_network(&n);
    }
    tenon_session_destroy(session);
}
END_TEST

/* Slices of distinct labels, of which at most three leave a remainder. */
static void draw_slices(test_rng *rng, network *n, tenon_slice *slices) {
    bool taken[LABELS] = {false};
    int uneven = 0;
    n->spec.slices = slices;
    for (int64_t left = test_between(rng, 0, LABELS); left > 0; left--) {
        const int input = (int)test_between(rng, 0, n->count - 1);
        const test_tensor *t = n->inputs[input];
        const int axis = t->dl.ndim ? (int)test_between(rng, 0, t->dl.ndim - 1) : -1;
        if (axis < 0 || taken[t->labels[axis] - 'a'])
            continue;
        taken[t->labels[axis] - 'a'] = true;
        const int64_t block = uneven < 3 ? test_between(rng, 1, 3) : 1;
        uneven += t->shape[axis] % block != 0;
        slices[n->spec.slice_count++] = (tenon_slice){input, axis, block};
    }
}

START_TEST(random_slices_and_limits_change_no_value) {
    tenon_session *session = test_session(2, NULL, NULL);
    int sliced = 0;
    for (int round = 0; round < test_rounds(150); round++) {
        const unsigned long long seed = test_seed(_i, round);
        test_rng rng = {seed};
        network n;
        tenon_slice slices[LABELS];
        draw_network(&rng, test_dtypes[_i], &n);
        draw_slices(&rng, &n, slices);
        n.spec.max_elements = test_chance(&rng, 50) ? 0 : (uint64_t)test_between(&rng, 1, 30);
        double complex *expected = reference(&n);
        tenon_plan *plan = NULL;
        ASSERT_OK(tenon_plan_einsum(session, &n.spec, &n.out->operand, &plan));
        ASSERT_OK(tenon_einsum(session, REAL(2), &n.spec, REAL(3), &n.out->operand, NULL));
        for (int64_t i = 0; i < test_count(n.out); i++)
            if (value_of(n.out, i) != expected[i])
                ck_abort_msg("seed %llu: element %lld is wrong", seed, (long long)i);
        const tenon_plan_info info = test_plan_info(plan);
        for (int i = 0; n.spec.max_elements && info.flops > 0 && i < n.count - 2; i++)
            ck_assert_msg(info.steps[i].elements <= (double)n.spec.max_elements, "seed %llu", seed);
        sliced += info.slice_count > 1;
        tenon_plan_destroy(plan);
        free(expected);
        free_network(&n);
    }
    ck_assert(sliced > 0 || test_rounds(150) < 20);
    tenon_session_destroy(session);
}
END_TEST

/* ab,bc,cd,de->ae on square matrices of ones, into sevens. */
static void make_chain(network *n, int64_t side) {
    *n = (network){0};
    for (int i = 0; i < 4; i++) {
        add_input(n, test_tensor_new(FLOAT64, (char[]){(char)('a' + i), (char)('b' + i), 0},
                                     INTS(side, side), NULL));
        test_fill(n->inputs[i], 1, 0);
    }
    n->out = test_tensor_new(FLOAT64, "ae", INTS(side, side), NULL);
    test_fill(n->out, 7, 0);
}

static tenon_status run_chain(tenon_session *session, const network *n,
                              const tenon_call_options *options) {
    return tenon_einsum(session, REAL(1), &n->spec, REAL(0), &n->out->operand, options);
}

static int32_t count_down(void *left) {
    return --*(int *)left == 0;
}

START_TEST(a_cancel_before_any_step_leaves_the_output_and_the_pool_alone) {
    tenon_session *session = test_session(2, NULL, NULL);
    network n;
    make_chain(&n, 5);
    int left = _i;
    const tenon_call_options options = {
        .size = sizeof options, .cancel = count_down, .cancel_context = &left};
    ASSERT_REFUSED(run_chain(session, &n, &options), TENON_ERROR_CANCELLED, "cancelled");
    ASSERT_FILLED(n.out, 7, 0);
    ck_assert_uint_eq(test_session_info(session).bytes_in_use, 0);
    left = 4;
    ASSERT_OK(run_chain(session, &n, &options));
    ASSERT_FILLED(n.out, 125, 0);
    free_network(&n);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_output_may_be_any_input) {
    tenon_session *session = test_session(2, NULL, NULL);
    network n;
    make_chain(&n, 9);
    n.spec.path = (const int32_t[]){0, 1, 0, 2, 0, 1};
    n.spec.path_steps = 3;
    n.out->dl.data = n.inputs[_i]->dl.data;
    ASSERT_OK(run_chain(session, &n, NULL));
    ASSERT_FILLED(n.inputs[_i], 729, 0);
    free_network(&n);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(bad_paths_extents_and_sizes_are_refused_with_their_cause) {
    tenon_session *session = NULL;
    ASSERT_OK(tenon_session_create(
        &(tenon_session_options){.size = sizeof(tenon_session_options), .memory_limit = "1M"},
        &session));
    network n;
    make_chain(&n, 32);
    n.spec.path_steps = 4;
    ASSERT_REFUSED(run_chain(session, &n, NULL), TENON_ERROR_ARGUMENT, "the path has 4 steps");
    n.spec.path_steps = 2;
    n.spec.path = NULL;
    ASSERT_REFUSED(run_chain(session, &n, NULL), TENON_ERROR_ARGUMENT, "the path is NULL");
    n.spec.path = (const int32_t[]){0, 1, 0, 3};
    ASSERT_REFUSED(run_chain(session, &n, NULL), TENON_ERROR_ARGUMENT,
                   "step 1 of the path names position 3, but 3 tensors are left");
    n.spec.path = (const int32_t[]){2, 2, 0, 1};
    ASSERT_REFUSED(run_chain(session, &n, NULL), TENON_ERROR_ARGUMENT, "position 2 twice");
    n.spec.path_steps = 0;
    n.inputs[3]->shape[0] = 31;
    ASSERT_REFUSED(run_chain(session, &n, NULL), TENON_ERROR_SHAPE,
                   "input 3: axis 0 has extent 31, but its label 100 ('d') has extent 32 at axis 1 "
                   "of input 2");
    n.inputs[3]->shape[0] = 32;
    ASSERT_FILLED(n.out, 7, 0);
    ck_assert_uint_eq(test_session_info(session).bytes_peak, 0);
    ASSERT_OK(run_chain(session, &n, NULL));
    free_network(&n);
    tenon_session_destroy(session);
}
END_TEST

/* Every tensor has labels in common with nearly every other. The search must bound its effort, or
 * this takes minutes. */
START_TEST(a_dense_network_of_the_most_inputs_is_refused_without_a_long_search) {
    enum { RANK = 50, ALL_LABELS = 200 };
    static int64_t labels[TENON_MAX_INPUTS][RANK], shape[RANK], strides[RANK];
    static tenon_operand operands[TENON_MAX_INPUTS];
    static const tenon_operand *inputs[TENON_MAX_INPUTS];
    const DLTensor tensor = {NULL, {kDLCPU, 0}, RANK, FLOAT64, shape, strides, 0};
    test_rng rng = {1};
    for (int i = 0; i < TENON_MAX_INPUTS; i++) {
        int order[ALL_LABELS];
        test_shuffle(&rng, ALL_LABELS, order);
        for (int axis = 0; axis < RANK; axis++) {
            labels[i][axis] = order[axis];
            shape[axis] = 2;
        }
        operands[i] =
            (tenon_operand){.size = sizeof *operands, .tensor = &tensor, .labels = labels[i]};
        inputs[i] = &operands[i];
    }
    tenon_session *session = test_session(1, NULL, NULL);
    test_tensor *out = test_tensor_describe(FLOAT64, "", NULL, NULL);
    const tenon_einsum_spec spec = {.size = sizeof spec, .count = COUNT(inputs), .inputs = inputs};
    tenon_plan *plan = NULL;
    ASSERT_REFUSED(tenon_plan_einsum(session, &spec, &out->operand, &plan), TENON_ERROR_MEMORY,
                   "the network needs");
    test_tensor_free(out);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("networks");
    TCase *tcase = tcase_create("a chain of matrices");
    test_add_seeded(suite, random_networks_match_one_naive_loop_and_keep_to_their_peak,
                    TEST_DTYPES);
    test_add_seeded(suite, random_slices_and_limits_change_no_value, TEST_DTYPES);
    tcase_add_loop_test(tcase, a_cancel_before_any_step_leaves_the_output_and_the_pool_alone, 1, 4);
    tcase_add_loop_test(tcase, the_output_may_be_any_input, 0, 4);
    tcase_add_test(tcase, bad_paths_extents_and_sizes_are_refused_with_their_cause);
    suite_add_tcase(suite, tcase);
    TCase *bounded = tcase_create("bounded effort");
    tcase_set_timeout(bounded, 60);
    tcase_add_test(bounded, a_dense_network_of_the_most_inputs_is_refused_without_a_long_search);
    suite_add_tcase(suite, bounded);
    return suite;
}
