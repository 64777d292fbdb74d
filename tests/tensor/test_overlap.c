/* The overlap tests, against marking every byte. */
#include "support/random.h"
#include "tensor/overlap.h"

#include <inttypes.h>

enum { RANK = 3, BYTES = 4096 };

typedef struct sample {
    int64_t shape[RANK], strides[RANK];
    tn_tensor_layout layout;
} sample;

static void read_sample(sample *s, int bytes) {
    DLTensor tensor = {NULL, {kDLCPU, 0}, RANK, {kDLInt, 8 * bytes, 1}, s->shape, s->strides, 0};
    ASSERT_OK(tn_layout_read(&tensor, s->strides, &s->layout));
}

static void draw(test_rng *rng, sample *s) {
    for (int axis = 0; axis < RANK; axis++) {
        s->shape[axis] = test_between(rng, 1, 4);
        s->strides[axis] = test_between(rng, -12, 12);
    }
    read_sample(s, 1 << test_between(rng, 0, 3));
}

/* Sets `bit` in each byte of the sample, and returns the bits that were there. */
static int mark(const sample *s, unsigned char *origin, int bit) {
    int found = 0, bytes = s->layout.type.bits / 8;
    for (int64_t element = 0; element < s->layout.count; element++) {
        int64_t offset = 0, rest = element;
        for (int axis = 0; axis < RANK; rest /= s->shape[axis++])
            offset += rest % s->shape[axis] * s->strides[axis];
        for (int i = 0; i < bytes; i++) {
            found |= origin[offset * bytes + i];
            origin[offset * bytes + i] |= bit;
        }
    }
    return found;
}

START_TEST(small_layouts_are_judged_exactly) {
    for (int round = 0; round < test_rounds(20000); round++) {
        uint64_t seed = test_seed(_i, round);
        test_rng rng = {seed};
        unsigned char memory[BYTES] = {0};
        unsigned char *x_at = memory + BYTES / 2, *y_at = x_at + test_between(&rng, -100, 100);
        sample x, y;
        draw(&rng, &x);
        draw(&rng, &y);
        bool twice = mark(&x, x_at, 1), shared = mark(&y, y_at, 2) & 1;
        bool refused = tn_overlap_check_output(&x.layout) == TENON_ERROR_OUTPUT;
        bool meet = tn_spans_meet(x.layout.span, x_at, y.layout.span, y_at) &&
                    tn_may_overlap(&x.layout, x_at, &y.layout, y_at);
        if (refused != twice || meet != shared)
            ck_abort_msg("seed %" PRIu64 ": self %d for %d, mutual %d for %d", seed, refused, twice,
                         meet, shared);
    }
}
END_TEST

START_TEST(any_slice_of_a_permuted_array_is_a_valid_output) {
    for (int round = 0; round < test_rounds(2000); round++) {
        uint64_t seed = test_seed(_i, round);
        test_rng rng = {seed};
        int order[RANK];
        test_shuffle(&rng, RANK, order);
        sample s;
        int64_t stride = 1;
        for (int i = 0; i < RANK; i++) {
            int64_t extent = test_log_between(&rng, 1, 100000), step = test_between(&rng, 1, 7);
            s.shape[order[i]] = (extent + step - 1) / step;
            s.strides[order[i]] = stride * (test_chance(&rng, 50) ? step : -step);
            stride *= extent;
        }
        read_sample(&s, 8);
        ck_assert_msg(!tn_overlap_check_output(&s.layout), "seed %" PRIu64, seed);
    }
}
END_TEST

START_TEST(large_interleaved_views_are_told_apart) {
    static char memory[4000 * 1000];
    sample halves = {{1, 1000, 2000}, {0, 4000, 1}, {.rank = 0}};
    sample evens = {{1, 1, 2000000}, {0, 0, 2}, {.rank = 0}};
    sample fourths = {{1, 1, 1000000}, {0, 0, 4}, {.rank = 0}};
    read_sample(&halves, 1);
    read_sample(&evens, 1);
    read_sample(&fourths, 1);
    ck_assert(!tn_may_overlap(&halves.layout, memory, &halves.layout, memory + 2000));
    ck_assert(tn_may_overlap(&halves.layout, memory, &halves.layout, memory + 1999));
    ck_assert(!tn_may_overlap(&evens.layout, memory, &fourths.layout, memory + 1));
    ck_assert(tn_may_overlap(&evens.layout, memory, &fourths.layout, memory + 2));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("overlap");
    TCase *all = tcase_create("all");
    test_add_seeded(suite, small_layouts_are_judged_exactly, 1);
    test_add_seeded(suite, any_slice_of_a_permuted_array_is_a_valid_output, 1);
    tcase_add_test(all, large_interleaved_views_are_told_apart);
    suite_add_tcase(suite, all);
    return suite;
}
