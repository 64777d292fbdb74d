/* What a plan tells about itself. */
#include "session/plan.h"

#include "tensor/sized.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Shapes are cut here, to leave room for the program's description. */
enum { SHAPES_BYTES = TN_DESCRIPTION_BYTES / 2 };

__attribute__((format(printf, 2, 3))) static void append(char *text, const char *format, ...) {
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, SHAPES_BYTES - used, format, arguments);
    va_end(arguments);
}

static void write_description(const tenon_plan *plan, char *text) {
    *text = '\0';
    const tn_last_step *last = &plan->last;
    append(text, "%s", tn_type_name(plan->terms->layout.type).text);
    if (plan->network)
        append(text, " network of %d inputs, ending in", plan->count);
    for (int i = 0; i <= last->count; i++) {
        const tn_tensor_layout *layout = &last->terms[i].layout;
        append(text, "%s (", i == last->count ? " ->" : "");
        for (int axis = 0; axis < layout->rank; axis++)
            append(text, "%s%" PRId64, axis ? "," : "", layout->shape[axis]);
        append(text, ")");
    }
    append(text, ": ");
    size_t used = strlen(text);
    tn_program_describe(plan->last.program, text + used, TN_DESCRIPTION_BYTES - used);
}

/* Formatting takes longer than planning a small problem, so it waits until someone asks. */
const char *tn_plan_describe(const tenon_plan *plan) {
    if (!atomic_load_explicit(&plan->described, memory_order_acquire)) {
        char text[TN_DESCRIPTION_BYTES];
        write_description(plan, text);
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
    const tn_program *last = plan->last.program;
    return tn_engine_name(
        tn_program_engine(plan->network ? tn_network_main_program(plan->network, last) : last));
}

static tenon_status query(const tenon_plan *plan, tenon_plan_info *info) {
    if (!plan)
        return tn_refuse_null("plan");
    const tn_tensor_layout *output = &plan->terms[plan->count].layout;
    static const int32_t one_pair[] = {0, 1};
    const tn_program *program = plan->last.program;
    const tn_network *network = plan->network;
    const int threads = tn_budget_threads(plan->session->budget);
    tenon_plan_info value = {.rank = output->rank,
                             .shape = output->shape,
                             .strides = plan->output_strides,
                             .flops = tn_program_flops(program) + (network ? network->flops : 0),
                             .scratch_bytes = network ? tn_network_peak(network, program, threads)
                                                      : tn_program_scratch(program, threads),
                             .engine = tn_plan_engine(plan),
                             .description = tn_plan_describe(plan),
                             .path = network ? network->path : one_pair};
    return tn_sized_write(info, &value, sizeof value, "tenon_plan_info");
}

tenon_status tenon_plan_query(const tenon_plan *plan, tenon_plan_info *info) {
    return tn_finish("plan_query", query(plan, info));
}
