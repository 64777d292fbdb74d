/* The conversions between a narrow dtype and its compute type. A row's last vector overlaps the one
 * before it. */

/* Where the terms that make a word lie. */
typedef enum source_kind { ONE_TERM, TWO_ROWS, NEIGHBOURS } source_kind;

#define FIRST_NEIGHBOUR(i) (2 * (i))
#define SECOND_NEIGHBOUR(i) (2 * (i) + 1)

INLINE vec join_terms(vec first, vec second) {
    return (vec)(((vec_unsigned_words)first & 0xffff) | (vec_unsigned_words)second << 16);
}

INLINE vec load_words(source_kind kind, const char *from, int64_t second, int count) {
    const vec x = stored_load(from, count);
    if (kind == ONE_TERM)
        return x;
    if (kind == TWO_ROWS)
        return join_terms(x, stored_load(from + second, count));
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

#if INTEGER
static void load_two(const tn_conversion *conversion, int64_t second) {
    if (second == STORED_BYTES)
        load_rows(NEIGHBOURS, conversion, second);
    else
        load_rows(TWO_ROWS, conversion, second);
}
#endif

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

INLINE void pack_rows(const char *from, char *to, const int64_t *from_row, const int64_t *to_row,
                      int64_t rows, int count) {
    enum { AT_ONCE = 4 };
    int64_t row = 0;
    for (; !count && row + AT_ONCE <= rows; row += AT_ONCE) {
        UNROLL for (int i = 0; i < AT_ONCE; i++)
            vec_store(to + to_row[row + i], stored_load(from + from_row[row + i], 0));
    }
    for (; row < rows; row++)
        vec_store(to + to_row[row], stored_load(from + from_row[row], count));
}

/* A move for packing, from vectors whose lanes lie side by side. */
static void pack(const tn_move *move) {
    const tn_move job = *move;
    const tn_table source = *job.source.vectors, from_rows = *job.source.rows;
    const int64_t *target = job.target.vectors->offset, *to_rows = job.target.rows->offset;
    for (int64_t plane = 0; plane < job.source.planes->count; plane++) {
        const char *from = job.from + job.source.planes->offset[plane];
        char *to = job.to + job.target.planes->offset[plane];
        for (int64_t row = 0; row < from_rows.count; row += job.row_block) {
            const int64_t rows = tn_min(job.row_block, from_rows.count - row);
            for (int64_t v = 0; v < source.count; v++) {
                const int count = source.form[v].count;
                if (count == LANES)
                    pack_rows(from + source.offset[v], to + target[v], from_rows.offset + row,
                              to_rows + row, rows, 0);
                else
                    pack_rows(from + source.offset[v], to + target[v], from_rows.offset + row,
                              to_rows + row, rows, count);
            }
        }
    }
}
