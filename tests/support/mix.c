#include "support/mix.h"

#include <string.h>

static test_tensor *filled(DLDataType dtype, const char *labels, int64_t rows, int64_t columns,
                           double value) {
    test_tensor *t = test_tensor_new(dtype, labels, INTS(rows, columns), NULL);
    test_fill(t, value, 0);
    return t;
}

static bool all_are(const DLTensor *compact, double value) {
    const size_t width = compact->dtype.bits / 8U;
    for (int64_t i = 0; i < compact->shape[0] * compact->shape[1]; i++)
        if (test_load(compact->dtype, (char *)compact->data + (size_t)i * width).re != value)
            return false;
    return true;
}

/* Through a plan, whose description and side programs are made on first need. */
static bool run_planned(tenon_session *session, const tenon_einsum_spec *spec, test_tensor *out) {
    const void *inputs[] = {spec->inputs[0]->tensor->data, spec->inputs[1]->tensor->data,
                            spec->inputs[2]->tensor->data};
    tenon_plan *plan = NULL;
    tenon_plan_info info = {.size = sizeof info};
    const bool right = !tenon_plan_einsum(session, spec, &out->operand, &plan) &&
                       !tenon_plan_query(plan, &info) && strstr(info.description, "->") &&
                       !tenon_plan_run(plan, REAL(0), inputs, REAL(0), out->dl.data, NULL) &&
                       !tenon_plan_run(plan, REAL(1), inputs, REAL(1), out->dl.data, NULL);
    tenon_plan_destroy(plan);
    return right;
}

static bool materializes(tenon_session *session, const test_tensor *x, double value) {
    DLManagedTensor *copy = NULL;
    if (tenon_materialize(session, &x->operand, &copy, NULL))
        return false;
    const bool right = all_are(&copy->dl_tensor, value);
    copy->deleter(copy);
    return right;
}

bool test_mixed_call(tenon_session *session, test_rng *rng, int64_t largest) {
    /* Few extents recur, so that threads meet in the same plans; the others churn the cache. */
    const int64_t step = test_chance(rng, 50) ? largest / 2 : 1;
    const int64_t m = step * test_between(rng, 1, largest / step);
    const int64_t n = step * test_between(rng, 1, largest / step);
    const DLDataType dtype = test_dtypes[test_between(rng, 0, TEST_DTYPES - 1)];
    test_tensor *a = filled(dtype, "ik", m, n, 1), *b = filled(dtype, "kj", n, m, 2),
                *c = filled(dtype, "jl", m, m, 1), *d = filled(dtype, "ij", m, m, 5);
    const tenon_operand *inputs[] = {&a->operand, &b->operand, &c->operand};
    const tenon_einsum_spec chain = {
        .size = sizeof chain, .count = 3, .inputs = inputs, .subscripts = "ik,kj,jl->il"};
    const tenon_einsum_spec flip = {
        .size = sizeof flip, .count = 1, .inputs = inputs + 2, .subscripts = "ij->ji"};
    bool right = false;
    switch (test_between(rng, 0, 4)) {
    case 0:
        right = !tenon_contract(session, REAL(1), inputs[0], inputs[1], REAL(1), NULL, &d->operand,
                                NULL) &&
                all_are(&d->dl, 5 + 2 * (double)n);
        break;
    case 1:
        right = run_planned(session, &chain, d) && all_are(&d->dl, 2 * (double)(m * n));
        break;
    case 2:
        right = !tenon_einsum(session, REAL(2), &flip, REAL(1), &c->operand, NULL) &&
                all_are(&c->dl, 3);
        break;
    case 3:
        right = materializes(session, b, 2);
        break;
    default:
        right = tenon_axpby(session, REAL(1), inputs[0], REAL(1), NULL, NULL) &&
                strstr(tenon_last_error(), "axpby: y");
    }
    test_tensor_free(a);
    test_tensor_free(b);
    test_tensor_free(c);
    test_tensor_free(d);
    return right;
}
