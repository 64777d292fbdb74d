/* The life of a plan. */
#include "session/plan.h"

#include "einsum/sum.h"
#include "group/lower.h"
#include "session/expression.h"
#include "threads/cpu.h"

#include <stdlib.h>

/* A function of its own, so that nothing that the jump could spoil is local to it. */
static __attribute__((noinline)) tenon_status try_compiling(tn_compiler *compiler,
                                                            tn_compile_fn *compile, void *context) {
    if (setjmp(*compiler->kept.out_of_memory))
        return TENON_ERROR_MEMORY;
    return compile(compiler, context);
}

tenon_status tn_with_compiler(const tenon_session *session, tn_team *team, tn_compile_fn *compile,
                              void *context, tn_arena *kept) {
    const tn_settings *settings = &session->settings;
    jmp_buf out_of_memory;
    const tn_arena empty = {.pool = session->pool, .out_of_memory = &out_of_memory};
    tn_compiler compiler = {.kept = empty,
                            .work = empty,
                            .trial = empty,
                            .target = settings->target,
                            .team = team,
                            .memory_limit = settings->memory_limit,
                            .memory_bytes = settings->memory_bytes};
    const unsigned exceptions = tn_exceptions(); /* those of planning say nothing of the data */
    const tenon_status status = try_compiling(&compiler, compile, context);
    tn_swap_exceptions(exceptions);
    tn_arena_clear(&compiler.work);
    tn_arena_clear(&compiler.trial);
    if (status)
        tn_arena_clear(&compiler.kept);
    *kept = compiler.kept;
    kept->out_of_memory = NULL;
    return status;
}

static void destroy(tn_cache_entry *entry) {
    tenon_plan *plan = (tenon_plan *)entry;
    tenon_session *session = plan->session;
    for (tn_alternative *alternative = plan->alternatives, *next; alternative; alternative = next) {
        next = alternative->next;
        tn_arena_clear(&alternative->arena);
    }
    free(plan->description);
    if (plan->many && plan->many->backward)
        free(plan->many->backward->description);
    tn_arena_clear(&plan->arena);
    tn_session_release(session);
}

typedef struct new_plan {
    tenon_session *session;
    const tn_request *request;
    tn_planner_fn *planner;
    const tn_key *key;
    tenon_plan *plan;
} new_plan;

tenon_status tn_plan_expression(tn_compiler *compiler, const tn_request *request,
                                tenon_plan *plan) {
    const tenon_status status = tn_read_expression(&compiler->kept, request, &plan->expression);
    return status ? status : tn_compile(compiler, &plan->expression, 0, &plan->usual, &plan->order);
}

static tenon_status compile_plan(tn_compiler *compiler, void *context) {
    new_plan *job = context;
    tenon_plan *plan = job->plan = TN_NEW(&compiler->kept, tenon_plan, 1);
    uint64_t *key_words = TN_NEW(&compiler->kept, uint64_t, job->key->words);
    tn_request_store(job->request, job->key, key_words);
    *plan = (tenon_plan){
        .entry = {.key = *job->key, .key_words = key_words, .references = 1, .destroy = destroy},
        .session = job->session,
        .kind = job->request->kind};
    return job->planner(compiler, job->request, plan);
}

/* Not inlined, so that a hit in the cache does not pay for this frame. */
__attribute__((noinline)) static tenon_status
create(tenon_session *session, const tn_request *request, tn_planner_fn *planner, const tn_key *key,
       const tenon_call_options *options, tenon_plan **plan) {
    new_plan job = {session, request, planner, key, NULL};
    tn_arena arena;
    tn_team team;
    tenon_status status = tn_session_team(session, options, &team, &(bool){false});
    status = status ? status : tn_with_compiler(session, &team, compile_plan, &job, &arena);
    if (status)
        return status;
    job.plan->arena = arena;
    job.plan->entry.bytes = arena.bytes;
    atomic_fetch_add_explicit(&session->references, 1, memory_order_relaxed);
    tn_cache_insert(&session->cache, request, &job.plan->entry);
    *plan = job.plan;
    return TENON_OK;
}

tenon_status tn_plan_get(tenon_session *session, const tn_request *request, tn_planner_fn *planner,
                         const tenon_call_options *options, tenon_plan **plan) {
    if (!session)
        return tn_refuse_null("session");
    tn_key key;
    tenon_status status = tn_request_check(request, &key);
    if (status)
        return status;
    tn_cache_entry *found = tn_cache_find(&session->cache, request, &key);
    if (!found)
        return create(session, request, planner, &key, options, plan);
    *plan = (tenon_plan *)found;
    return TENON_OK;
}

typedef struct new_alternative {
    tn_expression expression;
    const tn_many *many;
    tn_conditions conditions;
    tn_alternative *alternative;
} new_alternative;

static tenon_status compile_alternative(tn_compiler *compiler, void *context) {
    new_alternative *job = context;
    job->alternative = TN_NEW(&compiler->kept, tn_alternative, 1);
    job->alternative->conditions = job->conditions;
    if (job->many &&
        job->conditions < TN_SCALED) { /* only alpha can be unusual, and then no member counts */
        const tn_members none = {.dtype = job->expression.dtype,
                                 .is_exact = job->expression.is_exact,
                                 .factors = 1,
                                 .outputs = job->many->outputs.blocks};
        return tn_compile_members(compiler, &none, &job->alternative->compiled.schedule);
    }
    if (job->expression.terms)
        return tn_compile_sum(compiler, &job->expression, job->conditions,
                              &job->alternative->compiled);
    return tn_compile(compiler, &job->expression, job->conditions, &job->alternative->compiled,
                      NULL);
}

/* Two threads may each add one for the same conditions, which does no harm. */
tenon_status tn_plan_alternative(const tenon_plan *plan, tn_conditions conditions,
                                 const tn_schedule **schedule) {
    _Atomic(tn_alternative *) *list = &((tenon_plan *)plan)->alternatives;
    tn_alternative *found = *list;
    while (found && found->conditions != conditions)
        found = found->next;
    if (!found) {
        new_alternative job = {plan->expression, plan->many, conditions, NULL};
        tn_arena arena;
        const tenon_status status = tn_with_compiler(plan->session, &(tn_team){.limit = 1},
                                                     compile_alternative, &job, &arena);
        if (status)
            return status;
        found = job.alternative;
        found->arena = arena;
        for (found->next = *list; !atomic_compare_exchange_weak(list, &found->next, found);)
            ;
    }
    *schedule = &found->compiled.schedule;
    return TENON_OK;
}
