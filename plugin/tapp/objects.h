/* What lies behind TAPP's errors and tensor infos. */
#ifndef TENON_TAPP_OBJECTS_H
#define TENON_TAPP_OBJECTS_H

#include "tapp.h"

#include <stdatomic.h>
#include <tenon.h>

typedef struct tensor_info {
    TAPP_datatype type;
    int rank;
    int64_t extents[TENON_MAX_RANK], strides[TENON_MAX_RANK];
    uint64_t changes;   /* by the setters */
    atomic_int holders; /* the program until it destroys the info, and each product of it */
} tensor_info;

/* The standard passes objects as integers. */
static inline void *object_of(intptr_t handle) {
    return (void *)handle; // NOLINT(performance-no-int-to-ptr)
}

/* The reference implementation's numbers, which its own tests ask for. */
enum {
    ERROR_EXTENTS_AB = 1,
    ERROR_EXTENTS_AD,
    ERROR_EXTENTS_BD,
    ERROR_RANK_OF_C = 5,
    ERROR_LABELS_OF_C,
    ERROR_EXTENTS_CD,
    ERROR_D_ALIASES,
    ERROR_TWO_EXTENTS_IN_A,
    ERROR_TWO_EXTENTS_IN_B,
    ERROR_TWO_EXTENTS_IN_D,
    ERROR_NO_C,
    ERROR_NEGATIVE_RANK,
    ERROR_NEGATIVE_EXTENT,
    ERROR_KEY,
    /* Any other error is this plus a tenon_status. */
    ERROR_OF_TENON = 100,
    ERROR_ARGUMENT = ERROR_OF_TENON + TENON_ERROR_ARGUMENT,
    ERROR_DTYPE = ERROR_OF_TENON + TENON_ERROR_DTYPE,
    ERROR_MEMORY = ERROR_OF_TENON + TENON_ERROR_MEMORY,
};

/* These set the calling thread's cause. */
__attribute__((format(printf, 2, 3))) void tapp_set_cause(TAPP_error error, const char *format,
                                                          ...);
#define tapp_fail(error, ...) (tapp_set_cause(error, __VA_ARGS__), (TAPP_error)(error))

static inline TAPP_error tapp_pass_on(tenon_status status) {
    return status ? tapp_fail(ERROR_OF_TENON + status, "%s", tenon_last_error()) : 0;
}

/* Programs run a product without asking whether it was created, and look for the cause there. So
 * this keeps the thread's latest error as that of a product, and the next tells it again. */
void tapp_keep_refusal(void);
TAPP_error tapp_refuse_again(void);

#endif
