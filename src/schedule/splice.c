#include "schedule/splice.h"

#include <string.h>

/* Returns the place's step in the innermost open loop. Scratch is laid out anew with the whole. */
static int64_t move_place(const tn_builder *builder, const tn_splice *splice, tn_place *place) {
    tn_value *value = place->value;
    if (!value || value->kind == TN_CONSTANT_VALUE)
        return 0;
    if (value->kind != TN_INPUT_VALUE && value->kind != TN_OUTPUT_VALUE) {
        *value = (tn_value){.kind = builder->in_fusion ? TN_LOCAL_VALUE : value->kind,
                            .bytes = value->bytes};
        return 0;
    }
    const tn_moving_place *to =
        value->kind == TN_INPUT_VALUE ? &splice->inputs[value->index] : &splice->output;
    *place = (tn_place){to->first.value, to->first.offset + place->offset};
    return to->step;
}

/* Puts an operation that is no loop within so many more. */
static void move_operation(tn_builder *builder, const tn_splice *splice, int depth,
                           tn_operation *operation) {
    const size_t places = (size_t)operation->places, row = places * sizeof(int64_t);
    int64_t *strides = tn_arena_zeros(builder->arena, (size_t)(depth + operation->depth) * row);
    if (operation->depth)
        memcpy(strides + (size_t)depth * places, operation->strides, operation->depth * row);
    for (size_t i = 0; i < places; i++) {
        const int64_t step = move_place(builder, splice, &operation->place[i]);
        if (depth)
            strides[(size_t)(depth - 1) * places + i] = step;
    }
    operation->strides = strides;
    operation->adds <<= depth;
    operation->c = operation->place[TN_D].value;
    operation->flops *= tn_repeats(builder);
    if (operation->scalars == TN_BOTH_SCALARS) {
        operation->scalars = splice->scalars;
        operation->coefficient = splice->coefficient;
    }
}

void tn_add_part(tn_builder *builder, const tn_schedule *part, const tn_splice *splice) {
    if (!part->first)
        return;
    tn_schedule *whole = builder->schedule;
    const int depth = builder->loop ? builder->loop->depth + 1 : 0;
    const int before = whole->last ? whole->last->number : 0;
    for (tn_operation *operation = part->first; operation; operation = operation->next) {
        if (!tn_is_loop(operation))
            move_operation(builder, splice, depth, operation);
        operation->depth += depth;
        operation->number += before;
    }
    part->first->previous = whole->last;
    *(whole->last ? &whole->last->next : &whole->first) = part->first;
    whole->last = part->last;
    whole->cycles += part->cycles * tn_repeats(builder);
    whole->materializations += part->materializations;
}
