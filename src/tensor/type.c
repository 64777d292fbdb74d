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
    /* By DLDataTypeCode. From DLPack 1.1 on, a name has the bits in it. */
    static const char *const kinds[] = {"int",    "uint",    "float", "handle",
                                        "bfloat", "complex", "bool"};
    static const char *const formats[] = {
        "float8_e3m4",     "float8_e4m3",   "float8_e4m3b11fnuz", "float8_e4m3fn",
        "float8_e4m3fnuz", "float8_e5m2",   "float8_e5m2fnuz",    "float8_e8m0fnu",
        "float6_e2m3fn",   "float6_e3m2fn", "float4_e2m1fn"};
    enum { KINDS = sizeof kinds / sizeof *kinds, FORMATS = sizeof formats / sizeof *formats };
    tn_type_text name;
    if (tn_type_equal(type, tn_dtypes[TN_BOOL].type))
        (void)snprintf(name.text, sizeof name.text, "bool");
    else if (type.code < KINDS)
        (void)snprintf(name.text, sizeof name.text, "%s%d", kinds[type.code], type.bits);
    else if (type.code < KINDS + FORMATS)
        (void)snprintf(name.text, sizeof name.text, "%s", formats[type.code - KINDS]);
    else
        (void)snprintf(name.text, sizeof name.text, "(code %d, %d bits)", type.code, type.bits);
    return name;
}
