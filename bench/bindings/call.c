/* Nanoseconds for a 4x4 product from C, by each function that the layers call. */
#include <stdio.h>
#include <tenon.h>
#include <time.h>

enum { ROUNDS = 200, CALLS = 5000 };

static double now(void) {
    struct timespec t;
    (void)timespec_get(&t, TIME_UTC);
    return (double)(t.tv_sec % 1000000) * 1e9 + (double)t.tv_nsec;
}

int main(void) {
    static double data[3][16];
    int64_t shape[] = {4, 4}, factors = 2;
    DLTensor tensors[3];
    tenon_operand x[3];
    for (int i = 0; i < 3; i++) {
        tensors[i] = (DLTensor){data[i], {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, shape, NULL, 0};
        x[i] = (tenon_operand){.size = sizeof *x, .tensor = &tensors[i]};
    }
    const tenon_operand *inputs[] = {&x[0], &x[1]};
    const char *text = "ik,kj->ij";
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = 2, .inputs = inputs, .subscripts = text};
    const tenon_sum_spec sum = {sizeof sum, 1, &factors, inputs, &text, NULL, 0};
    const tenon_scalar one = {1, 0}, zero = {0, 0};
    tenon_session *session = NULL;
    tenon_status status = tenon_session_create(NULL, &session);
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        double best = 1e9;
        for (int round = 0; round < ROUNDS; round++) {
            const double start = now();
            for (int i = 0; i < CALLS; i++)
                status |= is_sum ? tenon_einsum_sum(session, &sum, zero, &x[2], NULL)
                                 : tenon_einsum(session, one, &spec, zero, &x[2], NULL);
            const double time = (now() - start) / CALLS;
            best = time < best ? time : best;
        }
        printf("%.0f ns: C, tenon_einsum%s\n", best, is_sum ? "_sum" : "");
    }
    tenon_session_destroy(session);
    return status;
}
