/* What lies behind TAPP's errors and tensor infos. */
#ifndef TENON_TAPP_OBJECTS_H
#define TENON_TAPP_OBJECTS_H

#include "tapp.h"

#include <tenon.h>

typedef struct tensor_info {
    TAPP_datatype type;
    int rank;
    int64_t extents[TENON_MAX_RANK], strides[TENON_MAX_RANK];
} tensor_info;

/* The standard passes objects as integers. */
static inline void *object_of(intptr_t handle) {
    return (void *)handle; // NOLINT(performance-no-int-to-ptr)
}

/* A TAPP_error is a tenon_status. These set the calling thread's cause. */
__attribute__((format(printf, 2, 3))) void tapp_set_cause(TAPP_error error, const char *format,
                                                          ...);
#define tapp_fail(error, ...) (tapp_set_cause(error, __VA_ARGS__), (TAPP_error)(error))

static inline TAPP_error tapp_pass_on(tenon_status status) {
    if (status)
        tapp_set_cause(status, "%s", tenon_last_error());
    return status;
}

#endif
