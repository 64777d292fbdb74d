/* A host that loads Tenon at run time and multiplies two matrices: host PATH/libtenon.so */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon.h>

static const tenon_api *tenon;

static void check(tenon_status status) {
    if (status != TENON_OK) {
        fprintf(stderr, "%s\n", tenon->last_error());
        exit(1);
    }
}

/* A view of the host's own memory. With no strides it is compact and row-major. */
static DLTensor matrix(double *data, int64_t *shape) {
    return (DLTensor){
        .data = data, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 64, 1}, .shape = shape};
}

static tenon_operand operand(const DLTensor *tensor, const int64_t *labels) {
    return (tenon_operand){.size = sizeof(tenon_operand), .tensor = tensor, .labels = labels};
}

int main(int argc, char **argv) {
    void *library = dlopen(argc > 1 ? argv[1] : "libtenon.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    tenon_get_api_fn get_api = (tenon_get_api_fn)dlsym(library, "tenon_get_api");
    tenon = get_api ? get_api(TENON_ABI_MAJOR) : NULL;
    if (!tenon) {
        fprintf(stderr, "the library does not serve version %d of the ABI\n", TENON_ABI_MAJOR);
        return 1;
    }

    /* A session holds the thread budget, the buffer pool and the plan cache: make one, keep it. */
    tenon_session *session = NULL;
    check(tenon->session_create(NULL, &session));

    double a_data[] = {1, 2, 3, 4, 5, 6}, b_data[] = {7, 8, 9, 10, 11, 12}, d_data[4] = {0};
    int64_t a_shape[] = {2, 3}, b_shape[] = {3, 2}, d_shape[] = {2, 2};
    const int64_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};
    DLTensor a_view = matrix(a_data, a_shape), b_view = matrix(b_data, b_shape);
    DLTensor d_view = matrix(d_data, d_shape);
    tenon_operand a = operand(&a_view, ik), b = operand(&b_view, kj), d = operand(&d_view, ij);

    /* d[i,j] = 1 * sum over k of a[i,k]*b[k,j] + 0 * d[i,j] */
    const tenon_scalar one = {1, 0}, zero = {0, 0};
    check(tenon->contract(session, one, &a, &b, zero, NULL, &d, NULL));
    printf("[[%g, %g], [%g, %g]]\n", d_data[0], d_data[1], d_data[2], d_data[3]);

    tenon->session_destroy(session);
    dlclose(library);
    return 0;
}
