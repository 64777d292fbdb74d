#include "group/routines.h"

#include "einsum/compile.h"

tn_routines tn_start_routines(tn_compiler *compiler, int factors) {
    return (tn_routines){
        compiler,
        {.arena = &compiler->work},
        TN_NEW(&compiler->work, int64_t, 1 + (factors + 1) * (1 + 3 * TENON_MAX_RANK))};
}

static int write_key(const tn_members *members, const tn_member *member, int64_t *key) {
    int64_t *word = key;
    *word++ = members->dtype;
    for (int i = 0; i <= member->factors; i++) {
        const tn_block *block = member->blocks[i];
        *word++ = block->layout.rank << 8 | block->layout.dtype << 1 | block->conjugate;
        for (int axis = 0; axis < block->layout.rank; axis++) {
            *word++ = block->layout.shape[axis];
            *word++ = block->layout.strides[axis];
            *word++ = member->labels[i][axis];
        }
    }
    return (int)(word - key);
}

/* OpenBLAS is left out, since whether it is safe is known only to each run. */
static tenon_status compile(tn_compiler *compiler, const tn_members *members,
                            const tn_member *member, tn_compiled *compiled) {
    const tn_arena before = compiler->work;
    tn_expression expression = {.tensors = TN_NEW(&compiler->work, tn_tensor, member->factors + 1),
                                .factors = member->factors,
                                .rules = TN_LABELS_BROADCAST,
                                .dtype = members->dtype,
                                .is_exact = members->is_exact,
                                .is_settled = member->factors < 3};
    for (int i = 0; i <= member->factors; i++) {
        const tn_block *block = member->blocks[i];
        expression.tensors[i] = (tn_tensor){block->layout, member->labels[i], block->layout.type,
                                            block->conjugate, .name = "block"};
    }
    const tenon_status status =
        tn_compile(compiler, &expression, TN_ALPHA_IS_HUGE | TN_BLAS_IS_UNSAFE, compiled,
                   &(tn_order_report){0});
    tn_arena_rewind(&compiler->work, &before);
    return status;
}

tenon_status tn_find_routine(tn_routines *routines, const tn_members *members,
                             const tn_member *member, const tn_schedule **routine) {
    const int length = write_key(members, member, routines->key);
    const int64_t number = tn_index_add(&routines->index, routines->key, length);
    tn_index_entry *entry = &routines->index.entries[number];
    if (entry->pointer) {
        *routine = entry->pointer;
        return TENON_OK;
    }
    tn_beat(routines->compiler->work.pulse, TN_BEATS_PER_LOOK);
    tn_compiled *compiled = TN_NEW(&routines->compiler->kept, tn_compiled, 1);
    entry->pointer = *routine = &compiled->schedule;
    return compile(routines->compiler, members, member, compiled);
}
