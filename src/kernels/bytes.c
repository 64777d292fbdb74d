#include "kernels/bytes.h"

#include <string.h>

static inline __attribute__((always_inline)) void
copy_elements(tn_byte_copy copy, const char *from, char *to, int64_t count, size_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memmove(to + i * copy.to_stride, from + i * copy.from_stride, bytes);
}

void tn_copy_bytes(const tn_byte_copy *copy, const tn_program_call *rows) {
    for (int64_t row = 0; row < rows->rows; row++) {
        const char *from = *rows->start + rows->row[0][row];
        char *to = rows->d + rows->row[1][row];
        tn_fetch_ahead(rows->ahead);
        if (copy->from_stride == copy->bytes && copy->to_stride == copy->bytes)
            memmove(to, from, (size_t)(rows->length * copy->bytes));
        else if (copy->bytes == 1)
            copy_elements(*copy, from, to, rows->length, 1);
        else if (copy->bytes == 2)
            copy_elements(*copy, from, to, rows->length, 2);
        else
            copy_elements(*copy, from, to, rows->length, (size_t)copy->bytes);
    }
}
