/* Size checks of the ABI's growable structs. */
#include "tensor/sized.h"

/* A larger size was surely never set, and following it would leave the caller's memory. */
enum { LARGEST_STRUCT = 4096 };

static tenon_status read_size(const void *given, tn_sized type, uint32_t *size) {
    if (!given)
        return tn_refuse_null(type.name);
    memcpy(size, given, sizeof *size);
    /* Structs grow by multiples of 8 bytes. */
    if (*size < type.first || *size > LARGEST_STRUCT || (*size < type.size && *size % 8))
        return tn_fail(TENON_ERROR_ARGUMENT, "%s.size is %u; set it to the struct's sizeof, %d",
                       type.name, *size, type.size);
    return TENON_OK;
}

tenon_status tn_sized_check_fully(const void *given, tn_sized type) {
    uint32_t size = 0;
    tenon_status status = read_size(given, type, &size);
    for (uint32_t i = type.known; !status && i < size; i++)
        if (((const char *)given)[i])
            return tn_fail(TENON_ERROR_UNSUPPORTED,
                           "byte %u of the %s is set, but this version knows only the first %d", i,
                           type.name, type.known);
    return status;
}

tenon_status tn_sized_write(void *given, tn_sized type, const void *value) {
    uint32_t size = 0;
    tenon_status status = read_size(given, type, &size);
    if (status)
        return status;
    const size_t shared = size < type.known ? size : type.known;
    memcpy((char *)given + sizeof size, (const char *)value + sizeof size, shared - sizeof size);
    memset((char *)given + shared, 0, size - shared);
    return TENON_OK;
}
