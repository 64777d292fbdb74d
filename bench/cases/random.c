/* The random suite: contractions with labels of every kind, and sizes that are log-uniform. */
#include "cases/random.h"

#include "base/arith.h"
#include "cases/format.h"
#include "cases/source.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MAX_LABELS = 20, MAX_RANK = 14 };
#define LEAST_WORK 10.0 /* multiply-adds */
#define MOST_WORK 1e9
/* 128 MiB of complex128, so that one seed gives the same shapes in every dtype. */
#define MOST_ELEMENTS 8388608.0

/* A kind of label: how often each operand has it, and its share of all labels in percent. */
typedef struct kind {
    int occurs[OPERANDS];
    int percent;
} kind;

static const kind kinds[] = {
    {{1, 0, 1}, 27}, {{0, 1, 1}, 27}, /* free */
    {{1, 1, 0}, 27},                  /* contracted */
    {{1, 1, 1}, 12},                  /* batch */
    {{1, 0, 0}, 2},  {{0, 1, 0}, 1},  /* summed in one input */
    {{2, 0, 1}, 1},  {{1, 2, 0}, 1},  /* diagonal */
    {{2, 0, 0}, 1},                   /* trace */
    {{0, 0, 1}, 1},                   /* broadcast */
};

static double uniform(uint64_t *state) {
    return (double)(scramble((*state)++) >> 11) * 0x1p-53;
}

static int below(uint64_t *state, int limit) {
    return (int)(uniform(state) * limit);
}

static const kind *draw_kind(uint64_t *state, int inputs) {
    for (;;) {
        const kind *k = kinds;
        for (int share = below(state, 100); share >= k->percent; k++)
            share -= k->percent;
        if (inputs == 2 || !k->occurs[INPUT_B])
            return k;
    }
}

/* Inserting each label at a random place gives every order of the axes the same chance. */
static void insert_label(uint64_t *state, bench_case *c, int operand, int label) {
    uint8_t *labels = c->labels[operand];
    int place = below(state, c->rank[operand] + 1);
    labels[c->rank[operand]++] = labels[place];
    labels[place] = (uint8_t)label;
}

/* Draws a case of about `work` multiply-adds, and tells whether it is within the limits. */
static bool draw_case(uint64_t *state, double work, bench_case *c) {
    *c = (bench_case){.inputs = below(state, 10) ? 2 : 1, .dtype = F64, .alpha = {1, 0}};
    int count = 1 + below(state, (int)fmin(MAX_LABELS, log2(work)));
    double weights[MAX_LABELS], weight_left = 0;
    for (int label = 0; label < count; label++)
        weight_left += weights[label] = 0.01 - log(1 - uniform(state));

    double done = 1;
    double elements[OPERANDS] = {1, 1, 1};
    for (int label = 0; label < count; label++) {
        /* Each label to come needs a factor of 2; the rest is shared out by weight. */
        double spare = fmax(1, ldexp(work / done, label - count));
        double extent = round(2 * pow(spare, weights[label] / weight_left));
        weight_left -= weights[label];
        done *= extent;
        c->extent[label] = (int64_t)extent;
        const kind *k = draw_kind(state, c->inputs);
        for (int operand = 0; operand < OPERANDS; operand++) {
            for (int i = 0; i < k->occurs[operand]; i++) {
                insert_label(state, c, operand, label);
                elements[operand] *= extent;
            }
        }
    }
    for (int operand = 0; operand < OPERANDS; operand++)
        if (c->rank[operand] > MAX_RANK || elements[operand] >= MOST_ELEMENTS)
            return false;
    return done <= MOST_WORK && c->rank[INPUT_A] > 0;
}

void read_random(uint64_t seed, int count, argument_list overrides, case_list *list) {
    for (int number = 1; number <= count; number++) {
        uint64_t state = scramble(scramble(seed) + (uint64_t)number);
        double work = LEAST_WORK * pow(MOST_WORK / LEAST_WORK, uniform(&state));
        bench_case c;
        while (!draw_case(&state, work, &c))
            continue;
        snprintf(c.name, sizeof c.name, "random-%" PRIu64 "-%d", seed, number);
        char line[MAX_CASE_LINE];
        format_case(&c, line);
        read_text(line, c.name, overrides, list);
    }
}
