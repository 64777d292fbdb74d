#include "schedule/describe.h"

#include "schedule/group.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_LISTED = 6, MOST_LISTED_FUSIONS = 3 };

void tn_append(tn_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int wanted = vsnprintf(text->next, text->room, format, arguments);
    va_end(arguments);
    const size_t written = (size_t)tn_min(tn_max(wanted, 0), (int64_t)text->room - 1);
    text->next += written;
    text->room -= written;
}

static void describe_tiled(const tn_tiled *tiled, tn_text *text) {
    static const char *const lanes[TN_TILE_KINDS] = {"M", "batch", "K", "batch", "K"};
    if (tiled->gemm)
        tn_append(text, " (OpenBLAS %s)", tn_openblas_core());
    else if (tiled->kernels->single)
        tn_append(text, " (%dx%d tiles of single elements, 0 inputs packed)", tiled->rows,
                  tiled->columns);
    else
        tn_append(text, " (%dx%d tiles, lanes along %s, %d inputs packed)", tiled->rows,
                  tiled->columns, lanes[tiled->kind],
                  !!tiled->packing[TN_A].panel_bytes + !!tiled->packing[TN_B].panel_bytes);
    for (int group = 0; group < TN_GROUPS; group++)
        tn_append(text, "%s%" PRId64, group ? "x" : " in ", tiled->loops[group].boxes);
    tn_append(text, " boxes");
    if (tiled->half)
        tn_append(text, ", half of them mirrored");
    if (tiled->splits > 1)
        tn_append(text, " and %" PRId64 " splits", tiled->splits);
}

static void describe_operation(const tn_operation *operation, tn_text *text) {
    static const char *const map_kinds[] = {"stretches", "vectors", "elements"};
    const tn_map *map = operation->map;
    if (operation->group) {
        tn_append(text, "group of %" PRId64 " tasks", operation->group->count);
        return;
    }
    if (map && map->kind == TN_MAP_LINK) {
        tn_append(text, "%s", map->feeds ? "a link" : "one pass for the links");
        return;
    }
    tn_append(text, "%s", tn_engine_name(operation->engine));
    if (map)
        tn_append(text, " of %s in %" PRId64 " boxes", map_kinds[map->kind], map->loops.boxes);
    else
        describe_tiled(operation->tiled, text);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if ((map ? map->staging : operation->tiled->staging)[operand])
            tn_append(text, ", converting %c", "ABD"[operand]);
}

static void describe_until(const tn_operation *first, const tn_operation *end, tn_text *text) {
    for (const tn_operation *operation = first; operation != end;
         operation = operation->last->next) {
        tn_append(text, "%s", operation == first ? "" : ", then ");
        if (!tn_is_loop(operation)) {
            describe_operation(operation, text);
            continue;
        }
        const tn_operation *body = operation->next;
        const tn_fusion *fusion = operation->fusion;
        for (int level = 0; fusion && level < fusion->levels; level++)
            body = body->next;
        tn_append(text, "%" PRId64 " %s of [", fusion ? fusion->passes : operation->passes,
                  fusion            ? "fused passes"
                  : body->by_rounds ? "rounds"
                                    : "passes");
        describe_until(body, operation->last->next, text);
        tn_append(text, "]");
    }
}

/* Steps that have several loops, for blocks of several lengths, are named with the first. */
static void describe_fusions(const tn_schedule *schedule, tn_text *text) {
    const int32_t *named = NULL;
    int count = 0;
    for (const tn_operation *loop = schedule->first; loop; loop = loop->next) {
        const tn_fusion *fusion = loop->fusion;
        if (!fusion || !fusion->step_count || fusion->steps == named)
            continue;
        named = fusion->steps;
        if (++count > MOST_LISTED_FUSIONS)
            continue;
        for (int i = 0; i < fusion->step_count; i++)
            tn_append(text, "%s%d", i ? "+" : "steps ", fusion->steps[i]);
        tn_append(text, " fused in %" PRId64 " passes; ", fusion->passes);
    }
    if (count > MOST_LISTED_FUSIONS)
        tn_append(text, "%d more fused loops; ", count - MOST_LISTED_FUSIONS);
}

void tn_describe_schedule(const tn_schedule *schedule, tn_text *text) {
    describe_fusions(schedule, text);
    if (!schedule->first) {
        tn_append(text, "nothing to do");
    } else if (schedule->last->number <= MOST_LISTED) {
        describe_until(schedule->first, NULL, text);
    } else {
        tn_append(text, "%d operations, above all ", schedule->last->number);
        describe_operation(schedule->main, text);
    }
}
