/* Size checks of the ABI's growable structs. */
#include "tensor/sized.h"

#include <string.h>

/* A larger size was surely never set, and following it would leave the caller's memory. */
enum { LARGEST_STRUCT = 4096 };

static tenon_status read_size(const void *given, size_t known, const char *name, uint32_t *size) {
    if (!given)
        return tn_refuse_null(name);
    memcpy(size, given, sizeof *size);
    if (*size < known || *size > LARGEST_STRUCT)
        return tn_fail(TENON_ERROR_ARGUMENT, "%s.size is %u; set it to the struct's sizeof, %zu",
                       name, *size, known);
    return TENON_OK;
}

tenon_status tn_sized_check_tail(const void *given, size_t known, const char *name) {
    uint32_t size = 0;
    tenon_status status = read_size(given, known, name, &size);
    for (size_t i = known; !status && i < size; i++)
        if (((const char *)given)[i])
            return tn_fail(TENON_ERROR_UNSUPPORTED,
                           "byte %zu of the %s is set, but this version knows only the first %zu",
                           i, name, known);
    return status;
}

tenon_status tn_sized_write(void *given, const void *value, size_t known, const char *name) {
    uint32_t size = 0;
    tenon_status status = read_size(given, known, name, &size);
    if (status)
        return status;
    memcpy((char *)given + sizeof size, (const char *)value + sizeof size, known - sizeof size);
    memset((char *)given + known, 0, size - known);
    return TENON_OK;
}
