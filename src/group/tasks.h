/* Writing a group's tasks, one part after another. */
#ifndef TENON_GROUP_TASKS_H
#define TENON_GROUP_TASKS_H

#include "einsum/compiler.h"
#include "group/members.h"
#include "plan/engines/small.h"

typedef struct tn_tasks {
    tn_compiler *compiler;
    tn_group group;
    tn_task *tasks; /* until the end, each has its own cycles for its start */
    tn_part *parts;
    int64_t part_count;
    double flops;
    /* The last part's products, while it may take more, and all their terms. */
    tn_sited_product *open;
    int64_t terms;
} tn_tasks;

/* For up to so many parts. They lie in the compiler's `work` until the end. */
tn_tasks tn_start_tasks(tn_compiler *compiler, tn_dtype dtype, int64_t parts);

/* The parts that follow add into one tensor. There must be one. */
void tn_begin_task(tn_tasks *tasks);

void tn_add_routine(tn_tasks *tasks, const tn_member *member, const tn_schedule *routine);

/* For a pair, and its nest as tn_plan_small has left it. */
void tn_add_small(tn_tasks *tasks, const tn_member *member, const tn_nest *nest,
                  const tn_small_plan *plan);

/* Appends the group, unless it has no task. */
void tn_end_tasks(tn_tasks *tasks, tn_builder *builder, tn_places at);

#endif
