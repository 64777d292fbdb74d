#include "einsum/wide.h"

#include "base/error.h"
#include "plan/problem/nest.h"
#include "threads/team.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 64, CYCLES_PER_TERM = 8, TERMS_PER_CLOCK = 1 << 16 };

/* A factor as the host has it, or a compact tensor of long doubles. */
typedef struct wide_tensor {
    tn_label_set set;
    int64_t *strides; /* in bytes, for each label of the set */
    char *data;
    const tn_tensor *factor; /* or NULL */
    bool whole;              /* it has all blocks of its sliced labels */
    int depth;               /* of the loops around the place where it is made */
} wide_tensor;

typedef struct wide_run {
    tn_compiler *compiler;
    tn_labels labels;
    tn_network_order order;
    int parts;               /* of an element: 1 or 2 */
    int64_t *begin, *extent; /* of each label, in the iteration at hand */
    wide_tensor *tensors;    /* by node; then one for a factor's own sums, twice */
} wide_run;

/* D += A*B over a nest of loops. The first axis is the fastest, and the summed ones come first. */
typedef struct wide_step {
    int parts, rank;
    const wide_tensor *of[TN_OPERANDS];
    char *base[TN_OPERANDS];
    tn_axis axes[TN_MAX_AXES + 1];
    int64_t terms, outputs, items; /* terms of each output */
} wide_step;

static void load(const wide_tensor *t, int parts, char *at, int64_t stride, int64_t count,
                 long double to[2][CHUNK]) {
    if (!t->factor) {
        for (int64_t i = 0; i < count; i++) {
            const long double *element = (const long double *)(at + i * stride);
            to[0][i] = element[0];
            to[1][i] = element[parts - 1];
        }
        return;
    }
    const tn_dtype stored = t->factor->layout.dtype, real = tn_part_dtype(stored);
    const int has = tn_is_complex(stored) ? parts : 1;
    double narrow[2][CHUNK];
    tn_dtypes[real].load[TN_F64](&(tn_conversion){{at, stride, tn_dtype_bytes(real)},
                                                  {(char *)narrow, sizeof **narrow, sizeof *narrow},
                                                  has,
                                                  count});
    for (int64_t i = 0; i < count; i++) {
        to[0][i] = narrow[0][i];
        if (parts == 2)
            to[1][i] = has == 1 ? 0 : t->factor->conjugate ? -narrow[1][i] : narrow[1][i];
    }
}

/* Adds up to CHUNK terms from this one on, counted through all outputs. Returns how many. */
static int64_t add_terms(const wide_step *s, int64_t term, int64_t end) {
    const tn_axis *inner = s->axes;
    const int64_t count = tn_min(tn_min(CHUNK, end - term), inner->extent - term % inner->extent);
    char *at[TN_OPERANDS] = {s->base[TN_A], s->base[TN_B], s->base[TN_D]};
    for (const tn_axis *axis = s->axes; term; term /= axis++->extent)
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            at[operand] += term % axis->extent * axis->stride[operand];
    long double a[2][CHUNK], b[2][CHUNK];
    load(s->of[TN_A], s->parts, at[TN_A], inner->stride[TN_A], count, a);
    load(s->of[TN_B], s->parts, at[TN_B], inner->stride[TN_B], count, b);
    for (int64_t i = 0; i < count; i++) {
        long double *d = (long double *)(at[TN_D] + i * inner->stride[TN_D]);
        d[0] += a[0][i] * b[0][i];
        if (s->parts == 2) {
            d[0] -= a[1][i] * b[1][i];
            d[1] += a[0][i] * b[1][i] + a[1][i] * b[0][i];
        }
    }
    return count;
}

/* A tn_item_fn, whose cursor counts the item's terms. An item has whole outputs. */
static int64_t run_item(void *context, int worker, int64_t item, int64_t cursor,
                        tn_deadline deadline) {
    (void)worker;
    const wide_step *s = context;
    const int64_t first = tn_share_start(s->outputs, s->items, item) * s->terms;
    const int64_t end = tn_share_start(s->outputs, s->items, item + 1) * s->terms;
    int64_t term = first + cursor;
    do {
        for (const int64_t pause = tn_min(end, term + TERMS_PER_CLOCK); term < pause;)
            term += add_terms(s, term, end);
    } while (term < end && !tn_is_past(deadline));
    return term < end ? term - first : 0;
}

static int64_t stride_of(const wide_tensor *t, int32_t label) {
    const int i = tn_set_find(t->set, label);
    return i < 0 ? 0 : t->strides[i];
}

static void add_axis(const wide_run *r, wide_step *s, int32_t label, int64_t *count) {
    tn_axis *axis = &s->axes[s->rank++];
    *count *= axis->extent = r->extent[label];
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        axis->stride[operand] = stride_of(s->of[operand], label);
        s->base[operand] += s->of[operand]->whole ? r->begin[label] * axis->stride[operand] : 0;
    }
}

static tenon_status multiply(const wide_run *r, const wide_tensor *a, const wide_tensor *b,
                             const wide_tensor *d) {
    wide_step s = {r->parts, 0, {a, b, d}, {a->data, b->data, d->data}, {{.extent = 1}}, 1, 1, 0};
    for (int input = 0; input < TN_INPUTS; input++)
        for (int i = 0; i < s.of[input]->set.count; i++) {
            const int32_t label = s.of[input]->set.label[i];
            if (tn_set_find(d->set, label) < 0 && (!input || tn_set_find(a->set, label) < 0))
                add_axis(r, &s, label, &s.terms);
        }
    for (int i = d->set.count - 1; i >= 0; i--)
        add_axis(r, &s, d->set.label[i], &s.outputs);
    tn_team *team = r->compiler->team;
    const double cycles = (double)s.terms * (double)s.outputs * CYCLES_PER_TERM;
    s.items = tn_workers_for(cycles, s.outputs, team->limit);
    if (tn_team_poll(team, 0) || !tn_team_run(team, (int)s.items, s.items, cycles, run_item, &s))
        return tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
    return TENON_OK;
}

static void release(const wide_run *r, wide_tensor *t) {
    if (t->factor)
        return;
    tn_pool_give(r->compiler->work.pool, t->data);
    t->data = NULL;
}

/* Makes it row-major and zero. */
static tenon_status start(const wide_run *r, wide_tensor *t, int depth) {
    int64_t bytes = r->parts * (int64_t)sizeof(long double);
    for (int i = t->set.count - 1; i >= 0; i--) {
        t->strides[i] = bytes;
        bytes *=
            t->whole ? r->labels.graph.labels[t->set.label[i]].extent : r->extent[t->set.label[i]];
    }
    release(r, t);
    t->depth = depth;
    t->data = tn_pool_take(r->compiler->work.pool, (size_t)bytes);
    if (!t->data)
        return TENON_ERROR_MEMORY;
    memset(t->data, 0, (size_t)bytes);
    return TENON_OK;
}

static tenon_status run_step(const wide_run *r, int32_t node, int depth) {
    static long double unit[2] = {1, 0};
    const wide_tensor one = {.data = (char *)unit};
    const tn_tree *tree = &r->order.tree;
    const int32_t factors[TN_INPUTS] = {tree->nodes[node].factors.x, tree->nodes[node].factors.y};
    wide_tensor *inputs[TN_INPUTS];
    tenon_status status = TENON_OK;
    for (int input = 0; input < TN_INPUTS; input++) {
        wide_tensor *given = inputs[input] = &r->tensors[factors[input]];
        const tn_label_set kept = tree->nodes[factors[input]].set;
        if (status || kept.count == given->set.count)
            continue;
        inputs[input] = &r->tensors[tree->count + input];
        inputs[input]->set = kept;
        status = start(r, inputs[input], depth);
        status = status ? status : multiply(r, given, &one, inputs[input]);
    }
    status = status ? status : multiply(r, inputs[TN_A], inputs[TN_B], &r->tensors[node]);
    for (int input = 0; input < TN_INPUTS; input++)
        if (inputs[input]->depth == depth) /* or else later iterations need it too */
            release(r, inputs[input]);
    return status;
}

/* Runs the events up to the end of the loop that they are in. */
static tenon_status run_events(const wide_run *r, const tn_event *event, int depth) {
    const tn_sequence *sequence = &r->order.sequence;
    const tn_event *end = sequence->events + sequence->event_count;
    tenon_status status = TENON_OK;
    for (; !status && event < end && event->kind != TN_END_LOOP; event = tn_last_event(event) + 1) {
        if (tn_starts_result(sequence, event))
            status = start(r, &r->tensors[event->node], depth);
        if (event->kind == TN_STEP) {
            status = status ? status : run_step(r, event->node, depth);
            continue;
        }
        const tn_slice slice = r->order.slicing.of[event->slice];
        const int64_t whole = r->extent[slice.label];
        for (int64_t begin = 0; !status && begin < whole; begin += slice.block) {
            r->begin[slice.label] = begin;
            r->extent[slice.label] = tn_min(slice.block, whole - begin);
            status = run_events(r, event + 1, depth + 1);
        }
        r->begin[slice.label] = 0;
        r->extent[slice.label] = whole;
    }
    return status;
}

static void list_tensors(wide_run *r, const tn_expression *expression,
                         const tn_arguments *arguments) {
    tn_arena *arena = &r->compiler->work;
    const tn_tree *tree = &r->order.tree;
    tn_steps steps;
    tn_steps_make(arena, expression, &r->labels, &r->order, false, &steps);
    r->extent = steps.whole_extents;
    r->begin = steps.extents;
    memset(r->begin, 0, (size_t)r->labels.graph.label_count * sizeof *r->begin);
    r->tensors = TN_NEW(arena, wide_tensor, tree->count + TN_INPUTS);
    for (int32_t node = 0; node < tree->count; node++) {
        const tn_term *term = &steps.terms[node];
        wide_tensor *t = &r->tensors[node];
        *t = (wide_tensor){term->set, term->strides, .whole = term->is_whole};
        if (!tn_is_leaf(tree, node))
            continue;
        t->factor = &expression->tensors[node];
        t->data = (char *)tn_input_address(arguments, node);
        for (int i = 0; i < t->set.count; i++)
            t->strides[i] *= tn_dtype_bytes(term->stored);
    }
    for (int input = 0; input < TN_INPUTS; input++)
        r->tensors[tree->count + input] =
            (wide_tensor){.strides = TN_NEW(arena, int64_t, TENON_MAX_RANK)};
}

tenon_status tn_multiply_wide(tn_compiler *compiler, const tn_expression *expression,
                              const tn_arguments *arguments, double *product) {
    wide_run r = {.compiler = compiler, .parts = tn_is_complex(expression->dtype) ? 2 : 1};
    tenon_status status = tn_labels_read(&compiler->work, expression, &r.labels);
    status = status ? status
                    : tn_find_order(&compiler->work, &compiler->trial, compiler->team, expression,
                                    &r.labels, &r.order);
    /* These elements are twice as wide as the order counts, and half of the memory stays free. */
    const double bytes = fmin((double)compiler->memory_limit, (double)compiler->memory_bytes) / 4;
    if (!status && r.order.sequence.peak_bytes > bytes)
        status = tn_fit_order(&r.order, (tn_room){bytes, TN_HOPELESS, INFINITY, false}, true);
    if (status)
        return status;
    list_tensors(&r, expression, arguments);
    status = run_events(&r, r.order.sequence.events, 0);
    const long double *root = (const long double *)r.tensors[tn_tree_root(&r.order.tree)].data;
    for (int64_t i = 0; !status && i < tn_output_of(expression)->layout.count * r.parts; i++)
        product[i] = (double)root[i];
    for (int32_t node = 0; node < r.order.tree.count + TN_INPUTS; node++)
        release(&r, &r.tensors[node]);
    return status;
}
