/* The C half of the Fortran module: Fortran's descriptors as operands. It must be compiled with the
 * ISO_Fortran_binding.h of the Fortran compiler. */
#ifndef TENON_FORTRAN_BINDING
#define TENON_FORTRAN_BINDING <ISO_Fortran_binding.h>
#endif
#include TENON_FORTRAN_BINDING

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon.h>

enum { INPUTS = 8, SHORT_TEXT = 256 };

typedef struct options {
    tenon_scalar alpha, beta;
    int strict, threads;
} options;

typedef struct view {
    tenon_operand operand;
    DLTensor tensor;
    int64_t shape[CFI_MAX_RANK], strides[CFI_MAX_RANK];
} view;

/* Why this file has refused the thread's last call; empty if it has not. */
static _Thread_local char refusal[128];

static tenon_status refuse(tenon_status status, int input, const char *cause) {
    if (input < 0)
        (void)snprintf(refusal, sizeof refusal, "einsum: out: %s", cause);
    else
        (void)snprintf(refusal, sizeof refusal, "einsum: input %d: %s", input, cause);
    return status;
}

static tenon_status read_array(const CFI_cdesc_t *x, int input, view *v) {
    const int is_complex = x->type == CFI_type_float_Complex || x->type == CFI_type_double_Complex;
    if (!is_complex && x->type != CFI_type_float && x->type != CFI_type_double)
        return refuse(TENON_ERROR_DTYPE, input,
                      "the type must be real or complex, of 32 or 64 bits");
    const int shift = x->elem_len == 4 ? 2 : x->elem_len == 8 ? 3 : 4;
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->dim[axis].extent < 0)
            return refuse(TENON_ERROR_SHAPE, input, "its size is assumed; pass a section of it");
        if (x->dim[axis].sm & (CFI_index_t)(x->elem_len - 1))
            return refuse(TENON_ERROR_ARGUMENT, input, "a stride is no multiple of an element");
        v->shape[axis] = x->dim[axis].extent;
        v->strides[axis] = x->dim[axis].sm >> shift;
    }
    const DLDataType dtype = {is_complex ? kDLComplex : kDLFloat, (uint8_t)(8 * x->elem_len), 1};
    v->tensor = (DLTensor){x->base_addr, {kDLCPU, 0}, x->rank, dtype, v->shape, v->strides, 0};
    v->operand = (tenon_operand){.size = sizeof v->operand, .tensor = &v->tensor};
    return TENON_OK;
}

static tenon_status find_session(tenon_session **found) {
    static _Atomic(tenon_session *) session;
    if ((*found = session))
        return TENON_OK;
    tenon_session *made = NULL;
    const tenon_status status = tenon_session_create(NULL, &made);
    if (!atomic_compare_exchange_strong(&session, found, made))
        tenon_session_destroy(made);
    *found = session;
    return status;
}

int tenon_fortran_einsum(const char *subscripts, size_t length, const options *given,
                         const CFI_cdesc_t *out, const CFI_cdesc_t *a, const CFI_cdesc_t *b,
                         const CFI_cdesc_t *c, const CFI_cdesc_t *d, const CFI_cdesc_t *e,
                         const CFI_cdesc_t *f, const CFI_cdesc_t *g, const CFI_cdesc_t *h) {
    const CFI_cdesc_t *arrays[INPUTS] = {a, b, c, d, e, f, g, h};
    view views[INPUTS], output;
    const tenon_operand *inputs[INPUTS];
    tenon_session *session = NULL;
    int count = 0;
    *refusal = 0;
    tenon_status status = read_array(out, -1, &output);
    for (int i = 0; !status && i < INPUTS; i++)
        if (arrays[i]) {
            status = read_array(arrays[i], count, &views[count]);
            inputs[count] = &views[count].operand;
            count++;
        }
    status = status ? status : find_session(&session);
    if (status)
        return status;
    char short_text[SHORT_TEXT], *text = length < SHORT_TEXT ? short_text : malloc(length + 1);
    if (!text)
        return refuse(TENON_ERROR_MEMORY, 0, "there is no memory for the subscripts");
    memcpy(text, subscripts, length);
    text[length] = 0;
    const tenon_einsum_spec spec = {.size = sizeof spec,
                                    .count = count,
                                    .inputs = inputs,
                                    .subscripts = text,
                                    .flags = given->strict ? TENON_STRICT : 0};
    const tenon_call_options call = {.size = sizeof call, .max_threads = given->threads};
    status = tenon_einsum(session, given->alpha, &spec, given->beta, &output.operand,
                          given->threads ? &call : NULL);
    if (text != short_text)
        free(text);
    return status;
}

/* Padded with blanks. */
void tenon_fortran_error(char *text, size_t length) {
    const char *message = *refusal ? refusal : tenon_last_error();
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(*message ? *message++ : ' ');
}
