/* The conversions between a narrow dtype and its compute type. A row's last vector overlaps the one
 * before it. */

/* Where the terms that make a word lie. */
typedef enum source_kind { ONE_TERM, TWO_ROWS, NEIGHBOURS } source_kind;

/* Whether any of the ISA's dot products takes the dtype. */
enum { HAS_TWO_TERMS = INTEGER || (STORED_AS(TN_BF16) && VECTOR_BYTES == 64) };

#define FIRST_NEIGHBOUR(i) (2 * (i))
#define SECOND_NEIGHBOUR(i) (2 * (i) + 1)

INLINE vec join_terms(vec first, vec second) {
    const vec_unsigned_words x = (vec_unsigned_words)first, y = (vec_unsigned_words)second;
    return (vec)(INTEGER ? (x & 0xffff) | y << 16 : x >> 16 | y);
}

INLINE vec load_words(source_kind kind, const char *from, int64_t second, int count) {
    const vec x = stored_load(from, count);
    if (kind == ONE_TERM)
        return x;
    if (kind == TWO_ROWS)
        return join_terms(x, stored_load(from + second, count));
    if (STORED_BYTES == 2)
        return vec_load(from);
    const vec y = stored_load(from + STORED_VECTOR_BYTES, 0);
    return join_terms(SHUFFLE(x, y, FIRST_NEIGHBOUR), SHUFFLE(x, y, SECOND_NEIGHBOUR));
}

INLINE void load_rows(source_kind kind, const tn_conversion *conversion, int64_t second) {
    tn_conversion c = *conversion;
    const int64_t stride = kind == NEIGHBOURS ? 2 * STORED_BYTES : STORED_BYTES,
                  last = c.count - LANES;
    const bool by_vectors = c.from.stride == stride && c.to.stride == ELEMENT_BYTES && last >= 0;
    for (; c.rows > 0; c.rows--, c.from.at += c.from.pitch, c.to.at += c.to.pitch) {
        if (!by_vectors) {
            for (int64_t i = 0; i < c.count; i++)
                vec_store_element(c.to.at + i * c.to.stride,
                                  load_words(kind == ONE_TERM ? ONE_TERM : TWO_ROWS,
                                             c.from.at + i * c.from.stride, second, 1));
            continue;
        }
        for (int64_t i = 0; i < last; i += LANES)
            vec_store(c.to.at + i * ELEMENT_BYTES,
                      load_words(kind, c.from.at + i * stride, second, 0));
        vec_store(c.to.at + last * ELEMENT_BYTES,
                  load_words(kind, c.from.at + last * stride, second, 0));
    }
}

static void load(const tn_conversion *conversion) {
    load_rows(ONE_TERM, conversion, 0);
}

static void load_two(const tn_conversion *conversion, int64_t second) {
    if (second == STORED_BYTES)
        load_rows(NEIGHBOURS, conversion, second);
    else
        load_rows(TWO_ROWS, conversion, second);
}

static void store(const tn_conversion *conversion) {
    tn_conversion c = *conversion;
    const int64_t last = c.count - LANES;
    const bool by_vectors =
        c.from.stride == ELEMENT_BYTES && c.to.stride == STORED_BYTES && last >= 0;
    for (; c.rows > 0; c.rows--, c.from.at += c.from.pitch, c.to.at += c.to.pitch) {
        if (!by_vectors) {
            for (int64_t i = 0; i < c.count; i++)
                stored_store(c.to.at + i * c.to.stride, vec_repeat(c.from.at + i * c.from.stride),
                             1);
            continue;
        }
        for (int64_t i = 0; i < last; i += LANES)
            stored_store(c.to.at + i * STORED_BYTES, vec_load(c.from.at + i * ELEMENT_BYTES), 0);
        stored_store(c.to.at + last * STORED_BYTES, vec_load(c.from.at + last * ELEMENT_BYTES), 0);
    }
}

/* One vector of each strip of a series. */
INLINE void pack_segments(source_kind kind, int lanes, const tn_series *series, const char *from,
                          char *to, int64_t second) {
    const int64_t from_step = series->pattern[0].step, to_step = series->pattern[1].step;
    for (const int64_t *segment = series->segment, *end = series->end; segment < end;
         segment += 3) {
        const char *x = from + segment[1];
        char *y = to + segment[2];
        for (int64_t left = segment[0]; left; left--, x += from_step, y += to_step)
            vec_store(y, load_words(kind, x, second, lanes));
    }
}

INLINE void pack_as(source_kind kind, const tn_program_call *call, const tn_series *series,
                    int64_t row) {
    const tn_pattern *p = series->pattern;
    for (int i = 0; i < series->vectors; i++) {
        const char *from = call->start[0] + call->row[0][row] + p[0].at[i];
        char *to = call->d + call->row[1][row] + p[1].at[i];
        if (p->form.count == LANES)
            pack_segments(kind, 0, series, from, to, call->second);
        else
            pack_segments(kind, p->form.count, series, from, to, call->second);
    }
}

/* For vectors whose lanes lie side by side. */
static void pack(const tn_program_call *call) {
    for (int64_t row = 0; row < call->rows; row++) {
        for (const tn_series *series = call->series; series; series = series->next) {
            if (HAS_TWO_TERMS && call->second)
                pack_as(TWO_ROWS, call, series, row);
            else
                pack_as(ONE_TERM, call, series, row);
        }
    }
}
