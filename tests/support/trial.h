/* A problem with its memory and data: run it in any session, and compare the outcome. A failure or
 * a crash prints the seed, the session's settings and the whole problem. */
#ifndef TENON_TESTS_TRIAL_H
#define TENON_TESTS_TRIAL_H

#include "support/problem.h"

typedef enum test_data {
    TEST_INTEGERS,  /* every result is exact, in any order of summation */
    TEST_NONFINITE, /* the same, with a few Inf and NaN */
    TEST_FRACTIONS, /* the order of summation shows in the result; the scalars are fractions too */
    TEST_RAW_BITS   /* for copies: A has any bits, among them NaNs with any payload */
} test_data;

/* Gaps in an input, and whatever the call must not read, hold NaN. Gaps in D hold a canary. */
typedef struct test_trial {
    test_problem problem;
    test_data data;
    test_tensor *tensors[TEST_OPERANDS]; /* NULL if absent */
    unsigned char *before, *expected;    /* images of D's `memory` */
} test_trial;

/* The data depend on the seed, not on where the operands lie. With TEST_FRACTIONS nothing is
 * expected until test_trial_expect_output; otherwise the reference's result is. */
test_trial *test_trial_new(const test_problem *problem, test_data data);
void test_trial_free(test_trial *trial);

const tenon_operand *test_trial_operand(const test_trial *trial, int operand);

/* Restores D, and names the session in what a failure prints. */
void test_trial_reset(test_trial *trial, tenon_session *session);

/* Resets, then makes the problem's call, which must succeed. */
void test_trial_run(test_trial *trial, tenon_session *session, const tenon_call_options *options);

/* From now on, expects the bits that are in the D of `source`, which has the same strides. */
void test_trial_expect_output(test_trial *trial, const test_trial *source);

/* Fails unless D and the memory around it are as expected. */
void test_trial_verify(const test_trial *trial);

/* Runs and verifies a problem in each session. */
void test_check_problem(const test_problem *problem, test_data data, const test_sessions *sessions);

#endif
