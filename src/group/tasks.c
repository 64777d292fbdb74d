#include "group/tasks.h"

#include <string.h>

enum { ROUTINE_CYCLES = 300 }; /* to start a member that has a schedule of its own */

/* The hardware prefetches a longer tensor by itself. */
enum { MOST_FETCHED_BYTES = 16 << 10 };

tn_tasks tn_start_tasks(tn_compiler *compiler, tn_dtype dtype, int64_t parts) {
    return (tn_tasks){
        .compiler = compiler,
        .group = {.kernels = tn_kernels_for(compiler->target.isa, dtype), .dtype = dtype},
        .tasks = TN_NEW(&compiler->work, tn_task, parts + 1),
        .parts = TN_NEW(&compiler->work, tn_part, parts),
        .open = TN_NEW(&compiler->work, tn_sited_product, TN_SMALL_PRODUCTS)};
}

static void close_part(tn_tasks *t) {
    if (!t->terms)
        return;
    tn_part *part = &t->parts[t->part_count - 1];
    part->products = tn_arena_copy(&t->compiler->kept, t->open, part->count * sizeof *t->open);
    t->terms = 0;
}

void tn_begin_task(tn_tasks *t) {
    close_part(t);
    t->tasks[t->group.count++] = (tn_task){0, t->part_count};
}

static tn_part *add_part(tn_tasks *t, const tn_member *member) {
    const tn_site d = member->blocks[member->factors]->site;
    close_part(t);
    t->group.writes_output |= d.kind == TN_IN_OUTPUT;
    t->parts[t->part_count] = (tn_part){.d = d,
                                        .coefficient = member->coefficient,
                                        .adds = t->part_count > t->tasks[t->group.count - 1].first};
    return &t->parts[t->part_count++];
}

void tn_add_routine(tn_tasks *t, const tn_member *member, const tn_schedule *routine) {
    tn_part *part = add_part(t, member);
    tn_site *factors = TN_NEW(&t->compiler->kept, tn_site, member->factors);
    for (int i = 0; i < member->factors; i++)
        factors[i] = member->blocks[i]->site;
    part->routine = routine;
    part->factors = factors;
    part->count = member->factors;
    t->group.worker_bytes = tn_max(t->group.worker_bytes, routine->least_scratch);
    t->tasks[t->group.count - 1].start += routine->cycles + ROUTINE_CYCLES;
    t->flops += routine->flops;
}

static bool have_one_shape(const tn_small_shape *x, const tn_small_shape *y) {
    return x->rows == y->rows && x->columns == y->columns && x->planes == y->planes &&
           x->column_stride == y->column_stride && x->plane_stride == y->plane_stride &&
           x->conjugate[TN_A] == y->conjugate[TN_A] && x->conjugate[TN_B] == y->conjugate[TN_B];
}

/* A group has coefficients for all members or for none. */
static bool are_equal(const tn_scalar *x, const tn_scalar *y) {
    return !x || (x->re == y->re && x->im == y->im);
}

static uint16_t fetched_bytes(const tn_tensor_layout *layout) {
    const bool is_dense = layout->span.begin == 0 && layout->span.end <= layout->bytes;
    return is_dense ? (uint16_t)tn_min(layout->span.end, MOST_FETCHED_BYTES) : 0;
}

void tn_add_small(tn_tasks *t, const tn_member *member, const tn_nest *nest,
                  const tn_small_plan *plan) {
    const tn_block *const blocks[TN_OPERANDS] = {
        member->blocks[plan->swapped], member->blocks[!plan->swapped], member->blocks[TN_D]};
    const int64_t terms = plan->count * plan->strides.terms;
    tn_part *part = t->parts + t->part_count - (t->terms > 0);
    if (!t->terms || !have_one_shape(&part->shape, &plan->shape) ||
        !are_equal(part->coefficient, member->coefficient) ||
        part->count + plan->count > TN_SMALL_PRODUCTS || t->terms + terms > TN_SMALL_TERMS) {
        part = add_part(t, member);
        part->d.offset += nest->of[TN_D].origin;
        part->shape = plan->shape;
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            part->fetch[operand] =
                nest->of[operand].origin ? 0 : fetched_bytes(&blocks[operand]->layout);
    }
    for (int i = 0; i < plan->count; i++) {
        tn_sited_product *product = &t->open[part->count++];
        product->strides = plan->strides;
        for (int input = 0; input < TN_INPUTS; input++) {
            product->input[input] = blocks[input]->site;
            product->input[input].offset += nest->of[input].origin + plan->offset[i][input];
        }
    }
    t->terms += terms;
    t->tasks[t->group.count - 1].start += plan->cycles;
    t->flops += (tn_is_complex(nest->dtype) ? 8 : 2) * (double)tn_nest_volume(nest);
}

/* A task with its number, for sorting. */
typedef struct ranked {
    double cycles;
    int64_t task;
} ranked;

/* A merge sort, the costliest first, that keeps the order of equals. A jump must not leave qsort.
 */
static void sort_ranked(tn_pulse *pulse, ranked *list, int64_t count, ranked *spare) {
    const int64_t half = count / 2;
    if (!half)
        return;
    sort_ranked(pulse, list, half, spare);
    sort_ranked(pulse, list + half, count - half, spare);
    memcpy(spare, list, (size_t)half * sizeof *list);
    for (int64_t to = 0, x = 0, y = half; x < half; to++) {
        tn_beat(pulse, 1);
        list[to] = y < count && list[y].cycles > spare[x].cycles ? list[y++] : spare[x++];
    }
}

/* Whether it has a routine that several workers can share. */
static bool is_large(const tn_tasks *t, int64_t task) {
    for (int64_t i = t->tasks[task].first; i < t->tasks[task + 1].first; i++) {
        tn_beat(t->compiler->work.pulse, 1);
        if (t->parts[i].routine && tn_workers_for(t->parts[i].routine->cycles, 2, 2) > 1)
            return true;
    }
    return false;
}

/* The large tasks go first. The others keep their order, which is likely that of their data. */
static const ranked *rank_tasks(tn_tasks *t) {
    ranked *order = TN_NEW(&t->compiler->work, ranked, t->group.count), *next = order;
    for (int large = 1; large >= 0; large--) {
        for (int64_t task = 0; task < t->group.count; task++)
            if (is_large(t, task) == large)
                *next++ = (ranked){t->tasks[task].start, task};
        t->group.large = large ? next - order : t->group.large;
    }
    sort_ranked(t->compiler->work.pulse, order, t->group.large,
                TN_NEW(&t->compiler->work, ranked, t->group.large / 2));
    return order;
}

void tn_end_tasks(tn_tasks *t, tn_builder *builder, tn_places at) {
    if (!t->group.count)
        return;
    close_part(t);
    t->tasks[t->group.count].first = t->part_count;
    const ranked *order = rank_tasks(t);
    tn_task *tasks = TN_NEW(builder->arena, tn_task, t->group.count + 1);
    tn_part *parts = TN_NEW(builder->arena, tn_part, t->part_count);
    tasks[0] = (tn_task){0, 0};
    for (int64_t i = 0; i < t->group.count; i++) {
        const tn_task *task = &t->tasks[order[i].task];
        tasks[i + 1] = (tn_task){tasks[i].start + task->start, tasks[i].first};
        for (int64_t part = task->first; part < task[1].first; part++) {
            tn_beat(t->compiler->work.pulse, 1);
            parts[tasks[i + 1].first++] = t->parts[part];
        }
    }
    t->group.tasks = tasks;
    t->group.parts = parts;
    tn_operation *operation =
        tn_add_group(builder, tn_arena_copy(builder->arena, &t->group, sizeof t->group), at);
    operation->flops = t->flops;
    operation->is_product = operation->starts_step = true;
}
