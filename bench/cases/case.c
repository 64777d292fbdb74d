/* The names in a case, and the work that it stands for. */
#include "cases/case.h"

const char label_letters[LABELS + 1] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const char *const dtype_names[DTYPES] = {"f32", "f64", "c64", "c128"};
const char *const layout_names[LAYOUTS] = {"row", "column", "sliced"};

label_set labels_of(const bench_case *c, int operand) {
    label_set labels = 0;
    for (int axis = 0; axis < c->rank[operand]; axis++)
        labels |= only(c->labels[operand][axis]);
    return labels;
}

double volume(const bench_case *c, label_set labels) {
    double product = 1;
    for (int label = 0; label < LABELS; label++)
        if (labels & only(label))
            product *= (double)c->extent[label];
    return product;
}

bool is_axpby(const bench_case *c) {
    return c->inputs == 1 && c->rank[INPUT_A] == c->rank[OUTPUT] &&
           labels_of(c, INPUT_A) == labels_of(c, OUTPUT);
}

double case_flops(const bench_case *c) {
    label_set a = labels_of(c, INPUT_A), b = labels_of(c, INPUT_B), d = labels_of(c, OUTPUT);
    double flops = volume(c, (a & b) | (a & d) | (b & d)) * (is_complex(c->dtype) ? 8 : 2);
    /* A label of one input alone is summed away first, at an addition per element. */
    double additions = (a & ~b & ~d ? volume(c, a) : 0) + (b & ~a & ~d ? volume(c, b) : 0);
    return flops + additions * (is_complex(c->dtype) ? 2 : 1);
}

double case_bytes(const bench_case *c) {
    double elements = volume(c, labels_of(c, OUTPUT)) * (is_zero(c->beta) ? 1 : 2);
    for (int input = 0; input < c->inputs; input++)
        elements += volume(c, labels_of(c, input));
    return elements * (double)element_bytes(c->dtype);
}
