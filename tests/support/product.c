/* Makes, runs and plans hand-written contractions. */
#include "support/product.h"

#include <limits.h>
#include <string.h>

typedef test_tensor *tensor_maker(DLDataType, const char *, const int64_t *, const int64_t *);

static test_product make(tensor_maker *maker, DLDataType dtype, const char *equation,
                         const int64_t *extents) {
    const int64_t *extent_of[UCHAR_MAX + 1] = {0};
    test_tensor *tensors[3] = {0};
    for (int i = 0; i < COUNT(tensors); i++) {
        char labels[TENON_MAX_RANK + 1] = {0};
        int64_t shape[TENON_MAX_RANK] = {0};
        for (int axis = 0; *equation && !strchr(",-", *equation); axis++) {
            unsigned char label = (unsigned char)*equation++;
            if (!extent_of[label])
                extent_of[label] = extents++;
            labels[axis] = (char)label;
            shape[axis] = *extent_of[label];
        }
        tensors[i] = maker(dtype, labels, shape, NULL);
        if (*equation == '-')
            i = 1; /* D is next, whether or not there was a B */
        equation += strspn(equation, *equation == ',' ? "," : "->");
    }
    return (test_product){tensors[0], tensors[1], tensors[2]};
}

test_product test_product_new(DLDataType dtype, const char *equation, const int64_t *extents) {
    return make(test_tensor_new, dtype, equation, extents);
}

test_product test_product_describe(DLDataType dtype, const char *equation, const int64_t *extents) {
    return make(test_tensor_describe, dtype, equation, extents);
}

void test_product_free(test_product *p) {
    test_tensor_free(p->a);
    test_tensor_free(p->b);
    test_tensor_free(p->d);
}

void test_product_run(const test_product *p, tenon_session *session, double alpha, double beta) {
    ASSERT_OK(tenon_contract(session, REAL(alpha), &p->a->operand, p->b ? &p->b->operand : NULL,
                             REAL(beta), NULL, &p->d->operand, NULL));
}

tenon_plan *test_product_plan(const test_product *p, tenon_session *session) {
    tenon_plan *plan = NULL;
    ASSERT_OK(tenon_plan_contract(session, &p->a->operand, p->b ? &p->b->operand : NULL, NULL,
                                  &p->d->operand, &plan));
    return plan;
}
