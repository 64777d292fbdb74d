#include "base/promotion.h"

#include <stddef.h>

bool tn_holds(tn_dtype to, tn_dtype from) {
    if (to == TN_OPAQUE || from == TN_OPAQUE)
        return false;
    if (to == from || from == TN_BOOL)
        return true;
    if (tn_is_complex(to))
        return tn_holds(tn_part_dtype(to), tn_part_dtype(from));
    if (tn_is_complex(from))
        return false;
    const DLDataType x = tn_dtypes[from].type, y = tn_dtypes[to].type;
    if (tn_is_floating(to))
        return y.bits > x.bits || to == TN_F64;
    return y.bits > x.bits && tn_is_integer(from) && (y.code == kDLInt || x.code == kDLUInt);
}

tn_dtype tn_promote(unsigned dtypes) {
    static const tn_dtype rising[] = {TN_BOOL, TN_I8,  TN_U8,  TN_I16, TN_U16,
                                      TN_I32,  TN_U32, TN_I64, TN_U64, TN_F16,
                                      TN_BF16, TN_F32, TN_F64, TN_C64, TN_C128};
    if (!(dtypes & (dtypes - 1)))
        return (tn_dtype)__builtin_ctz(dtypes);
    for (size_t i = 0; i < sizeof rising / sizeof *rising; i++) {
        unsigned left = dtypes;
        while (left && tn_holds(rising[i], (tn_dtype)__builtin_ctz(left)))
            left &= left - 1;
        if (!left)
            return rising[i];
    }
    return TN_OPAQUE;
}

/* An integer result wraps, so the old values may too. */
tn_dtype tn_meeting_type(tn_dtype compute, tn_dtype stored) {
    return tn_is_integer(compute) ? compute : tn_promote(1U << compute | 1U << stored);
}
