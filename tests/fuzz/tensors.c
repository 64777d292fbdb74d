/* Any descriptors, in every call that takes them. Each operand states its storage, a block of the
 * heap, so whatever Tenon accepts must stay inside that. */
#include "fuzz.h"

enum { STORAGE_BYTES = 2048, OPERANDS = 4, OUTPUT = OPERANDS - 1, MOST_ELEMENTS = 1 << 11 };

typedef struct drawn {
    tenon_operand operand;
    DLTensor tensor;
    int64_t *axes; /* the shape, the strides and the labels */
} drawn;

static DLDataType draw_dtype(source *s) {
    const unsigned kind = draw_byte(s);
    if (kind >= 100 && kind < 200) /* among these are the integers, bool and half precision */
        return (DLDataType){(uint8_t)(kind / 4 % 7), (uint8_t)(8 << kind % 4), 1};
    if (kind < 200)
        return (DLDataType){kind & 2 ? kDLComplex : kDLFloat, 32 << (kind & 1) << (kind >> 1 & 1),
                            1};
    const uint8_t code = (uint8_t)draw_byte(s), bits = (uint8_t)draw_byte(s);
    return (DLDataType){code, bits, kind < 250 ? 1 : (uint16_t)(kind - 250)};
}

/* Unless it departs from them, an operand has the dtype and the labels' extents that all share. */
static void draw_operand(source *s, DLDataType dtype, const int64_t extents[8], char *storage,
                         drawn *d) {
    const unsigned departs = draw_byte(s), rarely = departs & 128 ? draw_byte(s) : 0;
    const int rank = (int)draw_integer(s, 5), room = rank < 0 || rank > TENON_MAX_RANK ? 0 : rank;
    int64_t *shape = d->axes = malloc(3 * sizeof *shape * room + 1);
    REQUIRE(shape);
    int64_t *strides = shape + room, *labels = strides + room;
    for (int axis = 0; axis < room; axis++) {
        labels[axis] = departs & 1 ? draw_integer(s, 8) : axis;
        shape[axis] = departs & 2 ? draw_integer(s, 6) : extents[labels[axis] & 7];
        strides[axis] = departs & 4 ? draw_integer(s, 40) : 0;
    }
    d->tensor = (DLTensor){.data = rarely & 1 ? NULL : storage,
                           .device = {rarely & 2 ? (DLDeviceType)(draw_byte(s) % 16) : kDLCPU, 0},
                           .ndim = rank,
                           .dtype = departs & 8 ? draw_dtype(s) : dtype,
                           .shape = rarely & 4 ? NULL : shape,
                           .strides = departs & 4 ? strides : NULL,
                           .byte_offset = departs & 16 ? (uint64_t)draw_integer(s, 200) * 8 : 0};
    d->tensor.byte_offset += rarely & 8 ? draw_byte(s) : 0;
    d->operand =
        (tenon_operand){.size = rarely & 16 ? draw_byte(s) % sizeof d->operand : sizeof d->operand,
                        .flags = departs & 32 ? draw_byte(s) % 16 : 0,
                        .tensor = rarely & 32 ? NULL : &d->tensor,
                        .labels = rarely & 64 ? NULL : labels,
                        .storage = storage,
                        .storage_bytes = STORAGE_BYTES};
    if (departs & 64)
        d->operand.as_dtype = draw_dtype(s);
}

/* Strides of 0 let a small storage hold years of work. */
static bool is_quick(const drawn *operands) {
    double work = 1;
    bool small = true;
    for (const drawn *d = operands; d < operands + OPERANDS; d++) {
        tenon_tensor_info info = {.size = sizeof info};
        if (succeeds(tenon_inspect(&d->operand, TENON_READ, &info), "inspect") && info.count)
            work *= (double)info.count;
        small &= info.count <= MOST_ELEMENTS;
    }
    return small && work <= 1e8;
}

static void plan(tenon_session *session, const tenon_operand *const *x,
                 const tenon_einsum_spec *spec, bool einsum) {
    tenon_plan *made = NULL;
    tenon_plan_info info = {.size = sizeof info};
    if (einsum ? succeeds(tenon_plan_einsum(session, spec, x[OUTPUT], &made), "plan_einsum")
               : succeeds(tenon_plan_contract(session, x[0], x[1], x[2], x[OUTPUT], &made),
                          "plan_contract"))
        REQUIRE(!tenon_plan_query(made, &info) && info.flops >= 0 && *info.description);
    tenon_plan_destroy(made);
}

static void look(source *s, tenon_session *session, const tenon_operand *x, const DLTensor *t) {
    int64_t index[TENON_MAX_RANK], strides[TENON_MAX_RANK];
    int32_t order[TENON_MAX_RANK];
    for (int axis = 0; axis < t->ndim && axis < TENON_MAX_RANK; axis++)
        order[axis] = (int32_t)(index[axis] = draw_integer(s, 5));
    void *address = NULL;
    if (succeeds(tenon_element(x, (int)draw_byte(s) % 3, t->dtype, index, &address), "element"))
        memset(address, 0, t->dtype.bits / 8);
    if (succeeds(tenon_order_strides(t->ndim, t->shape, order, strides), "order_strides"))
        REQUIRE(tenon_order_check(t->ndim, t->shape, order, strides) == TENON_OK);
    succeeds(tenon_order_check(t->ndim, t->shape, order, t->strides), "order_check");
    DLManagedTensor *tensor = NULL;
    if (succeeds(tenon_allocate(session, t->dtype, t->ndim, t->shape, order, &tensor), "allocate"))
        tensor->deleter(tensor);
}

/* True if it has written the output. */
static bool compute(source *s, tenon_session *session, const tenon_operand *const *x,
                    const tenon_einsum_spec *spec, unsigned call) {
    const tenon_scalar alpha = {draw_byte(s) % 3, draw_byte(s) > 200}, beta = {draw_byte(s) % 3, 0};
    tenon_scalar sum;
    DLManagedTensor *tensor = NULL;
    const tenon_operand *out = x[OUTPUT];
    switch (call) {
    case 0:
        return succeeds(tenon_contract(session, alpha, x[0], x[1], beta, x[2], out, NULL),
                        "contract");
    case 1:
        return succeeds(tenon_einsum(session, alpha, spec, beta, out, NULL), "einsum");
    case 2:
        return succeeds(tenon_axpby(session, alpha, x[0], beta, out, NULL), "axpby");
    case 3:
        return succeeds(tenon_copy(session, x[0], out, NULL), "copy");
    case 4:
        succeeds(tenon_vdot(session, x[0], x[1], &sum, NULL), "vdot");
        succeeds(tenon_norm_squared(session, x[0], &sum.re, NULL), "norm_squared");
        return false;
    default:
        if (succeeds(tenon_materialize(session, x[0], &tensor, NULL), "materialize"))
            tensor->deleter(tensor);
        return false;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char before[STORAGE_BYTES];
    static char *storage[2];
    for (int i = 0; i < 2; i++) {
        REQUIRE(storage[i] || (storage[i] = malloc(STORAGE_BYTES)));
        memset(storage[i], 0x3e, STORAGE_BYTES);
    }
    memset(before, 0x3e, sizeof before);
    source s = {data, data + size};
    tenon_session *session = draw_session(&s);
    const unsigned call = draw_byte(&s) % 9, form = draw_byte(&s);
    const DLDataType dtype = draw_dtype(&s);
    int64_t extents[8];
    for (int i = 0; i < 8; i++)
        extents[i] = draw_integer(&s, 10);
    drawn operands[OPERANDS];
    const tenon_operand *x[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        draw_operand(&s, dtype, extents, storage[i == OUTPUT || (form >> i & 1)], &operands[i]);
        x[i] = (i == 1 || i == 2) && (form >> (i + 2) & 1) ? NULL : &operands[i].operand;
    }
    const tenon_einsum_spec spec = {.size = sizeof spec, .count = (int)form / 64, .inputs = x};
    if (call == 8)
        look(&s, session, x[0], &operands[0].tensor);
    else if (call >= 6)
        plan(session, x, &spec, call == 7);
    else if (is_quick(operands) && !compute(&s, session, x, &spec, call))
        REQUIRE(memcmp(storage[1], before, sizeof before) == 0);
    REQUIRE(call == 8 || memcmp(storage[0], before, sizeof before) == 0);
    for (int i = 0; i < OPERANDS; i++)
        free(operands[i].axes);
    return 0;
}
