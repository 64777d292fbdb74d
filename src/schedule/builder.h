/* Writing a schedule, one operation after another. */
#ifndef TENON_SCHEDULE_BUILDER_H
#define TENON_SCHEDULE_BUILDER_H

#include "pool/arena.h"
#include "schedule/group.h"

typedef struct tn_places {
    tn_place of[TN_OPERANDS];
} tn_places;

/* A loop whose body is being written. Its owner fills in the first fields. */
typedef struct tn_open_loop {
    int64_t first, iterations; /* the number of its first iteration, and how many it makes */
    /* Each iteration moves these values by so many bytes. An entry may have no value. */
    tn_places moves, adjoint_moves;
    /* If set, each iteration computes one term of this value, and the later ones add theirs to it.
     */
    const tn_value *sum;
    /* If set, the loop is fused, and makes one iteration for the count of repeats. It is not within
     * another. Values that are made in its body are local. */
    tn_fusion *fusion;

    tn_operation *operation;
    struct tn_open_loop *outer;
    int depth;
    double cycles_before;
} tn_open_loop;

typedef struct tn_builder {
    tn_arena *arena;
    tn_schedule *schedule; /* starts as zeros */
    int64_t spare_bytes;   /* as tn_place_scratch takes them */
    tn_open_loop *loop;    /* the innermost */
    bool in_fusion; /* one of the open loops is fused, so a single worker runs what is added */
} tn_builder;

tn_value *tn_input_value(tn_builder *builder, int input);
tn_value *tn_output_value(tn_builder *builder, int output);
tn_value *tn_constant_value(tn_builder *builder, const void *data);

/* Room for `count` things of so many bytes each. */
tn_value *tn_scratch_value(tn_builder *builder, int64_t count, int64_t bytes);

/* These append an operation that applies no scalars and counts no flops, until the caller says. */
tn_operation *tn_add_pass(tn_builder *builder, const tn_pass *pass, tn_places at);
tn_operation *tn_add_tiled(tn_builder *builder, const tn_tiled *tiled, tn_places at,
                           tn_engine engine);
/* The places are the values in scratch that it uses. That of D must be there. */
tn_operation *tn_add_group(tn_builder *builder, const tn_group *group, tn_places at);

/* Its operands are these values, of which all but D may be NULL. */
void tn_add_visit(tn_builder *builder, const tn_visit *visit, tn_value *const *values);

/* Sets one of the last operation's places, which the open loops move as their `moves` now say. */
void tn_set_place(tn_builder *builder, tn_operation *operation, int index, tn_place place);

/* The operations that are added between these two are the loop's body. */
void tn_begin_loop(tn_builder *builder, tn_open_loop *loop);
void tn_end_loop(tn_builder *builder);

/* How many times the loops repeat an operation that is added now. */
double tn_repeats(const tn_builder *builder);

/* Plans the scratch, and sums up what the schedule does. */
void tn_end_schedule(tn_builder *builder);

#endif
