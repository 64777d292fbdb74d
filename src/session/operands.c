#include "session/operands.h"

#include "tensor/collisions.h"
#include "tensor/operand.h"
#include "tensor/overlap.h"

enum { FEW_TENSORS = 64 };

tn_operand_list tn_list_operands(tn_arena *arena, tn_blocks blocks) {
    tn_reach *reach = TN_NEW(arena, tn_reach, blocks.count);
    for (int64_t i = 0; i < blocks.count; i++) {
        tn_beat(arena->pulse, 1);
        reach[i] = (tn_reach){blocks.of[i].layout.span, blocks.of[i].layout.alignment};
    }
    return (tn_operand_list){blocks, reach};
}

tenon_status tn_read_block(tn_arena *arena, const tenon_operand *operand, tn_site site,
                           tn_block *block) {
    DLTensor tensor = *operand->tensor;
    tensor.shape = tn_arena_copy(arena, tensor.shape, tensor.ndim * sizeof *tensor.shape);
    *block = (tn_block){.site = site,
                        .conjugate =
                            (operand->flags & TENON_CONJUGATE) && tensor.dtype.code == kDLComplex};
    const tenon_status status =
        tn_layout_read(&tensor, TN_NEW(arena, int64_t, tensor.ndim), &block->layout);
    return status || site.kind != TN_IN_OUTPUT ? status : tn_overlap_check_output(&block->layout);
}

/* The outputs that are not empty, sorted. Each `end` is the last of its own and all before it. */
typedef struct checker {
    tn_located *ranges;
    int64_t count;
    bool outputs_meet;
} checker;

static inline tenon_status locate(const tn_operand_list *list, bool is_output, int64_t number,
                                  const void *address, tn_located *r) {
    const tn_reach reach = list->reach[number];
    *r = (tn_located){0, 0, &list->blocks.of[number].layout, address, (int32_t)number, is_output};
    tn_key_by_span(r, reach.span);
    if (tn_is_address_of(reach.span, reach.alignment, address))
        return TENON_OK;
    return tn_fail_at(is_output ? "output" : "input", number,
                      tn_address_refuse(r->layout, address));
}

static tenon_status list_outputs(checker *c, const tn_operand_list *outputs,
                                 void *const *addresses) {
    for (int64_t i = 0; i < outputs->blocks.count; i++) {
        tn_located *r = &c->ranges[c->count];
        const tenon_status status = locate(outputs, true, i, addresses[i], r);
        if (status)
            return status;
        c->count += r->begin != r->end;
    }
    tn_sort_located(c->ranges, c->count);
    for (tn_located *r = c->ranges + 1; r < c->ranges + c->count; r++) {
        c->outputs_meet |= r->begin < r[-1].end;
        r->end = r[-1].end > r->end ? r[-1].end : r->end;
    }
    return TENON_OK;
}

/* How many outputs begin before an address. Inputs tend to lie in turn, so `guess` is close. */
static inline int64_t count_before(const checker *c, uintptr_t address, int64_t guess) {
    int64_t low = 0, high = c->count;
    if (guess == 0 || c->ranges[guess - 1].begin < address) {
        low = guess;
        high = guess + 1 < high && c->ranges[guess + 1].begin >= address ? guess + 1 : high;
    }
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (c->ranges[middle].begin < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Counts the inputs whose byte ranges meet an output's, and lists them unless `meeting` is NULL. */
static tenon_status list_inputs(const checker *c, const tn_operand_list *inputs,
                                const void *const *addresses, tn_located *meeting, int64_t *count) {
    int64_t found = 0;
    for (int64_t i = 0, before = 0; i < inputs->blocks.count; i++) {
        tn_located r;
        const tenon_status status = locate(inputs, false, i, addresses[i], &r);
        if (status)
            return status;
        if (r.begin == r.end || !c->count || r.end <= c->ranges->begin ||
            r.begin >= c->ranges[c->count - 1].end)
            continue;
        before = count_before(c, r.end, before);
        if (c->ranges[before - 1].end <= r.begin)
            continue;
        if (meeting)
            meeting[found] = r;
        found++;
    }
    *count = found;
    return TENON_OK;
}

static tn_located *take_list(tn_pool *pool, int64_t count, tn_located few[FEW_TENSORS]) {
    return count > FEW_TENSORS ? tn_pool_take(pool, (size_t)count * sizeof *few) : few;
}

/* For outputs whose byte ranges meet each other, or those of so many inputs. */
static tenon_status check_interleaved(const checker *c, const tn_operand_list *inputs,
                                      const void *const *addresses, int64_t meeting,
                                      tn_pool *pool) {
    tn_located few[FEW_TENSORS], *all = take_list(pool, c->count + meeting, few);
    if (!all)
        return TENON_ERROR_MEMORY;
    for (int64_t i = 0; i < c->count; i++) {
        all[i] = c->ranges[i];
        tn_key_by_span(&all[i], all[i].layout->span);
    }
    tenon_status status =
        meeting ? list_inputs(c, inputs, addresses, all + c->count, &meeting) : TENON_OK;
    const tn_collision found = tn_find_collision(all, c->count + meeting);
    if (found.tensor)
        status = tn_fail(TENON_ERROR_OUTPUT, "%s %d may overlap output %d",
                         found.tensor->is_output ? "output" : "input", found.tensor->number,
                         found.output->number);
    if (all != few)
        tn_pool_give(pool, all);
    return status;
}

tenon_status tn_check_addresses(const tn_operand_list *inputs, const void *const *input_addresses,
                                const tn_operand_list *outputs, void *const *output_addresses,
                                tn_pool *pool) {
    if ((inputs->blocks.count && !input_addresses) || (outputs->blocks.count && !output_addresses))
        return tn_refuse_null(input_addresses ? "list of outputs" : "list of inputs");
    tn_located few[FEW_TENSORS];
    checker c = {take_list(pool, outputs->blocks.count, few), 0, false};
    if (!c.ranges)
        return TENON_ERROR_MEMORY;
    int64_t meeting = 0;
    tenon_status status = list_outputs(&c, outputs, output_addresses);
    status = status ? status : list_inputs(&c, inputs, input_addresses, NULL, &meeting);
    if (!status && (meeting || c.outputs_meet))
        status = check_interleaved(&c, inputs, input_addresses, meeting, pool);
    if (c.ranges != few)
        tn_pool_give(pool, c.ranges);
    return status;
}
