#include "kernels/convert.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef struct run {
    const char *from;
    char *to;
    int64_t from_stride, to_stride, length;
    bool conjugate;
} run;

INLINE void copy_elements(run r, size_t bytes) {
    for (int64_t i = 0; i < r.length; i++)
        memcpy(r.to + i * r.to_stride, r.from + i * r.from_stride, bytes);
}

static void copy_run(run r, int bytes) {
    if (r.from_stride == bytes && r.to_stride == bytes)
        memmove(r.to, r.from, (size_t)(r.length * bytes));
    else if (bytes == 1)
        copy_elements(r, 1);
    else if (bytes == 2)
        copy_elements(r, 2);
    else
        copy_elements(r, (size_t)bytes);
}

INLINE double load_part(tn_dtype dtype, const char *element, int part) {
    return tn_part_dtype(dtype) == TN_F32 ? ((const float *)element)[part]
                                          : ((const double *)element)[part];
}

INLINE void store_part(tn_dtype dtype, char *element, int part, double value) {
    if (tn_part_dtype(dtype) == TN_F32)
        ((float *)element)[part] = (float)value;
    else
        ((double *)element)[part] = value;
}

INLINE void convert_elements(tn_dtype from, tn_dtype to, run r) {
    for (int64_t i = 0; i < r.length; i++) {
        const char *x = r.from + i * r.from_stride;
        char *y = r.to + i * r.to_stride;
        store_part(to, y, 0, load_part(from, x, 0));
        if (tn_is_complex(from))
            store_part(to, y, 1, r.conjugate ? -load_part(from, x, 1) : load_part(from, x, 1));
        else if (tn_is_complex(to))
            store_part(to, y, 1, 0);
    }
}

/* With constant steps, the compiler vectorizes the loop. */
INLINE void convert_pair(tn_dtype from, tn_dtype to, run r) {
    const int from_bytes = tn_dtype_bytes(from), to_bytes = tn_dtype_bytes(to);
    if (r.from_stride == from_bytes && r.to_stride == to_bytes)
        convert_elements(from, to,
                         (run){r.from, r.to, from_bytes, to_bytes, r.length, r.conjugate});
    else
        convert_elements(from, to, r);
}

INLINE void convert_real(tn_dtype from, tn_dtype other_real, tn_dtype to, run r) {
    if (to == TN_C64)
        convert_pair(from, TN_C64, r);
    else if (to == TN_C128)
        convert_pair(from, TN_C128, r);
    else
        convert_pair(from, other_real, r);
}

void tn_convert_stretches(const tn_conversion *conversion, const tn_stretches *runs) {
    for (int64_t row = 0; row < runs->rows[TN_D].count; row++) {
        const run r = {runs->a + runs->rows[TN_A].offset[row],
                       runs->d + runs->rows[TN_D].offset[row],
                       conversion->from_stride,
                       conversion->to_stride,
                       runs->length,
                       runs->scaling->conjugate};
        tn_fetch_ahead(runs->ahead);
        switch (conversion->from) {
        case TN_F32:
            convert_real(TN_F32, TN_F64, conversion->to, r);
            break;
        case TN_F64:
            convert_real(TN_F64, TN_F32, conversion->to, r);
            break;
        case TN_C64:
            convert_pair(TN_C64, TN_C128, r);
            break;
        case TN_C128:
            convert_pair(TN_C128, TN_C64, r);
            break;
        case TN_OPAQUE:
            copy_run(r, conversion->opaque_bytes);
            break;
        }
    }
}
