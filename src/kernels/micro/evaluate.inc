/* Running a pass's program on one strip, whose sums and products stay in registers. */

enum { WIDTH = TN_STRIP_VECTORS(REGISTERS), PREFETCH_BYTES = 4096 };

#define EACH_OF(count) UNROLL for (int i = 0; i < (count); i++)

/* Lanes that do not exist repeat the first, so that they raise no exception of their own. */
INLINE vec load_lanes(const char *from, int count) {
    return count ? vec_splice(stored_load(from, count), stored_repeat(from), count)
                 : stored_load(from, 0);
}

#include "kernels/micro/accesses.inc"

/* What a strip may have to do beyond the least. They are bits of one register, since a flag in
 * memory would take the place of a load that misses. */
enum {
    CONSTANT = 1,    /* a bit for each factor of a simple program */
    CONJUGATES = 4,  /* likewise */
    MORE_TERMS = 16, /* it has more products than one */
    SCALES = 32,
    ADDS = 64,
    COMPLEX_ALPHA = 128,
    COMPLEX_BETA = 256,
    MASKS = 512,     /* D's vectors are short */
    SCATTERS = 1024, /* or in some other way not whole */
};

/* A compiler would test each bit before the loop, and keep the answers in memory. */
INLINE unsigned in_register(unsigned extras) {
    if (!__builtin_constant_p(extras))
        __asm__ volatile("" : "+r"(extras));
    return extras;
}

/* What lasts through a block. */
typedef struct machine {
    unsigned extras;
    const tn_instruction *first, *end;
    const real *coefficients; /* two parts of each */
    scales scalars;
} machine;

INLINE unsigned extras_of(int factors, const tn_program_call *call) {
    const tn_program *program = call->program;
    const tn_scaling *s = call->scaling;
    unsigned extras = (factors && program->count > factors) * MORE_TERMS |
                      (s->kind != TN_COPY) * SCALES | s->add * ADDS |
                      s->complex_alpha * COMPLEX_ALPHA | s->complex_beta * COMPLEX_BETA;
    for (int i = 0; i < factors; i++)
        extras |= (program->of[i].constant * CONSTANT | program->of[i].conjugate * CONJUGATES) << i;
    return extras;
}

INLINE machine start_machine(int factors, const tn_program_call *call, real *coefficients) {
    const tn_program *program = call->program;
    for (ptrdiff_t term = 0; !factors && term < program->terms; term++) {
        const tn_scalar own = call->coefficients[program->coefficient[term]];
        coefficients[2 * term] = real_part_of(&own)[0];
        coefficients[2 * term + 1] = PARTS == 2 ? (real)own.im : 0;
    }
    return (machine){extras_of(factors, call), program->of, program->of + program->count,
                     coefficients, scales_of(call->scaling)};
}

/* Where a strip lies. The fields before `extras` are constants in each instance. */
typedef struct strip {
    int factors;                 /* of a simple program; 0 for any program */
    tn_access access[TN_INPUTS]; /* of those factors, in a series; TN_ACCESSES for any */
    bool in_row;
    bool in_pairs;    /* its vectors follow each other, so stored_load_two can read them */
    int width, count; /* its vectors; their lanes if they are short, or else 0 */
    unsigned extras;
    int stale; /* lanes that are written already. They are read as NaN, to raise no exception */
    const char *const *start;
    const int64_t *offset; /* of each vector: in a row, or else in D */
    const tn_pattern *pattern;
    const held_pattern *held[TN_INPUTS]; /* those of the factors */
} strip;

INLINE void read_in_row(strip k, const char *from, vec *x) {
    UNROLL for (int i = 0; i < k.width; i += 1 + k.in_pairs) {
        if (k.in_pairs)
            stored_load_two(from + k.offset[i], x + i);
        else
            x[i] = load_lanes(from + k.offset[i], k.count);
    }
}

INLINE void read_input(strip k, tn_instruction f, vec *x) {
    const char *from = k.start[f.input] + f.offset;
    if (k.in_row && __builtin_expect(f.constant, false))
        EACH_OF(k.width) x[i] = stored_repeat(from);
    else if (k.in_row)
        read_in_row(k, from, x);
    else if (k.factors && k.access[f.input] < TN_ACCESSES)
        read_as(k.access[f.input], k.width, k.held[f.input], from, x);
    else
        read_any(k.width, &k.pattern[f.input], from, x);
    if (PARTS == 2) /* a complex product uses each factor twice */
        EACH_OF(k.width) x[i] = vec_hold(x[i]);
    const real unused = (real)(INTEGER || IN_SEMIRING ? 0 : NAN);
    if (!INTEGER && __builtin_expect(k.stale, 0))
        EACH_OF(k.width) x[i] = vec_splice(vec_splat(unused), x[i], k.stale);
    if (PARTS == 2 && __builtin_expect(f.conjugate, false))
        EACH_OF(k.width) x[i] = (vec)((vec_bits)x[i] ^ (vec_bits)vec_alternate(0, (real)-0.0));
}

INLINE vec multiply_add(vec x, vec y, vec sum) {
    return PARTS == 1 ? vec_fma(x, y, sum) : sum + multiply(x, y);
}

INLINE void add_scaled(int width, const real coefficient[2], const vec *product, vec *sum) {
    EACH_OF(width) sum[i] += product[i] * vec_splat(coefficient[0]);
    if (PARTS == 2 && coefficient[1] != 0) {
        const vec cross = vec_alternate(-coefficient[1], coefficient[1]);
        EACH_OF(width) sum[i] = vec_fma(vec_swap_parts(product[i]), cross, sum[i]);
    }
}

INLINE void prefetch_input(strip k, const tn_instruction *f) {
    const int64_t *at = k.in_row ? k.offset : k.pattern[f->input].at;
    UNROLL for (int i = 0; i < k.width; i += TN_CACHE_LINE / STORED_VECTOR_BYTES)
        __builtin_prefetch(k.start[f->input] + f->offset + at[i] + PREFETCH_BYTES);
}

#if IN_SEMIRING
/* Its programs have no coefficients. */
INLINE void interpret(strip k, const machine *m, vec *sum) {
    vec product[WIDTH], x[WIDTH];
    EACH_OF(k.width) sum[i] = product[i] = vec_splat(0);
    const tn_instruction *f = m->first;
    bool has_sum = false;
    do {
        read_input(k, *f, x);
        if (SEMIRING == TENON_LOG && f->opcode == TN_TAKE_LOGARITHM)
            take_logarithms(x, k.width);
        if (f->opcode == TN_MULTIPLY || f->opcode == TN_MULTIPLY_ADD)
            EACH_OF(k.width) product[i] += x[i];
        else if (SEMIRING == TENON_LOG && f->opcode == TN_EXPONENTIATE)
            exponentiate(product, x, k.width);
        else
            EACH_OF(k.width) product[i] = x[i];
        if (f->opcode < TN_TAKE)
            continue;
        EACH_OF(k.width) sum[i] = has_sum ? add(product[i], sum[i]) : product[i];
        has_sum = true;
    } while (++f < m->end);
}
#else
/* The sum starts as -0, which adding leaves no trace of. */
INLINE void interpret(strip k, const machine *m, vec *sum) {
    vec product[WIDTH], x[WIDTH];
    EACH_OF(k.width) sum[i] = product[i] = vec_splat(INTEGER ? 0 : (real)-0.0);
    const tn_instruction *f = m->first;
    do {
        read_input(k, *f, x);
        if (f->prefetches && (k.in_pairs || !k.in_row))
            prefetch_input(k, f);
        if (f->opcode == TN_START)
            EACH_OF(k.width) product[i] = x[i];
        else if (f->opcode == TN_MULTIPLY_ADD)
            EACH_OF(k.width) sum[i] = multiply_add(product[i], x[i], sum[i]);
        else if (f->opcode == TN_TAKE)
            EACH_OF(k.width) sum[i] = x[i];
        else if (f->opcode == TN_ACCUMULATE)
            EACH_OF(k.width) sum[i] += x[i];
        else if (f->opcode == TN_MULTIPLY || PARTS == 2 || INTEGER)
            EACH_OF(k.width) product[i] = multiply(product[i], x[i]);
        else
            EACH_OF(k.width) product[i] /= x[i];
        if (f->term >= 0)
            add_scaled(k.width, m->coefficients + 2 * (ptrdiff_t)f->term, product, sum);
    } while (++f < m->end);
}
#endif

INLINE void read_factor(strip k, int input, int64_t offset, vec *x) {
    read_input(k,
               (tn_instruction){.offset = offset,
                                .input = (uint8_t)input,
                                .constant = k.extras & CONSTANT << input,
                                .conjugate = k.extras & CONJUGATES << input},
               x);
}

/* A simple program leaves nothing to interpret but its offsets. */
INLINE void evaluate(strip k, const machine *m, vec *sum) {
    vec x[WIDTH], y[WIDTH];
    if (!k.factors) {
        interpret(k, m, sum);
        return;
    }
    read_factor(k, TN_A, 0, sum);
    if (k.factors == 2) {
        read_factor(k, TN_B, 0, y);
        EACH_OF(k.width) sum[i] = multiply(sum[i], y[i]);
    }
    if (!(k.extras & MORE_TERMS))
        return;
    EACH_OF(k.width) sum[i] += vec_splat(0); /* as in a tile, a sum of -0s is +0 */
    const tn_instruction *f = m->first + k.factors;
    do {
        read_factor(k, TN_A, f[TN_A].offset, x);
        if (k.factors == 2)
            read_factor(k, TN_B, f[TN_B].offset, y);
        EACH_OF(k.width) sum[i] = k.factors == 2 ? multiply_add(x[i], y[i], sum[i]) : sum[i] + x[i];
    } while ((f += k.factors) < m->end);
}

/* As `scale` does, but it looks at the scalars once for all vectors. They lie as in a row. */
INLINE void scale_strip(strip k, const scales *s, const char *c, vec *sum) {
    vec old[WIDTH];
    if (!(k.extras & SCALES))
        return;
    if (PARTS == 2 && k.extras & COMPLEX_ALPHA)
        EACH_OF(k.width) sum[i] = times_alpha(true, s, sum[i]);
    else
        EACH_OF(k.width) sum[i] = times_alpha(false, s, sum[i]);
    if (!(k.extras & ADDS))
        return;
    read_in_row(k, c, old);
    if (PARTS == 2 && k.extras & COMPLEX_BETA)
        EACH_OF(k.width) sum[i] = plus_beta_times(true, s, sum[i], old[i]);
    else
        EACH_OF(k.width) sum[i] = plus_beta_times(false, s, sum[i], old[i]);
}
