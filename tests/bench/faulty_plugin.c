/* Tenon, but with the last element of each float64 contraction spoiled: off by one, or, if the
 * variable FAULT is "nan", the middle one left as NaN. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tenon.h>

static const tenon_api *real;

static tenon_status contract(tenon_session *session, tenon_scalar alpha, const tenon_operand *a,
                             const tenon_operand *b, tenon_scalar beta, const tenon_operand *c,
                             const tenon_operand *d, const tenon_call_options *options) {
    tenon_status status = real->contract(session, alpha, a, b, beta, c, d, options);
    int64_t count = 1;
    for (int axis = 0; axis < d->tensor->ndim; axis++)
        count *= d->tensor->shape[axis];
    double *result = d->tensor->data;
    const char *fault = getenv("FAULT");
    if (fault && strcmp(fault, "nan") == 0)
        result[count / 2] = NAN;
    else
        result[count - 1] += 1;
    return status;
}

const tenon_api *tenon_get_api(uint32_t major) {
    static tenon_api faulty;
    void *library = dlopen(TENON_PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    real = ((tenon_get_api_fn)dlsym(library, "tenon_get_api"))(major);
    faulty = *real;
    faulty.contract = contract;
    return &faulty;
}
