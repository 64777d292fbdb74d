#include "session/operands.h"

#include "tensor/operand.h"
#include "tensor/overlap.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEW_OUTPUTS = 64 };

tn_operand_list tn_list_operands(tn_arena *arena, tn_blocks blocks) {
    tn_reach *reach = TN_NEW(arena, tn_reach, blocks.count);
    for (int64_t i = 0; i < blocks.count; i++)
        reach[i] = (tn_reach){blocks.of[i].layout.span, blocks.of[i].layout.alignment};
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

/* The bytes that a tensor lies in. */
typedef struct range {
    uintptr_t begin, end;
    uintptr_t furthest; /* the last end of this and all earlier ranges, once they are sorted */
    int64_t number;
} range;

typedef struct checker {
    const tn_operand_list *outputs;
    void *const *addresses;
    range *ranges; /* of the outputs that are not empty */
    int64_t count;
} checker;

static int compare_ranges(const void *first, const void *second) {
    const range *x = first, *y = second;
    return (x->begin > y->begin) - (x->begin < y->begin);
}

static inline tenon_status find_range(const tn_operand_list *list, const char *name, int64_t number,
                                      const void *address, range *r) {
    const tn_reach reach = list->reach[number];
    *r = (range){(uintptr_t)address + (uintptr_t)reach.span.begin,
                 (uintptr_t)address + (uintptr_t)reach.span.end, 0, number};
    if (tn_is_address_of(reach.span, reach.alignment, address))
        return TENON_OK;
    return tn_fail_at(name, number, tn_address_refuse(&list->blocks.of[number].layout, address));
}

/* Compares a tensor with the outputs that begin before its end, of which there are `before`. */
static inline tenon_status check_against(const checker *c, int64_t before,
                                         const tn_operand_list *list, const char *name,
                                         const range *own, const void *address) {
    for (const range *r = c->ranges + before; r > c->ranges && r[-1].furthest > own->begin; r--) {
        const int64_t other = r[-1].number;
        if (r[-1].end > own->begin &&
            tn_may_overlap(&list->blocks.of[own->number].layout, address,
                           &c->outputs->blocks.of[other].layout, c->addresses[other]))
            return tn_fail(TENON_ERROR_OUTPUT, "%s %" PRId64 " may overlap output %" PRId64, name,
                           own->number, other);
    }
    return TENON_OK;
}

static tenon_status check_outputs(checker *c) {
    bool sorted = true;
    for (int64_t i = 0; i < c->outputs->blocks.count; i++) {
        range *r = &c->ranges[c->count];
        const tenon_status status = find_range(c->outputs, "output", i, c->addresses[i], r);
        if (status)
            return status;
        sorted &= !c->count || r->begin == r->end || r[-1].begin <= r->begin;
        c->count += r->begin != r->end;
    }
    if (!sorted)
        qsort(c->ranges, (size_t)c->count, sizeof *c->ranges, compare_ranges);
    tenon_status status = TENON_OK;
    for (int64_t i = 0; !status && i < c->count; i++) {
        range *r = &c->ranges[i];
        r->furthest = i && r[-1].furthest > r->end ? r[-1].furthest : r->end;
        status = check_against(c, i, c->outputs, "output", r, c->addresses[r->number]);
    }
    return status;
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

static tenon_status check_inputs(const checker *c, const tn_operand_list *inputs,
                                 const void *const *addresses) {
    tenon_status status = TENON_OK;
    for (int64_t i = 0, before = 0; !status && i < inputs->blocks.count; i++) {
        range r;
        status = find_range(inputs, "input", i, addresses[i], &r);
        if (status || r.begin == r.end || !c->count || r.end <= c->ranges->begin ||
            r.begin >= c->ranges[c->count - 1].furthest)
            continue;
        before = count_before(c, r.end, before);
        status = check_against(c, before, inputs, "input", &r, addresses[i]);
    }
    return status;
}

tenon_status tn_check_addresses(const tn_operand_list *inputs, const void *const *input_addresses,
                                const tn_operand_list *outputs, void *const *output_addresses,
                                tn_pool *pool) {
    if ((inputs->blocks.count && !input_addresses) || (outputs->blocks.count && !output_addresses))
        return tn_refuse_null(input_addresses ? "list of outputs" : "list of inputs");
    range few[FEW_OUTPUTS];
    checker c = {outputs, output_addresses, few, 0};
    if (outputs->blocks.count > FEW_OUTPUTS)
        c.ranges = tn_pool_take(pool, (size_t)outputs->blocks.count * sizeof *c.ranges);
    if (!c.ranges)
        return TENON_ERROR_MEMORY;
    tenon_status status = check_outputs(&c);
    status = status ? status : check_inputs(&c, inputs, input_addresses);
    if (c.ranges != few)
        tn_pool_give(pool, c.ranges);
    return status;
}
