/* NumPy's einsum subscripts, turned into integer labels. */
#ifndef TENON_EINSUM_SUBSCRIPTS_H
#define TENON_EINSUM_SUBSCRIPTS_H

#include "plan/labels.h"

/* The length leaves room for the most inputs, each of the highest rank, in 4-byte characters. */
enum { TN_MAX_SUBSCRIPT_BYTES = 1 << 21 };

/* Parses `text` for `count` inputs, of which only the ranks are read. Fills `labels` with those of
 * each input in turn and then the output's, which has no more than the inputs together, nor more
 * than TENON_MAX_RANK. A label is a code point; an ellipsis stands for ..., -2, -1. */
tenon_status tn_subscripts_parse(const char *text, int count, const tn_term *inputs,
                                 int64_t *labels, int *output_rank);

#endif
