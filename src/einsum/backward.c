/* The backward pass goes through the forward pass's events in reverse. A node's adjoint is the
 * gradient with respect to it. A step's result has one, and the step gives each of its factors
 * theirs, as the product of that adjoint with the other factor.
 *
 * Intermediates that lie outside every loop come from the tape. A loop is run again: each pass
 * makes its own intermediates anew, and goes back through them. So slices bound the memory of both
 * passes.
 */
#include "einsum/backward.h"

#include "einsum/emit.h"
#include "schedule/scratch.h"

#include <string.h>

typedef struct adjoint {
    tn_term term;
    tn_value *value;
} adjoint;

typedef struct reverser {
    tn_emitter e; /* first, so that an emitter is its reverser */
    const tn_gradients *gradients;
    int32_t root;
    bool *wanted;      /* for each node: whether a factor below it has a gradient */
    adjoint *adjoints; /* of those */
} reverser;

static int32_t sibling_of(const tn_steps *steps, int32_t node) {
    const tn_pair pair = steps->terms[steps->terms[node].reader].factors;
    return pair.x == node ? pair.y : pair.x;
}

static void mark_nodes(reverser *r, tn_arena *work) {
    const tn_steps *steps = r->e.steps;
    bool *wanted = r->wanted = TN_NEW(work, bool, r->root + 1);
    bool *needed = TN_NEW(work, bool, r->root + 1);
    for (int32_t node = 0; node <= r->root; node++) {
        const tn_pair pair = steps->terms[node].factors;
        wanted[node] = tn_is_factor(steps, node)
                           ? r->gradients->of[node].rank >= 0
                           : (pair.x >= 0 && wanted[pair.x]) || (pair.y >= 0 && wanted[pair.y]);
    }
    needed[r->root] = false;
    for (int32_t node = r->root - 1; !tn_is_factor(steps, node); node--)
        needed[node] = wanted[sibling_of(steps, node)] || needed[steps->terms[node].reader];
    r->e.needed = needed;
}

/* Gives each node that the backward pass reads outside every loop its place in the tape. */
static int64_t lay_out_tape(const reverser *r, int64_t *tape) {
    const tn_steps *steps = r->e.steps;
    const tn_sequence *sequence = &r->e.order->sequence;
    int64_t bytes = 0;
    for (const tn_event *event = sequence->events; event->node != r->root;
         event = tn_last_event(event) + 1) {
        const tn_term *term = &steps->terms[event->node];
        if (!r->wanted[sibling_of(steps, event->node)] &&
            !(r->e.needed[term->reader] && sequence->steps[term->reader].loop >= 0))
            continue;
        const double size = tn_term_size(steps, event->node) * tn_dtype_bytes(term->stored);
        tape[event->node] = bytes;
        bytes = size + (double)bytes < (double)TN_TOO_MANY_BYTES
                    ? bytes + tn_round_up((int64_t)size, TN_CACHE_LINE)
                    : TN_TOO_MANY_BYTES;
    }
    return bytes;
}

static void add_operand(const int64_t *extents, const tn_term *term, int operand, int32_t *labels,
                        tn_problem *problem) {
    problem->stored[operand] = term->stored;
    for (int i = 0; i < term->set.count; i++) {
        const int32_t label = term->set.label[i];
        int axis = tn_set_find((tn_label_set){problem->rank, labels}, label);
        if (axis < 0) {
            labels[axis = problem->rank++] = label;
            problem->axes[axis] =
                (tn_label_axis){.extent = extents[label], .summed = operand != TN_D};
        }
        problem->axes[axis].stride[operand] = term->strides[i];
    }
}

static void start_problem(const reverser *r, tn_problem *problem) {
    memset(problem, 0, offsetof(tn_problem, axes));
    problem->dtype = r->e.steps->expression->dtype;
}

static bool has_all_blocks(const reverser *r, int32_t node) {
    return tn_is_factor(r->e.steps, node) || node == r->root;
}

/* The passes of a loop add up an adjoint that lacks its label and outlives it. */
static void set_sums(const reverser *r, int32_t node) {
    const adjoint *own = &r->adjoints[node];
    bool outlives = true;
    for (tn_label_loop *loop = r->e.loop; loop; loop = loop->outer) {
        const bool lacks = tn_set_find(own->term.set, loop->slice.label) < 0;
        outlives &= lacks || has_all_blocks(r, node);
        loop->open.sum = outlives && lacks ? own->value : NULL;
    }
}

/* Not inlined, like the others here that have a problem, to keep its frame out of the recursion. */
static __attribute__((noinline)) void emit_adjoint(reverser *r, int32_t node) {
    tn_emitter *e = &r->e;
    const tn_steps *steps = e->steps;
    const tn_expression *expression = steps->expression;
    const int32_t result = steps->terms[node].reader, other = sibling_of(steps, node);
    const adjoint *from = &r->adjoints[result], *to = &r->adjoints[node];
    tn_value *operands[TN_PROBLEM_OPERANDS] = {from->value, NULL, to->value, to->value};
    int32_t labels[TN_MAX_AXES] = {0};
    tn_problem problem;
    start_problem(r, &problem);
    add_operand(steps->extents, &to->term, TN_D, labels, &problem);
    add_operand(steps->extents, &from->term, TN_A, labels, &problem);
    problem.has_a = true;
    problem.conjugate[TN_A] = result == r->root && tn_output_of(expression)->conjugate;
    tn_set_moves(e, TN_A, &from->term, has_all_blocks(r, result), false, from->value);
    tn_set_moves(e, TN_D, &to->term, has_all_blocks(r, node), false, to->value);
    if (other >= 0) {
        const tn_term *term = &steps->terms[other];
        const bool is_factor = tn_is_factor(steps, other);
        add_operand(steps->extents, term, TN_B, labels, &problem);
        problem.has_b = true;
        problem.conjugate[TN_B] =
            tn_is_complex(term->stored) &&
            r->gradients->adjoint != (is_factor && expression->tensors[other].conjugate);
        operands[TN_B] = is_factor ? tn_input_value(&e->builder, other) : e->values[other];
        tn_set_moves(e, TN_B, term, is_factor, false, operands[TN_B]);
    }
    set_sums(r, node);
    tn_lower(&e->builder, &problem, operands, 0, e->target);
}

static void reverse_step(reverser *r, int32_t node) {
    const tn_pair pair = r->e.steps->terms[node].factors;
    if (pair.x >= 0 && r->wanted[pair.x])
        emit_adjoint(r, pair.x);
    if (pair.y >= 0 && r->wanted[pair.y])
        emit_adjoint(r, pair.y);
}

static tn_body_fn reverse_body;

/* The events from `first` to before `end`, which no loop begins or ends in without the other. An
 * intermediate's adjoint has its layout. */
static void reverse_events(reverser *r, const tn_event *first, const tn_event *end) {
    tn_emitter *e = &r->e;
    for (const tn_event *event = first; event < end; event = tn_last_event(event) + 1) {
        adjoint *own = &r->adjoints[event->node];
        if (event->node == r->root || !tn_starts_result(&e->order->sequence, event))
            continue;
        own->term = e->steps->terms[event->node];
        own->term.stored = tn_product_dtype(e->steps->expression, true);
        own->value = tn_scratch_value(&e->builder, (int64_t)e->sizes[event->node],
                                      tn_dtype_bytes(own->term.stored));
    }
    for (const tn_event *event = end; event > first;) {
        const tn_event *last = --event;
        while (last->kind == TN_END_LOOP &&
               (event->kind != TN_BEGIN_LOOP || event->slice != last->slice))
            event--;
        if (event->kind == TN_STEP)
            reverse_step(r, event->node);
        else if (r->wanted[event->node])
            tn_emit_loop(e, event, reverse_body);
    }
}

static const tn_event *reverse_body(tn_emitter *e, const tn_event *first) {
    e->home = first[-1].node;
    const tn_event *end = tn_emit_events(e, first);
    reverse_events((reverser *)e, first, end);
    return end;
}

static __attribute__((noinline)) void fill_with_zeros(reverser *r, int32_t factor) {
    const tn_tensor_layout *layout = &r->gradients->of[factor];
    tn_value *value = tn_output_value(&r->e.builder, factor);
    tn_problem problem;
    start_problem(r, &problem);
    problem.stored[TN_D] = layout->dtype;
    for (; problem.rank < layout->rank; problem.rank++)
        problem.axes[problem.rank] = (tn_label_axis){.extent = layout->shape[problem.rank],
                                                     .stride[TN_D] = layout->strides[problem.rank]};
    tn_lower(&r->e.builder, &problem, (tn_value *[]){NULL, NULL, value, value}, TN_BETA_IS_ZERO,
             r->e.target);
}

static adjoint gradient_of(reverser *r, tn_arena *work, int32_t factor) {
    const tn_steps *steps = r->e.steps;
    tn_tensor tensor = steps->expression->tensors[factor];
    tn_term term = steps->terms[factor];
    tensor.layout = r->gradients->of[factor];
    term.stored = tensor.layout.dtype;
    term.strides = TN_NEW(work, int64_t, term.set.count);
    tn_read_strides(steps, &tensor, term.set, term.strides);
    return (adjoint){term, tn_output_value(&r->e.builder, factor)};
}

/* Each pass would round a converted gradient anew, so that is gathered in scratch. */
static bool is_gathered(const reverser *r, int32_t factor) {
    return r->e.order && r->e.order->slicing.count &&
           r->gradients->of[factor].dtype != r->e.steps->expression->dtype;
}

static void start_gradient(reverser *r, tn_arena *work, int32_t factor) {
    const tn_steps *steps = r->e.steps;
    const int64_t count = r->gradients->of[factor].count;
    const bool has_product = steps->terms[r->root].factors.x >= 0;
    /* There are fewer of those if it has a diagonal. */
    const double written = has_product ? tn_term_size(steps, factor) : 0;
    if (written < (double)count)
        fill_with_zeros(r, factor);
    adjoint *own = &r->adjoints[factor];
    *own = gradient_of(r, work, factor);
    if (!is_gathered(r, factor))
        return;
    own->term.stored = tn_product_dtype(steps->expression, true);
    int64_t elements = 1;
    for (int i = own->term.set.count - 1; i >= 0; i--) {
        own->term.strides[i] = elements;
        elements *= steps->whole_extents[own->term.set.label[i]];
    }
    own->value = tn_scratch_value(&r->e.builder, elements, tn_dtype_bytes(own->term.stored));
}

static __attribute__((noinline)) void finish_gathered(reverser *r, tn_arena *work, int32_t factor) {
    const adjoint *from = &r->adjoints[factor], to = gradient_of(r, work, factor);
    int32_t labels[TN_MAX_AXES] = {0};
    tn_problem problem;
    start_problem(r, &problem);
    problem.has_a = true;
    add_operand(r->e.steps->whole_extents, &to.term, TN_D, labels, &problem);
    add_operand(r->e.steps->whole_extents, &from->term, TN_A, labels, &problem);
    tn_lower(&r->e.builder, &problem, (tn_value *[]){from->value, NULL, to.value, to.value}, 0,
             r->e.target);
}

/* `tape` is NULL if there is no forward pass, and the intermediates are made here. */
static void emit_backward(reverser *r, tn_arena *work, const int64_t *tape) {
    tn_emitter *e = &r->e;
    const int factors = e->steps->expression->factors;
    r->adjoints = TN_NEW(work, adjoint, r->root + 1);
    r->adjoints[r->root] =
        (adjoint){e->steps->terms[e->steps->output], tn_input_value(&e->builder, factors)};
    for (int32_t node = factors; tape && node < r->root; node++) {
        e->values[node] = tape[node] < 0 ? NULL : tn_input_value(&e->builder, factors + 1);
        if (e->values[node])
            e->values[node]->offset = tape[node];
    }
    if (e->order && !tape)
        tn_emit_events(e, e->order->sequence.events);
    for (int32_t factor = 0; factor < factors; factor++)
        if (r->wanted[factor])
            start_gradient(r, work, factor);
    if (e->order)
        reverse_events(r, e->order->sequence.events,
                       e->order->sequence.events + e->order->sequence.event_count);
    else
        reverse_step(r, r->root);
    for (int32_t factor = 0; factor < factors; factor++)
        if (r->wanted[factor] && is_gathered(r, factor))
            finish_gathered(r, work, factor);
    tn_end_schedule(&e->builder);
}

void tn_emit_with_gradients(tn_emitter e, tn_arena *work) {
    const tn_expression *expression = e.steps->expression;
    reverser r = {e, expression->gradients, e.steps->output - e.steps->gathers, NULL, NULL};
    tn_backward *backward = TN_NEW(e.builder.arena, tn_backward, 1);
    int64_t *tape = NULL;
    backward->tape_bytes = 0;
    mark_nodes(&r, work);
    if (r.gradients->has_forward && e.order) {
        e.tape = tape = TN_NEW(work, int64_t, e.steps->output);
        memset(tape, -1, (size_t)e.steps->output * sizeof *tape);
        const int64_t bytes = lay_out_tape(&r, tape);
        backward->tape_bytes = bytes ? bytes + TN_CACHE_LINE : 0; /* a run notes its exceptions */
    }
    e.conditions |= e.steps->labels->empty ? TN_BETA_IS_ZERO : 0;
    if (r.gradients->has_forward && tn_output_of(expression)->layout.count > 0)
        tn_emit(e, work);
    tn_start_emitter(&r.e, work, &backward->schedule);
    emit_backward(&r, work, tape);
    e.compiled->backward = backward;
}
