#include "einsum/tensor.h"

#include <inttypes.h>
#include <stdio.h>

/* In quotes, in UTF-8. The C library's encoder follows the host's locale. */
static tn_label_text quoted(uint32_t point) {
    tn_label_text name = {"'"};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (int i = more; i > 0; i--, point >>= 6)
        name.text[1 + i] = (char)(0x80 | (point & 0x3F));
    name.text[1] = (char)((more ? 0xFF80 >> more : 0) | point);
    name.text[2 + more] = '\'';
    return name;
}

/* An integer that is a letter's code may have been written as either. */
tn_label_text tn_label_name(int64_t label, unsigned rules) {
    tn_label_text name = {"'...'"};
    const bool is_letter = (label | 0x20) >= 'a' && (label | 0x20) <= 'z';
    if (!(rules & TN_LABELS_SYMBOLIC) && is_letter)
        (void)snprintf(name.text, sizeof name.text, "%d ('%c')", (int)label, (int)label);
    else if (!(rules & TN_LABELS_SYMBOLIC))
        (void)snprintf(name.text, sizeof name.text, "%" PRId64, label);
    else if (label >= 0)
        name = quoted((uint32_t)label);
    return name;
}

int tn_labels_find(const int64_t *labels, int count, int64_t label) {
    int i = 0;
    while (i < count && labels[i] != label)
        i++;
    return i;
}
