/* The schedules of a group's members. Each distinct one is compiled once. */
#ifndef TENON_GROUP_ROUTINES_H
#define TENON_GROUP_ROUTINES_H

#include "einsum/compiler.h"
#include "group/members.h"
#include "pool/index.h"

typedef struct tn_routines {
    tn_compiler *compiler;
    tn_index index;
    int64_t *key;
} tn_routines;

/* For members of up to so many factors. It lies in the compiler's `work`. */
tn_routines tn_start_routines(tn_compiler *compiler, int factors);

/* The schedule of a member that has no extent of 0, and has the dtype of these members. It holds
 * for any alpha but 0. */
tenon_status tn_find_routine(tn_routines *routines, const tn_members *members,
                             const tn_member *member, const tn_schedule **routine);

#endif
