/* A visit: plain loops over a step's elements, for rare work that has no microkernel. */
#ifndef TENON_VISITS_VISIT_H
#define TENON_VISITS_VISIT_H

#include "base/dtype.h"
#include "kernels/loops.h"
#include "threads/team.h"

/* The operands are A, B and D, and then from TN_ADJOINTS on theirs, in that order. */
enum { TN_ADJOINTS = TN_OPERANDS, TN_VISIT_OPERANDS = 2 * TN_OPERANDS };

typedef struct tn_visit_axis {
    int64_t extent, stride[TN_VISIT_OPERANDS]; /* in bytes */
} tn_visit_axis;

typedef struct tn_visit tn_visit;

typedef struct tn_visit_call {
    const tn_visit *visit;
    char *at[TN_VISIT_OPERANDS]; /* NULL for one that it lacks */
    bool adds;                   /* a loop's earlier iteration has written D */
    double alpha;
    struct tn_scales *scales; /* of the run, or NULL */
    tn_team *team;
} tn_visit_call;

/* False if the run must end. */
typedef bool tn_visit_fn(const tn_visit_call *call);

struct tn_visit {
    const char *name;
    tn_visit_fn *run;
    tenon_semiring semiring;
    tn_dtype stored[TN_OPERANDS];
    bool conjugate[TN_INPUTS];
    int32_t node[TN_OPERANDS]; /* for scaling: those of the step; -1 for none */
    /* The first axes are summed, and the others D's, by rising stride. There is one of each at
     * least. */
    int summed, rank;
    int64_t terms, outputs;
    tn_visit_axis axes[];
};

/* Some evenly spaced terms of one output. */
typedef struct tn_terms {
    char *at[TN_VISIT_OPERANDS];
    const int64_t *stride;
    int64_t count;
    bool are_first;
} tn_terms;

enum { TN_MOST_TERMS = 256 };

typedef struct tn_visitor {
    /* Is given each output's terms in turn, until it returns false. */
    bool (*work)(const tn_visit_call *call, const tn_terms *terms);
    /* If not NULL, it tells how many of so many adjacent elements of the `watched` operand, from
     * the first on, need no work. */
    int64_t (*skip)(tn_dtype dtype, const char *at, int64_t count);
    int watched;
    bool alone; /* its outputs write to the same places */
} tn_visitor;

/* False if it is cancelled. */
bool tn_visit_terms(const tn_visit_call *call, const tn_visitor *visitor);

/* How many outputs at a time lie side by side in an operand that is stored as D is. */
int64_t tn_visit_run(const tn_visit *visit, int operand);

/* Where an output's first term lies. */
void tn_visit_locate(const tn_visit_call *call, int64_t output, char *at[TN_VISIT_OPERANDS]);

#endif
