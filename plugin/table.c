/* The plugin's entry point and its function table. */
#include "tenon.h"

static const tenon_api api = {
    .size = sizeof api,
    .major = TENON_ABI_MAJOR,
    .version = tenon_version,
    .last_error = tenon_last_error,
    .session_create = tenon_session_create,
    .session_destroy = tenon_session_destroy,
    .session_set_threads = tenon_session_set_threads,
    .session_query = tenon_session_query,
    .session_trim = tenon_session_trim,
    .inspect = tenon_inspect,
    .order_strides = tenon_order_strides,
    .order_check = tenon_order_check,
    .element = tenon_element,
    .allocate = tenon_allocate,
    .materialize = tenon_materialize,
    .copy = tenon_copy,
    .axpby = tenon_axpby,
    .vdot = tenon_vdot,
    .norm_squared = tenon_norm_squared,
    .contract = tenon_contract,
    .einsum = tenon_einsum,
    .plan_contract = tenon_plan_contract,
    .plan_einsum = tenon_plan_einsum,
    .plan_query = tenon_plan_query,
    .plan_run = tenon_plan_run,
    .plan_destroy = tenon_plan_destroy,
    .plan_einsum_with = tenon_plan_einsum_with,
    .read_versioned = tenon_read_versioned,
    .make_versioned = tenon_make_versioned,
    .plan_run_all = tenon_plan_run_all,
    .plan_gradients = tenon_plan_gradients,
    .group = tenon_group,
    .plan_group = tenon_plan_group,
    .plan_blocks = tenon_plan_blocks,
    .parse = tenon_parse,
    .einsum_sum = tenon_einsum_sum,
};

const tenon_api *tenon_get_api(uint32_t major) {
    return major == TENON_ABI_MAJOR ? &api : NULL;
}
