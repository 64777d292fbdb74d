/* Executors of the kinds that hosts have. */
#ifndef TENON_TESTS_EXECUTORS_H
#define TENON_TESTS_EXECUTORS_H

#include "support/random.h"

/* The budgets above 1 at which results are compared. */
enum { TEST_BUDGETS = 4 };
extern const int test_budgets[TEST_BUDGETS];

/* Runs the tasks on the calling thread, in a random order. Pass `options` to a call. */
typedef struct test_shuffler {
    test_rng rng;
    uint64_t most_tasks; /* that it was given at once */
    tenon_executor executor;
    tenon_call_options options;
} test_shuffler;

void test_shuffler_start(test_shuffler *shuffler, uint64_t seed);

/* Runs each task on a new pthread, which ThreadSanitizer can follow as it cannot follow libgomp. */
extern const tenon_executor test_pthreads;

#endif
