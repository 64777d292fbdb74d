/* A block has a list of vectors and a list of rows. Each is sorted and cut into pieces, and a strip
 * has a piece's vectors in a piece's rows. So the work grows with the segments, not with the block.
 */
#include "plan/pass/series.h"

#include <string.h>

/* Some entries of a list, and those of the strips that follow evenly in the same segment. */
typedef struct piece {
    const int32_t *like; /* the entries of the first strip in a row of pieces that lie alike */
    int32_t first;
    int width, strips;
} piece;

typedef struct list {
    int operands;
    const tn_table *of;
    int32_t *entry, *sort; /* in their new order; entries of one sort may share a strip */
    piece *pieces, *end;
} list;

static bool have_one_form(const list *l, int64_t v, int64_t w, int lanes) {
    for (const tn_table *table = l->of; table < l->of + l->operands; table++) {
        const tn_form *x = &table->form[v], *y = &table->form[w];
        if (x->kind != y->kind || x->skip != y->skip || x->count != y->count ||
            (x->lanes != y->lanes && memcmp(x->lanes, y->lanes, lanes * sizeof *x->lanes) != 0) ||
            (x->windows != y->windows && (!x->windows || !y->windows ||
                                          memcmp(x->windows, y->windows, sizeof *x->windows) != 0)))
            return false;
    }
    return true;
}

/* Brings the vectors of one form together, within so many at a time. */
static void sort_vectors(tn_arena *arena, list *l, int64_t window, int lanes) {
    const int64_t count = l->of->count;
    bool *is_placed = tn_arena_zeros(arena, (size_t)count);
    for (int32_t v = 0, placed = 0; v < count; v++) {
        if (is_placed[v])
            continue;
        for (int32_t w = v; w < tn_min(count, tn_round_up(v + 1, window)); w++) {
            if (is_placed[w] || !have_one_form(l, v, w, lanes))
                continue;
            is_placed[w] = true;
            l->entry[placed] = w;
            l->sort[placed++] = v;
        }
    }
}

/* Of each run, the rows that do not make a whole 128-bit lane come after all that do. */
static void sort_rows(list *l, int64_t run, int64_t at_once) {
    const int64_t whole = run - run % at_once;
    for (int32_t sort = 0, placed = 0; placed < l->of->count; sort++) {
        for (int64_t start = 0; start < l->of->count; start += run) {
            for (int64_t i = sort ? whole : 0; i < (sort ? run : whole); i++) {
                l->entry[placed] = (int32_t)(start + i);
                l->sort[placed++] = sort;
            }
        }
    }
}

/* Whether it is as far from a to b as from x to y, in every operand. */
static bool are_as_far(const list *l, int32_t a, int32_t b, int32_t x, int32_t y) {
    for (const tn_table *table = l->of; table < l->of + l->operands; table++)
        if (table->offset[b] - table->offset[a] != table->offset[y] - table->offset[x])
            return false;
    return true;
}

/* Into strips of up to `width` entries, and segments of up to `longest` strips. The step of a
 * segment is that between the first two strips that lie as its own do. */
static void cut(list *l, int width, int64_t longest) {
    piece *last = NULL;
    for (int64_t i = 0, taken; i < l->of->count; i += taken) {
        const int32_t *own = l->entry + i;
        for (taken = 1;
             taken < width && i + taken < l->of->count && l->sort[i + taken] == l->sort[i];)
            taken++;
        bool is_like = last && last->width == taken && l->sort[i] == l->sort[i - 1];
        for (int j = 1; is_like && j < taken; j++)
            is_like = are_as_far(l, own[0], own[j], last->like[0], last->like[j]);
        if (is_like && last->strips < longest &&
            are_as_far(l, own[-taken], own[0], last->like[0], last->like[taken])) {
            last->strips++;
        } else {
            *l->end = (piece){is_like ? last->like : own, own[0], (int)taken, 1};
            last = l->end++;
        }
    }
}

static tn_access access_of(const tn_pattern *p, int bytes) {
    const tn_form *form = &p->form;
    if (form->kind <= TN_PARTIAL)
        return form->kind == TN_PARTIAL ? TN_MASKED : TN_CONTIGUOUS;
    if (form->repeats || form->windows)
        return form->repeats ? TN_BROADCAST : TN_SHUFFLED;
    bool transposes = bytes < 16 && form->kind == (bytes == 8 ? TN_PIECES_8 : TN_PIECES_4);
    for (int i = 0; i < TN_MAX_STRIP_VECTORS; i++)
        transposes &= i * bytes % 16 == 0 || p->at[i] == p->at[i - 1] + bytes;
    return transposes ? TN_TRANSPOSED : TN_GATHERED_16 + form->kind - TN_PIECES_16;
}

typedef struct dealer {
    tn_arena *arena;
    int bytes;
    bool across;
    list vectors, rows;
    tn_series *first, *last;
    int64_t *next_segment;
} dealer;

static int64_t distance(const list *l, int operand, const piece *p, int i) {
    return l->of[operand].offset[p->like[i]] - l->of[operand].offset[p->like[0]];
}

static const tn_pattern *make_patterns(const dealer *d, const piece *v, const piece *r) {
    tn_pattern *patterns = TN_NEW(d->arena, tn_pattern, d->rows.operands);
    for (int operand = 0; operand < d->rows.operands; operand++) {
        tn_pattern *p = &patterns[operand];
        int filled = 0;
        for (int i = 0; i < v->width; i++)
            for (int j = 0; j < r->width; j++)
                p->at[filled++] =
                    distance(&d->vectors, operand, v, i) + distance(&d->rows, operand, r, j);
        for (int i = filled; i < TN_MAX_STRIP_VECTORS; i++)
            p->at[i] = p->at[i - filled];
        p->step = d->across ? distance(&d->vectors, operand, v, v->width)
                            : distance(&d->rows, operand, r, r->width);
        p->form = d->vectors.of[operand].form[v->first];
        p->access = access_of(p, d->bytes);
    }
    return patterns;
}

/* The pieces that follow `first` and lie alike end here, or once they have so many entries. */
static const piece *end_of_alike(const list *l, const piece *first, int64_t most) {
    const piece *p = first;
    for (; p < l->end && p->like == first->like && most > 0; p++)
        most -= (int64_t)p->width * p->strips;
    return p;
}

typedef struct span {
    const piece *begin, *end;
} span;

static void add_segments(dealer *d, const tn_pattern *patterns, span vectors, span rows) {
    if (!d->last || d->last->pattern != patterns) {
        tn_series *series = TN_NEW(d->arena, tn_series, 1);
        *series = (tn_series){NULL, patterns, vectors.begin->width * rows.begin->width,
                              d->next_segment, NULL};
        *(d->last ? (tn_series **)&d->last->next : &d->first) = series;
        d->last = series;
    }
    const span outer = d->across ? rows : vectors, inner = d->across ? vectors : rows;
    for (const piece *i = outer.begin; i < outer.end; i++) {
        for (const piece *j = inner.begin; j < inner.end; j++) {
            const int32_t v = (d->across ? j : i)->first, r = (d->across ? i : j)->first;
            *d->next_segment++ = j->strips;
            for (int operand = 0; operand < d->rows.operands; operand++)
                *d->next_segment++ =
                    d->vectors.of[operand].offset[v] + d->rows.of[operand].offset[r];
        }
    }
    d->last->end = d->next_segment;
}

static void start_list(tn_arena *arena, list *l) {
    /* A step is looked up past the last strip too. */
    l->entry = tn_arena_zeros(arena, (size_t)(l->of->count + 1) * sizeof *l->entry);
    l->sort = TN_NEW(arena, int32_t, l->of->count);
    l->end = l->pieces = TN_NEW(arena, piece, l->of->count);
}

const tn_series *tn_deal_tables(tn_arena *arena, const tn_tables *tables, const tn_course *course,
                                int64_t *turns) {
    dealer d = {arena,
                tables->bytes,
                course->across,
                {tables->operands, .of = tables->vectors},
                {tables->operands, .of = tables->rows},
                .first = NULL};
    start_list(arena, &d.vectors);
    start_list(arena, &d.rows);
    sort_vectors(arena, &d.vectors,
                 tables->period == 1 ? d.vectors.of->count
                                     : TN_LONGEST_SEGMENT * tn_max(tables->period, 2),
                 tables->lanes);
    if (course->transposes)
        sort_rows(&d.rows, d.rows.of[tables->lead].run, 16 / tables->bytes);
    else
        sort_rows(&d.rows, d.rows.of->count, 1);
    cut(&d.vectors, course->vectors,
        course->across ? tn_max(1, course->longest / course->vectors) : 1);
    cut(&d.rows, course->rows,
        course->across ? 1 : tn_min(course->height, course->longest) / course->rows);
    const int64_t across = d.vectors.end - d.vectors.pieces,
                  segments = across * (d.rows.end - d.rows.pieces);
    const tn_pattern **patterns = TN_NEW(arena, const tn_pattern *, across);
    d.next_segment = TN_NEW(arena, int64_t, segments * (d.rows.operands + 1));
    *turns += segments;
    for (span r = {NULL, d.rows.pieces}; r.end < d.rows.end;) {
        const bool is_new = !r.begin || r.begin->like != r.end->like;
        r = (span){r.end, end_of_alike(&d.rows, r.end, course->height)};
        for (span v = {NULL, d.vectors.pieces}; v.end < d.vectors.end;) {
            v = (span){v.end, end_of_alike(&d.vectors, v.end, INT64_MAX)};
            const tn_pattern **own = &patterns[v.begin - d.vectors.pieces];
            *own = is_new ? make_patterns(&d, v.begin, r.begin) : *own;
            add_segments(&d, *own, v, r);
        }
    }
    return d.first;
}

const tn_series *tn_make_series(tn_arena *arena, const tn_dealing *dealing, int64_t *turns) {
    const tn_course course = tn_choose_course(dealing);
    const tn_vectors vectors = tn_dealt_vectors(dealing);
    const tn_nest *nest = dealing->nest;
    tn_table *along = TN_NEW(arena, tn_table, 2 * (nest->inputs + 1)),
             *rows = along + nest->inputs + 1;
    const tn_walk across = tn_walk_along(dealing), down = tn_walk_rows(dealing);
    for (int i = 0; i <= nest->inputs; i++) {
        rows[i] = tn_element_table(arena, &down, i);
        /* A strip of one row cannot be transposed, and may as well be shuffled. */
        const int64_t run = i == nest->inputs ? 0 : course.rows > 1 ? rows[i].run : 1;
        along[i] = tn_vector_table(arena, &across, i, &vectors, run);
    }
    return tn_deal_tables(arena,
                          &(tn_tables){nest->inputs + 1, dealing->lead, along, rows,
                                       nest->of->bytes, vectors.lanes, vectors.period},
                          &course, turns);
}
