/* A host that links to Tenon and runs one AXPBY. It is both C99 and C++. */
#include <tenon.h>

#include <stdio.h>
#include <string.h>

int main(void) {
    double values[] = {1, 2};
    int64_t extent = 2;
    DLTensor tensor = {values, {kDLCPU, 0}, 1, {kDLFloat, 64, 1}, &extent, NULL, 0};
    tenon_operand y;
    memset(&y, 0, sizeof y);
    y.size = sizeof y;
    y.tensor = &tensor;

    tenon_scalar alpha = {2, 0}, beta = {3, 0};
    tenon_session *session = NULL;
    tenon_status status = tenon_session_create(NULL, &session);
    if (status == TENON_OK)
        status = tenon_axpby(session, alpha, &y, beta, &y, NULL);
    if (status == TENON_OK)
        printf("%g %g\n", values[0], values[1]);
    else
        fprintf(stderr, "%s\n", tenon_last_error());
    tenon_session_destroy(session);
    return status != TENON_OK;
}
