/* The operands of a plan that has many outputs, and the checks of their addresses. */
#ifndef TENON_SESSION_OPERANDS_H
#define TENON_SESSION_OPERANDS_H

#include "group/members.h"
#include "pool/arena.h"

/* What each run needs of a layout, kept close together. */
typedef struct tn_reach {
    tn_span span;
    int alignment;
} tn_reach;

typedef struct tn_operand_list {
    tn_blocks blocks;
    const tn_reach *reach; /* for each */
} tn_operand_list;

tn_operand_list tn_list_operands(tn_arena *arena, tn_blocks blocks);

/* Checks a descriptor that tn_operand_check has passed, and keeps its layout in the arena. */
tenon_status tn_read_block(tn_arena *arena, const tenon_operand *operand, tn_site site,
                           tn_block *block);

/* Checks each address, and that no output overlaps another or an input. It sorts the outputs, so
 * the time does not grow with the pairs of tensors that lie apart or interleave. */
tenon_status tn_check_addresses(const tn_operand_list *inputs, const void *const *input_addresses,
                                const tn_operand_list *outputs, void *const *output_addresses,
                                tn_pool *pool);

#endif
