#include "session/describe.h"

#include "schedule/describe.h"
#include "schedule/execute.h"
#include "session/constants.h"

#include <inttypes.h>
#include <stdlib.h>

char *tn_describe_run(const tenon_plan *plan, const tn_schedule *schedule) {
    char *line = NULL;
    size_t bytes = 0;
    FILE *text = open_memstream(&line, &bytes);
    if (!text)
        return NULL;
    const tn_expression *expression = &plan->expression;
    const tn_tensor *output = tn_output_of(expression);
    const bool is_network = expression->factors > 2 || expression->terms;
    tn_say(text, "%s", tn_type_name(output->counts_as).text);
    if (expression->terms)
        tn_say(text, " sum of %d terms", expression->term_count);
    else if (is_network)
        tn_say(text, " network of %d inputs", expression->factors);
    if (!expression->factors)
        tn_say(text, " %" PRId64 " blocks -> %" PRId64, plan->many->inputs.blocks.count,
               plan->many->outputs.blocks.count);
    for (const tn_tensor *tensor = is_network ? output : expression->tensors;
         expression->factors && tensor <= output; tensor++) {
        tn_say(text, "%s (", tensor == output ? " ->" : "");
        for (int axis = 0; axis < tensor->layout.rank; axis++)
            tn_say(text, "%s%" PRId64, axis ? "," : "", tensor->layout.shape[axis]);
        tn_say(text, ")");
    }
    tn_say(text, ": ");
    if (expression->order_options.order_only)
        tn_say(text, "the order alone");
    else
        tn_describe_schedule(schedule, text);
    (void)fclose(text);
    return line;
}

/* Formatting takes longer than planning a small problem, so it waits until someone asks. */
const char *tn_plan_describe(const tenon_plan *plan) {
    char *kept = plan->description;
    char *made = kept ? NULL : tn_describe_run(plan, &plan->usual.schedule);
    if (made && atomic_compare_exchange_strong(&((tenon_plan *)plan)->description, &kept, made))
        return made;
    free(made);
    return kept ? kept : "";
}

const char *tn_plan_engine(const tenon_plan *plan) {
    const tn_operation *main = plan->usual.schedule.main;
    return tn_engine_name(main ? main->engine : TN_ENGINE_MAP);
}

static double flops_of(const tenon_plan *plan) {
    if (!plan->expression.order_options.order_only)
        return plan->usual.schedule.flops;
    return plan->order.multiply_adds * (tn_is_complex(plan->expression.dtype) ? 8 : 2);
}

static tenon_status query(const tenon_plan *plan, tenon_plan_info *info) {
    if (!plan)
        return tn_refuse_null("plan");
    const tn_folded *folded = plan->folded;
    const tenon_plan *whole = folded ? folded->order : plan;
    plan = folded ? folded->rest : plan;
    const tn_expression *expression = &plan->expression;
    const tn_schedule *schedule = &plan->usual.schedule;
    const tn_many *many = plan->many;
    const bool has_blocks = plan->kind == TN_REQUEST_BLOCKS;
    const int rank = has_blocks ? many->rank : tn_output_of(expression)->layout.rank;
    if (info && info->size == offsetof(tenon_plan_info, scratch_bytes)) {
        info->rank = rank;
        info->shape = expression->output_shape;
        info->strides = expression->output_strides;
        info->flops = flops_of(plan);
        return TENON_OK;
    }
    const tenon_plan_info value = {
        .rank = rank,
        .shape = expression->output_shape,
        .strides = expression->output_strides,
        .flops = flops_of(plan),
        .scratch_bytes = tn_pooled_bytes(schedule, tn_budget_threads(plan->session->budget)),
        .engine = tn_plan_engine(plan),
        .description = tn_plan_describe(plan),
        .path = whole->expression.order_options.path,
        .steps = whole->order.steps,
        .cost = plan->order.cost,
        .peak_bytes = plan->order.peak_bytes,
        .slices = folded ? folded->slices : expression->order_options.slices,
        .slice_count = expression->order_options.slice_count,
        .tape_bytes = many ? (uint64_t)many->tape_bytes : 0,
        .block_count = has_blocks ? many->outputs.blocks.count : 0,
        .sectors = has_blocks ? many->sectors : NULL,
        .parts = many ? 1 : tn_max(plan->order.parts, 1),
        .folded = folded ? &folded->spec : NULL};
    return tn_sized_write(info, TN_SIZED_PLAN_INFO, &value);
}

tenon_status tenon_plan_query(const tenon_plan *plan, tenon_plan_info *info) {
    return tn_finish("plan_query", query(plan, info));
}
