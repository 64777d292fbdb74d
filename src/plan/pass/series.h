/* The tables of a block that is dealt into strips. */
#ifndef TENON_PLAN_PASS_SERIES_H
#define TENON_PLAN_PASS_SERIES_H

#include "plan/pass/strips.h"

/* Adds the count of its segments to `turns`. */
const tn_series *tn_make_series(tn_arena *arena, const tn_dealing *dealing, int64_t *turns);

/* A block whose vectors are each found in every row. Both lists have the inputs, and then D. */
typedef struct tn_tables {
    int operands, lead;
    const tn_table *vectors, *rows;
    int bytes, lanes, period; /* the last two are as in tn_vectors */
} tn_tables;

const tn_series *tn_deal_tables(tn_arena *arena, const tn_tables *tables, const tn_course *course,
                                int64_t *turns);

#endif
