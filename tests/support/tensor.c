/* Test tensors: descriptors, memory between guard pages, and element access. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const DLDataType test_dtypes[TEST_DTYPES] = {
    {kDLFloat, 32, 1}, {kDLFloat, 64, 1}, {kDLComplex, 64, 1}, {kDLComplex, 128, 1}};

size_t test_part_bytes(DLDataType dtype) {
    return dtype.bits / (dtype.code == kDLComplex ? 16U : 8U);
}

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int64_t element_bytes(const test_tensor *t) {
    return ((int64_t)t->dl.dtype.bits * t->dl.dtype.lanes + 7) / 8;
}

static test_tensor *describe(DLDataType dtype, int rank, const char *labels, const int64_t *shape,
                             const int64_t *strides) {
    test_tensor *t = test_allocate(1, sizeof *t);
    int64_t compact = 1;
    for (int i = rank - 1; i >= 0; i--) {
        t->shape[i] = shape[i];
        t->strides[i] = strides ? strides[i] : compact;
        t->labels[i] = labels ? labels[i] : i;
        compact *= strides ? 1 : shape[i];
    }
    t->dl = (DLTensor){.device = {kDLCPU, 0},
                       .ndim = rank,
                       .dtype = dtype,
                       .shape = t->shape,
                       .strides = t->strides};
    t->operand = (tenon_operand){.size = sizeof t->operand, .tensor = &t->dl, .labels = t->labels};
    return t;
}

static test_tensor *give_memory(test_tensor *t, bool low, size_t margin) {
    if (test_count(t) == 0)
        return t;
    size_t below = 0, span = (size_t)element_bytes(t);
    for (int i = 0; i < t->dl.ndim; i++) {
        int64_t reach = (t->shape[i] - 1) * t->strides[i] * element_bytes(t);
        span += (size_t)llabs(reach);
        below += reach < 0 ? (size_t)-reach : 0;
    }
    size_t page = page_bytes();
    t->memory_bytes = (span + margin + page - 1) / page * page;
    unsigned char *mapping = mmap(NULL, t->memory_bytes + 2 * page, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED ||
        mprotect(mapping + page, t->memory_bytes, PROT_READ | PROT_WRITE) != 0)
        ck_abort_msg("cannot map %zu bytes", t->memory_bytes);
    t->memory = mapping + page;
    t->span = t->memory + (low ? margin : t->memory_bytes - span - margin);
    t->span_bytes = span;
    t->dl.data = t->span + below;
    return t;
}

test_tensor *test_tensor_describe(DLDataType dtype, const char *labels, const int64_t *shape,
                                  const int64_t *strides) {
    return describe(dtype, (int)strlen(labels), labels, shape, strides);
}

test_tensor *test_tensor_new(DLDataType dtype, const char *labels, const int64_t *shape,
                             const int64_t *strides) {
    return give_memory(test_tensor_describe(dtype, labels, shape, strides), false, 0);
}

test_tensor *test_tensor_place(DLDataType dtype, int rank, const int64_t *shape,
                               const int64_t *strides, bool low, size_t margin) {
    return give_memory(describe(dtype, rank, NULL, shape, strides), low, margin);
}

void test_tensor_free(test_tensor *t) {
    if (t && t->memory)
        munmap(t->memory - page_bytes(), t->memory_bytes + 2 * page_bytes());
    free(t);
}

int64_t test_count(const test_tensor *t) {
    int64_t count = 1;
    for (int i = 0; i < t->dl.ndim; i++)
        count *= t->shape[i];
    return count;
}

void *test_address(const test_tensor *t, int64_t element) {
    int64_t offset = 0;
    for (int i = t->dl.ndim - 1; i >= 0; i--) {
        offset += element % t->shape[i] * t->strides[i];
        element /= t->shape[i];
    }
    return (char *)t->dl.data + t->dl.byte_offset + offset * element_bytes(t);
}

tenon_scalar test_load(DLDataType dtype, const void *address) {
    bool two = dtype.code == kDLComplex;
    if (test_part_bytes(dtype) == sizeof(float)) {
        const float *parts = address;
        return (tenon_scalar){parts[0], two ? parts[1] : 0};
    }
    const double *parts = address;
    return (tenon_scalar){parts[0], two ? parts[1] : 0};
}

void test_store(DLDataType dtype, void *address, tenon_scalar value) {
    for (int i = 0; i < (dtype.code == kDLComplex ? 2 : 1); i++) {
        double part = i ? value.im : value.re;
        if (test_part_bytes(dtype) == sizeof(float))
            ((float *)address)[i] = (float)part;
        else
            ((double *)address)[i] = part;
    }
}

tenon_scalar test_get(const test_tensor *t, int64_t element) {
    return test_load(t->dl.dtype, test_address(t, element));
}

void test_set(test_tensor *t, int64_t element, tenon_scalar value) {
    test_store(t->dl.dtype, test_address(t, element), value);
}

void test_fill(test_tensor *t, double first, double step) {
    int64_t count = test_count(t);
    for (int64_t i = 0; i < count; i++)
        test_set(t, i, REAL(first + (double)i * step));
}

void test_assert_filled(const test_tensor *t, double first, double step, const char *file,
                        int line) {
    for (int64_t i = 0, count = test_count(t); i < count; i++) {
        tenon_scalar value = test_get(t, i);
        double expected = first + (double)i * step;
        if (value.re != expected || value.im != 0)
            ck_abort_msg("%s:%d: element %lld is %g%+gi, not %g", file, line, (long long)i,
                         value.re, value.im, expected);
    }
}
