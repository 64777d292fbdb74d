#include "faults/calls.h"

#include <string.h>

enum { SIDE = 100, CHAIN = 14 };

static test_tensor *matrix(DLDataType dtype, const char *labels) {
    test_tensor *t = test_tensor_new(dtype, labels, INTS(SIDE, SIDE), NULL);
    for (int64_t i = 0; i < test_count(t); i++)
        test_set(t, i, (tenon_scalar){(double)(i % 7) - 3, (double)(i % 3)});
    return t;
}

stage stage_new(void) {
    stage s = {.a = matrix(COMPLEX128, "ik"),
               .b = matrix(COMPLEX128, "jk"),
               .real = matrix(FLOAT64, "kj"),
               .flipped = test_tensor_describe(COMPLEX128, "kj", INTS(SIDE, SIDE), INTS(1, SIDE)),
               .bias = matrix(COMPLEX128, "j"),
               .out = matrix(COMPLEX128, "ij")};
    s.flipped->dl.data = s.out->dl.data;
    return s;
}

void stage_free(stage *s) {
    test_tensor *all[] = {s->a, s->b, s->real, s->flipped, s->bias, s->out};
    for (int i = 0; i < COUNT(all); i++)
        test_tensor_free(all[i]);
}

static tenon_status keep_and_free(const stage *s, DLManagedTensor *tensor) {
    memcpy(s->out->dl.data, tensor->dl_tensor.data, s->out->span_bytes);
    tensor->deleter(tensor);
    return TENON_OK;
}

static tenon_status allocate(const stage *s) {
    DLManagedTensor *tensor = NULL;
    const tenon_status status =
        tenon_allocate(s->session, COMPLEX128, 2, s->out->shape, NULL, &tensor);
    if (status)
        return status;
    memset(tensor->dl_tensor.data, 0, s->out->span_bytes);
    return keep_and_free(s, tensor);
}

static tenon_status materialize(const stage *s) {
    DLManagedTensor *tensor = NULL;
    const tenon_status status = tenon_materialize(s->session, &s->a->operand, &tensor, NULL);
    return status ? status : keep_and_free(s, tensor);
}

static tenon_status convert(const stage *s) {
    return tenon_copy(s->session, &s->real->operand, &s->out->operand, NULL);
}

static tenon_status copy_over_itself(const stage *s) {
    return tenon_copy(s->session, &s->flipped->operand, &s->out->operand, NULL);
}

static tenon_status axpby(const stage *s) {
    return tenon_axpby(s->session, REAL(2), &s->flipped->operand, REAL(3), &s->out->operand, NULL);
}

static tenon_status scale(const stage *s) {
    return tenon_axpby(s->session, REAL(0), &s->a->operand, REAL(3), &s->out->operand, NULL);
}

static tenon_status vdot(const stage *s) {
    return tenon_vdot(s->session, &s->a->operand, &s->b->operand, s->out->dl.data, NULL);
}

static tenon_status norm_squared(const stage *s) {
    return tenon_norm_squared(s->session, &s->a->operand, s->out->dl.data, NULL);
}

static tenon_status contract(const stage *s) {
    return tenon_contract(s->session, REAL(2), &s->a->operand, &s->b->operand, REAL(3),
                          &s->bias->operand, &s->out->operand, NULL);
}

static tenon_status contract_over_an_input(const stage *s) {
    return tenon_contract(s->session, REAL(2), &s->a->operand, &s->flipped->operand, REAL(3),
                          &s->bias->operand, &s->out->operand, NULL);
}

static tenon_status einsum(const stage *s, const char *subscripts, int count,
                           const tenon_operand *const *inputs) {
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = count, .inputs = inputs, .subscripts = subscripts};
    return tenon_einsum(s->session, REAL(2), &spec, REAL(3), &s->out->operand, NULL);
}

static tenon_status implicit_real_by_complex(const stage *s) {
    return einsum(s, "ik,kj", 2, (const tenon_operand *[]){&s->a->operand, &s->real->operand});
}

static tenon_status one_sided_sums(const stage *s) {
    return einsum(s, "ik,jl->ij", 2, (const tenon_operand *[]){&s->a->operand, &s->b->operand});
}

static tenon_status network(const stage *s) {
    return einsum(s, "ab,bc,cd,de->ae", 4,
                  (const tenon_operand *[]){&s->a->operand, &s->real->operand, &s->b->operand,
                                            &s->flipped->operand});
}

/* Too long for the exhaustive search. */
static tenon_status long_network(const stage *s) {
    const tenon_operand *inputs[CHAIN];
    for (int i = 0; i < CHAIN; i++)
        inputs[i] = i < CHAIN - 2 ? &s->a->operand : &s->bias->operand;
    return einsum(s, "ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,m,z->az", CHAIN, inputs);
}

static tenon_status query_run_and_destroy(const stage *s, tenon_plan *plan) {
    tenon_plan_info info = {.size = sizeof info};
    const void *inputs[] = {s->a->dl.data, s->b->dl.data, s->bias->dl.data};
    tenon_status status = tenon_plan_query(plan, &info);
    status =
        status ? status : tenon_plan_run(plan, REAL(2), inputs, REAL(3), s->out->dl.data, NULL);
    tenon_plan_destroy(plan);
    return status;
}

static tenon_status plan_contract(const stage *s) {
    tenon_plan *plan = NULL;
    const tenon_status status = tenon_plan_contract(s->session, &s->a->operand, &s->b->operand,
                                                    &s->bias->operand, &s->out->operand, &plan);
    return status ? status : query_run_and_destroy(s, plan);
}

static tenon_status plan_einsum(const stage *s) {
    const tenon_operand *inputs[] = {&s->a->operand, &s->b->operand, &s->bias->operand};
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = 3, .inputs = inputs, .subscripts = "ik,jk,k->ij"};
    tenon_plan *plan = NULL;
    const tenon_status status = tenon_plan_einsum(s->session, &spec, NULL, &plan);
    return status ? status : query_run_and_destroy(s, plan);
}

static tenon_status run_all_and_destroy(const stage *s, tenon_plan *plan,
                                        const void *const *inputs) {
    const tenon_status status = tenon_plan_run_all(plan, REAL(1), inputs, REAL(0),
                                                   (void *[]){s->out->dl.data, NULL, NULL}, NULL);
    tenon_plan_destroy(plan);
    return status;
}

static tenon_status gradient(const stage *s) {
    const tenon_operand *inputs[] = {&s->a->operand, &s->b->operand, &s->real->operand};
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = 3, .inputs = inputs, .subscripts = "ij,jk,kl->il"};
    tenon_plan *plan = NULL;
    const tenon_status status = tenon_plan_gradients(
        s->session, &spec, &s->a->operand, (const tenon_operand *[]){&s->out->operand, NULL, NULL},
        NULL, &plan, NULL);
    const void *data[] = {s->a->dl.data, s->b->dl.data, s->real->dl.data, s->a->dl.data, NULL};
    return status ? status : run_all_and_destroy(s, plan, data);
}

static tenon_status group(const stage *s) {
    const tenon_operand *inputs[] = {&s->a->operand, &s->b->operand, &s->real->operand};
    const tenon_operand *output = &s->out->operand;
    const tenon_group_spec spec = {sizeof spec, 2, 2,   INTS(0, 1, 0, 0, 2, 0), NULL, inputs, 3,
                                   &output,     1, NULL};
    return tenon_group(s->session, REAL(2), &spec, REAL(3), NULL);
}

static tenon_status blocks(const stage *s) {
    const tenon_operand *a = &s->a->operand, *inputs[] = {a, a, a, &s->real->operand, a};
    const tenon_blocks_spec spec = {sizeof spec,
                                    3,
                                    "ij,jk,kl",
                                    INTS(2, 2, 2),
                                    INTS(2, 2, 1),
                                    inputs,
                                    INTS(0, 0, 0, 1, 0, 0, 1, 0, 0, 0),
                                    COMPLEX128};
    tenon_plan *plan = NULL;
    const tenon_status status = tenon_plan_blocks(s->session, &spec, &plan, NULL);
    const void *x = s->a->dl.data, *data[] = {x, x, x, s->real->dl.data, x};
    return status ? status : run_all_and_destroy(s, plan, data);
}

static tenon_status create_session(const stage *s) {
    const tenon_session_options options = {.size = sizeof options, .threads = 2, .bind = "cores"};
    stage own = *s;
    tenon_status status = tenon_session_create(&options, &own.session);
    if (status)
        return status;
    status = contract(&own);
    tenon_session_destroy(own.session);
    return status;
}

#define CALL(function, engine)                                                                     \
    { #function " on " engine, engine, function }

const staged_call staged_calls[STAGED_CALLS] = {
    CALL(create_session, "auto"),
    CALL(allocate, "auto"),
    CALL(materialize, "auto"),
    CALL(convert, "auto"),
    CALL(copy_over_itself, "auto"),
    CALL(axpby, "auto"),
    CALL(scale, "auto"),
    CALL(vdot, "auto"),
    CALL(norm_squared, "auto"),
    CALL(contract, "packed"),
    CALL(contract, "direct"),
    CALL(contract, "stream"),
    CALL(contract, "reduce"),
    CALL(contract, "blas"),
    CALL(contract_over_an_input, "auto"),
    CALL(implicit_real_by_complex, "auto"),
    CALL(one_sided_sums, "auto"),
    CALL(network, "auto"),
    CALL(long_network, "auto"),
    CALL(plan_contract, "auto"),
    CALL(plan_einsum, "auto"),
    CALL(gradient, "auto"),
    CALL(group, "auto"),
    CALL(blocks, "auto"),
};
