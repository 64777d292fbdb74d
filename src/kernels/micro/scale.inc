/* alpha*x + beta*c on a vector. Every store to an output goes through these, so an element gets
 * the same bits on whichever path it is written. In another semiring alpha is its one, and beta its
 * one or its zero. */
#include "kernels/micro/semiring.inc"

typedef struct scales {
    vec alpha, beta;
    vec alpha_cross, beta_cross; /* the imaginary parts, signed to multiply swapped parts */
    tn_scaling_kind kind;
    bool complex_alpha, complex_beta, add, in_place;
} scales;

/* stored_store_two needs a NaN with no payload. */
INLINE vec real_part_of(const tn_scalar *x) {
#if INTEGER
    return vec_splat((real)x->whole);
#else
    return vec_splat(STORED_BYTES == 2 && isnan(x->re) ? (real)NAN : (real)x->re);
#endif
}

INLINE scales scales_of(const tn_scaling *scaling) {
    scales s;
    s.alpha = real_part_of(&scaling->alpha);
    s.beta = real_part_of(&scaling->beta);
    s.kind = scaling->kind;
    s.add = scaling->add;
    s.in_place = scaling->in_place;
    if (PARTS == 2) {
        s.alpha_cross = vec_alternate((real)-scaling->alpha.im, (real)scaling->alpha.im);
        s.beta_cross = vec_alternate((real)-scaling->beta.im, (real)scaling->beta.im);
        s.complex_alpha = scaling->complex_alpha;
        s.complex_beta = scaling->complex_beta;
    }
    return s;
}

INLINE bool reads_c(tn_scaling_kind how, const scales *s) {
    return how == TN_ADD || (how == TN_COMPLEX && s->add);
}

/* Whether a scalar with this flag has an imaginary part. */
INLINE bool is_complex(tn_scaling_kind how, const bool *flag) {
    return PARTS == 2 && how == TN_COMPLEX && *flag;
}

INLINE vec times_alpha(bool complex_alpha, const scales *s, vec x) {
    const vec y = IN_SEMIRING ? x : x * s->alpha;
    return complex_alpha ? vec_fma(vec_swap_parts(x), s->alpha_cross, y) : y;
}

INLINE vec plus_beta_times(bool complex_beta, const scales *s, vec y, vec c) {
    y = IN_SEMIRING ? add(y, c) : vec_fma(c, s->beta, y);
    return complex_beta ? vec_fma(vec_swap_parts(c), s->beta_cross, y) : y;
}

/* `c` counts only if reads_c. */
INLINE vec scale(tn_scaling_kind how, const scales *s, vec x, vec c) {
    if (how == TN_COPY)
        return x;
    const vec y = times_alpha(is_complex(how, &s->complex_alpha), s, x);
    return reads_c(how, s) ? plus_beta_times(is_complex(how, &s->complex_beta), s, y, c) : y;
}

INLINE vec multiply(vec x, vec y) {
    if (PARTS == 1)
        return IN_SEMIRING ? x + y : x * y;
    const vec crossed = vec_swap_parts(x) * vec_imaginary_parts(y);
#ifdef ALTERNATES_SIGNS
    return vec_fma_alternating(x, vec_real_parts(y), crossed);
#else
    return vec_fma(x, vec_real_parts(y), crossed * vec_alternate(-1, 1));
#endif
}

/* Calls f(how, ...) with `how` as a constant. */
#define WITH_SCALING(how, f, ...)                                                                  \
    ((how) == TN_COPY                ? f(TN_COPY, __VA_ARGS__)                                     \
     : (how) == TN_SCALE             ? f(TN_SCALE, __VA_ARGS__)                                    \
     : (how) == TN_ADD || PARTS == 1 ? f(TN_ADD, __VA_ARGS__)                                      \
                                     : f(TN_COMPLEX, __VA_ARGS__))
