/* The first half of drawing a problem: its labels, before any operand has a layout. */
#ifndef TENON_TESTS_SHAPES_H
#define TENON_TESTS_SHAPES_H

#include "support/problem.h"

/* A label's kind is the set of operands that have it. */
enum {
    IN_A = 1 << TEST_A,
    IN_B = 1 << TEST_B,
    IN_D = 1 << TEST_D,
    KIND_M = IN_A | IN_D,
    KIND_N = IN_B | IN_D,
    KIND_K = IN_A | IN_B,
    KIND_BATCH = IN_A | IN_B | IN_D,
    KINDS = 1 << TEST_OPERANDS
};

typedef struct test_shape {
    bool has_b;
    int labels;
    int kinds[TEST_MAX_LABELS];
    int64_t extents[TEST_MAX_LABELS];
    int pace[KINDS]; /* -1 or 1 makes a kind's labels the fastest or slowest in every operand */
} test_shape;

test_shape test_draw_shape(test_rng *rng, test_family family, int element_bytes);

#endif
