/* The numbers that compiled hosts depend on. Lines are added here, and never changed. */
#include "support/support.h"

#define VALUE(name, value)                                                                         \
    { #name, name, value }
#define FIELD(type, field, offset, bytes)                                                          \
    {"the offset of " #type "." #field, offsetof(type, field), offset}, {                          \
        "the size of " #type "." #field, sizeof(__typeof__(((type *)0)->field)), bytes             \
    }

static const struct {
    const char *name;
    size_t actual, released;
} numbers[] = {
    VALUE(TENON_ABI_MAJOR, 1),
    VALUE(TENON_MAX_RANK, 64),
    VALUE(TENON_MAX_THREADS, 1024),
    VALUE(TENON_MAX_INPUTS, 4096),
    VALUE(TENON_MAX_TENSORS, 32768),
    VALUE(TENON_MAX_SLICES, 48),
    VALUE(TENON_EFFORT_AUTO, 0),
    VALUE(TENON_EFFORT_QUICK, 1),
    VALUE(TENON_EFFORT_HIGH, 2),
    VALUE(TENON_ORDER_ONLY, 1),
    VALUE(TENON_STAGE_SEARCH, 0),
    VALUE(TENON_STAGE_SLICE, 1),
    VALUE(TENON_STAGE_CONTRACT, 2),
    VALUE(TENON_MAX_SUBSCRIPT_BYTES, 2097152),
    VALUE(TENON_OK, 0),
    VALUE(TENON_ERROR_ARGUMENT, 1),
    VALUE(TENON_ERROR_DTYPE, 2),
    VALUE(TENON_ERROR_SHAPE, 3),
    VALUE(TENON_ERROR_INDEX, 4),
    VALUE(TENON_ERROR_OUTPUT, 5),
    VALUE(TENON_ERROR_MEMORY, 6),
    VALUE(TENON_ERROR_UNSUPPORTED, 7),
    VALUE(TENON_ERROR_CANCELLED, 8),
    VALUE(TENON_CONJUGATE, 1),
    VALUE(TENON_READ_ONLY, 2),
    VALUE(TENON_ANY_LAYOUT, 4),
    VALUE(TENON_CANCEL_ANYTIME, 1),
    VALUE(TENON_READ, 0),
    VALUE(TENON_WRITE, 1),
    VALUE(TENON_COLUMN_MAJOR, 1),
    VALUE(TENON_ROW_MAJOR, 2),
    VALUE(TENON_DENSE, 4),

    FIELD(tenon_scalar, re, 0, 8),
    FIELD(tenon_scalar, im, 8, 8),

    FIELD(tenon_operand, size, 0, 4),
    FIELD(tenon_operand, flags, 4, 4),
    FIELD(tenon_operand, tensor, 8, 8),
    FIELD(tenon_operand, labels, 16, 8),
    FIELD(tenon_operand, storage, 24, 8),
    FIELD(tenon_operand, storage_bytes, 32, 8),
    FIELD(tenon_operand, as_dtype, 40, 4),
    FIELD(tenon_operand, reserved, 44, 4),

    FIELD(tenon_tensor_info, size, 0, 4),
    FIELD(tenon_tensor_info, layout, 4, 4),
    FIELD(tenon_tensor_info, count, 8, 8),
    FIELD(tenon_tensor_info, bytes, 16, 8),
    FIELD(tenon_tensor_info, span_begin, 24, 8),
    FIELD(tenon_tensor_info, span_end, 32, 8),
    FIELD(tenon_tensor_info, order, 40, 256),

    FIELD(tenon_executor, size, 0, 4),
    FIELD(tenon_executor, threads, 4, 4),
    FIELD(tenon_executor, context, 8, 8),
    FIELD(tenon_executor, run, 16, 8),

    FIELD(tenon_call_options, size, 0, 4),
    FIELD(tenon_call_options, max_threads, 4, 4),
    FIELD(tenon_call_options, executor, 8, 8),
    FIELD(tenon_call_options, cancel, 16, 8),
    FIELD(tenon_call_options, cancel_context, 24, 8),
    FIELD(tenon_call_options, flags, 32, 8),
    FIELD(tenon_call_options, progress, 40, 8),
    FIELD(tenon_call_options, progress_context, 48, 8),

    FIELD(tenon_session_options, size, 0, 4),
    FIELD(tenon_session_options, threads, 4, 4),
    FIELD(tenon_session_options, bind, 8, 8),
    FIELD(tenon_session_options, pool_limit, 16, 8),
    FIELD(tenon_session_options, memory_limit, 24, 8),
    FIELD(tenon_session_options, isa, 32, 8),
    FIELD(tenon_session_options, engine, 40, 8),
    FIELD(tenon_session_options, verbose, 48, 8),
    FIELD(tenon_session_options, executor, 56, 8),

    FIELD(tenon_session_info, size, 0, 4),
    FIELD(tenon_session_info, threads, 4, 4),
    FIELD(tenon_session_info, isa, 8, 8),
    FIELD(tenon_session_info, engine, 16, 8),
    FIELD(tenon_session_info, blas, 24, 8),
    FIELD(tenon_session_info, pool_limit, 32, 8),
    FIELD(tenon_session_info, memory_limit, 40, 8),
    FIELD(tenon_session_info, bytes_in_use, 48, 8),
    FIELD(tenon_session_info, bytes_idle, 56, 8),
    FIELD(tenon_session_info, bytes_peak, 64, 8),
    FIELD(tenon_session_info, pool_hits, 72, 8),
    FIELD(tenon_session_info, pool_misses, 80, 8),
    FIELD(tenon_session_info, materializations, 88, 8),
    FIELD(tenon_session_info, plan_hits, 96, 8),
    FIELD(tenon_session_info, plan_misses, 104, 8),

    FIELD(tenon_einsum_spec, size, 0, 4),
    FIELD(tenon_einsum_spec, count, 4, 4),
    FIELD(tenon_einsum_spec, inputs, 8, 8),
    FIELD(tenon_einsum_spec, subscripts, 16, 8),
    FIELD(tenon_einsum_spec, path, 24, 8),
    FIELD(tenon_einsum_spec, path_steps, 32, 8),
    FIELD(tenon_einsum_spec, output_layout, 40, 8),
    FIELD(tenon_einsum_spec, effort, 48, 4),
    FIELD(tenon_einsum_spec, flags, 52, 4),
    FIELD(tenon_einsum_spec, max_elements, 56, 8),
    FIELD(tenon_einsum_spec, slices, 64, 8),
    FIELD(tenon_einsum_spec, slice_count, 72, 8),

    FIELD(tenon_slice, input, 0, 4),
    FIELD(tenon_slice, axis, 4, 4),
    FIELD(tenon_slice, block, 8, 8),
    FIELD(tenon_step, cost, 0, 8),
    FIELD(tenon_step, elements, 8, 8),

    FIELD(tenon_plan_info, size, 0, 4),
    FIELD(tenon_plan_info, rank, 4, 4),
    FIELD(tenon_plan_info, shape, 8, 8),
    FIELD(tenon_plan_info, strides, 16, 8),
    FIELD(tenon_plan_info, flops, 24, 8),
    FIELD(tenon_plan_info, scratch_bytes, 32, 8),
    FIELD(tenon_plan_info, engine, 40, 8),
    FIELD(tenon_plan_info, description, 48, 8),
    FIELD(tenon_plan_info, path, 56, 8),
    FIELD(tenon_plan_info, steps, 64, 8),
    FIELD(tenon_plan_info, cost, 72, 8),
    FIELD(tenon_plan_info, peak_bytes, 80, 8),
    FIELD(tenon_plan_info, slices, 88, 8),
    FIELD(tenon_plan_info, slice_count, 96, 8),

    FIELD(tenon_api, size, 0, 4),
    FIELD(tenon_api, major, 4, 4),
    FIELD(tenon_api, version, 8, 8),
    FIELD(tenon_api, last_error, 16, 8),
    FIELD(tenon_api, session_create, 24, 8),
    FIELD(tenon_api, session_destroy, 32, 8),
    FIELD(tenon_api, session_set_threads, 40, 8),
    FIELD(tenon_api, session_query, 48, 8),
    FIELD(tenon_api, session_trim, 56, 8),
    FIELD(tenon_api, inspect, 64, 8),
    FIELD(tenon_api, order_strides, 72, 8),
    FIELD(tenon_api, order_check, 80, 8),
    FIELD(tenon_api, element, 88, 8),
    FIELD(tenon_api, allocate, 96, 8),
    FIELD(tenon_api, materialize, 104, 8),
    FIELD(tenon_api, copy, 112, 8),
    FIELD(tenon_api, axpby, 120, 8),
    FIELD(tenon_api, vdot, 128, 8),
    FIELD(tenon_api, norm_squared, 136, 8),
    FIELD(tenon_api, contract, 144, 8),
    FIELD(tenon_api, einsum, 152, 8),
    FIELD(tenon_api, plan_contract, 160, 8),
    FIELD(tenon_api, plan_einsum, 168, 8),
    FIELD(tenon_api, plan_query, 176, 8),
    FIELD(tenon_api, plan_run, 184, 8),
    FIELD(tenon_api, plan_destroy, 192, 8),
    FIELD(tenon_api, plan_einsum_with, 200, 8),
    FIELD(tenon_api, read_versioned, 208, 8),
    FIELD(tenon_api, make_versioned, 216, 8),

    /* These are passed by value, and so cannot grow. */
    VALUE(sizeof(tenon_scalar), 16),
    VALUE(sizeof(tenon_slice), 16),
    VALUE(sizeof(tenon_step), 16),
    VALUE(sizeof(tenon_status), 4),
    VALUE(sizeof(tenon_access), 4),
    VALUE(sizeof(DLDataType), 4),
    /* DLPack's, whichever version of it the build has found. */
    FIELD(DLTensor, device, 8, 8),
    FIELD(DLTensor, ndim, 16, 4),
    FIELD(DLTensor, dtype, 20, 4),
    FIELD(DLTensor, shape, 24, 8),
    FIELD(DLTensor, strides, 32, 8),
    FIELD(DLTensor, byte_offset, 40, 8),
    FIELD(DLManagedTensor, deleter, 56, 8),
};

START_TEST(every_value_offset_and_size_is_as_released) {
    for (int i = 0; i < COUNT(numbers); i++)
        ck_assert_msg(numbers[i].actual == numbers[i].released, "%s is %zu, but was %zu",
                      numbers[i].name, numbers[i].actual, numbers[i].released);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("layout");
    TCase *tcase = tcase_create("numbers");
    tcase_add_test(tcase, every_value_offset_and_size_is_as_released);
    suite_add_tcase(suite, tcase);
    return suite;
}
