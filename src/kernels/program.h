/* The contract of a pass's microkernels. They run a short program on a strip of vectors at a time:
 * each instruction reads one input by its access, and combines it with what is in the registers. So
 * a new access serves every program, and a new instruction every access. */
#ifndef TENON_KERNELS_PROGRAM_H
#define TENON_KERNELS_PROGRAM_H

#include "kernels/micro.h"

enum { TN_PASS_INPUTS = TENON_MAX_ELEMENTWISE };

/* A strip's inputs, products and sums take three quarters of the registers. */
#define TN_STRIP_VECTORS(registers) ((registers) / 4)
enum { TN_MAX_STRIP_VECTORS = TN_STRIP_VECTORS(32) };

/* What an instruction does with its input x. */
typedef enum tn_opcode {
    TN_START,          /* product = x */
    TN_MULTIPLY,       /* product *= x */
    TN_DIVIDE,         /* product /= x, for real floating point */
    TN_TAKE_LOGARITHM, /* product = log(x), of a sum of products of TN_EXPONENTIATE's results */
    TN_TAKE,           /* sum = x, bit for bit */
    TN_ACCUMULATE,     /* sum += x */
    TN_MULTIPLY_ADD,   /* sum += product*x, which alone may round once for two operations */
    TN_EXPONENTIATE, /* sum = exp(product - x), scaled as micro/logarithms.inc says; TENON_LOG alone
                        has these two */
} tn_opcode;

/* The binary exponent of what TN_EXPONENTIATE makes of 0. */
#define TN_HEADROOM(real_bytes) ((real_bytes) == 4 ? 50 : 480)

/* One factor. `ij,j->i` with two j is: start a0, multiply-add b0, start a1, multiply-add b1. */
typedef struct tn_instruction {
    int64_t offset; /* from where its input's access leads */
    uint8_t opcode, input;
    bool constant; /* along a row */
    bool conjugate;
    bool prefetches; /* since the hardware falls behind where one load serves many inputs */
    int8_t term;     /* if not -1, then follows sum += product*coefficient, with this term's */
} tn_instruction;

typedef struct tn_program {
    int inputs;
    /* The inputs again if it is simple, and else 0. A simple program is A or A*B, or a sum of such,
     * with no coefficient. */
    int factors;
    int terms;                  /* that have coefficients: all or none */
    const int32_t *coefficient; /* of each, by its place in a run's list */
    int64_t count;
    const tn_instruction *of;
} tn_program;

static inline const tn_program *tn_copy_program(void) {
    static const tn_instruction take = {.opcode = TN_TAKE, .term = -1};
    static const tn_program copy = {.inputs = 1, .factors = 1, .count = 1, .of = &take};
    return &copy;
}

/* How the lanes of a strip's vectors are read, the cheapest way first. */
/* clang-format off */
#define TN_EACH_ACCESS(X)                                                                          \
    X(BROADCAST)                                                                                   \
    X(CONTIGUOUS)                                                                                  \
    X(SHUFFLED)   /* out of the form's windows */                                                  \
    X(MASKED)     /* contiguous, but shorter than a vector */                                      \
    X(TRANSPOSED) /* each lane's elements lie side by side, for 16 bytes' worth of vectors */      \
    X(GATHERED_16) X(GATHERED_8) X(GATHERED_4) /* in pieces of so many bytes */
/* clang-format on */

#define TN_ACCESS_NAME(name) TN_##name,
typedef enum tn_access { TN_EACH_ACCESS(TN_ACCESS_NAME) TN_ACCESSES } tn_access;

/* How a strip's vectors lie in one operand. They have one form. */
typedef struct tn_pattern {
    int64_t at[TN_MAX_STRIP_VECTORS]; /* the first is 0; past the strip's vectors, they repeat */
    int64_t step;                     /* to the next strip of a segment */
    tn_access access;
    tn_form form;
} tn_pattern;

/* Segments of evenly spaced strips that have the same patterns. Stepping through a segment leaves
 * the CPU room for more loads that miss than looking each strip up would. The lists have each
 * input, and then D. */
typedef struct tn_series {
    const struct tn_series *next;
    const tn_pattern *pattern;
    int vectors; /* in a strip. A simple program has one, or as many as are transposed at once */
    const int64_t *segment, *end; /* for each: its count of strips, and the list of its offsets */
} tn_series;

/* D = scaling(the program's sum, C), over one block. A turn to prefetch is a segment, or in a row,
 * a strip. */
struct tn_program_call {
    const tn_program *program;
    const tn_scalar *coefficients;
    const char *const *start; /* each input, and then C */
    char *d;
    const tn_scaling *scaling;
    tn_ahead *ahead;
    /* The series are run from the start of each row. With none, each operand is contiguous along a
     * row of this length, or an input constant. */
    const tn_series *series;
    const int64_t *const *row; /* the offsets of each input, and of D; or NULL for one row at 0 */
    int64_t rows, length;
    int streams;      /* 1, 2 or 4: at how many places a long row is worked on at once */
    bool nontemporal; /* D's long rows bypass the caches; the caller then calls `fence` */
    int64_t second;   /* for a narrow dtype's `pack`: if not 0, as in tn_convert_two_fn */
};

#endif
