#include "schedule/describe.h"

#include "schedule/group.h"

#include <inttypes.h>

enum { MOST_LISTED = 64, MOST_LISTED_FUSIONS = 3 };

static const char *const access_names[TN_ACCESSES] = {"broadcast", "contiguous", "shuffled",
                                                      "masked",    "transposed", "gathered",
                                                      "gathered",  "gathered"};

/* The access that most of an operand's segments have. */
static tn_access access_of(const tn_series *series, int operand) {
    int64_t count[TN_ACCESSES] = {0};
    tn_access most = TN_CONTIGUOUS;
    for (; series; series = series->next) {
        const tn_access own = series->pattern[operand].access;
        count[own] += series->end - series->segment;
        most = count[own] > count[most] ? own : most;
    }
    return most;
}

static void describe_tiled(const tn_tiled *tiled, FILE *text) {
    static const char *const lanes[TN_TILE_KINDS] = {"M", "batch", "K", "batch", "K"};
    if (tiled->gemm)
        tn_say(text, " (OpenBLAS %s)", tn_openblas_core());
    else if (tiled->is_small)
        tn_say(text, " (small products, 0 inputs packed)");
    else
        tn_say(text, " (%dx%d tiles, lanes along %s, %d inputs packed)", tiled->rows,
               tiled->columns, lanes[tiled->kind],
               !!tiled->packing[TN_A].panel_bytes + !!tiled->packing[TN_B].panel_bytes);
    for (int group = 0; group < TN_GROUPS; group++)
        tn_say(text, "%s%" PRId64, group ? "x" : " in ", tiled->loops[group].blocks);
    tn_say(text, " blocks");
    for (int input = 0; input < TN_INPUTS; input++)
        if (tiled->packing[input].panel_bytes)
            tn_say(text, ", %c %s into a panel", "AB"[input],
                   access_names[access_of(*tiled->packing[input].series, 0)]);
    if (tiled->half)
        tn_say(text, ", half of them mirrored");
    if (tiled->splits > 1)
        tn_say(text, " and %" PRId64 " splits", tiled->splits);
}

static bool is_constant(const tn_program *program, int input) {
    for (const tn_instruction *f = program->of; f < program->of + program->count; f++)
        if (f->input == input)
            return f->constant;
    return false;
}

static void describe_pass(const tn_pass *pass, FILE *text) {
    static const char *const kernels[] = {"strips", "rows", "bytes"};
    const tn_pass_block *block = pass->blocks;
    const int inputs = pass->program.inputs;
    tn_say(text, "pass (%s:", kernels[pass->kernel]);
    for (int i = 0; i <= inputs; i++) {
        const int own = i < inputs ? i ^ pass->swapped : i;
        const bool packs = i < inputs && block->packing[i];
        const tn_access access = packs ? access_of(block->packing[i], 0)
                                 : is_constant(&pass->program, own) ? TN_BROADCAST
                                                                    : access_of(block->series, own);
        tn_say(text, "%s %s%s%s",
               i == inputs ? " ->"
               : i         ? ","
                           : "",
               i == inputs && access != TN_CONTIGUOUS && access != TN_MASKED ? "scattered"
                                                                             : access_names[access],
               packs ? " into a panel" : "", pass->of[i].staging ? " converted" : "");
    }
    tn_say(text, ") in %" PRId64 " blocks", pass->loops.blocks);
}

static void describe_operation(const tn_operation *operation, FILE *text) {
    if (operation->group) {
        tn_say(text, "group of %" PRId64 " tasks", operation->group->count);
    } else if (operation->visit) {
        tn_say(text, "%s", operation->visit->name);
    } else if (operation->pass) {
        describe_pass(operation->pass, text);
    } else {
        tn_say(text, "%s", tn_engine_name(operation->engine));
        describe_tiled(operation->tiled, text);
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            if (operation->tiled->staging[operand])
                tn_say(text, ", converting %c", "ABD"[operand]);
    }
}

static void describe_until(const tn_operation *first, const tn_operation *end, FILE *text) {
    for (const tn_operation *operation = first; operation != end;
         operation = operation->last->next) {
        tn_say(text, "%s", operation == first ? "" : ", then ");
        if (!tn_is_loop(operation)) {
            describe_operation(operation, text);
            continue;
        }
        const tn_operation *body = operation->next;
        const tn_fusion *fusion = operation->fusion;
        for (int level = 0; fusion && level < fusion->levels; level++)
            body = body->next;
        tn_say(text, "%" PRId64 " %s of [", fusion ? fusion->iterations : operation->iterations,
               fusion            ? "fused iterations"
               : body->by_rounds ? "rounds"
                                 : "iterations");
        describe_until(body, operation->last->next, text);
        tn_say(text, "]");
    }
}

/* Steps that have several loops, for blocks of several lengths, are named with the first. */
static void describe_fusions(const tn_schedule *schedule, FILE *text) {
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
            tn_say(text, "%s%d", i ? "+" : "steps ", fusion->steps[i]);
        tn_say(text, " fused in %" PRId64 " iterations; ", fusion->iterations);
    }
    if (count > MOST_LISTED_FUSIONS)
        tn_say(text, "%d more fused loops; ", count - MOST_LISTED_FUSIONS);
}

void tn_describe_schedule(const tn_schedule *schedule, FILE *text) {
    describe_fusions(schedule, text);
    if (!schedule->first) {
        tn_say(text, "nothing to do");
    } else if (schedule->last->number <= MOST_LISTED) {
        describe_until(schedule->first, NULL, text);
    } else {
        tn_say(text, "%d operations, above all ", schedule->last->number);
        describe_operation(schedule->main, text);
    }
}
