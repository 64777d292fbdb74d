/* Gives a problem its data, runs it and compares the outcome. */
#include "support/trial.h"

#include "support/reference.h"
#include "support/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Repeated, the canary is a small fraction in either precision, so adding to it changes it. */
enum { NAN_BYTE = 0xff, CANARY_BYTE = 0x3e };

static bool is_zero(tenon_scalar x) {
    return x.re == 0 && x.im == 0;
}

static int64_t terms_per_sum(const test_trial *trial) {
    int64_t terms = 1, outputs = test_count(trial->tensors[TEST_D]);
    for (int i = 0; i < trial->problem.labels; i++)
        terms *= trial->problem.extents[i];
    return outputs ? terms / outputs : 0;
}

static test_tensor *place(const test_view *view, const test_tensor *output) {
    test_tensor *t = NULL;
    if (output && view->is_output) {
        t = test_tensor_describe(view->dtype, "", NULL, NULL);
        t->dl = output->dl;
        memcpy(t->shape, view->shape, sizeof t->shape);
        memcpy(t->strides, view->strides, sizeof t->strides);
    } else {
        t = test_tensor_place(view->dtype, view->rank, view->shape, view->strides, view->low,
                              (size_t)view->margin * test_part_bytes(view->dtype));
    }
    if (t->memory) {
        memset(t->memory, output ? NAN_BYTE : CANARY_BYTE, t->memory_bytes);
        t->dl.data = (char *)t->dl.data - view->byte_offset;
        t->dl.byte_offset = (uint64_t)view->byte_offset;
    }
    memcpy(t->labels, view->labels, sizeof t->labels);
    t->operand.flags = (view->conjugate ? TENON_CONJUGATE : 0) | (output ? TENON_READ_ONLY : 0);
    return t;
}

static bool may_read(const test_problem *p, int operand) {
    const test_view *c = &p->views[TEST_C];
    if (operand != TEST_D)
        return !is_zero(operand == TEST_C ? p->beta : p->alpha);
    return (!is_zero(p->beta) && (!c->present || c->is_output)) ||
           (!is_zero(p->alpha) && p->views[TEST_A].is_output);
}

/* Never 0, so that a lost term shows. Beside Inf all are positive, or the grouping of a sum would
 * decide between Inf and NaN. */
static double draw_part(test_rng *rng, test_data data, int64_t largest) {
    if (data == TEST_FRACTIONS)
        return (double)(test_bits(rng) >> 11) * 0x1p-52 - 1;
    double magnitude = (double)test_between(rng, 1, largest);
    return data == TEST_NONFINITE || test_chance(rng, 50) ? magnitude : -magnitude;
}

/* What a complex product makes of Inf depends on its formula, so such a factor gets only NaN. */
static void plant_nonfinite(test_rng *rng, const test_trial *trial, int operand) {
    test_tensor *t = trial->tensors[operand];
    bool only_scaled = operand >= TEST_C || (!trial->tensors[TEST_B] && terms_per_sum(trial) == 1);
    bool inf_allowed = t->dl.dtype.code != kDLComplex || only_scaled;
    int64_t count = test_count(t);
    for (int i = 0; i < 3 && count > 0 && test_chance(rng, 60); i++) {
        int64_t element = test_chance(rng, 30) ? count - 1 : test_between(rng, 0, count - 1);
        bool inf = inf_allowed && test_chance(rng, 70);
        test_set(t, element, inf ? (tenon_scalar){INFINITY, 1} : (tenon_scalar){NAN, NAN});
    }
}

static void fill_numbers(test_rng *rng, const test_trial *trial, int operand) {
    test_tensor *t = trial->tensors[operand];
    bool readable = may_read(&trial->problem, operand);
    /* Keeps 2 * largest^2 * terms * (|alpha.re| + |alpha.im|) below 2^24. */
    int64_t largest = terms_per_sum(trial) > 150000 ? 1 : 3;
    for (int64_t i = 0, count = test_count(t); i < count; i++) {
        double re = readable ? draw_part(rng, trial->data, largest) : NAN;
        double im = readable ? draw_part(rng, trial->data, largest) : NAN;
        test_set(t, i, (tenon_scalar){re, im});
    }
    if (trial->data == TEST_NONFINITE)
        plant_nonfinite(rng, trial, operand);
}

/* A quarter of the parts get an exponent of all ones: quiet and signalling NaNs. */
static void fill_bits(test_rng *rng, test_tensor *t) {
    static const uint64_t exponents[] = {[2] = 0x7c00, [4] = 0x7f800000, [8] = 0x7ffULL << 52};
    size_t part = test_part_bytes(t->dl.dtype);
    for (size_t at = 0; at < t->span_bytes; at += part) {
        uint64_t bits = test_bits(rng);
        bits |= test_chance(rng, 25) ? exponents[part] : 0;
        memcpy(t->span + at, &bits, part);
    }
}

static unsigned char *image_of(const test_tensor *t) {
    unsigned char *image = test_allocate(t->memory_bytes, 1);
    return t->memory ? memcpy(image, t->memory, t->memory_bytes) : image;
}

static void write_reference(const test_trial *trial) {
    test_tensor *d = trial->tensors[TEST_D];
    int64_t count = test_count(d);
    if (trial->data == TEST_RAW_BITS) {
        for (int64_t i = 0; i < count; i++)
            memcpy(test_address(d, i), test_address(trial->tensors[TEST_A], i),
                   d->dl.dtype.bits / 8U);
        return;
    }
    tenon_scalar *result = test_reference(&trial->problem, trial->tensors);
    for (int64_t i = 0; i < count; i++)
        test_set(d, i, result[i]);
    free(result);
}

test_trial *test_trial_new(const test_problem *problem, test_data data) {
    test_trial *trial = test_allocate(1, sizeof *trial);
    trial->problem = *problem;
    trial->data = data;
    if (data == TEST_FRACTIONS && problem->call != TEST_COPY) {
        /* A factor of 1 stays, since it may have a path of its own. */
        tenon_scalar *scalars[] = {&trial->problem.alpha, &trial->problem.beta};
        for (int i = 0; i < COUNT(scalars); i++)
            *scalars[i] = test_multiply(*scalars[i], REAL(scalars[i]->re == 1 ? 1 : 0.37));
    }
    test_tensor *d = trial->tensors[TEST_D] = place(&problem->views[TEST_D], NULL);
    trial->tensors[TEST_A] = place(&problem->views[TEST_A], d);
    for (int i = TEST_B; i < TEST_D; i++)
        trial->tensors[i] = problem->views[i].present ? place(&problem->views[i], d) : NULL;

    test_rng rng = {problem->seed << 32};
    if (data == TEST_RAW_BITS)
        fill_bits(&rng, trial->tensors[TEST_A]);
    for (int i = 0; i < TEST_OPERANDS && data != TEST_RAW_BITS; i++)
        if (trial->tensors[i] && trial->tensors[i]->memory)
            fill_numbers(&rng, trial, i);

    trial->before = image_of(d);
    if (data != TEST_FRACTIONS)
        write_reference(trial);
    trial->expected = image_of(d);
    return trial;
}

void test_trial_free(test_trial *trial) {
    for (int i = 0; i < TEST_OPERANDS; i++)
        test_tensor_free(trial->tensors[i]);
    free(trial->before);
    free(trial->expected);
    free(trial);
}

const tenon_operand *test_trial_operand(const test_trial *trial, int operand) {
    return trial->tensors[operand] ? &trial->tensors[operand]->operand : NULL;
}

void test_trial_reset(test_trial *trial, tenon_session *session) {
    test_tensor *d = trial->tensors[TEST_D];
    if (d->memory)
        memcpy(d->memory, trial->before, d->memory_bytes);
    test_report_on(&trial->problem, session);
}

void test_trial_run(test_trial *trial, tenon_session *session, const tenon_call_options *options) {
    const test_problem *p = &trial->problem;
    const tenon_operand *a = test_trial_operand(trial, TEST_A);
    const tenon_operand *d = test_trial_operand(trial, TEST_D);
    test_trial_reset(trial, session);
    tenon_status status = TENON_OK;
    if (p->call == TEST_COPY)
        status = tenon_copy(session, a, d, options);
    else if (p->call == TEST_AXPBY)
        status = tenon_axpby(session, p->alpha, a, p->beta, d, options);
    else
        status = tenon_contract(session, p->alpha, a, test_trial_operand(trial, TEST_B), p->beta,
                                test_trial_operand(trial, TEST_C), d, options);
    if (status != TENON_OK)
        ck_abort_msg("refused: %s%s", tenon_last_error(), test_report());
}

void test_trial_expect_output(test_trial *trial, const test_trial *source) {
    const test_tensor *d = trial->tensors[TEST_D];
    if (d->memory)
        memcpy(trial->expected + (d->span - d->memory), source->tensors[TEST_D]->span,
               d->span_bytes);
}

static bool same_value(double x, double y) {
    return x == y || (isnan(x) && isnan(y));
}

/* The offset of the first part that differs in value, or `bytes`. The sign of a zero and the
 * payload of a NaN are not the reference's to say. */
static size_t first_other_value(const void *x, const void *y, size_t bytes, size_t part) {
    size_t i = 0, count = bytes / part;
    if (part == sizeof(float))
        while (i < count && same_value(((const float *)x)[i], ((const float *)y)[i]))
            i++;
    else
        while (i < count && same_value(((const double *)x)[i], ((const double *)y)[i]))
            i++;
    return i * part;
}

static void fail_at(const test_trial *trial, size_t offset) {
    const test_tensor *d = trial->tensors[TEST_D];
    const unsigned char *origin = (unsigned char *)d->dl.data + d->dl.byte_offset;
    int64_t width = d->dl.dtype.bits / 8, byte = d->memory + offset - origin;
    for (int64_t i = 0, count = test_count(d); i < count; i++) {
        int64_t at = (unsigned char *)test_address(d, i) - origin;
        if (byte < at || byte >= at + width)
            continue;
        if (trial->data == TEST_RAW_BITS)
            ck_abort_msg("wrong bits at offset %" PRId64 " of D%s", at / width, test_report());
        tenon_scalar got = test_get(d, i);
        tenon_scalar want = test_load(d->dl.dtype, trial->expected + (origin + at - d->memory));
        ck_abort_msg("D has %.17g%+.17gi at offset %" PRId64 ", not %.17g%+.17gi%s", got.re, got.im,
                     at / width, want.re, want.im, test_report());
    }
    ck_abort_msg("byte %" PRId64 " from D's origin is not D's, but was written%s", byte,
                 test_report());
}

void test_trial_verify(const test_trial *trial) {
    const test_tensor *d = trial->tensors[TEST_D];
    if (!d->memory || memcmp(d->memory, trial->expected, d->memory_bytes) == 0)
        return;
    size_t offset = 0;
    if (trial->data == TEST_INTEGERS || trial->data == TEST_NONFINITE)
        offset = first_other_value(d->memory, trial->expected, d->memory_bytes,
                                   test_part_bytes(d->dl.dtype));
    else
        while (d->memory[offset] == trial->expected[offset])
            offset++;
    if (offset < d->memory_bytes)
        fail_at(trial, offset);
}

void test_check_problem(const test_problem *problem, test_data data,
                        const test_sessions *sessions) {
    test_trial *trial = test_trial_new(problem, data);
    for (int i = 0; i < sessions->count; i++) {
        test_trial_run(trial, sessions->at[i], NULL);
        test_trial_verify(trial);
    }
    test_trial_free(trial);
}
