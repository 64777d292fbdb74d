/* alpha*x + beta*c on a vector. Every store to an output goes through `scale`, so an element gets
 * the same bits on whichever path it is written. */

typedef struct scales {
    vec alpha, beta;
    vec alpha_cross, beta_cross; /* the imaginary parts, signed to multiply swapped parts */
    vec_bits flip;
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
        s.flip = (vec_bits)vec_alternate(0, scaling->conjugate ? (real)-0.0 : 0);
        s.complex_alpha = scaling->alpha.im != 0;
        s.complex_beta = scaling->beta.im != 0;
    }
    return s;
}

INLINE bool reads_c(tn_scaling_kind how, const scales *s) {
    return how == TN_ADD || (how == TN_COMPLEX && s->add);
}

/* For an x that is already conjugated as it should be. `c` counts only if reads_c. */
INLINE vec scale(tn_scaling_kind how, const scales *s, vec x, vec c) {
    if (how == TN_COPY)
        return x;
    vec y = x * s->alpha;
    if (PARTS == 2 && how == TN_COMPLEX && s->complex_alpha)
        y = vec_fma(vec_swap_parts(x), s->alpha_cross, y);
    if (reads_c(how, s))
        y = vec_fma(c, s->beta, y);
    if (PARTS == 2 && how == TN_COMPLEX && s->complex_beta)
        y = vec_fma(vec_swap_parts(c), s->beta_cross, y);
    return y;
}

INLINE vec conjugate(const scales *s, vec x) {
    return PARTS == 2 ? (vec)((vec_bits)x ^ s->flip) : x;
}

/* What `multiply` takes as `cross`. */
INLINE vec cross_signs(bool conjugate_y) {
    return conjugate_y ? vec_alternate(1, -1) : vec_alternate(-1, 1);
}

INLINE vec multiply(vec x, vec y, vec cross) {
    if (PARTS == 1)
        return x * y;
    return vec_fma(vec_swap_parts(x), vec_imaginary_parts(y) * cross, x * vec_real_parts(y));
}

/* Calls f(how, ...) with `how` as a constant. */
#define WITH_SCALING(how, f, ...)                                                                  \
    ((how) == TN_COPY                ? f(TN_COPY, __VA_ARGS__)                                     \
     : (how) == TN_SCALE             ? f(TN_SCALE, __VA_ARGS__)                                    \
     : (how) == TN_ADD || PARTS == 1 ? f(TN_ADD, __VA_ARGS__)                                      \
                                     : f(TN_COMPLEX, __VA_ARGS__))
