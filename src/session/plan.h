/* A checked and planned request. Every call that computes runs one, from the session's cache. */
#ifndef TENON_SESSION_PLAN_H
#define TENON_SESSION_PLAN_H

#include "plan/labels.h"
#include "plan/program.h"
#include "session/session.h"

/* A, B and C. */
enum { TN_MAX_INPUTS = 3 };

enum { TN_DESCRIPTION_BYTES = 400 };

/* One program, and which of the plan's terms it reads. */
typedef struct tn_step {
    tn_program *program;
    int a, b, c;       /* -1 for none */
    unsigned in_place; /* bit i: term i needs no copy if it starts where the output does */
} tn_step;

/* One allocation, in which the arrays follow the terms. Only the cache's links, the count of
 * references and the description change once it is made. */
struct tenon_plan {
    tn_link by_use;   /* in the cache's list; first, so that a link is its plan */
    tenon_plan *next; /* in the cache's bucket */
    tn_key key;
    const uint64_t *key_words;
    atomic_long references;
    size_t bytes; /* charged to the memory limit */

    tenon_session *session;
    tn_operation operation;
    int count; /* inputs */
    /* The step that writes the output, and so the only one that overlap concerns. A network of more
     * inputs would have a list of steps before it, with their results as further terms. */
    tn_step last;
    const int64_t *output_strides; /* as the host gave them, or as they were chosen */

    atomic_bool described;
    char *description;
    tn_term terms[]; /* the inputs, then the output */
};

/* A new reference to the request's plan, which is made if the session has none. */
tenon_status tn_plan_get(tenon_session *session, const tn_request *request, tenon_plan **plan);

void tn_plan_release(tenon_plan *plan);

/* Refuses two layouts whose shapes differ; the first is called x, the second y. */
tenon_status tn_plan_check_shapes(const tn_tensor_layout *x, const tn_tensor_layout *y);

/* The dtype, the shapes and what the programs do, in one line that the plan owns. */
const char *tn_plan_describe(const tenon_plan *plan);

#endif
