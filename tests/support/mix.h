/* A stream of varied calls that check their own results, for tests of many threads and long runs.
 * It asserts nothing on success, so any number of threads may use it without meeting in Check. */
#ifndef TENON_TESTS_MIX_H
#define TENON_TESTS_MIX_H

#include "support/random.h"

/* One product, network, transposition in place or materialization, with extents from 1 to
 * `largest`. False if it fails or its result is wrong. */
bool test_mixed_call(tenon_session *session, test_rng *rng, int64_t largest);

#endif
