/* The search for orders and slices, through the public calls. */
#include "session/fixture.h"
#include "support/executors.h"

#include <math.h>

enum { MOST_TENSORS = 64, RANK = 3 };

typedef struct graph {
    int64_t labels[MOST_TENSORS][RANK], shapes[MOST_TENSORS][RANK];
    DLTensor tensors[MOST_TENSORS];
    tenon_operand operands[MOST_TENSORS];
    const tenon_operand *inputs[MOST_TENSORS];
    tenon_einsum_spec spec;
} graph;

/* Each tensor has three labels, and each label is on two axes, at random. */
static void draw_graph(uint64_t seed, int count, int64_t least, int64_t most, graph *g) {
    test_rng rng = {seed};
    int ends[RANK * MOST_TENSORS];
    int64_t extent = 0;
    test_shuffle(&rng, RANK * count, ends);
    for (int i = 0; i < RANK * count; i++) {
        extent = i % 2 ? extent : test_between(&rng, least, most);
        g->labels[ends[i] / RANK][ends[i] % RANK] = i / 2;
        g->shapes[ends[i] / RANK][ends[i] % RANK] = extent;
    }
    for (int i = 0; i < count; i++) {
        g->tensors[i] = (DLTensor){NULL, {kDLCPU, 0}, RANK, FLOAT64, g->shapes[i], NULL, 0};
        g->operands[i] = (tenon_operand){
            .size = sizeof(tenon_operand), .tensor = &g->tensors[i], .labels = g->labels[i]};
        g->inputs[i] = &g->operands[i];
    }
    g->spec = (tenon_einsum_spec){.size = sizeof g->spec, .count = count, .inputs = g->inputs};
}

static tenon_status plan_graph(const graph *g, const tenon_call_options *options,
                               tenon_plan **plan) {
    const DLTensor scalar = {NULL, {kDLCPU, 0}, 0, FLOAT64, NULL, NULL, 0};
    const tenon_operand out = {.size = sizeof out, .tensor = &scalar};
    ASSERT_OK(tenon_session_trim(session));
    return tenon_plan_einsum_with(session, &g->spec, &out, plan, options);
}

/* The product of the extents of the labels that lie between `some` tensors and the others. */
static double size_of(const graph *g, unsigned some) {
    double size = 1;
    for (int i = 0; i < g->spec.count; i++)
        for (int axis = 0; some >> i & 1 && axis < RANK; axis++)
            for (int j = 0; j < RANK * g->spec.count; j++)
                if (!(some >> j / RANK & 1) && g->labels[i][axis] == g->labels[j / RANK][j % RANK])
                    size *= (double)g->shapes[i][axis];
    return size;
}

/* Over all orders. The multiply-adds of a step are the root of its three sizes' product. */
static double least_cost(const graph *g) {
    static double sizes[1 << 10], costs[1 << 10];
    for (unsigned all = 1; all < 1U << g->spec.count; all++) {
        sizes[all] = size_of(g, all);
        costs[all] = all & (all - 1) ? INFINITY : 0;
        for (unsigned x = (all - 1) & all; x; x = (x - 1) & all)
            costs[all] = fmin(costs[all], costs[x] + costs[all ^ x] + 16 * sizes[all] +
                                              sqrt(sizes[x] * sizes[all ^ x] * sizes[all]));
    }
    return costs[(1U << g->spec.count) - 1];
}

START_TEST(small_networks_get_the_least_cost) {
    for (int round = 0; round < test_rounds(8); round++) {
        graph g;
        tenon_plan *plan = NULL;
        draw_graph(test_seed(_i, round), 4 + 2 * _i, 2, 9, &g);
        g.spec.effort = g.spec.count > 6 ? TENON_EFFORT_HIGH : TENON_EFFORT_QUICK;
        ASSERT_OK(plan_graph(&g, NULL, &plan));
        const tenon_plan_info info = test_plan_info(plan);
        double sum = 0;
        for (int i = 0; i < g.spec.count - 1; i++)
            sum += info.steps[i].cost;
        ck_assert_double_eq(info.cost, least_cost(&g));
        ck_assert_double_eq(info.cost, sum);
        tenon_plan_destroy(plan);
    }
}
END_TEST

START_TEST(the_order_and_the_slices_are_the_same_on_any_threads) {
    graph g;
    tenon_plan *first = NULL, *plan = NULL;
    draw_graph(7, MOST_TENSORS, 5, 7, &g);
    g.spec.effort = TENON_EFFORT_QUICK;
    g.spec.max_elements = 200000;
    reopen_session((tenon_session_options){.threads = 1});
    ASSERT_OK(plan_graph(&g, NULL, &first));
    const tenon_plan_info expected = test_plan_info(first);
    ck_assert_int_gt(expected.slice_count, 0);
    test_shuffler host;
    test_shuffler_start(&host, 1);
    reopen_session((tenon_session_options){.threads = test_budgets[_i]});
    ASSERT_OK(plan_graph(&g, _i % 2 ? &host.options : NULL, &plan));
    const tenon_plan_info info = test_plan_info(plan);
    ck_assert(_i % 2 == 0 || host.most_tasks > 1);
    ck_assert_mem_eq(info.path, expected.path, sizeof(int32_t[MOST_TENSORS - 1][2]));
    ck_assert_int_eq(info.slice_count, expected.slice_count);
    ck_assert_mem_eq(info.slices, expected.slices, (size_t)info.slice_count * sizeof *info.slices);
    tenon_plan_destroy(plan);
    tenon_plan_destroy(first);
}
END_TEST

typedef struct watcher {
    int asked, stop_at;
    int ended[3];
    tenon_stage stage;
    double fraction;
    int between; /* reports of a fraction above 0 and below 1 */
} watcher;

static int32_t answer(void *context) {
    watcher *w = context;
    return ++w->asked == w->stop_at;
}

static void note(void *context, tenon_stage stage, double fraction) {
    watcher *w = context;
    ck_assert(stage == w->stage || w->fraction == 0);
    ck_assert(fraction >= w->fraction && fraction <= 1);
    w->stage = stage;
    w->ended[stage] += fraction == 1;
    w->between += fraction > 0 && fraction < 1;
    w->fraction = fraction == 1 ? 0 : fraction;
}

static tenon_call_options watching(watcher *w) {
    return (tenon_call_options){.size = sizeof(tenon_call_options),
                                .cancel = answer,
                                .cancel_context = w,
                                .progress = note,
                                .progress_context = w};
}

START_TEST(a_search_reports_its_stages_and_stops_whenever_it_is_told) {
    graph g;
    tenon_plan *plan = NULL;
    draw_graph(7, MOST_TENSORS, 5, 7, &g);
    g.spec.effort = TENON_EFFORT_QUICK;
    g.spec.max_elements = 200000;
    for (int stop_at = 1;; stop_at++) {
        watcher w = {.stop_at = stop_at};
        const tenon_call_options options = watching(&w);
        const tenon_status status = plan_graph(&g, &options, &plan);
        if (w.asked < stop_at) {
            ASSERT_OK(status);
            ck_assert(stop_at > 3 && w.between > 2);
            ck_assert(w.ended[TENON_STAGE_SEARCH] == 1 && w.ended[TENON_STAGE_SLICE] == 1);
            break;
        }
        ASSERT_REFUSED(status, TENON_ERROR_CANCELLED, "cancelled");
        ck_assert(w.asked == stop_at && !plan);
    }
    tenon_plan_destroy(plan);
}
END_TEST

/* ab,bc,cd,de->ae in a given order, with a slice of each kind of label. */
static tenon_einsum_spec sliced_chain(const tenon_operand *const *inputs) {
    static const int32_t path[] = {0, 1, 0, 2, 0, 1};
    static const tenon_slice slices[] = {{0, 0, 16}, {3, 0, 7}};
    return (tenon_einsum_spec){.size = sizeof(tenon_einsum_spec),
                               .count = 4,
                               .inputs = inputs,
                               .subscripts = "ab,bc,cd,de",
                               .path = path,
                               .path_steps = 3,
                               .slices = slices,
                               .slice_count = COUNT(slices)};
}

START_TEST(a_sliced_call_can_be_cancelled_to_its_last_step) {
    const tenon_operand *x = &filled("ij", INTS(40, 40), 1, 0)->operand;
    const tenon_einsum_spec spec = sliced_chain((const tenon_operand *[]){x, x, x, x});
    test_tensor *out = filled("ij", INTS(40, 40), 7, 0);
    watcher w = {0};
    const tenon_call_options options = watching(&w);
    ASSERT_OK(tenon_einsum(session, REAL(1), &spec, REAL(1), &out->operand, &options));
    ASSERT_FILLED(out, 64007, 0);
    ck_assert(w.asked > 30 && w.between > 30 && w.ended[TENON_STAGE_CONTRACT] == 1);
    w = (watcher){.stop_at = w.asked};
    ASSERT_REFUSED(tenon_einsum(session, REAL(1), &spec, REAL(1), &out->operand, &options),
                   TENON_ERROR_CANCELLED, "cancelled");
    ASSERT_FILLED(out, 64007, 0);
}
END_TEST

/* The limit is too low to gather the output by choice. */
START_TEST(loops_write_a_large_output_in_place_unless_it_is_an_input) {
    enum { SIDE = 150 };
    test_tensor *inputs[4], *out = filled("ij", INTS(SIDE, SIDE), 7, 0);
    const tenon_operand *operands[4];
    for (int i = 0; i < 4; i++)
        operands[i] = &(inputs[i] = filled("ij", INTS(SIDE, SIDE), 1, 0))->operand;
    const tenon_einsum_spec spec = sliced_chain(operands);
    reopen_session((tenon_session_options){.threads = 1, .memory_limit = "1M"});
    ASSERT_OK(tenon_einsum(session, REAL(2), &spec, REAL(3), &out->operand, NULL));
    ASSERT_FILLED(out, 2 * SIDE * SIDE * SIDE + 21, 0);
    ck_assert_uint_lt(test_session_info(session).bytes_peak, out->span_bytes);
    ASSERT_OK(tenon_einsum(session, REAL(2), &spec, REAL(3), operands[_i], NULL));
    ASSERT_FILLED(inputs[_i], 2 * SIDE * SIDE * SIDE + 3, 0);
}
END_TEST

START_TEST(work_that_no_sliced_label_touches_is_done_once) {
    const tenon_operand *x = &over(NULL, "ij", INTS(40, 40), NULL)->operand;
    tenon_einsum_spec spec = sliced_chain((const tenon_operand *[]){x, x, x, x});
    spec.slices = &(tenon_slice){3, 1, 1};
    spec.slice_count = 1;
    tenon_plan *plan = NULL;
    ASSERT_OK(tenon_plan_einsum(session, &spec, NULL, &plan));
    const tenon_plan_info info = test_plan_info(plan);
    ck_assert_double_eq(info.cost, 3 * 40 * 40 * (40 + 16));
    ck_assert_double_lt(info.flops, 2 * 3 * 40 * 40 * 41);
    ck_assert(info.slice_count == 1 && info.steps[2].elements == 40);
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(a_given_order_that_does_not_fit_is_sliced) {
    const tenon_operand *x = &filled("ij", INTS(32, 32), 1, 0)->operand;
    tenon_einsum_spec *spec = SPEC("ab,bc,cd,de", x, x, x, x);
    test_tensor *out = filled("ij", INTS(32, 32), 7, 0);
    spec->path = (const int32_t[]){0, 2, 0, 2}; /* an outer product of 8 MiB first */
    spec->path_steps = 2;
    reopen_session((tenon_session_options){.memory_limit = "1M"});
    ASSERT_OK(einsum(spec, out));
    ASSERT_FILLED(out, 32 * 32 * 32, 0);
}
END_TEST

START_TEST(a_network_too_large_to_run_tells_its_order_and_needs) {
    graph g;
    tenon_plan *plan = NULL;
    draw_graph(7, MOST_TENSORS, 100, 100, &g);
    g.spec.effort = TENON_EFFORT_QUICK;
    ASSERT_REFUSED(plan_graph(&g, NULL, &plan), TENON_ERROR_MEMORY, "the network needs");
    g.spec.flags = TENON_ORDER_ONLY;
    ASSERT_OK(plan_graph(&g, NULL, &plan));
    const tenon_plan_info info = test_plan_info(plan);
    ck_assert(info.peak_bytes > 1e18 && info.cost > info.peak_bytes && info.flops > 1e18);
    double data = 0;
    const void *inputs[MOST_TENSORS];
    for (int i = 0; i < MOST_TENSORS; i++)
        inputs[i] = &data;
    ASSERT_REFUSED(tenon_plan_run(plan, REAL(1), inputs, REAL(0), &data, NULL),
                   TENON_ERROR_ARGUMENT, "cannot run");
    tenon_plan_destroy(plan);
}
END_TEST

START_TEST(bad_options_are_refused_with_their_cause) {
    const struct {
        tenon_einsum_spec spec;
        const char *cause;
    } cases[] = {
        {{.effort = 3}, "the effort is 3"},
        {{.slice_count = 49}, "the count of slices is 49"},
        {{.slice_count = 1}, "the list of slices is NULL"},
        {{.slice_count = 1, .slices = &(tenon_slice){4, 0, 1}}, "slice 0 names input 4"},
        {{.slice_count = 1, .slices = &(tenon_slice){1, 2, 1}}, "axis 2 of input 1"},
        {{.slice_count = 1, .slices = &(tenon_slice){1, 1, 0}}, "the block 0"},
        {{.slice_count = 2, .slices = (tenon_slice[]){{0, 1, 1}, {1, 0, 2}}},
         "'b' is sliced twice"},
        {{.slice_count = 4, .slices = (tenon_slice[]){{0, 0, 2}, {1, 0, 2}, {2, 0, 2}, {3, 0, 2}}},
         "4 slices have a block that does not divide"}};
    const tenon_operand *x = &filled("ij", INTS(5, 5), 1, 0)->operand, *inputs[] = {x, x, x, x};
    test_tensor *out = filled("ij", INTS(5, 5), 7, 0);
    for (int i = 0; i < COUNT(cases); i++) {
        tenon_einsum_spec spec = cases[i].spec;
        spec.size = sizeof spec;
        spec.count = COUNT(inputs);
        spec.inputs = inputs;
        spec.subscripts = "ab,bc,cd,de";
        ASSERT_REFUSED(einsum(&spec, out), TENON_ERROR_ARGUMENT, cases[i].cause);
    }
    tenon_einsum_spec *spec = SPEC("ab,bc", x, x);
    spec->flags = 2;
    ASSERT_REFUSED(einsum(spec, out), TENON_ERROR_UNSUPPORTED, "unknown flags 0x2");
    ASSERT_FILLED(out, 7, 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("orders");
    TCase *all = case_with_session(suite);
    tcase_set_timeout(all, 60);
    tcase_add_loop_test(all, small_networks_get_the_least_cost, 0, 4);
    tcase_add_loop_test(all, the_order_and_the_slices_are_the_same_on_any_threads, 0, TEST_BUDGETS);
    tcase_add_test(all, a_search_reports_its_stages_and_stops_whenever_it_is_told);
    tcase_add_test(all, a_sliced_call_can_be_cancelled_to_its_last_step);
    tcase_add_loop_test(all, loops_write_a_large_output_in_place_unless_it_is_an_input, 0, 4);
    tcase_add_test(all, work_that_no_sliced_label_touches_is_done_once);
    tcase_add_test(all, a_given_order_that_does_not_fit_is_sliced);
    tcase_add_test(all, a_network_too_large_to_run_tells_its_order_and_needs);
    tcase_add_test(all, bad_options_are_refused_with_their_cause);
    return suite;
}
