/* From members to the groups that compute them. */
#ifndef TENON_GROUP_LOWER_H
#define TENON_GROUP_LOWER_H

#include "group/routines.h"

/* Appends operations that write every output, also one that has no member. `at` has the values in
 * scratch that the blocks' sites name. That of D must be there, and grows by what is needed beside
 * the outputs. */
tenon_status tn_lower_members(tn_routines *routines, tn_builder *builder, const tn_members *members,
                              tn_places at);

/* A whole schedule, for members whose blocks are all inputs and outputs. */
tenon_status tn_compile_members(tn_compiler *compiler, const tn_members *members,
                                tn_schedule *schedule);

/* Makes a block compact in scratch, at the end of `value`, which is the place D. Its layout has its
 * rank and shape, and the axes lie in this order, the fastest first. */
void tn_place_block(tn_arena *arena, tn_value *value, tn_dtype dtype, const int32_t *order,
                    tn_block *block);

#endif
