#include "session/describe.h"

#include "schedule/describe.h"
#include "schedule/execute.h"

#include <inttypes.h>
#include <string.h>

/* Shapes are cut here, to leave room for the schedule. */
enum { SHAPES_BYTES = TN_DESCRIPTION_BYTES / 2 };

void tn_describe_run(const tenon_plan *plan, const tn_schedule *schedule, char *description) {
    tn_text *text = &(tn_text){description, SHAPES_BYTES};
    const tn_expression *expression = &plan->expression;
    const tn_tensor *output = tn_output_of(expression);
    const bool is_network = expression->factors > 2;
    tn_append(text, "%s", tn_type_name(output->counts_as).text);
    if (is_network)
        tn_append(text, " network of %d inputs", expression->factors);
    if (!expression->factors)
        tn_append(text, " %" PRId64 " blocks -> %" PRId64, plan->many->inputs.blocks.count,
                  plan->many->outputs.blocks.count);
    for (const tn_tensor *tensor = is_network ? output : expression->tensors;
         expression->factors && tensor <= output; tensor++) {
        tn_append(text, "%s (", tensor == output ? " ->" : "");
        for (int axis = 0; axis < tensor->layout.rank; axis++)
            tn_append(text, "%s%" PRId64, axis ? "," : "", tensor->layout.shape[axis]);
        tn_append(text, ")");
    }
    text->room += TN_DESCRIPTION_BYTES - SHAPES_BYTES;
    tn_append(text, ": ");
    if (expression->wishes.order_only)
        tn_append(text, "the order alone");
    else
        tn_describe_schedule(schedule, text);
}

/* Formatting takes longer than planning a small problem, so it waits until someone asks. */
const char *tn_plan_describe(const tenon_plan *plan) {
    if (!atomic_load_explicit(&plan->described, memory_order_acquire)) {
        char text[TN_DESCRIPTION_BYTES];
        tn_describe_run(plan, &plan->usual.schedule, text);
        tn_lock_acquire(&plan->session->cache.lock);
        if (!atomic_load_explicit(&plan->described, memory_order_relaxed)) {
            memcpy(plan->description, text, strlen(text) + 1);
            atomic_store_explicit(&((tenon_plan *)plan)->described, true, memory_order_release);
        }
        tn_lock_release(&plan->session->cache.lock);
    }
    return plan->description;
}

const char *tn_plan_engine(const tenon_plan *plan) {
    const tn_operation *main = plan->usual.schedule.main;
    return tn_engine_name(main ? main->engine : TN_ENGINE_MAP);
}

static double flops_of(const tenon_plan *plan) {
    if (!plan->expression.wishes.order_only)
        return plan->usual.schedule.flops;
    return plan->order.multiply_adds * (tn_is_complex(plan->expression.dtype) ? 8 : 2);
}

static tenon_status query(const tenon_plan *plan, tenon_plan_info *info) {
    if (!plan)
        return tn_refuse_null("plan");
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
        .path = expression->wishes.path,
        .steps = plan->order.steps,
        .cost = plan->order.cost,
        .peak_bytes = plan->order.peak_bytes,
        .slices = expression->wishes.slices,
        .slice_count = expression->wishes.slice_count,
        .tape_bytes = many ? (uint64_t)many->tape_bytes : 0,
        .block_count = has_blocks ? many->outputs.blocks.count : 0,
        .sectors = has_blocks ? many->sectors : NULL};
    return tn_sized_write(info, TN_SIZED_PLAN_INFO, &value);
}

tenon_status tenon_plan_query(const tenon_plan *plan, tenon_plan_info *info) {
    return tn_finish("plan_query", query(plan, info));
}
