/* A checked and compiled request. Every call that computes runs one, from the session's cache. */
#ifndef TENON_SESSION_PLAN_H
#define TENON_SESSION_PLAN_H

#include "einsum/compile.h"
#include "session/session.h"

enum { TN_DESCRIPTION_BYTES = 400 };

/* A schedule for calls under unusual conditions. The first such call compiles it. */
typedef struct tn_alternative {
    struct tn_alternative *next;
    tn_conditions conditions;
    tn_compiled compiled;
    tn_arena arena; /* that it lies in */
} tn_alternative;

/* Once a plan is made, only its entry, its alternatives and its description change. */
struct tenon_plan {
    tn_cache_entry entry;
    tenon_session *session;
    tn_request_kind kind;
    tn_expression expression;
    tn_order_report order;
    tn_compiled usual;
    _Atomic(tn_alternative *) alternatives;
    atomic_bool described;
    char *description;
    tn_arena arena; /* that it lies in */
};

/* A new reference to the request's plan, which is made if the session has none. Only then are the
 * options read, which may be NULL. */
tenon_status tn_plan_get(tenon_session *session, const tn_request *request,
                         const tenon_call_options *options, tenon_plan **plan);

static inline void tn_plan_release(tenon_plan *plan) {
    tn_cache_entry_release(&plan->entry);
}

/* Finds or compiles the schedule for conditions that are not 0. It lasts as long as the plan. */
tenon_status tn_plan_alternative(const tenon_plan *plan, tn_conditions conditions,
                                 const tn_schedule **schedule);

#endif
