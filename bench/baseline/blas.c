/* Loads OpenBLAS, makes it use its proper kernels, and calls it for any dtype. */
#include "baseline/blas.h"

#include "base/arith.h"
#include "base/messages.h"
#include "measure/machine.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMN_ORDER = 102, PLAIN = 111, TRANSPOSED = 112 }; /* the constants of CBLAS */

/* The routines of the four dtypes differ only in how they take a scalar. */
#define GEMM(S)                                                                                    \
    void (*)(int, int, int, int, int, int, S, const void *, int, const void *, int, S, void *, int)
#define GEMV(S)                                                                                    \
    void (*)(int, int, int, int, S, const void *, int, const void *, int, S, void *, int)
#define AXPBY(S) void (*)(int, S, const void *, int, S, void *, int)

static struct {
    bool usable;
    char description[256];
    void *gemm[DTYPES], *gemv[DTYPES], *axpby[DTYPES];
    void (*set_threads)(int);
    int (*get_threads)(void);
} blas;

static void *symbol(void *library, const char *name) {
    void *address = dlsym(library, name);
    if (!address)
        fail("libopenblas.so.0 lacks %s", name);
    return address;
}

static const char *ask(void *library, const char *name) {
    return ((const char *(*)(void))symbol(library, name))();
}

/* Names that are not listed are taken to be newer than these. */
static vector_unit unit_of_core(const char *core) {
    if (strcasestr("Unknown Generic Katmai Prescott Core2 Penryn Dunnington Nehalem Atom Nano "
                   "Sandybridge Opteron_SSE3 Barcelona Bobcat Bulldozer Piledriver Steamroller",
                   core))
        return UNIT_BASIC;
    return strcasestr("Haswell Zen Excavator", core) ? UNIT_AVX2 : UNIT_AVX512;
}

static bool runs_kernels_for(void *library, vector_unit unit) {
    return unit_of_core(ask(library, "openblas_get_corename")) >= unit;
}

static void find_routines(void *library) {
    static const char *const routines[] = {"gemm", "gemv", "axpby"};
    void **tables[] = {blas.gemm, blas.gemv, blas.axpby};
    for (int i = 0; i < COUNT_OF(routines); i++) {
        for (dtype type = F32; type < DTYPES; type++) {
            char name[32];
            snprintf(name, sizeof name, "cblas_%c%s", "sdcz"[type], routines[i]);
            tables[i][type] = symbol(library, name);
        }
    }
    blas.set_threads = (void (*)(int))symbol(library, "openblas_set_num_threads");
    blas.get_threads = (int (*)(void))symbol(library, "openblas_get_num_threads");
}

static void *load(void) {
    return dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
}

void open_blas(void) {
    /* The user may hold OpenBLAS to AVX2, to match TENON_ISA=avx2, but to nothing slower. */
    const char *chosen = getenv("OPENBLAS_CORETYPE");
    vector_unit needed = widest_unit();
    if (chosen && *chosen && needed == UNIT_AVX512)
        needed = UNIT_AVX2;

    char note[64] = "";
    void *library = load();
    if (library && !runs_kernels_for(library, needed)) {
        /* It falls back on old kernels for a CPU that it does not know, and chooses when loaded. */
        snprintf(note, sizeof note, " in place of %s", ask(library, "openblas_get_corename"));
        dlclose(library);
        setenv("OPENBLAS_CORETYPE", widest_unit() == UNIT_AVX512 ? "SkylakeX" : "Haswell", 1);
        library = load();
    }
    if (!library) {
        snprintf(blas.description, sizeof blas.description, "none: %s", dlerror());
        return;
    }
    const char *core = ask(library, "openblas_get_corename");
    if (!runs_kernels_for(library, needed)) {
        snprintf(blas.description, sizeof blas.description,
                 "none: OpenBLAS runs only its %s kernels, which are too slow for this CPU", core);
        return;
    }
    find_routines(library);
    char version[32] = "";
    sscanf(ask(library, "openblas_get_config"), "OpenBLAS %31s", version);
    snprintf(blas.description, sizeof blas.description, "OpenBLAS %s, %s kernels%s", version, core,
             note);
    blas.usable = true;
}

bool blas_usable(void) {
    return blas.usable;
}

const char *blas_description(void) {
    return blas.description;
}

blas_scalar to_blas_scalar(dtype type, tenon_scalar x) {
    if (is_single(type))
        return (blas_scalar){.f32 = {(float)x.re, (float)x.im}};
    return (blas_scalar){.f64 = {x.re, x.im}};
}

void blas_set_threads(int threads) {
    if (blas.get_threads() != threads)
        blas.set_threads(threads);
}

static bool is_column_major(const matrix *x) {
    return x->row_stride == 1 && x->column_stride >= x->rows;
}

/* y = alpha*a*x + beta*y, or with the transpose of a. */
static void gemv(dtype type, const blas_scalar *alpha, const matrix *a, bool transpose,
                 const void *x, int x_stride, const blas_scalar *beta, void *y, int y_stride) {
    bool plain = is_column_major(a);
    /* A row in a column-major guise would make OpenBLAS loop over columns of one element. */
    if (a->rows == 1 && a->column_stride == 1 && a->row_stride >= a->columns)
        plain = false;
    int op = plain != transpose ? PLAIN : TRANSPOSED;
    int m = plain ? a->rows : a->columns, n = plain ? a->columns : a->rows;
    int lda = plain ? a->column_stride : a->row_stride;
    void *routine = blas.gemv[type];
    if (type == F32)
        ((GEMV(float))routine)(COLUMN_ORDER, op, m, n, alpha->f32[0], a->data, lda, x, x_stride,
                               beta->f32[0], y, y_stride);
    else if (type == F64)
        ((GEMV(double))routine)(COLUMN_ORDER, op, m, n, alpha->f64[0], a->data, lda, x, x_stride,
                                beta->f64[0], y, y_stride);
    else
        ((GEMV(const void *))routine)(COLUMN_ORDER, op, m, n, alpha, a->data, lda, x, x_stride,
                                      beta, y, y_stride);
}

static void gemm(dtype type, const blas_scalar *alpha, const matrix *a, const matrix *b,
                 const blas_scalar *beta, const matrix *c) {
    int op_a = is_column_major(a) ? PLAIN : TRANSPOSED;
    int op_b = is_column_major(b) ? PLAIN : TRANSPOSED;
    int lda = op_a == PLAIN ? a->column_stride : a->row_stride;
    int ldb = op_b == PLAIN ? b->column_stride : b->row_stride;
    int m = c->rows, n = c->columns, k = a->columns, ldc = c->column_stride;
    void *routine = blas.gemm[type];
    if (type == F32)
        ((GEMM(float))routine)(COLUMN_ORDER, op_a, op_b, m, n, k, alpha->f32[0], a->data, lda,
                               b->data, ldb, beta->f32[0], c->data, ldc);
    else if (type == F64)
        ((GEMM(double))routine)(COLUMN_ORDER, op_a, op_b, m, n, k, alpha->f64[0], a->data, lda,
                                b->data, ldb, beta->f64[0], c->data, ldc);
    else
        ((GEMM(const void *))routine)(COLUMN_ORDER, op_a, op_b, m, n, k, alpha, a->data, lda,
                                      b->data, ldb, beta, c->data, ldc);
}

void blas_product(dtype type, const blas_scalar *alpha, const matrix *a, const matrix *b,
                  const blas_scalar *beta, const matrix *c) {
    if (c->columns == 1)
        gemv(type, alpha, a, false, b->data, b->row_stride, beta, c->data, c->row_stride);
    else if (c->rows == 1)
        gemv(type, alpha, b, true, a->data, a->column_stride, beta, c->data, c->column_stride);
    else
        gemm(type, alpha, a, b, beta, c);
}

void blas_axpby(dtype type, int count, const blas_scalar *alpha, const void *x,
                const blas_scalar *beta, void *y) {
    if (type == F32)
        ((AXPBY(float))blas.axpby[type])(count, alpha->f32[0], x, 1, beta->f32[0], y, 1);
    else if (type == F64)
        ((AXPBY(double))blas.axpby[type])(count, alpha->f64[0], x, 1, beta->f64[0], y, 1);
    else
        ((AXPBY(const void *))blas.axpby[type])(count, alpha, x, 1, beta, y, 1);
}

void blas_dgemm(int n, const double *a, const double *b, double *c) {
    ((GEMM(double))blas.gemm[F64])(COLUMN_ORDER, PLAIN, PLAIN, n, n, n, 1, a, n, b, n, 0, c, n);
}
