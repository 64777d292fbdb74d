/* What the fuzz targets share: values drawn from the fuzzer's bytes, sessions, and checks. */
#ifndef TENON_TESTS_FUZZ_H
#define TENON_TESTS_FUZZ_H

#include "tenon.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) require((condition), #condition, __LINE__)

static inline void require(bool holds, const char *condition, int line) {
    if (holds)
        return;
    (void)fprintf(stderr, "line %d: not %s; last error: %s\n", line, condition, tenon_last_error());
    abort();
}

/* True for success. A failure must be a known one, with a message from this function. */
static inline bool succeeds(tenon_status status, const char *function) {
    REQUIRE(status >= TENON_OK && status < TENON_ERROR_CANCELLED);
    const size_t length = strlen(function);
    REQUIRE(!status || (strncmp(tenon_last_error(), function, length) == 0 &&
                        strlen(tenon_last_error()) > length + 8));
    return status == TENON_OK;
}

/* Zeros follow its end. */
typedef struct source {
    const uint8_t *next, *end;
} source;

static inline unsigned draw_byte(source *s) {
    return s->next < s->end ? *s->next++ : 0;
}

/* Mostly from 0 to `usual` - 1; else small and signed, or near a power of two of either sign. */
static inline int64_t draw_integer(source *s, unsigned usual) {
    const unsigned kind = draw_byte(s);
    if (kind < 224)
        return kind % usual;
    const unsigned byte = draw_byte(s);
    if (kind < 240)
        return (int8_t)byte;
    const uint64_t near = (UINT64_C(1) << byte % 64) + byte / 64 - 2;
    return (int64_t)(kind % 4 ? near : -near);
}

/* A session of one thread and a small memory limit, for each engine in turn. */
static inline tenon_session *draw_session(source *s) {
    static const char *const engines[] = {"auto", "packed", "direct", "stream", "reduce", "blas"};
    enum { ENGINES = sizeof engines / sizeof *engines };
    static tenon_session *sessions[2 * ENGINES];
    const unsigned i = draw_byte(s) % (2 * ENGINES);
    const tenon_session_options options = {.size = sizeof options,
                                           .threads = 1,
                                           .memory_limit = "64M",
                                           .isa = i < ENGINES ? "auto" : "generic",
                                           .engine = engines[i % ENGINES]};
    REQUIRE(sessions[i] || tenon_session_create(&options, &sessions[i]) == TENON_OK);
    return sessions[i];
}

/* An input whose elements are all one and the same 1, so that it may have any shape. */
typedef struct ones {
    tenon_operand operand;
    DLTensor tensor;
    int64_t shape[TENON_MAX_RANK], labels[TENON_MAX_RANK];
} ones;

static inline const tenon_operand *start_ones(ones *t, int rank) {
    static double one = 1;
    static int64_t no_strides[TENON_MAX_RANK];
    t->tensor = (DLTensor){&one, {kDLCPU, 0}, rank, {kDLFloat, 64, 1}, t->shape, no_strides, 0};
    t->operand =
        (tenon_operand){.size = sizeof t->operand, .tensor = &t->tensor, .labels = t->labels};
    return &t->operand;
}

/* If the plan of an einsum of ones is cheap, runs it. Its elements must add up to `total`. */
static inline void check_plan_of_ones(const tenon_plan *plan, const tenon_einsum_spec *spec,
                                      double total) {
    enum { MOST = 4096, MOST_INPUTS = 256 };
    tenon_plan_info info = {.size = sizeof info};
    REQUIRE(tenon_plan_query(plan, &info) == TENON_OK);
    double count = 1;
    for (int axis = 0; axis < info.rank; axis++)
        count *= (double)info.shape[axis];
    if (!(count <= MOST && total < 0x1p50 && info.flops <= 64 * MOST) || spec->count > MOST_INPUTS)
        return;
    const void *inputs[MOST_INPUTS];
    for (int i = 0; i < spec->count; i++)
        inputs[i] = spec->inputs[i]->tensor->data;
    double *out = malloc((size_t)count * sizeof *out + 1);
    REQUIRE(out);
    REQUIRE(!tenon_plan_run(plan, (tenon_scalar){1, 0}, inputs, (tenon_scalar){0, 0}, out, NULL));
    for (int i = 0; i < (int)count; i++)
        REQUIRE(out[i] == total / count);
    free(out);
}

#endif
