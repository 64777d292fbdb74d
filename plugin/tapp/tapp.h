/* Tensor Algebra Processing Primitives (TAPP), served by Tenon. The names, types and values are
 * those of commit 408bcab of TAPPorg/reference-implementation.
 *
 * Functions return 0, or an error that TAPP_explain_error explains. Any of them may be called from
 * any thread, and a product may be executed by many at once. */
#ifndef TAPP_H
#define TAPP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TAPP_EXPORT __attribute__((visibility("default")))

typedef intptr_t TAPP_handle, TAPP_executor, TAPP_status, TAPP_attr;
typedef intptr_t TAPP_tensor_info, TAPP_tensor_product;
typedef int TAPP_error, TAPP_datatype, TAPP_prectype, TAPP_element_op, TAPP_key;

enum { TAPP_IDENTITY = 0, TAPP_CONJUGATE = 1 };

/* For C, where beta is 0. */
#define TAPP_IN_PLACE NULL

/* The number is the bits of one part. */
enum {
    TAPP_F32 = 0,
    TAPP_F64 = 1,
    TAPP_C32 = 2,
    TAPP_C64 = 3,
    TAPP_F16 = 4,
    TAPP_BF16 = 5,
    TAPP_FLOAT = TAPP_F32,
    TAPP_DOUBLE = TAPP_F64,
    TAPP_SCOMPLEX = TAPP_C32,
    TAPP_DCOMPLEX = TAPP_C64
};

/* A product is computed in the highest of this precision and its tensors'. */
enum {
    TAPP_DEFAULT_PREC = -1,
    TAPP_F32F32_ACCUM_F32 = 0,
    TAPP_F64F64_ACCUM_F64 = 1,
    TAPP_F16F16_ACCUM_F16 = 4,
    TAPP_F16F16_ACCUM_F32 = 5,
    TAPP_BF16BF16_ACCUM_F32 = 6
};

TAPP_EXPORT bool TAPP_check_success(TAPP_error error);

/* Writes at most maxlen - 1 characters and a NUL, and returns how many characters. With a maxlen of
 * 0 it returns the full length. The calling thread's latest error gets its full cause. */
TAPP_EXPORT size_t TAPP_explain_error(TAPP_error error, size_t maxlen, char *message);

/* Handles, executors and statuses hold nothing: any value will do, and none needs destroying. */
TAPP_EXPORT TAPP_error TAPP_create_handle(TAPP_handle *handle);
TAPP_EXPORT TAPP_error TAPP_destroy_handle(TAPP_handle handle);
TAPP_EXPORT TAPP_error TAPP_create_executor(TAPP_executor *executor);
TAPP_EXPORT TAPP_error TAPP_destroy_executor(TAPP_executor executor);
TAPP_EXPORT TAPP_error TAPP_destroy_status(TAPP_status status);

/* No keys are defined, so these fail. */
TAPP_EXPORT TAPP_error TAPP_attr_set(TAPP_attr attr, TAPP_key key, void *value);
TAPP_EXPORT TAPP_error TAPP_attr_get(TAPP_attr attr, TAPP_key key, void **value);
TAPP_EXPORT TAPP_error TAPP_attr_clear(TAPP_attr attr, TAPP_key key);

/* A type with 0 to 64 extents and strides, which are copied. Strides count elements. Modes that
 * TAPP_set_nmodes adds have extent 1 and stride 0. */
TAPP_EXPORT TAPP_error TAPP_create_tensor_info(TAPP_tensor_info *info, TAPP_datatype type,
                                               int nmode, const int64_t *extents,
                                               const int64_t *strides);
TAPP_EXPORT TAPP_error TAPP_destroy_tensor_info(TAPP_tensor_info info);
TAPP_EXPORT int TAPP_get_nmodes(TAPP_tensor_info info);
TAPP_EXPORT void TAPP_get_extents(TAPP_tensor_info info, int64_t *extents);
TAPP_EXPORT void TAPP_get_strides(TAPP_tensor_info info, int64_t *strides);
TAPP_EXPORT TAPP_error TAPP_set_nmodes(TAPP_tensor_info info, int nmodes);
TAPP_EXPORT TAPP_error TAPP_set_extents(TAPP_tensor_info info, const int64_t *extents);
TAPP_EXPORT TAPP_error TAPP_set_strides(TAPP_tensor_info info, const int64_t *strides);

/* Plans D = op_D(alpha*op_A(A)*op_B(B) + beta*op_C(C)). It copies what it needs of the infos. After
 * a failure `*plan` is 0, which the functions below refuse or ignore. */
TAPP_EXPORT TAPP_error TAPP_create_tensor_product(
    TAPP_tensor_product *plan, TAPP_handle handle, TAPP_element_op op_A, TAPP_tensor_info info_A,
    const int64_t *idx_A, TAPP_element_op op_B, TAPP_tensor_info info_B, const int64_t *idx_B,
    TAPP_element_op op_C, TAPP_tensor_info info_C, const int64_t *idx_C, TAPP_element_op op_D,
    TAPP_tensor_info info_D, const int64_t *idx_D, TAPP_prectype prec);
TAPP_EXPORT TAPP_error TAPP_destroy_tensor_product(TAPP_tensor_product plan);

/* Returns when D is complete. alpha and beta have D's type. C may be D, or NULL if beta is 0. */
TAPP_EXPORT TAPP_error TAPP_execute_product(TAPP_tensor_product plan, TAPP_executor executor,
                                            TAPP_status *status, const void *alpha,
                                            const void *data_A, const void *data_B,
                                            const void *beta, const void *data_C, void *data_D);

/* The same for each entry of the lists in turn. */
TAPP_EXPORT TAPP_error TAPP_execute_batched_product(TAPP_tensor_product plan,
                                                    TAPP_executor executor, TAPP_status *status,
                                                    int num_batches, const void *alpha,
                                                    const void **list_A, const void **list_B,
                                                    const void *beta, const void **list_C,
                                                    void **list_D);

#ifdef __cplusplus
}
#endif
#endif
