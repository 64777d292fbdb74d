/* NumPy's einsum subscripts, turned into integer labels. */
#ifndef TENON_EINSUM_SUBSCRIPTS_H
#define TENON_EINSUM_SUBSCRIPTS_H

#include "einsum/tensor.h"

/* Parses `text` for `count` inputs, of which only the ranks are read. Fills `labels` with those of
 * each input in turn and then the output's, which has no more than the inputs together, nor more
 * than TENON_MAX_RANK. A label is a code point; an ellipsis stands for ..., -2, -1. */
tenon_status tn_subscripts_parse(const char *text, int count, const tn_tensor *inputs,
                                 int64_t *labels, int *output_rank);

#endif
