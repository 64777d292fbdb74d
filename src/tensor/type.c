/* Classifies and names DLPack dtypes. */
#include "tensor/type.h"

#include "base/error.h"

#include <stdio.h>

tenon_status tn_type_check(DLDataType type) {
    if (type.lanes != 1)
        return tn_fail(TENON_ERROR_DTYPE, "the dtype has %d lanes; only 1 is supported",
                       type.lanes);
    if (type.bits == 0)
        return tn_fail(TENON_ERROR_DTYPE, "the dtype has 0 bits");
    return TENON_OK;
}

int tn_type_alignment(DLDataType type) {
    int bits = type.code == kDLComplex ? type.bits / 2 : type.bits;
    int power_of_two = bits & -bits;
    return power_of_two < 8 ? 1 : power_of_two / 8;
}

tn_type_text tn_type_name(DLDataType type) {
    /* By DLDataTypeCode; DLPack 0.6 has no name for the last. */
    static const char *const kinds[] = {"int",    "uint",    "float", "handle",
                                        "bfloat", "complex", "bool"};
    tn_type_text name;
    if (type.code < sizeof kinds / sizeof *kinds)
        (void)snprintf(name.text, sizeof name.text, "%s%d", kinds[type.code], type.bits);
    else
        (void)snprintf(name.text, sizeof name.text, "(code %d, %d bits)", type.code, type.bits);
    return name;
}
