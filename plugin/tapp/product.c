/* TAPP's products, as Tenon plans. */
#include "objects.h"
#include "session.h"

#include <stdlib.h>
#include <string.h>

enum { A, B, C, D, TENSORS };

typedef struct tensor {
    DLTensor given; /* with each label once */
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], labels[TENON_MAX_RANK];
} tensor;

typedef struct product {
    tenon_plan *plan;
    DLDataType dtype;
    bool conjugate_d;
    tensor tensors[TENSORS];
} product;

typedef struct argument {
    TAPP_element_op op;
    tensor_info *info;
    /* The info's, as the product was created. */
    uint64_t changes;
    int label_count;
    int64_t labels[TENON_MAX_RANK];
} argument;

/* What a TAPP_tensor_product points to. It follows its infos, and holds them. */
typedef struct recipe {
    argument given[TENSORS];
    TAPP_prectype precision;
    product first; /* serves until an info changes */
} recipe;

static bool is_complex(DLDataType dtype) {
    return dtype.code == kDLComplex;
}

static int part_bits(DLDataType dtype) {
    return dtype.bits / (is_complex(dtype) ? 2 : 1);
}

static DLDataType dtype_of(bool complex_parts, int bits) {
    return (DLDataType){complex_parts ? kDLComplex : kDLFloat,
                        (uint8_t)(complex_parts ? 2 * bits : bits), 1};
}

static const DLDataType dtypes[] = {
    [TAPP_F32] = {kDLFloat, 32, 1},   [TAPP_F64] = {kDLFloat, 64, 1},
    [TAPP_C32] = {kDLComplex, 64, 1}, [TAPP_C64] = {kDLComplex, 128, 1},
    [TAPP_F16] = {kDLFloat, 16, 1},   [TAPP_BF16] = {kDLBfloat, 16, 1}};

static TAPP_error read_argument(char name, TAPP_element_op op, TAPP_tensor_info handle,
                                const int64_t *labels, argument *given) {
    tensor_info *info = object_of(handle);
    if (!info)
        return tapp_fail(ERROR_ARGUMENT, "%c: the tensor info was never created", name);
    if (op != TAPP_IDENTITY && op != TAPP_CONJUGATE)
        return tapp_fail(ERROR_ARGUMENT, "%c: the element op %d is not defined", name, op);
    if (info->rank > 0 && !labels)
        return tapp_fail(ERROR_ARGUMENT, "%c: the labels are NULL", name);
    *given = (argument){op, info, info->changes, info->rank, {0}};
    for (int mode = 0; mode < info->rank; mode++)
        given->labels[mode] = labels[mode];
    info->holders++;
    return TENON_OK;
}

/* A repeated label becomes one axis along the diagonal, in an output too. */
static TAPP_error read_tensor(char name, const argument *given, tensor *t) {
    static const TAPP_error two_extents[TENSORS] = {ERROR_TWO_EXTENTS_IN_A, ERROR_TWO_EXTENTS_IN_B,
                                                    ERROR_EXTENTS_CD, ERROR_TWO_EXTENTS_IN_D};
    const tensor_info *info = given->info;
    if (info->rank > given->label_count)
        return tapp_fail(ERROR_ARGUMENT, "%c: it now has %d modes, but the product has %d labels",
                         name, info->rank, given->label_count);
    int rank = 0;
    for (int mode = 0; mode < info->rank; mode++) {
        int axis = 0;
        while (axis < rank && t->labels[axis] != given->labels[mode])
            axis++;
        if (axis == rank) {
            t->labels[rank] = given->labels[mode];
            t->shape[rank++] = info->extents[mode];
        }
        if (t->shape[axis] != info->extents[mode])
            return tapp_fail(two_extents[name - 'A'],
                             "%c: the label %lld has the extents %lld and %lld", name,
                             (long long)t->labels[axis], (long long)t->shape[axis],
                             (long long)info->extents[mode]);
        if (t->shape[axis] > 1 &&
            __builtin_add_overflow(t->strides[axis], info->strides[mode], &t->strides[axis]))
            return tapp_fail(ERROR_ARGUMENT, "%c: the stride of mode %d overflows", name, mode);
    }
    t->given = (DLTensor){.device = {kDLCPU, 0},
                          .ndim = rank,
                          .dtype = dtypes[info->type],
                          .shape = t->shape,
                          .strides = t->strides};
    return TENON_OK;
}

/* A precision is the least that is asked for. */
static TAPP_error choose_dtype(product *p, TAPP_prectype precision) {
    const bool half = precision >= TAPP_F16F16_ACCUM_F16 && precision <= TAPP_BF16BF16_ACCUM_F32;
    if (!half && (precision < TAPP_DEFAULT_PREC || precision > TAPP_F64F64_ACCUM_F64))
        return tapp_fail(ERROR_DTYPE, "the precision %d is not defined", precision);
    bool any_complex = false, any_double = precision == TAPP_F64F64_ACCUM_F64;
    for (int i = 0; i < TENSORS; i++) {
        any_complex |= is_complex(p->tensors[i].given.dtype);
        any_double |= part_bits(p->tensors[i].given.dtype) == 64;
    }
    p->dtype = dtype_of(any_complex, any_double ? 64 : 32);
    return TENON_OK;
}

/* Conjugating the result is conjugating everything that goes into it. */
static tenon_status make_plan(product *p, const argument given[TENSORS]) {
    tenon_operand operands[TENSORS];
    p->conjugate_d = given[D].op == TAPP_CONJUGATE;
    for (int i = 0; i < TENSORS; i++) {
        const bool conjugate = (given[i].op == TAPP_CONJUGATE) != p->conjugate_d;
        operands[i] = (tenon_operand){.size = sizeof *operands,
                                      .flags = conjugate ? TENON_CONJUGATE : 0,
                                      .tensor = &p->tensors[i].given,
                                      .labels = p->tensors[i].labels,
                                      .as_dtype = p->dtype};
    }
    tenon_session *session = NULL;
    const tenon_status status = tapp_find_session(&session);
    return status ? status
                  : tenon_plan_contract(session, &operands[A], &operands[B], &operands[C],
                                        &operands[D], &p->plan);
}

static bool disagree(const tensor *x, const tensor *y) {
    for (int i = 0; i < x->given.ndim; i++)
        for (int j = 0; j < y->given.ndim; j++)
            if (x->labels[i] == y->labels[j] && x->shape[i] != y->shape[j])
                return true;
    return false;
}

/* The first fault that the reference implementation would find in a product that Tenon refuses. */
static TAPP_error number_of(const tensor t[TENSORS], tenon_status status) {
    if (status == TENON_ERROR_OUTPUT)
        return ERROR_D_ALIASES;
    if (status != TENON_ERROR_SHAPE && status != TENON_ERROR_ARGUMENT)
        return ERROR_OF_TENON + status;
    const int rank = t[D].given.ndim;
    return disagree(&t[A], &t[B])                                             ? ERROR_EXTENTS_AB
           : disagree(&t[A], &t[D])                                           ? ERROR_EXTENTS_AD
           : disagree(&t[B], &t[D])                                           ? ERROR_EXTENTS_BD
           : t[C].given.ndim != rank                                          ? ERROR_RANK_OF_C
           : memcmp(t[C].labels, t[D].labels, (size_t)rank * sizeof(int64_t)) ? ERROR_LABELS_OF_C
           : disagree(&t[C], &t[D])                                           ? ERROR_EXTENTS_CD
                                    : ERROR_OF_TENON + status;
}

/* For the infos as they are now. */
static TAPP_error make_product(const recipe *r, product *p) {
    *p = (product){0};
    TAPP_error error = TENON_OK;
    for (int i = 0; !error && i < TENSORS; i++)
        error = read_tensor((char)('A' + i), &r->given[i], &p->tensors[i]);
    error = error ? error : choose_dtype(p, r->precision);
    const tenon_status status = error ? TENON_OK : make_plan(p, r->given);
    return status ? tapp_fail(number_of(p->tensors, status), "%s", tenon_last_error()) : error;
}

TAPP_error
TAPP_create_tensor_product(TAPP_tensor_product *plan, TAPP_handle handle, TAPP_element_op op_A,
                           TAPP_tensor_info info_A, const int64_t *idx_A, TAPP_element_op op_B,
                           TAPP_tensor_info info_B, const int64_t *idx_B, TAPP_element_op op_C,
                           TAPP_tensor_info info_C, const int64_t *idx_C, TAPP_element_op op_D,
                           TAPP_tensor_info info_D, const int64_t *idx_D, TAPP_prectype prec) {
    (void)handle;
    if (!plan)
        return tapp_fail(ERROR_ARGUMENT, "the pointer for the new product is NULL");
    *plan = 0;
    recipe *r = calloc(1, sizeof *r);
    TAPP_error error = r ? read_argument('A', op_A, info_A, idx_A, &r->given[A])
                         : tapp_fail(ERROR_MEMORY, "no memory for a product");
    error = error ? error : read_argument('B', op_B, info_B, idx_B, &r->given[B]);
    error = error ? error : read_argument('C', op_C, info_C, idx_C, &r->given[C]);
    error = error ? error : read_argument('D', op_D, info_D, idx_D, &r->given[D]);
    if (!error) {
        r->precision = prec;
        error = make_product(r, &r->first);
    }
    if (error) {
        tapp_keep_refusal();
        TAPP_destroy_tensor_product((intptr_t)r);
    } else {
        *plan = (intptr_t)r;
    }
    return error;
}

TAPP_error TAPP_destroy_tensor_product(TAPP_tensor_product plan) {
    recipe *r = object_of(plan);
    if (!r)
        return TENON_OK;
    tenon_plan_destroy(r->first.plan);
    for (int i = 0; i < TENSORS; i++)
        TAPP_destroy_tensor_info((intptr_t)r->given[i].info);
    free(r);
    return TENON_OK;
}

/* Tenon converts one of half precision. */
static tenon_status read_scalar(const product *p, const void *value, tenon_scalar *scalar) {
    const DLDataType dtype = p->tensors[D].given.dtype;
    double parts[2] = {0, 0};
    tenon_status status = TENON_OK;
    if (dtype.bits == 16) {
        const DLTensor from = {.data = (void *)value, .device = {kDLCPU, 0}, .dtype = dtype};
        const DLTensor to = {.data = parts, .device = {kDLCPU, 0}, .dtype = dtypes[TAPP_F64]};
        const tenon_operand x = {.size = sizeof x, .tensor = &from},
                            y = {.size = sizeof y, .tensor = &to};
        tenon_session *session = NULL;
        status = tapp_find_session(&session);
        status = status ? status : tenon_copy(session, &x, &y, NULL);
    }
    for (int i = 0; dtype.bits > 16 && i <= is_complex(dtype); i++)
        parts[i] = part_bits(dtype) == 32 ? ((const float *)value)[i] : ((const double *)value)[i];
    *scalar = (tenon_scalar){parts[0], p->conjugate_d ? -parts[1] : parts[1]};
    return status;
}

static bool is_zero(tenon_scalar x) {
    return x.re == 0 && x.im == 0;
}

static DLTensor given_at(const product *p, int i, const void *data) {
    DLTensor view = p->tensors[i].given;
    view.data = (void *)data;
    return view;
}

/* A tensor that a zero scalar leaves unread may be NULL, so an aligned address stands in for it. */
static tenon_status run(const product *p, tenon_scalar alpha, tenon_scalar beta,
                        const void *const data[TENSORS], const tenon_call_options *options) {
    static const _Alignas(16) double unread;
    const void *inputs[D];
    for (int i = 0; i < D; i++)
        inputs[i] = is_zero(i == C ? beta : alpha) ? &unread : data[i];
    return tenon_plan_run(p->plan, alpha, inputs, beta, (void *)data[D], options);
}

static int32_t always(void *unused) {
    (void)unused;
    return 1;
}

/* A run that is cancelled before its first step writes nothing. But it leaves the schedule that its
 * addresses call for in the plan, and its scratch in the pool. */
static tenon_status rehearse(const product *p, tenon_scalar alpha, tenon_scalar beta,
                             const void *const data[TENSORS]) {
    const tenon_call_options options = {.size = sizeof options, .cancel = always};
    const tenon_status status = run(p, alpha, beta, data, &options);
    return status == TENON_ERROR_CANCELLED ? TENON_OK : status;
}

/* After its rehearsal, an entry lacks memory only while another thread's call has it. */
static tenon_status run_rehearsed(const product *p, tenon_scalar alpha, tenon_scalar beta,
                                  const void *const data[TENSORS]) {
    tenon_status status;
    int patience = 0;
    do
        status = run(p, alpha, beta, data, NULL);
    while (status == TENON_ERROR_MEMORY && tapp_await_memory(&patience));
    return status;
}

static TAPP_error check_entry(const product *p, int entry, tenon_scalar alpha, tenon_scalar beta,
                              const void *const data[TENSORS]) {
    for (int i = 0; i < TENSORS; i++) {
        const DLTensor view = given_at(p, i, data[i]);
        const tenon_operand operand = {.size = sizeof operand, .tensor = &view};
        const bool used = i == D || !is_zero(i == C ? beta : alpha);
        const tenon_status status =
            used ? tenon_inspect(&operand, i == D ? TENON_WRITE : TENON_READ, NULL) : TENON_OK;
        if (status)
            return tapp_fail(i == C && !data[i] ? ERROR_NO_C : ERROR_OF_TENON + status,
                             "%c of product %d: %s", 'A' + i, entry, tenon_last_error());
    }
    return TENON_OK;
}

/* All that can fail in any entry comes before the first is written. */
static TAPP_error run_batch(const product *p, int count, const void *alpha, const void *beta,
                            const void *const *const lists[TENSORS]) {
    tenon_scalar a, b = {0, 0};
    TAPP_error error = tapp_pass_on(read_scalar(p, alpha, &a));
    error = error ? error : tapp_pass_on(read_scalar(p, beta, &b));
    for (int checking = 1; checking >= 0; checking--) {
        for (int entry = 0; !error && entry < count; entry++) {
            const void *data[TENSORS];
            for (int i = 0; i < TENSORS; i++)
                data[i] = lists[i] ? lists[i][entry] : NULL;
            if (!checking) {
                error =
                    tapp_pass_on(entry ? run_rehearsed(p, a, b, data) : run(p, a, b, data, NULL));
                continue;
            }
            error = check_entry(p, entry, a, b, data);
            if (!error && entry)
                error = tapp_pass_on(rehearse(p, a, b, data));
        }
    }
    tapp_limit_pool();
    return error;
}

static bool has_changed(const recipe *r) {
    bool changed = false;
    for (int i = 0; i < TENSORS; i++)
        changed |= r->given[i].changes != r->given[i].info->changes;
    return changed;
}

TAPP_error TAPP_execute_batched_product(TAPP_tensor_product plan, TAPP_executor executor,
                                        TAPP_status *status, int num_batches, const void *alpha,
                                        const void **list_A, const void **list_B, const void *beta,
                                        const void **list_C, void **list_D) {
    (void)executor;
    const recipe *r = object_of(plan);
    if (status)
        *status = 0;
    if (!r)
        return tapp_refuse_again();
    if (num_batches < 0)
        return tapp_fail(ERROR_ARGUMENT, "the number of batches is %d", num_batches);
    if (!alpha || !beta)
        return tapp_fail(ERROR_ARGUMENT, "%s is NULL", alpha ? "beta" : "alpha");
    const void *const *const lists[TENSORS] = {list_A, list_B, list_C, (const void **)list_D};
    if (!has_changed(r))
        return run_batch(&r->first, num_batches, alpha, beta, lists);
    /* Other threads may be running the product, so it stays as it is. The session caches plans. */
    product now;
    TAPP_error error = make_product(r, &now);
    error = error ? error : run_batch(&now, num_batches, alpha, beta, lists);
    tenon_plan_destroy(now.plan);
    return error;
}

TAPP_error TAPP_execute_product(TAPP_tensor_product plan, TAPP_executor executor,
                                TAPP_status *status, const void *alpha, const void *data_A,
                                const void *data_B, const void *beta, const void *data_C,
                                void *data_D) {
    return TAPP_execute_batched_product(plan, executor, status, 1, alpha, &data_A, &data_B, beta,
                                        &data_C, &data_D);
}
