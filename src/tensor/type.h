/* What Tenon knows about a DLPack dtype. */
#ifndef TENON_TENSOR_TYPE_H
#define TENON_TENSOR_TYPE_H

#include "base/dtype.h"
#include "tenon.h"

typedef struct tn_type_text {
    char text[32];
} tn_type_text;

/* Any code is accepted, since elements without arithmetic can still be copied. */
tenon_status tn_type_check(DLDataType type);

/* In bytes: that of one part, for a complex type. */
int tn_type_alignment(DLDataType type);

/* Such as "float32". */
tn_type_text tn_type_name(DLDataType type);

static inline bool tn_type_equal(DLDataType x, DLDataType y) {
    return x.code == y.code && x.bits == y.bits && x.lanes == y.lanes;
}

/* Whether elements share bytes. The first of them lies in a byte's low bits. */
static inline bool tn_type_packed(DLDataType type) {
    return type.bits % 8 != 0;
}

#endif
