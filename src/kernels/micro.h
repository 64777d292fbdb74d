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

enum { TN_MAX_WINDOWS = 5, TN_NEAR_WINDOWS = 2 };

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
    bool repeats : 1;   /* every lane is the same element */
    unsigned pitch : 7; /* elements from each lane to the next, if tn_interleaves takes so many */
    /* At least so many vectors in a row, from this one on: */
    uint8_t akin;   /* are read by the same loop, each with its own lanes or windows */
    uint8_t even;   /* have this form, and are evenly spaced */
    uint16_t alike; /* have this form */
} tn_form;

/* Whether a tile writes whole vectors, if so many of its columns are interleaved in the output. */
static inline bool tn_interleaves(int64_t columns, int lanes) {
    return lanes >= 4 && (columns == 2 || columns == 3);
}

/* Whether one or two loads fetch a vector that is in pieces. */
static inline bool tn_lies_near(const tn_form *form, int lanes) {
    return form->kind >= TN_PIECES_16 &&
           (form->repeats || lanes == 2 ||
            (form->windows && form->windows->count <= TN_NEAR_WINDOWS));
}

/* Where the entries of a box lie in one operand. An entry is a vector if there are forms, and an
 * element otherwise. */
typedef struct tn_table {
    int64_t count;
    const int64_t *offset;
    const tn_form *form;
    int32_t stretch; /* elements come in stretches of this many that lie side by side */
    int32_t worst;   /* the dearest tn_form_kind among the vectors */
} tn_table;

/* What is done to a value x on its way to the output. */
typedef enum tn_scaling_kind {
    TN_COPY,    /* x, bit for bit. If it is a map's product, neither factor is conjugated. */
    TN_SCALE,   /* alpha*x, with a real alpha */
    TN_ADD,     /* alpha*x + beta*c, with real scalars */
    TN_COMPLEX, /* either, with a scalar that has an imaginary part */
} tn_scaling_kind;

typedef struct tn_scaling {
    tn_scaling_kind kind;
    bool conjugate; /* x comes conjugated first */
    bool add;       /* c is read */
    bool in_place;  /* the output is read too, so no element may be written twice */
    bool complex_alpha, complex_beta;
    tn_scalar alpha, beta;
} tn_scaling;

static inline tn_scaling tn_scaling_of(tn_scalar alpha, tn_scalar beta, bool in_place) {
    const bool add = !tn_is_zero(beta);
    const tn_scaling_kind how = alpha.im != 0 || beta.im != 0 ? TN_COMPLEX
                                : add                         ? TN_ADD
                                : alpha.re != 1               ? TN_SCALE
                                                              : TN_COPY;
    return (tn_scaling){how, false, add, add && in_place, alpha.im != 0, beta.im != 0, alpha, beta};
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

/* One side of a move: each of its vectors is found in every row of every plane. */
typedef struct tn_side {
    const tn_table *vectors, *rows, *planes;
} tn_side;

/* to = scaling(from, c), where `c` has the layout of `to`. */
typedef struct tn_move {
    const char *from, *c;
    char *to;
    tn_side source, target;
    /* Rows are taken in blocks of so many. A block is finished one vector at a time; or, if
     * `vector_block` is not 0, so many vectors at a time and row by row. */
    int64_t row_block, vector_block;
    const tn_scaling *scaling;
    tn_ahead *ahead; /* a turn is one vector's block of rows, or one row's block of vectors */
    /* NULL, or what `from` is multiplied by, in one plane. Its vectors are quickly read only if
     * they are whole, or are near together and evenly spaced in long runs. */
    const char *by;
    tn_side factor;
    bool conjugate_factor;
    int64_t second; /* for a narrow dtype's move: if not 0, as in tn_convert_two_fn */
} tn_move;

/* How an input lies along a stretch. A product lies nowhere, and is computed from its factors. */
typedef enum tn_stretch_input { TN_ABSENT, TN_CONSTANT, TN_ADJACENT, TN_PRODUCT } tn_stretch_input;

enum { TN_MAX_FACTORS = 17 };

typedef struct tn_factor {
    const char *start;
    const int64_t *rows;
    tn_stretch_input lies; /* TN_CONSTANT or TN_ADJACENT */
} tn_factor;

typedef struct tn_factors {
    int count;
    tn_factor of[TN_MAX_FACTORS];
} tn_factors;

/* D = scaling(A*B, C) for rows that are stretches of `length` adjacent elements, with no table
 * along the stretch. If there is a B, then A is TN_ADJACENT. */
typedef struct tn_stretches {
    const char *a, *b, *c;
    char *d;
    const tn_factors *factors; /* if A is TN_PRODUCT, which no narrow dtype's table takes */
    const tn_table *rows;      /* for A, B and D */
    int64_t length;
    tn_stretch_input a_lies, b_lies;
    bool conjugate_b;
    int tracks;  /* 1, 2 or 4 */
    bool bypass; /* bypass the caches; the caller then calls `fence` */
    const tn_scaling *scaling;
    tn_ahead *ahead;
} tn_stretches;

/* A stretch of so many vectors is long: its stores are aligned, and it is gone through along
 * several tracks at once, in steps of TN_STEP_VECTORS. */
enum { TN_LONG_STRETCH_VECTORS = 32, TN_STEP_VECTORS = 8 };

/* A turn is so many short stretches, or a step of a long one. */
static inline int64_t tn_rows_per_turn(int64_t length, int lanes) {
    return length > TN_STEP_VECTORS * lanes ? 1 : length > TN_STEP_VECTORS / 2 * lanes ? 2 : 4;
}

static inline int64_t tn_stretch_turns(int64_t rows, int64_t length, int lanes) {
    return length / lanes < TN_LONG_STRETCH_VECTORS
               ? tn_ceil_div(rows, tn_rows_per_turn(length, lanes))
               : rows * (length / lanes / TN_STEP_VECTORS);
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

/* A real tile of single elements and one column has too few sums to hide the latency of a
 * multiply-add. From so many terms in a stretch on, it keeps the even and the odd ones apart. */
enum { TN_TWO_CHAIN_TERMS = 32 };

/* D = scaling(sum of A*B, C) over a rectangle of equal tiles, for each batch entry.
 * A sum of A alone has one column, and B is not read.
 *
 * The sum is in stretches of `terms` terms, a_stride and b_stride apart. Stretches start at every
 * `stretch_entries` of a_sum and b_sum. Where lanes are terms, a stretch ends with one more vector,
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
    int64_t sum_entries, stretch_entries, terms, a_stride, b_stride;
    int tail;
    /* TN_COPY, TN_SCALE or TN_ADD if that is the scaling's kind and all of D's vectors are stored
     * whole; otherwise TN_COMPLEX, and each tile is looked at. */
    tn_scaling_kind plain_scaling;
    bool prefetch_d; /* the sum is long enough to fetch a tile's lines of D meanwhile */
    bool rows_outer; /* finish a row of tiles before the next, rather than a column */
    bool conjugate_a, conjugate_b;
    const tn_scaling *scaling;
    /* A turn is a tile. Outer tiles of two or more columns also take one after each
     * `terms_per_turn` terms of a stretch that goes on, or after as many shorter stretches as have
     * so many terms. */
    tn_ahead *ahead;
    int64_t terms_per_turn;
    /* For even tiles: the distance from one to the next, in each operand. They have one column,
     * start at row 0, and have a sum of one stretch. Their vectors are whole and side by side. */
    const int64_t *tile_step;
    unsigned flat; /* a bit for each input whose terms lie side by side, one lane after another */
} tn_sweep;

/* The most terms in a sum with a `flat` input. */
enum { TN_MOST_FLAT_TERMS = 4 };

typedef void tn_tile_fn(const tn_sweep *sweep);

typedef struct tn_small tn_small; /* see small.h */
typedef void tn_small_fn(tn_small *small);

/* Converts two terms of a sum, `second` bytes apart, into the 16-bit halves of a word. */
typedef void tn_convert_two_fn(const tn_conversion *conversion, int64_t second);

/* Each compute type has a whole table. The other tables have some of the microkernels, and leave
 * the rest to their `plain` one.
 *
 * A narrow dtype's table converts as it loads and stores. Its tiles read A in that dtype, and if
 * they are paired, B too. Its stretches have every operand in it. Its move only packs, and only
 * vectors that are not in pieces.
 *
 * A table of dot products has tiles alone. Each word of their A and B holds two terms. */
typedef struct tn_kernels {
    int lanes;        /* elements in a vector */
    int vector_bytes; /* in the compute type */
    bool single;      /* it is another's `single_lane` */
    const struct tn_kernels *plain;
    void (*move)(const tn_move *move);
    void (*move_stretches)(const tn_stretches *stretches);
    void (*fence)(void);
    tn_small_fn *small;
    /* By kind, rows - 1 and columns - 1; NULL where the registers do not suffice. Every shape
     * within one that exists exists too, and a kind that exists has every number of rows. */
    tn_tile_fn *tile[TN_TILE_KINDS][TN_MAX_TILE_ROWS][TN_MAX_TILE_COLUMNS];
    /* Sums of A alone, by rows - 1: outer tiles, and those whose lanes are terms. */
    tn_tile_fn *sum_tile[2][TN_MAX_TILE_ROWS];
    /* For a sweep that has a `tile_step`; or NULL. */
    struct {
        tn_tile_fn *outer, *paired, *sum;
    } even_tile;
    /* Outer and paired tiles on one element at a time, which read any layout where it lies; or
     * NULL. */
    const struct tn_kernels *single_lane;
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
