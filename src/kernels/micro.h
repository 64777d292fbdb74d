/* The contracts of the microkernels, and the table that holds them for one ISA and dtype.
 *
 * A microkernel sees a tensor through offset tables that the planner made. Every offset and stride
 * here counts bytes. No microkernel can fail, and none touches a byte outside the elements that
 * its tables name, except that a tn_windows also reads what lies between them. */
#ifndef TENON_KERNELS_MICRO_H
#define TENON_KERNELS_MICRO_H

#include "base/dtype.h"
#include "kernels/ahead.h"
#include "kernels/loops.h"

enum { TN_MAX_LANES = 16, TN_MAX_TILE_ROWS = 4, TN_MAX_TILE_COLUMNS = 8 };

/* How the lanes of one vector lie in memory, the cheapest first. */
typedef enum tn_form_kind {
    TN_WHOLE,     /* side by side */
    TN_OVERLAP,   /* side by side, but the first `skip` repeat lanes of the vector before */
    TN_PARTIAL,   /* side by side, and only `count` exist */
    TN_PIECES_16, /* in pieces of so many bytes, found through `lanes` */
    TN_PIECES_8,
    TN_PIECES_4,
} tn_form_kind;

enum { TN_MAX_WINDOWS = 5 };

/* A quicker way to read a vector in small pieces, where short axes keep them close together: load a
 * few whole vectors that cover them, merge those, and shuffle once. The windows are placed so that
 * no two have a wanted element in the same lane. */
typedef struct tn_windows {
    int64_t count;
    int64_t at[TN_MAX_WINDOWS];   /* distances from lane 0 */
    int32_t window[TN_MAX_LANES]; /* for each 4 bytes of the merged vector: where they come from */
    int32_t word[TN_MAX_LANES];   /* for each 4 bytes of the result: which of the merged ones */
} tn_windows;

/* A window costs about one and a half times as much as a piece. */
static inline bool tn_windows_pay(int windows, int pieces) {
    return windows <= TN_MAX_WINDOWS && 3 * windows <= 2 * pieces && pieces > 2;
}

/* The vector's own lanes are those from `skip` to below `count`. */
typedef struct tn_form {
    /* Each lane's distance from lane 0, if in pieces. Lanes past `count` repeat earlier ones. */
    const int64_t *lanes;
    const tn_windows *windows; /* or NULL */
    uint8_t kind, skip, count;
    bool repeats;   /* every lane is the same element */
    uint16_t alike; /* at least so many vectors in a row, from this one on, have this form */
} tn_form;

/* Where the entries of a block lie in one operand. An entry is a vector if there are forms, and an
 * element otherwise. */
typedef struct tn_table {
    int64_t count;
    const int64_t *offset;
    const tn_form *form;
    int32_t run;   /* elements come in runs of this many that lie side by side */
    int32_t worst; /* the dearest tn_form_kind among the vectors */
} tn_table;

/* What is done to a value x on its way to the output. */
typedef enum tn_scaling_kind {
    TN_COPY,    /* x, bit for bit */
    TN_SCALE,   /* alpha*x, with a real alpha */
    TN_ADD,     /* alpha*x + beta*c, with real scalars */
    TN_COMPLEX, /* either, with a scalar that has an imaginary part */
} tn_scaling_kind;

typedef struct tn_scaling {
    tn_scaling_kind kind;
    bool add;      /* c is read */
    bool in_place; /* the output is read too, so no element may be written twice */
    bool complex_alpha, complex_beta;
    tn_scalar alpha, beta;
} tn_scaling;

static inline tn_scaling tn_scaling_of(tn_scalar alpha, tn_scalar beta, bool in_place) {
    const bool add = !tn_is_zero(beta);
    const tn_scaling_kind how = alpha.im != 0 || beta.im != 0 ? TN_COMPLEX
                                : add                         ? TN_ADD
                                : alpha.re != 1               ? TN_SCALE
                                                              : TN_COPY;
    return (tn_scaling){how, add, add && in_place, alpha.im != 0, beta.im != 0, alpha, beta};
}

/* What an operation's microkernels do to their first result for an element of D. The scalars of a
 * `staged` D wait until it is written out. A real D gets the real part. */
static inline tn_scaling tn_first_scaling(const tn_operands *data, tn_dtype dtype, bool staged) {
    tn_scalar alpha = data->alpha, beta = data->beta;
    if (staged)
        return tn_scaling_of(TN_ONE, TN_ZERO, false);
    if (!tn_is_complex(dtype))
        alpha.im = beta.im = 0;
    return tn_scaling_of(alpha, beta, data->c == data->d);
}

/* Whether vectors of this kind can be written with a plain store. */
static inline bool tn_stores_whole(int kind, bool in_place) {
    return kind <= (in_place ? TN_WHOLE : TN_OVERLAP);
}

/* What the lanes of a tile's accumulators stand for. A always supplies whole vectors. */
typedef enum tn_tile_kind {
    TN_TILE_OUTER,      /* rows of D; each element of B is broadcast */
    TN_TILE_BATCH,      /* batch entries; B supplies vectors too */
    TN_TILE_SUM,        /* terms of the sum; the lanes are added up at the end */
    TN_TILE_PAIRED,     /* rows of D, each with a row of B of its own; one column */
    TN_TILE_PAIRED_SUM, /* terms of the sum, with such pairs of rows */
    TN_TILE_KINDS
} tn_tile_kind;

static inline bool tn_is_paired(tn_tile_kind kind) {
    return kind == TN_TILE_PAIRED || kind == TN_TILE_PAIRED_SUM;
}

static inline bool tn_lanes_are_terms(tn_tile_kind kind) {
    return kind == TN_TILE_SUM || kind == TN_TILE_PAIRED_SUM;
}

/* D = scaling(sum of A*B, C) over a rectangle of equal tiles, for each batch entry.
 * A sum of A alone has one column, and B is not read.
 *
 * The sum is in runs of `terms` terms, a_stride and b_stride apart. Runs start at every
 * `run_entries` of a_sum and b_sum. Where lanes are terms, a run ends with one more vector,
 * of `tail` lanes, unless that is 0. Each lane adds its terms in that order, wherever its tile
 * lies. */
typedef struct tn_sweep {
    const char *a, *b, *c;
    char *d;
    const int64_t *a_batch, *a_row, *a_sum;
    const int64_t *b_batch, *b_row, *b_column, *b_sum; /* b_row for paired tiles alone */
    const int64_t *d_batch, *d_row, *d_column;
    const tn_form *d_form; /* of the rows or batch entries, whichever are vectors */
    int64_t batches, row_begin, row_end, column_begin, column_end;
    int64_t sum_entries, run_entries, terms, a_stride, b_stride;
    int tail;
    /* TN_COPY, TN_SCALE or TN_ADD if that is the scaling's kind and all of D's vectors are stored
     * whole; otherwise TN_COMPLEX, and each tile is looked at. */
    tn_scaling_kind plain_scaling;
    bool prefetch_d; /* the sum is long enough to fetch a tile's lines of D meanwhile */
    bool conjugate_a, conjugate_b;
    const tn_scaling *scaling;
    /* A turn is a tile. Outer tiles of two or more columns also take one after each
     * `terms_per_turn` terms of a run that goes on, or after as many shorter runs as have
     * so many terms. */
    tn_ahead *ahead;
    int64_t terms_per_turn;
} tn_sweep;

typedef void tn_tile_fn(const tn_sweep *sweep);

typedef struct tn_program_call tn_program_call; /* see program.h */
typedef void tn_program_fn(const tn_program_call *run);

typedef struct tn_small tn_small; /* see small.h */
typedef void tn_small_fn(const tn_small *small);

/* Converts two terms of a sum, `second` bytes apart, into the 16-bit halves of a word. */
typedef void tn_convert_two_fn(const tn_conversion *conversion, int64_t second);

/* Each compute type has a whole table. The other tables have some of the microkernels, and leave
 * the rest to their `plain` one.
 *
 * A narrow dtype's table converts as it loads and stores. Its tiles read A in that dtype, and if
 * they are paired, B too. Its passes go along rows, and have every operand in it. It packs only
 * vectors that are not in pieces.
 *
 * That of another semiring interprets every program, and leaves packing to its plain one.
 *
 * A table of dot products has tiles alone. Each word of their A and B holds two terms. */
typedef struct tn_kernels {
    int lanes;        /* elements in a vector */
    int strip;        /* vectors in a strip of a pass */
    int vector_bytes; /* in the compute type */
    const struct tn_kernels *plain;
    tn_program_fn *pack; /* runs the copy program from this table's dtype into a panel */
    tn_program_fn *run_program;
    void (*fence)(void);
    tn_small_fn *small;
    /* By kind, rows - 1 and columns - 1; NULL where the registers do not suffice. Every shape
     * within one that exists exists too, and a kind that exists has every number of rows. */
    tn_tile_fn *tile[TN_TILE_KINDS][TN_MAX_TILE_ROWS][TN_MAX_TILE_COLUMNS];
    /* Sums of A alone, by rows - 1: outer tiles, and those whose lanes are terms. */
    tn_tile_fn *sum_tile[2][TN_MAX_TILE_ROWS];
    /* Between a narrow dtype and its compute type. The last is NULL unless dot products take it. */
    tn_convert_fn *load, *store;
    tn_convert_two_fn *load_two;
    /* Of dot products that are right only for some data, or else NULL. The first tells that of so
     * many rows of terms, paired as in tn_convert_two_fn. The second has tiles of the same shapes
     * that are right for all data, and give the same bits for those. */
    bool (*is_ordinary)(tn_rows from, int64_t rows, int64_t count, int64_t second);
    const struct tn_kernels *expanded;
} tn_kernels;

/* Whether a vector is as long as a cache line. */
static inline bool tn_is_wide(const tn_kernels *kernels) {
    return kernels->vector_bytes >= TN_CACHE_LINE;
}

#endif
