/* What every C test shares: Check, tensors between guard pages, sessions and status assertions. */
#ifndef TENON_TESTS_SUPPORT_H
#define TENON_TESTS_SUPPORT_H

#include "tenon.h"

#include <check.h>
#include <stdbool.h>
#include <stddef.h>

/* Each test file defines this. */
Suite *test_suite(void);

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define INTS(...) ((const int64_t[]){__VA_ARGS__})
#define REAL(value) ((tenon_scalar){(value), 0})

#define FLOAT32 ((DLDataType){kDLFloat, 32, 1})
#define FLOAT64 ((DLDataType){kDLFloat, 64, 1})
#define COMPLEX64 ((DLDataType){kDLComplex, 64, 1})
#define COMPLEX128 ((DLDataType){kDLComplex, 128, 1})

enum { TEST_DTYPES = 4 };
extern const DLDataType test_dtypes[TEST_DTYPES]; /* the four above */

/* The bytes of a real element, or of half a complex one. */
size_t test_part_bytes(DLDataType dtype);

/* AddressSanitizer's allocator can hang in a child that was forked while other threads ran. */
#ifdef TEST_ADDRESS_SANITIZER
enum { TEST_FORKS_AMID_THREADS = false };
#else
enum { TEST_FORKS_AMID_THREADS = true };
#endif

/* ---- Assertions ---- */

#define ASSERT_OK(call) test_assert_status((call), TENON_OK, "", __FILE__, __LINE__)

/* The call fails with `status`, and its message contains `text`. */
#define ASSERT_REFUSED(call, status, text)                                                         \
    test_assert_status((call), (status), (text), __FILE__, __LINE__)

void test_assert_status(tenon_status actual, tenon_status expected, const char *text,
                        const char *file, int line);

/* Zeroed memory, never NULL, for free(). */
void *test_allocate(size_t count, size_t bytes);

/* ---- Sessions ---- */

enum { TEST_ENGINES = 7 };
extern const char *const test_engines[TEST_ENGINES]; /* "auto" first */

/* A session with this budget, ISA and engine; 0 and NULL select the defaults. */
tenon_session *test_session(int threads, const char *isa, const char *engine);
tenon_session_info test_session_info(tenon_session *session);
tenon_plan_info test_plan_info(const tenon_plan *plan);

/* Whether a session can be made with this ISA, on this CPU. */
bool test_isa_usable(const char *isa);

/* A session for each usable ISA, times each of the settings that `vary` names. Otherwise the engine
 * is "auto" and the budget 2. TENON_TEST_ISA narrows them to one ISA. */
enum { TEST_EACH_ISA = 0, TEST_EACH_ENGINE = 1, TEST_EACH_BUDGET = 2 /* 1, 2 and 5 */ };
typedef struct test_sessions {
    int count;
    tenon_session *at[4 * TEST_ENGINES * 3];
} test_sessions;
test_sessions test_sessions_new(int vary);
void test_sessions_free(test_sessions *sessions);

/* ---- Tensors ---- */

/* A tensor that owns its descriptors and memory. Pass `&t->operand` to Tenon. A test may change
 * `dl`, `operand` and the arrays in place. */
typedef struct test_tensor {
    tenon_operand operand;
    DLTensor dl;
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], labels[TENON_MAX_RANK];
    unsigned char *memory; /* the writable bytes between the two guard pages */
    size_t memory_bytes;
    unsigned char *span; /* from its lowest element to the end of its highest */
    size_t span_bytes;
} test_tensor;

/* A tensor of zeros with an axis for each character of `labels`. NULL strides mean row-major. Its
 * highest element ends where a guard page begins. An empty one has NULL data. */
test_tensor *test_tensor_new(DLDataType dtype, const char *labels, const int64_t *shape,
                             const int64_t *strides);

/* The same with labels 0, 1, ..., and with `margin` bytes between its elements and the guard page
 * at their low or high end. */
test_tensor *test_tensor_place(DLDataType dtype, int rank, const int64_t *shape,
                               const int64_t *strides, bool low, size_t margin);

/* The descriptors alone, with NULL data: enough for a plan, or to point at other memory. */
test_tensor *test_tensor_describe(DLDataType dtype, const char *labels, const int64_t *shape,
                                  const int64_t *strides);

void test_tensor_free(test_tensor *t); /* NULL is ignored */

int64_t test_count(const test_tensor *t);

/* Elements are numbered in row-major order, whatever the strides. */
void *test_address(const test_tensor *t, int64_t element);

/* For the four arithmetic dtypes. A real tensor has no imaginary part to set. */
tenon_scalar test_load(DLDataType dtype, const void *address);
void test_store(DLDataType dtype, void *address, tenon_scalar value);
tenon_scalar test_get(const test_tensor *t, int64_t element);
void test_set(test_tensor *t, int64_t element, tenon_scalar value);

/* Element i becomes first + i*step: (1, 0) gives ones and (0, 1) counts up. */
void test_fill(test_tensor *t, double first, double step);

/* Fails unless element i is first + i*step. */
#define ASSERT_FILLED(t, first, step) test_assert_filled((t), (first), (step), __FILE__, __LINE__)
void test_assert_filled(const test_tensor *t, double first, double step, const char *file,
                        int line);

#endif
