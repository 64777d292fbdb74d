/* Tenon: AXPBY, permutation and contraction on DLPack tensors, on the CPU.
 *
 * Load the library with dlopen and call tenon_get_api, or link to it and call the same functions
 * by name. These rules hold for every function unless its comment says otherwise:
 *
 * Ownership  Arguments are borrowed until the call returns. Calls are synchronous.
 * Threads    Any function may be called from any thread, on one session or plan from many at once.
 *            An object is destroyed once, when no other call is using it. A thread needs 128 KiB of
 *            stack. A forked child may go on using its parent's sessions and plans. If a
 *            pthread_atfork handler calls Tenon, or takes a lock that is held around calls,
 *            register it after the library is loaded.
 * Callbacks  They may call Tenon, and must return: no exception or longjmp may pass through it.
 * Errors     A failed call leaves its outputs untouched and the session usable, and sets the
 *            calling thread's tenon_last_error. Later versions may add statuses: any but TENON_OK
 *            is a failure.
 * Structs    A struct that begins with `size` may grow at its end. Zero it and set `size` to its
 *            sizeof; zero always selects the default. Unknown flags, and an input struct whose
 *            unknown tail is not zero, are refused. In an output struct an unknown tail is zeroed.
 *            A smaller struct, from an older header, gets the defaults for the fields it lacks.
 * Tensors    Rank 0 to 64. Strides count elements and may be negative, or zero on an input; NULL
 *            means compact row-major. An input may overlap the output: it is then read first.
 * Scalars    `beta == 0` never reads the output and `alpha == 0` never reads the inputs. Their
 *            imaginary parts must be 0 unless the output is complex, or counts as complex. An
 *            integer output takes whole numbers, and a bool one 0 or 1.
 * Dtypes     Arithmetic takes bool, integers of 8 to 64 bits, float16, bfloat16, float32, float64,
 *            complex64 and complex128. The output's dtype is the call's, and each input's must cast
 *            safely to it, as NumPy defines that. Integers wrap, and bool is OR of ANDs. The 16-bit
 *            floats are summed in float32, and rounded once.
 * Range      A call raises overflow, underflow, invalid and division by zero on the calling thread
 *            as if that had done all the arithmetic, so fetestexcept tells of them. A product or
 *            gradient whose intermediate leaves the range of its dtype is done again with
 *            exponents of its own. If that fails for memory, an output with `beta == 0` may have
 *            been written. Groups and blocks are not done again.
 * Results    For one build, ISA and engine setting, the bits of a result depend on the problem
 *            alone, and a network's slices: not on the thread budget, the executor or the
 *            alignment of pointers.
 * Stability  A program built on this header runs on every later library of its major version.
 */
#ifndef TENON_H
#define TENON_H

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
#include "tenon/dlpack.h" /* installed with the library */
#endif
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_EXPORT __attribute__((visibility("default")))

#define TENON_ABI_MAJOR 1
#define TENON_MAX_RANK 64
#define TENON_MAX_THREADS 1024
#define TENON_MAX_TENSORS 32768 /* inputs of an einsum */
#define TENON_MAX_INPUTS 4096   /* those that every release takes */
#define TENON_MAX_ELEMENTWISE 24
#define TENON_MAX_SLICES 48
#define TENON_MAX_BLOCKS 4194304   /* inputs of a group, or its outputs */
#define TENON_MAX_MEMBERS 16777216 /* of a group; pairs of blocks in one step */
#define TENON_MAX_MEMBER_INPUTS 64
#define TENON_MAX_SUBSCRIPT_BYTES 2097152

typedef int32_t tenon_status;
enum {
    TENON_OK = 0,
    TENON_ERROR_ARGUMENT = 1,    /* a malformed descriptor, struct, setting or subscript string */
    TENON_ERROR_DTYPE = 2,       /* an unsupported or mismatched dtype */
    TENON_ERROR_SHAPE = 3,       /* shapes or label extents that do not agree */
    TENON_ERROR_INDEX = 4,       /* an index out of range */
    TENON_ERROR_OUTPUT = 5,      /* a read-only or self-overlapping output */
    TENON_ERROR_MEMORY = 6,      /* out of memory, or over the session's memory limit */
    TENON_ERROR_UNSUPPORTED = 7, /* a device, ISA, flag or struct field that cannot be served */
    TENON_ERROR_CANCELLED = 8    /* the call's cancel callback asked to stop */
};

typedef struct tenon_session tenon_session;
typedef struct tenon_plan tenon_plan;
struct DLManagedTensorVersioned; /* from DLPack 1.0 on */

typedef struct tenon_scalar {
    double re, im;
} tenon_scalar;

/* ---- Operands ---- */

enum {
    /* Read the complex conjugate. Has no effect on a real dtype; refused on an output. */
    TENON_CONJUGATE = 1,
    /* The memory must not be written: refused on an output. */
    TENON_READ_ONLY = 2,
    /* On the output of a plan only: Tenon chooses the strides. The tensor's `shape` may be NULL
     * too, if every output label occurs in an input. tenon_plan_query tells the outcome. */
    TENON_ANY_LAYOUT = 4,
    /* On an input of a sum of terms only: it divides the product of those before it in its term. */
    TENON_DIVISOR = 8
};

/* A tensor, plus what a DLTensor cannot say about it. */
typedef struct tenon_operand {
    uint32_t size;
    uint32_t flags;
    const DLTensor *tensor;
    const int64_t *labels; /* one per axis, any values; read only by calls that contract by label */
    const void *storage;   /* if not NULL, a view outside these `storage_bytes` is refused */
    uint64_t storage_bytes;
    /* If not zero, the operand counts as having this dtype, and its elements are converted as they
     * are read or written. So an input can be narrowed to the call's dtype, and a floating-point
     * result stored in any other. An output's old values are never narrowed to it. */
    DLDataType as_dtype;
    uint32_t reserved; /* 0 */
} tenon_operand;

typedef int32_t tenon_access;
enum { TENON_READ = 0, TENON_WRITE = 1 };

enum {
    TENON_COLUMN_MAJOR = 1, /* compact, first axis fastest */
    TENON_ROW_MAJOR = 2,    /* compact, last axis fastest */
    TENON_DENSE = 4         /* compact in some dim order */
};

/* A dim order lists a tensor's axes from the fastest to the slowest: 0, 1, 2 is column-major. */
typedef struct tenon_tensor_info {
    uint32_t size;
    uint32_t layout; /* TENON_COLUMN_MAJOR, TENON_ROW_MAJOR, TENON_DENSE: all that hold */
    int64_t count;   /* elements */
    int64_t bytes;   /* what a compact copy takes */
    int64_t span_begin, span_end;  /* the bytes it lies in, relative to `data + byte_offset` */
    int32_t order[TENON_MAX_RANK]; /* its dim order, if TENON_DENSE */
} tenon_tensor_info;

/* ---- Threads ---- */

/* A host's thread pool. `run` must equal `for (i = 0; i < count; i++) task(argument, i);` with
 * the iterations in any order, on any threads, and return when all are done. Tasks never wait for
 * each other, and `count` is at most the budget. Threads that call Tenon call `run` concurrently.
 */
typedef struct tenon_executor {
    uint32_t size;
    int32_t threads; /* how many tasks it can run at once; 0 if unknown */
    void *context;
    void (*run)(void *context, uint64_t count, void (*task)(void *argument, uint64_t index),
                void *argument);
    /* In place of a NULL `run`, for a pool that cannot wait. It has `task(argument)` called once,
     * on any thread, however late; or returns other than 0 and never calls it. The thread that
     * calls Tenon takes the work that no other has begun, and counts among `threads`. */
    int32_t (*schedule)(void *context, void (*task)(void *argument), void *argument);
} tenon_executor;

enum {
    /* The caller has no use for the output of a cancelled call, which may be left half written. */
    TENON_CANCEL_ANYTIME = 1,
    /* The output is new memory, so Tenon asks the system for huge pages there. Ignored by plans
     * with several outputs. */
    TENON_FRESH_OUTPUT = 2
};

typedef int32_t tenon_stage;
enum { TENON_STAGE_SEARCH = 0, TENON_STAGE_SLICE = 1, TENON_STAGE_CONTRACT = 2 };

/* Options of one call. Every function that takes them accepts NULL. */
typedef struct tenon_call_options {
    uint32_t size;
    int32_t max_threads;            /* a cap below the session's budget; 0 for none */
    const tenon_executor *executor; /* in place of the session's */
    /* Asked on the calling thread before each step of an einsum or contraction, and some 25 times a
     * second inside a long step, search or plan, while the output is still untouched. With
     * TENON_CANCEL_ANYTIME it is asked to the end of any call. A result other than 0 gives
     * TENON_ERROR_CANCELLED. Steps that Tenon fuses count as one. */
    int32_t (*cancel)(void *cancel_context);
    void *cancel_context;
    uint64_t flags;
    /* Told on the calling thread, as often and to the end of the call, how much of a stage is done.
     * The estimate rises from 0, and is 1 once, at the end. A short search is not reported, and
     * slicing may start over. Later versions may add stages. */
    void (*progress)(void *progress_context, tenon_stage stage, double fraction);
    void *progress_context;
    /* If not NULL, a floating-point einsum or contraction is output * 10^exponent, however large or
     * small. The largest modulus in the output is 1; if it is all 0, the exponent is -infinity. It
     * takes alpha 1 and beta 0. */
    double *exponent;
    /* Unless the count is 0, only these of the plan's parts are computed; see tenon_plan_info. */
    int64_t first_part, part_count;
} tenon_call_options;

/* ---- Sessions ---- */

/* A field left at 0 or NULL takes the environment variable named beside it, else the default.
 * Text fields have that variable's syntax. */
typedef struct tenon_session_options {
    uint32_t size;
    int32_t threads;          /* TENON_NUM_THREADS: the budget, 1 to TENON_MAX_THREADS */
    const char *bind;         /* TENON_BIND: "none", "cores", "numa:N" */
    const char *pool_limit;   /* TENON_POOL_LIMIT: idle bytes kept, as in "0", "512M", "none" */
    const char *memory_limit; /* TENON_MEMORY_LIMIT: all bytes held, or "none" */
    const char *isa;          /* TENON_ISA: "auto", "avx512", "avx2", "neon", "generic" */
    const char *engine;       /* TENON_ENGINE: "auto", or an engine to use wherever it can serve */
    const char *verbose;      /* TENON_VERBOSE: "0" or "1" */
    /* In place of OpenMP. The struct is copied; its context must outlive the session's plans. */
    const tenon_executor *executor;
} tenon_session_options;

/* A session's settings and counters. The strings stay valid while the library is loaded. */
typedef struct tenon_session_info {
    uint32_t size;
    int32_t threads; /* the budget */
    const char *isa;
    const char *engine;
    const char *blas; /* OpenBLAS's name for the kernels it runs; NULL until a call has opened it */
    uint64_t pool_limit;
    uint64_t memory_limit; /* UINT64_MAX for none */
    uint64_t bytes_in_use; /* pooled bytes held by running calls and live tensors */
    uint64_t bytes_idle;
    uint64_t bytes_peak; /* the most in use since the session began or was last trimmed */
    uint64_t pool_hits;
    uint64_t pool_misses;
    uint64_t materializations; /* whole operands copied into pooled buffers */
    uint64_t plan_hits;
    uint64_t plan_misses;
} tenon_session_info;

/* ---- Einsum and plans ---- */

/* How long to search for an order. It is counted in moves, so the order is the same on any
 * threads. */
typedef int32_t tenon_effort;
enum {
    TENON_EFFORT_AUTO = 0,  /* about as long as one run would take, up to some 2 s */
    TENON_EFFORT_QUICK = 1, /* the same, up to some 20 ms */
    TENON_EFFORT_HIGH = 2   /* up to a minute of CPU time */
};

enum {
    /* The plan only tells its order and cannot run. It is made however large the network is, and no
     * slices are added, so it may exceed `max_elements` where the search finds no other way. */
    TENON_ORDER_ONLY = 1,
    /* For tenon_plan_gradients: the other inputs are conjugated, which is PyTorch's convention. */
    TENON_ADJOINT = 2,
    /* The axes of an ellipsis that the output lacks are summed, as in PyTorch, and not refused. */
    TENON_SUM_ELLIPSIS = 4,
    /* A label that only one axis has is refused as mistyped, and not summed or broadcast. */
    TENON_STRICT = 8
};

/* What adding and multiplying mean. But for the first, multiplying is x + y, the dtype is float32
 * or float64, alpha is 1 and beta 0, and no floating-point exception is raised. The semiring's
 * zero, an infinity, times the other infinity is that zero. */
typedef int32_t tenon_semiring;
enum {
    TENON_ORDINARY = 0,
    TENON_MAX_PLUS = 1, /* adding is max(x, y) */
    TENON_MIN_PLUS = 2,
    TENON_LOG = 3 /* adding is log(exp(x) + exp(y)) */
};

/* A loop over the label of an input's axis, with `block` of its indices in each iteration. */
typedef struct tenon_slice {
    int32_t input, axis;
    int64_t block;
} tenon_slice;

typedef struct tenon_einsum_spec {
    uint32_t size;
    int32_t count; /* inputs: 1 to TENON_MAX_TENSORS */
    const tenon_operand *const *inputs;
    /* NumPy's subscripts in UTF-8, or NULL to use the labels of the inputs and the output. Either
     * way an input axis of extent 1 broadcasts against the label's extent in other inputs. */
    const char *subscripts;
    /* The order of pairs, as NumPy and opt_einsum give it. Each step is two positions in the list
     * of the tensors that are left, which loses them and gets their product at its end. Tenon
     * chooses the steps that are missing from count - 1. */
    const int32_t *path;
    int64_t path_steps;
    /* For a plan that chooses the output's strides: TENON_ROW_MAJOR, TENON_COLUMN_MAJOR, or 0 for
     * whatever is quickest to write. */
    uint64_t output_layout;
    tenon_effort effort;
    uint32_t flags;
    /* Of an intermediate; 0 for no limit. It is raised where it would multiply the cost by
     * hundreds. */
    uint64_t max_elements;
    /* Tenon adds to these, or shortens their blocks, if the network does not fit otherwise. Unless
     * there are a path and a slice, if only of a whole extent, it also slices where that is nearly
     * free. At most three blocks may leave a remainder of their extents. */
    const tenon_slice *slices;
    int64_t slice_count;
    tenon_semiring semiring;
    /* For tenon_plan_einsum: inputs that never change, in rising order, but not all. Their data is
     * read as the plan is made, which does the steps among them and keeps what it needs. A run
     * ignores their addresses. */
    int32_t constant_count;
    const int32_t *constants;
    /* Slices are added, where there are any to add, until the plan has so many parts. */
    int64_t least_parts;
} tenon_einsum_spec;

typedef struct tenon_step {
    double cost;     /* in all iterations: multiply-adds, plus 16 for each element written */
    double elements; /* that one iteration writes */
} tenon_step;

/* What a plan will do. The pointers stay valid until the plan is destroyed. */
typedef struct tenon_plan_info {
    uint32_t size;
    int32_t rank; /* of the output, as are `shape` and `strides` */
    const int64_t *shape;
    const int64_t *strides;
    double flops;            /* 2 for a real multiply-add, 8 for a complex one */
    uint64_t scratch_bytes;  /* what a run takes from the pool, at the present budget */
    const char *engine;      /* the engine that does most of the work */
    const char *description; /* for people: the wording may change */
    const int32_t *path;     /* of an einsum with two or more inputs: all count - 1 steps */
    const tenon_step *steps; /* one for each of those */
    double cost;             /* of them all */
    double peak_bytes;       /* of the intermediates that are alive at once */
    const tenon_slice *slices;
    int64_t slice_count;
    uint64_t tape_bytes; /* of a plan from tenon_plan_gradients */
    /* Of a plan from tenon_plan_blocks: the result's blocks. Then `sectors`, `shape` and `strides`
     * have `rank` entries for each in turn. */
    int64_t block_count;
    const int64_t *sectors;
    /* The result is the sum of so many parts, which are the iterations of its costliest nest of
     * summed slices. A run of some parts does the steps outside that nest once. Plans with the same
     * path and slices have the same parts. */
    int64_t parts;
    /* Of a plan with constants: the einsum that a run does, by labels. Its inputs are the spec's
     * other ones, and then tensors that the plan keeps. */
    const tenon_einsum_spec *folded;
} tenon_plan_info;

/* ---- Sums of terms, groups and blocks ---- */

/* A sum of einsums, each times a coefficient. A coefficient of 0 is a number like any other.
 *
 * A sum is elementwise if it has at most TENON_MAX_ELEMENTWISE inputs and sums no label. If its
 * dtype is also real, each multiplication, division and addition rounds as an IEEE operation of its
 * own in the compute type: a term's inputs from left to right, then its coefficient, then the terms
 * from left to right. Only such a sum, of floating point, may have a TENON_DIVISOR. */
typedef struct tenon_sum_spec {
    uint32_t size;
    int32_t count;                      /* terms: at least 1 */
    const int64_t *factors;             /* inputs of each term: 1 to TENON_MAX_INPUTS in all */
    const tenon_operand *const *inputs; /* of each term in turn */
    /* Of each term, whose output's axes of extent 1 broadcast; or NULL to use the operands' labels.
     */
    const char *const *subscripts;
    const tenon_scalar *coefficients; /* of each term, or NULL for ones */
    uint64_t flags;                   /* 0 or TENON_STRICT, for each term */
} tenon_sum_spec;

/* A list of einsums, the members. Each output gets alpha*(the sum of its members) + beta*itself.
 * The outputs count as one dtype, and no output may overlap another or an input. */
typedef struct tenon_group_spec {
    uint32_t size;
    int32_t factors; /* inputs of each member: 1 to TENON_MAX_MEMBER_INPUTS */
    int64_t count;   /* members */
    /* For each member in turn: the indices of its inputs, and then that of its output. */
    const int64_t *members;
    const char *subscripts; /* of every member, or NULL to use the operands' labels */
    const tenon_operand *const *inputs;
    int64_t input_count;
    const tenon_operand *const *outputs;
    int64_t output_count;
    const tenon_scalar *coefficients; /* of each member, as in a sum of terms; a plan keeps them */
} tenon_group_spec;

/* An einsum of block-sparse tensors. Each axis is cut into sectors, and a block is the dense part
 * that has one sector of each. A missing block is zero, and blocks with the same sectors add up. */
typedef struct tenon_blocks_spec {
    uint32_t size;
    int32_t count; /* tensors: 1 to TENON_MAX_TENSORS */
    const char *subscripts;
    const int64_t *ranks, *block_counts; /* of each tensor */
    const tenon_operand *const *blocks;  /* of each tensor in turn */
    const int64_t *sectors;              /* for each axis of each block in turn; any values */
    DLDataType dtype;                    /* of the result */
    uint32_t reserved;                   /* 0 */
} tenon_blocks_spec;

/* ---- Functions ---- */

/* The library's version, such as "0.2.0". A static string. */
TENON_EXPORT const char *tenon_version(void);

/* Why this thread's last failed call failed; "" if none has. The text is for people, and is valid
 * until the thread ends or makes another call. */
TENON_EXPORT const char *tenon_last_error(void);

/* Makes a session, which the caller owns. `options` may be NULL. Starts no thread. It reads the
 * environment, which no other thread may change meanwhile. */
TENON_EXPORT tenon_status tenon_session_create(const tenon_session_options *options,
                                               tenon_session **session);

/* Gives up a session; NULL is ignored. Its plans and tensors stay usable until they are freed. */
TENON_EXPORT void tenon_session_destroy(tenon_session *session);

/* Sets the budget for calls that start later; 0 restores the one the session began with. */
TENON_EXPORT tenon_status tenon_session_set_threads(tenon_session *session, int32_t threads);

/* Fills `info`, whose `size` the caller sets. */
TENON_EXPORT tenon_status tenon_session_query(tenon_session *session, tenon_session_info *info);

/* Returns idle buffers and cached plans to the system, and restarts `bytes_peak`. */
TENON_EXPORT tenon_status tenon_session_trim(tenon_session *session);

/* Checks `x` for reading or writing, without touching its data. `info` may be NULL. */
TENON_EXPORT tenon_status tenon_inspect(const tenon_operand *x, tenon_access access,
                                        tenon_tensor_info *info);

/* Writes the `rank` strides of a compact tensor with this dim order. */
TENON_EXPORT tenon_status tenon_order_strides(int32_t rank, const int64_t *shape,
                                              const int32_t *order, int64_t *strides);

/* Succeeds if `strides` are those of a compact tensor with this dim order. */
TENON_EXPORT tenon_status tenon_order_check(int32_t rank, const int64_t *shape,
                                            const int32_t *order, const int64_t *strides);

/* Spells out the subscripts of `count` inputs. `ranks` has each input's, or -1 for as many axes as
 * it has labels. Those are filled in, and the output's follows. `labels` gets one for each axis of
 * each input and then of the output: a code point, or ..., -2, -1 for the axes of an ellipsis. It
 * needs room for TENON_MAX_RANK wherever a rank is not given. `flags` is 0 or TENON_SUM_ELLIPSIS.
 */
TENON_EXPORT tenon_status tenon_parse(const char *subscripts, int32_t count, uint32_t flags,
                                      int32_t *ranks, int64_t *labels);

/* The address of one element of `x`, which must have this dtype. `index` has an entry per axis;
 * a negative one counts from the end. The address is valid for as long as the tensor's data. */
TENON_EXPORT tenon_status tenon_element(const tenon_operand *x, tenon_access access,
                                        DLDataType dtype, const int64_t *index, void **address);

/* An uninitialized tensor from the pool, 64-byte aligned; a NULL `order` means column-major. The
 * caller owns it and frees it with its deleter, from any thread, even after the session is gone.
 * With no elements, its `data` is NULL. */
TENON_EXPORT tenon_status tenon_allocate(tenon_session *session, DLDataType dtype, int32_t rank,
                                         const int64_t *shape, const int32_t *order,
                                         DLManagedTensor **tensor);

/* A column-major copy of op(x), owned as a tensor from tenon_allocate is. */
TENON_EXPORT tenon_status tenon_materialize(tenon_session *session, const tenon_operand *x,
                                            DLManagedTensor **tensor,
                                            const tenon_call_options *options);

/* Sets `operand->tensor` to a DLPack 1.x tensor, and adds TENON_READ_ONLY if it is flagged so.
 * Another major version is refused, as are sub-byte elements that are flagged as padded. */
TENON_EXPORT tenon_status tenon_read_versioned(const struct DLManagedTensorVersioned *tensor,
                                               tenon_operand *operand);

/* Turns a tensor, such as one from tenon_materialize, into one of DLPack 1.x. On success the
 * result owns it, and the caller owns the result. */
TENON_EXPORT tenon_status tenon_make_versioned(DLManagedTensor *tensor,
                                               struct DLManagedTensorVersioned **result);

/* y = op(x), for equal shapes. Bit-exact for any whole-byte dtype. It does safe casts, and rounds
 * one floating-point dtype to another, but not complex to real. Sub-byte dtypes need equal compact
 * layouts. */
TENON_EXPORT tenon_status tenon_copy(tenon_session *session, const tenon_operand *x,
                                     const tenon_operand *y, const tenon_call_options *options);

/* y = alpha*op(x) + beta*y, for equal shapes. */
TENON_EXPORT tenon_status tenon_axpby(tenon_session *session, tenon_scalar alpha,
                                      const tenon_operand *x, tenon_scalar beta,
                                      const tenon_operand *y, const tenon_call_options *options);

/* sum(conj(op(x)) * op(y)), for equal shapes. Here and in the next, an input is of floating point.
 */
TENON_EXPORT tenon_status tenon_vdot(tenon_session *session, const tenon_operand *x,
                                     const tenon_operand *y, tenon_scalar *result,
                                     const tenon_call_options *options);

/* sum(abs(x)^2). */
TENON_EXPORT tenon_status tenon_norm_squared(tenon_session *session, const tenon_operand *x,
                                             double *result, const tenon_call_options *options);

/* d = alpha*op(a)*op(b) + beta*op(c), summed over the labels that `d` lacks. A label repeated in
 * an input takes its diagonal; one in `d` alone broadcasts. `b` may be NULL. `c` has the labels
 * of `d` in any order, or some of them (a bias); NULL stands for `d`. */
TENON_EXPORT tenon_status tenon_contract(tenon_session *session, tenon_scalar alpha,
                                         const tenon_operand *a, const tenon_operand *b,
                                         tenon_scalar beta, const tenon_operand *c,
                                         const tenon_operand *d, const tenon_call_options *options);

/* out = alpha*einsum(spec) + beta*out. A network that does not fit in memory is sliced, or else
 * refused before any of it is computed. */
TENON_EXPORT tenon_status tenon_einsum(tenon_session *session, tenon_scalar alpha,
                                       const tenon_einsum_spec *spec, tenon_scalar beta,
                                       const tenon_operand *out, const tenon_call_options *options);

/* out = the sum of the spec's terms + beta*out. Terms that are one product of the same memory under
 * other labels are computed once. */
TENON_EXPORT tenon_status tenon_einsum_sum(tenon_session *session, const tenon_sum_spec *spec,
                                           tenon_scalar beta, const tenon_operand *out,
                                           const tenon_call_options *options);

/* Checks and plans a tenon_contract. It copies what it needs from the descriptors and ignores
 * their `data`, `byte_offset` and `storage`. The caller owns the plan. */
TENON_EXPORT tenon_status tenon_plan_contract(tenon_session *session, const tenon_operand *a,
                                              const tenon_operand *b, const tenon_operand *c,
                                              const tenon_operand *d, tenon_plan **plan);

/* The same for a tenon_einsum. With subscripts, a NULL `out` leaves its shape and strides to Tenon,
 * and has the smallest dtype to which all inputs cast safely. */
TENON_EXPORT tenon_status tenon_plan_einsum(tenon_session *session, const tenon_einsum_spec *spec,
                                            const tenon_operand *out, tenon_plan **plan);

/* The same, with options for the search. */
TENON_EXPORT tenon_status tenon_plan_einsum_with(tenon_session *session,
                                                 const tenon_einsum_spec *spec,
                                                 const tenon_operand *out, tenon_plan **plan,
                                                 const tenon_call_options *options);

/* Plans an einsum together with its gradients. That of an input is the einsum of the other inputs
 * and a cotangent, which has the output's shape. `gradients` has an entry for each input: a tensor
 * of its shape, or NULL if none is wanted. A real one gets the real part.
 *
 * In another semiring they are the derivatives of the output, in ordinary numbers: the marginals
 * for TENON_LOG, and else ones at the elements of one optimum. They and the output are stored in
 * the call's dtype, and `forward` is not NULL.
 *
 * Both plans are the caller's. They take alpha 1 and beta 0, and tenon_plan_run_all runs them:
 *
 *   forward   inputs: the spec's                            outputs: the output, the tape
 *   backward  inputs: the spec's, the cotangent, the tape   outputs: the gradients, in that order
 *
 * The tape is `tape_bytes` of memory, 16-byte aligned, that carries intermediates from one to the
 * other. `out` is as for tenon_plan_einsum, and the cotangent is laid out as the output. If
 * `forward` is NULL there is no tape, and `out` describes the cotangent alone, which may be any
 * input. */
TENON_EXPORT tenon_status tenon_plan_gradients(tenon_session *session,
                                               const tenon_einsum_spec *spec,
                                               const tenon_operand *out,
                                               const tenon_operand *const *gradients,
                                               tenon_plan **forward, tenon_plan **backward,
                                               const tenon_call_options *options);

/* Runs a group. All its members are checked before any output is written. */
TENON_EXPORT tenon_status tenon_group(tenon_session *session, tenon_scalar alpha,
                                      const tenon_group_spec *spec, tenon_scalar beta,
                                      const tenon_call_options *options);

/* Plans one, for tenon_plan_run_all with the spec's inputs and outputs. */
TENON_EXPORT tenon_status tenon_plan_group(tenon_session *session, const tenon_group_spec *spec,
                                           tenon_plan **plan, const tenon_call_options *options);

/* Matches the blocks, and plans their products. tenon_plan_query tells the result's blocks, which
 * are row-major. tenon_plan_run_all reads the spec's blocks and writes those. */
TENON_EXPORT tenon_status tenon_plan_blocks(tenon_session *session, const tenon_blocks_spec *spec,
                                            tenon_plan **plan, const tenon_call_options *options);

/* Fills `info`, whose `size` the caller sets. With the offset of `scratch_bytes` for its size, only
 * the fields before that are filled, which is much quicker. */
TENON_EXPORT tenon_status tenon_plan_query(const tenon_plan *plan, tenon_plan_info *info);

/* Runs a plan in its session. Each pointer is the address of a tensor's element 0, 0, ...: its
 * `data + byte_offset`. `inputs` has one for each input that was planned: those of the spec, or
 * a, b and c without the ones that were NULL. */
TENON_EXPORT tenon_status tenon_plan_run(const tenon_plan *plan, tenon_scalar alpha,
                                         const void *const *inputs, tenon_scalar beta, void *output,
                                         const tenon_call_options *options);

/* The same for any plan, also one with several outputs. No output of such a plan may overlap
 * another or an input. The address of an empty or unwanted tensor is ignored. */
TENON_EXPORT tenon_status tenon_plan_run_all(const tenon_plan *plan, tenon_scalar alpha,
                                             const void *const *inputs, tenon_scalar beta,
                                             void *const *outputs,
                                             const tenon_call_options *options);

/* Gives up a plan; NULL is ignored. */
TENON_EXPORT void tenon_plan_destroy(tenon_plan *plan);

/* ---- The function table ---- */

/* Entry `f` is the function tenon_f. Entries are only ever appended: before calling one that the
 * first release lacked, check that `size` covers it. */
typedef struct tenon_api {
    uint32_t size;
    uint32_t major;
    const char *(*version)(void);
    const char *(*last_error)(void);
    tenon_status (*session_create)(const tenon_session_options *, tenon_session **);
    void (*session_destroy)(tenon_session *);
    tenon_status (*session_set_threads)(tenon_session *, int32_t);
    tenon_status (*session_query)(tenon_session *, tenon_session_info *);
    tenon_status (*session_trim)(tenon_session *);
    tenon_status (*inspect)(const tenon_operand *, tenon_access, tenon_tensor_info *);
    tenon_status (*order_strides)(int32_t, const int64_t *, const int32_t *, int64_t *);
    tenon_status (*order_check)(int32_t, const int64_t *, const int32_t *, const int64_t *);
    tenon_status (*element)(const tenon_operand *, tenon_access, DLDataType, const int64_t *,
                            void **);
    tenon_status (*allocate)(tenon_session *, DLDataType, int32_t, const int64_t *, const int32_t *,
                             DLManagedTensor **);
    tenon_status (*materialize)(tenon_session *, const tenon_operand *, DLManagedTensor **,
                                const tenon_call_options *);
    tenon_status (*copy)(tenon_session *, const tenon_operand *, const tenon_operand *,
                         const tenon_call_options *);
    tenon_status (*axpby)(tenon_session *, tenon_scalar, const tenon_operand *, tenon_scalar,
                          const tenon_operand *, const tenon_call_options *);
    tenon_status (*vdot)(tenon_session *, const tenon_operand *, const tenon_operand *,
                         tenon_scalar *, const tenon_call_options *);
    tenon_status (*norm_squared)(tenon_session *, const tenon_operand *, double *,
                                 const tenon_call_options *);
    tenon_status (*contract)(tenon_session *, tenon_scalar, const tenon_operand *,
                             const tenon_operand *, tenon_scalar, const tenon_operand *,
                             const tenon_operand *, const tenon_call_options *);
    tenon_status (*einsum)(tenon_session *, tenon_scalar, const tenon_einsum_spec *, tenon_scalar,
                           const tenon_operand *, const tenon_call_options *);
    tenon_status (*plan_contract)(tenon_session *, const tenon_operand *, const tenon_operand *,
                                  const tenon_operand *, const tenon_operand *, tenon_plan **);
    tenon_status (*plan_einsum)(tenon_session *, const tenon_einsum_spec *, const tenon_operand *,
                                tenon_plan **);
    tenon_status (*plan_query)(const tenon_plan *, tenon_plan_info *);
    tenon_status (*plan_run)(const tenon_plan *, tenon_scalar, const void *const *, tenon_scalar,
                             void *, const tenon_call_options *);
    void (*plan_destroy)(tenon_plan *);
    /* The first release ends here. */
    tenon_status (*plan_einsum_with)(tenon_session *, const tenon_einsum_spec *,
                                     const tenon_operand *, tenon_plan **,
                                     const tenon_call_options *);
    tenon_status (*read_versioned)(const struct DLManagedTensorVersioned *, tenon_operand *);
    tenon_status (*make_versioned)(DLManagedTensor *, struct DLManagedTensorVersioned **);
    tenon_status (*plan_run_all)(const tenon_plan *, tenon_scalar, const void *const *,
                                 tenon_scalar, void *const *, const tenon_call_options *);
    tenon_status (*plan_gradients)(tenon_session *, const tenon_einsum_spec *,
                                   const tenon_operand *, const tenon_operand *const *,
                                   tenon_plan **, tenon_plan **, const tenon_call_options *);
    tenon_status (*group)(tenon_session *, tenon_scalar, const tenon_group_spec *, tenon_scalar,
                          const tenon_call_options *);
    tenon_status (*plan_group)(tenon_session *, const tenon_group_spec *, tenon_plan **,
                               const tenon_call_options *);
    tenon_status (*plan_blocks)(tenon_session *, const tenon_blocks_spec *, tenon_plan **,
                                const tenon_call_options *);
    /* From 0.2.0 on. */
    tenon_status (*parse)(const char *, int32_t, uint32_t, int32_t *, int64_t *);
    tenon_status (*einsum_sum)(tenon_session *, const tenon_sum_spec *, tenon_scalar,
                               const tenon_operand *, const tenon_call_options *);
} tenon_api;

/* The table for a major version of the ABI, or NULL if this library does not serve it. The table
 * is constant and lives as long as the process. */
TENON_EXPORT const tenon_api *tenon_get_api(uint32_t major);
typedef const tenon_api *(*tenon_get_api_fn)(uint32_t major);

#ifdef __cplusplus
}
#endif
#endif
