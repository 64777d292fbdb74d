/* Subscripts spelled out by the library's parser. */
#ifndef TENON_PYTHON_LABELS_H
#define TENON_PYTHON_LABELS_H

#include "base.h"

/* As tenon_parse has them: those of each input, and then the output's. It starts as zeros. */
typedef struct tn_labels {
    int32_t *ranks;
    int64_t *of;
} tn_labels;

/* Makes room for the ranks of so many inputs, and leaves them open. */
bool tn_start_labels(tn_labels *labels, Py_ssize_t count);
bool tn_parse_labels(tn_labels *labels, const char *subscripts, Py_ssize_t count, uint32_t flags);
void tn_end_labels(tn_labels *labels);

/* Both, for operands. */
bool tn_parse_operands(tn_labels *labels, const char *subscripts,
                       const tenon_operand *const *inputs, int count);

/* Gives each axis of the output's `shape` that has the extent 1 that of its label in the inputs.
 * The library checks that the extents agree, and that the ranks are those of the labels. */
void tn_widen_shape(const tn_labels *labels, const tenon_operand *const *inputs, int count,
                    int64_t *shape);

tn_function tn_parse;

#endif
