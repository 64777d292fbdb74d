/* Dealing a block of any layouts into vectors and strips: the order, and what that costs. */
#ifndef TENON_PLAN_PASS_STRIPS_H
#define TENON_PLAN_PASS_STRIPS_H

#include "plan/model/prices.h"
#include "plan/problem/nest.h"
#include "plan/tables/vectors.h"

/* Vectors lie along D's first axes, and each is found in every row. */
typedef struct tn_dealing {
    const tn_nest *nest; /* as the tables see it */
    const int64_t *blocksize;
    const tn_kernels *kernels;
    const tn_prices *prices;
    bool in_semiring; /* other than the ordinary one */
    bool is_far;      /* the operands come from memory */
    int lead;         /* the input whose order the rows have */
    tn_axis_list along, rows;
    int run_depth;   /* the axes of `along` that no vector crosses */
    bool prefetches; /* the next block */
} tn_dealing;

/* As tn_program has it. */
static inline bool tn_is_simple(const tn_dealing *d) {
    return d->nest->inputs <= TN_INPUTS && !d->nest->coefficient && !d->in_semiring;
}

static inline tn_walk tn_walk_along(const tn_dealing *dealing) {
    return (tn_walk){dealing->nest, &dealing->along, dealing->blocksize};
}

static inline tn_walk tn_walk_rows(const tn_dealing *dealing) {
    return (tn_walk){dealing->nest, &dealing->rows, dealing->blocksize};
}

tn_vectors tn_dealt_vectors(const tn_dealing *dealing);

/* Sets the two lists, from D's axes in their order. */
void tn_deal_axes(tn_dealing *dealing, const tn_axis_list *axes, int depth);

/* Steps to the next `run_depth` worth trying, from -1 on. False after the last. */
bool tn_next_run_depth(tn_dealing *dealing);

/* Whether vectors along more axes could be any better. */
bool tn_may_deal_deeper(const tn_dealing *dealing);

/* In vectors. Longer segments would take too few turns to prefetch. */
enum { TN_LONGEST_SEGMENT = 32 };

/* How a block's strips are made up, and in which order they come. */
typedef struct tn_course {
    bool across;       /* a segment goes along a row, and not down the rows */
    bool transposes;   /* the lead */
    int vectors, rows; /* of a strip */
    int64_t height;    /* rows that are done for one form before the next form */
    int64_t longest;   /* vectors in a segment */
    bool is_in_order;  /* D is written row by row, with no gaps left for later */
    /* For each element of D: the vectors that the kernel goes through, its segments, its series. */
    double done, segments, series;
} tn_course;

tn_course tn_choose_course(const tn_dealing *dealing);

typedef enum tn_stride_kind { TN_STRIDED, TN_CONSTANT, TN_ADJACENT } tn_stride_kind;

/* How an operand lies along the whole of a row. */
tn_stride_kind tn_lies_along(const tn_dealing *dealing, int operand);

/* For each vector. */
tn_reading tn_input_reading(const tn_dealing *dealing, int input);
double tn_output_cycles(const tn_dealing *dealing);

#endif
