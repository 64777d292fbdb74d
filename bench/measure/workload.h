/* The tensors of a case: making them, and handing them to Tenon. */
#ifndef TENON_BENCH_WORKLOAD_H
#define TENON_BENCH_WORKLOAD_H

#include "cases/case.h"
#include <complex.h>

typedef struct tensor {
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], labels[TENON_MAX_RANK];
    int64_t stored; /* elements allocated, gaps included */
    DLTensor dl;
    tenon_operand operand;
} tensor;

typedef struct workload {
    bench_case c;
    tensor tensors[OPERANDS];
    bool axpby; /* then A has the output's order of axes */
} workload;

/* A tensor seen by label, which folds its diagonals. Labels of extent 1 are left out. */
typedef struct view {
    char *data;
    label_set labels;
    int64_t stride[LABELS]; /* in elements; 0 for a label that it lacks */
} view;

/* What the job call_tenon works on. */
typedef struct tenon_call {
    const workload *w;
    tenon_session *session;
} tenon_call;

workload *new_workload(const bench_case *c);
void free_workload(workload *w);
view view_of(const workload *w, int operand);

/* One tenon_axpby or tenon_contract. */
void call_tenon(void *context);
tenon_plan *new_plan(const tenon_call *call);
/* Fills a buffer of MAX_NAME bytes with the engine that the session picks. */
void find_engine(const tenon_call *call, char *engine);

/* What element `offset` of an operand holds before a run. fill_operand stores it everywhere. */
double complex first_value(const workload *w, int operand, int64_t offset);
void fill_operand(const workload *w, int operand);

#endif
