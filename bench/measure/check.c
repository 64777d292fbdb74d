/* Checks a result by naive loops that owe nothing to Tenon or OpenBLAS. */
#include "measure/check.h"

#include "base/arith.h"
#include "base/messages.h"
#include "cases/format.h"
#include <complex.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* As many elements are checked as this many terms pay for, within these bounds. */
#define TERMS_TO_CHECK 2e6
enum { LEAST_SAMPLES = 3, MOST_SAMPLES = 4096 };

typedef struct reference {
    const workload *w;
    view views[OPERANDS];
    label_set contracted;
    label_set alone[2]; /* summed in one input */
} reference;

/* A sum, and the sum of its terms' squared magnitudes. */
typedef struct total {
    double complex sum;
    double squares;
} total;

static double complex result_at(const workload *w, int64_t offset) {
    const void *data = w->tensors[OUTPUT].dl.data;
    if (w->c.dtype == F32)
        return ((const float *)data)[offset];
    if (w->c.dtype == F64)
        return ((const double *)data)[offset];
    if (w->c.dtype == C64)
        return ((const float complex *)data)[offset];
    return ((const double complex *)data)[offset];
}

static double complex sum_input(const reference *r, int input, label_set labels, int64_t offset) {
    if (!labels)
        return first_value(r->w, input, offset);
    int label = __builtin_ctzll(labels);
    double complex sum = 0;
    for (int64_t i = 0; i < r->w->c.extent[label]; i++)
        sum +=
            sum_input(r, input, labels ^ only(label), offset + i * r->views[input].stride[label]);
    return sum;
}

static void sum_products(const reference *r, label_set labels, int64_t a, int64_t b, total *t) {
    if (!labels) {
        double complex term = sum_input(r, INPUT_A, r->alone[INPUT_A], a) *
                              sum_input(r, INPUT_B, r->alone[INPUT_B], b);
        t->sum += term;
        t->squares += creal(term) * creal(term) + cimag(term) * cimag(term);
        return;
    }
    int label = __builtin_ctzll(labels);
    for (int64_t i = 0; i < r->w->c.extent[label]; i++)
        sum_products(r, labels ^ only(label), a + i * r->views[INPUT_A].stride[label],
                     b + i * r->views[INPUT_B].stride[label], t);
}

/* `element` counts the output's elements in row-major order. */
static bool check_element(const reference *r, int64_t element, double terms, const char *who) {
    const bench_case *c = &r->w->c;
    int64_t offsets[OPERANDS] = {0}, rest = element;
    for (int axis = c->rank[OUTPUT] - 1; axis >= 0; axis--) {
        int label = c->labels[OUTPUT][axis];
        for (int operand = 0; operand < OPERANDS; operand++)
            offsets[operand] += rest % c->extent[label] * r->views[operand].stride[label];
        rest /= c->extent[label];
    }
    total t = {0};
    sum_products(r, r->contracted, offsets[INPUT_A], offsets[INPUT_B], &t);
    double complex alpha = c->alpha.re + c->alpha.im * I, beta = c->beta.re + c->beta.im * I;
    double complex old = is_zero(c->beta) ? 0 : beta * first_value(r->w, OUTPUT, offsets[OUTPUT]);
    double complex expected = alpha * t.sum + old, found = result_at(r->w, offsets[OUTPUT]);

    /* Only scaling rounds, but it may be applied to each term: errors add as a random walk. */
    double scale = cabs(alpha) * (sqrt(t.squares) + cabs(t.sum) + sqrt(terms)) + cabs(old);
    double epsilon = is_single(c->dtype) ? FLT_EPSILON : DBL_EPSILON;
    if (cabs(found - expected) <= (16 + sqrt(terms)) * epsilon * scale)
        return true;
    char line[MAX_CASE_LINE];
    format_case(c, line);
    show_progress("");
    fprintf(stderr,
            "tenon-bench: wrong result from %s for %s: element %" PRId64
            " is %.9g%+.9gi, not %.9g%+.9gi\n",
            who, line, element, creal(found), cimag(found), creal(expected), cimag(expected));
    return false;
}

bool check_job(const workload *w, const job *j, const char *who) {
    fill_operand(w, OUTPUT);
    j->run(j->context);

    reference r = {.w = w, .views = {view_of(w, INPUT_A), view_of(w, INPUT_B), view_of(w, OUTPUT)}};
    label_set a = r.views[INPUT_A].labels, b = r.views[INPUT_B].labels, d = r.views[OUTPUT].labels;
    r.contracted = a & b & ~d;
    r.alone[INPUT_A] = a & ~b & ~d;
    r.alone[INPUT_B] = b & ~a & ~d;
    double terms = volume(&w->c, a & ~d) + volume(&w->c, b & ~d);
    int64_t count = (int64_t)volume(&w->c, d);
    int64_t samples = (int64_t)fmin(fmax(TERMS_TO_CHECK / terms, LEAST_SAMPLES), MOST_SAMPLES);

    for (int64_t i = 0; i < smaller(count, samples); i++) {
        int64_t element = i;
        if (count > samples && i > 0) /* the first, the last, and others at random */
            element = i == 1 ? count - 1 : (int64_t)(scramble((uint64_t)i) % (uint64_t)count);
        if (!check_element(&r, element, terms, who))
            return false;
    }
    /* Sampling could miss an element that was never written, or was read although beta is 0. */
    for (int64_t i = 0; count > samples && i < count; i++)
        if (isnan(creal(result_at(w, i))))
            return check_element(&r, i, terms, who);
    return true;
}
