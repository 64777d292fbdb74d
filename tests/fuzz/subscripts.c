/* Any text as subscripts. The operands have the ranks that it seems to ask for, unless the fuzzer
 * says otherwise, and are ones of extent 2: so the result's elements add up to 2^labels. */
#include "fuzz.h"

#include <math.h>

enum { MOST_INPUTS = 80, MOST_LABELS = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ones terms[MOST_INPUTS];
    const tenon_operand *inputs[MOST_INPUTS];
    source s = {data, data + size};
    tenon_session *session = draw_session(&s);
    const unsigned hidden = draw_byte(&s), departs = draw_byte(&s);
    char *text = strndup((const char *)s.next, (size_t)(s.end - s.next));
    REQUIRE(text);

    int ranks[MOST_INPUTS] = {0}, count = 1, distinct = 0, most_hidden = 0;
    uint32_t seen[MOST_LABELS];
    for (const unsigned char *c = (unsigned char *)text; *c && *c != '-'; c++) {
        if (*c == ',') {
            count += count < MOST_INPUTS;
        } else if (strncmp((const char *)c, "...", 3) == 0) {
            const int axes = (int)(hidden >> count % 3 * 2) % (hidden < 192 ? 4 : 70);
            ranks[count - 1] += axes;
            most_hidden = axes > most_hidden ? axes : most_hidden;
            c += 2;
        } else if (*c != ' ' && distinct < MOST_LABELS) {
            uint32_t label = *c;
            while (*c >= 0x80 && (c[1] & 0xc0) == 0x80)
                label = label << 8 | *++c;
            int i = 0;
            for (seen[distinct] = label; seen[i] != label;)
                i++;
            distinct += i == distinct;
            ranks[count - 1]++;
        }
    }
    count -= departs == 255;
    ranks[0] += departs == 254;
    for (int i = 0; i < count; i++) {
        inputs[i] = start_ones(&terms[i], ranks[i]);
        for (int axis = 0; axis < TENON_MAX_RANK; axis++)
            terms[i].shape[axis] = 2;
    }
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = count, .inputs = inputs, .subscripts = text};
    tenon_plan *plan = NULL;
    if (succeeds(tenon_plan_einsum(session, &spec, NULL, &plan), "plan_einsum") && departs != 254)
        check_plan_of_ones(plan, &spec, ldexp(1, distinct + most_hidden));
    tenon_plan_destroy(plan);
    free(text);
    return 0;
}
