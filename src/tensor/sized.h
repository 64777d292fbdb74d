/* The ABI's structs that begin with their size, and may be larger than this library knows. None has
 * grown yet, so a smaller one is refused; one that grows must be accepted at its old sizes too. */
#ifndef TENON_TENSOR_SIZED_H
#define TENON_TENSOR_SIZED_H

#include "base/error.h"

#include <stddef.h>

static inline tenon_status tn_refuse_null(const char *name) {
    return tn_fail(TENON_ERROR_ARGUMENT, "the %s is NULL", name);
}

tenon_status tn_sized_check_tail(const void *given, size_t known, const char *name);

/* Checks a struct that is read, of which `known` bytes have a meaning here. `name` is its type. */
static inline tenon_status tn_sized_check(const void *given, size_t known, const char *name) {
    if (!given)
        return tn_refuse_null(name);
    return *(const uint32_t *)given == known ? TENON_OK : tn_sized_check_tail(given, known, name);
}

/* Copies all but the size from `value` to a struct that is written, and zeroes an unknown tail. */
tenon_status tn_sized_write(void *given, const void *value, size_t known, const char *name);

#endif
