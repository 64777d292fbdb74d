/* A host built on the frozen header of version 1, which calls every function and sets every field.
 * The frozen header comes first, so its include guard keeps today's out. */
#include "abi/v1/tenon.h"

#include "support/support.h"

#include <dlfcn.h>
#include <string.h>

static const tenon_api *api;
static tenon_session *session;
static int executor_runs;

static void run_in_turn(void *runs, uint64_t count, void (*task)(void *, uint64_t),
                        void *argument) {
    ++*(int *)runs;
    while (count--)
        task(argument, count);
}

static const tenon_executor executor = {sizeof executor, 2, &executor_runs, run_in_turn};

static void load(void) {
    void *library = dlopen(TENON_PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(library, "%s", dlerror());
    api = ((tenon_get_api_fn)dlsym(library, "tenon_get_api"))(TENON_ABI_MAJOR);
    ck_assert(api && api->major == 1 && api->size >= sizeof *api);
    const tenon_session_options options = {sizeof options, 3,      "none", "1M",     "1 GiB",
                                           "auto",         "auto", "0",    &executor};
    ASSERT_OK(api->session_create(&options, &session));
}

static void unload(void) {
    api->session_destroy(session);
}

typedef struct matrix {
    double data[4];
    int64_t shape[2], labels[2];
    DLTensor tensor;
    tenon_operand operand;
} matrix;

static const tenon_operand *start(matrix *m, const char *labels, uint32_t flags) {
    *m = (matrix){.data = {1, 2, 3, 4}, .shape = {2, 2}, .labels = {labels[0], labels[1]}};
    m->tensor = (DLTensor){m->data, {kDLCPU, 0}, 2, FLOAT64, m->shape, NULL, 0};
    m->operand =
        (tenon_operand){sizeof m->operand, flags, &m->tensor, m->labels, m->data, sizeof m->data};
    return &m->operand;
}

static void assert_holds(const double *data, double a, double b, double c, double d) {
    ck_assert_msg(data[0] == a && data[1] == b && data[2] == c && data[3] == d, "%g %g %g %g",
                  data[0], data[1], data[2], data[3]);
}

START_TEST(the_table_holds_the_exported_functions) {
#define SAME(name) ck_assert(api->name == tenon_##name)
    SAME(version);
    SAME(last_error);
    SAME(session_create);
    SAME(session_destroy);
    SAME(session_set_threads);
    SAME(session_query);
    SAME(session_trim);
    SAME(inspect);
    SAME(order_strides);
    SAME(order_check);
    SAME(element);
    SAME(allocate);
    SAME(materialize);
    SAME(copy);
    SAME(axpby);
    SAME(vdot);
    SAME(norm_squared);
    SAME(contract);
    SAME(einsum);
    SAME(plan_contract);
    SAME(plan_einsum);
    SAME(plan_query);
    SAME(plan_run);
    SAME(plan_destroy);
    ck_assert_ptr_nonnull(strchr(api->version(), '.'));
    ck_assert_ptr_null(tenon_get_api(0));
}
END_TEST

START_TEST(a_session_reports_no_more_than_this_header_knows) {
    struct {
        tenon_session_info info;
        uint64_t after;
    } box = {{.size = sizeof box.info}, 7};
    ASSERT_OK(api->session_set_threads(session, 5));
    ASSERT_OK(api->session_trim(session));
    ASSERT_OK(api->session_query(session, &box.info));
    ck_assert(box.info.threads == 5 && box.after == 7 && box.info.size == sizeof box.info);
    ck_assert(box.info.pool_limit == 1 << 20 && box.info.memory_limit == 1 << 30);
    ck_assert_str_eq(box.info.engine, "auto");
}
END_TEST

START_TEST(tensors_are_inspected_allocated_and_copied) {
    matrix x, y;
    tenon_tensor_info info = {.size = sizeof info};
    ASSERT_OK(api->inspect(start(&x, "ij", TENON_READ_ONLY), TENON_READ, &info));
    ck_assert(info.layout == (TENON_ROW_MAJOR | TENON_DENSE) && info.count == 4 &&
              info.bytes == 32 && info.span_begin == 0 && info.span_end == 32 &&
              info.order[0] == 1);
    ck_assert_int_eq(api->inspect(&x.operand, TENON_WRITE, NULL), TENON_ERROR_OUTPUT);
    ck_assert_ptr_nonnull(strstr(api->last_error(), "read-only"));
    int64_t strides[2];
    ASSERT_OK(api->order_strides(2, x.shape, info.order, strides));
    ASSERT_OK(api->order_check(2, x.shape, info.order, INTS(2, 1)));
    ck_assert_int_eq(strides[0], 2);
    void *address = NULL;
    ASSERT_OK(api->element(&x.operand, TENON_READ, FLOAT64, INTS(-1, 0), &address));
    ck_assert_ptr_eq(address, &x.data[2]);
    ck_assert_int_eq(api->element(&x.operand, TENON_READ, FLOAT64, INTS(2, 0), &address),
                     TENON_ERROR_INDEX);

    DLManagedTensor *copy = NULL, *blank = NULL;
    ASSERT_OK(api->materialize(session, &x.operand, &copy, NULL));
    assert_holds(copy->dl_tensor.data, 1, 3, 2, 4);
    ASSERT_OK(api->allocate(session, FLOAT64, 2, x.shape, info.order, &blank));
    start(&y, "ij", 0);
    y.operand = (tenon_operand){.size = sizeof y.operand, .tensor = &blank->dl_tensor};
    ASSERT_OK(api->copy(session, &x.operand, &y.operand, NULL));
    assert_holds(blank->dl_tensor.data, 1, 2, 3, 4);
    copy->deleter(copy);
    blank->deleter(blank);
}
END_TEST

static int32_t read_flag(void *flag) {
    return *(int *)flag;
}

START_TEST(arithmetic_gives_the_same_results) {
    matrix a, b, c, d;
    int stop = 0;
    const tenon_call_options options = {sizeof options, 2, &executor, read_flag, &stop};
    const tenon_operand *inputs[] = {start(&a, "ik", TENON_CONJUGATE), start(&b, "kj", 0),
                                     start(&c, "ji", 0)};
    const tenon_operand *out = start(&d, "ij", 0);
    tenon_scalar dot;
    double norm;
    ASSERT_OK(api->axpby(session, REAL(2), inputs[0], REAL(-1), out, &options));
    ASSERT_OK(api->vdot(session, inputs[0], out, &dot, &options));
    ASSERT_OK(api->norm_squared(session, out, &norm, &options));
    ck_assert(dot.re == 30 && dot.im == 0 && norm == 30);
    ASSERT_OK(
        api->contract(session, REAL(1), inputs[0], inputs[1], REAL(10), inputs[2], out, &options));
    assert_holds(d.data, 17, 40, 35, 62);

    tenon_einsum_spec spec = {sizeof spec, 3, inputs, "ab,bc,cd", (const int32_t[]){1, 2}, 1};
    ASSERT_OK(api->einsum(session, REAL(1), &spec, REAL(0), out, &options));
    assert_holds(d.data, 37, 54, 81, 118);
    stop = 1;
    ck_assert_int_eq(api->einsum(session, REAL(1), &spec, REAL(0), out, &options),
                     TENON_ERROR_CANCELLED);

    tenon_plan *plan = NULL;
    tenon_plan_info info = {.size = sizeof info};
    ASSERT_OK(api->plan_einsum(session, &spec, start(&d, "ij", TENON_ANY_LAYOUT), &plan));
    ASSERT_OK(api->plan_query(plan, &info));
    ck_assert(info.rank == 2 && info.shape[1] == 2 && info.strides[0] * info.strides[1] == 2 &&
              info.flops == 32 && info.path[0] == 1 && *info.engine && *info.description);
    api->plan_destroy(plan);
    ASSERT_OK(api->plan_contract(session, inputs[0], inputs[1], NULL, start(&d, "ij", 0), &plan));
    ASSERT_OK(
        api->plan_run(plan, REAL(1), (const void *[]){a.data, b.data}, REAL(1), d.data, NULL));
    assert_holds(d.data, 8, 12, 18, 26);
    api->plan_destroy(plan);
}
END_TEST

START_TEST(large_work_goes_to_the_hosts_executor) {
    DLManagedTensor *x = NULL;
    ASSERT_OK(api->allocate(session, FLOAT64, 1, INTS(1 << 21), NULL, &x));
    const tenon_operand operand = {.size = sizeof operand, .tensor = &x->dl_tensor};
    ASSERT_OK(api->axpby(session, REAL(0), &operand, REAL(0), &operand, NULL));
    ck_assert_int_gt(executor_runs, 0);
    x->deleter(x);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("a version 1 host");
    TCase *tcase = tcase_create("calls");
    tcase_add_checked_fixture(tcase, load, unload);
    tcase_add_test(tcase, the_table_holds_the_exported_functions);
    tcase_add_test(tcase, a_session_reports_no_more_than_this_header_knows);
    tcase_add_test(tcase, tensors_are_inspected_allocated_and_copied);
    tcase_add_test(tcase, arithmetic_gives_the_same_results);
    tcase_add_test(tcase, large_work_goes_to_the_hosts_executor);
    suite_add_tcase(suite, tcase);
    return suite;
}
