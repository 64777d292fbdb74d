/* Random numbers (SplitMix64), and the seeds that a test draws them from. */
#include "support/random.h"

#include <math.h>
#include <stdlib.h>

/* A seed's last three digits are its variant, so that the seed alone is enough for a replay. */
enum { MAX_VARIANTS = 1000 };

uint64_t test_bits(test_rng *rng) {
    rng->state += 0x9e3779b97f4a7c15U;
    uint64_t z = rng->state;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

int64_t test_between(test_rng *rng, int64_t low, int64_t high) {
    return low + (int64_t)(test_bits(rng) % (uint64_t)(high - low + 1));
}

bool test_chance(test_rng *rng, int percent) {
    return test_between(rng, 0, 99) < percent;
}

int64_t test_log_between(test_rng *rng, int64_t low, int64_t high) {
    int doublings = 0;
    while (low << (doublings + 1) < high)
        doublings++;
    int64_t from = low << test_between(rng, 0, doublings);
    return test_between(rng, from, 2 * from < high ? 2 * from : high);
}

void test_shuffle(test_rng *rng, int count, int *order) {
    for (int i = 0; i < count; i++) {
        int64_t j = test_between(rng, 0, i);
        order[i] = i;
        order[i] = order[j];
        order[j] = i;
    }
}

static bool replayed(uint64_t *seed) {
    const char *text = getenv("TENON_TEST_SEED");
    if (!text || !*text)
        return false;
    *seed = strtoull(text, NULL, 10);
    return true;
}

void test_add_seeded(Suite *suite, const TTest *test, int variants) {
    uint64_t seed = 0;
    int end = replayed(&seed) ? (int)(seed % MAX_VARIANTS) + 1 : variants;
    if (end > variants)
        return;
    TCase *tcase = tcase_create(test->name);
    tcase_add_loop_test(tcase, test, (int)(seed % MAX_VARIANTS), end);
    suite_add_tcase(suite, tcase);
}

int test_rounds(int usual) {
    uint64_t seed = 0;
    if (replayed(&seed))
        return 1;
    const char *text = getenv("TENON_TEST_SCALE");
    double scale = text && *text ? strtod(text, NULL) : 1;
    if (!(scale > 0 && scale <= 1e6))
        ck_abort_msg("TENON_TEST_SCALE is \"%s\", not a number above 0 and up to 1e6", text);
    return (int)ceil(usual * scale);
}

uint64_t test_seed(int variant, int round) {
    uint64_t seed = (uint64_t)round * MAX_VARIANTS + (uint64_t)variant;
    replayed(&seed);
    return seed;
}
