/* Every refusal has its own message, and leaves the output untouched and the session usable. */
#include "session/fixture.h"

#include <stdlib.h>
#include <string.h>

static test_tensor *a, *b, *d;
static tenon_status expected_status;
static const char *expected_text;

static void make_operands(void) {
    a = filled("ik", INTS(2, 3), 1, 0);
    b = filled("kj", INTS(3, 4), 1, 0);
    d = filled("ij", INTS(2, 4), 7, 1);
}

static void check_aftermath(void) {
    ASSERT_FILLED(d, 7, 1);
    make_operands();
    ASSERT_OK(multiply(a, b, d, NULL));
    ASSERT_FILLED(d, 3, 0);
}

static void expect(tenon_status status, const char *text) {
    expected_status = status;
    expected_text = text;
}

static void *address(uintptr_t value) {
    void *pointer;
    memcpy(&pointer, &value, sizeof pointer);
    return pointer;
}

enum { DAMAGES = 26 };

/* Breaks a matrix in one of DAMAGES ways, which neither an input nor an output may be. */
static void damage(test_tensor *t, int way) {
    const int64_t huge = INT64_C(1) << 61;
    tenon_status argument = TENON_ERROR_ARGUMENT;
    switch (way) {
    case 0:
        t->dl.shape = NULL;
        expect(argument, "the shape is NULL");
        break;
    case 1:
        t->dl.ndim = -1;
        expect(argument, "the rank, -1, is negative");
        break;
    case 2:
        t->dl.ndim = 65;
        expect(argument, "the rank, 65, is over the limit");
        break;
    case 3:
        t->shape[1] = -4;
        expect(argument, "axis 1 has the negative extent -4");
        break;
    case 4:
        t->shape[0] = huge;
        expect(argument, "the element count overflows at axis 1");
        break;
    case 5:
        t->shape[0] = huge / 4;
        expect(argument, "the byte size of");
        break;
    case 6:
        t->strides[0] = huge;
        expect(argument, "the stride span overflows at axis 0");
        break;
    case 7:
        t->strides[1] = INT64_MIN;
        expect(argument, "the stride span overflows at axis 1");
        break;
    case 8:
        t->dl.byte_offset = UINT64_MAX - 7;
        expect(argument, "the address overflows: byte_offset");
        break;
    case 9:
        t->dl.data = address(UINTPTR_MAX - 7);
        expect(argument, "the address overflows: the view");
        break;
    case 10:
        t->strides[0] = -huge / 32;
        expect(argument, "the address overflows: the view");
        break;
    case 11:
        t->dl.data = NULL;
        t->dl.byte_offset = 64;
        expect(argument, "the data is NULL");
        break;
    case 12:
        t->dl.byte_offset = 4;
        expect(argument, "is misaligned: float64 needs a multiple of 8");
        break;
    case 13:
        t->dl.device.device_type = kDLCUDA;
        expect(TENON_ERROR_UNSUPPORTED, "device type 2");
        break;
    case 14:
        t->dl.dtype.code = kDLOpaqueHandle;
        expect(TENON_ERROR_DTYPE, "handle64 is not supported");
        break;
    case 15:
        t->dl.dtype.bits = 8;
        expect(TENON_ERROR_DTYPE, "float8 is not supported");
        break;
    case 16:
        t->dl.dtype.bits = 0;
        expect(TENON_ERROR_DTYPE, "0 bits");
        break;
    case 17:
        t->dl.dtype.lanes = 4;
        expect(TENON_ERROR_DTYPE, "4 lanes");
        break;
    case 18:
        t->operand.storage = t->span;
        t->operand.storage_bytes = t->span_bytes - 1;
        expect(argument, "outside its storage: it lies in bytes 0 to");
        break;
    case 19:
        t->operand.storage = t->span + 8;
        t->operand.storage_bytes = UINT64_MAX;
        expect(argument, "outside its storage: it lies in bytes -8 to");
        break;
    case 20:
        t->operand.flags = 16;
        expect(TENON_ERROR_UNSUPPORTED, "unknown flags 0x10");
        break;
    case 21:
        t->operand.flags = TENON_ANY_LAYOUT;
        expect(argument, "TENON_ANY_LAYOUT");
        break;
    case 22:
        t->operand.size = 0;
        expect(argument, "tenon_operand.size is 0");
        break;
    case 23:
        t->operand.size = UINT32_MAX;
        expect(argument, "tenon_operand.size is 4294967295");
        break;
    case 24:
        t->operand.tensor = NULL;
        expect(argument, "the tensor is NULL");
        break;
    default:
        t->operand.labels = NULL;
        expect(argument, "the labels are NULL");
        break;
    }
}

/* The plan is in the cache by then: a hit must refuse all that a miss does. */
START_TEST(a_damaged_operand_is_refused_by_name) {
    static const char *const prefixes[] = {"contract: b: ", "contract: d: "};
    int target = _i / DAMAGES;
    ASSERT_OK(multiply(a, b, filled("ij", INTS(2, 4), 0, 0), NULL));
    test_tensor *t = target ? d : b, whole = *t;
    damage(t, _i % DAMAGES);
    ASSERT_REFUSED(multiply(a, b, d, NULL), expected_status, expected_text);
    ck_assert_ptr_eq(strstr(tenon_last_error(), prefixes[target]), tenon_last_error());
    *t = whole;
}
END_TEST

START_TEST(an_output_must_be_writable_plain_and_free_of_overlap) {
    d->operand.flags = TENON_READ_ONLY;
    ASSERT_REFUSED(multiply(a, b, d, NULL), TENON_ERROR_OUTPUT, "d: it is read-only");
    d->operand.flags = TENON_CONJUGATE;
    ASSERT_REFUSED(multiply(a, b, d, NULL), TENON_ERROR_ARGUMENT, "d: TENON_CONJUGATE");
    d->operand.flags = 0;
    ASSERT_REFUSED(multiply(a, b, over(d->dl.data, "ij", d->shape, INTS(0, 1)), NULL),
                   TENON_ERROR_OUTPUT, "axis 0, of extent 2 and stride 0, may address an element");
    ASSERT_REFUSED(multiply(a, b, over(d->dl.data, "ij", d->shape, INTS(3, 1)), NULL),
                   TENON_ERROR_OUTPUT, "axis 0, of extent 2 and stride 3");
}
END_TEST

START_TEST(a_cached_plan_with_an_open_layout_does_not_serve_a_call) {
    tenon_plan *plan = NULL;
    d->operand.flags = TENON_ANY_LAYOUT;
    ASSERT_OK(tenon_plan_contract(session, &a->operand, &b->operand, NULL, &d->operand, &plan));
    tenon_plan_destroy(plan);
    ASSERT_REFUSED(multiply(a, b, d, NULL), TENON_ERROR_ARGUMENT, "only for the output of a plan");
    const tenon_einsum_spec *spec = SPEC("ik,kj", &a->operand, &b->operand);
    ASSERT_OK(tenon_plan_einsum(session, spec, NULL, &plan));
    tenon_plan_destroy(plan);
    ASSERT_REFUSED(tenon_einsum(session, REAL(1), spec, REAL(0), NULL, NULL), TENON_ERROR_ARGUMENT,
                   "out: the tenon_operand is NULL");
}
END_TEST

START_TEST(labels_must_agree) {
    ASSERT_REFUSED(multiply(a, filled("kj", INTS(1, 4), 1, 0), d, NULL), TENON_ERROR_SHAPE,
                   "b: axis 0 has extent 1, but its label 107 ('k') has extent 3 at axis 1 of a");
    ASSERT_REFUSED(multiply(filled("ik", INTS(5, 3), 1, 0), b, d, NULL), TENON_ERROR_SHAPE,
                   "d: axis 0 has extent 2, but its label 105 ('i') has extent 5 at axis 0 of a");
    ASSERT_REFUSED(multiply(a, b, over(d->dl.data, "ii", INTS(2, 2), NULL), NULL),
                   TENON_ERROR_ARGUMENT, "d: the label 105 ('i') is repeated, at axes 0 and 1");
    ASSERT_REFUSED(tenon_contract(session, REAL(1), &a->operand, NULL, REAL(1), &b->operand,
                                  &d->operand, NULL),
                   TENON_ERROR_ARGUMENT, "c: axis 0 has the label 107 ('k'), which d lacks");
    ASSERT_REFUSED(einsum(SPEC("ik,jk", &a->operand, &b->operand), d), TENON_ERROR_SHAPE,
                   "einsum: input 1: axis 1 has extent 4, but its label 'k' has extent 3");
    ASSERT_REFUSED(einsum(SPEC("kk,ij", &filled("kk", INTS(1, 3), 1, 0)->operand, &d->operand), d),
                   TENON_ERROR_SHAPE,
                   "input 0: axis 1 has extent 3, but its label 'k' has extent 1");
    ASSERT_REFUSED(einsum(SPEC("ij->i", &a->operand), d), TENON_ERROR_SHAPE,
                   "out: the rank is 2, but the subscripts give 1");
}
END_TEST

START_TEST(elementwise_calls_need_equal_shapes) {
    tenon_scalar dot = {5, 5};
    ASSERT_REFUSED(assign(a, d), TENON_ERROR_SHAPE,
                   "axpby: y: axis 1 has extent 4, but that of x is 3");
    ASSERT_REFUSED(tenon_copy(session, &filled("i", INTS(8), 1, 0)->operand, &d->operand, NULL),
                   TENON_ERROR_SHAPE, "copy: y: the rank is 2, but that of x is 1");
    ASSERT_REFUSED(tenon_vdot(session, &a->operand, &b->operand, &dot, NULL), TENON_ERROR_SHAPE,
                   "vdot: y: axis 0");
    ck_assert(dot.re == 5 && dot.im == 5);
}
END_TEST

START_TEST(a_real_output_takes_nothing_complex) {
    test_tensor *z = keep(test_tensor_new(COMPLEX64, "ij", d->shape, NULL));
    ASSERT_REFUSED(tenon_copy(session, &z->operand, &d->operand, NULL), TENON_ERROR_DTYPE,
                   "complex64, which cannot be converted to y's float64");
    ASSERT_REFUSED(
        tenon_axpby(session, REAL(1), &d->operand, (tenon_scalar){0, 2}, &d->operand, NULL),
        TENON_ERROR_ARGUMENT, "beta has the imaginary part 2");
}
END_TEST

START_TEST(too_many_products_are_refused) {
    const int64_t *extent = INTS(INT64_C(1) << 31);
    ASSERT_REFUSED(multiply(over(a->dl.data, "p", extent, INTS(0)),
                            over(b->dl.data, "q", extent, INTS(0)), d, NULL),
                   TENON_ERROR_SHAPE, "the product of all extents overflows");
}
END_TEST

START_TEST(einsum_has_limits) {
    tenon_einsum_spec *spec = SPEC("ik,kj,ij->ij", &a->operand, &b->operand, &d->operand);
    spec->subscripts = "ik,kj,i?";
    ASSERT_REFUSED(einsum(spec, d), TENON_ERROR_ARGUMENT, "einsum: subscripts, position 7");
    char *text = test_allocate(TENON_MAX_SUBSCRIPT_BYTES + 2, 1);
    spec->subscripts = memset(text, ' ', TENON_MAX_SUBSCRIPT_BYTES + 1);
    ASSERT_REFUSED(einsum(spec, d), TENON_ERROR_ARGUMENT, "longer than the limit");
    free(text);
    spec->count = 32769;
    ASSERT_REFUSED(einsum(spec, d), TENON_ERROR_ARGUMENT, "count of inputs is 32769");
    spec->count = 0;
    ASSERT_REFUSED(einsum(spec, d), TENON_ERROR_ARGUMENT, "count of inputs is 0");
}
END_TEST

START_TEST(options_are_checked) {
    tenon_executor executor = {.size = sizeof executor};
    struct {
        tenon_call_options options;
        int64_t tail;
    } larger = {{.size = sizeof larger}, 0};
    ASSERT_OK(multiply(a, b, filled("ij", d->shape, 0, 0), &larger.options));
    larger.tail = 1;
    ASSERT_REFUSED(multiply(a, b, d, &larger.options), TENON_ERROR_UNSUPPORTED,
                   "of the tenon_call_options is set");
    tenon_call_options options = {.size = sizeof options, .max_threads = -1};
    ASSERT_REFUSED(multiply(a, b, d, &options), TENON_ERROR_ARGUMENT, "max_threads, -1,");
    options = (tenon_call_options){.size = sizeof options, .executor = &executor};
    ASSERT_REFUSED(multiply(a, b, d, &options), TENON_ERROR_ARGUMENT, "executor's run is NULL");
}
END_TEST

static int32_t answer(void *context) {
    return *(const int32_t *)context;
}

START_TEST(a_call_ends_if_its_cancel_callback_says_so) {
    int32_t stop = 0;
    tenon_call_options options = {
        .size = sizeof options, .cancel = answer, .cancel_context = &stop};
    ASSERT_OK(multiply(a, b, filled("ij", d->shape, 0, 0), &options));
    stop = 1;
    ASSERT_REFUSED(multiply(a, b, d, &options), TENON_ERROR_CANCELLED, "contract: cancelled");
}
END_TEST

START_TEST(null_handles_and_results_are_refused) {
    const tenon_operand *x = &d->operand;
    const tenon_status bad = TENON_ERROR_ARGUMENT;
    ASSERT_REFUSED(tenon_axpby(NULL, REAL(1), x, REAL(1), x, NULL), bad, "session is NULL");
    ASSERT_REFUSED(tenon_copy(session, NULL, x, NULL), bad, "x: the tenon_operand is NULL");
    ASSERT_REFUSED(tenon_vdot(session, x, x, NULL, NULL), bad, "result's pointer is NULL");
    ASSERT_REFUSED(tenon_materialize(session, x, NULL, NULL), bad, "for the tensor is NULL");
    ASSERT_REFUSED(tenon_plan_contract(session, x, NULL, NULL, x, NULL), bad, "the plan is NULL");
    ASSERT_REFUSED(einsum(NULL, d), bad, "tenon_einsum_spec is NULL");
    ASSERT_REFUSED(tenon_plan_run(NULL, REAL(1), NULL, REAL(1), NULL, NULL), bad, "plan is NULL");
    ASSERT_REFUSED(tenon_plan_query(NULL, NULL), bad, "plan is NULL");
    ASSERT_REFUSED(tenon_session_query(session, NULL), bad, "tenon_session_info is NULL");
    ASSERT_REFUSED(tenon_session_trim(NULL), bad, "session is NULL");
    ASSERT_REFUSED(tenon_session_create(NULL, NULL), bad, "session is NULL");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("refusals");
    TCase *all = case_with_session(suite);
    tcase_add_checked_fixture(all, make_operands, check_aftermath);
    tcase_add_loop_test(all, a_damaged_operand_is_refused_by_name, 0, 2 * DAMAGES);
    tcase_add_test(all, an_output_must_be_writable_plain_and_free_of_overlap);
    tcase_add_test(all, a_cached_plan_with_an_open_layout_does_not_serve_a_call);
    tcase_add_test(all, labels_must_agree);
    tcase_add_test(all, elementwise_calls_need_equal_shapes);
    tcase_add_test(all, a_real_output_takes_nothing_complex);
    tcase_add_test(all, too_many_products_are_refused);
    tcase_add_test(all, einsum_has_limits);
    tcase_add_test(all, options_are_checked);
    tcase_add_test(all, a_call_ends_if_its_cancel_callback_says_so);
    tcase_add_test(all, null_handles_and_results_are_refused);
    return suite;
}
