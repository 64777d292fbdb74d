/* A contraction written out by hand, for tests of one particular shape. */
#ifndef TENON_TESTS_PRODUCT_H
#define TENON_TESTS_PRODUCT_H

#include "support/support.h"

typedef struct test_product {
    test_tensor *a, *b, *d; /* `b` may be NULL */
} test_product;

/* Row-major operands of zeros for an equation such as "ik,kj->ij" or "ij->j". `extents` has one
 * entry per label, in order of first appearance. */
test_product test_product_new(DLDataType dtype, const char *equation, const int64_t *extents);

/* The same, without memory. */
test_product test_product_describe(DLDataType dtype, const char *equation, const int64_t *extents);

void test_product_free(test_product *p);

/* d = alpha*a*b + beta*d, which must succeed. */
void test_product_run(const test_product *p, tenon_session *session, double alpha, double beta);

/* A plan that the caller destroys. */
tenon_plan *test_product_plan(const test_product *p, tenon_session *session);

#endif
