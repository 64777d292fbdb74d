/* A case: one problem to measure. */
#ifndef TENON_BENCH_CASE_H
#define TENON_BENCH_CASE_H

#include <stdbool.h>
#include <stddef.h>
#include <tenon.h>

enum { LABELS = 52, MAX_THREAD_COUNTS = 16, MAX_NAME = 64 };

typedef enum dtype { F32, F64, C64, C128, DTYPES } dtype;
/* PADDED is row-major, with an unused element after each of the two fastest axes. */
typedef enum layout { ROW_MAJOR, COLUMN_MAJOR, PADDED, LAYOUTS } layout;
enum { INPUT_A, INPUT_B, OUTPUT, OPERANDS };

/* A label is an index into `label_letters`; a set of labels has a bit for each. */
typedef uint64_t label_set;
extern const char label_letters[LABELS + 1];
extern const char *const dtype_names[DTYPES];
extern const char *const layout_names[LAYOUTS];

/* output = alpha*A*B + beta*output. A case with one input has a B of rank 0 that is not passed. */
typedef struct bench_case {
    char name[MAX_NAME];   /* may be empty */
    char engine[MAX_NAME]; /* empty for the session's default */
    char where[256];       /* its file and line; empty on the command line */
    int inputs;
    int rank[OPERANDS];
    uint8_t labels[OPERANDS][TENON_MAX_RANK];
    int64_t extent[LABELS]; /* 0 for a label that is not used */
    dtype dtype;
    layout layout; /* of the inputs; the output is row-major */
    tenon_scalar alpha, beta;
    int thread_counts; /* 0 for the session's default */
    int threads[MAX_THREAD_COUNTS];
} bench_case;

typedef struct case_list {
    bench_case *cases;
    int count;
} case_list;

label_set labels_of(const bench_case *c, int operand);
double volume(const bench_case *c, label_set labels);

/* Whether the case is an AXPBY: one input, with the output's labels once each. */
bool is_axpby(const bench_case *c);

/* The work that any implementation must do. */
double case_flops(const bench_case *c);
double case_bytes(const bench_case *c);

static inline label_set only(int label) {
    return (label_set)1 << label;
}

static inline bool is_complex(dtype type) {
    return type == C64 || type == C128;
}

static inline bool is_single(dtype type) {
    return type == F32 || type == C64;
}

static inline int64_t element_bytes(dtype type) {
    return (int64_t)(is_single(type) ? 4 : 8) * (is_complex(type) ? 2 : 1);
}

static inline bool is_zero(tenon_scalar x) {
    return x.re == 0 && x.im == 0;
}

#endif
