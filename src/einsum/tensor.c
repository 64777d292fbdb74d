#include "einsum/tensor.h"

#include <inttypes.h>
#include <stdio.h>

tn_label_text tn_label_name(int64_t label, unsigned rules) {
    tn_label_text name = {"'...'"};
    if (!(rules & TN_LABELS_SYMBOLIC))
        (void)snprintf(name.text, sizeof name.text, "%" PRId64, label);
    else if (label > '~')
        (void)snprintf(name.text, sizeof name.text, "U+%04" PRIX64, (uint64_t)label);
    else if (label >= 0)
        (void)snprintf(name.text, sizeof name.text, "'%c'", (int)label);
    return name;
}

int tn_labels_find(const int64_t *labels, int count, int64_t label) {
    int i = 0;
    while (i < count && labels[i] != label)
        i++;
    return i;
}
