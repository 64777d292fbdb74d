/* The public functions for groups and for block-sparse tensors, and the checks of their specs. */
#include "group/lower.h"
#include "group/network.h"
#include "session/dtypes.h"
#include "session/expression.h"
#include "session/run.h"
#include "session/scalars.h"

#include <inttypes.h>
#include <string.h>

static tenon_status check_list(const char *name, const void *list, int64_t count, int64_t most) {
    if (count < 0 || count > most)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the count of %s is %" PRId64 "; allowed: 0 to %" PRId64, name, count, most);
    return count && !list ? tn_fail(TENON_ERROR_ARGUMENT, "the list of %s is NULL", name)
                          : TENON_OK;
}

static tenon_status read_blocks(tn_arena *arena, const tenon_operand *const *operands,
                                int64_t count, tn_site_kind kind, tn_blocks *blocks) {
    *blocks = (tn_blocks){TN_NEW(arena, tn_block, count), count};
    for (int32_t i = 0; i < count; i++) {
        tn_beat(arena->pulse, 1);
        const tenon_status status =
            tn_read_block(arena, operands[i], (tn_site){kind, i, 0}, &blocks->of[i]);
        if (status)
            return tn_fail_at(kind == TN_IN_INPUT ? "input" : "output", i, status);
    }
    return TENON_OK;
}

static tn_tensor tensor_of(const tn_block *block, DLDataType counts_as) {
    return (tn_tensor){.layout = block->layout, .counts_as = counts_as, .name = "the operand"};
}

/* Gives the plan an expression with no factors, whose output stands for all of the plan's. */
static tenon_status start_expression(tn_arena *arena, const tn_request *request, DLDataType stored,
                                     DLDataType counts_as, tenon_plan *plan) {
    tn_tensor *output = TN_NEW(arena, tn_tensor, 1);
    *output = (tn_tensor){.layout = {.type = stored, .dtype = tn_dtype_of(stored)},
                          .counts_as = counts_as,
                          .name = "the output"};
    plan->expression = (tn_expression){.tensors = output};
    return tn_choose_compute_type(request, &plan->expression);
}

/* Checks the dtype of each input, and of each output if `blocks` are those. */
static tenon_status check_dtypes(tn_pulse *pulse, const tn_request *request, const tenon_plan *plan,
                                 const tenon_operand *const *operands, tn_blocks blocks) {
    for (int64_t i = 0; i < blocks.count; i++) {
        tn_beat(pulse, 1);
        const bool is_output = blocks.of[i].site.kind == TN_IN_OUTPUT;
        tn_tensor tensors[] = {tensor_of(&blocks.of[i], tn_operand_counts_as(operands[i])),
                               *plan->expression.tensors};
        tn_expression pair = {.tensors = tensors, .factors = !is_output};
        tenon_status status = tn_choose_compute_type(request, &pair);
        if (!status && is_output && !tn_type_equal(tensors[0].counts_as, tensors[1].counts_as))
            status = tn_fail(TENON_ERROR_DTYPE, "the dtype is %s, but that of output 0 is %s",
                             tn_type_name(tensors[0].counts_as).text,
                             tn_type_name(tensors[1].counts_as).text);
        if (status)
            return tn_fail_at(is_output ? "output" : "input", i, status);
    }
    return TENON_OK;
}

static tn_many *add_lists(tn_arena *arena, tn_blocks inputs, tn_blocks outputs, tenon_plan *plan) {
    tn_many *many = TN_NEW(arena, tn_many, 1);
    *many = (tn_many){.inputs = tn_list_operands(arena, inputs),
                      .outputs = tn_list_operands(arena, outputs)};
    plan->many = many;
    return many;
}

/* ---- Groups ---- */

/* Checks a member as the einsum that it is, and keeps its labels. */
static tenon_status read_member(tn_compiler *compiler, const tenon_group_spec *spec, int64_t member,
                                const int64_t **labels) {
    const int count = spec->factors;
    const int64_t *numbers = spec->members + member * (count + 1);
    const tenon_operand *operands[TENON_MAX_MEMBER_INPUTS + 1];
    for (int i = 0; i <= count; i++) {
        const int64_t limit = i < count ? spec->input_count : spec->output_count;
        if (numbers[i] < 0 || numbers[i] >= limit)
            return tn_fail(TENON_ERROR_INDEX, "it names %s %" PRId64 ", but there are %" PRId64,
                           i < count ? "input" : "output", numbers[i], limit);
        operands[i] = (i < count ? spec->inputs : spec->outputs)[numbers[i]];
    }
    const tn_request request = {.kind = TN_REQUEST_EINSUM,
                                .count = count,
                                .inputs = operands,
                                .output = operands[count],
                                .subscripts = spec->subscripts};
    tn_expression expression;
    tenon_status status = tn_read_expression(&compiler->trial, &request, &expression);
    status = status ? status : tn_labels_read(&compiler->trial, &expression, &(tn_labels){0});
    for (int i = 0; !status && i <= count; i++) {
        const tn_tensor *tensor = &expression.tensors[i];
        labels[i] = tn_arena_copy(&compiler->work, tensor->labels,
                                  tensor->layout.rank * sizeof *tensor->labels);
    }
    return status;
}

static tenon_status read_members(tn_compiler *compiler, const tenon_group_spec *spec,
                                 tn_members *members) {
    const int width = spec->factors + 1;
    const int64_t **labels = TN_NEW(&compiler->work, const int64_t *, spec->count *width);
    members->labels = labels;
    tn_arena_take(&compiler->trial, 1); /* so that each member finds a chunk there */
    const tn_arena before = compiler->trial;
    for (int64_t member = 0; member < spec->count; member++) {
        tn_beat(compiler->work.pulse, width);
        const tenon_status status = read_member(compiler, spec, member, labels + member * width);
        if (status)
            return tn_fail_at("member", member, status);
        tn_arena_rewind(&compiler->trial, &before);
    }
    tn_arena_clear(&compiler->trial);
    return TENON_OK;
}

static tenon_status plan_group(tn_compiler *compiler, const tn_request *request, tenon_plan *plan) {
    const tenon_group_spec *spec = request->lists->spec;
    tn_arena *arena = &compiler->kept;
    const DLDataType any = tn_dtypes[TN_C128].type;
    tn_members members = {.factors = spec->factors, .count = spec->count, .numbers = spec->members};
    tenon_status status = spec->output_count
                              ? start_expression(arena, request, spec->outputs[0]->tensor->dtype,
                                                 tn_operand_counts_as(spec->outputs[0]), plan)
                              : start_expression(arena, request, any, any, plan);
    status =
        status ? status
               : read_blocks(arena, spec->inputs, spec->input_count, TN_IN_INPUT, &members.inputs);
    status = status ? status
                    : read_blocks(arena, spec->outputs, spec->output_count, TN_IN_OUTPUT,
                                  &members.outputs);
    status =
        status ? status : check_dtypes(arena->pulse, request, plan, spec->outputs, members.outputs);
    status = status ? status : read_members(compiler, spec, &members);
    if (status)
        return status;
    members.dtype = plan->expression.dtype;
    members.is_exact = plan->expression.is_exact;
    /* The scalars must suit every output. */
    for (int64_t i = 0; i < members.outputs.count; i++)
        if (!tn_is_complex(members.outputs.of[i].layout.dtype))
            plan->expression.tensors->layout.dtype = members.outputs.of[i].layout.dtype;
    add_lists(arena, members.inputs, members.outputs, plan);
    if (spec->coefficients) {
        tn_scalar *read = TN_NEW(arena, tn_scalar, spec->count);
        members.coefficients = read;
        status = tn_read_coefficients(&plan->expression, "member", spec->coefficients, spec->count,
                                      read);
    }
    return status ? status : tn_compile_members(compiler, &members, &plan->usual.schedule);
}

static tn_planner_fn plan_watched;

static tenon_status get_plan(tenon_session *session, const tn_request *request,
                             const tenon_call_options *options, tenon_plan **plan) {
    if (!plan)
        return tn_refuse_null("pointer for the plan");
    const tenon_status status =
        options ? tn_read_call_options(options, &(tenon_call_options){0}) : TENON_OK;
    return status ? status : tn_plan_get(session, request, plan_watched, options, plan);
}

static tenon_status get_group(tenon_session *session, const tenon_group_spec *given,
                              const tenon_call_options *options, tenon_plan **plan) {
    tenon_group_spec copy;
    const tenon_group_spec *spec = &copy;
    tenon_status status = tn_sized_read(given, TN_SIZED_GROUP_SPEC, &copy);
    if (status)
        return status;
    if (spec->factors < 1 || spec->factors > TENON_MAX_MEMBER_INPUTS)
        return tn_fail(TENON_ERROR_ARGUMENT, "a member has %d inputs; allowed: 1 to %d",
                       spec->factors, TENON_MAX_MEMBER_INPUTS);
    status = check_list("members", spec->members, spec->count, TENON_MAX_MEMBERS);
    status =
        status ? status : check_list("inputs", spec->inputs, spec->input_count, TENON_MAX_BLOCKS);
    status = status ? status
                    : check_list("outputs", spec->outputs, spec->output_count, TENON_MAX_BLOCKS);
    if (status)
        return status;
    const tn_lists lists = {
        .outputs = spec->outputs,
        .output_count = spec->output_count,
        .words = {{spec->members, spec->count * (spec->factors + 1)},
                  {spec->coefficients, spec->coefficients ? 2 * spec->count : 0}},
        .flags = (uint64_t)spec->factors,
        .spec = spec};
    const tn_request request = {.kind = TN_REQUEST_GROUP,
                                .count = (int)spec->input_count,
                                .inputs = spec->inputs,
                                .subscripts = spec->subscripts,
                                .lists = &lists};
    return get_plan(session, &request, options, plan);
}

tenon_status tenon_plan_group(tenon_session *session, const tenon_group_spec *spec,
                              tenon_plan **plan, const tenon_call_options *options) {
    return tn_finish("plan_group", get_group(session, spec, options, plan));
}

static tenon_status find_addresses(const char *name, const tenon_operand *const *operands,
                                   tn_blocks blocks, void **addresses) {
    for (int64_t i = 0; i < blocks.count; i++) {
        const tenon_status status =
            tn_operand_address(operands[i], &blocks.of[i].layout, &addresses[i]);
        if (status)
            return tn_fail_at(name, i, status);
    }
    return TENON_OK;
}

static tenon_status run_group(const tenon_plan *plan, const tenon_group_spec *spec,
                              const tn_call *call) {
    tn_pool *pool = plan->session->pool;
    void **inputs =
        tn_pool_take(pool, (size_t)(spec->input_count + spec->output_count + 1) * sizeof *inputs);
    if (!inputs)
        return TENON_ERROR_MEMORY;
    void **outputs = inputs + spec->input_count;
    tenon_status status = find_addresses("input", spec->inputs, plan->many->inputs.blocks, inputs);
    status = status ? status
                    : find_addresses("output", spec->outputs, plan->many->outputs.blocks, outputs);
    status = status ? status : tn_run_all(plan, call, (const void *const *)inputs, outputs);
    tn_pool_give(pool, (void *)inputs);
    return status;
}

tenon_status tenon_group(tenon_session *session, tenon_scalar alpha, const tenon_group_spec *spec,
                         tenon_scalar beta, const tenon_call_options *options) {
    const tn_call call = {.function = "group", .alpha = alpha, .beta = beta, .options = options};
    tenon_plan *plan = NULL;
    tenon_status status = get_group(session, spec, options, &plan);
    status = status ? status : run_group(plan, spec, &call);
    tenon_plan_destroy(plan);
    return tn_finish(call.function, status);
}

/* ---- Blocks ---- */

static tenon_status check_ranks(const tenon_blocks_spec *spec) {
    for (int64_t i = 0, block = 0; i < spec->count; i++)
        for (const int64_t end = block + spec->block_counts[i]; block < end; block++)
            if (spec->blocks[block]->tensor->ndim != spec->ranks[i])
                return tn_fail(TENON_ERROR_SHAPE,
                               "input %" PRId64 " has the rank %d, but its tensor has %" PRId64,
                               block, spec->blocks[block]->tensor->ndim, spec->ranks[i]);
    return TENON_OK;
}

static tenon_status plan_blocks(tn_compiler *compiler, const tn_request *request,
                                tenon_plan *plan) {
    const tenon_blocks_spec *spec = request->lists->spec;
    tn_arena *arena = &compiler->kept;
    tn_sparse_network network = {.spec = spec, .expression = &plan->expression};
    tenon_status status = check_ranks(spec);
    status = status ? status : start_expression(arena, request, spec->dtype, spec->dtype, plan);
    status = status
                 ? status
                 : read_blocks(arena, spec->blocks, request->count, TN_IN_INPUT, &network.inputs);
    status =
        status ? status : check_dtypes(arena->pulse, request, plan, spec->blocks, network.inputs);
    status = status ? status : tn_compile_sparse(compiler, &network, &plan->usual.schedule);
    if (status)
        return status;
    tn_many *many = add_lists(arena, network.inputs, network.outputs, plan);
    many->rank = network.rank;
    many->sectors = network.sectors;
    plan->expression.output_shape = network.shapes;
    plan->expression.output_strides = network.strides;
    return TENON_OK;
}

/* Plans either kind, with a pulse in the arenas if the host has a `cancel`. */
static tenon_status plan_watched(tn_compiler *compiler, const tn_request *request,
                                 tenon_plan *plan) {
    const tn_team *team = compiler->team;
    tn_pulse pulse = {.cancel = team->cancel};
    if (team->cancel) {
        if (setjmp(pulse.cancelled))
            return tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
        pulse.context = team->cancel_context;
        compiler->kept.pulse = compiler->work.pulse = &pulse;
    }
    const tenon_status status =
        (request->kind == TN_REQUEST_GROUP ? plan_group : plan_blocks)(compiler, request, plan);
    compiler->kept.pulse = compiler->work.pulse = NULL;
    return status;
}

static tenon_status get_blocks(tenon_session *session, const tenon_blocks_spec *spec,
                               const tenon_call_options *options, tenon_plan **plan) {
    tenon_status status = tn_sized_check(spec, TN_SIZED_BLOCKS_SPEC);
    if (status)
        return status;
    if (spec->count < 1 || spec->count > TENON_MAX_TENSORS)
        return tn_fail(TENON_ERROR_ARGUMENT, "the count of tensors is %d; allowed: 1 to %d",
                       spec->count, TENON_MAX_TENSORS);
    if (!spec->subscripts || !spec->ranks || !spec->block_counts)
        return tn_refuse_null(!spec->subscripts ? "text of the subscripts"
                              : spec->ranks     ? "list of block counts"
                                                : "list of ranks");
    int64_t blocks = 0, sectors = 0;
    for (int i = 0; i < spec->count; i++) {
        status = check_list("axes", spec, spec->ranks[i], TENON_MAX_RANK);
        status =
            status ? status : check_list("blocks", spec, spec->block_counts[i], TENON_MAX_BLOCKS);
        if (status)
            return tn_fail_at("tensor", i, status);
        blocks += spec->block_counts[i];
        sectors += spec->block_counts[i] * spec->ranks[i];
    }
    status = check_list("blocks", spec->blocks, blocks, TENON_MAX_BLOCKS);
    status = status ? status : check_list("sectors", spec->sectors, sectors, INT64_MAX);
    if (status)
        return status;
    tn_lists lists = {.words = {{spec->ranks, spec->count},
                                {spec->block_counts, spec->count},
                                {spec->sectors, sectors}},
                      .spec = spec};
    memcpy(&lists.flags, &spec->dtype, sizeof spec->dtype);
    const tn_request request = {.kind = TN_REQUEST_BLOCKS,
                                .count = (int)blocks,
                                .inputs = spec->blocks,
                                .subscripts = spec->subscripts,
                                .lists = &lists};
    return get_plan(session, &request, options, plan);
}

tenon_status tenon_plan_blocks(tenon_session *session, const tenon_blocks_spec *spec,
                               tenon_plan **plan, const tenon_call_options *options) {
    return tn_finish("plan_blocks", get_blocks(session, spec, options, plan));
}
