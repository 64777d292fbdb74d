/* A request's key. One walk over the descriptors defines it, and is compiled three times: to hash
 * the words, to store them and to compare them. So a lookup needs no buffer, however long the key.
 */
#include "session/request.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef enum action { HASH, STORE, COMPARE } action;

typedef struct walker {
    action action;
    size_t words;
    uint64_t state; /* the hash, or the bits that differ */
    uint64_t *stored;
    const uint64_t *expected;
} walker;

/* 2^64 over the golden ratio: odd, and with no pattern in its bits. */
static const uint64_t scramble = UINT64_C(0x9E3779B97F4A7C15);

INLINE void put(walker *w, uint64_t word) {
    /* The multiplication does not wait for the state, so each word adds two cycles to the chain. */
    if (w->action == HASH)
        w->state = (w->state << 7 | w->state >> 57) + word * scramble;
    else if (w->action == STORE)
        w->stored[w->words] = word;
    else
        w->state |= w->expected[w->words] ^ word;
    w->words++;
}

/* The words that give a list's length come before it, so a comparison that stops here in time reads
 * nothing beyond the stored key. */
INLINE bool differs(const walker *w) {
    return w->action == COMPARE && w->state;
}

INLINE void put_operand(walker *w, const tenon_operand *operand, bool labelled) {
    const DLTensor *tensor = operand->tensor;
    const int64_t *strides = operand->flags & TENON_ANY_LAYOUT ? NULL : tensor->strides;
    uint32_t type, as_type = 0;
    memcpy(&type, &tensor->dtype, sizeof type);
    if (tn_operand_has_as_dtype(operand))
        memcpy(&as_type, &operand->as_dtype, sizeof as_type);
    put(w, (uint64_t)type << 32 | (uint32_t)tensor->device.device_type);
    put(w, (uint64_t)as_type << 32 | operand->flags << 16 | (uint64_t)tensor->ndim << 2 |
               !tensor->shape << 1 | !strides);
    if (differs(w))
        return;
    const int64_t *shape = tensor->shape, *labels = labelled ? operand->labels : NULL;
    for (int axis = 0, rank = tensor->ndim; axis < rank; axis++) {
        if (shape)
            put(w, (uint64_t)shape[axis]);
        if (strides)
            put(w, (uint64_t)strides[axis]);
        if (labels)
            put(w, (uint64_t)labels[axis]);
    }
}

INLINE void put_text(walker *w, const char *text, size_t bytes) {
    uint64_t word;
    for (; bytes >= sizeof word; bytes -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        put(w, word);
    }
    for (word = 0; bytes > 0; bytes--)
        word = word << 8 | (unsigned char)*text++;
    put(w, word);
}

INLINE void put_options(walker *w, const tn_order_options *order_options) {
    put(w, (uint64_t)order_options->path_steps << 32 | (uint64_t)order_options->slice_count << 8 |
               (uint64_t)order_options->effort << 4 | order_options->strict << 3 |
               order_options->sums_ellipsis << 2 | order_options->adjoint << 1 |
               order_options->order_only);
    put(w, order_options->max_elements);
    put(w, (uint64_t)order_options->least_parts);
    put(w, (uint64_t)order_options->constant_count << 32 | (uint32_t)order_options->semiring);
    if (differs(w))
        return;
    for (int i = 0; i < order_options->constant_count; i++)
        put(w, (uint64_t)order_options->constants[i]);
    for (int i = 0; i < 2 * order_options->path_steps; i += 2)
        put(w, (uint64_t)(uint32_t)order_options->path[i] << 32 |
                   (uint32_t)order_options->path[i + 1]);
    for (int i = 0; i < order_options->slice_count; i++) {
        const tenon_slice *slice = &order_options->slices[i];
        put(w, (uint64_t)(uint32_t)slice->input << 32 | (uint32_t)slice->axis);
        put(w, (uint64_t)slice->block);
    }
}

INLINE void put_lists(walker *w, const tn_lists *lists, bool labelled) {
    put(w, (uint64_t)lists->output_count << 1 | lists->reads_output);
    put(w, lists->flags);
    for (int64_t i = 0; i < lists->output_count && !differs(w); i++) {
        put(w, !lists->outputs[i]);
        if (lists->outputs[i] && !differs(w))
            put_operand(w, lists->outputs[i], labelled);
    }
    for (const tn_words *list = lists->words; list < lists->words + 3 && !differs(w); list++) {
        put(w, (uint64_t)list->count);
        for (int64_t i = 0, count = differs(w) ? 0 : list->count; i < count; i++) {
            uint64_t word;
            memcpy(&word, (const uint64_t *)list->of + i, sizeof word);
            put(w, word);
        }
    }
    for (int64_t i = 0; lists->texts && i < lists->words->count && !differs(w); i++) {
        const size_t bytes = strlen(lists->texts[i]);
        put(w, bytes);
        if (!differs(w))
            put_text(w, lists->texts[i], bytes);
    }
}

INLINE void walk(walker *w, const tn_request *request, size_t subscript_bytes) {
    bool labelled = tn_request_labelled(request);
    put(w, (uint64_t)subscript_bytes << 40 | (uint64_t)request->count << 10 |
               !request->order_options << 9 | request->output_layout << 7 |
               (uint64_t)request->kind << 3 | request->has_c << 2 | labelled << 1 |
               !request->output);
    if (differs(w))
        return;
    if (request->subscripts)
        put_text(w, request->subscripts, subscript_bytes);
    for (int i = 0; i < request->count && !differs(w); i++)
        put_operand(w, request->inputs[i], labelled);
    if (request->output && !differs(w))
        put_operand(w, request->output, labelled);
    if (request->order_options && !differs(w))
        put_options(w, request->order_options);
    if (request->lists && !differs(w))
        put_lists(w, request->lists, labelled && request->kind == TN_REQUEST_GROUP);
}

void tn_request_name(const tn_request *request, int index, char *name, size_t bytes) {
    static const char *const first_inputs[] = {"input 0", "input 1"};
    const char *text = index == 0 ? "x" : "y";
    if (request->kind == TN_REQUEST_CONTRACT) {
        bool c = request->has_c && index == request->count - 1;
        text = index == request->count ? "d" : c ? "c" : index == 0 ? "a" : "b";
    } else if (request->kind >= TN_REQUEST_EINSUM) {
        text = index == request->count ? "out" : index < 2 ? first_inputs[index] : NULL;
    }
    if (text)
        memcpy(name, text, strlen(text) + 1);
    else
        (void)snprintf(name, bytes, "input %d", index);
}

INLINE tenon_status check_operand(const tenon_operand *operand, tn_role role, bool labelled) {
    const tenon_status status =
        operand ? tn_operand_check(operand, role) : tn_refuse_null("tenon_operand");
    if (!status && labelled && !operand->labels && operand->tensor->ndim > 0)
        return tn_fail(TENON_ERROR_ARGUMENT, "the labels are NULL, with rank %d",
                       operand->tensor->ndim);
    return status;
}

INLINE tenon_status check(const tn_request *request, int index, const tenon_operand *operand,
                          tn_role role) {
    const tenon_status status = check_operand(operand, role, tn_request_labelled(request));
    if (!status)
        return TENON_OK;
    char name[32];
    tn_request_name(request, index, name, sizeof name);
    return tn_fail_in(name, status);
}

static tenon_status check_listed_outputs(const tn_request *request) {
    const bool is_group = request->kind == TN_REQUEST_GROUP;
    for (int64_t i = 0; i < request->lists->output_count; i++) {
        const tenon_operand *output = request->lists->outputs[i];
        const tenon_status status =
            output || is_group
                ? check_operand(output, TN_OUTPUT, is_group && tn_request_labelled(request))
                : TENON_OK;
        if (status)
            return tn_fail_at(is_group ? "output" : "gradient", i, status);
    }
    return TENON_OK;
}

tenon_status tn_measure_subscripts(const char *text, size_t *bytes) {
    *bytes = strnlen(text, TENON_MAX_SUBSCRIPT_BYTES + 1);
    if (*bytes > TENON_MAX_SUBSCRIPT_BYTES)
        return tn_fail(TENON_ERROR_ARGUMENT, "the subscripts are longer than the limit of %d bytes",
                       TENON_MAX_SUBSCRIPT_BYTES);
    return TENON_OK;
}

tenon_status tn_request_check(const tn_request *request, tn_key *key) {
    tenon_status status = TENON_OK;
    for (int i = 0; !status && i < request->count; i++)
        status = check(request, i, request->inputs[i],
                       request->kind == TN_REQUEST_SUM ? TN_TERM_INPUT : TN_INPUT);
    const bool is_read = request->lists && request->lists->reads_output;
    bool optional = request->kind == TN_REQUEST_VDOT || request->kind == TN_REQUEST_NORM_SQUARED ||
                    request->kind >= TN_REQUEST_GROUP ||
                    (request->planning && request->subscripts && !is_read);
    if (!status && (request->output || !optional))
        status = check(request, request->count, request->output,
                       is_read             ? TN_INPUT
                       : request->planning ? TN_PLANNED_OUTPUT
                                           : TN_OUTPUT);
    if (!status && request->lists)
        status = check_listed_outputs(request);
    key->subscript_bytes = 0;
    return status || !request->subscripts
               ? status
               : tn_measure_subscripts(request->subscripts, &key->subscript_bytes);
}

void tn_request_hash(const tn_request *request, tn_key *key) {
    walker w = {.action = HASH};
    walk(&w, request, key->subscript_bytes);
    key->hash = (w.state ^ w.state >> 32) * scramble;
    key->words = w.words;
}

void tn_request_store(const tn_request *request, const tn_key *key, uint64_t *words) {
    walker w = {.action = STORE, .stored = words};
    walk(&w, request, key->subscript_bytes);
}

bool tn_request_matches(const tn_request *request, const tn_key *key, const uint64_t *words) {
    walker w = {.action = COMPARE, .expected = words};
    walk(&w, request, key->subscript_bytes);
    return w.state == 0;
}
