/* Any network of ones, with any slices and any path or part of one. The result is the same in every
 * order, and the order that the plan reports gives the same plan again. */
#include "fuzz.h"

enum { MOST_INPUTS = 40, LABELS = 96 };

static void draw_axes(source *s, const int64_t *extents, bool *used, ones *t) {
    const unsigned kind = draw_byte(s);
    start_ones(t, (int)(kind < 240 ? kind % 5 : draw_byte(s) % (TENON_MAX_RANK + 1)));
    for (int axis = 0; axis < t->tensor.ndim; axis++) {
        const unsigned byte = draw_byte(s), label = byte % (byte < 160 ? 8 : LABELS);
        t->labels[axis] = label;
        t->shape[axis] = extents[label % 8];
        used[label] = true;
    }
}

static void check_reported_path(tenon_session *session, tenon_einsum_spec spec, const ones *out,
                                const tenon_plan *plan) {
    tenon_plan_info info = {.size = sizeof info}, again = info;
    tenon_plan *same = NULL;
    REQUIRE(tenon_plan_query(plan, &info) == TENON_OK);
    spec.path = info.path;
    spec.path_steps = spec.count - 1;
    spec.slices = info.slices;
    spec.slice_count = info.slice_count;
    REQUIRE(tenon_plan_einsum(session, &spec, &out->operand, &same) == TENON_OK);
    REQUIRE(tenon_plan_query(same, &again) == TENON_OK);
    REQUIRE(info.scratch_bytes == again.scratch_bytes &&
            strcmp(info.description, again.description) == 0);
    REQUIRE(spec.count < 2 ||
            memcmp(info.path, again.path, 2 * sizeof *info.path * (spec.count - 1)) == 0);
    tenon_plan_destroy(same);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ones terms[MOST_INPUTS], out;
    const tenon_operand *inputs[MOST_INPUTS];
    source s = {data, data + size};
    tenon_session *session = draw_session(&s);
    const unsigned many = draw_byte(&s);
    const int count = 1 + (int)many % (many < 224 ? 7 : MOST_INPUTS);
    const int64_t steps = draw_integer(&s, (unsigned)count);
    const int room = steps > 0 && steps < count ? (int)steps : 0;
    int32_t *path = malloc(2 * sizeof *path * room + 1);
    REQUIRE(path);
    for (int i = 0; i < 2 * room; i++)
        path[i] = (int32_t)draw_integer(&s, (unsigned)(count - i / 2));
    int64_t extents[8];
    for (int i = 0; i < 8; i++)
        extents[i] = draw_integer(&s, 4) ^ 2;

    bool used[LABELS] = {false};
    draw_axes(&s, extents, used, &out);
    out.operand.flags = TENON_ANY_LAYOUT;
    for (int i = 0; i < count; i++) {
        draw_axes(&s, extents, used, &terms[i]);
        inputs[i] = &terms[i].operand;
    }
    double total = 1;
    for (int label = 0; label < LABELS; label++)
        total *= used[label] ? (double)extents[label % 8] : 1;

    tenon_slice slices[4];
    tenon_einsum_spec spec = {sizeof spec, count, inputs, NULL, path, steps, .slices = slices};
    spec.effort = TENON_EFFORT_QUICK;
    spec.max_elements = (uint64_t)draw_integer(&s, 64);
    spec.slice_count = draw_byte(&s) % 5;
    for (int i = 0; i < spec.slice_count; i++) {
        slices[i].input = (int32_t)draw_integer(&s, (unsigned)count);
        slices[i].axis = (int32_t)draw_integer(&s, 2);
        slices[i].block = draw_integer(&s, 4) ^ 1;
    }
    tenon_plan *plan = NULL;
    if (succeeds(tenon_plan_einsum(session, &spec, &out.operand, &plan), "plan_einsum")) {
        check_plan_of_ones(plan, &spec, total);
        check_reported_path(session, spec, &out, plan);
    }
    tenon_plan_destroy(plan);
    free(path);
    return 0;
}
