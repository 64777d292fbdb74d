/* The reference: one loop per label, over row-major copies of the operands. */
#include "support/reference.h"

#include <stdlib.h>

typedef struct dense {
    tenon_scalar *values;
    int64_t steps[TEST_MAX_LABELS]; /* elements from one index of a label to the next */
} dense;

tenon_scalar test_multiply(tenon_scalar x, tenon_scalar y) {
    return (tenon_scalar){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

/* Zero ignores x, and a real factor scales each part on its own. */
static tenon_scalar scale(tenon_scalar factor, tenon_scalar x) {
    if (factor.im != 0)
        return test_multiply(factor, x);
    return factor.re == 0 ? REAL(0) : (tenon_scalar){factor.re * x.re, factor.re * x.im};
}

static dense zeros_like(const test_tensor *t) {
    dense x = {.values = test_allocate((size_t)test_count(t), sizeof(tenon_scalar))};
    int64_t step = 1;
    for (int i = t->dl.ndim - 1; i >= 0; i--) {
        x.steps[t->labels[i]] += step;
        step *= t->shape[i];
    }
    return x;
}

static dense read_tensor(const test_tensor *t) {
    dense x = zeros_like(t);
    for (int64_t i = 0, count = test_count(t); i < count; i++) {
        x.values[i] = test_get(t, i);
        if (t->operand.flags & TENON_CONJUGATE)
            x.values[i].im = -x.values[i].im;
    }
    return x;
}

/* out += a*b, or out += a if b has no values, at every index of the labels. */
static void accumulate(int labels, const int64_t *extents, const dense *a, const dense *b,
                       dense *out) {
    int64_t index[TEST_MAX_LABELS] = {0}, at_a = 0, at_b = 0, at_out = 0, terms = 1;
    for (int i = 0; i < labels; i++)
        terms *= extents[i];
    for (; terms > 0; terms--) {
        tenon_scalar term =
            b->values ? test_multiply(a->values[at_a], b->values[at_b]) : a->values[at_a];
        out->values[at_out].re += term.re;
        out->values[at_out].im += term.im;
        for (int i = 0; i < labels; i++) {
            int64_t move = index[i] + 1 < extents[i] ? 1 : -index[i];
            index[i] += move;
            at_a += move * a->steps[i];
            at_b += move * b->steps[i];
            at_out += move * out->steps[i];
            if (move == 1)
                break;
        }
    }
}

tenon_scalar *test_reference(const test_problem *problem, test_tensor *const *tensors) {
    const test_tensor *d = tensors[TEST_D];
    const dense none = {0};
    dense a = read_tensor(tensors[TEST_A]);
    dense b = tensors[TEST_B] ? read_tensor(tensors[TEST_B]) : none;
    dense c = read_tensor(tensors[TEST_C] ? tensors[TEST_C] : d);
    dense product = zeros_like(d), addend = zeros_like(d);

    int64_t output_extents[TEST_MAX_LABELS];
    for (int i = 0; i < TEST_MAX_LABELS; i++)
        output_extents[i] = 1;
    for (int i = 0; i < d->dl.ndim; i++)
        output_extents[d->labels[i]] = d->shape[i];
    accumulate(problem->labels, problem->extents, &a, &b, &product);
    accumulate(problem->labels, output_extents, &c, &none, &addend);

    for (int64_t i = 0, count = test_count(d); i < count; i++) {
        tenon_scalar x = scale(problem->alpha, product.values[i]);
        tenon_scalar y = scale(problem->beta, addend.values[i]);
        product.values[i] = (tenon_scalar){x.re + y.re, x.im + y.im};
    }
    free(a.values);
    free(b.values);
    free(c.values);
    free(addend.values);
    return product.values;
}
