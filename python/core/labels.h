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

tn_function tn_parse;

#endif
