#include "visits/visit.h"

#include "base/arith.h"

enum { CYCLES_PER_TERM = 16, TERMS_PER_CLOCK = 1 << 16 };

typedef struct job {
    const tn_visit_call *call;
    const tn_visitor *visitor;
    int64_t items, run;
} job;

/* Moves to the element with this number along the axes from `axis` on. */
static void advance(const tn_visit_axis *axis, int64_t number, char *at[TN_VISIT_OPERANDS]) {
    for (; number; number /= axis++->extent)
        for (int64_t i = 0, index = number % axis->extent; index && i < TN_VISIT_OPERANDS; i++)
            at[i] = at[i] ? at[i] + index * axis->stride[i] : NULL;
}

void tn_visit_locate(const tn_visit_call *call, int64_t output, char *at[TN_VISIT_OPERANDS]) {
    for (int i = 0; i < TN_VISIT_OPERANDS; i++)
        at[i] = call->at[i];
    advance(call->visit->axes + call->visit->summed, output, at);
}

int64_t tn_visit_run(const tn_visit *visit, int operand) {
    const int64_t bytes = tn_dtype_bytes(visit->stored[TN_D]);
    int64_t run = 1;
    for (int i = visit->summed; i < visit->rank && visit->axes[i].stride[operand] == run * bytes;
         i++)
        run *= visit->axes[i].extent;
    return run;
}

/* Does some work from this term on, counted through all outputs, and returns the next to do. */
static int64_t do_some(const job *j, int64_t term, int64_t end) {
    const tn_visit *visit = j->call->visit;
    const tn_visitor *visitor = j->visitor;
    const int64_t output = term / visit->terms, own = term % visit->terms;
    tn_terms terms;
    tn_visit_locate(j->call, output, terms.at);
    if (!own && visitor->skip) {
        const int64_t most = tn_min(j->run - output % j->run, end / visit->terms - output);
        const int64_t skipped = visitor->skip(visit->stored[TN_D], terms.at[visitor->watched],
                                              tn_min(most, TERMS_PER_CLOCK));
        if (skipped)
            return term + skipped * visit->terms;
    }
    advance(visit->axes, own, terms.at);
    terms.stride = visit->axes->stride;
    terms.count = tn_min(visit->axes->extent - own % visit->axes->extent, TN_MOST_TERMS);
    terms.are_first = !own;
    return visitor->work(j->call, &terms) ? term + terms.count : (output + 1) * visit->terms;
}

/* A tn_item_fn, whose cursor counts the item's terms. An item has whole outputs. */
static int64_t run_item(void *context, int worker, int64_t item, int64_t cursor,
                        tn_deadline deadline) {
    (void)worker;
    const job *j = context;
    const tn_visit *visit = j->call->visit;
    const int64_t first = tn_share_start(visit->outputs, j->items, item) * visit->terms;
    const int64_t end = tn_share_start(visit->outputs, j->items, item + 1) * visit->terms;
    int64_t term = first + cursor;
    do {
        for (const int64_t pause = tn_min(end, term + TERMS_PER_CLOCK); term < pause;)
            term = do_some(j, term, end);
    } while (term < end && !tn_is_past(deadline));
    return term < end ? term - first : 0;
}

bool tn_visit_terms(const tn_visit_call *call, const tn_visitor *visitor) {
    const tn_visit *visit = call->visit;
    const double cycles = (double)visit->terms * (double)visit->outputs * CYCLES_PER_TERM;
    job j = {call, visitor,
             visitor->alone ? 1 : tn_workers_for(cycles, visit->outputs, call->team->limit),
             tn_visit_run(visit, visitor->watched)};
    return tn_team_run(call->team, (int)j.items, j.items, cycles, run_item, &j);
}
