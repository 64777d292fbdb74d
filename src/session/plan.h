/* A checked and planned request. Every call that computes runs one, from the session's cache. */
#ifndef TENON_SESSION_PLAN_H
#define TENON_SESSION_PLAN_H

#include "einsum/network.h"
#include "session/session.h"

/* A, B and C. */
enum { TN_MAX_INPUTS = 3 };

enum { TN_DESCRIPTION_BYTES = 400 };

/* The program that writes the output, and so the only one that overlap concerns. */
typedef struct tn_last_step {
    tn_program *program;
    const tn_term *terms; /* its inputs, then the output */
    int count;            /* inputs */
    int b, c;             /* which of them those are, or -1; A is the first */
    unsigned in_place;    /* bit i: term i needs no copy if it starts where the output does */
} tn_last_step;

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
    int count;           /* inputs */
    tn_network *network; /* the steps before the last, for an einsum of three or more inputs */
    tn_last_step last;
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

/* The name of the engine that does most of the work. */
const char *tn_plan_engine(const tenon_plan *plan);

/* The dtype, the shapes and what the programs do, in one line that the plan owns. */
const char *tn_plan_describe(const tenon_plan *plan);

#endif
