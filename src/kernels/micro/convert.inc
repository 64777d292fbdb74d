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

/* One vector's rows, on their way to a panel. */
typedef struct packed_rows {
    const char *from;
    char *to;
    const int64_t *from_row, *to_row;
    int64_t count, second;
} packed_rows;

INLINE void pack_row(source_kind kind, packed_rows p, int64_t row, int lanes) {
    vec_store(p.to + p.to_row[row], load_words(kind, p.from + p.from_row[row], p.second, lanes));
}

INLINE void pack_rows(source_kind kind, packed_rows p, int lanes) {
    enum { AT_ONCE = 4 };
    int64_t row = 0;
    for (; !lanes && row + AT_ONCE <= p.count; row += AT_ONCE) {
        UNROLL for (int i = 0; i < AT_ONCE; i++) pack_row(kind, p, row + i, 0);
    }
    for (; row < p.count; row++)
        pack_row(kind, p, row, lanes);
}

INLINE void pack_as(source_kind kind, const tn_move *move) {
    const tn_move job = *move;
    const tn_table source = *job.source.vectors, from_rows = *job.source.rows;
    const int64_t *target = job.target.vectors->offset, *to_rows = job.target.rows->offset;
    for (int64_t plane = 0; plane < job.source.planes->count; plane++) {
        const char *from = job.from + job.source.planes->offset[plane];
        char *to = job.to + job.target.planes->offset[plane];
        for (int64_t row = 0; row < from_rows.count; row += job.row_block) {
            packed_rows p = {.from_row = from_rows.offset + row,
                             .to_row = to_rows + row,
                             .count = tn_min(job.row_block, from_rows.count - row),
                             .second = job.second};
            for (int64_t v = 0; v < source.count; v++) {
                p.from = from + source.offset[v];
                p.to = to + target[v];
                if (source.form[v].count == LANES)
                    pack_rows(kind, p, 0);
                else
                    pack_rows(kind, p, source.form[v].count);
            }
        }
    }
}

/* A move for packing, from vectors whose lanes lie side by side. */
static void pack(const tn_move *move) {
    if (HAS_TWO_TERMS && move->second)
        pack_as(TWO_ROWS, move);
    else
        pack_as(ONE_TERM, move);
}
