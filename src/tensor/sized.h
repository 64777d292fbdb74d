/* The ABI's structs that begin with their size. A host's may be smaller than this library's, if it
 * was built on an older header, or larger, if on a newer one. */
#ifndef TENON_TENSOR_SIZED_H
#define TENON_TENSOR_SIZED_H

#include "base/error.h"

#include <stddef.h>
#include <string.h>

typedef struct tn_sized {
    const char *name;
    uint16_t first; /* its size in the first release */
    uint16_t known; /* the bytes that have a meaning here: all but a reserved field */
    uint16_t size;
} tn_sized;

#define TN_END_OF(type, field) (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))

/* By its last field in the first release, which never changes, and its last field today. */
#define TN_SIZED(type, first, last)                                                                \
    ((tn_sized){#type, TN_END_OF(type, first), TN_END_OF(type, last), sizeof(type)})

#define TN_SIZED_OPERAND TN_SIZED(tenon_operand, storage_bytes, as_dtype)
#define TN_SIZED_TENSOR_INFO TN_SIZED(tenon_tensor_info, order, order)
#define TN_SIZED_EXECUTOR TN_SIZED(tenon_executor, run, schedule)
#define TN_SIZED_CALL_OPTIONS TN_SIZED(tenon_call_options, cancel_context, part_count)
#define TN_SIZED_SESSION_OPTIONS TN_SIZED(tenon_session_options, executor, executor)
#define TN_SIZED_SESSION_INFO TN_SIZED(tenon_session_info, plan_misses, plan_misses)
#define TN_SIZED_EINSUM_SPEC TN_SIZED(tenon_einsum_spec, path_steps, least_parts)
#define TN_SIZED_PLAN_INFO TN_SIZED(tenon_plan_info, path, folded)
#define TN_SIZED_SUM_SPEC TN_SIZED(tenon_sum_spec, flags, flags)
#define TN_SIZED_GROUP_SPEC TN_SIZED(tenon_group_spec, output_count, coefficients)
#define TN_SIZED_BLOCKS_SPEC TN_SIZED(tenon_blocks_spec, dtype, dtype)

static inline tenon_status tn_refuse_null(const char *name) {
    return tn_fail(TENON_ERROR_ARGUMENT, "the %s is NULL", name);
}

tenon_status tn_sized_check_fully(const void *given, tn_sized type);

/* Checks a struct that is read: that some release has its size, and that what this one does not
 * know of it is zero. */
static inline tenon_status tn_sized_check(const void *given, tn_sized type) {
    static const char zeros[8];
    if (!given)
        return tn_refuse_null(type.name);
    const uint32_t size = *(const uint32_t *)given;
    if (size == type.size ? !memcmp((const char *)given + type.known, zeros, type.size - type.known)
                          : size == type.first)
        return TENON_OK;
    return tn_sized_check_fully(given, type);
}

/* Checks it likewise, and makes a `copy` of today's size, with zeros for the fields it lacks. */
static inline tenon_status tn_sized_read(const void *given, tn_sized type, void *copy) {
    const tenon_status status = tn_sized_check(given, type);
    if (status)
        return status;
    const uint32_t size = *(const uint32_t *)given;
    if (size >= type.size)
        memcpy(copy, given, type.size);
    else
        memcpy(memset(copy, 0, type.size), given, size);
    return TENON_OK;
}

/* Copies all that fits but the size from `value` to a struct that is written, and zeroes an unknown
 * tail. */
tenon_status tn_sized_write(void *given, tn_sized type, const void *value);

#endif
