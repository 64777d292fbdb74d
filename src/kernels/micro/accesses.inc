/* Reading the vectors of a strip, in each access. */

/* A pattern, copied out of reach of the stores so that it can stay in registers. */
typedef struct held_pattern {
    int64_t at[WIDTH];
    held_form form;
    int64_t windows, window_at[TN_MAX_WINDOWS];
    vec_words window, word;
} held_pattern;

INLINE tn_form_kind kind_of(tn_access access) {
    return access == TN_MASKED        ? TN_PARTIAL
           : access == TN_GATHERED_16 ? TN_PIECES_16
           : access == TN_GATHERED_8  ? TN_PIECES_8
           : access >= TN_TRANSPOSED  ? TN_PIECES_4
                                      : TN_WHOLE;
}

/* Whether this ISA and dtype ever need it. */
INLINE bool occurs(tn_access access) {
    return access == TN_SHUFFLED     ? tn_windows_pay(1, LANES)
           : access == TN_TRANSPOSED ? ELEMENTS_IN_128 > 1
           : access == TN_GATHERED_8 ? ELEMENT_BYTES <= 8
           : access == TN_GATHERED_4 ? ELEMENT_BYTES == 4
                                     : LANES > 1 || access == TN_CONTIGUOUS;
}

/* Sets only what the access needs: clearing the rest would take a short series much of its time. */
INLINE void hold_pattern(tn_access access, int width, const tn_pattern *p, held_pattern *held) {
    held->form = hold_form(kind_of(access), &p->form);
    UNROLL for (int i = 0; i < width; i++) held->at[i] = i ? p->at[i] : 0;
    if (access == TN_SHUFFLED) {
        const tn_windows *windows = p->form.windows;
        held->windows = windows->count;
        UNROLL for (int i = 0; i < TN_MAX_WINDOWS; i++) held->window_at[i] = windows->at[i];
        held->window = (vec_words)vec_load((const char *)windows->window);
        held->word = (vec_words)vec_load((const char *)windows->word);
    }
}

INLINE void read_shuffled(int width, const held_pattern *p, const char *from, vec *x) {
    EACH_OF(width) x[i] = vec_load_once(from + p->window_at[0] + p->at[i]);
    UNROLL for (int j = 1; j < TN_MAX_WINDOWS; j++) {
        if (!tn_windows_pay(j + 1, LANES) || j == p->windows)
            break;
        const vec_words wanted = p->window == j;
        EACH_OF(width) {
            const vec_words y = (vec_words)vec_load_once(from + p->window_at[j] + p->at[i]);
            x[i] = (vec)(((vec_words)x[i] & ~wanted) | (y & wanted));
        }
    }
    EACH_OF(width) x[i] = (vec)vec_permute((vec_words)x[i], p->word);
}

INLINE void read_as(tn_access access, int width, const held_pattern *p, const char *from, vec *x) {
    const bool transposes = access == TN_TRANSPOSED && width >= ELEMENTS_IN_128;
    if (width > 1)
        SETTLE(from);
    if (access == TN_SHUFFLED) {
        read_shuffled(width, p, from, x);
        return;
    }
    UNROLL for (int i = 0; i < width; i += transposes ? ELEMENTS_IN_128 : 1) {
        const char *own = from + p->at[i];
        if (transposes) {
            SETTLE(own);
            vec_gather_rows(own, lanes_of(TN_PIECES_4, &p->form, (int64_t[LANES]){0}), x + i);
        } else {
            x[i] = access == TN_CONTIGUOUS  ? vec_load(own)
                   : access == TN_BROADCAST ? vec_repeat(own)
                   : access == TN_MASKED    ? load_lanes(own, p->form.count)
                                            : read_form(kind_of(access), &p->form, own);
        }
    }
}

/* The barrier keeps a compiler from loading what several accesses need before it knows which. */
INLINE void read_unheld(tn_access access, int width, const tn_pattern *p, const char *from,
                        vec *x) {
    __asm__ volatile("" : "+r"(p));
    held_pattern held;
    hold_pattern(access, width, p, &held);
    read_as(access, width, &held, from, x);
}

#define READ_IF(name)                                                                              \
    if (occurs(TN_##name) && p->access == TN_##name)                                               \
        read_unheld(TN_##name, width, p, from, x);                                                 \
    else

INLINE void read_any(int width, const tn_pattern *p, const char *from, vec *x) {
    TN_EACH_ACCESS(READ_IF) __builtin_unreachable();
}
