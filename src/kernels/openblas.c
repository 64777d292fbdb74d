/* Finds OpenBLAS with dlopen, and keeps each GEMM on its caller's thread without lasting change to
 * the thread counts of a host that may use the same library. */
#include "kernels/openblas.h"

#include "kernels/features.h"
#include "kernels/target.h"
#include "pool/lock.h"
#include "threads/loader.h"
#include "threads/os.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#if defined(__x86_64__)
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif

/* OpenBLAS has a fixed table of buffers, and crashes when callers outnumber them. */
enum { MAX_CALLERS = 32 };

enum { SERIAL_BUILD, PTHREADS_BUILD, OPENMP_BUILD };  /* as openblas_get_parallel tells */
enum { CBLAS_COLUMN_MAJOR = 102, CBLAS_PLAIN = 111 }; /* the other ops follow as in tn_blas_op */

typedef void any_fn(void);
typedef int get_fn(void);
typedef void set_fn(int);
typedef const char *text_fn(void);
typedef void float_gemm_fn(int, int, int, int, int, int, float, const void *, int, const void *,
                           int, float, void *, int);
typedef void double_gemm_fn(int, int, int, int, int, int, double, const void *, int, const void *,
                            int, double, void *, int);
typedef void complex_gemm_fn(int, int, int, int, int, int, const void *, const void *, int,
                             const void *, int, const void *, void *, int);

/* Constant once `core` is set. */
static struct {
    any_fn *gemm[TN_FLOATING_COMPUTE_TYPES];
    get_fn *get_threads, *get_omp_threads;
    set_fn *set_threads, *set_omp_threads;
    int build, seat_count;
} blas;
static const char *_Atomic core;

/* Each running GEMM holds a seat, so a fork never finds one half done. */
static tn_lock seats[MAX_CALLERS];

/* Taken only from a seat, which makes it safe across fork. */
static pthread_mutex_t callers_mutex = PTHREAD_MUTEX_INITIALIZER;
static int callers, host_threads;

#if defined(__x86_64__)
#define AMONG(name, ...) among(name, (const char *const[]){__VA_ARGS__, NULL})

static bool among(const char *name, const char *const *list) {
    while (*list && strcasecmp(name, *list) != 0)
        list++;
    return *list != NULL;
}
#endif

tn_blas_fit tn_openblas_fit(const char *name) {
    if (!name)
        return TN_BLAS_UNUSABLE;
#if defined(__x86_64__)
    const bool avx = tn_cpu_has(TN_CPU_AVX);
    if (AMONG(name, "SkylakeX", "Cooperlake", "SapphireRapids"))
        return tn_isa_usable(TN_ISA_AVX512) ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE;
    if (AMONG(name, "Haswell", "Zen"))
        return tn_isa_usable(TN_ISA_AVX2) ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE;
    if (AMONG(name, "Bulldozer", "Piledriver", "Steamroller", "Excavator"))
        return tn_cpu_has(TN_CPU_FMA4) ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE;
    if (AMONG(name, "Sandybridge"))
        return avx ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE;
    /* On a CPU that it does not know, it falls back to kernels from before AVX. */
    if (avx && AMONG(name, "Katmai", "Prescott", "Core2", "Penryn", "Dunnington", "Nehalem",
                     "Barcelona", "Opteron", "Generic"))
        return TN_BLAS_FALLBACK;
#endif
    return TN_BLAS_TUNED;
}

static any_fn *find(void *library, const char *name) {
    return (any_fn *)dlsym(library, name);
}

/* Looks where OpenBLAS's own references are bound: in the program first. That can be another
 * OpenMP runtime than ours. */
static any_fn *find_import(void *program, void *library, const char *name) {
    any_fn *function = find(program, name);
    return function ? function : find(library, name);
}

/* Fills `blas` and returns the library's name for its kernels; NULL if it cannot serve. */
static const char *adopt(void *program, void *library) {
    static const char *const gemm_names[] = {"cblas_sgemm", "cblas_dgemm", "cblas_cgemm",
                                             "cblas_zgemm"};
    for (int dtype = 0; dtype < TN_FLOATING_COMPUTE_TYPES; dtype++) {
        blas.gemm[dtype] = find(library, gemm_names[dtype]);
        if (!blas.gemm[dtype])
            return NULL;
    }
    text_fn *get_core = (text_fn *)find(library, "openblas_get_corename");
    text_fn *get_config = (text_fn *)find(library, "openblas_get_config");
    get_fn *get_build = (get_fn *)find(library, "openblas_get_parallel");
    blas.get_threads = (get_fn *)find(library, "openblas_get_num_threads");
    blas.set_threads = (set_fn *)find(library, "openblas_set_num_threads");
    blas.get_omp_threads = (get_fn *)find_import(program, library, "omp_get_max_threads");
    blas.set_omp_threads = (set_fn *)find_import(program, library, "omp_set_num_threads");
    if (!get_core || !get_config || !get_build || !blas.get_threads || !blas.set_threads ||
        strstr(get_config(), "USE64BITINT"))
        return NULL;
    blas.build = get_build();
    if (blas.build == OPENMP_BUILD && (!blas.get_omp_threads || !blas.set_omp_threads))
        return NULL;
    /* A serial build may have been made without locks. */
    blas.seat_count = blas.build == SERIAL_BUILD ? 1 : MAX_CALLERS;
    return tn_openblas_fit(get_core()) == TN_BLAS_UNUSABLE ? NULL : get_core();
}

static const char *search(void *program) {
    /* A second copy would have its symbols bound to those of a copy that the program exports. One
     * with renamed functions, like SciPy's, still exports its insides, and cannot serve. */
    Dl_info exported;
    void *symbol = dlsym(program, "openblas_get_parallel");
    symbol = symbol ? symbol : dlsym(program, "blas_memory_alloc");
    if (symbol && dladdr(symbol, &exported)) {
        void *library = dlopen(exported.dli_fname, RTLD_NOW | RTLD_NOLOAD);
        return adopt(program, library ? library : program);
    }
    /* OpenMP builds first (Debian's, Fedora's, SUSE's): a pthreads one starts threads as it loads.
     * None is ever closed, since unloading an OpenMP runtime can crash the host. */
    static const char *const names[] = {("/usr/lib/" MULTIARCH "/openblas-openmp/libopenblas.so.0"),
                                        "libopenblaso.so.0", "libopenblas_openmp.so.0",
                                        "libopenblas.so.0"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void *library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        const char *name = library ? adopt(program, library) : NULL;
        if (name)
            return name;
    }
    return NULL;
}

static void open_once(void) {
    /* OpenBLAS obeys this whatever the CPU, and runs code of the kernels named as it loads. */
    const char *forced = getenv("OPENBLAS_CORETYPE");
    if (forced && tn_openblas_fit(forced) == TN_BLAS_UNUSABLE)
        return;
    void *program = tn_loader_program();
    const char *name = program ? search(program) : NULL;
    for (int i = 0; name && i < MAX_CALLERS; i++)
        tn_lock_init(&seats[i], NULL, NULL);
    core = name;
}

bool tn_openblas_open(void) {
    /* It maps hundreds of megabytes, and retries for ever if that fails. */
    if (tn_os_mapping_limit() != INT64_MAX)
        return false;
    static tn_load_state state;
    return tn_load_once(&state, open_once) && core != NULL;
}

const char *tn_openblas_core(void) {
    return core;
}

static tn_lock *take_seat(void) {
    static atomic_uint next_queue;
    for (int i = 0; i < blas.seat_count; i++)
        if (tn_lock_try(&seats[i]))
            return &seats[i];
    tn_lock *seat = &seats[next_queue++ % (unsigned)blas.seat_count];
    tn_lock_acquire(seat);
    return seat;
}

/* A pthreads build has one thread count for the process, so it is 1 from the first caller in to
 * the last one out. An OpenMP build obeys each caller's own OpenMP count, but old ones copy that
 * to theirs. Either way the last caller puts the host's count back. */
static void enter(void) {
    pthread_mutex_lock(&callers_mutex);
    if (callers++ == 0) {
        host_threads = blas.get_threads();
        if (blas.build == PTHREADS_BUILD && host_threads != 1)
            blas.set_threads(1);
    }
    pthread_mutex_unlock(&callers_mutex);
}

static void leave(void) {
    pthread_mutex_lock(&callers_mutex);
    if (--callers == 0 && host_threads != 1 && blas.get_threads() == 1)
        blas.set_threads(host_threads);
    pthread_mutex_unlock(&callers_mutex);
}

static void multiply(const tn_gemm *gemm) {
    static const float floats[2][2] = {{0, 0}, {1, 0}};
    static const double doubles[2][2] = {{0, 0}, {1, 0}};
    const int op_a = CBLAS_PLAIN + (int)gemm->op_a;
    const int op_b = CBLAS_PLAIN + (int)gemm->op_b;
    const int m = (int)gemm->m;
    const int n = (int)gemm->n;
    const int k = (int)gemm->k;
    const int lda = (int)gemm->lda;
    const int ldb = (int)gemm->ldb;
    const int ldc = (int)gemm->ldc;
    any_fn *function = blas.gemm[gemm->dtype];
    if (gemm->dtype == TN_F32) {
        ((float_gemm_fn *)function)(CBLAS_COLUMN_MAJOR, op_a, op_b, m, n, k, 1, gemm->a, lda,
                                    gemm->b, ldb, 0, gemm->c, ldc);
    } else if (gemm->dtype == TN_F64) {
        ((double_gemm_fn *)function)(CBLAS_COLUMN_MAJOR, op_a, op_b, m, n, k, 1, gemm->a, lda,
                                     gemm->b, ldb, 0, gemm->c, ldc);
    } else {
        const bool single = gemm->dtype == TN_C64;
        ((complex_gemm_fn *)function)(CBLAS_COLUMN_MAJOR, op_a, op_b, m, n, k,
                                      single ? (const void *)floats[1] : doubles[1], gemm->a, lda,
                                      gemm->b, ldb, single ? (const void *)floats[0] : doubles[0],
                                      gemm->c, ldc);
    }
}

void tn_openblas_gemm(const tn_gemm *gemm) {
    const int omp_threads = blas.build == OPENMP_BUILD ? blas.get_omp_threads() : 0;
    tn_lock *seat = take_seat();
    enter();
    if (omp_threads)
        blas.set_omp_threads(1);
    multiply(gemm);
    leave();
    if (omp_threads)
        blas.set_omp_threads(omp_threads);
    tn_lock_release(seat);
}
