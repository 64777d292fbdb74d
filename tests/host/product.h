/* A product that is big enough to be shared among threads, made through the function table. */
#ifndef TENON_TESTS_HOST_PRODUCT_H
#define TENON_TESTS_HOST_PRODUCT_H

#include "threads/process.h"

enum { SIDE = 400, DEPTH = 24 }; /* the blas engine too cuts this into several boxes */
typedef double matrix[SIDE][SIDE];

/* d = a*b, where row i of `a` and column i of `b` are all (i + 1)*scale. */
static inline tenon_status multiply(const tenon_api *api, tenon_session *session, double scale,
                                    matrix d) {
    double(*inputs)[SIDE * DEPTH] = malloc(2 * sizeof *inputs);
    if (!inputs)
        return TENON_ERROR_MEMORY;
    for (int i = 0; i < SIDE; i++) {
        for (int k = 0; k < DEPTH; k++) {
            inputs[0][i * DEPTH + k] = inputs[1][k * SIDE + i] = (i + 1) * scale;
        }
    }
    static const int64_t labels[3][2] = {{'i', 'k'}, {'k', 'j'}, {'i', 'j'}};
    int64_t shapes[3][2] = {{SIDE, DEPTH}, {DEPTH, SIDE}, {SIDE, SIDE}};
    DLTensor tensors[3];
    tenon_operand operands[3];
    for (int i = 0; i < 3; i++) {
        tensors[i] = (DLTensor){.data = i < 2 ? inputs[i] : d[0],
                                .device = {kDLCPU, 0},
                                .ndim = 2,
                                .dtype = FLOAT64,
                                .shape = shapes[i]};
        operands[i] = (tenon_operand){
            .size = sizeof(tenon_operand), .tensor = &tensors[i], .labels = labels[i]};
    }
    const tenon_status status = api->contract(session, REAL(1), &operands[0], &operands[1], REAL(0),
                                              NULL, &operands[2], NULL);
    free(inputs);
    return status;
}

static inline bool multiplies_correctly(const tenon_api *api, tenon_session *session) {
    matrix *d = calloc(1, sizeof *d);
    bool right = d && multiply(api, session, 1, *d) == TENON_OK;
    for (int i = 0; right && i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            right &= (*d)[i][j] == (i + 1) * (j + 1) * DEPTH;
    free(d);
    return right;
}

#endif
