#include "plan/pass/access.h"

#include "plan/blocking/grow.h"
#include "plan/model/model.h"
#include "plan/tables/staging.h"

#include <math.h>
#include <string.h>

enum {
    /* With two inputs, a block of each fits in L2 with the next one, and has long runs. */
    BLOCK_BYTES = 32 << 10,
    /* Memory rewards longer runs yet. */
    FAR_BLOCK_BYTES = 64 << 10,
    /* A panel that is read once stays in L1, and with its padding fits on the stack. */
    PANEL_BYTES = TN_PASS_STACK_BYTES * 2 / 3,
    /* A jump takes as long as fetching so many bytes. The next block goes on with D's runs, so a
     * far input's count twice. */
    JUMP_BYTES = 256,
};

/* A panel is priced only for an access that takes so many times a contiguous one. */
static const double DEAR_ACCESS = 1.5;

bool tn_pass_is_far(const tn_nest *nest) {
    return tn_nest_bytes(nest, nest->inputs) > TN_FAR_BYTES;
}

/* Runs of a page can bypass the caches in whole lines, but for a few. */
static bool is_nontemporal(const tn_accesses *c, int64_t length, int64_t output_bytes,
                           int64_t all_bytes) {
    const tn_nest *nest = c->nest;
    const tn_strided *output = tn_nest_output(nest);
    return tn_nest_reach(nest, nest->inputs) >= (double)output_bytes &&
           (nest->alone ? nest->loop_bytes : c->reach) > (double)all_bytes &&
           length * output->bytes >= TN_PAGE_BYTES &&
           (c->is_narrow || output->stored == nest->dtype);
}

bool tn_nontemporal_pays(const tn_accesses *c, int64_t length) {
    const tn_tuning *tuning = &c->target->tuning;
    return is_nontemporal(c, length, tuning->nontemporal_output_bytes, tuning->nontemporal_bytes);
}

/* The fastest of D's axes along which an input moves, or -1. */
static int fastest_axis(const tn_accesses *c, int input) {
    const int64_t *stride = c->nest->of[input].stride;
    int fastest = -1;
    for (int i = 0; i < c->axes.count; i++) {
        const int axis = c->axes.axis[i];
        if (stride[axis] && (fastest < 0 || tn_abs(stride[axis]) < tn_abs(stride[fastest])))
            fastest = axis;
    }
    return fastest;
}

/* The largest input other than `taken`. One that lies unlike it and D counts for more, since only a
 * block that suits it reads it in long runs. */
static int most_demanding(const tn_accesses *c, int taken) {
    int best = -1;
    double most = 0;
    for (int i = 0; i < c->nest->inputs; i++) {
        const int axis = fastest_axis(c, i);
        const bool is_new =
            axis != c->axes.axis[0] && (taken < 0 || axis != fastest_axis(c, taken));
        const double demand = tn_nest_bytes(c->nest, i) * (is_new ? TN_PASS_INPUTS : 1);
        if (i != taken && demand > most) {
            best = i;
            most = demand;
        }
    }
    return best;
}

/* A block has the whole of each summed axis. It is grown for two inputs and D, as a pair. */
static void choose_block(tn_accesses *c, int64_t bytes) {
    static const tn_axis_list none;
    static const uint8_t one_group[TN_NEST_RANK]; /* TN_G */
    const tn_nest *pass = c->nest;
    const int a = c->dealing.lead = most_demanding(c, -1), b = most_demanding(c, a),
              lanes = c->dealing.kernels->lanes;
    const unsigned direct = c->is_narrow ? ~0U : 0;
    tn_staged_nest(pass, direct, NULL, &c->seen, c->seen_of);
    const tn_strided *of[] = {&c->seen_of[a], &c->seen_of[b < 0 ? a : b], tn_nest_output(&c->seen)};
    tn_nest nest;
    tn_nest_start(&nest, pass->dtype);
    for (int axis = 0; axis < pass->rank; axis++)
        tn_nest_add_axis(&nest, of[TN_D]->stride[axis] ? pass->extent[axis] : 1, 0);
    for (int i = 0; i < TN_OPERANDS; i++) {
        nest.of[i].bytes = of[i]->bytes;
        for (int axis = 0; axis < pass->rank && (i != TN_B || b >= 0); axis++)
            nest.of[i].stride[axis] = of[TN_D]->stride[axis] ? of[i]->stride[axis] : 0;
    }
    const int64_t limit =
        tn_max(1, bytes / of[TN_D]->bytes / tn_nest_products(pass, of[TN_A]->term));
    tn_axis_list orders[TN_OPERANDS];
    tn_growth growth = {
        .nest = &nest,
        .orders = orders,
        .group = one_group,
        .group_limit = {limit, 1, 1, 1},
        .operand_limit = {limit, limit, limit},
        .volume_limit = limit,
        .walk = {&c->axes, &none, &none, &none},
        .tile = {tn_min(lanes, limit), 1, 1, 1},
        .lanes_group = TN_G,
        .lanes = lanes,
    };
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        tn_nest_order(&nest, operand, &orders[operand]);
        /* An input that is broadcast is fetched that much less often. */
        const double elements = (double)tn_nest_elements(&nest, operand);
        const double share = elements / (double)tn_nest_elements(&nest, TN_D);
        const bool counts = elements * nest.of[operand].bytes > TN_L1_BYTES || share == 1;
        growth.spans[operand] = counts && orders[operand].count ? 1U << TN_G : 0;
        growth.visit[operand] = 1;
        growth.jump[operand] =
            share / nest.of[operand].bytes *
            (operand == TN_D || !tn_pass_is_far(pass) ? JUMP_BYTES : 2 * JUMP_BYTES);
    }
    tn_grow_block(&growth, c->cuts, c->blocksize);
    for (int axis = 0; axis < nest.rank; axis++) {
        if (of[TN_D]->stride[axis])
            continue;
        c->blocksize[axis] = pass->extent[axis];
        c->cuts[axis] = (tn_cut){c->blocksize[axis], 1, c->blocksize[axis]};
    }
    tn_staged_nest(pass, direct, c->cuts, &c->seen, c->seen_of);
}

static int64_t block_elements(const tn_accesses *c, const tn_strided *operand) {
    int64_t elements = 1;
    for (int axis = 0; axis < c->nest->rank; axis++)
        elements *= operand->stride[axis] ? c->blocksize[axis] : 1;
    return elements;
}

/* The rows lie an odd number of lines apart, so that they do not compete for sets of L1. */
static void lay_out_panel(const tn_accesses *c, const tn_axis_list *along, tn_panel *panel) {
    int64_t *stride = panel->nest.of[1].stride, elements = 1;
    const int64_t line = TN_CACHE_LINE / panel->nest.of->bytes;
    memset(stride, 0, (size_t)c->nest->rank * sizeof *stride);
    tn_axis_list own;
    tn_nest_order(&panel->nest, 0, &own);
    for (int i = 0; i < along->count + own.count; i++) {
        const int axis = i < along->count ? along->axis[i] : own.axis[i - along->count];
        const int64_t blocksize = tn_max(c->cuts[axis].blocksize, c->cuts[axis].last);
        if (i == along->count)
            elements = (tn_ceil_div(elements, line) | 1) * line;
        if (stride[axis] || (blocksize == 1 && i >= along->count))
            continue;
        stride[axis] = elements;
        elements *= blocksize;
    }
    panel->bytes = elements * panel->nest.of->bytes;
}

static double course_cycles(const tn_accesses *c, const tn_course *course) {
    return course->segments * c->target->prices->segment +
           course->series * c->target->prices->series;
}

void tn_choose_panel(const tn_accesses *c, int input, const tn_axis_list *along, tn_panel *panel) {
    tn_nest_start(&panel->nest, c->seen.dtype);
    panel->nest.inputs = 1;
    for (int axis = 0; axis < c->seen.rank; axis++)
        tn_nest_add_axis(&panel->nest, c->seen.extent[axis], 0);
    panel->nest.of[0] = panel->nest.of[1] = c->seen_of[input];
    lay_out_panel(c, along, panel);
    tn_axis_list axes;
    tn_nest_order(&panel->nest, 1, &axes);
    tn_dealing trial = c->dealing;
    trial.nest = &panel->nest;
    trial.lead = 0;
    panel->cycles = INFINITY;
    for (int depth = 1; depth == 1 || tn_may_deal_deeper(&trial); depth++) {
        for (tn_deal_axes(&trial, &axes, depth); tn_next_run_depth(&trial);) {
            const tn_course course = tn_choose_course(&trial);
            const double cycles =
                course.done * (tn_input_reading(&trial, 0).cycles + tn_output_cycles(&trial)) +
                course_cycles(c, &course);
            if (cycles < panel->cycles) {
                panel->cycles = cycles;
                panel->dealing = trial;
            }
        }
    }
    /* Nothing is written while a large input is packed, nor is that read while D is written. */
    if (tn_nest_reach(c->nest, input) > TN_L2_BYTES)
        panel->cycles += panel->nest.of->bytes * c->target->prices->exposed_byte;
    panel->cycles = panel->cycles * (double)block_elements(c, &panel->nest.of[1]) +
                    c->target->prices->pass_block;
}

/* What an input's panel costs, for each element of D. */
typedef struct panel_price {
    double cycles, kept_cycles; /* the latter if the blocks that share it follow each other */
    int64_t bytes;              /* 0 until it is priced */
} panel_price;

static void price_panel(const tn_accesses *c, int input, const tn_axis_list *along,
                        panel_price *price) {
    tn_panel panel;
    tn_choose_panel(c, input, along, &panel);
    const tn_strided *own = &c->nest->of[input];
    double sharing = 1, blocks = 1;
    for (int axis = 0; axis < c->nest->rank; axis++)
        *(own->stride[axis] ? &blocks : &sharing) *= (double)c->cuts[axis].count;
    const double cycles = panel.cycles / (double)block_elements(c, tn_nest_output(c->nest));
    *price = (panel_price){blocks == 1 ? cycles / sharing : cycles, cycles / sharing, panel.bytes};
}

/* One way to run the block. */
typedef struct trial {
    tn_pass_kernel kernel;
    uint32_t panels;
    int kept;
    int64_t panel_bytes;
    double cycles; /* for each element of D */
} trial;

/* Has each input read in place at its cost in `direct`, or at `packed` from a panel. */
static void add_inputs(const tn_accesses *c, const tn_dealing *dealing, const double *direct,
                       double packed, panel_price *prices, trial *t) {
    /* A narrow dtype's kernels have no panels, and a pass has no scratch if memory is short. */
    const int64_t room = c->is_narrow ? 0 : c->target->low_memory ? PANEL_BYTES : INT64_MAX;
    double most_saved = 0;
    for (int i = 0; i < c->nest->inputs; i++) {
        const double uses = (double)tn_nest_products(c->nest, c->nest->of[i].term);
        double cycles = direct[i] * uses;
        if (room && direct[i] > packed * DEAR_ACCESS && !prices[i].bytes)
            price_panel(c, i, &dealing->along, &prices[i]);
        if (direct[i] > packed && prices[i].bytes && t->panel_bytes + prices[i].bytes <= room) {
            const double own = fmin(cycles, prices[i].cycles + packed * uses);
            const double saved = own - prices[i].kept_cycles - packed * uses;
            t->panels |= (uint32_t)(own < cycles) << i;
            t->panel_bytes += own < cycles ? prices[i].bytes : 0;
            t->kept = saved > most_saved ? i : t->kept;
            most_saved = fmax(most_saved, saved);
            cycles = own;
        }
        t->cycles += cycles;
    }
    if (t->kept >= 0 && !(t->panels >> t->kept & 1)) {
        t->panels |= 1U << t->kept;
        t->panel_bytes += prices[t->kept].bytes;
    }
    t->cycles -= most_saved;
}

/* For each vector of D, beside reading and writing. */
static double program_cycles(const tn_accesses *c) {
    double products = 0;
    for (int i = 1; i < c->nest->inputs; i++)
        if (c->nest->of[i].term == c->nest->of[i - 1].term && tn_is_complex(c->nest->dtype))
            products += (double)tn_nest_products(c->nest, c->nest->of[i].term);
    return products * c->target->prices->complex_product;
}

/* Reading D's lines before they are written, unless they bypass the model's caches. */
static double ownership_cycles(const tn_accesses *c, int64_t length) {
    return is_nontemporal(c, TN_PAGE_BYTES, TN_L3_BYTES, 3 * (int64_t)TN_L3_BYTES) &&
                   !is_nontemporal(c, length, 0, 0)
               ? tn_nest_output(c->nest)->bytes * c->target->prices->owned_byte
               : 0;
}

/* Along rows in which every operand is contiguous or constant. */
static trial price_rows(const tn_accesses *c, const tn_dealing *dealing, panel_price *panels) {
    const tn_nest *nest = c->nest;
    const tn_prices *prices = c->target->prices;
    const int64_t lanes = dealing->kernels->lanes;
    trial t = {TN_PASS_ROWS, .kept = -1, .cycles = INFINITY};
    if (tn_lies_along(dealing, nest->inputs) != TN_ADJACENT)
        return t;
    const int64_t length = tn_block_size(&dealing->along, c->blocksize);
    const double vectors =
        (double)(length < lanes ? 1 : tn_ceil_div(length, 2 * lanes) * 2) / (double)length;
    const double masked = prices->masked_read + !tn_is_simple(dealing) * prices->interpreted_read;
    const double load = vectors * (length < lanes ? masked : prices->row_load);
    double direct[TN_PASS_INPUTS] = {0};
    for (int i = 0; i < nest->inputs; i++) {
        const tn_stride_kind lies = tn_lies_along(dealing, i);
        direct[i] = lies == TN_STRIDED    ? INFINITY
                    : lies == TN_CONSTANT ? vectors * prices->broadcast_read
                                          : load;
    }
    t.cycles = load + vectors * program_cycles(c) + ownership_cycles(c, length) +
               prices->row_start / (double)length;
    add_inputs(c, dealing, direct, load, panels, &t);
    return t;
}

static trial price_strips(const tn_accesses *c, const tn_dealing *dealing, panel_price *panels) {
    const int inputs = c->nest->inputs;
    const tn_course course = tn_choose_course(dealing);
    const double vectors = course.done;
    double direct[TN_PASS_INPUTS] = {0};
    for (int i = 0; i < inputs; i++) {
        const tn_reading reading = tn_input_reading(dealing, i);
        const bool is_dear = !tn_is_simple(dealing) && reading.access > TN_CONTIGUOUS;
        direct[i] = vectors * (reading.cycles + is_dear * c->target->prices->interpreted_read);
    }
    trial t = {TN_PASS_STRIPS, .kept = -1,
               .cycles = vectors * tn_output_cycles(dealing) + course_cycles(c, &course) +
                         ownership_cycles(c, 1)};
    add_inputs(c, dealing, direct, vectors * c->target->prices->whole_read, panels, &t);
    t.cycles += vectors * program_cycles(c);
    if (!course.is_in_order && tn_nest_reach(c->nest, inputs) > TN_L2_BYTES)
        t.cycles += tn_nest_output(c->nest)->bytes * c->target->prices->unordered_byte;
    return t;
}

static trial choose_kernel(tn_accesses *c) {
    trial best = {.cycles = INFINITY};
    tn_dealing dealing = c->dealing;
    for (int depth = c->axes.count > 0, is_dealt = !c->is_narrow; depth <= c->axes.count; depth++) {
        panel_price prices[TN_PASS_INPUTS] = {{0}};
        tn_deal_axes(&dealing, &c->axes, depth);
        const bool has_rows = tn_lies_along(&dealing, c->nest->inputs) == TN_ADJACENT;
        if (!has_rows && !is_dealt)
            break;
        do {
            const trial t =
                (dealing.run_depth < 0 ? price_rows : price_strips)(c, &dealing, prices);
            if (t.cycles < best.cycles) {
                best = t;
                c->dealing = dealing;
            }
            /* Where memory sets the pace, it serves plain rows of over two vectors best. */
            const bool is_plain = t.kernel == TN_PASS_ROWS && t.cycles < INFINITY && !t.panels;
            is_dealt &= !is_plain || !tn_pass_is_far(c->nest) ||
                        tn_block_size(&dealing.along, c->blocksize) / 2 <= dealing.kernels->lanes;
        } while (is_dealt && tn_next_run_depth(&dealing));
        is_dealt &= tn_may_deal_deeper(&dealing);
    }
    return best;
}

/* Of starting the blocks, converting the operands and fetching them. */
static double operand_cycles(const tn_accesses *c) {
    double cycles = c->target->prices->pass_block;
    for (int axis = 0; axis < c->nest->rank; axis++)
        cycles *= (double)c->cuts[axis].count;
    for (int i = 0; i <= c->nest->inputs; i++) {
        tn_axis_list order;
        tn_nest_order(c->nest, i, &order);
        const int64_t run = tn_block_run(c->nest, &order, c->blocksize, i) * c->nest->of[i].bytes;
        cycles += tn_fetch_cycles(c->target->prices, tn_nest_bytes(c->nest, i),
                                  tn_nest_reach(c->nest, i), (double)run, false) +
                  tn_staging_cycles(c->nest, c->is_narrow ? ~0U : 0, i, c->target->isa);
    }
    return cycles;
}

static void choose_with(tn_accesses *c, const tn_kernels *kernels, bool is_narrow) {
    const bool is_far = tn_pass_is_far(c->nest) && c->reach > TN_L3_BYTES;
    c->dealing = (tn_dealing){&c->seen,          c->blocksize,        kernels,
                              c->target->prices, c->target->semiring, .is_far = is_far};
    c->is_narrow = is_narrow;
    choose_block(c, (tn_pass_is_far(c->nest) ? FAR_BLOCK_BYTES : BLOCK_BYTES) /
                        tn_ceil_div(c->nest->inputs, TN_INPUTS));
    trial best = {TN_PASS_BYTES, .kept = -1, .cycles = 1};
    if (c->nest->dtype == TN_OPAQUE)
        tn_deal_axes(&c->dealing, &c->axes, c->axes.count > 0);
    else
        best = choose_kernel(c);
    if (best.panel_bytes > TN_PASS_STACK_BYTES) {
        choose_block(c, best.panel_bytes > 3 * (int64_t)BLOCK_BYTES ? BLOCK_BYTES : PANEL_BYTES);
        best = choose_kernel(c);
    }
    c->kernel = best.kernel;
    c->panels = best.panels;
    c->kept = best.kept;
    c->cycles =
        best.cycles * (double)tn_nest_elements(c->nest, c->nest->inputs) + operand_cycles(c);
}

/* The kernels that take every operand in its narrow dtype, or NULL. */
static const tn_kernels *narrow_kernels(const tn_nest *nest, tn_isa isa) {
    const tn_dtype stored = nest->of->stored;
    for (int i = 1; i <= nest->inputs; i++)
        if (nest->of[i].stored != stored)
            return NULL;
    const tn_kernels *narrow = tn_narrow_kernels(tn_isa_shorter(isa), stored, nest->dtype);
    return narrow && narrow->run_program ? narrow : NULL;
}

void tn_choose_accesses(const tn_nest *nest, const tn_target *target, tn_accesses *c) {
    c->nest = nest;
    c->target = target;
    c->reach = 0;
    for (int i = 0; i <= nest->inputs; i++)
        c->reach += tn_nest_reach(nest, i);
    tn_nest_order(nest, nest->inputs, &c->axes);
    const tn_kernels *narrow = narrow_kernels(nest, target->isa);
    if (narrow)
        choose_with(c, narrow, true);
    const double cycles = narrow && c->kernel == TN_PASS_ROWS ? c->cycles : INFINITY;
    choose_with(c,
                tn_kernels_in(target->semiring, target->isa,
                              nest->dtype == TN_OPAQUE ? TN_F32 : nest->dtype),
                false);
    if (cycles < c->cycles)
        choose_with(c, narrow, true);
}
