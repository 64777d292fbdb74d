/* The library with its prices laid open, for bench/fit.py. It is no part of what is installed. */
#include "plan/model/prices.h"
#include "session/plan.h"

#include <math.h>
#include <time.h>

#define NAME(name) #name " "
TENON_EXPORT const char *const probe_names = TN_EACH_PRICE(NAME);

enum { MOST_OPERANDS = 4 };

/* One einsum. Each list has an entry for each input, and then the output's. */
typedef struct probe_case {
    const char *subscripts;
    int32_t inputs, is_complex, bits;
    int32_t rank[MOST_OPERANDS];
    int64_t *shape[MOST_OPERANDS], *strides[MOST_OPERANDS];
    void *data[MOST_OPERANDS];
} probe_case;

TENON_EXPORT tenon_session *probe_session(const char *isa, tn_prices *prices);
TENON_EXPORT tenon_plan *probe_plan(tenon_session *session, const probe_case *c, int engine,
                                    const tn_prices *prices);
TENON_EXPORT double probe_cycles(tenon_session *session, const probe_case *c, int engine,
                                 const tn_prices *prices);
TENON_EXPORT double probe_seconds(const tenon_plan *plan, const probe_case *c, double seconds);

/* It has one thread, and caches no plan. `prices` gets those that it would use. NULL if it fails.
 */
tenon_session *probe_session(const char *isa, tn_prices *prices) {
    const tenon_session_options options = {.size = sizeof options, .threads = 1, .isa = isa};
    tenon_session *session = NULL;
    if (tenon_session_create(&options, &session))
        return NULL;
    tn_cache_close(&session->cache);
    *prices = *session->settings.target.prices;
    return session;
}

tenon_plan *probe_plan(tenon_session *session, const probe_case *c, int engine,
                       const tn_prices *prices) {
    const DLDataType dtype = {c->is_complex ? kDLComplex : kDLFloat, (uint8_t)c->bits, 1};
    DLTensor tensors[MOST_OPERANDS];
    tenon_operand operands[MOST_OPERANDS];
    const tenon_operand *list[MOST_OPERANDS];
    for (int i = 0; i <= c->inputs; i++) {
        tensors[i] =
            (DLTensor){NULL, {kDLCPU, 0}, c->rank[i], dtype, c->shape[i], c->strides[i], 0};
        operands[i] = (tenon_operand){.size = sizeof *operands, .tensor = &tensors[i]};
        list[i] = &operands[i];
    }
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = c->inputs, .inputs = list, .subscripts = c->subscripts};
    tn_target *target = &session->settings.target;
    target->engine = (tn_engine)engine;
    target->prices = prices;
    tenon_plan *plan = NULL;
    tenon_plan_einsum(session, &spec, list[c->inputs], &plan);
    target->prices = tn_prices_for(target->isa);
    return plan;
}

/* Those of the plan for these prices. */
double probe_cycles(tenon_session *session, const probe_case *c, int engine,
                    const tn_prices *prices) {
    tenon_plan *plan = probe_plan(session, c, engine, prices);
    const tn_schedule *schedule = plan ? &plan->usual.schedule : NULL;
    const double cycles =
        schedule ? schedule->cycles + prices->operation * schedule->last->number : NAN;
    tenon_plan_destroy(plan);
    return cycles;
}

static double now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The best time of a run, over at least two and about so long. */
double probe_seconds(const tenon_plan *plan, const probe_case *c, double seconds) {
    const double end = now() + seconds;
    double best = INFINITY;
    for (int round = 0, runs = 1; round < 2 || now() < end; round++) {
        const double start = now();
        for (int i = 0; i < runs; i++)
            if (tenon_plan_run(plan, (tenon_scalar){1, 0}, (const void *const *)c->data,
                               (tenon_scalar){0, 0}, c->data[c->inputs], NULL))
                return NAN;
        best = fmin(best, (now() - start) / runs);
        runs = (int)(5e-5 / best) + 1;
    }
    return best;
}
