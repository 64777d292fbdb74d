/* Which blocks a block-sparse tensor has, and which blocks of two tensors meet. */
#ifndef TENON_GROUP_SECTORS_H
#define TENON_GROUP_SECTORS_H

#include "pool/index.h"
#include "tenon.h"

/* Each sector of each label has a number of its own. */
typedef struct tn_structure {
    int rank;
    const int64_t *labels;  /* all differ */
    int64_t count;          /* blocks */
    const int64_t *sectors; /* for each label of each block in turn */
} tn_structure;

/* What all the tensors of an einsum have in common. */
typedef struct tn_sectors {
    const int64_t *extents; /* for each sector */
    int *holders; /* for each label: the tensors that are left and have it, and the output */
} tn_sectors;

/* A step, whose y is NULL if it has one factor. */
typedef struct tn_matching {
    const tn_structure *x, *y;
    /* Of the labels that both have: their axes in each. */
    int shared;
    uint8_t axes[2][TENON_MAX_RANK];
    /* The blocks of y that meet block i of x: first[i], next[first[i]] and so on, until -1. */
    int64_t *first, *next;
    double pairs, multiply_adds;
} tn_matching;

/* Takes time in proportion to the blocks, however many pairs there are. */
void tn_match(tn_arena *arena, const tn_sectors *sectors, const tn_structure *x,
              const tn_structure *y, tn_matching *matching);

/* Writes the labels that the step's result keeps, those of x first, and returns how many. There may
 * be twice TENON_MAX_RANK. */
int tn_kept_labels(const tn_sectors *sectors, const tn_structure *x, const tn_structure *y,
                   int64_t *labels);

/* Lists the blocks of a result that has its rank and labels. Unless it is NULL, `numbers` gets
 * those of each pair's blocks in x, in y if there is one, and in the result. */
void tn_list_result(tn_arena *arena, const tn_matching *matching, tn_structure *result,
                    int64_t *numbers);

/* The elements of all its blocks. */
double tn_structure_size(const tn_sectors *sectors, const tn_structure *structure);

/* Counts a tensor, which may be NULL, among the holders of its labels so many more times. */
void tn_count_holders(tn_sectors *sectors, const tn_structure *structure, int change);

#endif
