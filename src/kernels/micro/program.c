/* The microkernels of a pass, in one ISA and compute type. The one for strips is here. The build
 * sets the same macros as for table.c. */
#include "kernels/program.h"

#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"

#include "kernels/micro/forms.inc"

#include "kernels/micro/evaluate.inc"
#include "kernels/micro/rows.inc"

/* As in tn_program_call, for one row. */
typedef struct block {
    const tn_program *program;
    const char *const *start;
    char *d;
    tn_ahead *ahead;
} block;

static __attribute__((noinline)) void write_slowly(const scales *s, const tn_form *form, vec x,
                                                   const char *c, char *d) {
    const results one = {(const char *)&x, c, d, (int64_t[]){0}, 1, 0};
    if (s->kind == TN_COPY)
        write_results(TN_COPY, s, form, one);
    else
        write_results(TN_COMPLEX, s, form, one);
}

INLINE void write_strip(strip k, const machine *m, const char *c, char *d, vec *sum) {
    if (k.width > 1)
        SETTLE(d);
    scale_strip(k, &m->scalars, c, sum);
    EACH_OF(k.width) stored_store(d + k.offset[i], sum[i], k.count);
}

/* For the vectors of each strip from `first` on. */
INLINE void run_segments(strip k, const machine *shared, const block *at, const tn_series *series,
                         int first) {
    const machine m = *shared;
    const int inputs = k.factors ? k.factors : at->program->inputs;
    const tn_pattern *pattern = series->pattern, *output = pattern + inputs;
    held_pattern to;
    hold_pattern(TN_MASKED, k.width, output, &to);
    const int64_t d_step = output->step,
                  c_from_d = (int64_t)((uintptr_t)at->start[inputs] - (uintptr_t)at->d);
    const char *origin[TN_PASS_INPUTS], *start[TN_PASS_INPUTS];
    int64_t step[TN_PASS_INPUTS];
    held_pattern a, b;
    hold_pattern(k.access[TN_A], k.width, pattern + TN_A, &a);
    hold_pattern(k.factors == 2 ? k.access[TN_B] % TN_ACCESSES : TN_BROADCAST, k.width,
                 pattern + TN_B, &b);
    for (int i = 0; i < inputs; i++) {
        origin[i] = at->start[i] + pattern[i].at[first];
        step[i] = pattern[i].step;
    }
    k.start = start;
    k.offset = to.at;
    k.pattern = pattern;
    k.held[TN_A] = &a;
    k.held[TN_B] = &b;
    for (const int64_t *own = series->segment; own < series->end; own += inputs + 2) {
        tn_fetch_ahead(at->ahead);
        for (int i = 0; i < inputs; i++)
            start[i] = origin[i] + own[1 + i];
        char *d = at->d + output->at[first] + own[1 + inputs];
        int64_t left = own[0];
        do {
            vec sum[WIDTH];
            k.extras = in_register(k.extras);
            evaluate(k, &m, sum);
            if (__builtin_expect(!(k.extras & (MASKS | SCATTERS)), true)) {
                write_strip(k, &m, d + c_from_d, d, sum);
            } else if (k.extras & MASKS && to.form.count) {
                strip masked = k;
                masked.count = to.form.count;
                write_strip(masked, &m, d + c_from_d, d, sum);
            } else {
                EACH_OF(k.width)
                if (i < series->vectors)
                    write_slowly(&shared->scalars, &output->form, sum[i], d + to.at[i] + c_from_d,
                                 d + to.at[i]);
            }
            for (int i = 0; i < inputs; i++)
                start[i] += step[i];
            d += d_step;
        } while (--left);
    }
}

INLINE void run_series_as(strip k, const machine *m, const block *at, const tn_series *series) {
    const tn_form *form = &series->pattern[at->program->inputs].form;
    const bool is_whole = tn_stores_whole(form->kind, m->scalars.in_place);
    const unsigned odd = form->kind == TN_PARTIAL ? MASKS : SCATTERS;
    const unsigned extras = (m->extras & ~(3U * CONSTANT)) | (is_whole ? 0 : odd);
    k.width = !k.factors ? WIDTH : k.access[TN_A] == TN_TRANSPOSED ? ELEMENTS_IN_128 : 1;
    for (int first = 0; first < series->vectors; first += k.width) {
        strip full = k;
        full.extras = extras;
        full.stale = extras & SCATTERS ? form->skip : 0;
        if (k.factors && k.access[TN_B] < TN_ACCESSES && !extras)
            run_segments(k, m, at, series, first);
        else
            run_segments(full, m, at, series, first);
    }
}

typedef void series_fn(const machine *m, const block *at, const tn_series *series);

static void interpret_series(const machine *m, const block *at, const tn_series *series) {
    run_series_as((strip){0}, m, at, series);
}

#if IN_SEMIRING
#define kernel_for(factors, pattern) interpret_series
#else
/* A simple program has an instance for each access of A, and for these of B. */
#define EACH_SECOND(X, a)                                                                          \
    X(a, broadcast, 2, BROADCAST)                                                                  \
    X(a, contiguous, 2, CONTIGUOUS)                                                                \
    X(a, shuffled, 2, SHUFFLED) X(a, same, 2, a) X(a, any, 2, ACCESSES) X(a, absent, 1, a)
_Static_assert(TN_SHUFFLED == 2, "EACH_SECOND starts with the first accesses, in their order");
enum { SAME_ACCESS = TN_SHUFFLED + 1, ANY_ACCESS, ABSENT, SECONDS };

#define DEFINE_SERIES(a, name, count, b)                                                           \
    static void run_##a##_##name(const machine *m, const block *at, const tn_series *series) {     \
        if (occurs(TN_##a) && (TN_##b == TN_ACCESSES || occurs(TN_##b)))                           \
            run_series_as((strip){.factors = (count), .access = {TN_##a, TN_##b}}, m, at, series); \
    }
#define LIST_SERIES(a, name, count, b) run_##a##_##name,
#define DEFINE_ACCESS(a) EACH_SECOND(DEFINE_SERIES, a)
#define LIST_ACCESS(a) {EACH_SECOND(LIST_SERIES, a)},
TN_EACH_ACCESS(DEFINE_ACCESS)

static series_fn *kernel_for(int factors, const tn_pattern *pattern) {
    static series_fn *const simple[TN_ACCESSES][SECONDS] = {TN_EACH_ACCESS(LIST_ACCESS)};
    if (!factors)
        return interpret_series;
    const tn_access a = pattern[TN_A].access, b = pattern[TN_B].access;
    return simple[a][factors == 1       ? ABSENT
                     : b <= TN_SHUFFLED ? (int)b
                     : a == b           ? SAME_ACCESS
                                        : ANY_ACCESS];
}
#endif

static __attribute__((noinline)) void run_strips(const tn_program_call *call) {
    real coefficients[2 * TN_PASS_INPUTS];
    const machine m = start_machine(call->program->factors, call, coefficients);
    const int inputs = call->program->inputs;
    const char *start[TN_PASS_INPUTS + 1];
    block at = {call->program, call->start, call->d, call->ahead};
    for (int64_t number = 0; number < call->rows; number++) {
        if (call->row) {
            for (int i = 0; i <= inputs; i++)
                start[i] = call->start[i] + call->row[i][number];
            at.start = start;
            at.d = call->d + call->row[inputs][number];
        }
        for (const tn_series *series = call->series; series; series = series->next)
            kernel_for(call->program->factors, series->pattern)(&m, &at, series);
    }
}

tn_program_fn PROGRAM_NAME;

void PROGRAM_NAME(const tn_program_call *call) {
    (call->series ? run_strips : run_rows)(call);
}
