/* Lays out and fills the tensors of a case, and passes them to Tenon. */
#include "measure/workload.h"

#include "base/arith.h"
#include "base/memory.h"
#include "base/messages.h"
#include "measure/plugin.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void lay_out(const bench_case *c, int operand, tensor *t) {
    layout order = operand == OUTPUT ? ROW_MAJOR : c->layout;
    int rank = c->rank[operand];
    t->stored = 1;
    for (int i = 0; i < rank; i++) {
        int axis = order == COLUMN_MAJOR ? i : rank - 1 - i;
        t->labels[axis] = c->labels[operand][axis];
        t->shape[axis] = c->extent[t->labels[axis]];
        t->strides[axis] = t->stored;
        t->stored *= t->shape[axis] + (order == PADDED && i < 2);
    }
    DLDataType type = {.code = is_complex(c->dtype) ? kDLComplex : kDLFloat,
                       .bits = (uint8_t)(8 * element_bytes(c->dtype)),
                       .lanes = 1};
    t->dl = (DLTensor){.device = {kDLCPU, 0},
                       .ndim = rank,
                       .dtype = type,
                       .shape = t->shape,
                       .strides = t->strides};
    t->operand = (tenon_operand){.size = sizeof t->operand, .tensor = &t->dl, .labels = t->labels};
}

/* tenon_axpby pairs axes by position, so a permutation is expressed in the strides of x. */
static void match_output_axes(workload *w) {
    view by_label = view_of(w, INPUT_A);
    tensor *x = &w->tensors[INPUT_A];
    const tensor *y = &w->tensors[OUTPUT];
    for (int axis = 0; axis < y->dl.ndim; axis++) {
        x->labels[axis] = y->labels[axis];
        x->shape[axis] = y->shape[axis];
        x->strides[axis] = by_label.stride[y->labels[axis]];
    }
}

/* Small integers other than 0: their sums are exact in any order, and no term goes unnoticed. */
double complex first_value(const workload *w, int operand, int64_t offset) {
    static const double values[8] = {-4, -3, -2, -1, 1, 2, 3, 4};
    if (operand == OUTPUT && is_zero(w->c.beta))
        return NAN;
    if (operand == INPUT_B && w->c.inputs == 1)
        return 1;
    uint64_t bits = scramble((uint64_t)offset * OPERANDS + (uint64_t)operand);
    return values[bits & 7] + (is_complex(w->c.dtype) ? values[bits >> 3 & 7] : 0) * I;
}

void fill_operand(const workload *w, int operand) {
    const tensor *t = &w->tensors[operand];
    for (int64_t i = 0; i < t->stored; i++) {
        double complex value = first_value(w, operand, i);
        if (w->c.dtype == F32)
            ((float *)t->dl.data)[i] = (float)creal(value);
        else if (w->c.dtype == F64)
            ((double *)t->dl.data)[i] = creal(value);
        else if (w->c.dtype == C64)
            ((float complex *)t->dl.data)[i] = (float complex)value;
        else
            ((double complex *)t->dl.data)[i] = value;
    }
}

workload *new_workload(const bench_case *c) {
    workload *w = resize(NULL, sizeof *w);
    *w = (workload){.c = *c, .axpby = is_axpby(c)};
    double bytes = 0;
    for (int operand = 0; operand < OPERANDS; operand++) {
        lay_out(c, operand, &w->tensors[operand]);
        bytes += (double)(w->tensors[operand].stored * element_bytes(c->dtype));
    }
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (bytes > memory)
        refuse(*c->where ? c->where : NULL, "the operands take %.1f GiB; this machine has %.1f GiB",
               bytes * 0x1p-30, memory * 0x1p-30);
    for (int operand = 0; operand < OPERANDS; operand++) {
        tensor *t = &w->tensors[operand];
        t->dl.data = new_buffer((size_t)(t->stored * element_bytes(c->dtype)));
        fill_operand(w, operand);
    }
    if (w->axpby)
        match_output_axes(w);
    return w;
}

void free_workload(workload *w) {
    for (int operand = 0; operand < OPERANDS; operand++)
        free(w->tensors[operand].dl.data);
    free(w);
}

view view_of(const workload *w, int operand) {
    const tensor *t = &w->tensors[operand];
    view v = {.data = t->dl.data};
    for (int axis = 0; axis < t->dl.ndim; axis++) {
        if (t->shape[axis] > 1) {
            v.labels |= only((int)t->labels[axis]);
            v.stride[t->labels[axis]] += t->strides[axis];
        }
    }
    return v;
}

static const tenon_operand *operand_of(const workload *w, int operand) {
    return operand == INPUT_B && w->c.inputs == 1 ? NULL : &w->tensors[operand].operand;
}

void call_tenon(void *context) {
    const tenon_call *call = context;
    const workload *w = call->w;
    const tenon_operand *a = operand_of(w, INPUT_A), *d = operand_of(w, OUTPUT);
    if (w->axpby)
        require(api->axpby(call->session, w->c.alpha, a, w->c.beta, d, NULL));
    else
        require(api->contract(call->session, w->c.alpha, a, operand_of(w, INPUT_B), w->c.beta, NULL,
                              d, NULL));
}

tenon_plan *new_plan(const tenon_call *call) {
    tenon_plan *plan = NULL;
    require(api->plan_contract(call->session, operand_of(call->w, INPUT_A),
                               operand_of(call->w, INPUT_B), NULL, operand_of(call->w, OUTPUT),
                               &plan));
    return plan;
}

void find_engine(const tenon_call *call, char *engine) {
    tenon_plan *plan = new_plan(call);
    tenon_plan_info info = {.size = sizeof info};
    require(api->plan_query(plan, &info));
    snprintf(engine, MAX_NAME, "%s", info.engine);
    api->plan_destroy(plan);
}
