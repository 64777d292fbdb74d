/* A checked and compiled request. Every call that computes runs one, from the session's cache. */
#ifndef TENON_SESSION_PLAN_H
#define TENON_SESSION_PLAN_H

#include "einsum/compile.h"
#include "session/operands.h"
#include "session/session.h"

/* A schedule for calls under unusual conditions. The first such call compiles it. */
typedef struct tn_alternative {
    struct tn_alternative *next;
    tn_conditions conditions;
    tn_compiled compiled;
    tn_arena arena; /* that it lies in */
} tn_alternative;

/* What a plan has whose request has lists. */
typedef struct tn_many {
    tn_operand_list inputs, outputs;
    /* Of gradients: the backward plan lies in the forward one, and shares its references. */
    tenon_plan *forward, *backward;
    int64_t tape_bytes;
    /* Of blocks, as tenon_plan_info has them. */
    int rank;
    const int64_t *sectors;
} tn_many;

/* Once a plan is made, only its entry, its alternatives and its description change. */
struct tenon_plan {
    tn_cache_entry entry;
    tenon_session *session;
    tn_request_kind kind;
    tn_expression expression;
    tn_order_report order;
    tn_compiled usual;
    const tn_many *many;            /* or NULL */
    const struct tn_folded *folded; /* if it has constants, all else is there; or NULL */
    _Atomic(tn_alternative *) alternatives;
    _Atomic(char *) description; /* from malloc, or NULL */
    tn_arena arena;              /* that it lies in */
};

static inline bool tn_is_backward(const tenon_plan *plan) {
    return plan->many && plan->many->backward == plan;
}

typedef tenon_status tn_compile_fn(tn_compiler *compiler, void *context);

/* Calls `compile` with a new compiler. If it succeeds, `kept` gets the arena of its results. */
tenon_status tn_with_compiler(const tenon_session *session, tn_team *team, tn_compile_fn *compile,
                              void *context, tn_arena *kept);

/* Fills in a plan that has its session and its kind. */
typedef tenon_status tn_planner_fn(tn_compiler *compiler, const tn_request *request,
                                   tenon_plan *plan);

/* That of every request without lists. */
tn_planner_fn tn_plan_expression;

/* A new reference to the request's plan, which is made if the session has none. Only then are the
 * options read, which may be NULL. */
tenon_status tn_plan_get(tenon_session *session, const tn_request *request, tn_planner_fn *planner,
                         const tenon_call_options *options, tenon_plan **plan);

static inline void tn_plan_release(tenon_plan *plan) {
    tn_cache_entry_release(&plan->entry);
}

/* Finds or compiles the schedule for conditions that are not 0. It lasts as long as the plan. */
tenon_status tn_plan_alternative(const tenon_plan *plan, tn_conditions conditions,
                                 const tn_schedule **schedule);

#endif
