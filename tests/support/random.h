/* Seeded tests. TENON_TEST_SEED=N replays the one seed that a failure printed, and
 * TENON_TEST_SCALE=X multiplies the number of rounds. */
#ifndef TENON_TESTS_RANDOM_H
#define TENON_TESTS_RANDOM_H

#include "support/support.h"

typedef struct test_rng {
    uint64_t state;
} test_rng;

uint64_t test_bits(test_rng *rng);
int64_t test_between(test_rng *rng, int64_t low, int64_t high); /* both included */
bool test_chance(test_rng *rng, int percent);

/* Like test_between, with each doubling equally likely. `low` is at least 1. */
int64_t test_log_between(test_rng *rng, int64_t low, int64_t high);

/* Fills `order` with a permutation of 0 to count - 1. */
void test_shuffle(test_rng *rng, int count, int *order);

/* Adds a loop test whose `_i` runs over `variants` (under 1000), in a test case of its name. */
void test_add_seeded(Suite *suite, const TTest *test, int variants);

/* How many rounds to run in place of the usual number, and the seed of each. */
int test_rounds(int usual);
uint64_t test_seed(int variant, int round);

#endif
