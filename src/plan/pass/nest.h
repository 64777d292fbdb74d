/* A pass as a loop nest over N operands, from which its tables are made. */
#ifndef TENON_PLAN_PASS_NEST_H
#define TENON_PLAN_PASS_NEST_H

#include "kernels/program.h"
#include "plan/problem/nest.h"

/* One operand. The fields are as in tn_nest. */
typedef struct tn_strided {
    tn_dtype stored;
    int bytes;
    bool conjugate, cold;
    uint8_t opcode; /* its own, or else 0 for the one that its place in its term gives it */
    double whole_bytes;
    int64_t origin;
    int64_t stride[TN_NEST_RANK];
} tn_strided;

/* In `ij,j + ji` the terms have the inputs 0 and 1, and 2. An axis is D's, or else one term sums
 * it.
 */
typedef struct tn_pass_nest {
    tn_dtype dtype;
    bool alone;
    bool in_semiring; /* other than the ordinary one */
    double loop_bytes;
    const int32_t *coefficient; /* as in tn_program; NULL for a lone term without one */
    int inputs, rank;
    tn_strided *of;               /* the inputs, and then D */
    uint8_t term[TN_PASS_INPUTS]; /* of each input: it rises from 0 */
    int8_t summer[TN_NEST_RANK];  /* of each axis: the term that sums it, or -1 */
    int64_t extent[TN_NEST_RANK];
} tn_pass_nest;

static inline tn_strided *tn_pass_output(const tn_pass_nest *nest) {
    return &nest->of[nest->inputs];
}

/* An operand with no axes yet. */
void tn_strided_start(tn_strided *operand, tn_dtype stored, tn_dtype compute);

/* Appends an axis along which no operand moves yet, and returns its number. */
int tn_pass_add_axis(tn_pass_nest *nest, int64_t extent, int summer);

/* As tn_nest_normalize. */
void tn_pass_normalize(tn_pass_nest *nest);

/* The one term of a pair, or of A alone, without its origins. `of` has room for three operands. */
void tn_pass_from_pair(const tn_nest *pair, bool has_b, tn_strided *of, tn_pass_nest *nest);

/* Two of the inputs as A and B, of which the second may be -1, with D. */
void tn_pass_as_pair(const tn_pass_nest *nest, int a, int b, tn_nest *pair);

/* One operand of it as A, or as D, which is returned. */
static inline int tn_pass_as_side(const tn_pass_nest *nest, int operand, tn_nest *pair) {
    tn_pass_as_pair(nest, operand == nest->inputs ? 0 : operand, -1, pair);
    return operand == nest->inputs ? TN_D : TN_A;
}

/* The elements along the axes on which an operand moves. */
int64_t tn_pass_elements(const tn_pass_nest *nest, int operand);

/* How many products a term adds up for each element of D. */
int64_t tn_pass_products(const tn_pass_nest *nest, int term);

/* As tn_program has it. */
static inline bool tn_pass_is_simple(const tn_pass_nest *nest) {
    return nest->inputs <= TN_INPUTS && !nest->coefficient && !nest->in_semiring;
}

#endif
