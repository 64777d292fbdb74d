/* A case: one problem to measure, read from words and written back as a line. */
#ifndef TENON_BENCH_CASE_H
#define TENON_BENCH_CASE_H

#include <stdbool.h>
#include <stddef.h>
#include <tenon.h>

enum { LABELS = 52, MAX_THREAD_COUNTS = 16, MAX_NAME = 64, MAX_CASE_LINE = 2048 };

typedef enum dtype { F32, F64, C64, C128, DTYPES } dtype;
typedef enum layout { ROW_MAJOR, COLUMN_MAJOR, SLICED, LAYOUTS } layout;
enum { INPUT_A, INPUT_B, OUTPUT, OPERANDS };

/* A label is an index into `label_letters`; a set of labels has a bit for each. */
typedef uint64_t label_set;
extern const char label_letters[LABELS + 1];
extern const char *const dtype_names[DTYPES];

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

typedef struct word_list {
    char **words;
    int count;
} word_list;

/* If word `*at` is the option `name`, as "name value" or "name=value", returns the value and
 * leaves `*at` on its last word. Otherwise returns NULL. */
const char *option_value(word_list list, int *at, const char *name, const char *where);
int64_t parse_integer(const char *text, int64_t least, int64_t most, const char *what,
                      const char *where);

/* Refuses anything but valid options of a case. */
void check_case_options(word_list options);

/* Appends a case for each dtype that the words ask for. `overrides` beat the options in `words`. */
void parse_case(word_list words, word_list overrides, const char *where, case_list *list);

/* Each fills a buffer of MAX_CASE_LINE bytes. The title is the name, or else the subscripts. */
void format_case(const bench_case *c, char *line);
void format_title(const bench_case *c, char *title);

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
