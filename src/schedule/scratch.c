/* Values are stacked up from both ends of the block, and the workers' buffers lie in between. An
 * operation reads from one end and writes to the other. In a tree of products the values at each
 * end then die in the reverse order of their birth, so no hole is left, and the block is as large
 * as the most that is alive at once. In other graphs a dead value waits for those above it.
 *
 * But there each value lies across parts of earlier ones that other workers wrote, and taking lines
 * from a far core's cache is slow. So where memory is no concern, a value takes the place of one of
 * the same size, which the workers have shared out in the same way.
 *
 * The body of a fused loop is laid out in the same way, in a block that is each worker's buffers.
 */
#include "schedule/scratch.h"

enum {
    /* Places are kept by size for scratch within this range, if that at most doubles it. */
    LEAST_SLOTTED_BYTES = 256 << 10,
    MOST_SLOTTED_BYTES = 64 << 20,
    MOST_SLOTS = 128,
};

/* Operations that follow each other, and the kind of value that lies in their block. */
typedef struct span {
    tn_operation *first, *last;
    tn_value_kind kind;
} span;

typedef struct placer {
    tn_value_kind kind;
    int turn; /* each value is placed once in a turn */
    /* Of the stacks at the start and at the end; or in a list, each slot's last. */
    tn_value *tops[2];
    int slots;
    int64_t slot_bytes;
} placer;

/* The value behind an operand, if it is of this kind. */
static tn_value *value_of(const tn_operation *operation, int operand, tn_value_kind kind) {
    tn_value *value = operation->place[operand].value;
    return value && value->kind == kind ? value : NULL;
}

/* Going backwards, the first operation to use a value is its last reader. */
static void find_lifetimes(span s) {
    for (const tn_operation *operation = s.last; operation != s.first->previous;
         operation = operation->previous) {
        for (int operand = operation->places - 1; operand >= 0; operand--) {
            tn_value *value = value_of(operation, operand, s.kind);
            if (value && !value->last) {
                value->last = operation->number;
                value->heir = operation->place[TN_D].value;
            }
            if (value)
                value->first = operation->number;
        }
    }
}

/* Calls `visit` on the values of an operation, or of a loop's whole body. */
static void visit_values(const tn_operation *operation,
                         void (*visit)(tn_value *value, const tn_operation *operation, placer *p),
                         placer *p) {
    for (const tn_operation *part = operation; part != operation->last->next; part = part->next)
        for (int operand = 0; operand < part->places; operand++)
            if (value_of(part, operand, p->kind))
                visit(value_of(part, operand, p->kind), operation, p);
}

/* A value that a loop shares with what comes before or after it lives through all its iterations.
 */
static void keep_through_loop(tn_value *value, const tn_operation *loop, placer *p) {
    (void)p;
    if (value->first <= loop->number || value->last > loop->last->number) {
        value->first = (int)tn_min(value->first, loop->number);
        value->heir =
            value->last > loop->last->number ? value->heir : loop->last->place[TN_D].value;
        value->last = (int)tn_max(value->last, loop->last->number);
    }
}

/* A value lies across from its heir, whose end is known by then. */
static void choose_ends(span s) {
    for (const tn_operation *operation = s.last; operation != s.first->previous;
         operation = operation->previous)
        for (int operand = TN_D; operand >= 0; operand--) {
            tn_value *value = value_of(operation, operand, s.kind);
            if (value && value->heir != value)
                value->prefers_end = !value->heir->prefers_end;
        }
}

/* The bytes from its end of the block to the far side of a value, which may be NULL. */
static int64_t height(const tn_value *top) {
    if (!top)
        return 0;
    return tn_min(top->offset < 0 ? -top->offset : top->offset + top->bytes, TN_TOO_MANY_BYTES);
}

static bool is_born(tn_value *value, const tn_operation *operation, const placer *p) {
    if (value->first != operation->number || value->turn == p->turn)
        return false;
    value->turn = p->turn;
    return true;
}

static void stack_if_born(tn_value *value, const tn_operation *operation, placer *p) {
    if (!is_born(value, operation, p))
        return;
    const bool at_end = value->prefers_end;
    value->below = p->tops[at_end];
    value->offset = at_end ? -height(value->below) - value->bytes : height(value->below);
    p->tops[at_end] = value;
}

static void stack_values(span s, int turn) {
    placer p = {.kind = s.kind, .turn = turn};
    for (tn_operation *operation = s.first; operation != s.last->next;
         operation = tn_next_shared(operation)) {
        for (int end = 0; end < 2; end++)
            while (p.tops[end] && p.tops[end]->last < operation->number)
                p.tops[end] = p.tops[end]->below;
        visit_values(operation, stack_if_born, &p);
        operation->buffers_offset = height(p.tops[0]);
        operation->held_bytes = height(p.tops[0]) + height(p.tops[1]);
    }
}

static void slot_if_born(tn_value *value, const tn_operation *operation, placer *p) {
    if (p->slots > MOST_SLOTS || !is_born(value, operation, p))
        return;
    tn_value **link = p->tops;
    while (*link && ((*link)->bytes != value->bytes || (*link)->last >= operation->number))
        link = &(*link)->below;
    value->offset = *link ? (*link)->offset : p->slot_bytes;
    p->slots += !*link;
    p->slot_bytes += *link ? 0 : value->bytes;
    *link = *link ? (*link)->below : NULL;
    value->below = p->tops[0];
    p->tops[0] = value;
}

static bool slot_values(span s, int turn, int64_t most_bytes) {
    placer p = {.kind = s.kind, .turn = turn};
    for (const tn_operation *operation = s.first; operation; operation = tn_next_shared(operation))
        visit_values(operation, slot_if_born, &p);
    for (tn_operation *operation = s.first; operation; operation = tn_next_shared(operation))
        operation->buffers_offset = operation->held_bytes = p.slot_bytes;
    return p.slots <= MOST_SLOTS && p.slot_bytes <= most_bytes;
}

static void stack_span(span s) {
    find_lifetimes(s);
    for (const tn_operation *loop = s.first; loop != s.last->next; loop = loop->next)
        if (tn_is_loop(loop))
            visit_values(loop, keep_through_loop, &(placer){.kind = s.kind});
    choose_ends(s);
    stack_values(s, 1);
}

/* The most that values take at once, with so many workers' buffers beside them. */
static int64_t peak_bytes(span s, int workers) {
    int64_t bytes = 0;
    for (const tn_operation *operation = s.first; operation != s.last->next;
         operation = tn_next_shared(operation))
        bytes = tn_max(bytes, operation->held_bytes + workers * operation->worker_bytes);
    return bytes;
}

void tn_place_scratch(tn_schedule *schedule, int64_t spare_bytes) {
    const span all = {schedule->first, schedule->last, TN_SCRATCH_VALUE};
    if (!all.first)
        return;
    stack_span(all);
    const int64_t held = peak_bytes(all, 0);
    const int64_t most = tn_min(tn_min(spare_bytes, MOST_SLOTTED_BYTES), 2 * held);
    if (held >= LEAST_SLOTTED_BYTES && held < most && !slot_values(all, 2, most))
        stack_values(all, 3);
    for (tn_operation *operation = all.first; operation; operation = tn_next_shared(operation)) {
        if (operation->fusion) {
            const span body = {operation->next, operation->last, TN_LOCAL_VALUE};
            stack_span(body);
            operation->worker_bytes = peak_bytes(body, 1);
        }
        schedule->scratch_grows |= operation->worker_bytes > 0 && !operation->alone;
    }
    schedule->least_scratch = peak_bytes(all, 1);
}

int64_t tn_scratch_for(const tn_schedule *schedule, int threads) {
    int64_t most = schedule->least_scratch;
    if (!schedule->scratch_grows || threads == 1)
        return most;
    for (const tn_operation *operation = schedule->first; operation;
         operation = tn_next_shared(operation))
        if (operation->worker_bytes && !operation->alone)
            most = tn_max(most, operation->held_bytes + tn_buffer_bytes(operation, threads));
    return most;
}
