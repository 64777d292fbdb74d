/* A call as the host made it, less its addresses and scalars: all that a plan depends on. Its key
 * is made of the raw descriptors, so finding a cached plan parses and checks next to nothing. */
#ifndef TENON_SESSION_REQUEST_H
#define TENON_SESSION_REQUEST_H

#include "einsum/expression.h"
#include "tensor/operand.h"

typedef enum tn_request_kind {
    TN_REQUEST_COPY,
    TN_REQUEST_AXPBY,
    TN_REQUEST_VDOT,
    TN_REQUEST_NORM_SQUARED,
    TN_REQUEST_CONTRACT,
    TN_REQUEST_EINSUM,
    /* These have tn_lists. */
    TN_REQUEST_SUM,
    TN_REQUEST_GRADIENTS,
    TN_REQUEST_GROUP,
    TN_REQUEST_BLOCKS
} tn_request_kind;

typedef struct tn_words {
    const void *of; /* 8 bytes each */
    int64_t count;
} tn_words;

/* What else a request with many terms or outputs depends on. */
typedef struct tn_lists {
    const tenon_operand *const *outputs; /* of gradients, some may be NULL */
    int64_t output_count;
    tn_words words[3];
    const char *const *texts; /* as many as the first list has words, or NULL */
    uint64_t flags;
    bool reads_output; /* the request's output is a cotangent */
    const void *spec;  /* that all this comes from */
} tn_lists;

typedef struct tn_request {
    tn_request_kind kind;
    int count; /* inputs */
    const tenon_operand *const *inputs;
    const tenon_operand *output; /* NULL if it is a scalar result, or is all left to the planner */
    const char *subscripts;
    const tn_order_options *order_options; /* NULL for none */
    const tn_lists *lists;                 /* or NULL */
    uint32_t output_layout;
    bool has_c;    /* the last input is C */
    bool planning; /* no data comes with it, and the output's layout may be left open */
} tn_request;

typedef struct tn_key {
    uint64_t hash;
    size_t words;
    size_t subscript_bytes;
} tn_key;

/* Whether the operands' own labels count. */
static inline bool tn_request_labelled(const tn_request *request) {
    return request->kind >= TN_REQUEST_CONTRACT && !request->subscripts;
}

/* Writes the name that tenon.h gives an operand. The output's index follows the inputs'. */
void tn_request_name(const tn_request *request, int index, char *name, size_t bytes);

/* Refuses a text that is too long. */
tenon_status tn_measure_subscripts(const char *text, size_t *bytes);

/* Checks that the descriptors can be read, which the functions below rely on, and begins the key.
 */
tenon_status tn_request_check(const tn_request *request, tn_key *key);

/* Completes the key. */
void tn_request_hash(const tn_request *request, tn_key *key);

/* Writes a complete key's words; tells whether the stored words of any key are the request's. */
void tn_request_store(const tn_request *request, const tn_key *key, uint64_t *words);
bool tn_request_matches(const tn_request *request, const tn_key *key, const uint64_t *words);

#endif
